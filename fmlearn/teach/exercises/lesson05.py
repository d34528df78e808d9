"""Alternating least squares."""

from functools import partial
from typing import Any

import numpy as np

from fmlearn.reference.als import als_step
from fmlearn.teach.exercises import numbers, stars
from fmlearn.teach.marking import Exercise
from fmlearn.teach.rules import no_loop, no_table, without_calling

NO_EYE = "The penalty belongs on the diagonal of A alone: multiply it by `np.eye(k)`."


def _users(R: np.ndarray, Q: np.ndarray, reg: float) -> np.ndarray:
    known = [(u, i, R[u, i], 1.0) for u, i in np.argwhere(~np.isnan(R))]
    return als_step(known, len(R), Q, reg)[1]


def _users_with_penalty(R: np.ndarray, Q: np.ndarray, reg: float, times: int) -> np.ndarray:
    rows = [_users(row[None], Q, reg * times / np.isfinite(row).sum()) for row in R]
    return np.vstack(rows)


def _gaps_as_zeros(R: np.ndarray, Q: np.ndarray, reg: float) -> np.ndarray:
    rows = [_users(np.nan_to_num(row)[None], Q, reg * np.isfinite(row).mean()) for row in R]
    return np.vstack(rows)


def _table_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    R = stars(rng, size, size + 2)
    for row in R:
        row[rng.permutation(len(row))[: rng.integers(1, size + 1)]] = np.nan
    return {"R": R, "Q": numbers(rng, size + 2, (size + 1) // 2), "reg": 0.5}


def _newcomer(r: Any, Q: np.ndarray, b_items: np.ndarray, mu: float, reg: float) -> tuple[Any, Any]:
    b, P = als_step([(0, i, r[i] - mu, 1.0) for i in range(len(r))], 1, Q, reg, b_items)
    return P[0], b[0]


def _bias_first(r: Any, Q: np.ndarray, b_items: Any, mu: float, reg: float) -> tuple[Any, Any]:
    left = r - mu - b_items
    b = left.mean() / (1 + reg)
    return _users((left - b)[None], Q, reg)[0], b


def _newcomer_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    films = {"Q": numbers(rng, size + 1, (size + 1) // 2), "b_items": numbers(rng, size + 1)}
    return {"r": stars(rng, size + 1), **films, "mu": 3.5, "reg": 0.5}


def _influence(Q: np.ndarray, penalty: float, q: np.ndarray) -> np.ndarray:
    """By brute force: fold in a user who gave one star to film i and none to the rest."""
    return _users(np.eye(len(Q)), Q, penalty / len(Q)) @ q


def _influence_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    k = (size + 1) // 2
    return {"Q_u": numbers(rng, size + 1, k), "penalty": 2.0, "q": numbers(rng, k)}


def _without_eye(R: np.ndarray, Q: np.ndarray, reg: float) -> list[np.ndarray]:
    return [
        np.linalg.solve(Q[rated].T @ Q[rated] + reg * rated.sum(), row[rated] @ Q[rated])
        for row, rated in zip(R, ~np.isnan(R))
    ]


def _left_out(Q_u: np.ndarray, r_u: np.ndarray, penalty: float) -> np.ndarray:
    """By brute force: solve again without each rating."""
    predictions = []
    for i, q in enumerate(Q_u):
        Q, r = np.delete(Q_u, i, axis=0), np.delete(r_u, i)
        predictions.append(q @ np.linalg.solve(Q.T @ Q + penalty * np.eye(len(q)), r @ Q))
    return np.array(predictions)


def _from_influences(Q_u: np.ndarray, r_u: np.ndarray, penalty: float, own: int) -> np.ndarray:
    """The predictions from the full A, with each film's own rating counted `own` times."""
    weights = np.array([_influence(Q_u, penalty, q) for q in Q_u])
    return weights @ r_u - (1 - own) * weights.diagonal() * r_u


def _ratings_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    Q_u = numbers(rng, size + 1, min(size, 3))
    return {"Q_u": Q_u, "r_u": stars(rng, size + 1), "penalty": 2.0}


def _many_ratings(n: int) -> tuple[Any, ...]:
    return tuple(_ratings_case(np.random.default_rng(0), n).values())


EXERCISES = [
    Exercise(
        "05-by-hand",
        oracle=lambda: 2.0,
        hints=[
            "With one factor, A = Σq² + λ·n and v = Σr·q are numbers, and p = v / A.",
            "Σq² = 9 and Σr·q = 21. How many ratings are there?",
        ],
        mistakes={
            "The penalty counts once for each of the three ratings.": lambda: 21 / 9.5,
            "The penalty is missing.": lambda: 21 / 9,
        },
        tolerance=0.003,  # so that a mistake is recognised when it is typed to two places
    ),
    Exercise(
        "05-half-sweep",
        difficulty=2,
        oracle=_users,
        case=_table_case,
        examples=[
            ([[3, 4, 5]], [[1], [2], [2]], 0.5),
            ([[0, np.nan], [4, 2]], [[1, 2], [3, 1]], 0.1),
        ],
        rules=[
            without_calling(
                "half_sweep",
                "best_vector",
                "als_step",
                on=lambda n: (np.ones((n, n)), np.eye(n), 0.5),
            )
        ],
        hints=[
            "Each user has their own matrix A, so you need a loop. Which films belong in it?",
            "With rated = ~np.isnan(R[u]), use Q[rated], R[u, rated] and reg * rated.sum().",
        ],
        mistakes={
            "You are fitting the gaps as ratings of zero.": lambda R, Q, reg: _users(
                np.nan_to_num(R), Q, reg
            ),
            "The penalty is right now, but the gaps still count as zeros.": _gaps_as_zeros,
            "Both faults are still there.": lambda R, Q, reg: _users(
                np.nan_to_num(R), Q, reg / len(Q)
            ),
            "The gaps are right, but the penalty is λ·n_u, not λ.": partial(
                _users_with_penalty, times=1
            ),
            "n_u counts the films that this user rated, not all films.": lambda R, Q, reg: (
                _users_with_penalty(R, Q, reg, len(Q))
            ),
            NO_EYE: _without_eye,
        },
    ),
    Exercise(
        "05-bias",
        difficulty=2,
        oracle=_newcomer,
        case=_newcomer_case,
        examples=[
            ([5], [[1, 2]], [0.5], 3.0, 0.1),
            ([3, 4, 5], [[1], [2], [2]], [0, 0, 0], 0.0, 2.0),
        ],
        hints=[
            "Move what is known to the left: r − μ − b_i ≈ (q_i, 1)·(p, b_u).",
            "Add a column of ones to Q with np.column_stack, solve, and split off the last entry.",
        ],
        mistakes={
            "Take the films' biases off the ratings too.": lambda r, Q, b, mu, reg: _newcomer(
                r, Q, 0 * b, mu, reg
            ),
            "Take μ off the ratings.": lambda r, Q, b, _, reg: _newcomer(r, Q, b, 0, reg),
            "The best bias depends on p: solve for both at once.": _bias_first,
        },
    ),
    Exercise(
        "05-influence",
        difficulty=2,
        oracle=_influence,
        case=_influence_case,
        examples=[([[1, 2]], 0.5, [3, 1]), ([[1], [2], [2]], 1.5, [1])],
        hints=[
            "The prediction is q·p, with p = A⁻¹Q_uᵀr. What multiplies r?",
            "A is symmetric, so q·(A⁻¹Q_uᵀr) = (Q_u A⁻¹q)·r. np.linalg.solve(A, q) is A⁻¹q.",
        ],
        mistakes={
            "Those are plain similarities. A⁻¹ is missing.": lambda Q, _, q: Q @ q,
            "`penalty` is the whole of λ·n_u already.": lambda Q, penalty, q: _influence(
                Q, penalty * len(Q), q
            ),
            NO_EYE: lambda Q, penalty, q: Q @ np.linalg.solve(Q.T @ Q + penalty, q),
        },
    ),
    Exercise(
        "05-left-out",
        difficulty=3,
        oracle=_left_out,
        case=_ratings_case,
        examples=[([[1], [2]], [2, 5], 1.0), ([[1, 2]], [4], 0.5)],
        rules=[no_loop(_many_ratings), no_table(_many_ratings)],
        hints=[
            "Change rating i to the very value that the other ratings predict for it. Its error is "
            "then zero, so it adds nothing to the gradient. Which p does the full solve now give?",
            "Let h be the influence of rating i on its own prediction (exercise 4), and z the "
            "answer. Changing r to z moves the fitted prediction by h·(z − r), and it lands on z.",
            "Solve z = fitted + h·(z − r) for z. For all the h at once, multiply Q_u by "
            "np.linalg.solve(A, Q_u.T).T entry by entry, and add along each row.",
        ],
        mistakes={
            "Those predictions have each seen their own rating.": partial(_from_influences, own=1),
            "The rating has left v, but its film is still in A, as if it had been rated 0.": (
                partial(_from_influences, own=0)
            ),
            "Those are the errors. Return the predictions.": lambda Q_u, r_u, penalty: (
                r_u - _left_out(Q_u, r_u, penalty)
            ),
        },
    ),
]

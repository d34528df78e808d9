"""Latent factors."""

from typing import Any

import numpy as np

from fmlearn import reference
from fmlearn.teach.exercises import numbers, stars
from fmlearn.teach.marking import Exercise
from fmlearn.teach.rules import no_table


def _pairs_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {
        "P": numbers(rng, size + 1, 2),
        "Q": numbers(rng, size + 2, 2),
        "users": rng.integers(0, size + 1, size + 2),
        "items": rng.permutation(size + 2),
    }


def _table_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    R = stars(rng, size + 1, size + 2)
    R.flat[rng.permutation(R.size)[:size]] = np.nan
    return {"R": R, "P": numbers(rng, size + 1, 2), "Q": numbers(rng, size + 2, 2), "reg": 0.5}


def _objective(R: np.ndarray, P: np.ndarray, Q: np.ndarray, reg: float) -> float:
    known = np.argwhere(~np.isnan(R))
    return sum(reference.mf_loss(R[u, i], P[u], Q[i], reg=reg) for u, i in known)


def _rank_one_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    R = np.outer(rng.integers(1, 6, size + 1), rng.integers(1, 5, size + 2) / 2)
    R.flat[rng.permutation(R.size)[2 * size + 2 :]] = np.nan
    return {"R": R}


def _completed(R: np.ndarray, n_rounds: int | None = None) -> np.ndarray:
    """Three corners of a rectangle give the fourth: r_ui = r_uj · r_vi / r_vj."""
    for _ in range(len(R) if n_rounds is None else n_rounds):
        fourth = R[:, None, None, :] * R.T[None, :, :, None] / R  # by u, i, v and j
        R = np.fmax.reduce(fourth, axis=(2, 3))  # all that are not NaN agree
    return R


def _by_one_start(R: np.ndarray) -> np.ndarray:
    """Completes only the users who are linked to the first."""
    full = _completed(R)
    return np.where(np.isfinite(full + full[0]), full, R)


EXERCISES = [
    Exercise(
        "02-by-hand",
        oracle=lambda: 3.5,
        hints=[
            "Call the user's vector (a, b). Each known rating gives one equation in a and b.",
            "2a + b = 3.5 and a + 2b = 4. Solve them, then take the dot product with (0.5, 2).",
        ],
        mistakes={
            "That is the mean of their two ratings. Find their vector first.": lambda: 3.75,
            "That is their vector. Now predict the rating with it.": lambda: (1, 1.5),
            "The two entries of their vector are the wrong way round.": lambda: 2.75,
        },
    ),
    Exercise(
        "02-pairs",
        oracle=lambda P, Q, users, items: [P[u] @ Q[i] for u, i in zip(users, items)],
        case=_pairs_case,
        examples=[
            ([[1, 2, 3]], [[4, 5, 6]], [0], [0]),
            ([[1], [2]], [[3], [4]], [1, 0, 1], [0, 0, 0]),
        ],
        rules=[no_table(lambda n: (np.ones((n, 2)), np.ones((n, 2)), np.arange(n), np.arange(n)))],
        hints=[
            "`P[users]` has a row for each pair, and so has `Q[items]`.",
            "Multiply them entry by entry, and add along `axis=1`.",
        ],
        mistakes={
            "That pairs every user with every item; only the diagonal is wanted.": (
                lambda P, Q, users, items: P[users] @ Q[items].T
            ),
            "You added over the pairs. Add over the factors.": lambda P, Q, users, items: (
                P[users] * Q[items]
            ).sum(axis=0),
        },
    ),
    Exercise(
        "02-objective",
        oracle=_objective,
        case=_table_case,
        difficulty=2,
        examples=[
            ([[0, np.nan]], [[1]], [[2], [3]], 0.1),
            ([[4, 2], [np.nan, np.nan]], [[1, 0, 2], [3, 1, 1]], [[2, 1, 0], [1, 1, 1]], 2.0),
            ([[4]], [[1]], [[2]], 0.0),
        ],
        hints=[
            "There are two faults. Compare the code with the sum over known ratings, term by term.",
            "Skip the gaps, and count the penalty on P[u] and Q[i] once for each known rating.",
        ],
        mistakes={
            "One NaN spoils a whole sum: skip the gaps.": lambda R, P, Q, reg: (
                _objective(R, P, Q, reg) + 0 * R.sum()
            ),
            "Both faults are still there.": lambda R, P, Q, reg: (
                _objective(np.nan_to_num(R), P, Q, 0) + reg * ((P**2).sum() + (Q**2).sum()) / 2
            ),
            "The gaps are still fitted as zeros.": lambda R, P, Q, reg: (
                _objective(np.nan_to_num(R), P, Q, 0)
                + _objective(R, P, Q, reg)
                - _objective(R, P, Q, 0)
            ),
            "The gaps are right, but each vector is penalised only once.": lambda R, P, Q, reg: (
                _objective(R, P, Q, 0) + reg * ((P**2).sum() + (Q**2).sum()) / 2
            ),
            "Yours is exactly twice the target: is the ½ missing?": lambda R, P, Q, reg: (
                2 * _objective(R, P, Q, reg)
            ),
        },
    ),
    Exercise(
        "02-complete",
        oracle=_completed,
        case=_rank_one_case,
        difficulty=3,
        examples=[
            ([[1, 2], [2, np.nan]],),
            ([[1, np.nan], [np.nan, 3]],),
            ([[np.nan, np.nan], [2, 3]],),
            ([[np.nan]],),
            (np.where(np.eye(6) + np.eye(6, k=1), np.outer(range(1, 7), range(2, 8)), np.nan),),
            (np.where(np.kron(np.eye(2), [[1, 1], [1, 0]]), 2.0, np.nan),),  # two islands
        ],
        hints=[
            "Scaling p up and q down changes nothing, so you may set one user's p to 1. "
            "What does that fix? And what does that fix in turn?",
            "A known rating with a known p gives q, and with a known q gives p. "
            "Go over the ratings again and again, until nothing more can follow.",
            "Users who are not linked by any chain of shared films need a start of their own. "
            "Simplest: for each user in turn, start from p = 1, and keep the q's as their row.",
        ],
        mistakes={
            "You fill a gap only from ratings next to it. A filled gap can help to fill another.": (
                lambda R: _completed(R, n_rounds=1)
            ),
            "A gap that the ratings do not decide must stay NaN, not become 0.": lambda R: (
                np.nan_to_num(_completed(R))
            ),
            "You fill only what is linked to the first user. Other groups have gaps to fill too.": (
                _by_one_start
            ),
        },
    ),
]

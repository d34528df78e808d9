"""Implicit feedback."""

from functools import partial
from typing import Any

import numpy as np

from fmlearn.reference.als import implicit_step
from fmlearn.teach.exercises import numbers
from fmlearn.teach.marking import Exercise
from fmlearn.teach.rules import linear_time


def _ndcg(listed: list[int], wanted: set[int], ideal: Any = min) -> float:
    worth = [1 / np.log2(place + 2) for place in range(len(listed) + len(wanted))]
    gain = sum(value for value, item in zip(worth, listed) if item in wanted)
    return gain / sum(worth[: ideal(len(listed), len(wanted))])


def _list_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    listed, others = (rng.permutation(size + 4).tolist() for _ in range(2))
    return {"listed": listed[: size + 1], "wanted": set(others[: rng.integers(1, size + 5)])}


def _precision(scores: np.ndarray, seen: set[int], wanted: set[int], n: int) -> float:
    ranked = sorted(set(range(len(scores))) - seen, key=lambda item: -scores[item])
    return len(wanted.intersection(ranked[:n])) / n


def _scores_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    items = rng.permutation(3 * size + 2).tolist()
    parts = {"seen": set(items[:size]), "wanted": set(items[size : 2 * size + 1])}
    return {"scores": (rng.permutation(len(items)) - len(items) + 2) / 2, **parts, "n": size}


def _from_gram(G: np.ndarray, Q_u: np.ndarray, c: np.ndarray, reg: float) -> np.ndarray:
    """The dense solution, on made-up unseen items that account for the rest of G."""
    sizes, directions = np.linalg.eigh(G - Q_u.T @ Q_u)
    Q = np.vstack([Q_u, (directions * sizes.clip(min=0) ** 0.5).T])
    return implicit_step(np.append(c - 1, 0 * sizes)[None], Q, 1, reg)[0]


def _slip(G: Any, Q_u: Any, c: Any, reg: float, in_A: int = 1, in_v: int = 0) -> np.ndarray:
    return np.linalg.solve(G + Q_u.T * (c - in_A) @ Q_u + reg * np.eye(len(G)), (c - in_v) @ Q_u)


def _gram_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    Q = numbers(rng, size + 3, (size + 1) // 2)
    return {"G": Q.T @ Q, "Q_u": Q[:size], "c": rng.integers(2, 9, size).astype(float), "reg": 0.5}


def _grams_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    P, Q = numbers(rng, 4, size + 1), numbers(rng, 5, size + 1)
    return {"G_users": P.T @ P, "G_items": Q.T @ Q}


def _dense_gradient(
    users: Any, items: Any, c: Any, w: Any, P: Any, Q: Any, stays_a_gap: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    scores = P @ Q.T
    slopes = w * scores
    slopes[users, items] *= stays_a_gap
    slopes[users, items] += c * (scores[users, items] - 1)
    return slopes @ Q, slopes.T @ P


def _last_pair_only(users: Any, items: Any, c: Any, w: Any, P: Any, Q: Any) -> tuple[Any, Any]:
    scores = np.sum(P[users] * Q[items], axis=1)
    slopes = (c * (scores - 1) - w[items] * scores)[:, None]
    d_P, d_Q = _dense_gradient(users[:0], items[:0], c[:0], w, P, Q)
    d_P[users] += slopes * Q[items]
    d_Q[items] += slopes * P[users]
    return d_P, d_Q


def _pairs_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    users, items = np.divmod(rng.choice(size * (size + 1), size + 1, replace=False), size + 1)
    weights = {"c": rng.integers(2, 9, size + 1) * 1.0, "w": rng.integers(1, 8, size + 1) / 4}
    k = min(size, 2)
    factors = {"P": numbers(rng, size, k), "Q": numbers(rng, size + 1, k)}
    return {"users": users, "items": items, **weights, **factors}


def _many_pairs(n: int) -> tuple[Any, ...]:
    return tuple(_pairs_case(np.random.default_rng(0), n).values())


def _visits_no_gap(answer: Any) -> str | None:
    fault = linear_time(_many_pairs)(answer)
    return fault and fault.replace("features", "users and films").replace("pairs.", "gaps.")


EXERCISES = [
    Exercise(
        "07-ndcg",
        difficulty=2,
        oracle=_ndcg,
        case=_list_case,
        examples=[([0], {0}), ([1, 2], {0}), ([1, 0, 2], {0}), ([3, 0], {0, 1, 2, 3})],
        hints=[
            "The places are worth 1 / np.log2(np.arange(len(listed)) + 2). Add up those that hit.",
            "A perfect list hits in its first min(len(listed), len(wanted)) places.",
        ],
        mistakes={
            "A perfect list cannot have more hits than there are wanted items.": partial(
                _ndcg, ideal=lambda n, _: n
            ),
            "A perfect list cannot have more hits than places.": partial(
                _ndcg, ideal=lambda _, n: n
            ),
            "Divide by the gain of a perfect list.": partial(_ndcg, ideal=lambda *_: 1),
        },
    ),
    Exercise(
        "07-precision",
        oracle=_precision,
        case=_scores_case,
        examples=[
            ([1, 3, 2], set(), {1}, 1),
            ([-1, -3, -2, 5], {3}, {0}, 1),
            ([4, 3, 2, 1], {0}, {1}, 3),
        ],
        in_place=["scores"],
        hints=[
            "The function never uses one of its arguments.",
            "Drop the seen items from the whole ranking first, and only then take n.",
        ],
        mistakes={
            "The training items are still in the list.": lambda scores, _, wanted, n: _precision(
                scores, set(), wanted, n
            ),
            "That is recall. Precision divides by n.": lambda scores, seen, wanted, n: (
                _precision(scores, seen, wanted, n) * n / len(wanted)
            ),
        },
    ),
    Exercise(
        "07-gram",
        oracle=_from_gram,
        case=_gram_case,
        examples=[([[5]], [[1]], [3], 0.1), ([[2, 1], [1, 6]], [[1, 0], [1, 1]], [1.5, 2.5], 2.0)],
        hints=[
            "(Q_u.T * w) @ Q_u is the sum of w_i·q_i·q_iᵀ over the rows of Q_u.",
            "A = G + (Q_u.T * (c - 1)) @ Q_u + reg * np.eye(len(G)), and v = c @ Q_u.",
        ],
        mistakes={
            "G has counted each of the user's items once already: use c − 1 in A.": partial(
                _slip, in_A=0
            ),
            "G adds nothing to v, so v needs the whole of c.": partial(_slip, in_v=1),
            "Here the penalty is λ, once for the vector, not λ·n_u.": lambda G, Q_u, c, reg: _slip(
                G, Q_u, c, reg * len(c)
            ),
            "λ belongs on the diagonal alone: use `np.eye(k)`.": lambda G, Q_u, c, reg: _slip(
                G + reg, Q_u, c, 0
            ),
        },
    ),
    Exercise(
        "07-all-squares",
        difficulty=2,
        oracle=lambda G_users, G_items: np.trace(G_users @ G_items),
        case=_grams_case,
        examples=[([[2]], [[3]]), ([[1, 0], [0, 0]], [[0, 0], [0, 4]])],
        hints=[
            "Write (p·q)² as a double sum over f and f′ of p_f·q_f·p_f′·q_f′.",
            "Sum over users and items first. What are Σ_u p_uf·p_uf′ and Σ_i q_if·q_if′?",
        ],
        mistakes={
            "You have kept only the terms with f = f′.": lambda A, B: np.trace(A * B),
            "Multiply entry by entry, not as matrices.": lambda A, B: np.sum(A @ B),
        },
    ),
    Exercise(
        "07-weighted-gaps",
        difficulty=3,
        oracle=_dense_gradient,
        case=_pairs_case,
        examples=[
            ([0], [0], [3], [0.5, 2], [[1]], [[2], [1]]),
            ([0, 1, 1], [0, 0, 1], [2, 3, 4], [1, 0.5], [[1], [2], [3]], [[2], [-1]]),
        ],
        rules=[_visits_no_gap],
        gradient=True,
        hints=[
            "Pretend that every cell is a gap, and then put the filled cells right.",
            "With every cell a gap, user u's gradient is (Σ_i w_i q_i q_iᵀ) p_u, and film i's is "
            "w_i (Σ_u p_u p_uᵀ) q_i. Each bracket is one k × k matrix for everybody.",
            "A filled cell with the score s should have the slope c(s − 1), and was given w_i·s. "
            "Add the difference, times q_i to the user's row and times p_u to the film's.",
        ],
        mistakes={
            "A filled cell is not a gap too. Take back what the Gram matrix gave it.": partial(
                _dense_gradient, stays_a_gap=True
            ),
            "Your gaps all have a confidence of 1.": lambda users, items, c, w, P, Q: (
                _dense_gradient(users, items, c, w**0, P, Q)
            ),
            "`d_P[users] += ...` counts a repeated user once. Use a loop, or `np.add.at`.": (
                _last_pair_only
            ),
        },
    ),
]

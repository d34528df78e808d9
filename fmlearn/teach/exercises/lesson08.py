"""From tables to FM."""

from functools import partial
from typing import Any

import numpy as np

from fmlearn.teach.exercises import numbers, weights_of
from fmlearn.teach.marking import Exercise
from fmlearn.teach.rules import no_loop


def _encode(
    u: int, i: int, history: list[int], n_users: int, n_items: int, power: float = 0.5
) -> np.ndarray:
    films = np.eye(n_items)
    seen = films[history].sum(axis=0) / len(history) ** power
    return np.concatenate([np.eye(n_users)[u], films[i], seen])


def _encode_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n_users, n_items = size + 1, size + 2
    history = sorted(rng.permutation(n_items)[: rng.integers(2, n_items + 1)].tolist())
    ids = {"u": int(rng.integers(n_users)), "i": history[-1]}
    return {**ids, "history": history, "n_users": n_users, "n_items": n_items}


def _symmetric(rng: np.random.Generator, size: int) -> dict[str, Any]:
    upper = np.triu(numbers(rng, size + 1, size + 1), 1)
    return {"W": upper + upper.T}


def _linear_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {"x": numbers(rng, size + 1), "V": numbers(rng, size + 1, 2)}


def _lift(W: np.ndarray) -> float:
    return float(-np.linalg.eigvalsh(W)[0])


def _scaled_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n = size + 1
    fm = {"w0": numbers(rng), "w": numbers(rng, n), "V": numbers(rng, n, 2)}
    return {**fm, "mean": numbers(rng, n), "scale": np.abs(numbers(rng, n))}


def _raw(
    w0: float,
    w: np.ndarray,
    V: np.ndarray,
    mean: np.ndarray,
    scale: np.ndarray,
    pairs: float = 1,
    diagonal: float = 0,
    half: float = 0.5,
) -> tuple[float, np.ndarray, np.ndarray]:
    w, V = w / scale, V / scale[:, None]
    W = pairs * V @ V.T * np.where(np.eye(len(V)), diagonal, 1)
    return w0 - w @ mean + half * mean @ W @ mean, w - W @ mean, V


EXERCISES = [
    Exercise(
        "08-encode",
        oracle=_encode,
        case=_encode_case,
        examples=[(0, 0, [0], 1, 1), (2, 0, [1], 3, 2), (0, 1, [3, 0, 1], 2, 4)],
        hints=[
            "Start from `np.zeros(n_users + 2 * n_items)`. Where does each block begin?",
            "The film block begins at n_users, and the history block at n_users + n_items.",
        ],
        mistakes={
            "The history's values should be 1/√count, not 1.": partial(_encode, power=0),
            "The history's values should be 1/√count, not 1/count.": partial(_encode, power=1),
        },
    ),
    Exercise(
        "08-by-hand",
        oracle=lambda: 4.75,
        hints=[
            "There are three pairs. Multiply each dot product by both values of x.",
            "The linear term is 0.25, and the three dot products are 2, −1 and 0.",
        ],
        mistakes={
            "That is the linear part alone. Add the three pairs.": lambda: 3.25,
            "That is the pairwise term alone. Add w0 and the linear term.": lambda: 1.5,
            "You counted each pair twice.": lambda: 6.25,
            "The third feature has the value 0.5: use it in its pairs too.": lambda: 4.25,
        },
    ),
    Exercise(
        "08-pairs",
        difficulty=2,
        oracle=lambda x, V: x @ np.triu(V @ V.T, 1) @ x,
        case=_linear_case,
        examples=[([1, 1], [[1, 2], [0.5, 0.25]]), ([2], [[3]]), ([1, 0, 2], [[1], [2], [3]])],
        rules=[no_loop(lambda n: (np.ones(n), np.ones((n, n))))],
        hints=[
            "For two features, list the (j, j′) that x W x adds up. Which does equation 1 have?",
            "Keep only the entries of W above the diagonal, with `np.triu(W, 1)`.",
        ],
        mistakes={
            "Each pair is counted twice, and the diagonal is in.": lambda x, V: x @ V @ V.T @ x,
            "The diagonal is still in: no feature is paired with itself.": lambda x, V: (
                x @ np.triu(V @ V.T) @ x
            ),
            "Halving is not enough: half the diagonal is left.": lambda x, V: x @ V @ V.T @ x / 2,
        },
    ),
    Exercise(
        "08-lift",
        oracle=_lift,
        case=_symmetric,
        examples=[([[0, 0], [0, 0]],), ([[0, 1, 1], [1, 0, 1], [1, 1, 0]],)],
        hints=[
            "Adding c to the diagonal adds c to every eigenvalue.",
            "`np.linalg.eigvalsh(W)` lists them. The smallest must rise to exactly zero.",
        ],
        mistakes={
            "That is the smallest eigenvalue. You need what cancels it.": lambda W: -_lift(W),
            "The largest eigenvalue does no harm. Look at the smallest.": lambda W: _lift(-W),
        },
    ),
    Exercise(
        "08-raw",
        difficulty=3,
        oracle=_raw,
        case=_scaled_case,
        outcome=weights_of,
        examples=[
            (0.0, [0, 0], [[1], [1]], [1, 2], [1, 1]),
            (1.0, [2], [[3]], [4], [2]),
            (1.0, [1, 2, 3], [[1, 0], [2, 1], [0, 3]], [0, 0, 0], [1, 2, 4]),
        ],
        hints=[
            "Take the scales first, with every mean at 0. Which parameters can absorb them?",
            "Multiply out one pair, W_jj′ (x_j − m_j)(x_j′ − m_j′). It leaves a pair, two single "
            "features and a constant. Where does each belong?",
            "Divide w and V's rows by the scales, and let W be V Vᵀ with zeros on its diagonal. "
            "The pairs then add −W m to w. The new w0 is the old model's prediction at x = 0.",
        ],
        mistakes={
            "The means also pass through the pairs, into w and w0.": partial(_raw, pairs=0),
            "The diagonal of V Vᵀ is in: no feature is paired with itself.": partial(
                _raw, diagonal=1
            ),
            "w0 counts each pair of means twice.": partial(_raw, half=1),
            "w0 lacks the pairs of means.": partial(_raw, half=0),
        },
    ),
]

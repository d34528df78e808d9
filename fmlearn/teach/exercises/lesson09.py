"""Linear time."""

from functools import partial
from typing import Any

import numpy as np

from fmlearn import reference
from fmlearn.teach.exercises import numbers
from fmlearn.teach.marking import Exercise
from fmlearn.teach.rules import linear_time, skips_unused


def _pairs(x: np.ndarray, V: np.ndarray) -> float:
    return reference.fm_predict(x, 0, np.zeros(len(x)), V)


def _row_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {"x": numbers(rng, size + 1), "V": numbers(rng, size + 1, size // 2 + 2)}


def _model_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    x, V = _row_case(rng, size).values()
    return {"x": x, "w0": numbers(rng), "w": numbers(rng, len(x)), "V": V}


def _sparse_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    columns = np.sort(rng.permutation(size + 3)[: size + 1])
    return {"columns": columns, "values": numbers(rng, size + 1), "V": numbers(rng, size + 3, 2)}


def _fading(x: np.ndarray, V: np.ndarray, fade: float, shift: int = 0) -> float:
    j, j2 = np.triu_indices(len(x), 1)
    return np.sum(fade ** (j2 - j + shift) * (V @ V.T)[j, j2] * x[j] * x[j2])


EXERCISES = [
    Exercise(
        "09-by-hand",
        oracle=lambda: 85,
        hints=["You need two totals: of the numbers, and of their squares.", "They are 15 and 55."],
        mistakes={
            "That counts every pair twice. Is the ½ missing?": lambda: 170,
            "That is the upper triangle with the diagonal. Subtract the squares.": lambda: 140,
            "The diagonal is still in: subtract the sum of the squares.": lambda: 112.5,
        },
    ),
    Exercise(
        "09-bug",
        oracle=_pairs,
        case=_row_case,
        examples=[
            ([2], [[3, 1]]),
            ([1, 2, 3, 4, 5], [[1]] * 5),
            ([1, 0, 2], [[1, 2], [3, 4], [5, 6]]),
        ],
        hints=[
            "It is right when k = 1. Which line could only matter with several factors?",
            "Read each subscript of V aloud. The loop's variable is f; k is just their number.",
        ],
        mistakes={
            "The squares still read the last factor, k − 1, where f belongs.": lambda x, V: (
                (((x @ V) ** 2).sum() - V.shape[1] * ((x * V[:, -1]) ** 2).sum()) / 2
            ),
            "Yours is exactly twice the target: is the ½ missing?": lambda x, V: 2 * _pairs(x, V),
        },
    ),
    Exercise(
        "09-linear",
        difficulty=2,
        oracle=reference.fm_predict,
        case=_model_case,
        examples=[
            ([2], 1.0, [3], [[4]]),
            ([0, 0], 3.0, [1, 2], [[1], [2]]),
            ([1, 1, 0.5], 3.0, [0.5, -0.5, 0.5], [[1, 0], [2, 1], [-1, 2]]),
        ],
        rules=[linear_time(lambda n: (np.ones(n), 0.5, np.ones(n), np.ones((n, 4))))],
        hints=[
            "`x @ V` is a vector of k sums: entry f is Σ_j v_jf x_j.",
            "`x**2 @ V**2` holds the k sums of squares. Combine them, add up over f, and halve.",
        ],
        mistakes={
            "Your pairwise term is twice the target: is the ½ missing?": lambda x, w0, w, V: (
                w0 + w @ x + 2 * _pairs(x, V)
            ),
            "The diagonal is still in: subtract the sum of squares.": lambda x, w0, w, V: (
                w0 + w @ x + ((x @ V) ** 2).sum() / 2
            ),
            "x must be squared too in the sum of squares.": lambda x, w0, w, V: (
                w0 + w @ x + ((x @ V) ** 2 - x @ V**2).sum() / 2
            ),
            "Square each factor's sum first, and only then add over f.": lambda x, w0, w, V: (
                w0 + w @ x + ((x @ V).sum() ** 2 - (x**2 @ V**2).sum()) / 2
            ),
            "The intercept w0 is missing.": lambda x, w0, w, V: w @ x + _pairs(x, V),
            "That is the pairwise term alone. Add w0 and the linear term.": lambda x, w0, w, V: (
                _pairs(x, V)
            ),
        },
    ),
    Exercise(
        "09-sparse",
        difficulty=2,
        oracle=lambda columns, values, V: _pairs(values, V[columns]),
        case=_sparse_case,
        examples=[
            ([1, 3], [5, 7], [[1], [2], [3], [4], [5]]),
            ([0], [2], [[1, 2], [3, 4]]),
            ([2, 0], [1, 3], [[1, 2, 3], [4, 5, 6], [7, 8, 9]]),
        ],
        rules=[
            skips_unused(lambda n: (np.array([3, 7]), np.ones(2), np.ones((n, 2)))),
            linear_time(lambda m: (np.arange(m), np.ones(m), np.ones((m, 4)))),
        ],
        hints=[
            "`V[columns]` is the m × k matrix of the rows that matter.",
            "With it, `values` plays the part of x in the dense formula.",
        ],
        mistakes={
            "You took the first m rows of V, not the rows that `columns` names.": lambda c, x, V: (
                _pairs(x, V[: len(c)])
            ),
            "The values are not all 1: use them.": lambda c, x, V: _pairs(np.ones(len(c)), V[c]),
        },
    ),
    Exercise(
        "09-fading",
        difficulty=3,
        oracle=_fading,
        case=lambda rng, size: {**_row_case(rng, size), "fade": int(rng.integers(1, 10)) / 10},
        examples=[
            ([1, 1, 1], [[1], [2], [3]], 0.5),
            ([2], [[3, 1]], 0.5),
            ([1, 0, 2], [[1, 2], [3, 4], [5, 6]], 1.0),
            ([1, 2], [[1], [2]], 0.0),
        ],
        rules=[linear_time(lambda n: (np.ones(n), np.ones((n, 4)), 0.99))],
        hints=[
            "The square of a sum cannot tell near pairs from far. Group the pairs by their later "
            "feature j′. What does a_j′ get multiplied by?",
            "By c_j′ = Σ ρ^(j′−j) a_j over all j < j′. Write out c_3 and c_4, and get one from the "
            "other.",
            "Carry c along the row, as a vector of k numbers. At each feature add a·c to the "
            "total, then add a to c and let c fade once.",
        ],
        mistakes={
            "That is the ordinary FM: nothing fades.": lambda x, V, fade: _pairs(x, V),
            "Neighbours are 1 apart, so their pair fades once too.": partial(_fading, shift=-1),
            "Each feature is paired with itself. Use the running sum before you add to it.": (
                lambda x, V, fade: _fading(x, V, fade) + np.sum(x**2 @ V**2)
            ),
        },
    ),
]

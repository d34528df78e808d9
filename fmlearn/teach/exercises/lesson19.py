"""Embeddings, Adam, and FMs that know about fields."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from fmlearn.teach.exercises import numbers
from fmlearn.teach.marking import Exercise
from fmlearn.teach.rules import linear_time, without_calling


def _collect(ids: np.ndarray, slopes: np.ndarray, n: int) -> np.ndarray:
    return np.eye(n)[ids].T @ slopes


def _last_only(ids: np.ndarray, slopes: np.ndarray, n: int) -> np.ndarray:
    gradient = np.zeros((n, slopes.shape[1]))
    gradient[ids] = slopes
    return gradient


def _batch_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n = size + 1
    return {"ids": rng.integers(n, size=size + 2), "slopes": numbers(rng, size + 2, 2), "n": n}


def _over_pairs(x: np.ndarray, weight: Callable[[int, int], float]) -> float:
    return sum(weight(j, j2) * x[j] * x[j2] for j, j2 in combinations(range(len(x)), 2))


def _ffm(x: np.ndarray, field: np.ndarray, V: np.ndarray) -> float:
    return _over_pairs(x, lambda j, j2: V[j, field[j2]] @ V[j2, field[j]])


def _own_field(x: np.ndarray, field: np.ndarray, V: np.ndarray) -> float:
    return _over_pairs(x, lambda j, j2: V[j, field[j]] @ V[j2, field[j2]])


def _ffm_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n, n_fields = size + 1, 2 + size // 4
    field, V = rng.integers(n_fields, size=n), numbers(rng, n, n_fields, (size + 1) // 2)
    return {"x": numbers(rng, n), "field": field, "V": V}


def _weighted(x: np.ndarray, field: np.ndarray, V: np.ndarray, R: np.ndarray) -> float:
    return _over_pairs(x, lambda j, j2: R[field[j], field[j2]] * V[j] @ V[j2])


def _with_diagonal(x: np.ndarray, field: np.ndarray, V: np.ndarray, R: np.ndarray) -> float:
    return x @ (R[field][:, field] * (V @ V.T)) @ x / 2


def _weighted_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n, n_fields = size + 1, 2 + (size > 3)
    R, field = np.triu(numbers(rng, n_fields, n_fields)), rng.integers(n_fields, size=n)
    V = numbers(rng, n, min(size, 4))
    return {"x": numbers(rng, n), "field": field, "V": V, "R": R + np.triu(R, 1).T}


EXERCISES = [
    Exercise(
        "19-collect",
        oracle=_collect,
        case=_batch_case,
        examples=[([0, 2, 2], [[1], [10], [100]], 3), ([0], [[1, 2]], 2)],
        rules=[without_calling("collect", on=lambda n: (np.arange(n), np.ones((n, 2)), n))],
        hints=[
            "`gradient[ids] += slopes` reads all the rows, adds, and then writes them all back.",
            "Add the slopes one at a time, in a loop or with `np.add.at`.",
        ],
        mistakes={
            "A repeated id still gets only its last slope.": _last_only,
            "A repeated id gets the sum of its slopes, not their mean.": lambda ids, slopes, n: (
                _collect(ids, slopes, n) / np.bincount(ids, minlength=n).clip(1)[:, None]
            ),
        },
    ),
    Exercise(
        "19-adam",
        oracle=lambda: -18 / 19,
        difficulty=2,
        tolerance=0.002,
        hints=[
            "Both gradients have the square 16, so the corrected mean of g² is 16 at each step.",
            "The running mean of g is 0.4, and then 0.9·0.4 − 0.4. Divide by 1 − 0.9ᵗ.",
        ],
        mistakes={
            "The steps go against the gradient.": lambda: 18 / 19,
            "That is the second step alone. Add the first.": lambda: 1 / 19,
            "The second step uses the mean of both gradients, not the latest.": lambda: 0,
        },
    ),
    Exercise(
        "19-ffm",
        oracle=_ffm,
        case=_ffm_case,
        difficulty=2,
        examples=[([1, 1], [0, 1], [[[1], [2]], [[3], [5]]]), ([2], [0], [[[1, 2]]])],
        hints=[
            "Loop over the pairs j < j′, as in lesson 09's first function.",
            "Feature j shows V[j, field[j2]], and feature j2 shows V[j2, field[j]].",
        ],
        mistakes={
            "Each feature uses its vector for the other's field, not its own.": _own_field,
            "Count each pair once.": lambda x, field, V: 2 * _ffm(x, field, V),
            "Multiply by the two features' values.": lambda x, field, V: _ffm(x**0, field, V),
        },
    ),
    Exercise(
        "19-fields",
        oracle=_weighted,
        case=_weighted_case,
        difficulty=3,
        examples=[
            ([1, 1, 1], [0, 0, 1], [[1], [2], [3]], [[10, 1], [1, 5]]),
            ([2, 1], [1, 1], [[1, 2], [3, 1]], [[7, 1], [1, 2]]),
        ],
        rules=[linear_time(lambda n: tuple(_weighted_case(np.random.default_rng(0), n).values()))],
        hints=[
            "Sort lesson 09's square of pairs by field. R is constant within each rectangle.",
            "Keep a sum s_F = Σ v_j·x_j for each field. The rectangle F, F′ adds up to s_F · s_F′.",
            "Weigh the rectangles, take off each feature's pair with itself, and halve.",
        ],
        mistakes={
            "A feature is not paired with itself: take off the diagonal.": _with_diagonal,
            "Pairs within one field count too.": lambda x, field, V, R: _weighted(
                x, field, V, R - np.diag(R.diagonal())
            ),
            "The whole square counts each pair twice.": lambda x, F, V, R: _weighted(
                x, F, V, 2 * R
            ),
        },
    ),
]

"""Training an FM."""

from functools import partial
from typing import Any

import numpy as np

from fmlearn import reference
from fmlearn.teach.exercises import numbers, stars
from fmlearn.teach.marking import Exercise
from fmlearn.teach.rules import linear_time, skips_unused


def _d_V(x: np.ndarray, V: np.ndarray) -> np.ndarray:
    """∂ŷ/∂V, which is the loss's gradient when the error is −1."""
    w = np.zeros(len(x))
    return reference.fm_gradients(x, reference.fm_predict(x, 0, w, V) - 1, 0, w, V)["V"]


def _step_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n = size + 2
    columns = np.sort(rng.permutation(n)[: size // 2 + 2])
    row = {"columns": columns, "values": numbers(rng, len(columns)), "y": stars(rng)}
    model = {"w0": numbers(rng), "w": numbers(rng, n), "V": numbers(rng, n, 2)}
    return {**row, **model, "reg": 0.5, "rate": 0.1}


def _step(
    columns: Any, values: Any, y: float, w0: float, w: Any, V: Any, reg: float, rate: float
) -> tuple[Any, ...]:
    x = np.zeros(len(w))
    x[columns] = values
    return tuple(reference.fm_sgd_step(x, y, w0, w, V, reg, reg, rate).values())


def _step_shrinking_all(*arguments: Any) -> tuple[Any, ...]:
    columns, *_, reg, rate = arguments
    w0, w, V = _step(*arguments)
    keep = np.where(np.isin(np.arange(len(w)), columns), 1, 1 - rate * reg)
    return w0, w * keep, V * keep[:, None]


def _step_shrinking_w0(*arguments: Any) -> tuple[Any, ...]:
    _, _, _, old_w0, _, _, reg, rate = arguments
    w0, w, V = _step(*arguments)
    return w0 - rate * reg * old_w0, w, V


def _blocks_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    names = ["genres", "decade", "day", "history"][: 2 + size // 3]
    gain = dict(zip(names, rng.integers(-5, 30, len(names)) / 1000))
    overlap = rng.integers(2, 9) / 1000

    def error_with(blocks: list[str]) -> float:
        """a stand-in for training: a list of blocks in, a validation error out"""
        return 0.9 - sum(gain[name] for name in blocks) + overlap * len(blocks) ** 2 / 4

    return {"error_with": error_with, "blocks": names}


def _row_of_ones(m: int, n: int) -> tuple[Any, ...]:
    return np.arange(m), np.ones(m), 4.0, 0.0, np.ones(n), np.ones((n, 2)), 0.5, 0.1


def _error_by_count(blocks: list[str]) -> float:
    """a stand-in for training: 1 / (1 + the number of blocks)"""
    return 1 / (1 + len(blocks))


def _fields_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n, n_fields = size + 2, 2 + size // 4
    upper = np.triu(numbers(rng, n_fields, n_fields))
    row = {"x": numbers(rng, n), "V": numbers(rng, n, 2), "field": rng.integers(n_fields, size=n)}
    return {**row, "R": upper + np.triu(upper, 1).T}


def _field_slopes(x: Any, V: Any, field: Any, R: Any, own: float = 0) -> np.ndarray:
    """Pair by pair. `own` is the share of a feature's pair with itself that is left in."""
    strengths = R[np.ix_(field, field)] * np.where(np.eye(len(x)), own, 1)
    return strengths * np.outer(x, x) @ V


def _own_term_unweighted(x: Any, V: Any, field: Any, R: Any) -> np.ndarray:
    return _field_slopes(x, V, field, R, own=1) - V * x[:, None] ** 2


EXERCISES = [
    Exercise(
        "10-by-hand",
        oracle=lambda: 14,
        hints=["First find s = Σ v_j x_j.", "s = 9. Feature 1's own part of it is 2."],
        mistakes={
            "The feature's own term is still in: subtract v·x².": lambda: 18,
            "That is s. Now use it to find the derivative.": lambda: 9,
            "Multiply by the feature's value x.": lambda: 7,
            "The term to subtract is v·x², not v·x.": lambda: 16,
        },
    ),
    Exercise(
        "10-gradient",
        oracle=_d_V,
        case=lambda rng, size: {"x": numbers(rng, size + 1), "V": numbers(rng, size + 1, size + 2)},
        examples=[([2, 1, 1], [[1], [3], [4]]), ([2], [[1, 3]]), ([1, 0], [[1, 2], [3, 4]])],
        gradient=True,
        hints=[
            "What is special about 0 and 1? Compare the code with equation 4, power by power.",
            "The term to subtract is v_jf·x_j².",
        ],
        mistakes={
            "The second term has x where x² belongs.": lambda x, V: x[:, None] * (x @ V - V),
            "In the second term only x is squared, not v.": lambda x, V: (
                np.outer(x, x @ V) - (V * x[:, None]) ** 2
            ),
            "The −v·x² term is missing: no feature pairs with itself.": lambda x, V: np.outer(
                x, x @ V
            ),
        },
    ),
    Exercise(
        "10-sparse-step",
        difficulty=2,
        oracle=_step,
        case=_step_case,
        examples=[
            ([1], [2], 4.0, 1.0, [1, 2], [[3], [4]], 0.2, 0.05),
            ([2, 0], [1, 3], 1.0, 0.0, [1, 2, 3], [[1, 0, 2], [1, 1, 1], [0, 1, 1]], 0.1, 0.01),
        ],
        in_place=["w", "V"],
        rules=[
            skips_unused(lambda n: _row_of_ones(2, n)),
            linear_time(lambda m: _row_of_ones(m, m)),
        ],
        hints=[
            "The dense `step` works unchanged on `values`, `w[columns]` and `V[columns]`.",
            "Indexing with an array makes a copy, so assign the results back to those rows.",
        ],
        mistakes={
            "The penalty shrank features that this row does not use.": _step_shrinking_all,
            "The intercept has no penalty.": _step_shrinking_w0,
            "The intercept is unchanged: return the new one.": lambda *a: (a[3], *_step(*a)[1:]),
            "w and V are unchanged: you updated copies of their rows.": lambda *a: (
                _step(*a)[0],
                *a[4:6],
            ),
        },
    ),
    Exercise(
        "10-ablation",
        oracle=lambda error_with, blocks: {
            name: error_with([b for b in blocks if b != name]) - error_with(blocks)
            for name in blocks
        },
        case=_blocks_case,
        examples=[(_error_by_count, ["day"]), (_error_by_count, ["day", "weekday", "genres"])],
        hints=[
            "Measure the error with all the blocks once. Then once more without each.",
            "`[b for b in blocks if b != name]` leaves one out.",
        ],
        mistakes={
            "That is each block's gain alone, not what it adds to the rest.": lambda e, blocks: {
                name: e([]) - e([name]) for name in blocks
            },
            "Those are the errors. Subtract the error with all the blocks.": lambda e, blocks: {
                name: e([b for b in blocks if b != name]) for name in blocks
            },
        },
    ),
    Exercise(
        "10-fields",
        difficulty=3,
        oracle=_field_slopes,
        case=_fields_case,
        examples=[
            ([2, 1, 1], [[1], [3], [4]], [0, 1, 1], [[1, 2], [2, 0]]),
            ([2, 1, 1], [[1], [3], [4]], [0, 0, 0], [[1]]),
            ([2], [[1, 3]], [1], [[1, 2], [2, 3]]),
            ([1, 0, 2], [[1, 2], [3, 4], [5, 6]], [2, 0, 2], [[1, 2, 3], [2, 4, 5], [3, 5, 6]]),
        ],
        gradient=True,
        rules=[
            linear_time(lambda n: (np.ones(n), np.ones((n, 4)), np.arange(n) % 2, np.ones((2, 2))))
        ],
        hints=[
            "Differentiate the three-feature case by hand. The derivative is still x_j times a sum "
            "over the other features, but what multiplies each of them now?",
            "Features of one field share that multiplier. So keep a vector of sums s for each "
            "field, in a matrix S with a row for each field.",
            "Row `field[j]` of `R @ S` is what feature j meets, its own term included. Take that "
            "term out, with the strength that it went in with.",
        ],
        mistakes={
            "A feature still pairs with itself.": partial(_field_slopes, own=1),
            "The feature's own term went in with its field's strength, so it must come out with "
            "that.": _own_term_unweighted,
            "That is the ordinary FM's gradient. Use R.": lambda x, V, field, R: _d_V(x, V),
        },
    ),
]

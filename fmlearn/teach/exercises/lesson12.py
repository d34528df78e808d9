"""FM and SVM."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from fmlearn.teach.exercises import numbers, weights_of
from fmlearn.teach.marking import Exercise


def _phi(x: np.ndarray, single: float = 2**0.5, pair: float = 2**0.5) -> np.ndarray:
    return np.r_[1, single * x, x**2, [pair * a * b for a, b in combinations(x, 2)]]


def _support_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {
        "a": numbers(rng, size + 2),
        "rows": numbers(rng, size + 2, size + 1),
        "j": 0,
        "j2": size,
    }


def _pair_weight(a: np.ndarray, rows: np.ndarray, j: int, j2: int) -> float:
    """From the model itself: what the two features do together, beyond what each does alone."""
    one, other = np.eye(rows.shape[1])[[j, j2]]
    both, first, second, none = (
        a @ (1 + rows @ x) ** 2 for x in (one + other, one, other, 0 * one)
    )
    return both - first - second + none


def _tuning_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    settings = [10.0**power for power in range(-2, size)]
    table = {
        part: dict(zip(settings, (base + rng.permutation(len(settings)) / 50).round(2).tolist()))
        for part, base in {"valid": 0.61, "test": 0.6}.items()
    }

    def accuracy_of(setting: float, part: str) -> float:
        return table[part][setting]

    accuracy_of.__doc__ = f"a function that looks up {table}"
    return {"accuracy_of": accuracy_of, "settings": settings}


def _tuned(accuracy_of: Callable[..., float], settings: list[float], by: str, on: str) -> float:
    return accuracy_of(max(settings, key=lambda setting: accuracy_of(setting, by)), on)


def _best_at_one(setting: float, part: str) -> float:
    """a function whose validation accuracy peaks at 1, and whose test accuracy is setting / 10"""
    return {"valid": 0.4 - abs(setting - 1) / 10, "test": setting / 10}[part]


def _svm_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    a, rows, _, _ = _support_case(rng, size).values()
    return {"intercept": numbers(rng), "a": a, "rows": rows}


def _as_fm(
    intercept: float,
    a: np.ndarray,
    rows: np.ndarray,
    constant: float = 1,
    squares: float = 1,
    pairs: float = 2,
) -> tuple[float, np.ndarray, np.ndarray]:
    W = pairs * (a * rows.T) @ rows
    V = np.linalg.cholesky(W + (1 + np.abs(W).sum()) * np.eye(len(W)))
    return intercept + constant * a.sum(), a @ (2 * rows + squares * rows**2), V


EXERCISES = [
    Exercise(
        "12-by-hand",
        oracle=lambda: (0.4, 0.5),
        hints=[
            "The street is 2/‖w‖ wide, and ‖w‖ is the square root of 3² + 4².",
            "The row's score is −2 + 3·0.5 + 4·0. Multiply by its label to get the margin.",
        ],
        mistakes={
            "That is from the middle to one edge. The street has two.": lambda: (0.2, 0.5),
            "The label is −1, so a score of −0.5 is a margin of +0.5.": lambda: (0.4, 1.5),
            "The row is on the right side, but inside the street: it still pays.": lambda: (0.4, 0),
            "Divide by the length of w, not by its square.": lambda: (0.08, 0.5),
        },
    ),
    Exercise(
        "12-map",
        oracle=_phi,
        case=lambda rng, size: {"x": numbers(rng, size + 1)},
        examples=[([3],), ([2, 0, 1],)],
        hints=[
            "Multiply out (1 + x₁z₁ + x₂z₂)². Which terms come twice?",
            "A term that comes twice needs √2 in φ(x) and √2 in φ(z).",
        ],
        mistakes={
            "Each pair comes twice in the square, so it needs a factor too.": partial(_phi, pair=1),
            "The 2 is shared between φ(x) and φ(z), so each gets √2.": partial(_phi, pair=2),
        },
    ),
    Exercise(
        "12-pair-weight",
        oracle=_pair_weight,
        case=_support_case,
        examples=[
            ([2], [[1, 3, 5]], 1, 2),
            ([1, -1], [[1, 0, 2], [3, 1, 1]], 0, 1),
            ([1, 2], [[1, 2, 3, 4], [0, 1, 5, 2]], 2, 1),
        ],
        hints=[
            "The formula is just above. rows[:, j] holds feature j of every support vector.",
            "Multiply a and the two columns entry by entry, add up, and double.",
        ],
        mistakes={
            "Yours is half the target: the two √2s make a 2.": (
                lambda a, rows, j, j2: a @ (rows[:, j] * rows[:, j2])
            ),
            "Multiply the two features within each row, and only then add up.": (
                lambda a, rows, j, j2: 2 * (a @ rows[:, j]) * (a @ rows[:, j2])
            ),
        },
    ),
    Exercise(
        "12-tune",
        oracle=partial(_tuned, by="valid", on="test"),
        case=_tuning_case,
        examples=[
            (_best_at_one, [2.0]),
            (_best_at_one, [1.0, 2.0]),
            (_best_at_one, [3.0, 0.0, 1.0]),
        ],
        hints=[
            'First find the setting for which accuracy_of(setting, "valid") is highest.',
            'max(settings, key=...) finds it. Then return its accuracy on "test".',
        ],
        mistakes={
            "You chose the setting on the test rows, which flatters the model.": partial(
                _tuned, by="test", on="test"
            ),
            "That is the best validation accuracy. Report the winner's test accuracy.": partial(
                _tuned, by="valid", on="valid"
            ),
        },
    ),
    Exercise(
        "12-disguise",
        difficulty=3,
        oracle=_as_fm,
        case=_svm_case,
        outcome=weights_of,
        examples=[
            (0.5, [2], [[1, 3]]),
            (0.0, [-1], [[1, 1, 1]]),
            (1.0, [1, -1], [[1, 0, 1], [0, 1, 1]]),
        ],
        hints=[
            "Expand the kernel, and sort the terms into a constant, single features and pairs. "
            "Where do the squares go, when every feature is 0 or 1?",
            "The pair weights are exercise 3, for all pairs at once. Some a_r are negative, so "
            "that matrix need not be V Vᵀ for any real V. Which of its entries does an FM ignore?",
            "Lift the diagonal until no eigenvalue is negative, as in lesson 08, and take "
            "V = E √D. The check compares w0, w and the part of V Vᵀ above the diagonal.",
        ],
        mistakes={
            "The kernel's constant 1 belongs in the intercept, once for each a_r.": partial(
                _as_fm, constant=0
            ),
            "The squares have gone missing. For 0 and 1, x² is x.": partial(_as_fm, squares=0),
            "Each pair comes twice in the square of the kernel.": partial(_as_fm, pairs=1),
        },
    ),
]

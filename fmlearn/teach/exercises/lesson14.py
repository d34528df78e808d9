"""d-way FM."""

import math
from collections.abc import Callable
from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np

from fmlearn import reference
from fmlearn.teach.exercises import numbers
from fmlearn.teach.marking import Exercise
from fmlearn.teach.rules import linear_time, without_calling


def _sums(a: np.ndarray, order: int, sets: Callable[..., Any] = combinations) -> np.ndarray:
    return np.array([sum(map(math.prod, sets(a, t))) for t in range(order + 1)], float)


def _term(x: np.ndarray, V: np.ndarray, order: int) -> float:
    return sum(_sums(factors * x, order)[order] for factors in V.T)


def _row_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    order, n = 2 + size // 2, size + 2
    return {"x": numbers(rng, n), "V": numbers(rng, n, 2), "order": order}


def _slopes(x: np.ndarray, V: np.ndarray, order: int) -> np.ndarray:
    # The term is linear in each entry, so a long step is exact and has the least round-off.
    return reference.numerical_gradient(lambda V: _term(x, V, order), {"V": V}, h=1)["V"]


def _slopes_of_all(a: np.ndarray, smallest: int = 0) -> np.ndarray:
    """The slope for a_j is the sum over all the sets of the other numbers."""
    return np.array([_sums(np.delete(a, j), len(a))[smallest:].sum() for j in range(len(a))])


EXERCISES = [
    Exercise(
        "14-by-hand",
        oracle=lambda: 225,
        hints=[
            "A triple either leaves out the 5, or is the 5 together with a pair of the others.",
            "For (1, 2, 3, 4), the triples add up to 50 and the pairs to 35.",
        ],
        mistakes={
            "Those are the triples with the 5. Add those without it.": lambda: 175,
            "The 5 must join the pairs of the other four, not the new pairs.": lambda: 475,
            "That is the sum over pairs, A₂. The triples are in the next column.": lambda: 85,
            "The 5 must join the pairs, not the triples.": lambda: 300,
        },
    ),
    Exercise(
        "14-bug",
        oracle=_sums,
        case=lambda rng, size: {"a": numbers(rng, size + 2), "order": 2 + size // 2},
        examples=[([1, 2, 3, 4], 3), ([2, 3], 1), ([2, 0, 3], 2), ([2, 3], 3)],
        rules=[without_calling("set_sums", "every_set", on=lambda n: (np.ones(n), 2))],
        hints=[
            "When A[2] is updated, does A[1] already contain the new number?",
            "Update the highest order first: range(order, 0, -1).",
        ],
        mistakes={
            "A number is still used twice in one product: A[t - 1] was updated too soon.": (
                lambda a, order: _sums(a, order, combinations_with_replacement)
            ),
        },
    ),
    Exercise(
        "14-term",
        oracle=_term,
        case=_row_case,
        difficulty=2,
        examples=[
            ([1, 2, 3, 4, 5], [[1]] * 5, 3),
            ([1, 0, 2], [[1, 2, 3], [4, 5, 6], [7, 8, 9]], 2),
            ([2, 3], [[1], [2]], 3),
        ],
        rules=[linear_time(lambda n: (np.ones(n), np.ones((n, 2)), 3))],
        hints=[
            "For factor f the numbers are V[:, f] * x. Run the recursion on them.",
            "Add up the last entry of A over the factors. A can also be an (order + 1) × k matrix.",
        ],
        mistakes={
            "x is missing: the numbers are v_jf · x_j.": lambda x, V, o: _term(x**0, V, o),
            "Run the recursion for each factor, and only then add over f.": (
                lambda x, V, order: _term(x, V.sum(axis=1, keepdims=True), order)
            ),
        },
    ),
    Exercise(
        "14-gradient",
        oracle=_slopes,
        case=_row_case,
        difficulty=2,
        examples=[
            ([2, 1, 1], [[1], [3], [4]], 2),
            ([1, 0, 2], [[1, 2, 3], [4, 5, 6], [0, 8, 9]], 3),
        ],
        gradient=True,
        hints=[
            "For each f, let a = V[:, f] * x and A = set_sums(a, order).",
            "Entry (j, f) is x[j] * without(A, a[j])[order - 1].",
        ],
        mistakes={
            "That is the slope for a_j. The chain rule brings a factor x_j.": (
                lambda x, V, order: _slopes(x**0, V * x[:, None], order)
            ),
            "Feature j must be taken out of the sum first.": lambda x, V, order: np.outer(
                x, [_sums(factors * x, order)[order - 1] for factors in V.T]
            ),
        },
    ),
    Exercise(
        "14-all-sets",
        oracle=_slopes_of_all,
        case=lambda rng, size: {"a": numbers(rng, size + 1)},
        difficulty=3,
        examples=[([1, 2, 3],), ([5],), ([2, -1, 3],), ([-1, 4, -1],), ([0, 2],)],
        rules=[linear_time(lambda n: (np.resize([0.01, -0.01], n),))],
        hints=[
            "Add up the boxed recursion over all t. What does a new number do to S?",
            "S = (1 + a_1)(1 + a_2)…, so a slope is the product of the other brackets. Dividing S "
            "by one bracket fails when that bracket is zero.",
            "The other brackets are those before j and those after it. One pass forwards gives "
            "the first product for every j, and one pass backwards gives the second.",
        ],
        mistakes={
            "Dividing by 1 + a_j fails when a_j is −1. Find a way that only multiplies.": (
                lambda a: np.prod(1 + a) / (1 + a)
            ),
            "The set that holds a_j alone is missing: its slope is 1.": (
                lambda a: _slopes_of_all(a, smallest=1)
            ),
            "That is the slope of the one set that holds every number. S has all the sets.": (
                lambda a: _slopes_of_all(a, smallest=len(a) - 1)
            ),
        },
    ),
]

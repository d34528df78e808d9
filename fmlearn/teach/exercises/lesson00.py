"""Start here."""

from typing import Any

import numpy as np

from fmlearn.teach.exercises import numbers, stars
from fmlearn.teach.marking import Exercise


def _scores(rng: np.random.Generator, size: int) -> dict[str, Any]:
    scores = rng.permutation(np.arange(10, 50))[: size + 3] / 10
    seen = rng.permutation(size + 3) < rng.integers(1, size + 1)
    return {"scores": scores, "seen": seen, "n": int(rng.integers(1, (~seen).sum() + 1))}


def _best(scores: np.ndarray, seen: np.ndarray, n: int) -> list[int]:
    return [i for i in np.argsort(-scores) if not seen[i]][:n]


EXERCISES = [
    Exercise(
        "00-miss",
        oracle=lambda actual, predicted: np.abs(actual - predicted).mean(),
        case=lambda rng, size: {
            "actual": stars(rng, size + 1),
            "predicted": 3 + numbers(rng, size + 1),
        },
        examples=[([4], [4.5]), ([5, 1, 3], [5, 1, 3]), ([5, 1], [0.5, 6])],
        hints=["Subtract, drop the signs, then average.", "Use `np.abs` and `np.mean`."],
        mistakes={
            "Misses above and below cancel unless you drop their signs first.": lambda a, p: (
                a - p
            ).mean(),
            "Drop the sign of each miss before you average, not after.": lambda a, p: abs(
                (a - p).mean()
            ),
            "That is the total miss. Divide by the number of ratings.": lambda a, p: np.abs(
                a - p
            ).sum(),
        },
    ),
    Exercise(
        "00-dot",
        oracle=lambda p, q: p @ q,
        case=lambda rng, size: {"p": numbers(rng, size + 1), "q": numbers(rng, size + 1)},
        examples=[([1, 2], [3, 4]), ([2], [-3]), ([1, 0, 2], [5, 7, 0])],
        hints=[
            "Work p = [1, 2], q = [3, 4] by hand, then follow the loop with the same numbers.",
            "What happens to `total` each time round the loop?",
        ],
        mistakes={
            "Only the last product is left: each one replaces the total.": lambda p, q: (
                p[-1] * q[-1]
            ),
            "You have the products. Now add them up.": lambda p, q: p * q,
            "That is the mean of the products. A dot product is their sum.": lambda p, q: np.mean(
                p * q
            ),
        },
    ),
    Exercise(
        "00-recommend",
        difficulty=2,
        oracle=_best,
        case=_scores,
        examples=[
            ([3, 5, 4, 2], [False, True, False, False], 2),
            ([2, 4, 3], [False, False, False], 3),
            ([-1, 5, -2, 0], [False, True, False, False], 3),
        ],
        in_place=["scores"],
        hints=[
            "`np.argsort(-scores)` lists the positions from the best score to the worst.",
            "Drop the seen positions from that list first, and only then keep n of them.",
        ],
        mistakes={
            "Your list has films that the user has seen.": lambda s, seen, n: np.argsort(-s)[:n],
            "Those are the worst films: `np.argsort` puts the smallest first.": lambda s, seen, n: (
                _best(-s, seen, n)
            ),
            "Those are positions among the unseen films, not among all.": lambda s, seen, n: (
                np.argsort(-s[~seen])[:n]
            ),
            "Return the positions, not the scores.": lambda s, seen, n: -np.sort(-s[~seen])[:n],
            "Those are the right films, in reverse. Put the best first.": lambda s, seen, n: _best(
                s, seen, n
            )[::-1],
        },
    ),
]

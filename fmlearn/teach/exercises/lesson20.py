"""Two towers, retrieval, and what a log can tell."""

from typing import Any

import numpy as np

from fmlearn.teach.exercises import numbers
from fmlearn.teach.marking import Exercise


def _ceilings(p: np.ndarray, middles: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The score of the point on each ball that lies farthest along p."""
    return (middles + np.outer(radii, p / np.linalg.norm(p))) @ p


def _clusters_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    k = 2 + size // 3
    radii = abs(numbers(rng, size))
    return {"p": numbers(rng, k), "middles": numbers(rng, size, k), "radii": radii}


def _unbiased(film: np.ndarray, clicked: np.ndarray, old: np.ndarray, new: np.ndarray) -> float:
    """Each film's clicks over the showings that were expected of it, weighted by the new odds."""
    return new @ (np.bincount(film, clicked, len(old)) / (len(film) * old))


def _log_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n_films, n_visitors = 2 + size // 2, 2 * size + 1
    old = (1 + rng.multinomial(10 - n_films, [1 / n_films] * n_films)) / 10
    new = rng.multinomial(10, [1 / n_films] * n_films) / 10
    film, clicked = rng.choice(n_films, n_visitors, p=old), rng.integers(2, size=n_visitors)
    return {"film": film, "clicked": clicked, "old_odds": old, "new_odds": new}


EXERCISES = [
    Exercise(
        "20-by-hand",
        oracle=lambda: np.array([2, 0.5]),
        hints=[
            "q is (s, b). s is the sum of the three factors.",
            "b is the sum of the weights, plus the products of the film's three own pairs.",
        ],
        mistakes={
            "b also holds the pairs within the film.": lambda: [2, 1.5],
            "b also holds the weights.": lambda: [2, -1],
            "It is the query's vector that ends in 1.": lambda: [2, 1],
        },
    ),
    Exercise(
        "20-ceiling",
        oracle=_ceilings,
        case=_clusters_case,
        difficulty=2,
        examples=[([3, 4], [[1, 0], [0, -1]], [0, 2]), ([-2], [[1]], [0.5])],
        hints=[
            "A member is c + d, where d is no longer than the radius. Its score is p·c + p·d.",
            "For a given length of d, p·d is largest when d points the same way as p.",
        ],
        mistakes={
            "That is the centre's score. A member can do better.": lambda p, c, _: c @ p,
            "A longer p gains more from the same radius.": lambda p, c, radii: c @ p + radii,
            "Use the length of p, not its square.": lambda p, c, radii: c @ p + radii * (p @ p),
        },
    ),
    Exercise(
        "20-unbiased",
        oracle=_unbiased,
        case=_log_case,
        difficulty=3,
        examples=[
            ([0, 0, 0, 1], [1, 0, 0, 1], [0.8, 0.2], [0.5, 0.5]),
            ([0], [1], [0.5, 0.5], [0.25, 0.75]),
        ],
        hints=[
            "The true rate is Σ new_i·chance_i. How often does the log hold a click on film i?",
            "A visitor clicks film i with chance old_i·chance_i. Count that click as c_i.",
            "The mean is then Σ c_i·old_i·chance_i on average. Which c_i makes it the true rate?",
        ],
        mistakes={
            "That is the old service's rate.": lambda film, clicked, old, new: clicked.mean(),
            "Films that were seldom shown still count for too little.": (
                lambda film, clicked, old, new: np.mean(clicked * new[film])
            ),
            "The ratio is upside down.": lambda film, clicked, old, new: np.mean(
                clicked * old[film] / new[film]
            ),
            "Dividing by the sum of the weights is common, but biased. Take the plain mean.": (
                lambda film, clicked, old, new: clicked @ (new / old)[film] / sum((new / old)[film])
            ),
        },
    ),
]

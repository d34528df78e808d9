"""Ratings and sparsity."""

from typing import Any

import numpy as np

from fmlearn.teach.exercises import numbers, stars
from fmlearn.teach.marking import Exercise


def _table(rng: np.random.Generator, size: int) -> dict[str, Any]:
    R = stars(rng, size + 1, size + 2)
    R.flat[rng.permutation(R.size)[: rng.integers(1, size + 2)]] = np.nan
    R.flat[np.nanargmax(R)] = 0
    return {"R": R}


def _latest(users: np.ndarray, times: np.ndarray) -> list[bool]:
    return [bool(time == times[users == user].max()) for user, time in zip(users, times)]


def _log(rng: np.random.Generator, size: int) -> dict[str, Any]:
    users = rng.permutation([*[7, 3] * 2, *rng.integers(1, 5, 2 * size - 2)])
    return {"users": users, "times": 10 * rng.permutation(len(users)) + 10}


EXERCISES = [
    Exercise(
        "01-density",
        oracle=lambda R: np.mean(~np.isnan(R)),
        case=_table,
        examples=[
            ([[0, np.nan]],),
            ([[1, 2], [3, 4]],),
            ([[np.nan, np.nan]],),
            ([[-1, np.nan], [np.nan, np.nan]],),
        ],
        hints=["`np.isnan(R)` is True at each gap.", "The mean of True and False is a share."],
        mistakes={
            "That is the share of gaps, not of ratings.": lambda R: np.isnan(R).mean(),
            "Give a share from 0 to 1, not a percentage.": lambda R: 100 * np.mean(~np.isnan(R)),
            "Zero is a rating here, not a gap.": lambda R: (R > 0).mean(),
            "Zero is a rating here: only NaN is a gap.": lambda R: (np.nan_to_num(R) != 0).mean(),
            "NaN is unequal to everything, even NaN. Use `np.isnan`.": lambda R: 1.0,
        },
    ),
    Exercise(
        "01-rmse",
        oracle=lambda actual, predicted: np.sqrt(np.mean((actual - predicted) ** 2)),
        case=lambda rng, size: {
            "actual": stars(rng, size + 2),
            "predicted": 3 + numbers(rng, size + 2),
        },
        examples=[([4], [4.5]), ([5, 1, 3], [5, 1, 3]), ([5, 1], [0.5, 6])],
        hints=[
            "Read the name backwards: error, square, mean, root.",
            "Which step comes too early?",
        ],
        mistakes={
            "The root comes after the mean. Before it, it only undoes the square.": lambda a, p: (
                np.abs(a - p).mean()
            ),
            "The division by N belongs under the root.": lambda a, p: (
                np.linalg.norm(a - p) / len(a)
            ),
            "That is the mean squared error. Take its root.": lambda a, p: ((a - p) ** 2).mean(),
        },
    ),
    Exercise(
        "01-latest",
        difficulty=2,
        oracle=_latest,
        case=_log,
        examples=[([7, 3, 7], [30, 10, 20]), ([0], [0]), ([0, 1, 0, 2], [1, 0, 2, 3])],
        hints=[
            "Start from all False, and loop over `np.unique(users)`.",
            "A row is held out if it is this user's and its time is `times[users == user].max()`.",
        ],
        mistakes={
            "That is the latest rating of all. Each user has their own.": lambda u, t: t == t.max(),
            "Those are the earliest ratings.": lambda u, t: _latest(u, -t),
            "The rows are not in order of time.": lambda u, t: _latest(u, np.arange(len(u))),
        },
    ),
    Exercise(
        "01-damping",
        oracle=lambda: 4.0,
        hints=["Add up how far each rating is above μ.", "That total, 2.5, is divided by 2 + 3."],
        mistakes={
            "That is the offset. Add μ to get the prediction.": lambda: 0.5,
            "That damps towards zero stars. Take μ off each rating first.": lambda: 1.9,
            "That is the plain mean, with no damping.": lambda: 4.75,
        },
    ),
]

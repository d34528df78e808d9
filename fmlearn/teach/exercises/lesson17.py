"""The MovieLens 100K benchmark. None of these needs the data."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fmlearn.teach.exercises import numbers, stars
from fmlearn.teach.marking import Exercise


def _reported(valid_errors: np.ndarray, test_errors: np.ndarray) -> float:
    return min(zip(valid_errors, test_errors))[1]


def _errors_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    valid, test = (rng.permutation(40)[: size + 2] / 200 + least for least in (0.88, 0.881))
    return {"valid_errors": valid, "test_errors": test}


def _paired(a: np.ndarray, b: np.ndarray) -> float:
    """Each row's share of the difference of the RMSEs, by the chain rule."""
    shares = a**2 / (2 * _rms(a)) - b**2 / (2 * _rms(b))
    return np.sqrt(np.var(shares) / len(a))


def _rms(errors: np.ndarray) -> float:
    return np.sqrt(np.mean(errors**2))


def _alone(errors: np.ndarray) -> float:
    return np.std(errors**2) / (2 * _rms(errors) * np.sqrt(len(errors)))


def _mean_error(
    fit_predict: Callable[..., Any], folds: list[Any], pooled: bool = False, scale: Any = (1, 5)
) -> float:
    errors = [test["rating"] - fit_predict(train, test).clip(*scale) for train, test in folds]
    return _rms(np.concatenate(errors)) if pooled else float(np.mean([*map(_rms, errors)]))


def _folds_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    def fit_predict(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
        """a model that predicts the training mean plus −4.5, 0 and 4.5"""
        return train["rating"].mean() + 4.5 * (np.arange(len(test)) - 1)

    tables = [pd.DataFrame({"rating": stars(rng, 3)}) for _ in range(2 * size + 2)]
    return {"fit_predict": fit_predict, "folds": list(zip(tables[::2], tables[1::2]))}


def _always_three(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """a model that always predicts 3"""
    return np.full(len(test), 3.0)


def _fold(train: list[float], test: list[float]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As in a real split, the test rows are not numbered from 0."""
    table = pd.DataFrame({"rating": train + test})
    return table[: len(train)], table[len(train) :]


EXERCISES = [
    Exercise(
        "17-by-hand",
        oracle=lambda: 1.0,
        hints=[
            "Clip first: the predictions become 5, 1, 4 and 5.",
            "The errors are then 0, 0, −2 and 0.",
        ],
        mistakes={
            "Clip the predictions to the scale first.": lambda: (6.25 / 4) ** 0.5,
            "That is the mean absolute error.": lambda: 0.5,
            "Divide by the number of ratings before you take the root.": lambda: 2.0,
        },
    ),
    Exercise(
        "17-choose",
        oracle=_reported,
        case=_errors_case,
        examples=[([0.9], [0.95]), ([1.2, 1.1], [1.0, 1.3]), ([0.8, 0.9], [0.9, 0.8])],
        hints=[
            "Which of the two lists may a decision depend on?",
            "Find the position of the least validation error, and read the test error there.",
        ],
        mistakes={
            "That chooses by the test error.": lambda valid, test: test.min(),
            "That is the setting's position. Return its test error.": lambda valid, test: (
                valid.argmin()
            ),
            "That chooses no setting. Pick one, and report its test error.": lambda valid, test: (
                test.mean()
            ),
            "That is the validation error, which the choice has flattered.": lambda valid, test: (
                valid.min()
            ),
        },
    ),
    Exercise(
        "17-paired",
        oracle=_paired,
        difficulty=2,
        case=lambda rng, size: {"a": numbers(rng, size + 2), "b": numbers(rng, size + 2)},
        examples=[([1, 2], [1, 2]), ([1, 0, -2], [3, 1, 0])],
        hints=[
            "Row t moves a model's RMSE through the quantity e_t² / (2·RMSE).",
            "Subtract that for b from that for a, row by row. Then divide the spread by √N.",
        ],
        mistakes={
            "That treats the two models as tested on different rows.": lambda a, b: np.hypot(
                _alone(a), _alone(b)
            ),
            "That subtracts the errors. Subtract their shares, e² / (2·RMSE).": lambda a, b: (
                np.std(a - b) / np.sqrt(len(a))
            ),
            "Right in spirit, but use plain np.std, without ddof=1.": lambda a, b: (
                _paired(a, b) * np.sqrt(len(a) / (len(a) - 1))
            ),
            "Divide by √N: this is the spread of a mean.": lambda a, b: (
                _paired(a, b) * np.sqrt(len(a))
            ),
        },
    ),
    Exercise(
        "17-folds",
        oracle=_mean_error,
        difficulty=2,
        case=_folds_case,
        examples=[
            (_always_three, [_fold([4.0], [5.0])]),
            (_always_three, [_fold([4.0], [1.0]), _fold([2.0], [3.0, 4.0, 3.0])]),
        ],
        hints=[
            "For each fold: fit on its training part, predict, clip, and compute the RMSE.",
            "Return the plain mean of those RMSEs.",
        ],
        mistakes={
            "That pools the errors. Take each fold's RMSE.": partial(_mean_error, pooled=True),
            "Clip the predictions to the scale.": partial(_mean_error, scale=(-np.inf, np.inf)),
            "This scale runs from 1 to 5, with no half star.": partial(_mean_error, scale=(0.5, 5)),
        },
    ),
]

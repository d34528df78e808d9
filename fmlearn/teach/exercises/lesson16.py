"""Your own data."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fmlearn import read_ratings
from fmlearn.teach.marking import Exercise

Pairs = list[tuple[int, int]]

BOOKS = "reader,book,rating,score,date\n1,Emma,4.0,2,05/04/2021\n2,Dune,4.3,5,05/11/2021\n"


def _read_books(options: dict[str, Any]) -> str:
    """Any options are right that read the lesson's file rightly."""
    with tempfile.TemporaryDirectory() as folder:
        books = Path(folder, "books.csv")
        books.write_text(BOOKS, encoding="utf-8")
        table = read_ratings(books, **options)
    return table.to_csv()


def _no_time_format(options: dict[str, Any]) -> str | None:
    return (
        "that reads it, but use `dayfirst` and not `time_format`."
        if options.get("time_format")
        else None
    )


def _leaked(train: Pairs, held_out: Pairs) -> int:
    return sum(pair in train for pair in held_out)


def _ids_known(train: Pairs, held_out: Pairs) -> int:
    users, items = zip(*train)
    return sum(user in users and item in items for user, item in held_out)


def _pairs_case(rng: np.random.Generator, size: int) -> dict[str, Pairs]:
    def pairs() -> Pairs:
        return [(user, 10 + item) for user, item in rng.integers(0, 3, (size + 2, 2)).tolist()]

    return {"trained_on": pairs(), "held_out": pairs()}


def _optimism(valid: np.ndarray, test: np.ndarray, sign: int = 1) -> float:
    winners = (sign * valid).argmin(axis=1)
    return float(np.mean((test - valid)[np.arange(len(valid)), winners]))


def _trials_case(rng: np.random.Generator, size: int) -> dict[str, np.ndarray]:
    shape = 2, size, size + 2
    valid, test = (50 + rng.permutation(200)[: np.prod(shape)]).reshape(shape) / 100  # no ties
    return {"valid_losses": valid, "test_losses": test}


def _standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def _gain(old: np.ndarray, new: np.ndarray) -> tuple[float, float]:
    return (old - new).mean(), _standard_error(old - new)


def _losses_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    old = rng.integers(50, 150, size + 2) / 100
    return {"old": old, "new": old - (1 + rng.permutation(20)[: size + 2]) / 100}


EXERCISES = [
    Exercise(
        "16-options",
        oracle=lambda: {"rating": "score", "dayfirst": False},
        outcome=_read_books,
        rules=[_no_time_format],
        hints=[
            "Call read_ratings(books) in a new cell. Add the option that it asks for, and repeat.",
            "One option names a column. The other is True or False: is 05/04 the 4th of May?",
        ],
        mistakes={
            "That column is the shop's average, not the reader's opinion.": lambda: {
                "rating": "rating",
                "dayfirst": False,
            },
            "The club met in May, so the 05 is the month.": lambda: {
                "rating": "score",
                "dayfirst": True,
            },
        },
    ),
    Exercise(
        "16-leaks",
        oracle=_leaked,
        case=_pairs_case,
        examples=[
            ([(1, 2)], [(2, 1)]),
            ([(1, 2), (1, 2)], [(1, 2)]),
            ([(0, 0)], [(0, 0), (0, 0), (0, 1)]),
        ],
        hints=[
            "Go through the held-out pairs, and ask of each whether it is in trained_on.",
            "Make a set of the training pairs first, or the real table will take minutes.",
        ],
        mistakes={
            "A known user and a known item are no leak. The pair itself must be known.": _ids_known,
            "Count rows: a pair that is held out twice counts twice.": lambda train, held_out: len(
                set(train) & set(held_out)
            ),
        },
    ),
    Exercise(
        "16-optimism",
        oracle=_optimism,
        case=_trials_case,
        difficulty=2,
        examples=[([[0.9]], [[0.8]]), ([[1, 2], [4, 3], [5, 6]], [[3, 1], [1, 2], [5, 0]])],
        hints=[
            "valid_losses.argmin(axis=1) gives each trial's winner.",
            "With rows = np.arange(len(winners)), test_losses[rows, winners] is their test loss.",
        ],
        mistakes={
            "You chose afresh on the test losses. Keep the validation winner.": lambda v, t: float(
                np.mean(t.min(axis=1) - v.min(axis=1))
            ),
            "These are losses, so the winner has the lowest.": lambda v, t: _optimism(v, t, -1),
        },
    ),
    Exercise(
        "16-by-hand",
        oracle=lambda: 0.1,
        hints=["The mean is 0.2. Add up the squared distances from it.", "They come to 0.12."],
        mistakes={
            "That is s, the spread of one user's gain. Divide by √N.": lambda: 0.2,
            "Divide s by √N, not by N.": lambda: 0.05,
            "For s², divide the sum of squares by N − 1, not by N.": lambda: 0.0866,
        },
        tolerance=1e-3,  # so that a rounded mistake is still recognised
    ),
    Exercise(
        "16-paired",
        oracle=_gain,
        case=_losses_case,
        difficulty=2,
        examples=[([1.1, 1.1, 1.1, 1.5], [1, 1, 1, 1]), ([1, 2], [2, 3]), ([1, 2, 3], [2, 4, 1])],
        other_form=pd.Series,
        hints=[
            "The suspect is right for two separate groups of users. Are they separate here?",
            "Subtract first, user by user. Then take that one array's mean and standard error.",
        ],
        mistakes={
            "That treats the two sets of losses as independent. Subtract first.": lambda a, b: (
                (a - b).mean(),
                np.hypot(_standard_error(a), _standard_error(b)),
            ),
            "NumPy's std divides by N unless you give ddof=1.": lambda a, b: (
                (a - b).mean(),
                np.std(a - b) / np.sqrt(len(a)),
            ),
        },
    ),
]

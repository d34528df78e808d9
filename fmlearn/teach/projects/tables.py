"""The projects' division of the bundled ratings. The sealed part is for the milestones alone."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from fmlearn import MovieLens, load_movielens, split

SEED = 2009  # not the lessons' 0: they have opened their test set

Ratings = tuple[np.ndarray, np.ndarray, np.ndarray]


@functools.cache
def _parts() -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    rest, sealed = split(load_movielens().ratings, test_size=0.2, random_state=SEED)
    return *split(rest, test_size=0.125, random_state=SEED), sealed


def open_ratings() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables to train on and to validate on: 70% and 10% of the ratings."""
    return _parts()[0].copy(), _parts()[1].copy()


def sealed_ratings() -> pd.DataFrame:
    return _parts()[2].copy()


def arrays(table: pd.DataFrame) -> Ratings:
    """A table's users, items and ratings, as three NumPy arrays."""
    users, items, ratings = (np.array(table[name]) for name in ("user", "item", "rating"))
    return users, items, ratings


def facts(data: MovieLens, table: pd.DataFrame) -> list[tuple[Any, ...]]:
    """For each row, all but its stars: user, item, list of genres, year or None, and day."""
    films = data.items.reindex(index=table["item"], columns=["genres", "year"])
    genres = [text.split("|") if isinstance(text, str) else [] for text in films["genres"]]
    years = [None if pd.isna(year) else int(year) for year in films["year"]]
    return list(zip(table["user"], table["item"], genres, years, table["timestamp"].dt.date))

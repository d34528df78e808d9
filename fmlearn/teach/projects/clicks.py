"""The bundled ratings without their stars, for project 3."""

import functools

import numpy as np
import pandas as pd

from fmlearn import Popularity, load_movielens, top_n_metrics


@functools.cache
def catalogue() -> tuple[pd.Index, pd.Index]:
    """The ids of all the users and of all the films, in the order of their rows."""
    ratings = load_movielens().ratings
    return pd.Index(np.unique(ratings["user"])), pd.Index(np.unique(ratings["item"]))


def clicks(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For each rating, the row of its user and the row of its film."""
    users, films = catalogue()
    return users.get_indexer(table["user"]), films.get_indexer(table["item"])


def popularity_ndcgs(train: pd.DataFrame, held_out: pd.DataFrame) -> np.ndarray:
    """The NDCG at 10 of the most watched films, for each user in `held_out` by rising row."""
    measures = top_n_metrics(Popularity().fit(train), held_out, per_user=True)
    return measures["ndcg"].sort_index().to_numpy()

"""Ratings as rows of features, and the SGD model to beat on them, for project 4."""

import functools
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fmlearn import FeatureEncoder, FMRegressor, MovieLens, load_movielens
from fmlearn.teach.projects.tables import open_ratings

CSR = tuple[np.ndarray, np.ndarray, np.ndarray]
BINS = {"year": 10, "age": 10}


class Design(NamedTuple):
    train: CSR
    held_out: CSR
    groups: np.ndarray  # the number of each column's group
    names: list[str]  # of the groups


def design(data: MovieLens, train: pd.DataFrame, held_out: pd.DataFrame) -> Design:
    """Both tables with the same columns: ids, attributes and the day. No rating is looked at.

    A film or a day that only `held_out` has still gets a column, which is empty in `train`.
    """
    encoder = _encoder(data)
    X = encoder.fit_transform(pd.concat([train, held_out])[["user", "item", "timestamp"]])
    groups, names = pd.factorize(np.asarray(encoder.groups_))
    return Design(_arrays(X[: len(train)]), _arrays(X[len(train) :]), groups, names.tolist())


@functools.cache
def sgd_rival() -> FMRegressor:
    """The package's FM with the same features, trained by SGD on the projects' training ratings."""
    train, _ = open_ratings()
    return FMRegressor(encoder=_encoder(load_movielens())).fit(train, train["rating"])


def _encoder(data: MovieLens) -> FeatureEncoder:
    bins = {name: width for name, width in BINS.items() if name in [*data.users, *data.items]}
    users = data.users.drop(columns="zip", errors="ignore")  # nearly a second id
    return FeatureEncoder(users=users, items=data.items, time="day", bins=bins)


def _arrays(X: sparse.csr_array) -> CSR:
    return X.indptr.astype(np.int64), X.indices.astype(np.int64), X.data.astype(float)

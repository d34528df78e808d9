"""How good a list is: precision, recall and NDCG at n, and the baseline to beat (lesson 07)."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fmlearn.data.columns import sets
from fmlearn.data.ids import as_pairs, column, look_up, number_ids
from fmlearn.data.rows import checked_rows, n_rows
from fmlearn.data.settings import require, whole
from fmlearn.models.base import learn_ids
from fmlearn.models.recommend import Context, Recommender, Side

ROWS_PER_BATCH = 1_000_000


def top_n_metrics(model: Any, test: Any, n: int = 10, per_user: bool = False) -> Any:
    """Precision, recall and NDCG of `model.recommend`, averaged over the users in `test`.

    Every user-item pair in `test` counts as wanted, once; filter the table first to count only
    good ratings. `recommend` leaves out training items. Items with equal scores share their hits,
    as they would on average in a random order, so that a model gains nothing from ties.

    Returns a Series, or with `per_user` a table with a row for each user.
    """
    require("n", n, whole(1))
    test = as_pairs(test)
    users, user_ids = number_ids(column(test, "user"), "user")
    items, item_ids = number_ids(column(test, "item"), "item")
    if len(test) == 0:
        raise ValueError("The test table has no rows.")
    wanted = sets(users, items, (len(user_ids), len(item_ids)), power=0)
    hits, gains = np.zeros((2, len(user_ids)))

    # A tie across place n can be shared out only when all of it is seen: those lists are redone.
    pending, length = np.arange(len(user_ids)), n + 1
    while len(pending):
        unfinished = []
        n_batches = min(len(pending), 1 + len(pending) * length // ROWS_PER_BATCH)
        for batch in np.array_split(pending, n_batches):
            # The lists that are redone are often just those of the unknown users.
            with warnings.catch_warnings(action="ignore" if length > n + 1 else None):
                listed = model.recommend(user_ids[batch], length)
            u, i = look_up(user_ids, listed["user"]), look_up(item_ids, listed["item"])
            hit = pd.Series((i >= 0) * wanted[u, i] if len(u) else [], dtype=float)
            place = hit.groupby(u).cumcount().to_numpy()
            ties = hit.groupby([u, listed["score"].to_numpy()]).ngroup().to_numpy()
            share = hit.groupby(ties).transform("mean").to_numpy() * (place < n)
            hits[batch] = np.bincount(u, share, len(hits))[batch]
            gains[batch] = np.bincount(u, share / np.log2(place + 2), len(hits))[batch]
            unfinished.append(u[(place == length - 1) & np.isin(ties, ties[place == n - 1])])
        pending, length = np.concatenate(unfinished), 8 * length

    n_wanted = np.diff(wanted.indptr)
    ideal = np.cumsum(1 / np.log2(np.arange(min(n, n_wanted.max())) + 2))
    ndcg = gains / ideal[np.minimum(n_wanted, len(ideal)) - 1]
    table = pd.DataFrame({"precision": hits / n, "recall": hits / n_wanted, "ndcg": ndcg}, user_ids)
    return table if per_user else table.mean()


class Popularity(Recommender, BaseEstimator):
    """The same list for everyone, less what they have seen. The score is the number of users."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Count each item's users. `y` is ignored."""
        users, items = learn_ids(self, checked_rows(as_pairs(X), np.ones(n_rows(X))).X)
        audience = sets(items, users, (len(self.item_ids_), len(self.user_ids_)), power=0)
        self.counts_ = np.diff(audience.indptr)
        return self

    def _user_side(self, users: pd.Index, context: Context) -> Side:
        return np.zeros(len(users)), np.zeros((len(users), 0))

    def _item_side(self, context: Context) -> Side:
        return self.counts_, np.zeros((len(self.counts_), 0))

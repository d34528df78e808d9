"""From a table of ratings to the sparse feature vectors of a factorization machine (lesson 08)."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fmlearn.data import memory
from fmlearn.data.attributes import join
from fmlearn.data.columns import block_for, sets
from fmlearn.data.ids import as_pairs, column, look_up, number_ids
from fmlearn.data.times import PERIODS, periods

SIDES = ("user", "item")
HISTORIES = {None: [], "user": [("user", "item")], "both": [("user", "item"), ("item", "user")]}


class FeatureEncoder(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """One-hot user and item, then any of their attributes, their histories, context and time.

    Parameters
    ----------
    users, items
        Attribute tables, indexed by id or with an id column such as `item` or `movieId`. Every
        other column but `title` is used. Numbers and dates become one standardised feature.
        Anything else is a category, and a list or a text such as "Action|Comedy" is several.
        Missing rows and cells give zeros.
    context
        Columns of the ratings table to use in the same way.
    time
        None, "day", "week", "month" or "year": a feature for each such period of `timestamp`.
    history
        None, "user" or "both". A user's history is the items that they have in the rows given to
        `fit`, each with the value 1/√count; "both" adds each item's users likewise.
    bins
        Bin widths by column, such as {"year": 10}: a feature for each bin in place of the number.

    Attributes
    ----------
    feature_names_, groups_
        For each feature, its name ("genres=Comedy") and its block's name ("genres").
    user_ids_, item_ids_
        The ids in the rows given to `fit`, then those found only in the attribute table.
    user_block_, item_block_
        A full-width row of features for each of those ids, and a last row of zeros for an unknown
        one. A rating's vector is its user's row plus its item's row plus its `context_block`.
    """

    def __init__(
        self,
        users: pd.DataFrame | None = None,
        items: pd.DataFrame | None = None,
        context: Sequence[str] = (),
        time: str | None = None,
        history: str | None = None,
        bins: Mapping[str, float] | None = None,
    ) -> None:
        self.users = users
        self.items = items
        self.context = context
        self.time = time
        self.history = history
        self.bins = bins

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the features. Rating values are never looked at."""
        X = as_pairs(X)
        codes, rated, ids, tables = {}, {}, {}, {}
        for side, table in zip(SIDES, (self.users, self.items)):
            codes[side], rated[side] = number_ids(column(X, side), side)
            if len(X) == 0:
                raise ValueError("There are no rows to learn from.")
            ids[side], tables[side] = join(table, rated[side])
        self._check_parameters(tables)
        bins = self.bins or {}

        blocks = []
        for side in SIDES:
            own = sparse.eye_array(len(ids[side]), len(rated[side]), format="csr")
            blocks.append(_Block(side, _names(side, rated[side]), side, own))
        for side in SIDES:
            for name, values in tables[side].items():
                encode = block_for(values, bins.get(name))
                blocks.append(_Block(str(name), encode.names, side, encode(values)))
        for side, other in HISTORIES[self.history]:
            group, shape = f"{side} history", (len(ids[side]), len(rated[other]))
            history = sets(codes[side], codes[other], shape, power=0.5)
            blocks.append(_Block(group, _names(group, rated[other]), side, history))
        self._context = {
            name: block_for(values, bins.get(name)) for name, values in self._columns(X).items()
        }
        blocks += [_Block(name, encode.names) for name, encode in self._context.items()]

        self.feature_names_ = np.array([name for b in blocks for name in b.names], object)
        self.groups_ = np.array([b.group for b in blocks for _ in b.names], object)
        self.user_ids_, self.item_ids_ = ids["user"], ids["item"]
        self.user_block_ = _side_by_side(blocks, "user", len(self.user_ids_))
        self.item_block_ = _side_by_side(blocks, "item", len(self.item_ids_))
        return self

    def transform(self, X: Any) -> sparse.csr_array:
        """A CSR row for each row of X. An id or a category unseen by `fit` gives zeros."""
        X = as_pairs(X)
        users, items = self.block_rows(X)
        n_values = _count_values(self.user_block_, users) + _count_values(self.item_block_, items)
        cure = "Leave out history, or use BayesianFM, which never expands it"
        memory.require(32 * n_values, f"Writing out {n_values:,} feature values", cure)
        blocks, picks = [self.user_block_, self.item_block_], [users, items]
        if self._context:
            blocks.append(self.context_block(X))
            picks.append(np.arange(len(X)))
        rows = _add_rows(blocks, picks)
        if rows.nnz < 2**31:  # scikit-learn's SVMs take only 32-bit indices
            rows.indices, rows.indptr = sparse.safely_cast_index_arrays(rows)
        return rows

    def block_rows(self, X: pd.DataFrame) -> list[np.ndarray]:
        """For each row of X, its row of `user_block_` and its row of `item_block_`."""
        return [self.side_rows(side, column(X, side)) for side in SIDES]

    def side_rows(self, side: str, ids: Any) -> np.ndarray:
        """Each id's row in the "user" or the "item" block. An unknown id gets the last."""
        check_is_fitted(self)
        known = self.user_ids_ if side == "user" else self.item_ids_
        rows = look_up(known, ids)
        rows[rows < 0] = len(known)
        return rows

    def context_block(self, X: pd.DataFrame, partial: bool = False) -> sparse.csr_array:
        """Full-width rows with only the context and time features, which come last.

        With `partial`, a column that X lacks gives zeros and not an error.
        """
        columns = self._columns(X, partial)
        parts = [
            encode(columns[name]) if name in columns else _zeros(len(X), len(encode.names))
            for name, encode in self._context.items()
        ]
        before = len(self.feature_names_) - sum(part.shape[1] for part in parts)
        return sparse.hstack([_zeros(len(X), before), *parts], format="csr")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return self.feature_names_

    def set_output(self, *, transform: str | None = None) -> Self:
        """The output stays sparse whatever is asked: a DataFrame of every id would be too wide."""
        return self

    def _columns(self, X: pd.DataFrame, partial: bool = False) -> dict[str, pd.Series]:
        columns = {name: column(X, name) for name in self.context if name in X or not partial}
        if self.time is not None and ("timestamp" in X or not partial):
            columns[self.time] = periods(X, self.time)
        return columns

    def _check_parameters(self, tables: dict[str, pd.DataFrame]) -> None:
        if self.time not in (None, *PERIODS):
            raise ValueError(f"time must be None or one of {list(PERIODS)}, got {self.time!r}.")
        if self.history not in list(HISTORIES):
            raise ValueError(f"history must be one of {list(HISTORIES)}, got {self.history!r}.")
        if isinstance(self.context, str):
            raise TypeError(f"context must be a list of columns, such as [{self.context!r}].")
        if "rating" in self.context:
            raise ValueError("rating cannot be context: it is the answer, and would leak.")
        if self.time in self.context:
            raise ValueError(f"The context column {self.time!r} has time's name. Rename it.")
        columns = [*self.context, *tables["user"], *tables["item"]]
        for name in self.bins or {}:
            if name not in columns:
                raise ValueError(f"bins names {name!r}, which is not among the columns {columns}.")


class _Block(NamedTuple):
    group: str
    names: list[str]
    side: str | None = None  # None for context, which belongs to the rating
    rows: sparse.csr_array | None = None  # one for each of the side's ids


def _side_by_side(blocks: list[_Block], side: str, n_ids: int) -> sparse.csr_array:
    parts = [b.rows if b.side == side else _zeros(n_ids, len(b.names)) for b in blocks]
    matrix = sparse.hstack(parts, format="csr")
    matrix.resize(n_ids + 1, matrix.shape[1])
    return matrix


def _add_rows(blocks: list[sparse.csr_array], picks: list[np.ndarray]) -> sparse.csr_array:
    """blocks[0][picks[0]] + blocks[1][picks[1]] + ..., for blocks that share no column.

    Adding sparse matrices is slow, so each sum's terms are picked in a run and read as one row.
    """
    starts = np.cumsum([0] + [block.shape[0] for block in blocks])
    order = np.column_stack([start + pick for start, pick in zip(starts, picks)]).ravel()
    terms = sparse.vstack(blocks, format="csr")[order]
    indptr = terms.indptr[:: len(blocks)].copy()
    rows = sparse.csr_array((terms.data, terms.indices, indptr), (len(picks[0]), terms.shape[1]))
    rows.sort_indices()
    return rows


def _count_values(block: sparse.csr_array, rows: np.ndarray) -> int:
    """The non-zeros in those rows, found without visiting the others."""
    return int((block.indptr[1:][rows] - block.indptr[rows]).sum(dtype=np.int64))


def _zeros(n_rows: int, n_columns: int) -> sparse.csr_array:
    return sparse.csr_array((n_rows, n_columns))


def _names(group: str, ids: pd.Index) -> list[str]:
    return [f"{group}={id_}" for id_ in ids.tolist()]

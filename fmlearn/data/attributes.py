"""Joining a table of users' or items' attributes to the ids in the ratings."""

import warnings
from collections.abc import Hashable

import numpy as np
import pandas as pd

from fmlearn.data.ids import look_up, plain
from fmlearn.data.reading.layout import USUAL, key


def join(table: pd.DataFrame | None, rated: pd.Index) -> tuple[pd.Index, pd.DataFrame]:
    """The rated ids and then the table's others, and the attributes with a row for each of them.

    `rated` is named "user" or "item".
    """
    side = rated.name
    if table is not None and not isinstance(table, pd.DataFrame):
        raise TypeError(f"{side}s must be a DataFrame, got {type(table).__name__}.")
    if table is not None and not table.empty:
        table = _one_row_each(_indexed_by_id(table, rated), side)
    if table is None or table.empty:
        return rated, pd.DataFrame()
    rows = look_up(rated, table.index)
    new = rows < 0
    if (n_found := len(rows) - new.sum()) < len(rated) / 2:
        examples = f"its ids start {table.index[:3].tolist()}, the ratings' {rated[:3].tolist()}"
        if n_found == 0:
            raise ValueError(
                f"No id in the {side}s table is in the ratings: {examples}. {_advice(side)}"
            )
        warnings.warn(
            f"The {side}s table describes only {n_found:,} of the {len(rated):,} {side}s in the "
            f"ratings: {examples}. Are they the same kind of id?",
            stacklevel=3,
        )
    rows[new] = len(rated) + np.arange(new.sum())
    ids = rated.append(pd.Index(table.index[new].tolist())).rename(side) if new.any() else rated
    return ids, table.set_axis(rows).reindex(range(len(ids)))


def _indexed_by_id(table: pd.DataFrame, rated: pd.Index) -> pd.DataFrame:
    """An index of integers with no name may be only the row numbers that pandas gave the table."""
    side, index = rated.name, table.index
    if side in table.columns:
        return table.set_index(side)
    if index.name in ("user", "item") and index.name != side:
        raise ValueError(
            f"The {side}s table is indexed by {index.name}. Give it as {index.name}s=."
        )
    if index.name is not None or index.dtype.kind not in "iu":
        return table

    named = [name for name, values in table.items() if _is_named_as_id(name, values, rated)]
    if len(named) == 1:
        return table.set_index(named[0])
    by_index = _n_found(index.to_series(), rated)
    rivals = named or [
        name
        for name, values in table.items()
        if _n_found(values, rated) >= max(by_index, 2) and values.dropna().is_unique
    ]
    if rivals:
        raise ValueError(
            f"The ids of the {side}s table could be its index, or in {rivals}. {_advice(side)}"
        )
    if by_index and index.min() == 0 and look_up(rated, [0])[0] < 0:
        doubt = f"The {side}s table is numbered from 0, but the ratings have no {side} 0."
        if by_index < len(rated):
            raise ValueError(f"{doubt} Its row numbers seem not to be ids. {_advice(side)}")
        warnings.warn(f"{doubt} Its row numbers are taken as ids. {_advice(side)}", stacklevel=4)
    return table


def _is_named_as_id(name: Hashable, values: pd.Series, rated: pd.Index) -> bool:
    """Such as movieId. But in a table of songs, artist and artist_id are attributes."""
    name = key(str(name))
    if name not in {"id", *USUAL[rated.name][0]}:
        return False
    if name.startswith("artist") and values.duplicated().any():
        return False
    return name.endswith("id") or _n_found(values, rated) > 0


def _n_found(values: pd.Series, rated: pd.Index) -> int:
    """How many of the rated ids are among the values."""
    values = plain(values.dropna())
    if pd.api.types.infer_dtype(values) not in ("integer", "floating", "string", "categorical"):
        return 0
    rows = look_up(rated, values)
    return len(np.unique(rows[rows >= 0]))


def _one_row_each(table: pd.DataFrame, side: str) -> pd.DataFrame:
    table = table.drop(columns="title", errors="ignore").dropna(how="all")
    table = table[table.index.notna()]
    if table.index.has_duplicates:
        table = table[~table.astype(str).reset_index().duplicated().to_numpy()]
    if table.index.has_duplicates:
        twice = table.index[table.index.duplicated()].tolist()[0]
        raise ValueError(f"The {side}s table has different rows for the id {twice!r}.")
    return table


def _advice(side: str) -> str:
    return (
        f"Say where the ids are: .set_index('their column'), or .rename_axis({side!r}) "
        f"if they are the index."
    )

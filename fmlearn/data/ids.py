"""From the caller's ids, of any type and size, to row numbers 0, 1, 2, ..."""

from collections.abc import Hashable
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pandas as pd


def column(table: Any, name: str) -> pd.Series:
    """A column that must be there."""
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"Expected a DataFrame with a {name!r} column, got {type(table).__name__}.")
    if name not in table.columns:
        raise ValueError(f"The table needs a {name!r} column; it has {list(table.columns)}.")
    found = table[name]
    if found.ndim != 1:
        raise ValueError(f"The table has more than one {name!r} column.")
    return found


def as_pairs(X: Any) -> pd.DataFrame:
    """X as a table. An array or a list of pairs is read as user, item."""
    if isinstance(X, np.ndarray | list | tuple) and np.shape(X)[1:] == (2,):
        return pd.DataFrame(X, columns=["user", "item"])
    return X


def plain(values: pd.Series) -> pd.Series:
    """A column from Arrow or a database, or of periods, in the usual type for its values."""
    if isinstance(values.dtype, pd.PeriodDtype):
        return values.dt.to_timestamp()
    if isinstance(values.dtype, pd.ArrowDtype):
        values = pd.Series(values.tolist(), values.index, object, values.name)
    if values.dtype != object:
        return values
    values = values.where(values.notna(), None)  # of the ways to write a gap, the one that converts
    if pd.api.types.infer_dtype(values) in ("decimal", "integer", "floating"):
        return pd.to_numeric(values)
    return values.infer_objects()


def _factorize(ids: Any, name: str) -> tuple[np.ndarray, pd.Index]:
    if not isinstance(ids, pd.Series | pd.Index):
        ids = pd.Index(ids, tupleize_cols=False)
    if isinstance(ids.dtype, np.dtype) and ids.dtype.kind in "iu":
        # Left to itself, pandas makes room for every row to differ, which overflows the cache.
        codes, numbers = pd.factorize(ids.to_numpy(), size_hint=2**14)
        return codes, pd.Index(numbers, name=name)
    codes, distinct = pd.factorize(ids)
    if len(codes) and codes.min() < 0:
        raise ValueError(f"The {name} id is missing in row {codes.argmin()} (counting from 0).")
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.astype(distinct.categories.dtype)
    if isinstance(distinct.dtype, pd.ArrowDtype):  # Arrow refuses to compare values of two types
        distinct = pd.Index(distinct.tolist())
    return codes, distinct.rename(name)


def number_ids(ids: Any, name: str) -> tuple[np.ndarray, pd.Index]:
    """Each id's row number, and the distinct ids in order of first appearance."""
    codes, distinct = _factorize(ids, name)
    if distinct.dtype == object:
        numbers = {id_ for id_ in distinct if not isinstance(id_, str)}
        for id_ in distinct if numbers else ():
            if isinstance(id_, str) and _value(id_) in numbers:
                raise ValueError(
                    f"The {name} id {id_!r} appears both as text and as a number. "
                    f"Give the column one type, for example with .astype(str)."
                )
    return codes.astype(np.uint32), distinct


def look_up(known: pd.Index, ids: Any) -> np.ndarray:
    """Each id's row in `known`, or -1. The text "7" and the numbers 7 and 7.0 find each other."""
    codes, asked = _factorize(ids, known.name)
    rows = known.get_indexer(asked)
    kinds = {known.inferred_type, asked.inferred_type}
    if (rows < 0).any() and kinds != {"string"} and not kinds <= {"integer", "floating"}:
        missed = np.flatnonzero(rows < 0)
        rows[missed] = _across_types(known, asked[missed])
    return rows[codes]


def known_ids(model: Any, side: str) -> pd.Index:
    """A model's users or items in training, then any that its encoder has only attributes for."""
    return getattr(getattr(model, "encoder_", None) or model, f"{side}_ids_")


def _across_types(known: pd.Index, asked: pd.Index) -> list[int]:
    spellings: dict[tuple[bool, Hashable], list[int]] = {}
    for row, id_ in enumerate(known):
        spellings.setdefault((isinstance(id_, str), _value(id_)), []).append(row)
    rows = []
    for id_ in asked:
        matches = spellings.get((not isinstance(id_, str), _value(id_)), [-1])
        if len(matches) > 1:
            raise ValueError(
                f"The {known.name} id {id_!r} could mean any of {list(known[matches])}. "
                f"Give it as text."
            )
        rows.append(matches[0])
    return rows


def _value(id_: Hashable) -> Hashable:
    """The number that a text spells, exactly however long it is; anything else as it is."""
    if not isinstance(id_, str):
        return id_.item() if isinstance(id_, np.generic) else id_
    try:
        number = Decimal(id_)
    except InvalidOperation:
        return id_
    return number if number.is_finite() else id_

"""One column of a table as a block of features: numeric, categorical or multi-valued."""

import re

import numpy as np
import pandas as pd
from scipy import sparse

from fmlearn.data.ids import look_up, number_ids, plain
from fmlearn.data.reading import dates

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def sets(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], power: float
) -> sparse.csr_array:
    """Each row's distinct columns, with the value 1 / count**power."""
    block = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)
    counts = np.diff(block.indptr)
    block.data = np.repeat(counts, counts) ** -float(power)
    return block


class Numeric:
    """One feature, in standard deviations from the mean. A missing value counts as the mean."""

    def __init__(self, values: pd.Series) -> None:
        numbers = _numbers(values).dropna()
        self.names = [str(values.name)]
        self.mean = numbers.mean() if len(numbers) else 0.0
        self.spread = numbers.std(ddof=0) if numbers.nunique() > 1 else np.inf

    def __call__(self, values: pd.Series) -> sparse.csr_array:
        standard = ((_numbers(values) - self.mean) / self.spread).fillna(0)
        return sparse.csr_array(standard.to_numpy()[:, None])


class Categorical:
    """A feature for each value. The values of a cell that holds several share a weight of 1.

    With `bin_width`, the values are numbers and each stands for the bin that it falls in.
    """

    def __init__(self, values: pd.Series, bin_width: float | None = None) -> None:
        self.bin_width = bin_width
        _, levels = number_ids(self._members(values)[1], str(values.name))
        mixed = levels.inferred_type.startswith("mixed")
        self.levels = levels[np.argsort(levels.astype(str) if mixed else levels)]
        labels = self.levels if bin_width is None else [f"{edge:.10g}" for edge in self.levels]
        self.names = [f"{values.name}={label}" for label in labels]

    def __call__(self, values: pd.Series) -> sparse.csr_array:
        cell_of_row, members = self._members(values)
        codes = look_up(self.levels, members)
        known = codes >= 0
        shape = cell_of_row.max(initial=-1) + 2, len(self.levels)  # the last row is for gaps
        return sets(members.index.to_numpy()[known], codes[known], shape, power=1)[cell_of_row]

    def _members(self, values: pd.Series) -> tuple[np.ndarray, pd.Series]:
        """Each row's number among the distinct cells, or -1; and each such cell's members."""
        if self.bin_width is not None:
            values = _numbers(values) // self.bin_width * self.bin_width
        elif values.dtype == object or isinstance(values.dtype, pd.ArrowDtype):
            cells = [tuple(cell) if isinstance(cell, _COLLECTIONS) else cell for cell in values]
            values = pd.Series(cells, dtype=object)
        cell_of_row, distinct = pd.factorize(values)
        members = pd.Series([_parts(cell) for cell in distinct.tolist()], dtype=object)
        return cell_of_row, members.explode().dropna().infer_objects()


def block_for(values: pd.Series, bin_width: float | None) -> Numeric | Categorical:
    """The encoding that a column's type calls for."""
    if bin_width is not None and not 0 < bin_width < np.inf:
        raise ValueError(f"The bin width for {values.name!r} must be positive, got {bin_width!r}.")
    values = plain(values)
    if bin_width is None and (values.dtype.kind in "iufm" or _are_dates(values)):
        return Numeric(values)
    return Categorical(values, bin_width)


def _parts(cell: object) -> list[object]:
    if isinstance(cell, str):
        return [part for part in map(str.strip, cell.split("|")) if part]
    return [part for each in cell for part in _parts(each)] if isinstance(cell, tuple) else [cell]


def _are_dates(values: pd.Series) -> bool:
    """Datetimes, Python's dates, or text such as 2020-03-04, unless the type is `category`."""
    if values.dtype.kind != "O" or values.dtype == "category":
        return values.dtype.kind == "M"
    filled = values.dropna()
    if len(filled) == 0 or not all(re.match(dates.ISO_DATE, str(cell)) for cell in filled):
        return False
    return not np.isnan(dates.iso_seconds(filled.astype(str))).any()


def _numbers(values: pd.Series) -> pd.Series:
    """Dates and durations are counted in days."""
    values = plain(values)
    if _are_dates(values):
        is_text = values.dtype.kind != "M"
        seconds = dates.iso_seconds(values.astype(str)) if is_text else dates.since_1970(values)
        values = pd.Series(seconds / dates.DAY, values.index, name=values.name)
    if values.dtype.kind == "m":
        values = values / pd.Timedelta(days=1)
    try:
        numbers = pd.to_numeric(values).astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The column {values.name!r} must hold numbers: {error}") from None
    if np.isinf(numbers).any():
        raise ValueError(f"The column {values.name!r} holds an infinite value.")
    return numbers

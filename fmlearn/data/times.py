"""The timestamp column as numbers and as calendar periods."""

import warnings

import numpy as np
import pandas as pd

from fmlearn.data.ids import column, plain
from fmlearn.data.reading import dates

DAY = dates.DAY
PERIODS = {"day": "D", "week": "W", "month": "M", "year": "Y"}
CONVERT = "Convert the column with pandas.to_datetime."


def seconds(ratings: pd.DataFrame) -> np.ndarray:
    """Seconds since 1970 (UTC) for each row of the `timestamp` column."""
    values = to_seconds(column(ratings, "timestamp"))
    if (missing := np.isnan(values)).any():
        raise ValueError(f"The timestamp is missing in row {missing.argmax()} (counting from 0).")
    return values


def to_seconds(times: pd.Series) -> np.ndarray:
    """From datetimes, or from any numbers or text that `read_ratings` reads. A gap gives NaN."""
    times = plain(times)
    if times.dtype.kind == "M":
        return dates.since_1970(times)
    values, rows = np.full(len(times), np.nan), np.flatnonzero(times.notna())
    if len(rows):
        values[rows] = _read(times.iloc[rows].set_axis(rows))
    return values


def _read(cells: pd.Series) -> np.ndarray:
    form = dates.format_of_numbers(cells)
    if form in (*dates.DOUBTFUL, "%Y%m"):  # a simulation's clock, which starts at 0, looks the same
        meaning = dates.DOUBTFUL.get(form, "a year and a month")
        warnings.warn(
            f"The {cells.name} {cells.iloc[0]} is read as Unix seconds, but could be {meaning}. "
            f"{CONVERT}",
            stacklevel=2,
        )
        form = None
    _, found = dates.read_times(cells, form, list(dates.ORDERS))
    if form and np.isnan(found).mean() > 0.5:  # they only have as many digits as 20200304
        _, found = dates.read_times(cells, None, list(dates.ORDERS))
    differ = (found != found[0]).any(axis=0)
    for bad, problem in (np.isnan(found[0]), dates.UNREAD), (differ, dates.AMBIGUOUS):
        if bad.any():
            row, cell = cells.index[bad][0], str(cells[bad].iloc[0])
            raise ValueError(
                f"The {cells.name} {cell!r} in row {row} (counting from 0) {problem} {CONVERT}"
            )
    return found[0]


def periods(ratings: pd.DataFrame, unit: str) -> pd.Series:
    """The day, week, month or year (UTC) of each row, as a category such as "2016-10"."""
    day_of_row, days = pd.factorize(np.floor(seconds(ratings) / DAY).astype(np.int64))
    names = days.view("datetime64[D]").astype(f"datetime64[{PERIODS[unit]}]").astype(str)
    codes, labels = pd.factorize(names)
    return pd.Series(pd.Categorical.from_codes(codes, labels).take(day_of_row), name=unit)

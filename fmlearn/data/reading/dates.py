"""From Unix times and written dates to seconds since 1970, in UTC."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import numpy as np
import pandas as pd

from fmlearn.data.reading.cells import complaint
from fmlearn.data.reading.files import ReadError

EPOCH = datetime(1970, 1, 1)
EARLIEST, LATEST = ((datetime(year, 1, 1) - EPOCH).total_seconds() for year in (1900, 2200))
DAY = 86_400
# For each way of counting: the seconds in one unit, and the count on 1 January 1970.
UNITS = {"s": (1, 0), "ms": (1e-3, 0), "us": (1e-6, 0), "ns": (1e-9, 0), "excel": (DAY, 25_569)}
# Numbers such as 2020 and 20200304 would, as Unix times, all fall in the 1970s.
DOUBTFUL = {"%Y": "a year", "excel": "a spreadsheet's count of days"}
RANGES = {
    "%Y": (1900, 2100),
    "excel": (20_000, 80_000),
    "%Y%m": (19e4, 21e4),
    "%Y%m%d": (19e6, 21e6),
    "%Y%m%d%H%M": (19e10, 21e10),
    "%Y%m%d%H%M%S": (19e12, 21e12),
}

PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
ORDERS = {
    "day first": ("%d %m %Y", "%d %m %y"),
    "month first": ("%m %d %Y", "%m %d %y"),
    "year first": ("%y %m %d",),
}
ISO_DATE = r"\d{4}-\d\d-\d\d"
GROUPED = re.compile(r"\s*\d{1,3}([,.\s]\d{3}){2,}\s*")  # 978,300,760
CLOCK = re.compile(
    r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)?\s*(AM|PM)?"
    r"\s*(?:Z|UTC|GMT)?\s*(?:([-+])(\d\d?):?(\d\d)?)?"
)
CLOCK_START = re.compile(r"(?:\s+at\s+|[\sT]+)(?=\d\d?:\d\d)")

UNREAD = "is not a time between 1900 and 2200 in a known form."
AMBIGUOUS = "could be read with the day, the month or the year first."


class TimeReader:
    """Reads a file's column of times, chunk by chunk. The first rows settle what is ambiguous."""

    def __init__(self, name: str, time_format: str | None, dayfirst: bool | None) -> None:
        self.name, self.format, self.started = name, time_format, False
        self.orders = {None: list(ORDERS), True: ["day first"], False: ["month first"]}[dayfirst]

    def __call__(self, cells: pd.Series) -> np.ndarray:
        if not self.started and self.format is None:
            self.format = format_of_numbers(cells)
            if self.format in DOUBTFUL:
                advice = f"Give time_format={self.format!r} or time_format='s'."
                self._refuse(cells, 0, f"could be {DOUBTFUL[self.format]}, or seconds. {advice}")
        self.started = True
        self.orders, seconds = read_times(cells, self.format, self.orders)
        if (unread := np.isnan(seconds[0])).any():
            advice = "Correct it, or give a time_format such as '%d.%m.%Y', or timestamp=False."
            self._refuse(cells, unread.argmax(), f"{UNREAD} {advice}")
        if (differ := (seconds != seconds[0]).any(axis=0)).any():
            advice = "Give dayfirst=True or dayfirst=False, or a time_format such as '%y/%m/%d'."
            self._refuse(cells, differ.argmax(), f"{AMBIGUOUS} {advice}")
        return np.floor(seconds[0]).astype(np.int64)

    def _refuse(self, cells: pd.Series, row: int | np.intp, problem: str) -> None:
        raise ReadError(complaint(cells.index[row], self.name, cells.iloc[row], problem))


def format_of_numbers(cells: pd.Series) -> str | None:
    """What the cells seem to be, if they are all numbers but not Unix times."""
    numbers = _numbers(cells)
    least, most = numbers.min(), numbers.max()
    return next(
        (form for form, (low, high) in RANGES.items() if low <= least <= most <= high), None
    )


def read_times(
    cells: pd.Series, form: str | None, orders: list[str]
) -> tuple[list[str], np.ndarray]:
    """The orders of day, month and year that fit best, and a row of seconds (or NaN) for each."""
    if form in UNITS:
        unit, origin = UNITS[form]
        seconds = np.round((_numbers(cells) - origin) * unit, 3)[None]
    elif form is not None:
        seconds = _parsed(cells.astype(str).str.strip().str.removesuffix(".0"), form)[None]
    else:
        seconds = _numbers(cells)[None]
        for _ in ("ms", "us", "ns"):  # as seconds, 1e11 would be after the year 5000
            seconds[np.abs(seconds) >= 1e11] /= 1000
        if (written := np.isnan(seconds[0])).any():
            orders, dates = _written(cells[written].astype(str).str.strip(), orders)
            seconds = seconds.repeat(len(dates), axis=0)
            seconds[:, written] = dates
    seconds[(seconds < EARLIEST) | (seconds >= LATEST)] = np.nan
    return orders, seconds


def is_date(text: str) -> bool:
    return any(np.isfinite(_date(CLOCK_START.split(text)[0], order)) for order in ORDERS)


def iso_seconds(cells: pd.Series) -> np.ndarray:
    """Times with a zone are parsed apart: pandas 2.2 would lend it to the next that has none."""
    seconds, zoned = np.empty(len(cells)), cells.str.contains(r"^.{11,}[-+Z]").to_numpy(bool)
    for part in (zoned, ~zoned):
        seconds[part] = _parsed(cells[part], "ISO8601")
    return seconds


def since_1970(times: pd.Series) -> np.ndarray:
    """Seconds, from pandas's datetimes. Those with no zone are taken as UTC."""
    utc = times if times.dt.tz is None else times.dt.tz_convert(None)
    return (utc.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _written(cells: pd.Series, orders: list[str]) -> tuple[list[str], np.ndarray]:
    if cells.str.match(ISO_DATE).all() and not np.isnan(seconds := iso_seconds(cells)).any():
        return orders, seconds[None]
    dates, clocks = zip(*((*CLOCK_START.split(cell, 1), "0:00")[:2] for cell in cells.tolist()))
    codes, distinct = pd.factorize(np.array(dates, object))
    days = np.array([[_date(text, order) for text in distinct] for order in orders])[:, codes]
    gaps = np.isnan(days).sum(axis=1)
    best = np.flatnonzero(gaps == gaps.min())
    return [orders[j] for j in best], days[best] + [_clock(clock) for clock in clocks]


def _numbers(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind not in "iuf":
        cells = cells.astype(str)
        if GROUPED.fullmatch(cells.iloc[0]):
            cells = cells.str.replace(r"(?<=\d)[,.\s](?=\d{3})", "", regex=True)
    return pd.to_numeric(cells, errors="coerce").to_numpy(float, copy=True, na_value=np.nan)


def _parsed(cells: pd.Series, pattern: str) -> np.ndarray:
    return since_1970(pd.to_datetime(cells, format=pattern, utc=True, errors="coerce"))


@lru_cache(2**16)
def _date(text: str, order: str) -> float:
    text = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", "", text.lower())
    words = re.findall(r"[^\s,./\-年月日년월일]+", text)
    text = " ".join(word[:3] if word.isalpha() else word for word in words)
    for pattern in PLAIN_DATES + ORDERS[order] if len(words) == 3 else ():
        with suppress(ValueError):
            return (datetime.strptime(text, pattern) - EPOCH).total_seconds()
    return np.nan


@lru_cache(2**17)
def _clock(text: str) -> float:
    """Seconds after midnight in UTC, for a text such as 9:05 PM or 21:05:30 +01:00."""
    if not (match := CLOCK.fullmatch(text.upper())):
        return np.nan
    hour, minute, second, half, sign, zone_hours, zone_minutes = match.groups("0")
    hours = int(hour) if half == "0" or int(hour) > 12 else int(hour) % 12 + 12 * (half == "PM")
    ahead = (60 * int(zone_hours) + int(zone_minutes)) * (-1 if sign == "-" else 1)
    return 3600 * hours + 60 * (int(minute) - ahead) + int(second)

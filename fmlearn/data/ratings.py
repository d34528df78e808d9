"""Ratings from the learner's own file (lesson 16). docs/data.md lists the forms that are read."""

import re
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from fmlearn.data.reading import files, layout
from fmlearn.data.reading.cells import MISSING, Column, readings
from fmlearn.data.reading.dates import UNITS, TimeReader, is_date
from fmlearn.data.reading.files import ReadError
from fmlearn.data.reading.table import Table, gather, open_table

__all__ = ["ReadError", "read_ratings"]

TRUTHS = {"true": "1", "false": "0"}
TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
NUMERIC_TIME = re.compile(r"(9|1\d)\d{8}(\d{3})*(\.\d+)?|(19|20)\d\d[01]\d[0-3]\d")  # or 20200304


def read_ratings(
    path: str | Path | files.File,
    *,
    user: str | None = None,
    item: str | None = None,
    rating: str | Literal[False] | None = None,
    timestamp: str | Literal[False] | None = None,
    names: Sequence[str] | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    time_format: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    member: str | None = None,
    drop_incomplete: bool = False,
) -> pd.DataFrame:
    """A table of user, item, rating and timestamp, then any other columns, from a file.

    The file is separated text, plain or in a .gz or .zip, or an .xlsx workbook. Only user and item
    must be there. Try it with no options first: if the file could be read in two ways, the error
    names the option that settles it.

    Parameters
    ----------
    user, item, rating, timestamp
        The file's name for that column, if it is not a usual one. False says that there is none.
    names
        Names for all the columns in order, for a file with no header.
    sep, decimal, encoding
        The separator, the decimal mark ("." or ",") and the text's encoding.
    dayfirst
        Whether 03/04/2020 is the 3rd of April.
    time_format
        "s", "ms", "us", "ns", "excel", or a `strptime` pattern such as "%d.%m.%Y".
    sheet, member
        Which sheet of a workbook, or which file in a zip.
    drop_incomplete
        Leave out rows that lack an id, a rating or a time, with a warning that counts them.
    """
    chosen = {"user": user, "item": item, "rating": rating, "timestamp": timestamp}
    _check_options(chosen, names, sep, decimal, dayfirst, time_format)
    source = Path(path).expanduser() if isinstance(path, str | Path) else path
    if not isinstance(source, files.File):
        raise TypeError(f"read_ratings takes the path of a file, got {type(path).__name__}.")
    if not source.is_file():
        raise FileNotFoundError(f"There is no file {source}. The working folder is {Path.cwd()}.")
    unnamed = partial(layout.rating_names, any_time=bool(time_format) or timestamp is False)
    with (
        files.naming(source),
        files.unzipped(source, member) as file,
        open_table(file, chosen, unnamed, names, sep, encoding, sheet) as table,
    ):
        times = None
        if "timestamp" in table.roles:
            times = TimeReader(table.layout.names[table.roles["timestamp"]], time_format, dayfirst)
        columns, seconds = gather(table, times, drop_incomplete)
        _refuse_total(next(iter(columns.values())))
        if not (table.layout.has_header or names) and len(table.layout.names) > 2:
            _refuse_row_numbers(columns[0])
        return _assemble(table, columns, seconds, chosen, decimal)


def _assemble(
    table: Table,
    columns: dict[int, Column],
    seconds: np.ndarray,
    chosen: layout.Chosen,
    decimal: str | None,
) -> pd.DataFrame:
    """Give each column its type: the ids, the rating, the time, and then the others."""
    roles = table.roles
    result = {role: columns.pop(roles[role]).as_ids() for role in ("user", "item")}
    others = {j: c for j, c in columns.items() if any(c.texts) or table.layout.names[j]}
    numeric = {j: c for j, c in others.items() if j == roles.get("rating") or c.is_numeric()}
    mark = decimal or _decimal_mark(list(numeric.values()), table.layout.sep)
    if "rating" in roles:
        result["rating"] = _ratings(others.pop(roles["rating"]), mark)
    if "timestamp" in roles:
        result["timestamp"] = seconds
    dated = {j: column for j, column in others.items() if _is_dated(column)}
    for role, found in ("rating", numeric), ("timestamp", dated):
        if found and role not in roles and chosen[role] is None:
            options = [column.name for column in found.values()]
            warnings.warn(
                f"No column has a usual name for the {role}. Give {role}=False if there is none, "
                f"or choose from {options} with {role}=.",
                stacklevel=3,
            )
    for j, column in others.items():
        name = column.name
        while name in result or name in chosen:
            name += "_"
        if j not in numeric:
            result[name] = column.as_text()
        else:
            result[name] = column.as_ids() if column.is_whole() else column.as_numbers(mark)
    return pd.DataFrame(result, copy=False)


def _ratings(column: Column, mark: str | None) -> Any:
    column.texts = [TRUTHS.get(text.lower(), text) for text in column.texts]
    column.refuse(lambda text: not readings(text), "is not a number, as a rating must be.")
    return column.as_numbers(mark)


def _decimal_mark(columns: list[Column], sep: str) -> str | None:
    """The mark that the file's other numbers use, if they tell."""
    marks = set().union(*(column.decimal_marks() for column in columns))
    if not marks and sep != ";" and not any("," in text for c in columns for text in c.texts):
        return "."  # semicolons go with decimal commas; elsewhere 3.125 is what it seems
    return marks.pop() if len(marks) == 1 else None


def _is_dated(column: Column) -> bool:
    filled = [text for text in column.texts[: layout.HEAD] if text.lower() not in MISSING]
    return bool(filled) and all(NUMERIC_TIME.fullmatch(text) or is_date(text) for text in filled)


def _refuse_row_numbers(first: Column) -> None:
    """`to_csv(header=False)` writes the index first: 0, 1, 2, ..., or those numbers shuffled."""
    start = [first.texts[code] for code in first.codes[:20]]
    counting = len(start) > 2 and start == [str(n) for n in range(len(start))]
    all_differ = len(start) == 20 and len(set(first.texts)) == len(first.codes) and first.is_whole()
    if counting or all_differ:
        raise ReadError(
            f"It has no header, and its first column looks like row numbers. {layout.NAME_THEM}"
        )


def _refuse_total(first: Column) -> None:
    text = first.texts[first.codes[-1]]
    if TOTAL.fullmatch(text) and (first.codes == first.codes[-1]).sum() == 1:
        first.refuse(text.__eq__, "starts a row of totals. Delete it.")


def _check_options(
    chosen: dict[str, Any], names: Any, sep: Any, decimal: Any, dayfirst: Any, time_format: Any
) -> None:
    for role, name in chosen.items():
        if not isinstance(name, str | None) and (name is not False or role in ("user", "item")):
            raise TypeError(f"{role} must be the name of a column, got {name!r}.")
    if isinstance(names, str) or not all(isinstance(name, str) for name in names or ()):
        raise TypeError(f"names must be a list such as ['user', 'item'], got {names!r}.")
    if sep is not None and not (isinstance(sep, str) and re.fullmatch(r'[^\\"\n\r]+', sep)):
        raise ValueError(f"sep must be the separator itself, such as ';' or ' ', got {sep!r}.")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', got {decimal!r}.")
    if dayfirst not in (None, True, False):
        raise ValueError(f"dayfirst must be True or False, got {dayfirst!r}.")
    if time_format not in (None, *UNITS) and "%" not in str(time_format):
        raise ValueError(
            f"time_format must be one of {list(UNITS)} or a pattern such as '%d.%m.%Y', "
            f"got {time_format!r}."
        )

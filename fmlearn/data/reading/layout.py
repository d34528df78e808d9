"""From a file's first rows: its separator, where its table starts and what each column is."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from fmlearn.data.reading.cells import readings, tidy
from fmlearn.data.reading.dates import is_date
from fmlearn.data.reading.files import ReadError, Row
from fmlearn.data.reading.rows import MAX_COLUMNS

SEPARATORS = ("::", "\t", ";", "|", ",", " ")
HEAD = 100  # the header must be among this many lines
NAME_THEM = (
    "Name the columns in order, as in names=['row', 'user', 'item', 'rating']. The file needs one "
    "row for each rating: reshape a users-by-items matrix with pandas.melt."
)

_USERS = "user customer member reviewer rater reader viewer listener visitor client student person"
_ITEMS = "item movie film product book song track artist game anime recipe business article video"


def _id_names(nouns: str, ids: str, others: str) -> list[set[str]]:
    def ending(*endings: str) -> set[str]:
        return {noun + end for noun in nouns.split() for end in endings}

    return [
        ending("", "s", "id", "no", "number", "code") | set(ids.split()),
        ending("name", "title") | set(others.split()),
    ]


# For each role, the usual names in order of trust: movieId wins over title.
USUAL = {
    "user": _id_names(_USERS, "uid", "profilename"),
    "item": _id_names(_ITEMS, "iid isbn asin sku", "title"),
    "rating": [
        {"rating", "ratings", "score", "stars", "star", "overall", "rate"}
        | {f"{noun}rating" for noun in (*_ITEMS.split(), "user", "star", "my", "your")}
        | {"reviewscore", "ratingvalue"}
    ],
    "timestamp": [
        {"timestamp", "time", "date", "datetime", "ts", "unixtime", "unixreviewtime", "when"}
        | {"ratedat", "ratedon", "daterated", "ratingdate", "reviewdate", "createdat", "eventtime"}
        | {"timestampms", "unixtimestamp"}
    ],
}

Chosen = Mapping[str, str | bool | None]  # for each role: a column's name, False, or None to look


class Layout(NamedTuple):
    sep: str
    start: int  # the first line that may hold data
    names: list[str]
    has_header: bool


def key(name: str) -> str:
    """A name without its case, spaces and punctuation, or a note such as (1-5) or :token."""
    return re.sub(r"(?<=\w)\s*(\(.*\)|\[.*\]|:\w+)$|[\W_]", "", tidy(name).casefold())


def candidates(role: str, names: Sequence[str], chosen: Chosen) -> list[int]:
    """The columns that could play a role."""
    if (wanted := chosen[role]) is False:
        return []
    if isinstance(wanted, str):
        exact = [j for j, name in enumerate(names) if name == tidy(wanted)]
        return exact or [j for j, name in enumerate(names) if name and key(name) == key(wanted)]
    taken = {key(name) for name in chosen.values() if isinstance(name, str)}
    keys = [key(name) for name in names]
    taken |= {k.removesuffix("id") for k in keys if k.endswith("id")}  # user_id wins over user
    tiers = ([j for j, k in enumerate(keys) if k in usual - taken] for usual in USUAL[role])
    return next(filter(None, tiers), [])


def roles(names: list[str], chosen: Chosen) -> dict[str, int]:
    """The position of each role's column. Rating and timestamp may have none."""
    found: dict[str, int] = {}
    for role, wanted in chosen.items():
        columns = candidates(role, names, chosen)
        if len(columns) > 1:
            options = [names[j] for j in columns]
            advice = f"Choose one, as in {role}={options[0]!r}."
            same = len(set(options)) == 1
            raise ReadError(
                f"The {role} column could be any of {options}. {'Rename one.' if same else advice}"
            )
        if columns and columns[0] in found.values():
            raise ReadError(f"The column {names[columns[0]]!r} is given two roles.")
        if columns:
            found[role] = columns[0]
        elif wanted or role in ("user", "item"):
            raise ReadError(
                f"No {role} column{f' called {wanted!r}' if wanted else ''} is among {names[:20]}. "
                f"Name it with {role}=. Or is that row data, and not a header? {NAME_THEM}"
            )
    return found


def find_layout(
    heads: dict[str, list[Row]],
    chosen: Chosen,
    names: Sequence[str] | None,
    unnamed: Callable[[list[str]], Sequence[str]],
) -> Layout:
    """`heads` has the first rows under each separator. `unnamed` names a bare row's cells."""
    heads = {sep: _filled(rows) for sep, rows in heads.items()}
    if not any(heads.values()):
        raise ReadError(f"It is empty, or its first {HEAD} lines are.")
    sep, at = _find_header(heads, chosen) or (_likeliest(heads), None)
    rows = heads[sep]
    if at is None:
        first = next((n for n, (_, cells) in enumerate(rows) if not _is_title(cells)), None)
        if first is None:
            raise ReadError("It has only one column. If its separator is unusual, give sep=.")
        widest = next((n for n, row in enumerate(rows) if len(row[1]) == _width(rows)), first)
        if not names and _is_header(rows[widest:]):
            at = widest
        else:
            if first:
                warnings.warn(f"Skipped a title above line {rows[first][0]}.", stacklevel=2)
            example = max(rows[first][1], rows[widest][1], key=len)
            return Layout(sep, rows[first][0], _checked(names or unnamed(example)), False)
    line, header = rows[at]
    for above, cells in rows[:at]:
        if any(kinds := _kinds(cells)) and any(kinds == _kinds(c) for _, c in rows[at + 1 :]):
            raise ReadError(
                f"Line {above} looks like data, but is above the header on line {line}."
            )
    start = rows[at + 1][0] if at + 1 < len(rows) else line + 1
    return Layout(sep, start, _checked(names or header), True)


def likely_sheets(sheets: dict[str, Iterator[Row]], chosen: Chosen) -> list[str]:
    """The sheets with a header that names the ids, and any that might continue them."""
    heads = {name: _filled(list(islice(rows, HEAD))) for name, rows in sheets.items()}
    headed = [name for name, rows in heads.items() if _find_header({"": rows}, chosen)]
    if not headed:
        return [name for name, rows in heads.items() if _width(rows) > 1] or list(heads)[:1]
    last_rows = [_kinds(heads[name][-1][1]) for name in headed]
    return [
        name
        for name, rows in heads.items()
        if rows and (name in headed or _kinds(rows[-1][1]) in last_rows)
    ]


def rating_names(cells: list[str], any_time: bool) -> list[str]:
    """Without a header the order is user, item, rating, timestamp. The last two are optional.

    Small numbers after the rating suggest another layout, unless the caller expects `any_time`.
    """
    if len(cells) == 3 and _is_time(cells[2]):
        return ["user", "item", "timestamp"]
    timed = len(cells) > 3 and (any_time or _is_time(cells[3]))
    if any(map(_is_time, cells[2:3])) or (not timed and any(_kinds(cells[3:]))):
        raise ReadError(f"It has no header, and {cells[:6]} is not in the usual order. {NAME_THEM}")
    names = ["user", "item", "rating", "timestamp"][: min(len(cells), 3 + timed)]
    return names + [f"column {j + 1}" for j in range(len(names), len(cells))]


def _filled(rows: list[Row]) -> list[Row]:
    """The rows that hold something, without their empty last cells."""
    filled = []
    for line, raw in rows:
        cells = [tidy(cell) for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        filled += [(line, cells)] if cells else []
    return filled


def _checked(names: Sequence[str]) -> list[str]:
    if len(names) > MAX_COLUMNS:
        raise ReadError(f"It has more than the limit of {MAX_COLUMNS:,} columns.")
    return list(names)


def _find_header(heads: dict[str, list[Row]], chosen: Chosen) -> tuple[str, int] | None:
    """The first row that names the ids. A title may too, but is not as wide as the table."""
    ids = [role for role in ("user", "item") if role in chosen]
    for sep, rows in heads.items():
        if sep == " " and sep != _likeliest(heads):
            continue
        found = [
            n
            for n, (_, cells) in enumerate(rows)
            if len(cells) > 1
            and all(candidates(role, cells[:MAX_COLUMNS], chosen) for role in ids)
            and ((n == 0 and len(ids) > 1) or not any(_kinds(cells)))
        ]
        if found:
            return sep, next((n for n in found if len(rows[n][1]) == _width(rows)), found[0])
    return None


def _width(rows: list[Row]) -> int:
    """The commonest number of cells in a row; the larger, in a tie."""
    counts = Counter(len(cells) for _, cells in rows)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _likeliest(heads: dict[str, list[Row]]) -> str:
    """Of the separators that cut the rows evenly, the one that lays bare the most numbers."""
    even = {}
    for sep, rows in heads.items():
        width = _width(rows)
        even[sep] = [cells for _, cells in rows if len(cells) == width > 1]
    most = max(map(len, even.values()))
    fit = [sep for sep in heads if len(even[sep]) >= 0.7 * most]
    return max(fit, key=lambda sep: sum(sum(_kinds(cells[:30])) for cells in even[sep]))


def _kinds(cells: list[str]) -> list[bool]:
    return [bool(readings(cell)) or is_date(cell) for cell in cells[:MAX_COLUMNS]]


def _is_time(cell: str) -> bool:
    return is_date(cell) or any(value > 1e7 for value in readings(cell).values())


def _is_title(cells: list[str]) -> bool:
    return cells[0].startswith("# ") or (len(cells) == 1 and not readings(cells[0]))


def _is_header(rows: list[Row]) -> bool:
    """Whether the first row is, or might be, a header with names that are not the usual ones."""
    first, *others = (cells for _, cells in rows)
    if first == [str(j) for j in range(len(first))]:
        return True  # pandas writes this for columns that have no names
    if any(_kinds(first)):
        return bool(candidates("user", first[:1], {"user": None}))
    shapes = [[re.sub(r"\d+", "0", cell) for cell in cells] for cells in (first, *others[:1])]
    return shapes[0] == first or shapes[0] != shapes[-1]

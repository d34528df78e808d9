"""From text to rows of cells, each row with the number of its line.

pandas splits text quickly if it has a row on each line. Text with uneven rows or doubtful quotation
marks goes to the csv module, which tells where each row began and notices a quotation left open.
"""

import csv
import io
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator

import pandas as pd

from fmlearn.data.reading.cells import readings
from fmlearn.data.reading.files import Block, ReadError, Row

CELLS_PER_CHUNK = 200_000
MAX_COLUMNS = 1000


def split_rows(block: Block, sep: str, later: Iterator[Block]) -> Iterator[Row]:
    """The block's rows. If it ends inside a quotation, the next block's too."""
    first, text = block
    waiting, latest = deque(io.StringIO(text)), ""
    mark = _one_byte(sep)

    def lines() -> Iterator[str]:
        nonlocal latest
        while True:
            if not waiting:
                waiting.extend(io.StringIO(next(later, (0, ""))[1]))
            if not (latest := waiting.popleft() if waiting else ""):
                return
            yield latest.replace(sep, mark)

    reader = csv.reader(lines(), delimiter=mark, skipinitialspace=True, strict=True)
    while waiting:
        line = first + reader.line_num
        try:
            cells = next(reader)
        except csv.Error as error:
            if not latest or first + reader.line_num > line + 1:
                raise ReadError(f'Line {line} opens a quotation (") that is not closed.') from None
            if "limit" in str(error):
                raise ReadError(f"Line {line} has too long a cell: {error}.") from None
            cells = [_unquoted(cell.strip()) for cell in latest.split(sep)]  # "Weird Al" Yankovic
        if first + reader.line_num > line + 1 and _holds_rows(cells, mark):
            raise ReadError(
                f'Line {line} opens a quotation (") that takes in the rows up to line '
                f"{first + reader.line_num - 1}. If it is a stray mark, remove it."
            )
        yield line, cells if mark == sep else [cell.replace(mark, sep) for cell in cells]


def _holds_rows(cells: list[str], sep: str) -> bool:
    """Whether a row of several lines is really several rows, joined by two stray marks."""
    first, *later = (line.split(sep) for line in sep.join(cells).split("\n"))
    numbers = [j for j, cell in enumerate(first[: len(cells)]) if readings(cell)]
    if len(first) < len(cells) or (not numbers and sep in ",; "):  # prose is full of these
        return False
    return any(len(row) >= len(cells) and all(readings(row[j]) for j in numbers) for row in later)


def _one_byte(sep: str) -> str:
    """A stand-in for a separator such as ::, which neither parser takes."""
    return sep if len(sep.encode()) == 1 else "\x1f"


def _unquoted(cell: str) -> str:
    return cell[1:-1] if cell.count('"') == 2 and cell[0] == cell[-1] == '"' else cell


def row_chunks(rows: Iterable[Row], width: int) -> Iterator[pd.DataFrame]:
    """Tables of text that are `width` columns wide and indexed by line."""
    rows = iter(rows)
    while batch := list(itertools.islice(rows, CELLS_PER_CHUNK // width)):
        for line, cells in batch:
            if len(cells) != width:
                if "".join(cells[width:]).strip():
                    raise ReadError(
                        f"Line {line} has {len(cells)} cells, but the table has {width} columns. "
                        f"A cell that holds the separator needs quotation marks around it."
                    )
                cells[:] = (cells + [""] * width)[:width]
        yield pd.DataFrame([row[1] for row in batch], [row[0] for row in batch], dtype=object)


def text_chunks(
    blocks: Iterator[Block], sep: str, width: int, numeric: int | None
) -> Iterator[pd.DataFrame]:
    """As `row_chunks`, except that the column `numeric` may come as numbers."""
    for block in blocks:
        chunk = _plain_chunk(block, sep, width, numeric)
        yield from row_chunks(split_rows(block, sep, blocks), width) if chunk is None else [chunk]


def _plain_chunk(block: Block, sep: str, width: int, numeric: int | None) -> pd.DataFrame | None:
    first, text = block
    bare = text
    if sep == _one_byte(sep) and '"' in text:  # take out the cells that are properly quoted
        inside = rf"[^{re.escape(sep)}\n]"
        bare = re.sub(rf'"(?<!{inside}")[^"\n]*(?:""[^"\n]*)*"(?!{inside})', "", text)
    found = bare.count(sep, 0, bare.find("\n")) + 1
    if '"' in bare or not width <= found <= MAX_COLUMNS:
        return None
    mark = _one_byte(sep)
    try:
        chunk = pd.read_csv(
            io.BytesIO(text.replace(sep, mark).encode()),
            sep=mark,
            header=None,
            dtype={j: object for j in range(found) if j != numeric},
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None
    if chunk.shape[1] < width or (chunk.iloc[:, width:] != "").any(axis=None):
        return None
    return chunk.iloc[:, :width].set_axis(chunk.index + first)

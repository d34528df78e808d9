"""CSV files, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

BOM = "\ufeff"  # makes Excel read a file as UTF-8


def read(path: Path, *headings: Sequence[str]) -> tuple[list[str], dict[int, list[str]], str]:
    """The first row with all of one set of headings, the rows below by number, the delimiter."""
    try:
        content = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    spellings = {name.lower(): name for names in headings for name in names}
    for delimiter in ",;\t":
        header, rows = list[str](), {}
        reader = csv.reader(io.StringIO(content, newline=""), delimiter=delimiter, strict=True)
        try:
            for number, row in enumerate(reader, 1):
                if not header:
                    cells = [spellings.get(cell.strip().lower(), cell.strip()) for cell in row]
                    header = cells if any(set(names) <= set(cells) for names in headings) else []
                elif "".join(row[len(header) :]).strip():
                    raise csv.Error(f"text that holds a {delimiter!r} needs quotes")
                elif "".join(row).strip():
                    rows[number] = row + [""] * (len(header) - len(row))
        except csv.Error as error:
            if header:
                raise ValueError(f"{path}, line {reader.line_num}: {error}.") from None
        if header:
            return header, rows, delimiter
    wanted = "; or ".join(", ".join(names) for names in headings)
    raise ValueError(f"{path} has no row with these headings: {wanted}.")


def records(path: Path, headings: Sequence[str]) -> dict[int, dict[str, str]]:
    header, rows, _ = read(path, headings) if path.exists() else ([], {}, "")
    return {number: dict(zip(header, map(str.strip, row))) for number, row in rows.items()}


def append(path: Path, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Add rows in the layout that the file has now. What is there is not touched."""
    if not path.exists():
        path.write_bytes((BOM + text([headings])).encode())
    if rows:
        header, _, delimiter = read(path, headings)
        cells = [[dict(zip(headings, row)).get(name, "") for name in header] for row in rows]
        start = "" if path.read_bytes().endswith((b"\n", b"\r")) else "\r\n"
        with path.open("ab") as file:
            file.write((start + text(cells, delimiter)).encode())


def text(rows: Iterable[Iterable[str]], delimiter: str = ",") -> str:
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows(map(safe, row) for row in rows)
    return file.getvalue()


def safe(cell: str) -> str:
    """An apostrophe stops a spreadsheet from taking text for a formula."""
    is_formula = re.match(r"\s*[=+@-]", cell) and not re.fullmatch(r"[+-][\d.,]*", cell)
    return f"'{cell}" if is_formula else cell


def line(cell: str) -> str:
    """A student's text as it stands in a cell."""
    return safe("".join(letter if letter.isprintable() else " " for letter in cell[:1000]).strip())


def number(cell: str) -> float | None:
    """A decimal comma is read too. No mark is large enough to separate its thousands."""
    cell = cell.strip().replace(",", ".").replace("−", "-")
    return float(cell) if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)", cell) else None

"""A returned notebook: which hand-out it is, and where its answers are."""

import difflib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fmlearn.classroom.key import LABEL, Key, Task, labels, lesson_key, lesson_keys, lessons_of
from fmlearn.classroom.statements import Statement, parse
from fmlearn.teach import editions

LARGEST = 2**28  # bytes
PLOTS_ABOVE = 3  # a written answer is shown with the plots of so many cells above it


@dataclass
class Notebook:
    """By cell number. Stored outputs are shown to the marker, and never earn a mark."""

    path: Path
    sources: dict[int, str] = field(default_factory=dict)
    code: dict[int, list[Statement]] = field(default_factory=dict)
    broken: dict[int, str] = field(default_factory=dict)  # syntax errors
    pictures: dict[int, list[str]] = field(default_factory=dict)  # as data: addresses


def read(path: Path) -> Notebook:
    """More forgiving than nbformat, which refuses a whole file for one bad output."""
    if path.stat().st_size > LARGEST:
        raise ValueError(f"{path.name} is too large to open.")
    notebook = Notebook(path)
    try:
        cells = json.loads(path.read_bytes())["cells"]
        notebook.sources = {n: "".join(c.get("source") or "") for n, c in enumerate(cells, 1)}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{path.name} could not be opened as a notebook.") from error
    for number, cell in enumerate(cells, 1):
        notebook.pictures[number] = _pictures(cell)
        if cell.get("cell_type") == "code":
            try:
                notebook.code[number] = parse(notebook.sources[number], number)
            except SyntaxError as error:
                notebook.broken[number] = f"{error.msg}, line {error.lineno or 1}"
    return notebook


def recognise(notebook: Notebook, chosen: Sequence[Key]) -> Key | None:
    """The key that it came from: for a lesson, the edition of the release that handed it out."""
    sources = {_unlabelled(source) for source in notebook.sources.values()}
    ids = labels("\n".join(notebook.sources.values()))

    def likeness(key: Key, kinds: Sequence[str] = ("code", "markdown")) -> int:
        """An exercise's label is proof by itself, and so are three whole cells."""
        cells = {_unlabelled(c.source) for c in key.cells.values() if c.cell_type in kinds}
        return 3 * len(ids & {task.id for task in key.tasks}) + len(sources & cells - {""})

    # An instructor's copy of a lesson is meant, however like the lesson itself it is.
    own = [key for key in chosen if not key.is_lesson and ids & {t.id for t in key.tasks}]
    lessons = lessons_of(ids) or ([] if chosen else editions.lessons())
    best = max(own or [*chosen, *map(lesson_key, lessons)], key=likeness)
    if likeness(best) < 3:
        return next((key for key in chosen if answered(notebook, key)), None)
    if best.is_lesson:
        return max(lesson_keys(best.path), key=lambda edition: likeness(edition, ["code"]))
    return best


def attempts(notebook: Notebook, key: Key, task: Task) -> list[int]:
    """The cells in which the student has had a go at the task."""
    given = {statement.code for statement in key.given}
    elsewhere = given - {statement.code for statement in key.given if statement.cell == task.cell}
    tried, nearby, opaque, under = [], [], [], set[str]()
    for number, cell in notebook.code.items():
        under = labels(notebook.sources[number]) or under
        written = any(s.code not in given and not s.calls("check") for s in cell)
        if written and any(s.writes & task.names and s.code not in elsewhere for s in cell):
            tried.append(number)
            if task.id in under:
                nearby.append(number)
        elif task.id in under and any(s.is_opaque and s.code not in given for s in cell):
            opaque.append(number)
    if task.kind == "check":
        return tried
    # Under a later exercise, the same name is more likely to be reused than answered again.
    return nearby or tried or opaque


def written_answer(notebook: Notebook, key: Key, task: Task) -> tuple[str, list[str]]:
    """The text and pictures: all that differs from the hand-out at the question's place."""
    blank = [_unlabelled(cell.source) for cell in key.cells.values()]
    filled = {number: _unlabelled(source) for number, source in notebook.sources.items()}
    place, ids = list(key.cells).index(task.cell), {other.id for other in key.tasks}
    cells = {n for n, source in notebook.sources.items() if task.id in labels(source)}
    changes = difflib.SequenceMatcher(None, blank, list(filled.values()), False).get_opcodes()
    for change, first, last, start, end in changes:
        if change != "equal" and (first <= place < last or first == last == place + 1):
            cells |= {n for n in range(start + 1, end + 1) if not labels(notebook.sources[n]) & ids}
    cells = {number for number in cells if filled[number] != blank[place]}
    cells = {number for number in cells if "fmlearn.classroom.rehearsal" not in filled[number]}
    question = set() if key.cells[task.cell].cell_type == "code" else set(blank[place].split("\n"))
    lines = [line for n in sorted(cells) for line in [*filled[n].split("\n"), ""]]
    text = "\n".join(line for line in lines if not line or line not in question).strip()
    above = [n - step for n in cells for step in range(PLOTS_ABOVE + 1) if n - step > 0]
    shown = sorted(set(above)) if text else []
    return text, [picture for number in shown for picture in notebook.pictures[number]]


def answered(notebook: Notebook, key: Key) -> int:
    by_hand = [task for task in key.tasks if task.kind == "written"]
    texts = sum(bool(written_answer(notebook, key, task)[0]) for task in by_hand)
    return texts + sum(bool(attempts(notebook, key, task)) for task in key.tested)


def _unlabelled(source: str) -> str:
    return LABEL.sub("", source).strip()


def _pictures(cell: dict[str, Any]) -> list[str]:
    try:
        bundles = [output.get("data", {}) for output in cell.get("outputs", [])]
        bundles += cell.get("attachments", {}).values()
        kinds = ("image/png", "image/jpeg")
        found = [(kind, "".join(b[kind])) for b in bundles for kind in kinds if kind in b]
    except (TypeError, AttributeError):
        return []
    return [f"data:{kind};base64,{re.sub('[^A-Za-z0-9+/=]', '', data)}" for kind, data in found]

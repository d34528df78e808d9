"""The learner's folder of lessons: filling it, reading it, and starting a lesson afresh."""

from __future__ import annotations

import itertools
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fmlearn import resources
from fmlearn.teach import editions, stamps

if TYPE_CHECKING:
    from nbformat import NotebookNode


class Copy(NamedTuple):
    """A learner's notebook, the bytes that it was read from, and the lesson that it began as."""

    path: Path
    content: bytes
    notebook: NotebookNode
    lesson: Path


def copies(folder: Path) -> Iterator[Copy]:
    """The folder's lessons, known by their cells or else their names. Says which are damaged."""
    import nbformat

    lessons = {lesson.name[:2]: lesson for lesson in editions.lessons()}
    for path in sorted(folder.glob("[!.]*.ipynb")):
        try:
            content = path.read_bytes()
            with warnings.catch_warnings(action="ignore"):  # about cell ids, which it mends
                notebook = nbformat.reads(content.decode("utf-8-sig"), as_version=4)
            numbers = [cell.exercise[:2] for cell in stamps.read(notebook) if cell.exercise]
        except Exception:  # nbformat raises all sorts at a damaged file
            print(f"{path.name} cannot be read. `fmlearn fresh` gives a new copy of a lesson.")
            continue
        numbers += [number for number, lesson in lessons.items() if lesson.name == path.name]
        if numbers and numbers[0] in lessons:
            yield Copy(path, content, notebook, lessons[numbers[0]])


def add_missing_lessons(folder: Path) -> list[Path]:
    """Write the student edition of each lesson that the folder lacks, and return their paths."""
    refuse_solved(folder)
    if not folder.exists():
        folder.mkdir(parents=True)
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")
    missing = [lesson for lesson in editions.lessons() if not os.path.lexists(folder / lesson.name)]
    for lesson in missing:
        write_whole(folder / lesson.name, editions.to_bytes(blank(lesson)))
    return [folder / lesson.name for lesson in missing]


def fresh(lesson: int | str, folder: str | Path = ".") -> None:
    """Write a blank copy of a lesson, such as 3 or "P1". Your work is kept."""
    solved, folder = editions.find_lesson(str(lesson)), Path(folder)
    refuse_solved(folder)
    if not folder.is_dir():
        raise ValueError(f"There is no workbook in {folder}. Name your workbook's folder.")
    path, content, remark = folder / solved.name, editions.to_bytes(blank(solved)), ""
    if path.exists() and _is_served(folder):
        # It may be open, with unsaved work. Replacing it would make the learner give up one copy.
        remark = f" Open it from JupyterLab's list of files. {path.name} is as you left it."
        path = _unused(path, "again")
    elif path.exists():
        remark = f" Your work is kept in {path.rename(_unused(path, 'old'))}."
    write_whole(path, content)
    print(f"{path} is a fresh copy.{remark}")


def refuse_solved(folder: Path) -> None:
    if folder.resolve() == resources.NOTEBOOKS:
        raise ValueError(f"{folder} holds the solved lessons. Choose another folder to work in.")


def write_whole(path: Path, content: bytes) -> None:
    """Whenever this is interrupted, the path holds all that it did, or all of the content."""
    part = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with part.open("wb") as file:
            if path.exists():
                part.chmod(path.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def blank(lesson: Path) -> NotebookNode:
    return editions.student_edition(editions.read(lesson))


def _unused(path: Path, word: str) -> Path:
    names = (path.with_stem(f"{path.stem}-{word}-{n}") for n in itertools.count(1))
    return next(name for name in names if not name.exists())


def _is_served(folder: Path) -> bool:
    """Whether a running Jupyter shows this folder."""
    from jupyter_server.serverapp import list_running_servers

    roots = [Path(server["root_dir"]).resolve() for server in list_running_servers()]
    return any(folder.resolve().is_relative_to(root) for root in roots)

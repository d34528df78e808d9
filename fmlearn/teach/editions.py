"""Editions of the lessons. The solved notebooks are the only source; the rest is derived."""

import copy
import itertools
import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from fmlearn import resources
from fmlearn.teach import markers

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
CHECK = re.compile(r"""^check\(\s*["']([^"']+)["']""", re.M)


def lessons() -> list[Path]:
    """The solved lessons, then the projects. A name's first two characters are its number."""
    return sorted(resources.NOTEBOOKS.glob("[0-9P][0-9]-*.ipynb"), key=lambda path: path.name)


def find_lesson(name: str) -> Path:
    """The solved lesson that "3", "03", "03-gradient-descent.ipynb" or "P1" stands for."""
    for path in lessons():
        if name.zfill(2).capitalize() in (path.name[:2], path.stem, path.name):
            return path
    numbers = ", ".join(path.name[:2] for path in lessons())
    raise ValueError(f"There is no lesson {name!r}. The lessons are {numbers}.")


def read(path: Path) -> NotebookNode:
    return nbformat.read(path, as_version=4)


def student_edition(lesson: NotebookNode) -> NotebookNode:
    """A copy with no solutions and no outputs."""
    edition = copy.deepcopy(lesson)
    for cell in edition.cells:
        if cell.cell_type == "code":
            source = markers.blank(cell.source, is_code=True)
            cell.update(source=source, outputs=[], execution_count=None)
    return edition


def solved_source(exercise_id: str) -> str:
    """An exercise's cell as the solved lesson has it, without the markers and the check."""
    (path,) = (path for path in lessons() if path.name[:2] == exercise_id[:2])
    (source,) = (
        cell.source
        for cell in read(path).cells
        if markers.has_solution(cell.source) and exercise_id in CHECK.findall(cell.source)
    )
    solved = markers.unfenced(CHECK.split(source)[0])
    return re.sub(r"^\w+ = \.\.\..*\n", "", solved, flags=re.M).strip()


def add_missing_lessons(folder: Path) -> list[Path]:
    """Write the student edition of each lesson that the folder lacks, and return their paths."""
    _refuse_solved(folder)
    if not folder.exists():
        folder.mkdir(parents=True)
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")
    missing = [lesson for lesson in lessons() if not (folder / lesson.name).exists()]
    return [_write_blank(lesson, folder) for lesson in missing]


def fresh_copy(name: str, folder: Path) -> tuple[Path, Path | None]:
    """Write one lesson afresh. Returns its path, and the new name of the copy that was there."""
    _refuse_solved(folder)
    if not folder.is_dir():
        raise ValueError(f"There is no workbook in {folder}. Name your workbook's folder.")
    lesson, kept = find_lesson(name), None
    if (folder / lesson.name).exists():
        names = (folder / f"{lesson.stem}-old-{n}.ipynb" for n in itertools.count(1))
        kept = (folder / lesson.name).rename(next(path for path in names if not path.exists()))
    return _write_blank(lesson, folder), kept


def _refuse_solved(folder: Path) -> None:
    if folder.resolve() == resources.NOTEBOOKS:
        raise ValueError(f"{folder} holds the solved lessons. Choose another folder to work in.")


def _write_blank(lesson: Path, folder: Path) -> Path:
    text = nbformat.writes(student_edition(read(lesson)))
    with (folder / lesson.name).open("x", encoding="utf-8") as file:  # "x" can never overwrite
        file.write(text + "\n")
    return folder / lesson.name


def strip_widgets(notebook: dict[str, Any]) -> None:
    """Keep each slider's picture but not its widget, which dies with the kernel."""
    notebook.get("metadata", {}).pop("widgets", None)
    for cell in notebook.get("cells", []):
        if "outputs" in cell:
            cell["outputs"] = [output for output in cell["outputs"] if not _is_live(output)]
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                output["data"].pop(WIDGET_VIEW, None)


def _is_live(output: dict[str, Any]) -> bool:
    return bool(output.get("metadata", {}).get("fmlearn", {}).get("live"))


def before_save(model: dict[str, Any], **_: Any) -> None:
    """Jupyter's pre-save hook: a reopened notebook shows pictures, not "model not found"."""
    if model.get("type") == "notebook" and model.get("content"):
        strip_widgets(model["content"])

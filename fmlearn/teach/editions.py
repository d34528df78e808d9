"""Editions of the lessons. The solved notebooks are the only source; the rest is derived."""

from __future__ import annotations

import copy
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fmlearn import resources
from fmlearn.teach import markers, stamps

if TYPE_CHECKING:
    from nbformat import NotebookNode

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
    import nbformat  # slow to import, and most runs of a lesson never need it

    return nbformat.read(path, as_version=4)


def to_bytes(notebook: NotebookNode) -> bytes:
    import nbformat

    return (nbformat.writes(notebook) + "\n").encode(errors="backslashreplace")


def student_edition(lesson: NotebookNode) -> NotebookNode:
    """A copy with no solutions and no outputs, stamped so that a later edition can update it."""
    edition, given = copy.deepcopy(lesson), []
    for cell in edition.cells:
        exercises = CHECK.findall(cell.source) if markers.has_solution(cell.source) else []
        if cell.cell_type == "code":
            source = markers.blank(cell.source, is_code=True)
            cell.update(source=source, outputs=[], execution_count=None)
        given.append(stamps.Given(cell.id, stamps.fingerprint(cell), *exercises[:1]))
    stamps.write(edition, given)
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

"""A lesson as a page of the book: its stored outputs, folded solutions, and sliders."""

import copy
from collections.abc import Iterator

import jinja2
from nbformat import NotebookNode, v4

from docs.book import HERE
from docs.book.drawing import Drawn
from docs.book.lesson import Lesson, is_still
from fmlearn.teach import markers
from fmlearn.teach.live import STILL

DOWNLOAD = (
    "{{download}}`Download this as a blank notebook </blank/{name}>`, to run the code and have"
    " your answers checked. It needs [fmlearn installed](../docs/install.md)."
)
NO_DATA = (
    "This book was built without MovieLens 100K. The page shows the lesson's stored outputs, and"
    " its sliders do not move."
)
NOT_DRAWN = "This book was built without this page's sliders, so it shows their stored pictures."
FOLD = {"code_prompt_show": "Show a solution", "code_prompt_hide": "Hide the solution"}

_templates = jinja2.Environment(loader=jinja2.FileSystemLoader(HERE), autoescape=True)


def figure_html(drawn: Drawn, address: str) -> str:
    """A figure with its controls. `address` leads from the page to the folder of its pictures."""
    return _templates.get_template("figure.html").render(drawn, address=address)


def page(lesson: Lesson) -> NotebookNode:
    notebook = copy.deepcopy(lesson.notebook)
    stills = [out for cell in notebook.cells for out in cell.get("outputs", []) if is_still(out)]
    preface = [f":::{{tip}}\n{DOWNLOAD.format(name=lesson.path.name)}\n:::"]
    if lesson.lacks_pictures():
        preface.append(f":::{{note}}\n{NO_DATA if lesson.lacks_data else NOT_DRAWN}\n:::")
        for still in stills:
            text = "This is a saved picture. To move its controls, download the notebook."
            still.data["text/html"] = still.data["text/html"].replace(STILL, text)
    else:
        for n, (still, drawn) in enumerate(zip(stills, lesson.figures(), strict=True)):
            still.data = {"text/html": figure_html(drawn, f"../{lesson.address}/{n}")}
    title, _, opening = notebook.cells[0].source.partition("\n")
    notebook.cells[0].source = "\n\n".join([title, *preface, opening])
    notebook.cells = [part for cell in notebook.cells for part in _folded(cell)]
    return notebook


def _folded(cell: NotebookNode) -> Iterator[NotebookNode]:
    """An exercise is shown as the learner gets it, above its solution."""
    if cell.cell_type == "code" and markers.has_solution(cell.source):
        yield v4.new_code_cell(markers.blank(cell.source, is_code=True), id=f"{cell.id}-blank")
        cell.source = markers.unfenced(cell.source)
        cell.metadata.update(tags=["hide-cell"], mystnb=FOLD)
    yield cell

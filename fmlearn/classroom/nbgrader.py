"""An nbgrader source cell, rewritten with the markers that mean the same here."""

import ast
import re

from nbformat import NotebookNode

from fmlearn.classroom.statements import parse
from fmlearn.teach.markers import SCHEME, SOLUTION, TESTS

# For nbgrader a delimiter is any line that holds these words.
_DELIMITER = re.compile(rf"^([ \t]*).*((?:BEGIN|END) (?:{SOLUTION}|{TESTS}|{SCHEME})).*$", re.M)


def roles(cell: NotebookNode) -> set[str]:
    settings = cell.get("metadata", {}).get("nbgrader", {})
    return {role for role in ("solution", "grade", "task") if settings.get(role)}


def fenced(cell: NotebookNode) -> str:
    """The cell's source. A solution cell with no fence is a solution from top to bottom."""
    if cell.cell_type == "code" and re.search(r"^\s*#.*AUTOTEST", cell.source, re.M):
        raise ValueError("nbgrader's AUTOTEST is not supported. Write the asserts out")
    source = _DELIMITER.sub(r"\1### \2", cell.source)
    if "solution" in roles(cell) and f"BEGIN {SOLUTION}" not in source:
        return f"### BEGIN {SOLUTION}\n{source}\n### END {SOLUTION}"
    return source


def options(cell: NotebookNode) -> dict[str, str]:
    """The id and marks of a cell that carries points."""
    settings = cell.metadata.nbgrader
    grade_id, points = str(settings.get("grade_id", "")), str(settings.get("points"))
    if not re.fullmatch(r"[\w.-]+", grade_id) or not re.fullmatch(r"\d+(\.\d+)?", points):
        raise ValueError("a graded nbgrader cell needs a grade_id and points")
    return {"id": grade_id, "marks": points}


def with_credit(test: str, source: str) -> str:
    """A number that a test cell displays is its part marks: keep it for the runner."""
    *before, last = parse(test, 0)
    if not isinstance(last.node, ast.Expr) or source.rstrip().endswith(";"):
        return test
    return "\n".join([*(statement.code for statement in before), f"_credit = {last.code}"])

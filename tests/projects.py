"""A project's answers, run as a learner's notebook would run them."""

import itertools
import linecache
import os
import re

from fmlearn.teach import editions, exercises, markers

_names = (os.path.abspath(f"cell-{n}.py") for n in itertools.count())


def answers(number, blank=False):
    """The source of the project's imports and of its stages' cells, without their checks."""
    cells = editions.read(editions.find_lesson(number)).cells
    first, *rest = (cell.source for cell in cells if cell.cell_type == "code")
    imports = re.findall(r"^(?:import .*|from .* import (?:\([^)]*\)|.*))", first, re.M)
    stages = [markers.blank(s, True) if blank else s for s in rest if markers.has_solution(s)]
    return "\n\n\n".join([*imports, *(editions.CHECK.split(stage)[0] for stage in stages)])


def run(source, notebook=None):
    """The names that the source defines, with its lines on record, as Jupyter keeps them."""
    name, notebook = next(_names), {"__name__": "__main__"} if notebook is None else notebook
    linecache.cache[name] = len(source), None, source.splitlines(True), name
    exec(compile(source, name, "exec"), notebook)
    return notebook


def edited(number, old, new):
    source = answers(number)
    assert source.count(old) == 1, old
    return run(source.replace(old, new))


def mark(exercise_id, notebook):
    exercise = exercises.find(exercise_id)
    if hasattr(exercise, "names"):
        return exercise.mark(tuple(notebook[name] for name in exercise.names))
    return exercise.mark(notebook[exercise.name])

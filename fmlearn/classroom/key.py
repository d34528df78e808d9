"""A solved notebook read as a key: its hand-out's cells, its exercises, and how each is marked."""

import ast
import functools
import itertools
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import nbformat
from nbformat import NotebookNode

from fmlearn.classroom import nbgrader
from fmlearn.classroom.statements import Statement, imported, parse, reached
from fmlearn.teach import editions, exercises, markers

# What ties a cell to its exercise, wherever it is moved or copied. Stored notebooks rely on it.
LABEL = re.compile(r"""^(?:check\(\s*["']|(?:#|<!--) Exercise: )([\w.-]+).*""", re.M)
_COLUMNS = ("submission", "total", "note")
_RELEASES = sorted(Path(__file__).with_name("releases").glob("*.json"))


@dataclass(frozen=True)
class Task:
    """One column of the marks."""

    id: str
    kind: Literal["check", "hidden", "nbgrader", "written"]
    cell: int  # of the solved notebook
    test: str  # the tests, the expression to give to a built-in check, or the model answer
    names: frozenset[str] = frozenset()  # what that cell is to define
    reads: frozenset[str] = frozenset()  # all that the test takes from the student
    marks: float = 1


@dataclass(eq=False)
class Key:
    path: Path
    tasks: list[Task] = field(default_factory=list)
    cells: dict[int, NotebookNode] = field(default_factory=dict)  # the hand-out's, by solved cell
    given: list[Statement] = field(default_factory=list)  # the hand-out's code
    solved: dict[Statement, bool] = field(default_factory=dict)  # whether each is an answer
    is_lesson: bool = False

    @property
    def tested(self) -> list[Task]:
        return [task for task in self.tasks if task.kind != "written"]


def labels(source: str) -> set[str]:
    return set(LABEL.findall(source))


@functools.cache
def lesson_keys(path: Path) -> list[Key]:
    """A lesson as each earlier release had it, and last as it is now."""
    stored = (json.loads(release.read_bytes()).get(path.name[:2]) for release in _RELEASES)
    earlier = [[*map(nbformat.v4.new_code_cell, sources)] for sources in stored if sources]
    return [_read(Key(path, is_lesson=True), c) for c in (*earlier, editions.read(path).cells)]


def lesson_key(path: Path) -> Key:
    return lesson_keys(path)[-1]


def lessons_of(ids: Iterable[str]) -> list[Path]:
    numbers = {exercise_id[:3] for exercise_id in ids}
    return [path for path in editions.lessons() if path.name[:3] in numbers]


def own_key(path: Path) -> Key:
    """An instructor's notebook. Raises ValueError at anything that might leak or be mismarked."""
    try:
        notebook = nbformat.reads(path.read_text("utf-8"), as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a notebook.") from error
    if notebook.metadata.get("kernelspec", {}).get("language", "python").lower() != "python":
        raise ValueError(f"{path} is not in Python.")
    key = _read(Key(path), notebook.cells)
    if not any(task.kind != "written" or task.marks for task in key.tasks):
        raise ValueError(
            f"{path} has no exercise. A solved notebook has an answer after ### BEGIN SOLUTION,"
            " and asserts after ### BEGIN HIDDEN TESTS."
        )
    for one, other in itertools.combinations(key.tasks, 2):
        if one.cell != other.cell and one.kind == "hidden" and (shared := one.names & other.names):
            raise ValueError(
                f"{path}: cells {one.cell} and {other.cell} both ask for `{min(shared)}`."
                " Give each answer its own name."
            )
    words = {word for cell in key.cells.values() for word in re.findall(r"\w+", cell.source)}
    for task in key.tasks:
        if unasked := task.reads - words:
            raise ValueError(
                f"{path}: the tests of {task.id} need `{min(unasked)}`, which only your solution"
                " mentions. Ask for it, or work it out in the tests."
            )
        if task.kind != "check":
            cell = key.cells[task.cell]
            label = "\n# Exercise: {}" if cell.cell_type == "code" else "\n\n<!-- Exercise: {} -->"
            cell.source += label.format(task.id)
    return key


def chosen_keys(lessons: Sequence[str], notebooks: Sequence[Path]) -> list[Key]:
    paths = sorted({editions.find_lesson(name) for name in lessons})
    keys = [*map(own_key, notebooks), *map(lesson_key, paths)]
    ids = [task.id for key in keys for task in key.tasks]
    for names in (ids, [key.path.name for key in keys]):
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"Two exercises or notebooks are called {twice[0]!r}. Rename one.")
    return keys


def _read(key: Key, cells: Sequence[NotebookNode]) -> Key:
    is_nbgrader = any(map(nbgrader.roles, cells))
    for number, cell in enumerate(cells, 1):
        try:
            cell.source = nbgrader.fenced(cell) if is_nbgrader else cell.source
            if not key.is_lesson:
                markers.refuse_misspellings(cell.source, cell.cell_type == "code")
            _read_cell(key, number, cell)
        except (ValueError, SyntaxError) as error:
            raise ValueError(f"{key.path}, cell {number}: {error}.") from error
    # A solution that carries no marks is still shown to the marker, unless a test covers it.
    covered = {name for task in key.tasks for name in task.reads}
    tested = {s.cell for s in key.solved if key.solved[s] and s.writes & covered}
    ids = (re.sub(r"\W+", "-", f"{key.path.stem} written {n}") for n in itertools.count(1))
    key.tasks = [
        task if task.id else replace(task, id=next(ids))
        for task in key.tasks
        if task.kind != "written" or task.marks or not (key.is_lesson or task.cell in tested)
    ]
    return key


def _read_cell(key: Key, number: int, cell: NotebookNode) -> None:
    is_code, regions = cell.cell_type == "code", markers.regions(cell.source)
    solutions = [region for region in regions if region.kind == markers.SOLUTION]
    tests = [region for region in regions if region.kind == markers.TESTS]
    roles = nbgrader.roles(cell)
    is_test_cell = is_code and roles == {"grade"}
    if any(not is_code or (region.indent and not is_test_cell) for region in tests):
        raise ValueError("hidden tests belong in a code cell, and are not indented")
    source = markers.blank(cell.source, is_code)
    if source or solutions or not regions or "task" in roles:
        key.cells[number] = _bare_cell(cell, source, number)
    if roles & {"grade", "task"} and not is_test_cell:
        key.tasks.append(_written_task(key, number, cell, [nbgrader.options(cell)]))
    elif solutions:
        key.tasks.append(_written_task(key, number, cell, [r.options for r in solutions]))
    if not is_code:
        return
    key.given += parse(source, number)
    statements = parse(cell.source, number)
    for statement in statements:
        key.solved[statement] = any(_overlap(statement, region) for region in solutions)
        if solutions and statement.calls("check"):
            key.tasks.append(_practice_task(statement, statements))
    if is_test_cell:
        task = _hidden_task(key, statements, nbgrader.options(cell))
        test = nbgrader.with_credit(task.test, cell.source)
        key.tasks.append(replace(task, kind="nbgrader", test=test))
        return
    for region in tests:
        block = [statement for statement in statements if _overlap(statement, region)]
        key.tasks.append(_hidden_task(key, block, region.options))


def _bare_cell(cell: NotebookNode, source: str, number: int) -> NotebookNode:
    """Built afresh: outputs, metadata and attachments can all hold a solution."""
    bare = getattr(nbformat.v4, f"new_{cell.cell_type}_cell")(source, id=f"cell-{number}")
    attached = cell.get("attachments", {}).items()
    if shown := {name: file for name, file in attached if f"attachment:{name}" in source}:
        bare.attachments = shown
    return bare


def _overlap(statement: Statement, region: markers.Region) -> bool:
    return statement.node.lineno < region.last and region.first < (statement.node.end_lineno or 0)


def _new_id(key: Key, stated: str | None, defaults: Iterable[str]) -> str:
    taken = [*_COLUMNS, *(task.id for task in key.tasks)]
    if stated in taken:
        raise ValueError(f"the id {stated!r} is taken")
    return stated or next(name for name in defaults if name not in taken)


def _written_task(key: Key, number: int, cell: NotebookNode, fences: list[dict[str, str]]) -> Task:
    stated = next((options["id"] for options in fences if "id" in options), None)
    task_id = _new_id(key, stated, []) if stated else ""
    marks = sum(float(options.get("marks", 0)) for options in fences)
    above = key.cells.get(number - 1)  # which may ask the question
    question = above.source if above and above.cell_type == "markdown" else ""
    text = f"{question}\n\n{markers.unfenced(cell.source)}".strip()
    return Task(task_id, "written", number, text, marks=marks)


def _practice_task(check: Statement, cell: list[Statement]) -> Task:
    assert check.call
    exercise_id, answer = check.call.args[:2]
    reads = check.reads - {"check"}
    names = reads & {name for statement in cell for name in statement.writes}
    exercise = exercises.find(ast.literal_eval(exercise_id))
    return Task(exercise.id, "check", check.cell, ast.unparse(answer), names or reads, reads)


def _hidden_task(key: Key, block: list[Statement], options: dict[str, str]) -> Task:
    """The tests, led by the instructor's own copy of all that they use, apart from the answers."""
    if not block:
        raise ValueError("the hidden tests are empty")
    solved = key.solved
    earlier, libraries = list(solved)[: list(solved).index(block[0])], imported(solved)
    provided = [statement for statement in earlier if not solved[statement]]
    needed, own = set[str](), set[str]()
    for statement in block:
        needed |= reached(statement.reads, [*provided, *block]) - own
        own |= statement.defines
    answers: dict[str, int] = {}
    for statement in reversed(earlier):
        wanted = statement.writes & needed
        if solved[statement] and not wanted & libraries:
            answers |= dict.fromkeys(wanted, statement.cell)
            needed -= wanted
        elif wanted - libraries or wanted & statement.defines or _sets_up(statement):
            block = [statement, *block]
            needed -= statement.replaces
            needed |= reached(statement.reads, provided) - set(answers)
    if not answers:
        raise ValueError("the hidden tests use nothing that an earlier solution defines")
    cell = max(answers.values())
    names = frozenset(name for name in answers if answers[name] == cell)
    numbered = (f"{min(names)}-{n}" if n > 1 else min(names) for n in itertools.count(1))
    task_id, marks = _new_id(key, options.get("id"), numbered), float(options.get("marks", 1))
    test = "\n".join(statement.code for statement in block)
    return Task(task_id, "hidden", cell, test, names, frozenset(answers), marks)


def _sets_up(statement: Statement) -> bool:
    """Whether tests may depend on it without sharing a name with it."""
    seeds = statement.call is not None and getattr(statement.call.func, "attr", "") == "seed"
    return seeds or statement.code.endswith("import *")

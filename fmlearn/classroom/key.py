"""A solved notebook read as a key: its hand-out, its exercises, and how each is tested."""

import ast
import functools
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from fmlearn.classroom.statements import Statement, imported, parse, reached
from fmlearn.teach import editions, exercises, markers

# What ties a cell to its exercise, wherever it is moved or copied. Stored notebooks rely on it.
_LABEL = re.compile(r"""^(?:check\(\s*["']|# Exercise: )([\w.-]+)""", re.M)
_COLUMNS = ("submission", "total", "note")
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


@dataclass(frozen=True)
class Task:
    """One column of the marks."""

    id: str
    cell: int  # of the solved notebook
    names: frozenset[str]  # what that cell is to define
    reads: frozenset[str]  # all that the test takes from the student
    test: str  # hidden tests, or the expression to give to a built-in check
    hidden: bool = False
    marks: float = 1


@dataclass(eq=False)
class Key:
    path: Path
    tasks: list[Task] = field(default_factory=list)
    cells: dict[int, NotebookNode] = field(default_factory=dict)  # the hand-out's, by solved cell
    given: list[Statement] = field(default_factory=list)  # the hand-out's code
    unmarked: list[int] = field(default_factory=list)  # cells with a solution that nothing tests

    @property
    def handout(self) -> NotebookNode:
        return nbformat.v4.new_notebook(
            cells=list(self.cells.values()), metadata={"kernelspec": _KERNEL}
        )


def labels(source: str) -> set[str]:
    return set(_LABEL.findall(source))


@functools.cache
def lesson_key(path: Path) -> Key:
    lesson = editions.read(path)
    key = _read(path, lesson)
    key.cells = dict(enumerate(editions.student_edition(lesson).cells, 1))
    return key


def own_key(path: Path) -> Key:
    """An instructor's notebook. Raises ValueError at anything that might leak or be mismarked."""
    try:
        notebook = nbformat.reads(path.read_text("utf-8"), as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a notebook.") from error
    key = _read(path, notebook, strict=True)
    if not key.tasks:
        raise ValueError(
            f"{path} has no exercise. A solved notebook has an answer after ### BEGIN SOLUTION,"
            " and asserts after ### BEGIN HIDDEN TESTS."
        )
    for one, other in itertools.combinations(key.tasks, 2):
        if one.cell != other.cell and one.hidden and (shared := one.names & other.names):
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
        if task.hidden:
            key.cells[task.cell].source += f"\n# Exercise: {task.id}"
    return key


def chosen_keys(lessons: Sequence[str], notebooks: Sequence[Path]) -> list[Key]:
    paths = sorted({editions.find_lesson(name) for name in lessons})
    keys = [*map(own_key, notebooks), *map(lesson_key, paths)]
    ids = [task.id for key in keys for task in key.tasks]
    for names in (ids, [key.path.name for key in keys]):
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"Two exercises or notebooks are called {twice[0]!r}. Rename one.")
    return keys


def _read(path: Path, notebook: NotebookNode, strict: bool = False) -> Key:
    key = Key(path)
    solved: dict[Statement, bool] = {}  # in order, and whether each is the student's to write
    for number, cell in enumerate(notebook.cells, 1):
        try:
            if strict:
                markers.refuse_misspellings(cell.source, cell.cell_type == "code")
            _read_cell(key, number, cell, solved)
        except (ValueError, SyntaxError) as error:
            raise ValueError(f"{path}, cell {number}: {error}.") from error
    key.unmarked = [n for n in key.unmarked if all(task.cell != n for task in key.tasks)]
    return key


def _read_cell(key: Key, number: int, cell: NotebookNode, solved: dict[Statement, bool]) -> None:
    is_code, regions = cell.cell_type == "code", markers.regions(cell.source)
    solutions = [region for region in regions if region.kind == markers.SOLUTION]
    tests = [region for region in regions if region.kind == markers.TESTS]
    if any(region.indent or not is_code for region in tests):
        raise ValueError("hidden tests belong in a code cell, and are not indented")
    source = markers.blank(cell.source, is_code)
    if source or not tests:
        key.cells[number] = _bare_cell(cell, source, number)
    if solutions:
        key.unmarked.append(number)
    if not is_code:
        return
    key.given += parse(source, number)
    statements = parse(cell.source, number)
    for statement in statements:
        solved[statement] = any(_overlap(statement, region) for region in solutions)
        if solutions and statement.calls("check"):
            key.tasks.append(_practice_task(statement, statements))
    for region in tests:
        block = [statement for statement in statements if _overlap(statement, region)]
        key.tasks.append(_hidden_task(block, solved, region.options, key.tasks))


def _bare_cell(cell: NotebookNode, source: str, number: int) -> NotebookNode:
    """Built afresh: outputs, metadata and attachments can all hold a solution."""
    bare = getattr(nbformat.v4, f"new_{cell.cell_type}_cell")(source, id=f"cell-{number}")
    attached = cell.get("attachments", {}).items()
    if shown := {name: file for name, file in attached if f"attachment:{name}" in source}:
        bare.attachments = shown
    return bare


def _overlap(statement: Statement, region: markers.Region) -> bool:
    return statement.node.lineno < region.last and region.first < (statement.node.end_lineno or 0)


def _practice_task(check: Statement, cell: list[Statement]) -> Task:
    assert check.call
    exercise_id, answer = check.call.args[:2]
    reads = check.reads - {"check"}
    names = reads & {name for statement in cell for name in statement.writes}
    exercise = exercises.find(ast.literal_eval(exercise_id))
    return Task(exercise.id, check.cell, names, reads, ast.unparse(answer))


def _hidden_task(
    block: list[Statement], solved: dict[Statement, bool], options: dict[str, str], done: list[Task]
) -> Task:
    """The tests, led by the instructor's own copy of all that they use, apart from the answers."""
    if not block:
        raise ValueError("the hidden tests are empty")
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
    taken = [*_COLUMNS, *(task.id for task in done)]
    numbered = (f"{min(names)}-{n}" if n > 1 else min(names) for n in itertools.count(1))
    task_id = options.get("id") or next(name for name in numbered if name not in taken)
    if task_id in taken:
        raise ValueError(f"the id {task_id!r} is taken")
    test = "\n".join(statement.code for statement in block)
    return Task(
        task_id, cell, names, frozenset(answers), test, True, float(options.get("marks", 1))
    )


def _sets_up(statement: Statement) -> bool:
    """Whether tests may depend on it without sharing a name with it."""
    seeds = statement.call is not None and getattr(statement.call.func, "attr", "") == "seed"
    return seeds or statement.code.endswith("import *")

"""What to run of a returned notebook, and in which order.

It runs from top to bottom, a statement at a time, so that one fault costs as little as it can.
An answer is tested straight after its cell, before a later one can reuse its name.
"""

import ast
import builtins
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fmlearn.classroom.key import Key, Task
from fmlearn.classroom.notebooks import Notebook, attempts
from fmlearn.classroom.statements import Statement, imported, reached


class Test(NamedTuple):
    task: Task
    cell: int


Step = Statement | Test


def steps(notebook: Notebook, key: Key) -> list[Step]:
    """The notebook's code, with the instructor's tests in place of the student's checks."""
    tests = [Test(task, cell) for task in key.tested for cell in attempts(notebook, key, task)]
    # A blank copy of an answered cell must not undo the answer for the exercises that use it.
    gaps = {s.code for s in key.given for t, _ in tests if s.cell == t.cell and s.defines & t.names}
    written, cells = list[Step](), []
    for number, cell in notebook.code.items():
        here = [test for test in tests if test.cell == number]
        code = [s for s in cell if here or s.code not in gaps]
        code = [s for s in code if not s.calls("check", "hint", "solution", "rehearse")]
        cells.append([s for s in code if "fmlearn.classroom" not in s.code])  # slow to import
        written += [*cells[-1], *here]
    answers = {name for task in key.tasks for name in task.names}
    return _repaired(written, cells + [[s] for s in key.given if not s.defines & answers])


def needed(steps: Sequence[Step], optional: Callable[[Statement], bool]) -> list[Step]:
    """Leave out each optional statement on which nothing later depends."""
    statements = [step for step in steps if isinstance(step, Statement)]
    constant = imported(statements)
    constant |= {s.node.name for s in statements if isinstance(s.node, ast.FunctionDef)}
    kept, wanted = list[Step](), set[str]()
    for step in reversed(steps):
        if isinstance(step, Statement):
            affects = step.writes | (step.lends - constant)
            if optional(step) and (isinstance(step.node, ast.Assert) or not affects & wanted):
                continue
            wanted -= step.replaces
        kept.append(step)
        wanted |= reached(_reads(step), statements)
    return kept[::-1]


def _reads(step: Step) -> Iterable[str]:
    return step.task.reads if isinstance(step, Test) else step.reads


def _repaired(written: list[Step], cells: list[list[Statement]]) -> list[Step]:
    """Where a name is used too early, fetch its definition from below or from the hand-out.

    That is what the student's own kernel knew, after cells were run out of order or deleted.
    """
    order, known = list[Step](), set(vars(builtins))

    def add(step: Step) -> None:
        later = step.reads_later if isinstance(step, Statement) else ()
        names = {*_reads(step), *later}
        known.update(step.defines if isinstance(step, Statement) else ())
        for name in sorted(names):
            if name not in known:
                known.add(name)
                source = next((c for c in cells if any(name in s.defines for s in c)), [])
                for statement in source:
                    if name in statement.writes:
                        add(statement)
        order.append(step)

    for step in written:
        add(step)
    return order

"""Where the learner's code uses a name that the lesson has dropped, bringing its definition."""

import builtins

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from fmlearn.classroom.statements import Statement, imported, parse

BORROWED = "# From the earlier edition of this lesson, because your next cell uses it."


def with_definitions(cells: list[NotebookNode], old: list[NotebookNode]) -> list[NotebookNode]:
    """The cells, with a new one above each of `old` that would otherwise lack a name."""
    places = {id(cell): place for place, cell in enumerate(old)}
    before = [statements(cell) for cell in old]
    complete, known = list[NotebookNode](), set(vars(builtins))
    for cell in cells:
        own = statements(cell)
        if id(cell) in places:
            earlier = [statement for each in before[: places[id(cell)]] for statement in each]
            if borrowed := _definitions(needs(own), earlier, known):
                complete.append(new_code_cell("\n".join([BORROWED, *(s.code for s in borrowed)])))
                own += borrowed
        known.update(*(statement.defines for statement in own))
        complete.append(cell)
    return complete


def statements(cell: NotebookNode) -> list[Statement]:
    try:
        return parse(cell.source, 0) if cell.cell_type == "code" else []
    except SyntaxError:
        return []


def needs(code: list[Statement]) -> set[str]:
    """The names that the code takes from the cells above it."""
    used, defined = set[str](), set[str]()
    for statement in code:
        used |= statement.reads - defined
        defined |= statement.defines
    return used.union(*(statement.reads_later - defined for statement in code))


def _definitions(names: set[str], earlier: list[Statement], known: set[str]) -> list[Statement]:
    """The statements that gave the unknown names their values, and those that they need in turn."""
    found, wanted, modules = list[Statement](), names - known, imported(earlier)
    for statement in reversed(earlier):
        # To call a module's function is not to change the module.
        if (statement.defines | (statement.changes - modules)) & wanted:
            found.insert(0, statement)
            wanted -= statement.replaces
            wanted |= (statement.reads | statement.reads_later) - known
    return found

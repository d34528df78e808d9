"""The notebooks' model solutions, run with only the statements that they need, and mutated."""

import ast
import copy
import dis
import re
from functools import cache
from types import CodeType
from typing import NamedTuple

from IPython.core.inputtransformer2 import TransformerManager

from fmlearn.teach import editions, markers


class Solution(NamedTuple):
    context: list[ast.stmt]  # from earlier cells
    cell: list[ast.stmt]  # the last one binds `answer`
    lines: set[int]  # of the cell, between the markers


def solutions():
    return {exercise_id: found for path in editions.lessons() for exercise_id, found in _read(path)}


@cache
def _read(path):
    earlier, found = [], []
    for source in (c.source for c in editions.read(path).cells if c.cell_type == "code"):
        fences = markers.regions(source)
        body = ast.parse(source if fences else TransformerManager().transform_cell(source)).body
        for place, statement in enumerate(body if fences else []):
            if re.match(r"check\(", ast.unparse(statement)):
                name, answer = statement.value.args[:2]
                cell = [*body[:place], *ast.parse(f"answer = {ast.unparse(answer)}").body]
                cell[-1].lineno = cell[-1].end_lineno = statement.lineno
                needed = _needed(earlier + cell)
                lines = {line for fence in fences for line in range(fence.first, fence.last)}
                parts = ([s for s in part if s in needed] for part in (earlier, cell))
                found.append((name.value, Solution(*parts, lines)))
        earlier += body
    return found


def _needed(statements):
    """The last statement, and those that bind the names that it depends on."""
    needed, todo = set(), [len(statements) - 1]
    while todo:
        place = todo.pop()
        statement = statements[place]
        if statement in needed:
            continue
        needed.add(statement)
        # A function looks its names up when it is called.
        end = len(statements) if isinstance(statement, ast.FunctionDef) else place
        for name in _names(statement)[0]:
            todo += [n for n in range(end) if name in _names(statements[n])[1]][-1:]
    return needed


@cache
def _names(statement):
    """The global names that a statement reads, and those that it binds."""
    code = _compile([statement])
    bound = {i.argval for i in dis.get_instructions(code) if i.opname == "STORE_NAME"}
    return _reads(code), bound


def _reads(code):
    loads = ("LOAD_NAME", "LOAD_GLOBAL")
    names = {i.argval for i in dis.get_instructions(code) if i.opname in loads}
    return names.union(*(_reads(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _compile(statements):
    return compile(ast.fix_missing_locations(ast.Module(statements, [])), "<solution>", "exec")


class OutOfFuel(BaseException):
    """Not an Exception, so that a check does not take it for the answer's own error."""


class Fuel:
    """Counts the turns of loops, and so ends an endless one at the same point on any machine."""

    def __init__(self, turns):
        self.left = turns

    def __call__(self):
        self.left -= 1
        if self.left < 0:
            raise OutOfFuel


def run(statements, names):
    """A copy of `names` after the statements, whose loops call `fuel()` at each turn."""
    statements, names = copy.deepcopy(statements), dict(names)
    for node in ast.walk(ast.Module(statements, [])):
        if isinstance(node, ast.For | ast.While):
            node.body.insert(0, ast.parse("fuel()").body[0])
    exec(_compile(statements), names)
    return names


SWAPS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.FloorDiv: [ast.Mult],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.Eq],
    ast.Eq: [ast.NotEq, ast.GtE, ast.LtE],
    ast.NotEq: [ast.Eq, ast.Gt],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}


def mutations(solution):
    """Each node between the markers, with each thing that could stand in its place."""
    return [
        (node, other)
        for statement in solution.cell[:-1]
        for node in ast.walk(statement)
        if getattr(node, "lineno", None) in solution.lines
        for other in _slips(node)
    ]


def _slips(node):
    def but(**fields):
        return type(node)(**{**dict(ast.iter_fields(node)), **fields})

    if isinstance(node, ast.stmt):
        yield ast.Pass()
    if isinstance(node, ast.BinOp | ast.AugAssign | ast.BoolOp):
        yield from (but(op=op()) for op in SWAPS.get(type(node.op), []))
    if isinstance(node, ast.AugAssign):
        yield ast.Assign([node.target], node.value)
    if isinstance(node, ast.Compare):
        yield from (but(ops=[op(), *node.ops[1:]]) for op in SWAPS.get(type(node.ops[0]), []))
    if isinstance(node, ast.UnaryOp):
        yield node.operand
    if isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield ast.Constant(not node.value)
    elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        yield from (ast.Constant(node.value + by) for by in (1, -1))


def mutated(solution, node, other):
    return copy.deepcopy(solution.cell, {id(node): other})

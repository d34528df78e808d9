"""A cell as a list of statements, each with the global names that it reads and writes."""

import ast
import re
import symtable
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from IPython.core.inputtransformer2 import TransformerManager

# These magics only wrap ordinary code, which may be an answer.
_WRAPPER = re.compile(r"^([ \t]*)(?:%%(?:time|capture)\b.*|%time +)", re.M)
_OPAQUE = re.compile(r"import \*$|^get_ipython\(\)\.run_\w+_magic\('(writefile|file|run)'")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)


@dataclass(frozen=True, eq=False)
class Statement:
    node: ast.stmt
    code: str  # in a standard layout and without comments, so that two can be compared
    cell: int  # counted from 1
    defines: frozenset[str]
    changes: frozenset[str]  # in place, as in x[0] = 1 or x.append(1)
    lends: frozenset[str]  # to a call, which might change them
    reads: frozenset[str]
    reads_later: frozenset[str]  # inside functions, when they are called

    @property
    def writes(self) -> frozenset[str]:
        return self.defines | self.changes

    @property
    def replaces(self) -> frozenset[str]:
        """The names whose earlier values are sure to be gone."""
        certain = isinstance(self.node, (ast.Assign, *_DEFINITIONS, *_IMPORTS))
        return self.defines if certain else frozenset()

    @property
    def is_opaque(self) -> bool:
        """Whether later code may depend on it without sharing a name with it."""
        return bool(_OPAQUE.search(self.code))

    @property
    def call(self) -> ast.Call | None:
        """The call, if that is all there is to the statement."""
        value = self.node.value if isinstance(self.node, ast.Expr) else None
        return value if isinstance(value, ast.Call) else None

    def calls(self, *functions: str) -> bool:
        return self.call is not None and getattr(self.call.func, "id", None) in functions


def parse(source: str, cell: int) -> list[Statement]:
    """Raises SyntaxError where Jupyter would."""
    # IPython drops leading blank lines, which would shift the line numbers.
    source = _WRAPPER.sub(r"\1", source)
    padding = "\n" * re.findall(r"\A\s*", source)[0].count("\n")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(padding + TransformerManager().transform_cell(source))
            return [_describe(node, cell) for node in tree.body]
    except SyntaxError:
        raise
    except Exception as error:  # null bytes, brackets nested too deep, and the like
        raise SyntaxError(str(error)) from error


def imported(statements: Iterable[Statement]) -> set[str]:
    return {name for s in statements if isinstance(s.node, _IMPORTS) for name in s.defines}


def reached(names: Iterable[str], statements: Sequence[Statement]) -> set[str]:
    """The names, and all that the functions among them read when called."""
    found, size = set(names), -1
    while size < (size := len(found)):
        found.update(*(s.reads_later for s in statements if s.reads_later and s.writes & found))
    return found


class _Generators(ast.NodeTransformer):
    """From Python 3.12, `symtable` takes a comprehension's variables for the enclosing scope's."""

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp) -> ast.AST:
        return self.generic_visit(ast.GeneratorExp(node.elt, node.generators))

    visit_SetComp = visit_ListComp

    def visit_DictComp(self, node: ast.DictComp) -> ast.AST:
        pair = ast.Tuple([node.key, node.value], ast.Load())
        return self.generic_visit(ast.GeneratorExp(pair, node.generators))


def _describe(node: ast.stmt, cell: int) -> Statement:
    code = ast.unparse(node)
    table = symtable.symtable(ast.unparse(_Generators().visit(ast.parse(code))), "cell", "exec")
    defines = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
    reads = {s.get_name() for s in table.get_symbols() if s.is_referenced()}
    later = set(_inner_globals(table))
    changed: list[ast.AST] = []
    lent: list[ast.AST] = []
    set_first: dict[str, bool] = {}
    for part in _outside_functions(node):
        match part:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                changed.append(part)
            case ast.AugAssign(target=ast.Name(name)):
                reads.add(name)
                set_first.setdefault(name, False)
            case ast.Name(name, context):
                set_first.setdefault(name, isinstance(context, ast.Store))
            case ast.Expr(ast.Call(ast.Attribute(owner), arguments)):
                changed.append(owner)
                lent += arguments
            case ast.Call(ast.Attribute(ast.Name() as owner)):
                lent.append(owner)
            case ast.Call(ast.Name(function), arguments) if function not in ("print", "len"):
                lent += [argument for argument in arguments if isinstance(argument, ast.Name)]
    if not isinstance(node, _DEFINITIONS):
        reads |= later  # a comprehension or a lambda may run at once
    reads -= {name for name in set_first if set_first[name]}  # such as a loop's own variables
    names = defines, _roots(changed), _roots(lent), reads, later
    return Statement(node, code, cell, *map(frozenset, names))


def _inner_globals(table: symtable.SymbolTable) -> Iterator[str]:
    for child in table.get_children():
        yield from (symbol.get_name() for symbol in child.get_symbols() if symbol.is_global())
        yield from _inner_globals(child)


def _outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    """The parts that run now, with each value before the name that it is given."""
    if not isinstance(node, (*_DEFINITIONS, ast.Lambda)):
        yield node
        children = (
            [node.iter] if isinstance(node, ast.comprehension) else ast.iter_child_nodes(node)
        )
        first = getattr(node, "iter", None) or getattr(node, "value", None)
        for child in sorted(children, key=lambda child: child is not first):
            yield from _outside_functions(child)


def _roots(nodes: list[ast.AST]) -> set[str]:
    """The x of each x.a[0]."""
    roots = set()
    for node in nodes:
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            roots.add(node.id)
    return roots

"""Which cells of a notebook would change their result if a learner went back and ran them again."""

import ast
from collections import defaultdict

from IPython.core.inputtransformer2 import TransformerManager

from fmlearn.teach import markers

CHANGES_ITS_OBJECT = {"append", "extend", "fit", "fit_epochs", "pop", "set_params", "update"}


class Names(ast.NodeVisitor):
    """The global names that a cell binds, changes and needs, found in the order that it runs."""

    def __init__(self, source):
        self.bound, self.changed, self.imported, self.generators = set(), set(), set(), set()
        self.needed = set()  # read before the cell binds them, or whenever a function is called
        self.parameters = set()  # of its top-level functions
        self._scopes, self._in_function = [], False
        self.visit(ast.parse(TransformerManager().transform_cell(source)))

    def visit_Name(self, node):
        if not isinstance(node.ctx, ast.Load):
            self._bind(node.id)
        elif self._is_global(node.id) and (self._in_function or node.id not in self.bound):
            self.needed.add(node.id)

    def visit_alias(self, node):
        name = (node.asname or node.name).split(".")[0]
        self._bind(name)
        self.imported.add(name)

    def visit_Assign(self, node):
        self._visit(node.value, *node.targets)
        if not self._scopes and ast.unparse(getattr(node.value, "func", node)).endswith("_rng"):
            self.generators.add(ast.unparse(node.targets[0]))

    def visit_AugAssign(self, node):
        self._visit(node.value, ast.parse(ast.unparse(node.target)), node.target)

    def visit_For(self, node):
        self._visit(node.iter, node.target, *node.body, *node.orelse)

    def visit_Attribute(self, node):
        if isinstance(node.ctx, ast.Store) or getattr(node, "attr", "") in CHANGES_ITS_OBJECT:
            owner = node.value
            while isinstance(owner, ast.Attribute | ast.Subscript):
                owner = owner.value
            if isinstance(owner, ast.Name) and self._is_global(owner.id):
                self.changed.add(owner.id)
        self.generic_visit(node)

    visit_Subscript = visit_Attribute

    def visit_FunctionDef(self, node):
        self._visit(*node.decorator_list, node.args)
        self._bind(node.name)
        if not self._scopes:
            self.parameters |= _parameters(node)
        outside, self._in_function = self._in_function, True
        self._visit_within(_parameters(node) | _targets(node), *node.body)
        self._in_function = outside

    def visit_ClassDef(self, node):
        self._visit(*node.decorator_list, *node.bases)
        self._bind(node.name)
        self._visit_within(set(), *node.body)

    def visit_Lambda(self, node):
        self.visit(node.args)
        self._visit_within(_parameters(node), node.body)

    def visit_ListComp(self, node):
        self.visit(node.generators[0].iter)
        self._visit_within(_targets(node), *ast.iter_child_nodes(node))

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def _visit(self, *nodes):
        for node in nodes:
            self.visit(node)

    def _visit_within(self, local_names, *nodes):
        self._scopes.append(local_names)
        self._visit(*nodes)
        self._scopes.pop()

    def _bind(self, name):
        (self._scopes[-1] if self._scopes else self.bound).add(name)

    def _is_global(self, name):
        return not any(name in scope for scope in self._scopes)


def _parameters(function):
    return {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}


def _targets(scope):
    names = (node for node in ast.walk(scope) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def faults(notebook):
    """A sentence for each name that a cell cannot rely on. Cells are numbered from 0."""
    sources = {n: cell.source for n, cell in enumerate(notebook.cells) if cell.cell_type == "code"}
    cells = {n: Names(source) for n, source in sources.items()}
    modules = set().union(*(cell.imported for cell in cells.values()))
    writers, users, invited = defaultdict(list), defaultdict(list), {}
    for n, cell in cells.items():
        repeated_imports = cell.imported & set(writers)
        for name in (cell.bound - repeated_imports) | (cell.changed - modules):
            writers[name].append(n)
        for name in cell.needed:
            users[name].append(n)
        if markers.has_solution(sources[n]):
            # A learner tries a function by setting its parameters, and works with names like ours.
            given = Names(markers.blank(sources[n], is_code=True))
            invited |= dict.fromkeys(given.parameters | (cell.bound - given.bound), n)

    found = []
    for name in sorted(users.keys() & writers.keys()):
        first, *later = writers[name]
        others = [n for n in users[name] if n != invited.get(name)]
        if later:
            found.append(f"cells {users[name]} need `{name}`, which cells {writers[name]} all set")
        elif name in invited and others:
            found.append(
                f"cells {others} need `{name}`, which the exercise in cell {invited[name]}"
                " invites the learner to set"
            )
        elif name in cells[first].generators:
            found.append(f"cells {users[name]} draw on cell {first}'s `{name}`: seed their own")
    return found

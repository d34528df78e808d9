"""The learner's own module: its text, and a way to save it that loses nothing."""

import ast
import hashlib
import inspect
import itertools
import sys
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from numba.extending import is_jitted

from fmlearn.teach import markers
from fmlearn.teach.projects.reach import is_own, names_in, package_of, plain

_STAMP = "# This file is yours. Once you edit it, the notebook leaves it alone. Checksum: "


def source_of(function: Any) -> str:
    return markers.unfenced(textwrap.dedent(inspect.getsource(plain(function)))).strip()


def module_text(title: str, names: Iterable[str], notebook: Mapping[str, Any]) -> str:
    """A module with these names of the notebook, and all that they need, each before its use."""
    imports, definitions, seen = set[str](), list[str](), set[str]()

    def add(name: str) -> None:
        if name in seen or name not in notebook:
            return
        seen.add(name)
        value = notebook[name]
        if not is_own(value, notebook):
            if package_of(value):
                imports.add(_import(name, value))
            else:
                definitions.append(f"{name} = {value!r}")
            return
        source = source_of(value)
        for used in names_in(compile(source, name, "exec"), "LOAD_GLOBAL", "LOAD_NAME"):
            add(used)
        inner = plain(value).__name__
        if is_jitted(value) and not source.startswith("@"):  # as in fast = numba.njit(slow)
            imports.add("import numba")
            source += f"\n\n\n{name} = numba.njit({inner})"
        elif inner not in (name, "<lambda>"):
            source += f"\n\n\n{name} = {inner}"
        definitions.append(source)

    for name in names:
        add(name)
    head = "\n".join([f'"""{title}"""\n', *sorted(imports)])
    return "\n\n\n".join([head, *definitions]) + "\n"


def _import(name: str, value: Any) -> str:
    if inspect.ismodule(value):
        line = f"import {value.__name__}"
    else:
        package = sys.modules[str(package_of(value))]
        public = getattr(package, value.__name__, None) is value
        line = f"from {package.__name__ if public else value.__module__} import {value.__name__}"
    return line if name == value.__name__ else f"{line} as {name}"


def save(text: str, wanted: Path) -> Path:
    """Write the module to `wanted` or, if that would lose anything, beside it. Returns where."""
    others = (wanted.with_stem(f"{wanted.stem}_{n}") for n in itertools.count(2))
    path = next(path for path in itertools.chain([wanted], others) if _may_replace(path, text))
    draft = path.with_suffix(".part")  # a full disk must not leave half a module
    draft.write_text(f"{_STAMP}{_checksum(text)}\n{text}", encoding="utf-8")
    return draft.replace(path)


def _may_replace(path: Path, text: str) -> bool:
    """Only a file that is as it was written, and that defines nothing that the new one lacks."""
    if not path.exists():
        return True
    stamp, _, old = path.read_text("utf-8", errors="replace").partition("\n")
    return stamp == _STAMP + _checksum(old) and _defined(old) <= _defined(text)


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _defined(text: str) -> set[str]:
    body = ast.parse(text).body
    functions = {node.name for node in body if isinstance(node, ast.FunctionDef)}
    return functions | {ast.unparse(node.targets[0]) for node in body if type(node) is ast.Assign}

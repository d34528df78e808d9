"""What a learner's function takes from the notebook around it, and a copy that takes less."""

import dis
import inspect
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any

import numba
from numba.extending import is_jitted

Function = Callable[..., Any]
ALLOWED = {"numpy", "numba", *sys.stdlib_module_names}


def plain(function: Any) -> Any:
    """The Python function inside a compiled one. Anything else is returned as it is."""
    return function.py_func if is_jitted(function) else function


def is_own(value: Any, notebook: Mapping[str, Any]) -> bool:
    """Whether this is a function that was written in the notebook."""
    return inspect.isfunction(plain(value)) and plain(value).__globals__ is notebook


def package_of(value: Any) -> str | None:
    """The package that a module or a callable comes from. Data come from none."""
    if inspect.ismodule(value):
        return value.__name__.split(".")[0]
    if callable(value):
        return (getattr(value, "__module__", None) or type(value).__module__).split(".")[0]
    return None


def names_in(code: CodeType, *operations: str) -> Iterator[str]:
    """The names on which the code, or any code nested in it, does one of these operations."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in operations)
    for nested in code.co_consts:
        if isinstance(nested, CodeType):
            yield from names_in(nested, *operations)


def mentions(function: Function, stop_at: Collection[str] = ()) -> list[str]:
    """The global names that a function reads, itself or through the learner's other functions."""
    notebook, found, unread = plain(function).__globals__, [], [function]
    while unread:
        for name in names_in(plain(unread.pop()).__code__, "LOAD_GLOBAL"):
            if name not in found:
                found.append(name)
                if is_own(notebook.get(name), notebook) and name not in stop_at:
                    unread.append(notebook[name])
    return found


def uses(function: Function, stop_at: Collection[str] = ()) -> dict[str, Any]:
    """What the notebook holds under those names."""
    notebook = plain(function).__globals__
    return {name: notebook[name] for name in mentions(function, stop_at) if name in notebook}


def borrowing(function: Function, stages: Collection[str]) -> str | None:
    """An objection, if the function could not be moved into a module of the learner's own."""
    notebook = plain(function).__globals__
    used = {name: v for name, v in uses(function, stages).items() if name not in stages}
    own = [function, *(value for value in used.values() if is_own(value, notebook))]
    packages = {name: package_of(v) for name, v in used.items() if not is_own(v, notebook)}
    for helper in own:
        for name in names_in(plain(helper).__code__, "IMPORT_NAME"):
            packages[name] = name.split(".")[0]
    for name, package in packages.items():
        if package is None and not (name.isupper() and _is_literal(used[name])):
            return (
                f"your function reads `{name}`, which is a variable of the notebook and not one of"
                " its arguments. Is that a slip? A constant of your own needs a name in CAPITALS."
            )
        if package is not None and package not in ALLOWED:
            return (
                f"your function uses `{name}`. Your library may use only NumPy, numba, Python's"
                " standard library, and plain functions that you write in this notebook."
            )
    return None


def _is_literal(value: Any) -> bool:
    if isinstance(value, dict):
        return _is_literal(list(value.items()))
    if isinstance(value, tuple | list):
        return all(map(_is_literal, value))
    return isinstance(value, int | float | str)


def alone(function: Function, stand_ins: Mapping[str, Function], compiled: bool = False) -> Any:
    """A copy of the function and its helpers that calls `stand_ins` in place of the other stages.

    The copy is plain Python or, where the original was compiled, compiled with bounds checks.
    """
    notebook = plain(function).__globals__
    names = {name: notebook[name] for name in ("__name__", "__builtins__")}
    names |= uses(function, stand_ins)

    def copied(original: Function) -> Any:
        inner = plain(original)
        copy = FunctionType(inner.__code__, names, None, inner.__defaults__, inner.__closure__)
        copy.__kwdefaults__ = inner.__kwdefaults__
        return numba.njit(boundscheck=True)(copy) if compiled and is_jitted(original) else copy

    names |= {name: copied(value) for name, value in names.items() if is_own(value, notebook)}
    names |= stand_ins
    return copied(function)


def forget_machine_code(function: Function, name: str) -> None:
    """Have the function and its callers compiled afresh: numba keeps the helpers that it first met.

    Otherwise a learner could mend a stage, pass its check, and go on training with the old version.
    """
    notebook = plain(function).__globals__
    for key, value in list(notebook.items()):
        is_compiled = is_jitted(value) and is_own(value, notebook) and value.signatures
        if is_compiled and (key == name or name in mentions(value)):
            notebook[key] = numba.jit(**value.targetoptions)(value.py_func)

"""The rules that an exercise can state, each as a function for `Exercise.rules`.

`arguments(n)` makes a tuple of arguments of size n.
"""

import copy
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from fmlearn.teach.growth import lines_run, operations, peak_bytes, processor_seconds
from fmlearn.teach.marking import Function, Rule

Arguments = Callable[[int], tuple[Any, ...]]

RIGHT_BUT = "the values are right, but"


def without_calling(*names: str, on: Arguments) -> Rule:
    """The answer reaches none of these functions, under any name or through any helper."""

    def rule(answer: Function) -> str | None:
        reached = lines_run(_uncompiled(answer), *on(3))
        called = [name for name in names if name in reached]
        return f"{RIGHT_BUT} you were to do it without calling `{called[0]}`." if called else None

    return rule


def no_loop(arguments: Arguments) -> Rule:
    """A larger case runs no more lines of Python."""

    def rule(answer: Function) -> str | None:
        if _runs_more_lines(_uncompiled(answer), arguments(8), arguments(64)):
            return f"{RIGHT_BUT} there is a loop, in your function or in one that it calls."
        return None

    return rule


def no_table(arguments: Arguments) -> Rule:
    """The answer never holds an n × n table."""

    def rule(answer: Function) -> str | None:
        if _holds_table(_uncompiled(answer), arguments):
            return f"{RIGHT_BUT} you build the whole table of pairs."
        return None

    return rule


def linear_time(arguments: Arguments) -> Rule:
    """The arithmetic grows in step with n."""

    def rule(answer: Function) -> str | None:
        how = _outgrows(_uncompiled(answer), arguments)
        return how and f"{RIGHT_BUT} the cost is quadratic or worse: {how}. Visit no pairs."

    return rule


def skips_unused(arguments: Arguments) -> Rule:
    """One sparse row costs the same, however many features n the model has."""

    def rule(answer: Function) -> str | None:
        answer, n = _uncompiled(answer), 20_000
        few, many = (operations(answer, *arguments(size)) for size in (20, 200))
        if (few and many and many > few) or _runs_more_lines(answer, arguments(20), arguments(200)):
            return f"{RIGHT_BUT} you work through all n features, not only those of the row."
        if peak_bytes(answer, *arguments(n)) > peak_bytes(answer, *arguments(20)) + n / 2:
            return f"{RIGHT_BUT} you build or copy an array over all n features, which costs O(n)."
        return None

    return rule


def _uncompiled(answer: Function) -> Function:
    """The answer, and the helpers beside it, as plain Python: machine code cannot be watched."""
    answer = getattr(answer, "py_func", answer)
    notebook, names = getattr(answer, "__globals__", {}), dict[str, Any]()

    def plain(value: Any) -> Any:
        f = getattr(value, "py_func", value) if callable(value) else value
        if not isinstance(f, FunctionType) or f.__globals__ is not notebook:
            return f
        twin = FunctionType(f.__code__, names, f.__name__, f.__defaults__, f.__closure__)
        twin.__kwdefaults__ = f.__kwdefaults__
        return twin

    names.update({name: plain(value) for name, value in notebook.items()})
    return plain(answer)


def _runs_more_lines(answer: Function, small: tuple[Any, ...], large: tuple[Any, ...]) -> bool:
    answer(*copy.deepcopy(small))  # a first call may import, or compile
    return lines_run(answer, *large).total() > lines_run(answer, *small).total() + 20


def _holds_table(answer: Function, arguments: Arguments, n: int = 1000) -> bool:
    answer(*arguments(8))
    return peak_bytes(answer, *arguments(n)) > 2 * n * n  # a quarter of a table of float64


def _outgrows(answer: Function, arguments: Arguments) -> str | None:
    few, many = (operations(answer, *arguments(n)) for n in (16, 64))
    if few and many:
        growth = f"4 times the features take {many / few:.0f} times the arithmetic"
        return growth if many > 7 * few else None
    few, many = (lines_run(answer, *arguments(n)).total() for n in (16, 64))
    if many > 7 * few:
        return f"4 times the features take {many / few:.0f} times the steps"
    if _holds_table(answer, arguments):
        return "it takes the memory of an n × n table"
    return _too_slow(answer, arguments)


def _too_slow(answer: Function, arguments: Arguments) -> str | None:
    """The last resort, for arithmetic that cannot be counted.

    Each feature may cost many times what it did in a small case, or a turn of a Python loop does.
    """
    ones = np.ones(100_000)
    turn = processor_seconds(lambda: [a * a + a**2 for a in ones]) / len(ones)
    each = max(50 * turn, 6 * processor_seconds(answer, *arguments(256)) / 256)
    for n in (2**power for power in range(9, 18)):  # so a quadratic answer is stopped early
        if all(processor_seconds(answer, *arguments(n)) > 0.05 + each * n for _ in range(2)):
            return f"at n = {n:,} it is far slower than a plain loop over the features"
    return None

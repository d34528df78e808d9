"""What several projects ask of an answer, besides the right numbers."""

import contextlib
import copy
import inspect
import itertools
from collections.abc import Callable, Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np

from fmlearn.teach.growth import lines_run, processor_seconds
from fmlearn.teach.marking import Function, Rule
from fmlearn.teach.projects.guard import Fault
from fmlearn.teach.projects.reach import is_own, names_in, uses

SIZES = [(300, 10_000), (2000, 100_000), (8000, 200_000)]  # a very slow answer fails on the first
_MATRIX_PRODUCTS = set(names_in(compile("a @= a @ a", "", "exec"), "BINARY_OP"))


def costs_add(arguments: Callable[[int, int], tuple[Any, ...]], objection: str) -> Rule:
    """On `arguments(rows, table)`, the cost is that of the rows plus the table, not their product.

    The answer is compared only with itself, so the speed of the machine does not matter.
    """

    def rule(answer: Function) -> str | None:
        def seconds(rows: int, table: int) -> float:
            return processor_seconds(answer, *arguments(rows, table))

        for rows, table in SIZES:
            limit = 0.03 + 3 * (seconds(rows, 10) + seconds(10, table))
            if all(seconds(rows, table) > limit for _ in range(2)):
                return f"the values are right, but the cost is quadratic: {objection}"
        return None

    return rule


def grows_linearly(arguments: Callable[[int], tuple[Any, ...]], objection: str) -> Rule:
    """On `arguments(rows)`, a row costs about the same among many as among a few."""

    def rule(answer: Function) -> str | None:
        each = processor_seconds(answer, *arguments(300)) / 300
        for rows in (3000, 10_000, 30_000):
            limit = 0.1 + 3 * each * rows
            if all(processor_seconds(answer, *arguments(rows)) > limit for _ in range(2)):
                return f"the values are right, but the cost is quadratic: {objection}"
        return None

    return rule


def few_lines(arguments: Callable[[], tuple[Any, ...]], most: int, objection: str) -> Rule:
    """On `arguments()`, the answer runs at most so many lines of Python."""

    def rule(answer: Function) -> str | None:
        answer(*arguments())  # a first call may import
        is_slow = lines_run(answer, *arguments()).total() > most
        return f"the values are right, but {objection}" if is_slow else None

    return rule


def without_scipy(answer: Function) -> str | None:
    """A rule for a compiled stage. With SciPy here, only the exported module would fail."""
    helpers = [value for value in uses(answer).values() if is_own(value, answer.__globals__)]
    for function in [answer, *helpers]:
        used = set(names_in(function.__code__, "BINARY_OP", "LOAD_ATTR", "LOAD_METHOD"))
        if used & {*_MATRIX_PRODUCTS, "dot", "vdot", "linalg"}:
            return (
                "the values are right, but numba hands `@`, `np.dot` and `np.linalg` to SciPy,"
                " which your module would then need. Use a loop, or `np.sum(a * b)`."
            )
    return None


def snapshots(run: Any, n: int, statement: str, unit: str) -> list[Any]:
    """Copies of the n things that a learner's generator should yield, each as it was then."""
    yielded = itertools.islice(run, n + 1) if isinstance(run, Iterator) else ()
    copies = [copy.deepcopy(value) for value in yielded]
    if len(copies) != n:
        raise Fault(f"it should `{statement}` once after each {unit}.")
    return copies


@contextlib.contextmanager
def calls_to(answer: Function, name: str) -> Iterator[list[dict[str, Any]]]:
    """Copies of the arguments, by name, of each call that a rule's answer makes to a stage."""
    stand_in, calls = answer.__globals__[name], []

    def recorded(*arguments: Any, **keywords: Any) -> Any:
        bound = inspect.signature(stand_in).bind(*arguments, **keywords)
        calls.append(copy.deepcopy(dict(bound.arguments)))
        return stand_in(*arguments, **keywords)

    answer.__globals__[name] = recorded
    try:
        yield calls
    finally:
        answer.__globals__[name] = stand_in


def from_rng(first: Any, again: Any, other: Any) -> str | None:
    """An objection, unless arrays drawn with one seed recur with it, and with no other."""
    for drawn, same_seed, other_seed in zip(first, again, other):
        if not np.array_equal(drawn, same_seed) or np.array_equal(drawn, other_seed):
            return "draw from the `rng` that you are given, so that a seed decides the result."
    return None


def require_settings(
    settings: Any, called: str = "SETTINGS", /, **ranges: tuple[float, float]
) -> None:
    """A milestone's settings are a dictionary of these numbers, whole ones if the range is."""
    if not isinstance(settings, dict) or set(settings) != set(ranges):
        raise Fault(f"{called} should be a dictionary with the keys {list(ranges)}.")
    for name, (low, high) in ranges.items():
        kind, wanted = (Integral, "whole number") if isinstance(high, int) else (Real, "number")
        if not (isinstance(settings[name], kind) and low <= settings[name] <= high):
            raise Fault(f"{called}[{name!r}] should be a {wanted} from {low:g} to {high:g}.")

"""The two kinds of check in a project: a stage, marked alone, and a milestone, for all together."""

import functools
import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numba
from numba.extending import is_jitted

from fmlearn.teach import exercises
from fmlearn.teach.comparing import form_fault, same
from fmlearn.teach.marking import Exercise, Verdict
from fmlearn.teach.projects.demands import without_scipy
from fmlearn.teach.projects.guard import Fault, explained, time_limit
from fmlearn.teach.projects.reach import (
    Function,
    alone,
    borrowing,
    forget_machine_code,
    mentions,
    plain,
    uses,
)

SMALL_CASE, LARGE_CASE, REAL_RATINGS = 2, 10, 30  # seconds of processor time
UNANSWERED = Verdict("unanswered", "not answered yet.")

_verdicts: dict[tuple[Any, ...], Verdict] = {}  # so that a slider need not mark anything again


@dataclass(frozen=True, kw_only=True)
class Stage(Exercise):
    """The function `name` of the learner's library. `oracle` stands in for it in other stages.

    With a `case`, the answer must agree with the oracle, in its `in_place` arguments too. Where
    many results are right there is no case, and the `rules` are the whole check. The answer must
    use the stages that it `calls`, and may have to be `compiled` by numba.
    """

    number: int
    name: str
    calls: Sequence[str] = ()
    compiled: bool = False
    constants: Sequence[str] = ()  # that its callers need, so they are exported with it

    def mark(self, answer: Any, seed: int | None = None) -> Verdict:
        if not inspect.isfunction(plain(answer)):
            return Verdict("failed", f"check needs your function `{self.name}` itself.")
        forget_machine_code(answer, self.name)
        verdict = _verdicts[self._version(answer)] = _verdict(lambda: self._try(answer, seed))
        return verdict

    def status(self, notebook: Mapping[str, Any]) -> str:
        """How the notebook's present answer fares. It is marked only if it has changed."""
        answer = notebook.get(self.name)
        if not inspect.isfunction(plain(answer)):
            return "unanswered"
        return (_verdicts.get(self._version(answer)) or self.mark(answer)).status

    def _version(self, answer: Any) -> tuple[Any, ...]:
        others = self._others()
        used = [value for name, value in uses(answer, others).items() if name not in others]
        return self.id, *map(_identity, [answer, *used])

    def _others(self) -> dict[str, "Stage"]:
        return {stage.name: stage for stage in stages_of(self.id[:2]) if stage.id != self.id}

    def _try(self, answer: Any, seed: int | None) -> Verdict:
        others = self._others()
        if objection := borrowing(answer, others):
            raise Fault(objection)
        uncalled = [name for name in self.calls if name not in mentions(answer, others)]
        if uncalled and "NotImplementedError" not in mentions(answer, others):
            raise Fault(f"build on your earlier work: `{self.name}` should call `{uncalled[0]}`.")
        # Plain Python first: there a wrong index is an error, and a loop can be stopped.
        function = alone(answer, {name: stage.oracle for name, stage in others.items()})
        verdict = self._compare(function, seed)
        if verdict.status != "passed":
            return verdict
        for rule in [*self.rules, without_scipy] if self.compiled else self.rules:
            with explained(function.__globals__), time_limit(function.__globals__, LARGE_CASE):
                if objection := rule(function):
                    raise Fault(objection)
        if not self.compiled:
            return verdict
        if not is_jitted(answer):
            raise Fault("it is right as plain Python. Now put @numba.njit above its `def`.")
        stand_ins = {name: _jit(stage.oracle) for name, stage in others.items()}
        verdict = self._compare(alone(answer, stand_ins, compiled=True), seed)
        return verdict._replace(message=f"compiled, {verdict.message}")

    def _compare(self, function: Any, seed: int | None) -> Verdict:
        notebook = plain(function).__globals__

        def guarded(*arguments: Any) -> Any:
            with explained(notebook):
                if is_jitted(function):
                    return function(*arguments)
                with time_limit(notebook, SMALL_CASE):
                    return function(*arguments)

        if self.case is None:
            return Verdict("passed", "right on every case.")
        return Exercise.mark(self._exercise, self._watched(guarded), seed)

    def _diagnosis(self, answer: Function, actual: Any, expected: Any) -> str:
        """A model has many parts, so name those that differ."""
        if not isinstance(expected, Mapping | tuple) or form_fault(actual, expected, ""):
            return super()._diagnosis(answer, actual, expected)
        wrong = ", ".join(_differing(actual, expected, self.tolerance, "the result"))
        return self._usual_mistake(answer) or f"Look at {wrong}."

    @functools.cached_property
    def _exercise(self) -> Exercise:
        mistakes = {message: self._watched(wrong) for message, wrong in self.mistakes.items()}
        return replace(self, oracle=self._watched(self.oracle), mistakes=mistakes, rules=())

    def _watched(self, function: Function) -> Function:
        """The function, made to return the arguments that it is to change as well as its result."""
        signature = inspect.signature(self.oracle)
        names = list(signature.parameters)

        def watched(*arguments: Any) -> Any:
            result = function(*arguments)
            changed = {name: arguments[names.index(name)] for name in self.in_place}
            if signature.return_annotation is None:
                return changed
            return {"returned": result} | changed if changed and result is not None else result

        return watched


@dataclass(frozen=True, kw_only=True)
class Milestone(Exercise):
    """The answer is a tuple of the notebook's `names`, and `oracle(*answer)` gives the verdict.

    Nothing stands in here: every stage that the answer needs must have passed.
    """

    names: Sequence[str]

    def mark(self, answer: Any, seed: int | None = None) -> Verdict:
        parts = answer if isinstance(answer, tuple) else ()
        functions = [part for part in parts if inspect.isfunction(plain(part))]
        if len(parts) != len(self.names) or not functions:
            return Verdict("failed", f"check needs ({', '.join(self.names)}).")
        if any(part is ... for part in parts):
            return UNANSWERED
        verdict = _verdict(lambda: self._try(parts, functions))
        _verdicts[self._version(parts)] = verdict
        return verdict

    def status(self, notebook: Mapping[str, Any]) -> str:
        parts = tuple(notebook.get(name, ...) for name in self.names)
        return (_verdicts.get(self._version(parts)) or self.mark(parts)).status

    def _version(self, parts: tuple[Any, ...]) -> tuple[Any, ...]:
        used = [v for part in parts if inspect.isfunction(plain(part)) for v in uses(part).values()]
        return self.id, *map(_identity, [*parts, *used])

    def _try(self, parts: tuple[Any, ...], functions: list[Function]) -> Verdict:
        project, notebook = self.id[:2], plain(functions[0]).__globals__
        if stages := unfinished(project, functions):
            return Verdict("unanswered", f"not answered yet. {waiting_for(stages)}")
        for function in functions:
            if objection := borrowing(function, [stage.name for stage in stages_of(project)]):
                raise Fault(objection)
        with explained(notebook), time_limit(notebook, REAL_RATINGS):
            return self.oracle(*parts)


def stages_of(project: str) -> list[Stage]:
    return [stage for stage in exercises.of_lesson(project) if isinstance(stage, Stage)]


def unfinished(project: str, functions: Sequence[Function]) -> list[Stage]:
    """The stages that these functions are, or call, or should call, and that have not passed."""
    notebook, stages = plain(functions[0]).__globals__, stages_of(project)
    needed = {stage.name for stage in stages if notebook.get(stage.name) in functions}
    needed.update(*map(mentions, functions))
    for stage in reversed(stages):  # a stage calls only earlier ones
        if stage.name in needed:
            needed.update(stage.calls)
    return [s for s in stages if s.name in needed and s.status(notebook) != "passed"]


def waiting_for(stages: Sequence[Stage]) -> str:
    groups = itertools.groupby(stages, lambda stage: stage.number)
    named = (f"stage {n} ({', '.join(stage.name for stage in group)})" for n, group in groups)
    return f"Waiting for {', '.join(named)}."


def _differing(actual: Any, expected: Any, tolerance: float, name: str) -> Iterator[str]:
    if isinstance(expected, Mapping):
        for key in expected:
            yield from _differing(actual[key], expected[key], tolerance, repr(key))
    elif isinstance(expected, tuple):
        for n, pair in enumerate(zip(actual, expected), 1):
            yield from _differing(*pair, tolerance, f"part {n} of {name}")
    elif not same(actual, expected, tolerance):
        yield name


def _identity(value: Any) -> Any:
    """What stays the same when a cell is run again unchanged."""
    if not inspect.isfunction(inner := plain(value)):
        return repr(value)
    bound = inner.__defaults__, inner.__kwdefaults__, inner.__closure__
    return inner.__code__, is_jitted(value), repr(bound)


def _verdict(attempt: Callable[[], Verdict]) -> Verdict:
    try:
        return attempt()
    except NotImplementedError:
        return UNANSWERED
    except Fault as fault:
        return Verdict("failed", str(fault))


@functools.cache
def _jit(oracle: Function) -> Function:
    return numba.njit(boundscheck=True)(oracle)

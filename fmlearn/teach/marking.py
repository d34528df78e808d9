"""Marking an answer: run it beside an oracle, and explain any difference."""

import copy
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from fmlearn.reference.gradient_check import likely_slip
from fmlearn.teach.comparing import changed, form_fault, in_form_of, is_numeric, leaves, same
from fmlearn.teach.showing import entries, raised, show

SIZES = (1, 2, 3, 4, 5, 6)
CASES_PER_SIZE = 8

Function = Callable[..., Any]
Case = dict[str, Any]
Rule = Callable[[Any], str | None]


class Verdict(NamedTuple):
    status: Literal["passed", "failed", "unanswered"]
    message: str


class Trial(NamedTuple):
    case: Case
    expected: Any


@dataclass(frozen=True)
class Exercise:
    """A function for the learner to write or, without `case`, a value for them to work out.

    oracle      gives the right result.
    case        `case(rng, size)` makes the arguments, by name and in order, for a size from 1 to 6.
    mistakes    maps a message to a function that makes that mistake.
    difficulty  is 1, 2 or 3: the number of stars that end the exercise's heading in the lesson.
    examples    are fixed cases, as tuples of arguments: the lesson's own, and the edges. A list
                becomes an array where `case` makes one.
    in_place    names the arguments that an answer may change. An exercise that has examples fails
                an answer that changes any other.
    rules       may each return an objection to an answer whose results are right.
    gradient    says that a result may well be out by a half or a sign.
    outcome     turns a result into what is compared, where several results are right.
    other_form  converts each argument to another type that an answer may be written for.
    """

    id: str
    oracle: Function
    case: Callable[[np.random.Generator, int], Case] | None = None
    hints: Sequence[str] = ()
    mistakes: Mapping[str, Function] = field(default_factory=dict)
    _: KW_ONLY
    difficulty: Literal[1, 2, 3] = 1
    examples: Sequence[tuple[Any, ...]] = ()
    in_place: Collection[str] = ()
    rules: Sequence[Rule] = ()
    gradient: bool = False
    outcome: Function | None = None
    other_form: Function | None = None
    tolerance: float = 1e-6

    def mark(self, answer: Any, seed: int | None = None) -> Verdict:
        """The verdict rests on the same cases every time. `seed` picks the failure to show."""
        if answer is ...:
            return Verdict("unanswered", "not answered yet.")
        try:
            fault = self._function_fault(answer, seed) if self.case else self._value_fault(answer)
            fault = fault or self._broken_rule(answer)
        except NotImplementedError as gap:
            return Verdict("unanswered", f"not answered yet.{_leftover(gap)}")
        if fault:
            return Verdict("failed", fault)
        return Verdict("passed", "right on every case." if self.case else "right.")

    @cached_property
    def _trials(self) -> list[Trial]:
        """Smallest first, so that a failure is easy to read."""
        if not self.case:
            return [self._trial({})]
        pattern = self.case(np.random.default_rng(0), 1)
        fixed = [self._trial(_named(example, pattern)) for example in self.examples]
        return sorted([*fixed, *self._random_trials(0)], key=lambda t: len(entries(t.case)))

    def _random_trials(self, seed: int) -> Iterator[Trial]:
        assert self.case
        rng = np.random.default_rng(seed)
        for size in np.repeat(SIZES, CASES_PER_SIZE):
            yield self._trial(self.case(rng, int(size)))

    def _trial(self, case: Case) -> Trial:
        return Trial(case, self._result(self.oracle, copy.deepcopy(case)))

    def _result(self, function: Function, arguments: Case) -> Any:
        """Call by position, since an answer may rename its arguments."""
        with np.errstate(all="ignore"):
            result = function(*arguments.values())
            if result is ...:
                raise NotImplementedError
            if isinstance(result, Iterator | ValuesView):
                result = list(result)
            return self.outcome(result) if self.outcome and result is not None else result

    def _value_fault(self, answer: Any) -> str | None:
        (trial,) = self._trials
        value = answer if self.outcome else in_form_of(answer, trial.expected)
        try:
            actual = self._result(lambda: value, {})
        except NotImplementedError:
            raise
        except Exception as error:
            return f"your answer does not work. {error}"
        if same(actual, trial.expected, self.tolerance):
            return None
        fault = form_fault(actual, trial.expected, "your answer") or f"{show(answer)} is not it."
        return f"{fault} {self._diagnosis(lambda: value, actual, trial.expected)}".strip()

    def _function_fault(self, answer: Any, seed: int | None) -> str | None:
        if not callable(answer):
            return (
                f"check needs the function itself, with no brackets after its name: got {answer!r}."
            )
        fault = self._first_fault(answer, self._trials)
        if fault and (convert := self.other_form):
            converted = self._first_fault(lambda *a: answer(*map(convert, a)), self._trials)
            fault = converted and fault
        if fault and seed is not None:
            return self._first_fault(answer, self._random_trials(seed)) or fault
        return fault

    def _first_fault(self, answer: Function, trials: Iterable[Trial]) -> str | None:
        for case, expected in trials:
            if fault := self._case_fault(answer, case, expected):
                return f"{fault}\nThe smallest case that failed:\n{entries(case)}"
        return None

    def _case_fault(self, answer: Function, case: Case, expected: Any) -> str | None:
        arguments = copy.deepcopy(case)
        try:
            actual = self._result(answer, arguments)
        except NotImplementedError:
            raise
        except Exception as error:
            return f"your function {raised(error)}\n{self._usual_mistake(answer)}".strip()
        if actual is None:
            return "your function returned nothing. Is a `return` missing?"
        for name in case if self.examples else ():
            if name not in self.in_place and changed(case[name], arguments[name]):
                return (
                    f"your function changes its argument `{name}`, which its caller still needs. "
                    f"`a = {name}` makes no copy, so `a += ...` or `a[j] = ...` changes `{name}` "
                    f"too. Use `{name}.copy()`, or `a = a + ...`."
                )
        if same(actual, expected, self.tolerance):
            return None
        fault = form_fault(actual, expected, "the result") or "the result differs."
        lead = f"{fault} {self._diagnosis(answer, actual, expected)}".strip()
        return f"{lead}\n{entries({'expected': expected, 'yours': actual})}"

    def _broken_rule(self, answer: Any) -> str | None:
        try:
            return next(filter(None, (rule(answer) for rule in self.rules)), None)
        except NotImplementedError:
            raise
        except Exception as error:
            return f"the small cases are right, but on a larger one your function {raised(error)}"

    def _diagnosis(self, answer: Function, actual: Any, expected: Any) -> str:
        if message := self._usual_mistake(answer):
            return message
        if form_fault(actual, expected, "") or self.outcome:
            return ""
        parts = leaves(actual, expected)
        part = next(n for n, (a, e) in enumerate(parts) if not same(a, e, self.tolerance))
        yours, target = parts[part]
        where = f"Look at part {part + 1} of {len(parts)}. " if len(parts) > 1 else ""
        if is_numeric(target) and np.isfinite(target).all() and not np.isfinite(yours).all():
            return where + "Yours holds NaN or infinity."
        return where + (self._slip(answer, part) if self.gradient else "")

    def _usual_mistake(self, answer: Function) -> str:
        """The message of a mistake that the answer agrees with on every case, or an empty one."""
        for message, mistake in self.mistakes.items():
            if all(self._agree(answer, mistake, case) for case, _ in self._trials):
                return message
        return ""

    def _agree(self, answer: Function, mistake: Function, case: Case) -> bool:
        yours, theirs = self._attempt(answer, case), self._attempt(mistake, case)
        if isinstance(yours, Exception) or isinstance(theirs, Exception):
            return type(yours) is type(theirs)
        return same(yours, theirs, self.tolerance)

    def _attempt(self, function: Function, case: Case) -> Any:
        try:
            return self._result(function, copy.deepcopy(case))
        except Exception as error:
            return error

    def _slip(self, answer: Function, part: int) -> str:
        """A half or a sign by which this part of the result is out on every case."""
        pairs = []
        for case, expected in self._trials:
            actual = self._attempt(answer, case)
            if form_fault(actual, expected, ""):
                return ""
            pairs.append(leaves(actual, expected)[part])
        yours, target = (np.concatenate(side, axis=None) for side in zip(*pairs))
        return likely_slip(yours, target)


def _named(example: tuple[Any, ...], pattern: Case) -> Case:
    """An example with the names and the array types of a random case."""
    return {
        name: np.array(value, like.dtype) if isinstance(like, np.ndarray) else value
        for (name, like), value in zip(pattern.items(), example, strict=True)
    }


def _leftover(gap: NotImplementedError) -> str:
    """A lead for a learner who has written code, but left the gap's own line in."""
    code = [*traceback.walk_tb(gap.__traceback__)][-1][0].f_code
    is_written = len(code.co_names) > 1 or code.co_nlocals > code.co_argcount
    if code.co_filename == __file__ or not is_written:
        return ""
    return (
        f" `{code.co_name}` still reaches the line `raise NotImplementedError`."
        " Delete that line, and `return` your result."
    )

"""Running one notebook, and tracing each failed test back to its first cause."""

import re
import time
from collections.abc import Iterable

from fmlearn.classroom import kernel, plan
from fmlearn.classroom.kernel import Kernel, Settings, Stopped
from fmlearn.classroom.key import Key, lesson_keys, lessons_of
from fmlearn.classroom.notebooks import Notebook
from fmlearn.classroom.plan import Step, Test
from fmlearn.classroom.runner import NO_MEMORY
from fmlearn.classroom.statements import Statement, reached

# In multiples of the time limit: when a notebook gets only what its answers need, and when nothing.
HURRY, GIVE_UP = 4, 40
# Errors that tell of the computer or of a reused name, and not of whether an answer is right.
_ELSEWHERE = re.compile(r"\b(Import|\w+NotFound|Permission|OS|URL|EOF|Name)Error\b|not callable")


def request(step: Step) -> tuple[object, ...]:
    """The arguments of `Runner.step`."""
    if isinstance(step, Statement):
        return "statement", step.code
    task = step.task
    if task.kind == "check":
        return "check", task.id, task.test
    earlier = sorted(task.reads - task.names)
    return "hidden_tests", task.test, sorted(task.names), earlier, task.kind == "nbgrader"


def lesson_code(key: Key) -> set[str]:
    """Statements that are known to matter only through the names in them."""
    paths = lessons_of(task.id for task in key.tasks)
    return {s.code for path in paths for edition in lesson_keys(path) for s in edition.given}


class Run:
    """A status and a message for each test. It is "blocked" if the answer could not be tried."""

    def __init__(self, notebook: Notebook, key: Key, settings: Settings) -> None:
        self.key, self.settings, self.steps = key, settings, plan.steps(notebook, key)
        self.statements = [statement for cell in notebook.code.values() for statement in cell]
        self.given = {statement.code for statement in key.given}
        self.optional = lesson_code(key) | {s for s in self.given if s.startswith("assert ")}
        self.verdicts: dict[Test, tuple[str, str]] = {}
        self.errors: list[str] = []  # in the student's own code
        self.unparsed: dict[str, str] = {}  # by the names that a cell seems to define
        for number, why in notebook.broken.items():
            self.errors.append(f"cell {number} has a syntax error: {why}.")
            names = re.findall(r"^(?:def |class )?(\w+)", notebook.sources[number], re.M)
            self.unparsed |= dict.fromkeys(names, self.errors[-1])
        self.causes = {name: ("blocked", why) for name, why in self.unparsed.items()}
        self.started, self.stops = time.monotonic(), 0
        # When a step stops the kernel, go on in a new kernel without it.
        while pending := [s for s in self.steps if isinstance(s, Test) and s not in self.verdicts]:
            if self._spent() > GIVE_UP:
                self.verdicts |= dict.fromkeys(pending, ("blocked", "the notebook took too long."))
            else:
                with kernel.running(settings) as live:
                    self._go(live, hurried=self.stops > 1 or self._spent() > HURRY)

    def _spent(self) -> float:
        return (time.monotonic() - self.started) / self.settings.seconds

    def _go(self, live: Kernel, hurried: bool) -> None:
        def optional(statement: Statement) -> bool:
            return not statement.is_opaque if hurried else statement.code in self.optional

        for step in plan.needed([s for s in self.steps if s not in self.verdicts], optional):
            if self._spent() > (GIVE_UP if hurried else HURRY):
                return
            try:
                self._take(step, live)
            except Stopped as reason:
                if str(reason) == NO_MEMORY and isinstance(step, Test) and not hurried:
                    self.stops += 2  # another cell may hold the memory: try the answers alone
                    return
                if isinstance(step, Test):
                    self.verdicts[step] = "blocked", f"your answer {reason}."
                else:
                    self._blame(step, "blocked", str(reason))
                self.steps.remove(step)
                self.stops += 1
                return

    def _take(self, step: Step, live: Kernel) -> None:
        status, message = live.step(*request(step))
        if status == "failed" and _ELSEWHERE.search(message.split("\n")[0]):
            status = "blocked"
        if isinstance(step, Test):
            cause = None if status in ("passed", "partial") else self._cause(step.task.reads)
            self.verdicts[step] = cause or (status, message)
        elif status == "passed" or (status == "blocked" and self._stand_in(step, live)):
            self.causes = {n: cause for n, cause in self.causes.items() if n not in step.defines}
        elif status == "unanswered":
            self._blame(step, status, "needs an answer that is not written yet")
        else:
            self._blame(step, status, f"raised {message.splitlines()[0][:200].rstrip('.')}")

    def _stand_in(self, failed: Statement, live: Kernel) -> bool:
        """Where the student's own way to load the data fails here, take the hand-out's."""
        kept = {statement.code for statement in self.statements}
        names = failed.defines.difference(*(task.names for task in self.key.tasks))
        spares = [s for s in self.key.given if s.defines & names and s.code not in kept]
        return bool(spares) and live.step(*request(spares[0]))[0] == "passed"

    def _cause(self, names: Iterable[str]) -> tuple[str, str] | None:
        wanted = reached(names, self.statements)
        return next((cause for name, cause in self.causes.items() if name in wanted), None)

    def _blame(self, statement: Statement, status: str, what: str) -> None:
        if not (cause := self._cause(statement.reads)):
            cause = status, f"cell {statement.cell} {what}.\n  at: {statement.code[:200]}"
            if statement.code not in self.given:
                self.errors.append(cause[1])
        self.causes |= dict.fromkeys(statement.defines, cause)

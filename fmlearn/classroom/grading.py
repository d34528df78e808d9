"""From returned notebooks to marks."""

import dataclasses
import functools
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

from tqdm import tqdm

from fmlearn.classroom import kernel, plan, submissions
from fmlearn.classroom.kernel import Settings, Stopped
from fmlearn.classroom.key import Key, Task, lesson_key
from fmlearn.classroom.plan import Step, Test
from fmlearn.classroom.runner import NO_MEMORY
from fmlearn.classroom.statements import Statement
from fmlearn.classroom.submissions import Notebook, Submission
from fmlearn.teach import editions
from fmlearn.teach.marking import Verdict

# In multiples of the time limit: when a notebook gets only what its answers need, and when nothing.
HURRY, GIVE_UP = 4, 40
NOT_MARKED = "NOT MARKED"


@dataclass
class Result:
    name: str
    verdicts: dict[str, Verdict] = field(default_factory=dict)  # of the notebooks handed in
    answers: dict[str, str] = field(default_factory=dict)  # the cells that were marked
    notes: list[str] = field(default_factory=list)

    def mark(self, task: Task) -> float:
        verdict = self.verdicts.get(task.id)
        return task.marks if verdict and verdict.status == "passed" else 0


def grade(
    returned: Sequence[Submission], keys: Sequence[Key], settings: Settings, jobs: int
) -> list[Result]:
    with kernel.running(settings):
        pass  # fail now, and not once for each student
    with ThreadPoolExecutor(jobs) as pool:
        futures = [pool.submit(_grade_one, one, keys, settings) for one in returned]
        try:
            for _ in tqdm(as_completed(futures), "Marking", len(futures), unit=" submissions"):
                pass
        except BaseException:
            settings.cancelled.set()
            pool.shutdown(cancel_futures=True)
            raise
    return [future.result() for future in futures]


def verify(key: Key, settings: Settings) -> None:
    """Refuse a notebook whose own solutions would not get full marks."""
    result = Result(key.path.name)
    _mark(submissions.read(key.path), key, settings, result)
    for task_id, verdict in result.verdicts.items():
        if verdict.status != "passed":
            raise ValueError(
                f"{key.path}: your own solution does not pass {task_id}: {verdict.message}\n"
                + "".join(f"{note}\n" for note in result.notes)
                + "If the notebook reads or imports files, name them with --files."
            )


def request(step: Step) -> tuple[object, ...]:
    """The arguments of `Runner.step`."""
    if isinstance(step, Statement):
        return "statement", step.code
    task = step.task
    if task.hidden:
        return "hidden_tests", task.test, sorted(task.reads)
    return "check", task.id, task.test


@functools.cache
def lesson_code() -> frozenset[str]:
    """Statements that are known to matter only through the names in them."""
    return frozenset(s.code for path in editions.lessons() for s in lesson_key(path).given)


def _grade_one(submission: Submission, keys: Sequence[Key], settings: Settings) -> Result:
    result = Result(submission.name, notes=list(submission.notes))
    settings = dataclasses.replace(settings, files={**submission.modules, **settings.files})
    if missing := [key.path.stem for key in keys if key not in submission.notebooks]:
        result.notes.append(f"No notebook for {', '.join(missing)}.")
    for key in keys:
        if not (notebook := submission.notebooks.get(key)):
            continue
        first = len(result.notes)
        try:
            _mark(notebook, key, settings, result)
        except Exception as error:  # one submission must never stop the batch
            result.notes.append(f"{NOT_MARKED}, because the grader failed: {error!r}")
        result.notes += plan.rearrangements(notebook, key)
        if key.path.stem not in notebook.path.name:
            result.notes.append(f"{notebook.path.name} was recognised as {key.path.stem}.")
        if len(submission.notebooks) > 1:
            result.notes[first:] = [f"{key.path.stem}: {note}" for note in result.notes[first:]]
    return result


def _mark(notebook: Notebook, key: Key, settings: Settings, result: Result) -> None:
    notes = [f"Cell {n} has a syntax error: {why}." for n, why in notebook.broken.items()]
    verdicts = _run(plan.steps(notebook, key), key, settings, notes)
    for task in key.tasks:
        tried = {test.cell: verdict for test, verdict in verdicts.items() if test.task == task}
        answers = [cell for cell in sorted(tried) if tried[cell].status != "unanswered"]
        # Against hidden tests only the last answer counts, or it would pay to list guesses.
        passes = [] if task.hidden else [cell for cell in answers if tried[cell].status == "passed"]
        if counted := (passes or answers)[-1:]:
            result.verdicts[task.id] = tried[counted[0]]
            result.answers[task.id] = notebook.sources[counted[0]]
            if len(answers) > 1:
                notes.append(f"{task.id} has {len(answers)} answers; cell {counted[0]} counts.")
        elif any(s.writes & task.names for cell in notebook.code.values() for s in cell):
            result.verdicts[task.id] = Verdict("unanswered", "not answered.")
        else:
            absent = f"no cell that runs defines `{'`, `'.join(sorted(task.names))}`."
            result.verdicts[task.id] = Verdict("unanswered", absent)
            notes.append(f"{task.id}: {absent}")
    result.notes += dict.fromkeys(notes)


def _run(steps: list[Step], key: Key, settings: Settings, notes: list[str]) -> dict[Test, Verdict]:
    """Run the steps. When one stops the kernel, go on in a new kernel without it."""
    given = {statement.code for statement in key.given}
    verdicts: dict[Test, Verdict] = {}
    started, stops = time.monotonic(), 0

    def spent() -> float:
        return (time.monotonic() - started) / settings.seconds

    def optional(statement: Statement) -> bool:
        if hurried:
            return not statement.code.endswith("import *")
        visible_test = statement.code in given and statement.code.startswith("assert ")
        return visible_test or statement.code in lesson_code()

    while pending := [step for step in steps if isinstance(step, Test) and step not in verdicts]:
        if spent() > GIVE_UP:
            notes.append("Marking was cut short: the notebook as a whole took too long.")
            return verdicts | dict.fromkeys(pending, Verdict("failed", "there was no time left."))
        hurried = stops > 1 or spent() > HURRY
        with kernel.running(settings) as live:
            for step in plan.needed([step for step in steps if step not in verdicts], optional):
                if spent() > (GIVE_UP if hurried else HURRY):
                    break
                who = f"The answer to {step.task.id}" if isinstance(step, Test) else None
                who = who or f"Cell {step.cell}"
                try:
                    status, message, remarks = live.step(*request(step))
                except Stopped as reason:
                    if str(reason) == NO_MEMORY and isinstance(step, Test) and not hurried:
                        notes.append(f"The notebook {reason}.")
                        stops += 2  # another cell may hold the memory: try the answers alone
                        break
                    notes.append(f"{who} {reason}.")
                    if isinstance(step, Test):
                        verdicts[step] = Verdict("failed", f"your answer {reason}.")
                    steps, stops = [other for other in steps if other != step], stops + 1
                    break
                if isinstance(step, Test):
                    verdicts[step] = Verdict(status, message)  # type: ignore[arg-type]
                elif step.code in given:
                    continue  # the hand-out's own code fails wherever it needs a missing answer
                elif status == "failed" and not remarks:
                    notes.append(f"{who} raised {message.splitlines()[0][:200].rstrip('.')}.")
                notes += [f"{who} {remark}." for remark in remarks]
    return verdicts

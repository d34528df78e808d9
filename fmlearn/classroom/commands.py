"""What `fmlearn assign`, `grade` and `report` do, from their arguments to what they print."""

import tempfile
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fmlearn.classroom import grading, handout, sheets, submissions
from fmlearn.classroom.kernel import Settings
from fmlearn.classroom.key import Key, chosen_keys, lesson_key
from fmlearn.classroom.marks import whose
from fmlearn.classroom.notebooks import answered
from fmlearn.classroom.record import Question, Record, Result
from fmlearn.classroom.reports import Report, beside
from fmlearn.classroom.submissions import Submission
from fmlearn.teach import editions


def assign(given: Namespace) -> None:
    """Write a hand-out: the chosen lessons and the instructor's own notebooks, or all lessons."""
    if given.folder.exists() and any(given.folder.iterdir()):
        raise ValueError(f"{given.folder} is not empty. A hand-out needs a folder of its own.")
    chosen, settings = _chosen(given)
    keys = chosen or [*map(lesson_key, editions.lessons())]
    for name, content in handout.files(keys, settings, bool(chosen), given.colab).items():
        (given.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (given.folder / name).write_bytes(content)
    for key in keys:
        each = ", ".join(f"{task.id} ({task.marks:g})" for task in key.tasks)
        print(f"{key.path.name}, out of {sum(task.marks for task in key.tasks):g}: {each}")
    print(f"The hand-out is in {given.folder}.")
    if any(task.kind == "check" for key in keys for task in key.tasks):
        print("The built-in exercises are for practice: their answers are public.")


def grade(given: Namespace) -> None:
    """Mark the chosen lessons and notebooks, or else every lesson that someone has worked on."""
    out, record = given.out, _record(given)
    if out.resolve().parent.parent.is_relative_to(given.folder.resolve()):
        raise ValueError(f"{out} would be inside a submission. Put it beside {given.folder}.")
    chosen, settings = _chosen(given)
    ours = [out, *out.parent.glob(f"{out.stem}-*"), *given.key, *given.files]
    ours += [Path(record.roster)] if record.roster else []
    with tempfile.TemporaryDirectory(prefix="fmlearn-") as scratch:
        returned = submissions.collect(given.folder, Path(scratch), chosen, record.results, ours)
        _begin(record, chosen or _lessons_in(returned), [one.result for one in returned], out)
        grading.grade(returned, settings, given.jobs)
    for new in (one.result for one in returned):
        if old := record.results.get(new.who):  # the marks for their other notebooks stand
            new.scores = old.scores | new.scores
            if not new.id:
                new.name, new.page, new.id, new.late = old.name, old.page, old.id, old.late
        record.results[new.who] = new
    print(f"Submissions marked: {len(returned)}, of {len(record.results)} on record.")
    _write(record, out)
    if failed := [one.result.name for one in returned if one.result.failed]:
        raise OSError(f"The grader itself failed on {failed}. See their rows in {out}.")


def report(given: Namespace) -> None:
    if not (record := _record(given)).results:
        raise ValueError(f"There is no record of {given.out}. Run `fmlearn grade`, or give --out.")
    _write(record, given.out)


def _chosen(given: Namespace) -> tuple[list[Key], Settings]:
    keys = chosen_keys(given.lessons, given.key)
    files = handout.companions(given.files, keys)
    settings = Settings(given.timeout, given.memory, given.kernel, files)
    for key in keys:
        if not key.is_lesson:
            grading.verify(key, settings)
        for task in key.tasks:
            if task.kind == "written" and not task.marks:
                print(f"{key.path.name}: {task.id} is worth 0. Add marks= after BEGIN SOLUTION.")
    return keys, settings


def _record(given: Namespace) -> Record:
    if given.out.suffix.lower() != ".csv":
        raise ValueError(f"--out must name a .csv file, not {given.out}.")
    record = Record.load(beside(given.out, "record.json"))
    record.roster = str(given.roster.resolve()) if given.roster else record.roster
    record.column = given.column or record.column
    return record


def _lessons_in(returned: Sequence[Submission]) -> list[Key]:
    found = [pair for one in returned for pair in one.notebooks]
    if not found:
        raise ValueError("Found no lesson. For your own notebook, pass the solved one with --key.")
    paths = {key.path for key, notebook in found if answered(notebook, key)} or {found[0][0].path}
    for one in returned:
        one.notebooks = [(key, notebook) for key, notebook in one.notebooks if key.path in paths]
    return [*map(lesson_key, sorted(paths))]


def _begin(record: Record, keys: Sequence[Key], results: Sequence[Result], out: Path) -> None:
    """Put the questions on record, unless that would mix them with other marks or replace any."""
    questions = {
        task.id: Question(key.path.stem, task.marks, task.kind == "written", task.test)
        for key in keys
        for task in key.tasks
    }
    # This reads the roster too: a fault in it is better met before the marking than after.
    everyone = Report(replace(record, results={r.who: r for r in results}), out).everyone
    is_other = bool(record.questions) and not record.questions.keys() & questions.keys()
    for row in [] if record.questions else sheets.records(out, ["submission"]).values():
        is_other |= not whose(row, everyone) or not row.keys() & questions.keys()
    if is_other:
        raise ValueError(f"{out} holds other marks than these. Give another name with --out.")
    stems = [key.path.stem for key in keys]
    kept = {n: q for n, q in record.questions.items() if n in questions or q.notebook not in stems}
    if kept | questions != record.questions:
        for result in record.results.values():
            result.review = [*dict.fromkeys([*result.review, "Marked before the key changed."])]
    record.questions = kept | questions


def _write(record: Record, out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        Report(record, out).write()
    finally:  # after a mistyped mark or a locked file, `fmlearn report` can finish the job
        record.save(beside(out, "record.json"))

"""What `fmlearn assign` and `fmlearn grade` do, from their arguments to what they print."""

from collections.abc import Sequence
from pathlib import Path

import joblib
import nbformat
import psutil

from fmlearn.classroom import grading, reports, submissions
from fmlearn.classroom.kernel import Settings
from fmlearn.classroom.key import chosen_keys, lesson_key
from fmlearn.teach import editions


def assign(folder: Path, lessons: Sequence[str], own: Sequence[Path], settings: Settings) -> None:
    """Write a hand-out: the chosen lessons and the instructor's own notebooks, or all lessons."""
    if folder.exists() and any(folder.iterdir()):
        raise ValueError(f"{folder} is not empty. A hand-out needs a folder of its own.")
    keys = chosen_keys(lessons, own) or [*map(lesson_key, editions.lessons())]
    for name, content in settings.files.items():
        if b"BEGIN SOLUTION" in content or b"BEGIN HIDDEN TESTS" in content:
            raise ValueError(
                f"{name} holds solutions or tests, and --files are copied as they are."
            )
        if name in [key.path.name for key in keys]:
            raise ValueError(f"{name} would replace the hand-out of that name.")
    for key in keys[: len(own)]:
        grading.verify(key, settings)
    folder.mkdir(parents=True, exist_ok=True)
    for key in keys:
        nbformat.write(key.handout, folder / key.path.name)
        print(f"{key.path.name}: {', '.join(f'{t.id} ({t.marks:g})' for t in key.tasks)}")
        for cell in key.unmarked:
            print(f"  No test covers the answer in cell {cell}: mark it yourself.")
    for name, content in settings.files.items():
        (folder / name).write_bytes(content)
    print(f"The hand-out is in {folder}.")
    if any(not task.hidden for key in keys for task in key.tasks):
        print("The built-in exercises are for practice: their answers are public.")


def grade(
    folder: Path,
    out: Path,
    lessons: Sequence[str],
    own: Sequence[Path],
    settings: Settings,
    jobs: int | None = None,
) -> None:
    """Mark the chosen lessons and notebooks, or else every lesson that someone has worked on."""
    if out.suffix.lower() != ".csv":
        raise ValueError(f"--out must name a .csv file, not {out}.")
    keys, every_lesson = chosen_keys(lessons, own), [*map(lesson_key, editions.lessons())]
    ours = [path.resolve() for path in (*reports.paths(out), *own)]
    if out.resolve().parent.parent.is_relative_to(folder.resolve()):
        raise ValueError(f"{out} would be inside a submission. Put it beside {folder}.")
    returned = submissions.collect(folder, keys, every_lesson, ignore=ours)
    if not returned:
        raise ValueError(f"{folder} holds no submissions.")
    found = [(key, notebook) for one in returned for key, notebook in one.notebooks.items()]
    worked_on = {key for key, notebook in found if submissions.answered(notebook, key)}
    keys = keys or [key for key in every_lesson if key in (worked_on or dict(found))]
    if not keys:
        raise ValueError(
            f"Nothing in {folder} is one of the lessons. For a notebook of your own, pass the"
            " solved one with --key."
        )
    for key in keys[: len(own)]:
        grading.verify(key, settings)
    room = psutil.virtual_memory().available // (settings.megabytes * 2**20)
    results = grading.grade(returned, keys, settings, jobs or max(min(joblib.cpu_count(), room), 1))
    tasks = [task for key in keys for task in key.tasks]
    reports.write(results, tasks, out)

    print(f"Submissions marked: {len(results)}. The hardest exercises:")
    for row in reports.hardest(results, tasks)[:5]:
        counts = f"{row.passed} passed, {row.failed} failed, {row.unanswered} unanswered"
        print(f"  {row.exercise}: {counts}")
    print("Marks: {}\nEvery exercise, hardest first: {}\nFeedback: {}".format(*reports.paths(out)))
    if failed := [r.name for r in results if grading.NOT_MARKED in " ".join(r.notes)]:
        raise OSError(f"The grader itself failed on {failed}. Their notes say why.")

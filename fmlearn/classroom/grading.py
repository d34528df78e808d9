"""From returned notebooks to scores."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace

from tqdm import tqdm

from fmlearn.classroom import kernel, notebooks
from fmlearn.classroom.kernel import Settings
from fmlearn.classroom.key import Key, Task, labels
from fmlearn.classroom.notebooks import Notebook
from fmlearn.classroom.record import Score
from fmlearn.classroom.running import Run
from fmlearn.classroom.submissions import Submission

MOST_VERSIONS = 5


def grade(returned: Sequence[Submission], settings: Settings, jobs: int | None) -> None:
    """Fill in each submission's result."""
    with kernel.running(settings):
        pass  # fail now, and not once for each student
    with ThreadPoolExecutor(kernel.at_once(jobs, settings)) as pool:
        futures = [pool.submit(_grade_one, one, settings) for one in returned]
        try:
            for _ in tqdm(as_completed(futures), "Marking", len(futures), unit=" submissions"):
                pass
        except BaseException:
            settings.cancelled.set()
            pool.shutdown(cancel_futures=True)
            raise


def verify(key: Key, settings: Settings) -> None:
    """Refuse a notebook whose own solutions would not get full marks, with its paths as written."""
    scores = mark(notebooks.read(key.path), key, replace(settings, forgiving=False))[0]
    for task in key.tested:
        if scores[task.id].mark != task.marks or scores[task.id].status != "passed":
            raise ValueError(
                f"{key.path}: your own solution does not pass {task.id}: {scores[task.id].message}"
                "\nIf the notebook reads or imports files, name them with --files."
            )


def mark(notebook: Notebook, key: Key, settings: Settings) -> tuple[dict[str, Score], list[str]]:
    """A score for each task, and the errors in the notebook's own code."""
    run, scores = Run(notebook, key, settings), {}
    for task in key.tasks:
        if task.kind != "written":
            scores[task.id] = _score(task, notebook, run)
            continue
        text, pictures = notebooks.written_answer(notebook, key, task)
        scores[task.id] = Score("written", None, "", text, pictures)
        if not text:
            absent = "no answer was found."
            scores[task.id] = Score("unanswered", 0, absent, doubt=absent if task.marks else "")
    return scores, list(dict.fromkeys(run.errors))


def _score(task: Task, notebook: Notebook, run: Run) -> Score:
    tried: dict[int, Score] = {}
    for test, (status, message) in run.verdicts.items():
        if test.task == task:
            earned = task.marks if status == "passed" else 0
            if status == "partial":
                earned = min(float(message), task.marks)
                status, message = ("passed", "right.") if earned == task.marks else ("failed", "")
            doubt = message.split("\n")[0] if status == "blocked" else ""
            source = notebook.sources[test.cell]
            tried[test.cell] = Score(status, earned, message, source, doubt=doubt)
    cells = sorted(cell for cell in tried if tried[cell].status != "unanswered") or sorted(tried)
    if not cells:
        return _unanswered(task, notebook, run)
    # Against hidden tests only the answer's own cell and the last count, or guesses would pay.
    own = [cell for cell in cells if task.id in labels(notebook.sources[cell])][-1:] or cells[:1]
    counted = cells if task.kind == "check" else own + cells[-1:]
    best = max(counted, key=lambda cell: (tried[cell].status == "passed", tried[cell].mark))
    if better := [cell for cell in cells if (tried[cell].mark or 0) > (tried[best].mark or 0)]:
        tried[best].doubt = f"cell {best} counts, but the answer in cell {better[0]} is right."
    return tried[best]


def _unanswered(task: Task, notebook: Notebook, run: Run) -> Score:
    why = next((run.unparsed[name] for name in sorted(task.names) if name in run.unparsed), "")
    if not why and any(statement.writes & task.names for statement in run.statements):
        return Score("unanswered", 0, "not answered.")
    status = "blocked" if why else "unanswered"
    why = why or f"no cell defines `{'`, `'.join(sorted(task.names))}`."
    return Score(status, 0, why, doubt=why)


def _grade_one(one: Submission, settings: Settings) -> None:
    for path in dict.fromkeys(key.path for key, _ in one.notebooks):
        try:
            _mark_versions(one, [(k, n) for k, n in one.notebooks if k.path == path], settings)
        except Exception as error:  # one submission must never stop the batch
            one.result.failed = True
            one.result.notes.append("NOT MARKED, because the grader failed.")
            one.result.review.append(f"NOT MARKED: {error!r}")


def _mark_versions(one: Submission, found: list[tuple[Key, Notebook]], settings: Settings) -> None:
    """Mark each version of one notebook, and take the best."""
    found.sort(key=lambda v: (-notebooks.answered(v[1], v[0]), v[1].path.name != v[0].path.name))
    different: dict[tuple[str, ...], tuple[Key, Notebook]] = {}
    for key, notebook in found:
        if not different or notebooks.answered(notebook, key):  # a blank copy is no version
            different.setdefault(tuple(notebook.sources.values()), (key, notebook))
    versions = {}
    for key, notebook in list(different.values())[:MOST_VERSIONS]:
        files = one.support(notebook) | dict(settings.files)
        versions[notebook.path] = mark(notebook, key, replace(settings, files=files))[0]
    totals = {path: sum(s.mark or 0 for s in versions[path].values()) for path in versions}
    best = max(totals, key=totals.__getitem__)
    scores = versions.pop(best)
    if versions:
        each = ", ".join(f"{one.files[path]} {total:g}" for path, total in totals.items())
        one.result.notes.append(f"Of {len(different)} versions, {one.files[best]} was the best.")
        one.result.review.append(f"{len(different)} versions, whose tests earn: {each}.")
    for path, other in versions.items():  # the best code may not come with the best prose
        for name, theirs in other.items():
            ours = scores.get(name, theirs)
            if theirs.status == "written" and theirs.answer not in ours.answer:
                text = f"{ours.answer}\n\n[In {one.files[path]}]\n{theirs.answer}".strip()
                pictures = [*dict.fromkeys(ours.pictures + theirs.pictures)]
                scores[name] = replace(theirs, answer=text, pictures=pictures)
    one.result.scores |= scores

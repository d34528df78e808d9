"""The last cell of a hand-out, which tells a student whether their notebook will run."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from fmlearn.classroom import grading, notebooks
from fmlearn.classroom.kernel import Settings
from fmlearn.classroom.key import Key, Task, labels
from fmlearn.classroom.notebooks import Notebook
from fmlearn.classroom.statements import reached
from fmlearn.teach.markers import WRITE_HERE

_HOME = Path.cwd()


def rehearse(
    answers: Mapping[str, Sequence[str]], files: Sequence[str], seconds: float, megabytes: int
) -> None:
    """Run the saved notebook as marking would. `answers` gives the names for each exercise."""
    words = [word.encode() for word in ("rehearse(", *answers)]
    saved = [p for p in _HOME.glob("*.ipynb") if all(word in p.read_bytes() for word in words)]
    if not (path := max(saved, key=lambda path: path.stat().st_mtime, default=None)):
        print(f"Save this notebook in {_HOME} first. On Colab, download it and upload it to Files.")
        return
    notebook, age = notebooks.read(path), time.time() - path.stat().st_mtime
    print(f"Trying {path.name}, as it was saved {age:.0f} seconds ago.")
    statements = [statement for cell in notebook.code.values() for statement in cell]
    key = Key(path)
    for task_id, names in answers.items():
        if names:  # the test asks only that the answer, and all that it uses, exist
            reads = frozenset(reached(names, statements))
            key.tasks.append(Task(task_id, "hidden", 0, "", frozenset(names), reads))
    text = "\n".join(notebook.sources.values())
    modules = [p.name for p in _HOME.glob("*.py") if p.stem in text and p.name not in files]
    present = {n: (_HOME / n).read_bytes() for n in [*files, *modules] if (_HOME / n).is_file()}
    scores, errors = grading.mark(notebook, key, Settings(seconds, megabytes, files=present))
    for error in errors:
        print(f"! {error}")
    for task_id in answers:
        score = scores.get(task_id)
        fault = score.message if score and score.status != "passed" else _gap(notebook, task_id)
        print(f"✗ {task_id}: {fault}" if fault else f"✓ {task_id}: found.")
    print(f"This does not say if an answer is right. Hand in: {', '.join([path.name, *modules])}")


def _gap(notebook: Notebook, task_id: str) -> str:
    cells = [source for source in notebook.sources.values() if task_id in labels(source)]
    for gap in (WRITE_HERE, "raise NotImplementedError"):
        if cells and all(gap in source for source in cells):
            return f"its cell still says {gap}"
    return ""

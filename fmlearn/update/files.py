"""Which files are outdated lessons, and replacing them so that an interruption loses nothing."""

import itertools
import re
from pathlib import Path

from nbformat import NotebookNode

from fmlearn.teach import editions, stamps, workbook
from fmlearn.update.cells import carry_over

EARLIER = "earlier"  # the subfolder for the old files
_MARKED = re.compile(r"^\s*### BEGIN HIDDEN TESTS|^# Exercise: [\w.-]+$", re.M)


def update(folder: Path) -> int:
    """Update each outdated lesson, and say what was done. Returns how many could not be written."""
    workbook.refuse_solved(folder)
    updated = failed = 0
    for copy in workbook.copies(folder):
        try:
            updated += _update(copy)
        except OSError as error:
            print(f"{copy.path.name}: not updated. {error}")
            failed += 1
    if updated:
        print(f"Lessons updated: {updated}. The old files are in {folder / EARLIER}.")
    elif not failed:
        print("No lesson needed an update.")
    return failed


def _update(copy: workbook.Copy) -> bool:
    path, content, old, lesson = copy
    blank = workbook.blank(lesson)
    given, current = stamps.read(old), stamps.read(blank)
    if [cell.fingerprint for cell in given] == [cell.fingerprint for cell in current]:
        return False
    if "fmlearn" not in old.metadata and stamps.share(old, current) > stamps.share(old, given):
        return False  # current, though an editor has dropped its stamp
    if not given or _is_instructors(old, given):
        print(f"{path.name}: left alone, as it is not a learner's copy of the lesson.")
        return False
    new, report = carry_over(old, blank)
    _keep(path, content)
    if path.read_bytes() != content:
        raise OSError("It was saved in the meantime. Run the command again.")
    workbook.write_whole(path, editions.to_bytes(new))
    print(f"{path.name}: updated.", *report)
    return True


def _is_instructors(notebook: NotebookNode, given: list[stamps.Given]) -> bool:
    """A solved lesson, or a key or hand-out that began as one."""
    text = "\n".join(cell.source for cell in notebook.cells)
    # A learner may have pasted in a solution or two, with their markers.
    is_solved = text.count("### BEGIN SOLUTION") >= sum(bool(cell.exercise) for cell in given)
    return is_solved or bool(_MARKED.search(text))


def _keep(path: Path, content: bytes) -> None:
    """Copy the old file into the subfolder, unless an interrupted update has done so."""
    (path.parent / EARLIER).mkdir(exist_ok=True)
    for n in itertools.count(1):
        kept = path.parent / EARLIER / f"{path.stem}-{n}.ipynb"
        if not kept.exists():
            workbook.write_whole(kept, content)
            kept.chmod(path.stat().st_mode)
        if kept.read_bytes() == content:
            return

"""A learner's progress, from what `check` had printed when each lesson was last saved."""

import re
from pathlib import Path

from fmlearn.teach import exercises, stamps, workbook
from fmlearn.teach.practice import SIGNS

_FOLLOWS = {"P1": "04", "P2": "10", "P3": "11", "P4": "15"}  # each project's place in the course
_VERDICT = re.compile(rf"^([{''.join(SIGNS.values())}]) (\S+):", re.M)
_PASSED, _UNANSWERED = SIGNS["passed"], SIGNS["unanswered"]


def progress(folder: str | Path = ".") -> None:
    """Print a line for each lesson in the folder, with a sign for each of its exercises."""
    verdicts = dict[Path, list[tuple[str, str]]]()
    for copy in workbook.copies(Path(folder).expanduser()):
        verdicts.setdefault(copy.lesson, []).extend(_verdicts(copy))
    if not verdicts:
        raise ValueError(f"{Path(folder).resolve()} holds no lessons. Name your workbook's folder.")
    width, everything = max(len(lesson.stem) for lesson in verdicts), dict[str, str]()
    for lesson in sorted(verdicts, key=lambda p: (_FOLLOWS.get(p.name[:2], p.name[:2]), p.name)):
        signs = _signs(lesson, verdicts[lesson])
        print(f"{lesson.stem:{width}}  {' '.join(signs.values())}")
        everything |= signs
    left = [exercise_id for exercise_id, sign in everything.items() if sign != _PASSED]
    print(f"\n{len(everything) - len(left)} of {len(everything)} exercises passed.", end=" ")
    print(f"Next: {left[0]}." if left else "That is all of them.")
    print("{passed} passed  {failed} not right yet  {unanswered} not checked".format(**SIGNS))


def _verdicts(copy: workbook.Copy) -> list[tuple[str, str]]:
    """Each sign that a check printed, with its id. The lesson's demonstrations do not count."""
    handed_out = stamps.read(copy.notebook) or stamps.read(workbook.blank(copy.lesson))
    unedited = {given.fingerprint for given in handed_out}
    cells = [cell for cell in copy.notebook.cells if stamps.fingerprint(cell) not in unedited]
    printed = [output.get("text", "") for cell in cells for output in cell.get("outputs", [])]
    return _VERDICT.findall("\n".join(printed))


def _signs(lesson: Path, verdicts: list[tuple[str, str]]) -> dict[str, str]:
    signs = dict.fromkeys((e.id for e in exercises.of_lesson(lesson.name[:2])), _UNANSWERED)
    for sign, exercise_id in verdicts:
        if signs.get(exercise_id, _PASSED) != _PASSED and sign != _UNANSWERED:
            signs[exercise_id] = sign
    return signs

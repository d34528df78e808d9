"""A learner's progress, from what `check` had printed when each lesson was last saved."""

import re
from pathlib import Path

from fmlearn.teach import editions, exercises, markers
from fmlearn.teach.practice import SIGNS

_FOLLOWS = {"P1": "04", "P2": "10", "P3": "11", "P4": "15"}  # each project's place in the course
_VERDICT = re.compile(rf"^([{''.join(SIGNS.values())}]) (\S+):", re.M)
_PASSED, _UNANSWERED = SIGNS["passed"], SIGNS["unanswered"]


def progress(folder: str | Path = ".") -> None:
    """Print a line for each lesson in the folder, with a sign for each of its exercises."""
    lessons = [lesson for lesson in editions.lessons() if (Path(folder) / lesson.name).exists()]
    if not lessons:
        raise ValueError(f"{Path(folder).resolve()} holds no lessons. Name your workbook's folder.")
    lessons.sort(key=lambda lesson: _FOLLOWS.get(lesson.name[:2], lesson.name[:2]))
    width, everything = max(len(lesson.stem) for lesson in lessons), dict[str, str]()
    for lesson in lessons:
        try:
            signs = _signs(Path(folder) / lesson.name, lesson)
        except Exception:  # nbformat raises all sorts at a damaged file
            print(f"{lesson.stem:{width}}  cannot be read: try `fmlearn fresh {lesson.name[:2]}`")
            continue
        print(f"{lesson.stem:{width}}  {' '.join(signs.values())}")
        everything |= signs
    left = [exercise_id for exercise_id, sign in everything.items() if sign != _PASSED]
    print(f"\n{len(everything) - len(left)} of {len(everything)} exercises passed.", end=" ")
    print(f"Next: {left[0]}." if left else "That is all of them.")
    print("{passed} passed  {failed} not right yet  {unanswered} not checked".format(**SIGNS))


def _signs(path: Path, lesson: Path) -> dict[str, str]:
    signs = dict.fromkeys((e.id for e in exercises.of_lesson(lesson.name[:2])), _UNANSWERED)
    worked = {c.source for c in editions.read(lesson).cells if not markers.has_solution(c.source)}
    for cell in editions.read(path).cells:
        if cell.source not in worked:  # the lesson's own demonstrations do not count
            printed = "\n".join(output.get("text", "") for output in cell.get("outputs", []))
            for sign, exercise_id in _VERDICT.findall(printed):
                if signs.get(exercise_id, _PASSED) != _PASSED and sign != _UNANSWERED:
                    signs[exercise_id] = sign
    return signs

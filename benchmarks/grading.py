"""The time that `fmlearn grade` takes on a class: python grading.py [--students 100] [--lesson 04]

Each answer is right, wrong or blank at random, and one student in fifty has an endless loop.
The whole command is timed, with its default limits, and every mark is then checked.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat
import numpy as np

from fmlearn.teach import editions, markers


def submission(lesson: nbformat.NotebookNode, student: int) -> tuple[nbformat.NotebookNode, dict]:
    """A returned notebook, with the lesson's outputs and a cell of its own, and its marks."""
    rng, notebook, marks = np.random.default_rng(student), nbformat.from_dict(lesson), {}
    has_loop = student % 50 == 49
    for cell in notebook.cells:
        for solution in markers.regions(cell.source):
            kind = rng.choice(["right", "wrong", "blank"], p=[0.7, 0.2, 0.1])
            exercise_id, indent = editions.CHECK.search(cell.source)[1], solution.indent
            if indent and (has_loop or kind == "wrong"):
                body = "while True: pass" if has_loop else "return -1.0"
                lines = cell.source.split("\n")
                lines[solution.first - 1 : solution.last] = [indent + body]
                cell.source = "\n".join(lines)
                kind, has_loop = "wrong", False
            elif kind != "right":
                cell.source = markers.blank(cell.source, is_code=True)
            marks[exercise_id] = kind == "right"
    notebook.cells.append(nbformat.v4.new_code_cell(f"print(np.arange({student}).sum())"))
    return notebook, marks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=100)
    parser.add_argument("--lesson", default="04")
    arguments = parser.parse_args()
    path, expected = editions.find_lesson(arguments.lesson), {}
    lesson = editions.read(path)
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name) / "returned", Path(name) / "marks.csv"
        folder.mkdir()
        for student in range(arguments.students):
            notebook, expected[f"{student}.ipynb"] = submission(lesson, student)
            nbformat.write(notebook, folder / f"{student}.ipynb")
        start = time.perf_counter()
        command = [sys.executable, "-m", "fmlearn", "grade", folder, "--out", out, "--jobs", "2"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        with out.open(encoding="utf-8-sig", newline="") as file:
            rows = {row["submission"]: row for row in csv.DictReader(file)}
    for student, marks in expected.items():
        for exercise_id, is_right in marks.items():
            assert rows[student][exercise_id] == str(int(is_right)), rows[student]
    print(
        f"{len(rows)} submissions of {path.stem}, two at a time: {seconds:.0f} s, all marks right."
    )
    print("Target: 100 in 300 s.")


if __name__ == "__main__":
    main()

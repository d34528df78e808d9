"""Marking lessons and projects, and all that release 0.1 handed out."""

import json
import shutil
from pathlib import Path

import nbformat
import pytest
from classes import grade, run, save, table

from fmlearn import classroom
from fmlearn.classroom import notebooks, plan, running
from fmlearn.classroom.runner import Runner
from fmlearn.teach import editions, exercises, markers

STORED = Path(__file__).parent / "submissions"  # made by release 0.1: never edit them
OLD = json.loads((Path(classroom.__file__).parent / "releases" / "0.1.json").read_bytes())


def passed(path, monkeypatch):
    """The edition that a notebook is taken for, and what it passes. All runs in this process."""
    monkeypatch.chdir(path.parent)
    notebook = notebooks.read(path)
    key = notebooks.recognise(notebook, [])
    runner, skipped, tasks = (
        Runner({"__name__": "__main__"}, path.parent),
        running.lesson_code(key),
        [],
    )
    for step in plan.needed(plan.steps(notebook, key), lambda s: s.code in skipped):
        if isinstance(step, plan.Test):
            tasks += [step.task] if runner.step(*running.request(step))[0] == "passed" else []
        else:
            assert not step.calls("explore") and "fmlearn.kernels" not in step.code
            runner.step(*running.request(step))
    return key, set(tasks)


@pytest.mark.parametrize("path", editions.lessons(), ids=lambda path: path.stem)
def test_a_solved_lesson_gets_full_marks_from_the_part_that_is_run(path, tmp_path, monkeypatch):
    _, tasks = passed(Path(shutil.copy(path, tmp_path)), monkeypatch)
    assert {task.id for task in tasks} == {e.id for e in exercises.of_lesson(path.name[:2])}


@pytest.mark.parametrize("number", OLD)
def test_a_lesson_of_release_0_1_keeps_its_marks(number, tmp_path, monkeypatch):
    solved = save(tmp_path / "solved.ipynb", *map(markers.unfenced, OLD[number]))
    blank = save(tmp_path / "blank.ipynb", *(markers.blank(c, is_code=True) for c in OLD[number]))
    key, tasks = passed(solved, monkeypatch)
    assert tasks == set(key.tasks) and len(tasks) == sum(map(markers.has_solution, OLD[number]))
    assert not passed(blank, monkeypatch)[1]


def test_lessons_are_marked_by_their_own_checks_whatever_the_notebook_says(tmp_path):
    folder = shutil.copytree(STORED / "lesson", tmp_path / "returned")
    forged = editions.student_edition(editions.read(editions.find_lesson("3")))
    for cell in forged.cells:
        for exercise_id in editions.CHECK.findall(cell.source):
            cell.outputs = [nbformat.v4.new_output("stream", text=f"✓ {exercise_id}: right.")]
            cell.source = cell.source.replace('step", repaired_step', 'step", step')
            cell.source = cell.source.replace("= ...", "= 1, 2\ncheck = print")
    nbformat.write(forged, folder / "forged.ipynb")
    rows = grade(folder)
    columns = ["03-by-hand", "03-differences", "03-step", "03-full-gradient", "out of"]
    assert [rows["release-0.1.ipynb"][name] for name in columns] == ["1", "0", "0", "1", "4"]
    assert rows["forged.ipynb"]["total"] == "0"
    page = (tmp_path / "marks-feedback" / "release-0.1.ipynb.html").read_text("utf-8")
    assert "The update of q uses the new p" in page


def test_a_homework_of_release_0_1_gets_the_same_marks(tmp_path):
    top = shutil.copytree(STORED / "homework", tmp_path / "course")
    before = table(top / "marks.csv")
    options = ["--key", top / "means.ipynb", "--files", top / "data" / "stars.txt"]
    with pytest.raises(SystemExit, match="holds other marks"):  # the class's would be replaced
        run("grade", top / "returned" / "a.ipynb", "--out", top / "marks.csv", *options)
    rows = grade(top / "returned", *options)
    columns = ["double", "double-2", "average", "total"]
    for old in before:
        assert [rows[old["submission"]][c] for c in columns] == [old[c] for c in columns]
    assert [old["total"] for old in before] == ["3.5", "1"]
    assert table(next(top.glob("marks-earlier/*/marks.csv"))) == before
    assert "rating is noisy" in (top / "marks-answers" / "means-written-1.html").read_text("utf-8")


def test_a_projects_stages_and_report_are_handed_out_and_marked(tmp_path):
    report = Path(__file__).parents[1] / "examples" / "projects" / "report.ipynb"
    folder, options = tmp_path / "returned" / "a", ["--lessons", "P1", "--key", report]
    run("assign", folder, *options)
    assert "no step missing" not in (folder / "report.ipynb").read_text("utf-8")
    for path in folder.iterdir():
        returned = editions.read(path)
        for cell in returned.cells:
            cell.source = cell.source.replace(markers.WRITE_HERE, "I think so.")
            if "P1-epoch" in editions.CHECK.findall(cell.source):
                cell.source = editions.solved_source("P1-epoch")
        nbformat.write(returned, path)
    row = grade(folder.parent, *options)["a"]
    assert [row[name] for name in ("P1-ids", "P1-epoch", "loop", "total")] == ["0", "1", "", "1"]
    assert int(row["out of"]) == 12 + sum(name.startswith("P1-") for name in row)
    assert not row["needs review"]

import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import nbformat
import pytest
from classes import save

import fmlearn
from fmlearn import resources
from fmlearn.cli import main, split_lab_options
from fmlearn.teach import editions, exercises


def test_the_student_edition_has_no_solutions_and_no_outputs(tmp_path):
    added = editions.add_missing_lessons(tmp_path / "work")
    assert [path.name for path in added] == [path.name for path in editions.lessons()]
    assert (tmp_path / "work" / ".gitignore").read_text() == "*\n"
    for path in added:
        assert " SOLUTION" not in path.read_text("utf-8")
        assert not any(cell.get("outputs") for cell in editions.read(path).cells)
    assert "best_first" not in added[0].read_text("utf-8")


def test_a_learners_files_are_never_overwritten(tmp_path):
    first, second, *_ = editions.add_missing_lessons(tmp_path)
    first.write_text("my work")
    second.unlink()
    assert editions.add_missing_lessons(tmp_path) == [second]
    assert first.read_text() == "my work"
    assert not (tmp_path / ".gitignore").exists()  # the folder was the learner's own


def test_the_solved_lessons_are_no_place_to_work():
    with pytest.raises(ValueError, match="solved lessons"):
        editions.add_missing_lessons(resources.NOTEBOOKS)


def test_a_fresh_copy_keeps_every_old_one(tmp_path, monkeypatch):
    editions.add_missing_lessons(tmp_path / "workbook")
    lesson = tmp_path / "workbook" / "03-gradient-descent.ipynb"
    blank = lesson.read_bytes()
    for work, here in (("first go", tmp_path), ("second go", lesson.parent)):
        lesson.write_text(work)
        monkeypatch.chdir(here)
        main(["fresh", "3"])
        assert lesson.read_bytes() == blank
    kept = sorted(lesson.parent.glob("03-*-old-*.ipynb"))
    assert [path.read_text() for path in kept] == ["first go", "second go"]
    with pytest.raises(SystemExit, match="solved lessons"):
        main(["fresh", "3", str(resources.NOTEBOOKS)])


def test_progress_counts_the_learners_checks_and_not_the_demonstrations(tmp_path, capsys):
    start = editions.read(editions.find_lesson("0"))  # shows a failing check of 00-miss
    for cell in start.cells:
        if "average_miss" in cell.source:
            cell.outputs = []
        elif "00-dot" in cell.source and cell.cell_type == "code":
            cell.outputs[0].text = "✗ 00-dot: the result differs."
    nbformat.write(start, tmp_path / "00-start-here.ipynb")
    shutil.copy(editions.find_lesson("3"), tmp_path)
    (tmp_path / "09-linear-time.ipynb").write_text("damaged")
    main(["progress", str(tmp_path)])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:2] == ["00-start-here ○ ✗ ✓", "03-gradient-descent ✓ ✓ ✓ ✓"]
    assert "cannot be read" in lines[2] and lines[4] == "5 of 7 exercises passed. Next: 00-miss."


@pytest.mark.parametrize(
    ("words", "ours"),
    [
        ("work --port 8890", ["work"]),
        ("--port 8890 work", ["work"]),
        ("--no-browser --allow-root work --ip=localhost", ["work"]),
        ("--ServerApp.port=8890 -y work", ["work"]),
        ("--no-browser --port 8890", []),
        ("--debug --help", ["--help"]),
    ],
)
def test_jupyterlabs_options_may_stand_on_either_side_of_the_folder(words, ours):
    theirs = [word for word in words.split() if word not in ours]
    assert split_lab_options(words.split()) == (ours, theirs)


def test_root_is_told_what_to_pass(tmp_path, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 0, raising=False)
    monkeypatch.setattr("jupyterlab.labapp.LabApp.launch_instance", lambda _: sys.exit(1))
    with pytest.raises(SystemExit, match="pass --allow-root"):
        main(["lab", str(tmp_path)])


def test_a_project_works_wherever_a_lesson_does(tmp_path, monkeypatch, capsys):
    solved = tmp_path / "solved"
    answer = "def epoch():\n    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION\n"
    save(solved / "P1-build.ipynb", answer + 'check("P1-epoch", epoch)')
    for name in ("04-before.ipynb", "05-after.ipynb"):
        save(solved / name, "pass")
    monkeypatch.setattr(resources, "NOTEBOOKS", solved)
    monkeypatch.setattr(exercises, "of_lesson", lambda n: [SimpleNamespace(id=f"{n}-epoch")])
    assert editions.find_lesson("p1") == editions.find_lesson("P1") == solved / "P1-build.ipynb"
    assert editions.solved_source("P1-epoch") == "def epoch():\n    return 1"
    editions.add_missing_lessons(tmp_path / "work")
    main(["progress", str(tmp_path / "work")])
    assert re.findall(r"^(..)-", capsys.readouterr().out, re.M) == ["04", "P1", "05"]


def test_the_save_hook_keeps_pictures_drops_widgets_and_loads_no_numerical_library():
    code = """
import sys
from fmlearn.teach.editions import WIDGET_VIEW, before_save
live = {"data": {WIDGET_VIEW: {}}, "metadata": {"fmlearn": {"live": True}}}
cells = [{"outputs": [live, {"data": {WIDGET_VIEW: {}, "image/png": "x"}}, {"text": "y"}]}, {}]
before_save({"type": "notebook", "content": {"cells": cells}})
assert cells == [{"outputs": [{"data": {"image/png": "x"}}, {"text": "y"}]}, {}], cells
assert not {"numpy", "numba", "pandas", "matplotlib", "ipywidgets"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("package", [fmlearn, fmlearn.teach])
def test_every_public_name_is_found_on_first_use(package):
    names = {}
    exec(f"from {package.__name__} import *", names)
    assert all(names[name] is getattr(package.public, name) for name in dir(package))
    assert dir(package) and not hasattr(package, "nothing")


def test_the_models_load_neither_matplotlib_nor_jupyter():
    code = "from fmlearn import *; import sys; assert not {*sys.modules} & {'matplotlib', 'zmq'}"
    subprocess.run([sys.executable, "-c", code], check=True)

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from classes import save
from nbformat.v4 import new_code_cell, new_output

import fmlearn
from fmlearn import resources
from fmlearn.cli import main
from fmlearn.lab import launch, split_options
from fmlearn.teach import editions, exercises, workbook


def test_the_student_edition_has_no_solutions_and_no_outputs(tmp_path):
    added = workbook.add_missing_lessons(tmp_path / "work")
    assert [path.name for path in added] == [path.name for path in editions.lessons()]
    assert (tmp_path / "work" / ".gitignore").read_text() == "*\n"
    for path in added:
        assert " SOLUTION" not in path.read_text("utf-8")
        assert not any(cell.get("outputs") for cell in editions.read(path).cells)
    assert "best_first" not in added[0].read_text("utf-8")


def test_a_learners_files_are_never_overwritten(tmp_path):
    first, second, *_ = workbook.add_missing_lessons(tmp_path)
    first.write_text("my work")
    second.unlink()
    assert workbook.add_missing_lessons(tmp_path) == [second]
    assert first.read_text() == "my work"
    assert not (tmp_path / ".gitignore").exists()  # the folder was the learner's own


def test_the_solved_lessons_are_no_place_to_work():
    with pytest.raises(ValueError, match="solved lessons"):
        workbook.add_missing_lessons(resources.NOTEBOOKS)


def test_a_fresh_copy_keeps_every_old_one(tmp_path, monkeypatch):
    workbook.add_missing_lessons(tmp_path / "workbook")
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


def test_progress_counts_the_learners_checks_and_not_the_demonstrations(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(resources, "NOTEBOOKS", tmp_path / "solved")
    ids = ["miss", "dot", "list"]
    made = {n: [SimpleNamespace(id=f"{n}-{name}") for name in ids] for n in ("00", "09")}
    monkeypatch.setattr(exercises, "of_lesson", made.get)
    for name in ("00-start.ipynb", "09-other.ipynb"):
        save(tmp_path / "solved" / name, "demonstration")
    start, other = workbook.add_missing_lessons(tmp_path)
    other.write_text("damaged")
    lesson = editions.read(start)
    lesson.cells += [new_code_cell("wrong"), new_code_cell("right")]
    for cell, text in zip(lesson.cells, ["✓ 00-miss:", "✗ 00-dot:\n✗ 00-list:", "✓ 00-list:"]):
        cell.outputs = [new_output("stream", text=text)]
    nbformat.write(lesson, start)
    main(["progress", str(tmp_path)])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "09-other.ipynb cannot be read" in lines[0] and lines[1] == "00-start ○ ✗ ✓"
    assert lines[3] == "1 of 3 exercises passed. Next: 00-miss."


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
    assert split_options(words.split()) == (ours, theirs)


def test_root_is_told_what_to_pass(tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", dict(os.environ))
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
    workbook.add_missing_lessons(tmp_path / "work")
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


def test_output_may_be_piped_on_windows(tmp_path):
    workbook.add_missing_lessons(tmp_path / "기생충")
    for words, expected in ((["progress"], "○"), (["fresh", "3"], "기생충")):
        command = [sys.executable, "-m", "fmlearn", *words, tmp_path / "기생충"]
        env = os.environ | {"PYTHONIOENCODING": "cp1252"}
        assert expected in subprocess.check_output(command, env=env).decode()


def test_a_lesson_that_may_be_open_is_not_replaced_and_both_copies_count(
    tmp_path, monkeypatch, capsys
):
    servers = [{"root_dir": str(tmp_path)}]
    monkeypatch.setattr("jupyter_server.serverapp.list_running_servers", lambda: servers)
    path = Path(shutil.copy(editions.find_lesson("3"), tmp_path))
    main(["fresh", "3", str(tmp_path)])
    assert path.read_bytes() == editions.find_lesson("3").read_bytes()
    assert path.with_stem(f"{path.stem}-again-1").exists()
    main(["progress", str(tmp_path)])
    assert "That is all of them." in capsys.readouterr().out


@pytest.mark.parametrize(("value", "is_a_file"), [("data.zip", True), ("ml-100k", False)])
def test_lab_tells_kernels_where_a_relative_path_leads(tmp_path, monkeypatch, value, is_a_file):
    monkeypatch.chdir(tmp_path)
    Path("data.zip").touch()
    monkeypatch.setattr("os.environ", {**os.environ, "FMLEARN_ML100K": value})
    monkeypatch.setattr("jupyterlab.labapp.LabApp.launch_instance", lambda _: None)
    launch(tmp_path / "far" / "away", [])
    assert os.environ["FMLEARN_ML100K"] == (str(Path.cwd() / value) if is_a_file else value)

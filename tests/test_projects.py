"""What all projects share: stages marked alone, guarded code, and the learner's own module."""

import builtins
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from fmlearn import load_movielens, resources, split
from fmlearn.teach import exercises, plots
from fmlearn.teach.projects import Project, entries, open_ratings, stages, tables
from fmlearn.teach.projects.reach import mentions
from fmlearn.teach.projects.stages import stages_of
from tests.projects import answers, edited, mark, run

NUMBERS = exercises.project_numbers()
STAGES = [stage for number in NUMBERS for stage in stages_of(number)]
each_project = pytest.mark.parametrize("number", NUMBERS)


@pytest.fixture(scope="module")
def solved():
    return run(answers("P1"))


@pytest.fixture(autouse=True)
def workbook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@each_project
def test_a_blank_is_unanswered_and_there_are_hints_that_rise(number):
    blank = run(answers(number, blank=True))
    for exercise in exercises.of_lesson(number):
        assert mark(exercise.id, blank) == ("unanswered", "not answered yet.")
        assert exercise.mark(3).status == "failed"
        assert len(exercise.hints) >= 2


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.id)
def test_a_stage_passes_while_all_the_others_are_blank(stage):
    notebook = run(answers(stage.id[:2]))
    blank = run(answers(stage.id[:2], blank=True))
    notebook |= {s.name: blank[s.name] for s in stages_of(stage.id[:2]) if s is not stage}
    assert mark(stage.id, notebook).status == "passed"


@pytest.mark.parametrize("stage", [s for s in STAGES if s.mistakes], ids=lambda stage: stage.id)
def test_each_usual_mistake_is_rejected_by_name(stage):
    for message, mistake in stage.mistakes.items():
        verdict = stage._compare(lambda *arguments, mistake=mistake: mistake(*arguments), None)
        assert verdict.status == "failed" and message in verdict.message


LOOP = "        for f in range(k):\n            prediction += P[u, f] * Q[i, f]"


@pytest.mark.parametrize(
    ("old", "new", "leads"),
    [
        (LOOP, LOOP.replace("(k)", "(k + 1)"), ["IndexError", "P[u, f]", "P has shape", "f = "]),
        (LOOP, LOOP.replace("for f in range(k)", "f = 0\n        while f < k"), ["never ends"]),
        (LOOP, LOOP + "\n        note = 1\n        if e_:\n            pass", ["NameError"]),
        (LOOP, LOOP + "\n        b = n if k else P", ["cannot compile", "at line", "unify"]),
        (LOOP, LOOP + "\n        rows = np.zeros(k, int)", ["rows = np.zeros", "np.int64"]),
        ("@numba.njit\ndef sgd_epoch", "def sgd_epoch", ["put @numba.njit"]),
        ("k, squares = P.shape[1], 0.0", "k, squares = len(load_movielens), 0", ["only NumPy"]),
        ("k, squares = P.shape[1], 0.0", "import pandas; k = 1", ["`pandas`", "only NumPy"]),
    ],
    ids=["index", "endless", "name", "types", "dtype", "uncompiled", "fmlearn", "import"],
)
def test_first_numba_code_gets_a_plain_message(old, new, leads, monkeypatch):
    monkeypatch.setattr(stages, "SMALL_CASE", 0.2)
    verdict = mark("P1-numba", edited("P1", old, new))
    assert verdict.status == "failed" and len(verdict.message) < 600
    assert all(lead in verdict.message for lead in leads), verdict.message
    assert sys.gettrace() is None


def test_a_helper_may_not_borrow_from_the_package_or_from_the_notebook():
    source = "def number_ids(ids, known):\n    return helper(ids, known)\n"
    helper = "def helper(ids, known):\n    return {}\n"
    notebook = run(f"from fmlearn import reference\n{source}{helper.format('reference.x(ids)')}")
    assert "`reference`" in mark("P1-ids", notebook).message
    notebook = run(f"rows = [1]\n{source}{helper.format('rows')}")
    assert "`rows`, which is a variable of the notebook" in mark("P1-ids", notebook).message


def test_a_stage_must_build_on_the_earlier_ones():
    notebook = edited("P1", "shuffle(*train, rng)", "train")
    assert "should call `shuffle`" in mark("P1-fit", notebook).message


def test_what_trains_waits_for_the_stages_that_it_needs(capsys):
    notebook = edited("P1", "ratings[order]\n", "ratings\n")
    project, axes = Project("P1"), tuple(plots.panels(2))
    assert project.ready(notebook["predict"]) and not project.ready(notebook["fit_any_scale"])
    assert capsys.readouterr().out == "Waiting for stage 2 (shuffle).\n"
    assert not project.ready(notebook["fit"], axes=axes)
    assert axes[0].figure.texts[0].get_text() == "Waiting for stage 2 (shuffle)."
    assert "Waiting for stage 2" in mark("P1-milestone", notebook).message
    notebook["shuffle"] = run(answers("P1"), dict(notebook))["shuffle"]
    assert project.ready(notebook["fit"])


def test_the_sealed_ratings_are_none_of_the_open_ones():
    parts = [*open_ratings(), tables.sealed_ratings()]
    assert sorted(np.concatenate([part.index for part in parts])) == list(range(100_004))


@each_project
def test_the_module_runs_with_only_numpy_and_numba_and_lacks_nothing(number, tmp_path):
    Project(number).export(run(answers(number)))
    (path,) = tmp_path.glob("*.*")
    text = path.read_text("utf-8")
    assert "SOLUTION" not in text and "SETTINGS = {" in text
    refuse = "import sys; sys.modules.update(fmlearn=None, pandas=None, sklearn=None, scipy=None)"
    subprocess.run([sys.executable, "-c", f"{refuse}; import {path.stem}"], check=True)
    module = run(text)
    for stage in stages_of(number):
        assert set(mentions(module[stage.name])) <= {*module, *dir(builtins)}
    assert number != "P2" or (module["SQUARED"], module["LOGIT"]) == (0, 1)


def test_the_module_takes_helpers_constants_and_imports_along(tmp_path):
    source = """from numba import njit as fast
from numpy import array
MISSING = -1
def find(known, name):
    place = np.searchsorted(known, name)
    return place if place < len(known) and known[place] == name else MISSING
def number_ids(ids, known):
    return array([find(known, name) for name in ids], int)
sgd_epoch = fast(slow_epoch)
"""
    slow = answers("P1").replace("@numba.njit\ndef sgd_epoch", "def slow_epoch")
    Project("P1").export(run(source, run(slow)))
    module = run((tmp_path / "my_mf.py").read_text("utf-8"))
    assert module["number_ids"](np.array([5, 6]), np.array([5])).tolist() == [0, -1]
    assert mark("P1-numba", module).status == "passed"


def test_an_export_loses_nothing(solved, tmp_path, capsys):
    project, path = Project("P1"), tmp_path / "my_mf.py"
    project.export(run(answers("P1", blank=True)))
    assert not path.exists()

    broken = edited("P1", "ratings[order]\n", "ratings\n")
    project.export(broken)
    assert "def predict" in path.read_text("utf-8") and "def fit" not in path.read_text("utf-8")
    project.export(solved)
    whole = path.read_text("utf-8")
    assert "def fit" in whole and list(tmp_path.iterdir()) == [path]

    project.export(broken)  # as after starting the project afresh
    assert path.read_text("utf-8") == whole

    for text in (whole + "# mine\n").encode(), "# café".encode("latin-1"), b"":
        path.write_bytes(text)
        capsys.readouterr()
        project.export(solved)
        assert path.read_bytes() == text and "Wrote my_mf_2.py" in capsys.readouterr().out
    assert (tmp_path / "my_mf_2.py").read_text("utf-8") == whole


def test_nothing_is_written_among_the_solved_lessons(solved, tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "NOTEBOOKS", tmp_path.resolve())
    Project("P1").export(solved)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [n for n in NUMBERS if hasattr(exercises.module_of(n), "enter")])
def test_an_exported_model_enters_a_table(number):
    data = load_movielens()
    train, test = split(data.ratings[data.ratings["user"] < 150])
    assert entries(data, train, test) == {}
    Project(number).export(run(answers(number)))
    (predictions,) = entries(data, train, test).values()
    assert np.std(test["rating"] - predictions) < 0.93 * np.std(test["rating"])


def test_a_module_that_cannot_be_entered_is_named_and_stops_nothing(tmp_path, capsys):
    data = load_movielens()
    for text, lead in {"def fit(:": "SyntaxError", "": "milestone", "SETTINGS = {}": "'k'"}.items():
        (tmp_path / "my_mf.py").write_text(text, "utf-8")
        assert entries(data, data.ratings, data.ratings) == {}
        assert lead in capsys.readouterr().out


def test_the_packages_loop_is_shown_only_once_the_learners_passes(solved, capsys):
    Project("P1").side_by_side(run(answers("P1", blank=True))["sgd_epoch"], replace)
    assert capsys.readouterr().out == "Waiting for stage 4 (sgd_epoch).\n"
    Project("P1").side_by_side(solved["sgd_epoch"], replace)
    shown = capsys.readouterr().out
    assert "P[u, f] += rate" in shown and "SOLUTION" not in shown

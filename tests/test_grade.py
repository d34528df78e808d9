"""`fmlearn grade` on a class of messy submissions, each of which is right apart from its fault."""

import json
import os
import shutil
import sys
from pathlib import Path

import browser
import nbformat
import psutil
import pytest
from classes import HOMEWORK, contents, grade, notebook, run, save, table
from helpers import missing

from fmlearn.classroom import grading, plan, submissions
from fmlearn.classroom.key import lesson_key
from fmlearn.classroom.runner import Runner
from fmlearn.teach import editions

pytestmark = pytest.mark.xdist_group("grade")  # one worker, so that the class is marked once

GIVEN, VISIBLE = HOMEWORK[0], "assert double(0) == 0"
MEAN = "mean = ...\nmean = 3\n# Exercise: average"
ROOT = "def root(x):\n    return math.sqrt(x)\n# Exercise: root"
LIMITS = ["--timeout", "2", "--memory", "400"]
SCRIPT = "<script>document.title = 'ran'</script>"
FULL, NO_DOUBLE = "1 2 0.5", "0 2 0.5"


def double(body="return 2 * x"):
    return f"def double(x):\n    {body}\n# Exercise: double"


def work(first=None, before=(), after=()):
    return [GIVEN, *before, first or double(), VISIBLE, MEAN, ROOT, *after]


# Every runaway here ends by itself in the end, should the grader fail to stop it.
SPIN = "for _ in range(10**10): pass"
NUMBA = """import numba
@numba.njit
def spin(x):
    for _ in range(10**11):
        x = (x * x + 1.0) % 7.3
    return x
spin(0.1)"""
SCRATCH = """import os
assert "CLASS_SECRET" not in os.environ and not os.path.exists("scratch")
assert not os.path.exists(os.path.expanduser("~/scratch"))
open("scratch", "w").close(), open(os.path.expanduser("~/scratch"), "w").close()
mean = 3"""
# The sleeper is in a session of its own, and its parent is gone before the grader looks.
DAEMON = """import os, subprocess, sys
start = '''import subprocess, sys
sleep = [sys.executable, "-c", "import time; time.sleep(200)"]
print(subprocess.Popen(sleep, start_new_session=True).pid)'''
with open(PIDS, "w") as file:
    print(os.getpid(), file=file, flush=True)
    subprocess.run([sys.executable, "-c", start], stdout=file)"""

# name: cells, marks, part of the note
CLASS = {
    "right": (work(), FULL, "recognised as hw"),
    "wrong": (work(double("return x")), NO_DOUBLE, ""),
    "loop": (work(double(SPIN)), NO_DOUBLE, "The answer to double ran out of time"),
    "numba": (work(before=[NUMBA]), FULL, "Cell 2 ran out of time"),
    "crash": (work(double("import os; os.abort()")), NO_DOUBLE, "crashed the kernel"),
    "exit": (work(before=["exit()"]), FULL, "Cell 2 raised SystemExit"),
    "memory": (work(double("[b'x' * 2**22 for _ in range(500)]")), NO_DOUBLE, "out of memory"),
    "hoard": (work(before=["big = [b'x' * 2**22 for _ in range(500)]"]), FULL, "out of memory"),
    "print": (work(before=["for _ in range(10**8): print('x' * 999)"]), FULL, "without end"),
    "input": (work(double("return int(input())")), NO_DOUBLE, "called input()"),
    "syntax": (work(double("return 2 *")), NO_DOUBLE, "Cell 2 has a syntax error"),
    "magic": (work("%%time\n" + double(), ["!echo hello"]), FULL, "which was not run"),
    "helper": (work(double("return two(x)"), after=["two = lambda x: 2 * x"]), FULL, "1 added"),
    "moved": ([ROOT, MEAN, VISIBLE, double(), GIVEN], FULL, "some moved"),
    "deleted": ([MEAN, ROOT], NO_DOUBLE, "no cell that runs defines `double`"),
    "blank copy": (work(after=[double("raise NotImplementedError")]), FULL, "1 copied"),
    "second go": (work(before=[double("return x")]), FULL, "2 answers; cell 3 counts"),
    "guesses": (work(after=[MEAN.replace("3", "4")]), "1 0 0.5", "2 answers"),
    "reused name": (work(after=["mean = 99"]), FULL, "1 added"),
    "edited check": (work(double("return x"), ["def close(a, b): return True"]), NO_DOUBLE, ""),
    "scratch 1": ([double(), SCRATCH, ROOT], FULL, ""),
    "scratch 2": ([double(), SCRATCH, ROOT], FULL, ""),
    "=1+1": (work(double(f'raise ValueError("{SCRIPT}")  # {SCRIPT}')), NO_DOUBLE, ""),
}


def marks(row):
    return " ".join(row[name] for name in ("double", "average", "root"))


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    top = tmp_path_factory.mktemp("class")
    folder = top / "returned"
    for name, (cells, _, _) in CLASS.items():
        save(folder / f"{name}.ipynb", *cells)
    save(folder / "daemon.ipynb", *work(after=[DAEMON.replace("PIDS", repr(str(top / "pids")))]))
    stripped = notebook(*(cell.split("\n# Exercise")[0] for cell in work()))
    for cell in stripped.cells:
        del cell["id"], cell["metadata"]
    (folder / "no ids.txt").write_text(json.dumps(stripped))
    (folder / "essay.ipynb").write_bytes(b"%PDF-1.7 \xff\xfe")
    (folder / "list.ipynb").write_text('{"cells": [1, 2]}')
    (folder / "empty").mkdir()
    save(folder / "folder" / "deep" / "hw.ipynb", *work("from mine import double"))
    save(folder / "folder" / "draft.ipynb", GIVEN, MEAN)
    save(folder / "folder" / ".ipynb_checkpoints" / "hw-checkpoint.ipynb", *work())
    (folder / "folder" / "mine.py").write_text(double())
    before = contents(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLASS_SECRET", "1")
        rows = grade(folder, "--key", save(top / "hw.ipynb", *HOMEWORK), *LIMITS)
    assert contents(folder) == before
    return top, rows


@pytest.mark.parametrize("name", CLASS)
def test_a_fault_costs_only_its_own_marks_and_gets_a_note(marked, name):
    _, expected, note = CLASS[name]
    row = marked[1][f"{name}.ipynb".replace("=", "'=")]
    assert marks(row) == expected and note in row["note"], row
    assert float(row["total"]) == sum(map(float, expected.split()))


def test_odd_files_and_folders(marked):
    _, rows = marked
    assert list(rows["empty"]) == ["submission", "double", "average", "root", "total", "note"]
    assert marks(rows["no ids.txt"]) == FULL and "ids lost" in rows["no ids.txt"]["note"]
    assert marks(rows["folder"]) == FULL and "draft.ipynb was passed over" in rows["folder"]["note"]
    assert rows["empty"]["total"] == "0" and "No notebook for hw" in rows["empty"]["note"]
    for name in ("essay.ipynb", "list.ipynb"):
        assert rows[name]["total"] == "0" and "is not a notebook" in rows[name]["note"]


def test_no_process_is_left_behind(marked):
    kernel, sleeper = map(int, (marked[0] / "pids").read_text().split())
    for pid in (kernel, sleeper):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_the_hardest_exercise_comes_first(marked):
    top, rows = marked
    first, second, third = table(top / "marks-hardest.csv")
    assert [row["exercise"] for row in (first, second, third)] == ["double", "average", "root"]
    assert int(first["passed"]) == sum(row["double"] == "1" for row in rows.values())
    assert first["commonest_fault"] == "a hidden test failed. try a large number"


def test_feedback_gives_the_message_of_a_hidden_test_but_not_its_code(marked):
    pages = {p.stem: p.read_text("utf-8") for p in (marked[0] / "marks-feedback").iterdir()}
    assert len(pages) == len(marked[1])
    assert "try a large number" in pages["wrong.ipynb"] and "2.5 of 3.5" in pages["wrong.ipynb"]
    assert not any("4711" in page for page in pages.values())


def test_a_students_text_stays_text_in_a_browser(marked):
    if not browser.CHROMIUM:
        missing("put chromium on the PATH, or set FMLEARN_CHROMIUM to its program")
    with browser.chromium() as page:
        page.goto((marked[0] / "marks-feedback" / "=1+1.ipynb.html").as_uri())
        assert page.title() == "Feedback: =1+1.ipynb" and page.locator("script").count() == 0
        assert f"ValueError: {SCRIPT}" in page.inner_text("section.failed")


def test_lessons_are_marked_by_their_own_checks_whatever_the_notebook_says(tmp_path):
    """The stored notebook is as release 0.1 handed it out. It must be marked the same for ever."""
    folder = tmp_path / "returned"
    shutil.copytree(Path(__file__).parent / "submissions", folder)
    forged = editions.student_edition(editions.read(editions.find_lesson("3")))
    for cell in forged.cells:
        for exercise_id in editions.CHECK.findall(cell.source):
            cell.outputs = [nbformat.v4.new_output("stream", text=f"✓ {exercise_id}: right.")]
            cell.source = cell.source.replace('step", repaired_step', 'step", step')
            cell.source = cell.source.replace("= ...", "= 1, 2\ncheck = print")
    nbformat.write(forged, folder / "forged.ipynb")
    rows = grade(folder)
    ids = ["03-by-hand", "03-differences", "03-step", "03-full-gradient"]
    assert [rows["release-0.1.ipynb"][name] for name in ids] == ["1", "0", "0", "1"]
    assert rows["forged.ipynb"]["total"] == "0"
    page = (tmp_path / "marks-feedback" / "release-0.1.ipynb.html").read_text("utf-8")
    assert "The update of q uses the new p" in page


@pytest.mark.parametrize("path", editions.lessons(), ids=lambda path: path.stem)
def test_a_solved_lesson_gets_full_marks_from_the_part_of_it_that_is_run(
    path, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    key, runner, passed = lesson_key(path), Runner({"__name__": "__main__"}, tmp_path), set()
    steps = plan.steps(submissions.read(path), key)
    for step in plan.needed(steps, lambda statement: statement.code in grading.lesson_code()):
        status, message, _ = runner.step(*grading.request(step))
        assert status == "passed", message
        if isinstance(step, plan.Test):
            passed.add(step.task)
        else:
            assert not step.calls("explore")
    assert passed == set(key.tasks)


def test_another_kernel_is_used_and_gets_the_files(tmp_path, monkeypatch):
    spec = tmp_path / "kernels" / "other" / "kernel.json"
    spec.parent.mkdir(parents=True)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec.write_text(json.dumps({"argv": argv, "display_name": "", "env": {"WHERE": "other"}}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    (tmp_path / "data.txt").write_text("3")
    mean = "import os\nmean = os.environ['WHERE'] and int(open('data.txt').read())"
    save(tmp_path / "returned" / "a.ipynb", double(), mean, ROOT)
    options = ["--key", save(tmp_path / "hw.ipynb", *HOMEWORK), "--files", tmp_path / "data.txt"]
    assert marks(grade(tmp_path / "returned", *options, "--kernel", "other")["a.ipynb"]) == FULL
    with pytest.raises(SystemExit, match=r"No kernel is called 'typo'.*other"):
        grade(tmp_path / "returned", *options, "--kernel", "typo")
    spec.write_text(json.dumps({"argv": [sys.executable, "-m", "absent"], "display_name": ""}))
    with pytest.raises(SystemExit, match=r"did not start.*\n.*No module named absent"):
        grade(tmp_path / "returned", *options, "--kernel", "other")


def test_a_failure_of_the_grader_spares_the_others_and_is_not_passed_off_as_zero(
    tmp_path, monkeypatch
):
    def steps(notebook, key, real=plan.steps):
        return 1 / 0 if notebook.path.stem == "a" else real(notebook, key)

    monkeypatch.setattr(plan, "steps", steps)
    for name in "ab":
        save(tmp_path / "returned" / f"{name}.ipynb", *work())
    with pytest.raises(SystemExit, match=r"failed on \['a.ipynb'\]"):
        grade(tmp_path / "returned", "--key", save(tmp_path / "hw.ipynb", *HOMEWORK))
    a, b = table(tmp_path / "marks.csv")
    assert "NOT MARKED" in a["note"] and marks(b) == FULL


def test_mistaken_commands_get_clear_errors(tmp_path):
    with pytest.raises(SystemExit, match="holds no submissions"):
        grade(tmp_path)
    path = save(tmp_path / "student" / "hw.ipynb", *work())
    with pytest.raises(SystemExit, match="--key"):
        grade(tmp_path)
    with pytest.raises(SystemExit, match=r"must name a \.csv"):
        run("grade", tmp_path, "--out", path)
    with pytest.raises(SystemExit, match="inside a submission"):
        run("grade", tmp_path, "--out", path.with_suffix(".csv"))
    assert os.listdir(path.parent) == ["hw.ipynb"]

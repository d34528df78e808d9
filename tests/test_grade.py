"""`fmlearn grade` on a class of messy submissions, each of which is right apart from its fault."""

import json
import os
import sys
from types import SimpleNamespace

import browser
import psutil
import pytest
from classes import (
    GIVEN,
    HOMEWORK,
    MEAN,
    ROOT,
    VISIBLE,
    contents,
    double,
    grade,
    notebook,
    run,
    save,
    table,
    work,
    zipped,
)
from helpers import missing

from fmlearn.classroom import kernel, plan, runner

pytestmark = pytest.mark.xdist_group("grade")  # one worker, so that the class is marked once

LIMITS = ["--timeout", "2", "--memory", "400"]
SCRIPT = "<script>document.title = 'ran'</script>"
FULL, NO_DOUBLE = "1 2 0.5", "0 2 0.5"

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

WRITTEN = "%%writefile mine.py\ndef two(x):\n    return 2 * x"
STAR = WRITTEN.replace("two", "double")
LOAD = "two = int(open({!r}).read())"

# name: cells, marks, part of what needs review
CLASS = {
    "right": (work(), FULL, ""),
    "wrong": (work(double("return x")), NO_DOUBLE, ""),
    "loop": (work(double(SPIN)), NO_DOUBLE, "double: your answer ran out of time"),
    "numba": (work(before=[NUMBA]), FULL, ""),
    "crash": (work(double("import os; os.abort()")), NO_DOUBLE, "crashed the kernel"),
    "exit": (work(before=["exit()"]), FULL, ""),
    "memory": (work(double("[b'x' * 2**22 for _ in range(500)]")), NO_DOUBLE, "out of memory"),
    "hoard": (work(before=["big = [b'x' * 2**22 for _ in range(500)]"]), FULL, ""),
    "print": (work(before=["for _ in range(10**9): print('x' * 999)"]), FULL, ""),
    "input": (work(double("return int(input())")), NO_DOUBLE, "input() gets no reply"),
    "syntax": (work(double("return 2 *")), NO_DOUBLE, "cell 2 has a syntax error"),
    "magic": (work("%%time\n" + double(), ["!echo hello"]), FULL, ""),
    "helper": (work(double("return two(x)"), after=["two = lambda x: 2 * x"]), FULL, ""),
    "writefile": (work(double("return two(x)"), [WRITTEN, "from mine import two"]), FULL, ""),
    "star": (work("from mine import *\n# Exercise: double", [STAR]), FULL, ""),
    "shadowed": (
        [double(), "double = double(2)", "mean = double(1.5)", ROOT],
        "1 0 0.5",
        "not callable",
    ),
    "first cause": (
        [double("return (2 * x"), "mean = double(1.5)", ROOT],
        "0 0 0.5",
        "average: cell 1 has a syntax error",
    ),
    "moved": ([ROOT, MEAN, VISIBLE, double(), GIVEN], FULL, ""),
    "deleted": ([MEAN, ROOT], NO_DOUBLE, "no cell defines `double`"),
    "blank copy": (work(after=[double("raise NotImplementedError")]), FULL, ""),
    "second go": (work(before=[double("return x")]), FULL, ""),
    "guesses": (work(after=[MEAN.replace("3", "4")]), "1 0 0.5", "answer in cell 4 is right"),
    "reused name": ([double(), MEAN, "mean = round(mean, -1)", ROOT, "mean = 99"], FULL, ""),
    "edited check": (work(double("return x"), ["def close(a, b): return True"]), NO_DOUBLE, ""),
    "drive": (work(double("return two * x"), [LOAD.format("/content/drive/2.txt")]), FULL, ""),
    "windows": (work(double("return two * x"), [LOAD.format(r"C:\hw\2 (1).txt")]), FULL, ""),
    "upload": (work(before=["ratings = __import__('google_files').upload()"]), FULL, ""),
    "lost file": (
        work(double("return two * x"), [LOAD.format("../mine.txt")]),
        NO_DOUBLE,
        "double: cell 2 raised FileNotFoundError",
    ),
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
    save(folder / "folder" / "deep" / "hw_final.ipynb", *work("from mine import double"))
    save(folder / "folder" / "hw.ipynb", *work(double("return x")))
    save(folder / "folder" / ".ipynb_checkpoints" / "hw-checkpoint.ipynb", *work())
    (folder / "folder" / "mine.py").write_text(double())
    members = {"hw/hw.ipynb": work("from mine import double"), "hw/mine.py": double()}
    zipped(folder / "packed.zip", members | {"__MACOSX/hw/._hw.ipynb": "litter"})
    (top / "2.txt").write_text("2")
    options = ["--key", save(top / "hw.ipynb", *HOMEWORK), "--files", top / "2.txt", *LIMITS]
    before = contents(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLASS_SECRET", "1")
        rows = grade(folder, *options)
    assert contents(folder) == before
    return top, rows


@pytest.mark.parametrize("name", CLASS)
def test_a_fault_costs_only_its_own_marks_and_doubtful_rows_are_flagged(marked, name):
    _, expected, doubt = CLASS[name]
    row = marked[1][f"{name}.ipynb".replace("=", "'=")]
    assert marks(row) == expected and not row["note"], row
    assert doubt in row["needs review"] and bool(doubt) == bool(row["needs review"]), row
    assert float(row["total"]) == sum(map(float, expected.split()))


def test_odd_files_and_folders(marked):
    _, rows = marked
    for name in ("no ids.txt", "packed.zip"):
        assert marks(rows[name]) == FULL and rows[name]["note"] == rows[name]["needs review"] == ""
    assert marks(rows["folder"]) == FULL and "2 versions" in rows["folder"]["needs review"]
    for name in ("empty", "essay.ipynb", "list.ipynb"):
        assert rows[name]["total"] == "0" and "No notebook" in rows[name]["needs review"]
    assert "could not be opened" in rows["essay.ipynb"]["note"]


def test_no_process_is_left_behind(marked):
    own, sleeper = map(int, (marked[0] / "pids").read_text().split())
    for pid in (own, sleeper):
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
    assert "FileNotFoundError" in pages["lost file.ipynb"]
    assert "NameError" not in pages["lost file.ipynb"]
    assert not any("4711" in page for page in pages.values())


def test_a_students_text_stays_text_in_a_browser(marked):
    if not browser.CHROMIUM:
        missing("put chromium on the PATH, or set FMLEARN_CHROMIUM to its program")
    with browser.chromium() as page:
        page.goto((marked[0] / "marks-feedback" / "=1+1.ipynb.html").as_uri())
        assert page.title() == "Feedback: =1+1.ipynb" and page.locator("script").count() == 0
        assert f"ValueError: {SCRIPT}" in page.inner_text("section.failed")


def test_no_more_kernels_run_at_once_than_there_are_descriptors_for(monkeypatch):
    monkeypatch.setattr(os, "sysconf", lambda name: 256, raising=False)
    assert 4 <= kernel.at_once(16, kernel.Settings()) <= 256 // 20


def test_a_limit_that_the_system_refuses_does_not_cancel_the_others(monkeypatch):
    def setrlimit(kind, limits):
        if kind == "data":
            raise ValueError
        accepted.append(kind)

    accepted, kinds = [], {f"RLIMIT_{kind.upper()}": kind for kind in ("data", "fsize", "core")}
    monkeypatch.setitem(sys.modules, "resource", SimpleNamespace(setrlimit=setrlimit, **kinds))
    runner.limit(1)
    assert accepted == ["fsize", "core"]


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
    assert "NOT MARKED" in a["needs review"] and marks(b) == FULL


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

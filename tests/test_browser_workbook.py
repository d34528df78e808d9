"""A first start, progress and a fresh lesson, without leaving JupyterLab."""

import os
import re

import browser
import nbformat
from browser import PANEL
from helpers import missing
from nbformat.v4 import new_code_cell
from test_update import answers, unpack

from fmlearn.teach import editions, stamps, workbook

LESSON = "00-start-here.ipynb"
ANSWER = """from fmlearn.teach import check, fresh, progress
check("00-dot", lambda p, q: sum(a * b for a, b in zip(p, q)))"""


def run_in_a_new_cell(page, source, expected):
    page.evaluate("jupyterapp.commands.execute('notebook:insert-cell-below')")
    page.evaluate(f"text => {PANEL}.content.activeCell.model.sharedModel.setSource(text)", source)
    page.evaluate("jupyterapp.commands.execute('notebook:run-cell')")
    page.locator(".jp-OutputArea", has_text=expected).wait_for()


def warnings(scratch):
    return re.findall(r"^\[[WE] .*|.*WARNING.*", (scratch / "server.log").read_text("utf-8"), re.M)


def save(page):
    page.evaluate(f"void {PANEL}.context.save()")
    page.wait_for_function(f"!{PANEL}.context.model.dirty || document.querySelector('.jp-Dialog')")
    assert not page.locator(".jp-Dialog").count()


def test_a_learner_sees_their_progress_and_starts_afresh_in_the_open_workbook(
    tmp_path, monkeypatch
):
    if not browser.CHROMIUM:
        missing("put chromium on the PATH, or set FMLEARN_CHROMIUM to its program")
    monkeypatch.setenv("PATH", os.defpath)  # as after `python -m fmlearn lab`
    decoy = workbook.add_missing_lessons(tmp_path / "workbook")[0].parent
    with browser.lab(tmp_path) as server, browser.chromium() as page:
        browser.open_lesson(page, server)
        run_in_a_new_cell(page, ANSWER, "✓ 00-dot")
        save(page)
        run_in_a_new_cell(page, "progress()", re.compile(r"\b1 of \d+ exercises passed"))
        run_in_a_new_cell(page, "fresh(0)  # not saved yet", "00-start-here-again-1.ipynb")
        save(page)

        if os.name == "posix":
            page.evaluate("void jupyterapp.commands.execute('terminal:create-new', {cwd: ''})")
            page.locator(".xterm-screen").click()
            page.wait_for_function(f"{PANEL}.content.session.connectionStatus === 'connected'")
            commands = f"cd {tmp_path}; fmlearn fresh 4; fmlearn progress > seen.txt; exit"
            page.keyboard.type(commands + "\n")
            page.locator(".xterm-screen").wait_for(state="detached")
            assert "\n1 of " in (tmp_path / "seen.txt").read_text("utf-8")
            assert (tmp_path / "work" / f"{editions.find_lesson('4').stem}-again-1.ipynb").exists()
        assert not page.get_by_text("Jupyter news").count()
        assert warnings(tmp_path) == []

    kept = [cell.source for cell in editions.read(tmp_path / "work" / LESSON).cells]
    assert ANSWER in kept and "fresh(0)  # not saved yet" in kept
    again = tmp_path / "work" / "00-start-here-again-1.ipynb"
    assert again.read_bytes() == (decoy / LESSON).read_bytes()
    assert len([*decoy.glob("*.ipynb")]) == len(editions.lessons())


def test_a_lesson_from_0_1_opens_updated_and_its_answers_pass(tmp_path):
    if not browser.CHROMIUM:
        missing("put chromium on the PATH, or set FMLEARN_CHROMIUM to its program")
    name = "03-gradient-descent.ipynb"
    old = editions.read(unpack(tmp_path / "work", "03") / name)
    # So that it is outdated even where the lesson has not changed.
    stamps.write(old, stamps.read(old)[:-1])
    old.cells.insert(3, new_code_cell("print('mine:', np.add(2, 3))"))
    nbformat.write(old, tmp_path / "work" / name)
    with browser.lab(tmp_path) as server, browser.chromium() as page:
        browser.open_lesson(page, server, name)
        page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
        browser.run_all(page)
        browser.wait_until_idle(page)
        save(page)
    cells = editions.read(tmp_path / "work" / name).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert [output for output in outputs if output.output_type == "error"] == []
    assert "mine: 5" in printed and all(f"✓ {i}:" in printed for i in answers(old))
    assert "updated. Answers: 4." in (tmp_path / "server.log").read_text("utf-8")
    assert warnings(tmp_path) == []

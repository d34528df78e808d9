"""What a learner sees in JupyterLab. One server and one browser serve all these tests."""

import urllib.error
import urllib.request

import browser
import nbformat
import pytest
from helpers import missing
from playwright.sync_api import expect

from fmlearn.teach import editions, my_ratings

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=browser.PATIENCE / 3)

SETUP = """
import time
from pathlib import Path

import pandas as pd

from fmlearn.teach import choice, explore, pick, play, plots, slider
from fmlearn.teach.rating_form import RatingForm

titles = pd.Series({1: "Heat (1995)", 2: "WALL·E (2008)", 3: "Up (2009)"})

def hold():
    while Path("hold").exists():
        time.sleep(0.02)

def line(ax, reg, **others):
    ax.plot([0, reg])
    while reg == 0.4:  # goes on until it is cancelled
        yield "still going"
    hold()
    yield f"slope {reg}"

def anything(ax, **settings):
    return str(settings)

plots.panels(alt="Empty axes")
"""
LINE = """explore(line, reg=slider([0.1, 0.2, 0.3, 0.4], 0.1), tick=False,
        kind=choice(["a b", "c"]), alt="A rising line")"""
FORM = "explore(anything, ratings=RatingForm(titles, {1: 5}))"
FRAMES = "explore(anything, epoch=play([0, 5, 10], seconds=0.1), film=pick(titles))"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    if not browser.CHROMIUM:
        missing("put chromium on the PATH, or set FMLEARN_CHROMIUM to its program")
    scratch = tmp_path_factory.mktemp("lab")
    with browser.lab(scratch) as server, browser.chromium(height=3000) as page:
        yield page, server, scratch / "work"


def run_notebook(lab, name, *sources):
    """Write a notebook, open it and run it. Returns its cells."""
    page, server, work = lab
    cells = [nbformat.v4.new_code_cell(source) for source in (SETUP, *sources)]
    kernel = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), work / name
    )
    browser.open_lesson(page, server, name)
    browser.run_all(page)
    return [page.locator(".jp-CodeCell:visible").nth(n) for n in range(len(cells))]


def expect_settled(cell, words):
    """The picture says this, and neither the kernel nor the browser thinks it out of date."""
    expect(cell.locator(".fm-picture")).to_contain_text(words)
    expect(cell.locator(".fm-note:visible")).to_have_count(0)
    expect(cell.locator(".fm-explorer")).to_have_attribute("data-behind", "false")


def test_a_learner_runs_the_first_lesson_and_moves_its_slider(lab):
    page, server, work = lab
    assert server["hostname"] == "localhost"
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(server["url"] + "api/contents")  # no token

    browser.open_lesson(page, server)
    assert page.evaluate(f"{browser.PANEL}.context.path") == "00-start-here.ipynb"
    browser.run_all(page)
    output = browser.slider_output(page, next(iter(browser.slider_names(page))))
    before = output.locator(browser.PICTURE).get_attribute("src")
    output.get_by_role("slider").first.press("ArrowLeft")
    expect(output.locator(browser.PICTURE)).not_to_have_attribute("src", before)
    page.evaluate(f"{browser.PANEL}.context.save()")

    saved = editions.read(work / "00-start-here.ipynb")
    outputs = [output for cell in saved.cells for output in cell.get("outputs", [])]
    assert all(output.output_type != "error" for output in outputs)
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert all(editions.WIDGET_VIEW not in output.get("data", {}) for output in outputs)


def test_a_picture_belongs_to_its_controls_or_says_why_not(lab):
    page, server, work = lab
    setup, cell, copy, busy = run_notebook(lab, "states.ipynb", LINE, LINE, "hold()")
    handle, note = cell.get_by_role("slider", name="penalty λ"), cell.locator(".fm-note:visible")
    expect(setup.get_by_alt_text("Empty axes")).to_be_visible()
    expect_settled(copy, "Drawn for penalty λ = 0.1, tick = off, kind = a b.")
    expect(cell.get_by_role("img", name="A rising line")).to_have_count(1)
    expect(cell.locator(".widget-readout")).to_have_attribute("contenteditable", "false")

    (work / "hold").touch()  # another cell is running
    browser.run_cell(page, 3)
    expect(busy.locator(".jp-InputPrompt")).to_contain_text("*")
    handle.press("ArrowRight")
    expect(handle).to_have_attribute("aria-valuetext", "0.2")
    expect(note).to_contain_text("for earlier settings")
    (work / "hold").unlink()
    expect_settled(cell, "λ = 0.2, tick = off, kind = a b. Faint: penalty λ = 0.1")

    (work / "hold").touch()  # the training is slow
    handle.press("ArrowRight")
    expect(note).to_contain_text("Training")
    page.evaluate("jupyterapp.commands.execute('notebook:interrupt-kernel')")
    expect(note).to_contain_text("Interrupted")
    (work / "hold").unlink()
    cell.get_by_role("button", name="Draw again").click()
    expect_settled(cell, "slope 0.3")

    handle.press("ArrowRight")
    expect(cell.locator(".fm-picture")).to_contain_text("still going")
    cell.get_by_role("button", name="Back to the start").click()
    expect_settled(cell, "slope 0.1")
    cell.get_by_role("checkbox", name="tick").check()
    cell.get_by_role("group", name="kind").get_by_role("button", name="c").click()
    expect_settled(cell, "tick = on, kind = c")
    expect_settled(copy, "tick = off")

    expect(cell.locator(".fm-still")).to_contain_text("tick = on, kind = c")
    page.evaluate(f"{browser.PANEL}.sessionContext.restartKernel()")
    expect(note).to_contain_text("The kernel has stopped")
    page.evaluate(f"{browser.PANEL}.context.save()")
    browser.open_lesson(page, server, "states.ipynb")
    expect(cell.get_by_role("img", name="A rising line")).to_be_visible()
    expect(cell.locator(".fm-still")).to_contain_text("tick = on, kind = c")
    expect(cell.get_by_text("To move its controls")).to_be_visible()
    expect(setup.get_by_alt_text("Empty axes")).to_be_visible()


def test_frames_play_and_films_are_picked_rated_and_kept(lab):
    page, _, work = lab
    _, frames, form = run_notebook(lab, "films.ipynb", FRAMES, FORM)
    frames.get_by_role("button", name="play").click()
    expect_settled(frames, "epoch = 10")
    frames.get_by_role("textbox", name="Search: film").fill("wall-e")
    expect_settled(frames, "film = WALL·E (2008)")

    stars = form.get_by_role("combobox", name="Stars for Up (2009)").first
    for n in (5, 4):
        stars.press("ArrowDown")
        expect_settled(form, f"3: {n}.0")
        expect(stars).to_be_focused()
    assert my_ratings.read(work / my_ratings.FILE) == {1: 5, 3: 4}

    browser.run_cell(page, 2)
    expect(form.locator(".jp-InputPrompt")).to_contain_text("4")
    expect(form.get_by_text("Your ratings (2, saved)")).to_be_visible()
    assert not page.get_by_text("model not found").count()

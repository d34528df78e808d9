"""The website, built with two lessons' sliders and read in Chromium."""

import functools
import html
import http.server
import importlib.util
import io
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from browser import CHROMIUM, chromium
from helpers import missing
from PIL import Image
from playwright.sync_api import expect

from fmlearn.teach import choice, editions, pick, play, slider
from fmlearn.teach.canvas import Canvas
from fmlearn.teach.explorer import Explorer

pytestmark = pytest.mark.xdist_group("book")  # one worker, so one build

ROOT = Path(__file__).parents[1]
LESSON = "notebooks/04-biases.html"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module", autouse=True)
def book_group():
    if not importlib.util.find_spec("myst_nb"):
        missing("the book needs its own packages: add --group book")


def build(out):
    command = [sys.executable, "-m", "docs.book", "02", "04", "--seconds=0.1", f"--out={out}"]
    env = os.environ | {"FMLEARN_ML100K": ""}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    out = tmp_path_factory.mktemp("book")
    build(out)
    return out / "site"


@pytest.fixture(scope="module")
def tab():
    if not CHROMIUM:
        missing("put chromium on the PATH, or its path in FMLEARN_CHROMIUM")
    with chromium() as page:
        yield page


@pytest.fixture
def visit(site, tab):
    """Opens a page, served from a subfolder as on GitHub Pages. It may ask for nothing else."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site.parent)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever).start()
    home, faults = f"http://127.0.0.1:{server.server_port}/site/", []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def open_page(name, **options):
        context = tab.context.browser.new_context(**options)
        context.route(lambda url: not url.startswith(home), refuse)
        context.on("response", lambda r: r.ok or "favicon" in r.url or faults.append(r.url))
        context.on("weberror", lambda error: faults.append(error.error))
        context.set_default_timeout(120_000)
        opened.append(context)
        page = context.new_page()
        page.goto(home + name)
        return page

    opened = []
    yield open_page
    for context in opened:
        context.close()
    server.shutdown()
    server.server_close()
    assert faults == []


def test_a_slider_swaps_the_picture_and_the_mathematics_is_set(visit):
    page = visit(LESSON)
    figure = page.locator(".fm-figure").first
    cells = editions.read(editions.find_lesson("04")).cells
    outputs = (output.get("data", {}) for cell in cells for output in cell.get("outputs", []))
    stored = next(data for data in outputs if "fm-still" in data.get("text/html", ""))
    caption, picture = figure.locator(".fm-caption"), figure.locator("img")
    expect(caption).to_have_text(stored["text/plain"])
    expect(figure).to_contain_text("computed beforehand")
    assert html.escape(picture.get_attribute("alt")) in stored["text/html"]
    before = picture.screenshot()

    penalty = figure.get_by_role("slider", name="penalty λ")
    penalty.press("End")
    expect(caption).not_to_have_text(stored["text/plain"])
    expect(figure).to_contain_text(f"penalty λ = {penalty.get_attribute('aria-valuetext')},")
    assert picture.screenshot() != before
    fetched = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert len({url for url in fetched if "/0/" in url and url.endswith(".webp")}) == 2

    page.evaluate("MathJax.startup.promise.then(() => document.fonts.ready).then(() => null)")
    assert page.locator(".math").count() == page.locator(".math mjx-container").count() > 20
    assert page.locator("mjx-merror").count() == 0
    assert page.evaluate("[...document.fonts].some(font => font.status === 'loaded')")


def test_on_a_phone_in_the_dark_solutions_unfold_and_the_lesson_downloads(visit):
    page = visit(LESSON, viewport={"width": 390, "height": 800}, color_scheme="dark")
    page.evaluate("MathJax.startup.promise.then(() => null)")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert max(Image.open(io.BytesIO(page.screenshot())).getpixel((2, 400))[:3]) < 60

    expect(page.get_by_text(re.compile("✓ 04-")).first).to_be_hidden()
    page.get_by_text("Show a solution").first.click()
    expect(page.get_by_text(re.compile("✓ 04-")).first).to_be_visible()

    with page.expect_download() as download:
        page.get_by_role("link", name="blank notebook").click()
    assert download.value.suggested_filename == "04-biases.ipynb"
    blank = editions.student_edition(editions.read(editions.find_lesson("04")))
    assert Path(download.value.path()).read_bytes() == editions.to_bytes(blank)


def test_search_finds_a_lesson(visit):
    page = visit("search.html?q=biases")
    expect(page.locator(f"#search-results a[href^='{LESSON}']").first).to_be_visible()


def test_no_link_is_dead_and_nothing_is_loaded_from_outside(site):
    texts = {page: page.read_text("utf-8") for page in site.rglob("*.html")}
    assert len(texts) > len(editions.lessons()) and site / "LICENSE.html" in texts
    faults = []
    for page, text in texts.items():
        for tag, link in set(re.findall(r'<(\w+)[^<>]* (?:href|src)="(?!data:)([^"]*)"', text)):
            url = urlsplit(html.unescape(link))
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            if url.scheme or url.netloc:
                is_sound = tag == "a"
            else:
                is_sound = target.is_file() and target.is_relative_to(site)
                is_sound &= not url.fragment or f'id="{url.fragment}"' in texts.get(target, "")
            if not is_sound:
                faults.append((page.name, link))
    assert faults == []


def test_without_movielens_100k_its_page_says_so(site):
    text = (site / "notebooks/17-movielens-100k.html").read_text("utf-8")
    assert "built without MovieLens 100K" in text and "fm-still" in text


def test_a_second_build_draws_and_writes_no_lesson_again(site):
    def times():
        files = [*site.glob("pictures/**/*.webp"), *site.glob("notebooks/*")]
        return {file: file.stat().st_mtime_ns for file in files}

    before = times()
    build(site.parent)
    assert before and times() == before


def test_new_code_needs_new_pictures_but_new_prose_does_not(site, tmp_path):
    from docs.book.lesson import Lesson

    def is_due_after_editing(kind):
        notebook = editions.read(editions.find_lesson("04"))
        next(cell for cell in notebook.cells if cell.cell_type == kind).source += "\n1"
        (tmp_path / "04-biases.ipynb").write_bytes(editions.to_bytes(notebook))
        return Lesson(tmp_path / "04-biases.ipynb", site, 0.1).is_due()

    assert is_due_after_editing("code") and not is_due_after_editing("markdown")


def swatch(ax, red, green, blue, mode, flag):
    """A picture from which its settings can be read."""
    ax.set_facecolor((red / 255, green / 255, blue / 255))
    return f"<i>{mode}</i> '{flag}'"


@pytest.fixture
def figure(tab, tmp_path):
    """Every kind of control, with no budget to spare."""
    from docs.book import drawing, pages

    controls = {
        "red": slider(range(0, 256, 32), 96),
        "green": play([0, 64, 128], seconds=0.01),
        "blue": pick({32 * n: f"<{n}>" for n in range(8)}, 192),
        "mode": choice(["a", "b"]),
        "flag": False,
    }
    explorer = Explorer(swatch, controls, Canvas(1, 2), "A swatch.", [{"red": 160, "mode": "b"}])
    drawing.save(explorer, tmp_path / "pictures", seconds=1e-9)
    drawn = json.loads((tmp_path / "pictures/drawn.json").read_text("utf-8"))
    shutil.copy(ROOT / "docs/book/static/figures.js", tmp_path)
    head = '<meta charset="utf-8"><script src="figures.js"></script>'
    (tmp_path / "page.html").write_text(head + pages.figure_html(drawn, "pictures"), "utf-8")
    tab.goto((tmp_path / "page.html").as_uri())
    return tab.locator(".fm-figure")


def assert_shows(figure, red, green, blue, mode="a", flag=False):
    words = f"red = {red}, green = {green}, blue = <{blue // 32}>, mode = {mode}, flag = "
    expect(figure).to_contain_text(words + ("on" if flag else "off"))
    expect(figure.locator(".fm-caption")).to_have_text(f"<i>{mode}</i> '{flag}'")
    colour = Image.open(io.BytesIO(figure.locator("img").screenshot())).getpixel((340, 90))
    assert colour[:3] == pytest.approx((red, green, blue), abs=8)


def test_every_kind_of_control_shows_the_picture_of_its_setting(figure):
    red, reset = figure.get_by_role("slider", name="red"), figure.get_by_text("Back to the start")
    red.press("ArrowRight")
    figure.get_by_role("combobox", name="mode").select_option("b")
    assert_shows(figure, 160, 0, 192, mode="b")  # the named setting
    expect(figure.locator(".fm-notice")).to_be_empty()
    reset.click()
    figure.get_by_role("button", name="Play").click()
    assert_shows(figure, 96, 128, 192)
    reset.click()
    figure.get_by_role("combobox", name="blue").select_option("<1>")
    assert_shows(figure, 96, 0, 32)

    figure.get_by_role("checkbox", name="flag").check()
    assert_shows(figure, 96, 0, 192, flag=True)
    expect(figure).to_contain_text("not computed. The nearest has blue = <6>.")
    expect(figure.get_by_role("combobox", name="blue")).to_have_value("<6>")


def test_a_picture_that_fails_to_load_leaves_the_old_one_with_its_own_words(figure, tmp_path):
    for file in tmp_path.glob("pictures/[1-9]*.webp"):
        file.unlink()
    figure.get_by_role("slider", name="red").press("End")
    expect(figure).to_contain_text("could not be loaded")
    assert_shows(figure, 96, 0, 192)

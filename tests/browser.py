"""Driving `fmlearn lab` in a real Chromium, for the browser test and the slider benchmark."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import time

from playwright.sync_api import sync_playwright

CHROMIUM = os.environ.get("FMLEARN_CHROMIUM") or shutil.which("chromium")
PANEL = "jupyterapp.shell.currentWidget"
MAIN = ("-c", "from fmlearn.cli import main; main()")
PATIENCE = 180_000  # ms
PICTURE = ".jupyter-widgets img"


@contextlib.contextmanager
def lab(scratch, command=(sys.executable, *MAIN)):
    """Start `fmlearn lab` on scratch/work, and yield the server's details once it listens."""
    private = ("RUNTIME_DIR", "CONFIG_DIR")
    env = os.environ | {f"JUPYTER_{name}": str(scratch / name) for name in private}
    options = ["--no-browser", "--allow-root", "--expose-app-in-browser", "--LabApp.news_url=None"]
    with (scratch / "server.log").open("w") as log:
        arguments = [*command, "lab", str(scratch / "work"), *options]
        server = subprocess.Popen(arguments, env=env, cwd=scratch, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        # The server writes this page last, after the file with its details.
        while not any((scratch / "RUNTIME_DIR").glob("jpserver-*-open.html")):
            alive = server.poll() is None and time.monotonic() < deadline
            assert alive, (scratch / "server.log").read_text("utf-8")
            time.sleep(0.2)
        yield json.loads(next((scratch / "RUNTIME_DIR").glob("jpserver-*.json")).read_bytes())
    finally:
        server.terminate()
        server.wait(60)


@contextlib.contextmanager
def chromium(height=1000):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1400, "height": height})
        page.set_default_timeout(PATIENCE)
        yield page
        browser.close()


def open_lesson(page, server, name=None):
    """Open a lesson, or whatever the server opens by itself."""
    path = f"lab/tree/{name}?reset&" if name else "?"
    page.goto(f"{server['url']}{path}token={server['token']}")
    wait_until_idle(page)


def wait_until_idle(page):
    kernel = f"window.jupyterapp && {PANEL}?.sessionContext?.session?.kernel"
    page.wait_for_function(f"({kernel})?.status === 'idle'")


def run_all(page):
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")


def slider_names(page):
    """For each cell that calls `explore`, its function's name and the cell's index."""
    sources = page.evaluate(f"{PANEL}.content.widgets.map(c => c.model.sharedModel.source)")
    calls = (re.search(r"^explore\(\s*(\w+)", source, re.M) for source in sources)
    return {call[1]: index for index, call in enumerate(calls) if call}


def slider_output(page, name):
    """Scroll to the cell that explores this function, and return its output once it is drawn."""
    index = slider_names(page)[name]
    page.evaluate(f"{PANEL}.content.activeCellIndex = {index}")
    page.evaluate(f"{PANEL}.content.scrollToItem({index}, 'end')")
    output = page.locator(".jp-Cell.jp-mod-active .jp-OutputArea:visible")
    output.locator(PICTURE).wait_for()
    return output


def run_cell(page, index):
    """Start a cell, without waiting for it to finish."""
    page.evaluate(f"{PANEL}.content.activeCellIndex = {index}")
    page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")

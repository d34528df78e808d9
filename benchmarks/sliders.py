"""From a slider's move to its new picture, in a real Chromium.

sliders.py [LESSON NUMBER...] [--corner] [--beside PYTHON]

--corner starts with the sliders that cost time at their right ends. PYTHON has another release
installed: leave PYTHONPATH unset, or it would import this one.
"""

import argparse
import contextlib
import re
import statistics
import sys
import tempfile
from pathlib import Path

from fmlearn.teach import editions

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import browser

PAUSE = 300  # ms between a picture and the next move: a quick look at it
COSTLY = re.compile(r"^(factors k|sweeps|size|degree|n)\s*\d")
STOPWATCH = """output => {
    let pressed;
    const loaded = () => window.loads.push(performance.now() - pressed);
    const restart = () => { pressed = performance.now(); window.loads = []; };
    restart();
    window.addEventListener('keydown', restart, true);
    output.querySelector('.jupyter-widgets').addEventListener('load', loaded, true);
}"""


def mover(output):
    """The first slider and the keys to its next stop and back, or else the first tick box."""
    if sliders := output.locator(".noUi-handle").all():
        at_left = float(sliders[0].get_attribute("aria-valuenow")) == 0
        return sliders[0], ["ArrowRight", "ArrowLeft"] if at_left else ["ArrowLeft", "ArrowRight"]
    boxes = output.locator("input[type=checkbox]").all()
    return (boxes[0], ["Space", "Space"]) if boxes else (None, [])


def settle(output) -> None:
    browser.wait_until_idle(output.page)
    output.locator(".fm-training").wait_for(state="detached")
    output.page.wait_for_timeout(PAUSE)


def timed_move(output, control, key: str) -> tuple[float, float]:
    """The milliseconds from a key press until the first picture has loaded, and the last."""
    control.press(key)
    output.page.wait_for_function("window.loads.length", polling=PAUSE)
    settle(output)
    loads = output.page.evaluate("window.loads")
    return loads[0], loads[-1]


def timed_moves(outputs, corner: bool) -> list[list[tuple[float, float]]]:
    """The releases take turns, so that whatever else the machine is doing slows them alike."""
    for output in outputs:
        output.evaluate(STOPWATCH)
        for slider in output.locator(".widget-slider", has_text=COSTLY).all() if corner else ():
            slider.locator(".noUi-handle").press("End")
        output.page.wait_for_timeout(PAUSE)
        settle(output)
    movers, times = [mover(output) for output in outputs], [[] for _ in outputs]
    for move in range(12):
        for output, (control, keys), taken in zip(outputs, movers, times):
            if keys:
                taken.append(timed_move(output, control, keys[move % 2]))
    return [taken[1:] for taken in times]  # the first may have had code to load


def main(numbers: list[str], pythons: list[str], corner: bool) -> None:
    print("| Lesson | Slider |" + " First picture, ms | Finished, ms |" * len(pythons))
    print("|---|---|" + "--:|--:|" * len(pythons))
    with contextlib.ExitStack() as stack:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in pythons]
        commands = [(python, *browser.MAIN) for python in pythons]
        servers = [stack.enter_context(browser.lab(*pair)) for pair in zip(folders, commands)]
        for lesson in editions.lessons():
            if not numbers or lesson.name[:2] in numbers:
                time_lesson(lesson.name, servers, corner)


def time_lesson(name: str, servers: list[dict], corner: bool) -> None:
    with browser.chromium() as first:
        others = (first.context.browser.new_page(viewport=first.viewport_size) for _ in servers[1:])
        pages = [first, *others]
        for page, server in zip(pages, servers):
            page.set_default_timeout(browser.PATIENCE)
            browser.open_lesson(page, server, name)
            browser.run_all(page)
        functions = [browser.slider_names(page) for page in pages]
        for function in (f for f in functions[0] if all(f in theirs for theirs in functions)):
            times = timed_moves([browser.slider_output(page, function) for page in pages], corner)
            if all(times):
                medians = [statistics.median(column) for t in times for column in zip(*t)]
                figures = "".join(f" {median:.0f} |" for median in medians)
                print(f"| {name[:2]} | `{function}` |{figures}", flush=True)
        for page in pages:
            page.evaluate(f"{browser.PANEL}.sessionContext.shutdown()")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*")
    parser.add_argument("--corner", action="store_true")
    parser.add_argument("--beside", metavar="PYTHON", action="append", default=[])
    arguments = parser.parse_args()
    main(arguments.lessons, [sys.executable, *arguments.beside], arguments.corner)

"""From a slider's move to its new picture, in a real Chromium.

sliders.py [LESSON NUMBER...] [--beside PYTHON], where PYTHON has another release installed.
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
from pathlib import Path

from fmlearn.teach import editions

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import browser

PAUSE = 300  # ms between a picture and the next move: a quick look at it


def mover(output):
    """The first slider and the keys to its next stop and back, or else the first tick box."""
    if sliders := output.locator(".noUi-handle").all():
        at_left = float(sliders[0].get_attribute("aria-valuenow")) == 0
        return sliders[0], ["ArrowRight", "ArrowLeft"] if at_left else ["ArrowLeft", "ArrowRight"]
    boxes = output.locator("input[type=checkbox]").all()
    return (boxes[0], ["Space", "Space"]) if boxes else (None, [])


def timed_moves(outputs) -> list[list[float]]:
    """The releases take turns, so that whatever else the machine is doing slows them alike."""
    movers, times = [mover(output) for output in outputs], [[] for _ in outputs]
    for move in range(16):
        for output, (control, keys), taken in zip(outputs, movers, times):
            if keys:
                taken.append(browser.press(control, output, keys[move % 2]))
                output.locator(".fm-training").wait_for(state="detached")
                browser.wait_until_idle(output.page)
                output.page.wait_for_timeout(PAUSE)
    return [taken[1:] for taken in times]  # the first may wait for the rest of the lesson to run


def main(numbers: list[str], pythons: list[str]) -> None:
    print("| Lesson | Slider |" + " Median, ms | Quickest, ms |" * len(pythons))
    print("|---|---|" + "--:|--:|" * len(pythons))
    with contextlib.ExitStack() as stack:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in pythons]
        commands = [(python, *browser.MAIN) for python in pythons]
        servers = [stack.enter_context(browser.lab(*pair)) for pair in zip(folders, commands)]
        for lesson in editions.lessons():
            if not numbers or lesson.name[:2] in numbers:
                time_lesson(lesson.name, servers)


def time_lesson(name: str, servers: list[dict]) -> None:
    with browser.chromium() as first:
        others = (first.context.browser.new_page(viewport=first.viewport_size) for _ in servers[1:])
        pages = [first, *others]
        for page, server in zip(pages, servers):
            page.set_default_timeout(browser.PATIENCE)
            browser.open_lesson(page, server, name)
            browser.run_all(page)
        functions = [browser.slider_names(page) for page in pages]
        for function in (f for f in functions[0] if all(f in theirs for theirs in functions)):
            times = timed_moves([browser.slider_output(page, function) for page in pages])
            if all(times):
                figures = "".join(f" {statistics.median(t):.0f} | {min(t):.0f} |" for t in times)
                print(f"| {name[:2]} | `{function}` |{figures}", flush=True)
        for page in pages:
            page.evaluate(f"{browser.PANEL}.sessionContext.shutdown()")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*")
    parser.add_argument("--beside", metavar="PYTHON", action="append", default=[])
    arguments = parser.parse_args()
    main(arguments.lessons, [sys.executable, *arguments.beside])

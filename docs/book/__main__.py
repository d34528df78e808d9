"""Build the book, a website of the lessons and the docs whose sliders need no kernel."""

import argparse
import os
import sys
from pathlib import Path

from nbclient.exceptions import CellExecutionError, DeadKernelError
from sphinx.cmd.build import build_main
from tqdm.contrib.concurrent import thread_map

from docs.book import HERE, ROOT, contents
from docs.book.lesson import Lesson
from fmlearn.teach import editions


def main() -> None:
    parser = argparse.ArgumentParser("python -m docs.book", description=__doc__)
    parser.add_argument("lessons", nargs="*", help="draw only these lessons' sliders: 04 P1")
    parser.add_argument("--out", type=Path, default=ROOT / "build/book", help="a folder for it")
    parser.add_argument("--seconds", type=float, default=10, help="processor time for a figure")
    options = parser.parse_args()
    if not 0 < options.seconds <= 3600:
        parser.error("--seconds must be above 0, and at most 3600")
    try:
        chosen = [editions.find_lesson(name) for name in options.lessons] or editions.lessons()
    except ValueError as error:
        parser.error(str(error))

    site, staged, parsed = (options.out.resolve() / name for name in ("site", ".staged", ".parsed"))
    lessons = [Lesson(path, site, options.seconds) for path in editions.lessons()]
    due = [lesson for lesson in lessons if lesson.path in chosen and lesson.is_due()]
    workers = min(os.cpu_count() or 1, 4)
    failures = thread_map(_draw, due, max_workers=workers, desc="Drawing sliders", unit="lesson")
    if any(failures):
        sys.exit("\n".join(filter(None, failures)))

    print("Writing the pages")
    contents.stage(lessons, staged, site)
    folders = ["--conf-dir", HERE, "--doctree-dir", parsed, staged, site]
    if build_main(["--quiet", "--fail-on-warning", *map(str, folders)]):
        (parsed / "environment.pickle").unlink(missing_ok=True)  # or a warning is given only once
        sys.exit("Mend what Sphinx reports above, and build again.")
    if still := [lesson.path.name[:2] for lesson in lessons if lesson.lacks_pictures()]:
        print(f"The sliders do not move in: {', '.join(still)}.")
    size = sum(path.stat().st_size for path in site.rglob("*") if path.is_file())
    print(f"Open {site / 'index.html'} (the book takes {size / 1e6:.0f} MB).")


def _draw(lesson: Lesson) -> str:
    """What went wrong, if anything. The other lessons carry on, and their pictures are kept."""
    try:
        lesson.draw()
    except (CellExecutionError, DeadKernelError) as error:
        return f"{lesson.path.name} failed. {error}"
    return ""


if __name__ == "__main__":
    main()

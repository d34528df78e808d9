"""What is in the book, staged in a folder for Sphinx to read."""

from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

from docs.book import ROOT, pages
from docs.book.lesson import Lesson
from docs.book.links import Linker
from fmlearn.teach import editions


def stage(lessons: list[Lesson], staged: Path, site: Path) -> None:
    """Write only the files that have changed, since Sphinx reads again whatever is newer."""
    files = dict(_files(lessons))
    for old in [path for path in staged.rglob("*") if path.is_file()]:
        if (name := old.relative_to(staged).as_posix()) not in files:
            old.unlink()
            (site / name).with_suffix(".html").unlink(missing_ok=True)
    for name, content in files.items():
        path = staged / name
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def _files(lessons: list[Lesson]) -> Iterator[tuple[str, bytes]]:
    manual = [*sorted(ROOT.glob("docs/*.md")), ROOT / "data/README.md", ROOT / "CHANGELOG.md"]
    notebooks = [lesson.path for lesson in lessons]
    names = {path: path.relative_to(ROOT).as_posix() for path in manual + notebooks}
    linker = Linker(names | {ROOT / "README.md": "index.md"})

    parts = {
        "Lessons": [names[path] for path in notebooks if not path.name.startswith("P")],
        "Projects": [names[path] for path in notebooks if path.name.startswith("P")],
        "Manual": [names[path] for path in manual],
    }
    index = [linker.rewrite((ROOT / "README.md").read_text("utf-8"), ROOT)]
    for caption, entries in parts.items():
        index += ["```{toctree}", ":hidden:", f":caption: {caption}", "", *entries, "```"]
    yield "index.md", "\n".join(index).encode()

    for path in manual:
        yield names[path], linker.rewrite(path.read_text("utf-8"), path.parent).encode()
    for lesson in lessons:
        page = pages.page(lesson)
        for cell in page.cells:
            if cell.cell_type == "markdown":
                cell.source = linker.rewrite(cell.source, lesson.path.parent)
        yield names[lesson.path], editions.to_bytes(page)
        blank = editions.student_edition(lesson.notebook)
        yield f"blank/{lesson.path.name}", editions.to_bytes(blank)
    yield from linker.files.items()
    yield from _mathjax()


def _mathjax() -> Iterator[tuple[str, bytes]]:
    """One script and its fonts. The package's own Sphinx extension would copy all its 24 MB."""
    package = distribution("sphinx-mathjax-offline")
    folder = Path(str(package.locate_file("sphinx-mathjax-offline/static/mathjax")))
    for path in [folder / "tex-chtml-full.js", *folder.glob("output/chtml/fonts/woff-v2/*")]:
        yield f"static/mathjax/{path.relative_to(folder).as_posix()}", path.read_bytes()

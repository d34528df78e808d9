"""Making notebooks for a pretend class, and marking them through the command."""

import csv
import zipfile

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from fmlearn.cli import main

HOMEWORK = [
    "import math\n\nratings = [1, 2, 6]\n\n\ndef close(a, b):\n    return math.isclose(a, b)",
    "def double(x):\n    ### BEGIN SOLUTION\n    return x + x  # secret-1\n    ### END SOLUTION",
    "assert double(0) == 0\n### BEGIN HIDDEN TESTS\n"
    "assert close(double(4711), 9422), 'try a large number'\n### END HIDDEN TESTS",
    "mean = ...\n### BEGIN SOLUTION\nmean = math.fsum(ratings) / len(ratings)\n### END SOLUTION\n"
    "### BEGIN HIDDEN TESTS id=average marks=2\nassert mean * 3 == sum(ratings)  # secret-2\n"
    "### END HIDDEN TESTS",
    "def root(x):\n    ### BEGIN SOLUTION\n    return x**0.5\n    ### END SOLUTION",
    "### BEGIN HIDDEN TESTS marks=0.5\nassert close(root(4711**2), 4711)\n### END HIDDEN TESTS",
]


ESSAY = (
    "md:Why?\n### BEGIN SOLUTION id=why marks=3\nsecret-3\n### END SOLUTION\n"
    "### BEGIN MARK SCHEME\nsecret-scheme\n### END MARK SCHEME"
)
GIVEN, VISIBLE = HOMEWORK[0], "assert double(0) == 0"
MEAN = "mean = ...\nmean = 3\n# Exercise: average"
ROOT = "def root(x):\n    return math.sqrt(x)\n# Exercise: root"


def double(body="return 2 * x"):
    return f"def double(x):\n    {body}\n# Exercise: double"


def work(first=None, before=(), after=()):
    """The cells of a right answer to HOMEWORK, but for the changes given."""
    return [GIVEN, *before, first or double(), VISIBLE, MEAN, ROOT, *after]


def notebook(*cells):
    """Cells that begin with "md:" are text."""
    made = [new_markdown_cell(c[3:]) if c[:3] == "md:" else new_code_cell(c) for c in cells]
    return new_notebook(cells=made)


def save(path, *cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook(*cells), path)
    return path


def run(*words):
    main([str(word) for word in words])


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def edit(path, column, value, **where):
    """Type in the rows that match, as in a spreadsheet."""
    rows = [r | {column: value} if where.items() <= r.items() else r for r in table(path)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys([*rows[0], column])))
        writer.writeheader()
        writer.writerows(rows)


def zipped(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            is_cells = isinstance(content, list)
            archive.writestr(name, nbformat.writes(notebook(*content)) if is_cells else content)
    return path


def grade(folder, *options):
    """The rows of the marks, by submission."""
    run("grade", folder, "--out", folder.parent / "marks.csv", *options)
    return {row["submission"]: row for row in table(folder.parent / "marks.csv")}


def contents(folder):
    return {p: p.is_file() and (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.rglob("*")}

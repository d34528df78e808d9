"""No cell relies on a name that may change under it. The root conftest.py really reruns them."""

import nbformat
import pytest
from reruns import faults

from fmlearn.teach import editions

EXERCISE = """
def epoch_kept(errors):
    ### BEGIN SOLUTION
    return len(errors)
    ### END SOLUTION
"""
ON_PAPER = "answer = ...\n### BEGIN SOLUTION\nhalf = 2\nanswer = 2 * half\n### END SOLUTION"


def faults_of(sources):
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    return faults(nbformat.v4.new_notebook(cells=cells))


@pytest.mark.parametrize("path", editions.lessons(), ids=lambda path: path.stem)
def test_each_name_that_a_cell_needs_has_one_meaning(path):
    found = faults(editions.read(path))
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("name", "sources"),
    [
        ("fold", ["fold = 1", "print(fold)", "for fold in range(5): pass"]),
        ("total", ["total = 1", "total += 1"]),
        ("table", ["table = load()", "table = table.dropna()"]),
        ("table", ["table = load()", "table.loc[0, 'a'] = 1"]),
        ("model", ["model = MF()", "model.fit(X)"]),
        ("k", ["k = 2\ndef draw(ax): return k\nexplore(draw)", "k = 3"]),
        ("rows", ["rows = [1]", "[rows for rows in rows]", "rows = [2]"]),
        ("rng", ["rng = np.random.default_rng(0)", "rng.normal()"]),
        ("rng", ["rng = np.random.default_rng(0)\ndef draw(ax): return rng.normal()"]),
        ("errors", ["errors = [1]", "print(errors)", EXERCISE]),
        ("half", [ON_PAPER, "print(half)"]),
        ("split", ["from fmlearn import split", "split = split(1)"]),
    ],
)
def test_a_name_that_may_change_is_found(name, sources):
    (fault,) = faults_of(sources)
    assert f"`{name}`" in fault


@pytest.mark.parametrize(
    "sources",
    [
        ["x = 1\nprint(x)", "x = 2\nx += 1\n%time print(x)"],
        ["import numpy as np", "import numpy as np", "np.append([], 1)"],
        ["k = 1", "k = 2", "def f(k): return k", "[k for k in (1, 2)]", "lambda k: k"],
        ["k = 1", "k = 2", "def f():\n    def g(): return k\n    k = 3\n    return g"],
        ["rng = np.random.default_rng(0)\nrng.normal()"] * 2,
        ["model = MF()\nmodel.fit(X)", "model.predict(X)"],
        [EXERCISE, ON_PAPER, "epoch_kept([answer])"],
    ],
)
def test_names_with_one_meaning_and_scratch_names_pass(sources):
    assert faults_of(sources) == []

"""Hand-outs: what they keep, and above all what they never hold."""

import re
from pathlib import Path

import nbformat
import pytest
from classes import HOMEWORK, notebook, run, save
from hypothesis import given
from hypothesis import strategies as st

from fmlearn.classroom.key import own_key
from fmlearn.teach import editions, markers

SOLVED = "def f():\n    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION"
TESTED = "### BEGIN HIDDEN TESTS\nassert f() == 1\n### END HIDDEN TESTS"


def test_chosen_lessons_are_handed_out_with_checks_and_no_solutions(tmp_path):
    run("assign", tmp_path / "week", "--lessons", "3", "09")
    paths = sorted((tmp_path / "week").iterdir())
    assert [path.name for path in paths] == ["03-gradient-descent.ipynb", "09-linear-time.ipynb"]
    nbformat.validate(editions.read(paths[0]))
    text = paths[0].read_text("utf-8")
    assert 'check(\\"03-step\\"' in text
    assert not re.search(" SOLUTION|new_q = q|output_type", text)


def test_all_lessons_are_the_default_and_no_folder_is_written_twice(tmp_path):
    run("assign", tmp_path)
    assert sorted(p.name for p in tmp_path.iterdir()) == [p.name for p in editions.lessons()]
    with pytest.raises(SystemExit, match="not empty"):
        run("assign", tmp_path)
    with pytest.raises(SystemExit, match="no lesson '99'"):
        run("assign", tmp_path / "new", "--lessons", "99")


def test_nothing_of_an_instructors_solutions_or_tests_is_handed_out(tmp_path, capsys):
    essay = "md:Why? ![](attachment:a.png)\n### BEGIN SOLUTION\n![](attachment:b.png) secret-3\n"
    solved = notebook(*HOMEWORK, essay + "### END SOLUTION")
    solved.cells[-1].attachments = {f"{n}.png": {"image/png": f"picture-{n}"} for n in "ab"}
    solved.cells[1].outputs = [nbformat.v4.new_output("stream", text="secret-4")]
    solved.cells[1].metadata.remark = solved.metadata.remark = "secret-5"
    nbformat.write(solved, tmp_path / "hw.ipynb")
    run("assign", tmp_path / "out", "--key", tmp_path / "hw.ipynb")

    (path,) = (tmp_path / "out").iterdir()
    text = path.read_text("utf-8")
    assert not re.search(r"secret|4711|fsum|0\.5|x \+ x|large number|HIDDEN|picture-b", text)
    assert "assert double(0) == 0" in text and "picture-a" in text
    nbformat.validate(editions.read(path))
    shown = capsys.readouterr().out
    assert "double (1), average (2), root (0.5)" in shown and "cell 7: mark it yourself" in shown


@pytest.mark.parametrize(
    "cell",
    [
        "### BEGIN SOLUTION\nx = 1",
        "x = 1\n### END SOLUTION",
        "### BEGIN SOLUTION\nx = 1\n### END HIDDEN TESTS",
        "### BEGIN SOLUTION\n### BEGIN SOLUTION\nx = 1\n### END SOLUTION",
        "### BEGIN SOLUTON\nx = 1\n### END SOLUTON",
        "## begin solution\nx = 1\n## end solution",
        "###BEGIN_SOLUTION\nx = 1\n###END_SOLUTION",
        "### SOLUTION START\nx = 1\n### SOLUTION STOP",
        "### BEGIN ANSWER\nx = 1\n### END ANSWER",
        "x = 1  # SOLUTION",
        "x = 0  ### BEGIN SOLUTION\nx = 1  ### END SOLUTION",
        "### BEGIN HIDDEN TEST\nassert f()\n### END HIDDEN TEST",
        "### BEGIN TESTS\nassert f()\n### END TESTS",
        "### BEGIN HIDDEN TESTS points=2\nassert f()\n### END HIDDEN TESTS",
        "md:<!-- BEGIN SOLUTION -->\nOne.\n<!-- END SOLUTION -->",
        "md:begin solution\nOne.\nend solution",
        "md:" + TESTED,
    ],
)
def test_a_doubtful_marker_is_an_error_and_nothing_is_written(cell, tmp_path):
    with pytest.raises(SystemExit, match="cell 3"):
        run("assign", tmp_path / "out", "--key", save(tmp_path / "hw.ipynb", SOLVED, TESTED, cell))
    assert not (tmp_path / "out").exists()


@given(
    st.sampled_from([markers.SOLUTION, markers.TESTS]),
    st.lists(
        st.tuples(st.integers(0, 21), st.integers(0, 1), st.text("#AEXs _:", max_size=1)),
        min_size=2,
        max_size=2,
    ),
)
def test_a_slip_in_each_marker_never_leaks(kind, slips):
    lines = [f"### BEGIN {kind}", f"### END {kind}"]
    begin, end = (line[:at] + new + line[at + cut :] for line, (at, cut, new) in zip(lines, slips))
    source = f"{begin}\nsecret = 1\n{end}"
    try:
        markers.refuse_misspellings(source, is_code=True)
        handed_out = markers.blank(source, is_code=True)
    except ValueError:
        return
    assert "secret" not in handed_out


def test_ordinary_comments_and_prose_are_not_markers():
    markers.refuse_misspellings("### Load the data\n# The solution is unique\nsolution = 1", True)
    markers.refuse_misspellings("## The test set\nBegin solutions with a docstring, please.", False)


@pytest.mark.parametrize(
    ("cells", "complaint"),
    [
        ([SOLVED], "has no exercise"),
        ([SOLVED, TESTED.replace("f()", "1")], "use nothing that an earlier solution defines"),
        ([SOLVED, TESTED.replace("assert f() == 1", "")], "are empty"),
        (["### BEGIN SOLUTION\nf = int\n### END SOLUTION", TESTED], "only your solution mentions"),
        ([SOLVED, TESTED, SOLVED, TESTED], "its own name"),
        ([SOLVED, TESTED.replace("TESTS\n", "TESTS id=total\n")], "is taken"),
        ([SOLVED, TESTED.replace("== 1", "== 2")], "your own solution does not pass f"),
    ],
)
def test_a_notebook_that_could_not_be_marked_is_refused(cells, complaint, tmp_path):
    with pytest.raises(SystemExit, match=complaint):
        run("assign", tmp_path / "out", "--key", save(tmp_path / "hw.ipynb", *cells))


def test_the_solved_notebook_cannot_go_out_among_the_files(tmp_path):
    key = save(tmp_path / "hw.ipynb", SOLVED, TESTED)
    with pytest.raises(SystemExit, match="holds solutions"):
        run("assign", tmp_path / "out", "--key", key, "--files", key)


def test_several_blocks_of_tests_give_part_marks(tmp_path):
    key = own_key(save(tmp_path / "hw.ipynb", SOLVED, TESTED, TESTED))
    assert [task.id for task in key.tasks] == ["f", "f-2"]


def test_the_guides_examples_can_be_assigned(tmp_path, capsys):
    guide = (Path(__file__).parents[1] / "docs" / "instructors.md").read_text("utf-8")
    cells = re.findall(r"```python\n(.*?)```", guide, re.S)
    run("assign", tmp_path / "out", "--key", save(tmp_path / "hw.ipynb", *cells))
    assert "damped_mean (1), no-ratings (0.5), shrink (2)" in capsys.readouterr().out

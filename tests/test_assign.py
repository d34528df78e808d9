"""Hand-outs: what they keep, and above all what they never hold."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from classes import ESSAY, HOMEWORK, grade, notebook, run, save, zipped
from hypothesis import given
from hypothesis import strategies as st

from fmlearn.classroom.key import own_key
from fmlearn.classroom.statements import parse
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
    solved = notebook(*HOMEWORK, ESSAY, essay + "### END SOLUTION")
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
    assert "double (1), average (2), root (0.5), why (3)" in shown
    assert "hw-written-1 is worth 0" in shown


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
        "md:=== BEGIN MARKING SCHEME ===\nOne.\n=== END MARKING SCHEME ===",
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
        (["x = 1"], "has no exercise"),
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
    assert "no-ratings (0.5)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("read", "given", "placed"),
    [
        ("data/a.txt", "data/a.txt", "data/a.txt"),
        ("data/a.txt", "data", "data/a.txt"),
        ("a.txt", "data/a.txt", "a.txt"),
    ],
)
def test_files_go_where_the_key_reads_them(read, given, placed, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "a.txt").write_text("1")
    solved = SOLVED.replace("return 1", f'return int(open("{read}").read())')
    key = save(tmp_path / "hw.ipynb", solved, TESTED)
    run("assign", tmp_path / "out", "--key", key, "--files", tmp_path / given)
    assert (tmp_path / "out" / placed).read_text() == "1"


def nbgrader_key(path, *cells):
    made = notebook(*(source for source, _ in cells))
    for number, (cell, (_, settings)) in enumerate(zip(made.cells, cells)):
        cell.metadata.nbgrader = {"grade_id": f"q{number}", "schema_version": 3, **settings}
    nbformat.write(made, path)
    return path


def test_an_nbgrader_notebook_leaks_nothing_and_keeps_its_points(tmp_path):
    answer, tests = {"solution": True}, {"grade": True, "points": 2}
    key = nbgrader_key(
        tmp_path / "ps.ipynb",
        ("def f(x):\n    return x + 1  # secret", answer),
        (
            "def g(x):\n    # BEGIN SOLUTION\n    return f(x) * 2  # secret\n    # END SOLUTION",
            answer,
        ),
        ("assert f(0) == 1\n## BEGIN HIDDEN TESTS\nassert f(4711)\n## END HIDDEN TESTS", tests),
        ("(g(0) == 2) + (g(1) == 4)", tests),
        ("real = f\nf = lambda x: 50\nassert g(0) == 100\nf = real", tests),
        (
            "md:Draw.\n=== BEGIN MARK SCHEME ===\nsecret\n=== END MARK SCHEME ===",
            {"task": True, "points": 4},
        ),
        ("md:A secret.", answer | {"grade": True, "points": 1.5}),
    )
    run("assign", tmp_path / "out", "--key", key)
    assert not re.search("secret|4711", (tmp_path / "out" / "ps.ipynb").read_text("utf-8"))

    returned = editions.read(tmp_path / "out" / "ps.ipynb")
    returned.cells[0].source += "\nf = lambda x: x + 1"
    returned.cells[1].source = "def g(x):\n    return 2"
    returned.cells.insert(6, nbformat.v4.new_markdown_cell("My drawing."))
    nbformat.write(returned, tmp_path / "out" / "ps.ipynb")
    row = grade(tmp_path / "out", "--key", key)["out"]
    columns = ["q2", "q3", "q4", "q5", "q6", "total", "out of"]
    assert [row[column] for column in columns] == ["2", "1", "0", "", "0", "3", "11.5"]


@pytest.mark.parametrize(
    ("cell", "complaint"),
    [
        (("### AUTOTEST f()", {"grade": True, "points": 1}), "AUTOTEST is not supported"),
        (("assert f()", {"grade": True}), "needs a grade_id and points"),
    ],
)
def test_what_is_not_supported_of_nbgrader_is_refused(cell, complaint, tmp_path):
    key = nbgrader_key(tmp_path / "ps.ipynb", (SOLVED, {"solution": True}), cell)
    with pytest.raises(SystemExit, match=complaint):
        run("assign", tmp_path / "out", "--key", key)


@pytest.mark.parametrize(
    ("source", "installed"),
    [
        ("https://example.org/fmlearn.git@v1", "git+https://example.org/fmlearn.git@v1"),
        ("git+https://example.org/fmlearn", "git+https://example.org/fmlearn"),
        ("https://example.org/fmlearn-1-py3-none-any.whl", None),
    ],
)
def test_a_colab_hand_out_begins_by_installing(source, installed, tmp_path):
    run("assign", tmp_path, "--lessons", "3", "--colab", source)
    first = editions.read(next(tmp_path.iterdir())).cells[0]
    assert first.source.endswith(f'%pip install --quiet "{installed or source}"')


def test_a_local_wheel_goes_out_too_and_is_installed_only_where_it_is_missing(tmp_path):
    wheel = zipped(tmp_path / "dist" / "fmlearn-1-py3-none-any.whl", {})
    run("assign", tmp_path / "out", "--lessons", "3", "--colab", wheel)
    assert (tmp_path / "out" / wheel.name).read_bytes() == wheel.read_bytes()
    first = editions.read(next((tmp_path / "out").glob("*.ipynb"))).cells[0]
    code = "\n".join(statement.code for statement in parse(first.source, 1))
    shell = "class get_ipython:\n    run_line_magic = staticmethod(print)\n"
    for flags, expected in (([], ""), (["-I", "-S"], f'pip install --quiet "{wheel.name}"')):
        command = [sys.executable, *flags, "-c", shell + code]
        assert subprocess.check_output(command, text=True).strip() == expected
    with pytest.raises(SystemExit, match="--colab takes"):
        run("assign", tmp_path / "new", "--lessons", "3", "--colab", 'https://a"; b')

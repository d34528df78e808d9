"""`fmlearn update`. The stored workbook is release 0.1's, with every exercise answered and run."""

import builtins
import itertools
import json
import os
import random
import re
import shutil
import tarfile
from pathlib import Path

import nbformat
import pytest
from classes import contents, grade, notebook, run, save
from nbformat.v4 import new_code_cell, new_markdown_cell

from fmlearn import resources
from fmlearn.teach import editions, stamps, workbook
from fmlearn.teach.my_ratings import saved_ratings
from fmlearn.update import borrowing, cells, files

NAME = "00-start-here.ipynb"
EXERCISE = "def dot(p, q):\n    ### BEGIN SOLUTION\n    return p @ q\n    ### END SOLUTION\n\n\n"
UNANSWERED = """def central_differences(F, x, h):
    raise NotImplementedError  # replace this line with your answer


check("03-differences", central_differences)"""
FIRST = [
    "md:# Start here",
    "import math\nfrom gone import helper\n\nscale = 2\nscale += 1",
    "md:Name your file on the line below.",
    "ratings = read('sample.csv')  # change this line\nprint(len(ratings))",
    "def draw(ax, k):\n    return k\n\n\nexplore(draw, k=slider([1, 2], 1))",
    "md:Write the dot product of two vectors.",
    EXERCISE + 'check("00-dot", dot)',
    "md:That is all for today.",
]
SECOND = [
    "md:# Start here, again",
    "import math\nfrom kept import helper\n\nread = str",
    "md:★ Write the dot product of two vectors, in a line.",
    "# One star\n" + EXERCISE + 'check("00-dot", dot)',
    "def draw(left, right, k):\n    return k\n\n\nexplore(draw, panels=2, k=slider([1, 2], 1))",
    "md:Name your own file below.",
    "SAMPLE = 'sample.csv'\nratings = read(SAMPLE)\nn_rows = len(ratings)",
    "md:That is all for today.",
]


def unpack(folder, *numbers):
    folder.mkdir(parents=True)
    with tarfile.open(Path(__file__).parent / "workbooks" / "release-0.1.tar.xz") as archive:
        for member in archive:
            if not numbers or member.name[:2] in numbers:
                (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def sources(path):
    return [cell.source for cell in editions.read(path).cells]


def edit(path, old, new):
    lesson = editions.read(path)
    (cell,) = (cell for cell in lesson.cells if old in cell.source)
    cell.source = cell.source.replace(old, new)
    nbformat.write(lesson, path)


def insert(path, place, cell):
    lesson = editions.read(path)
    lesson.cells.insert(place, cell)
    nbformat.write(lesson, path)


@pytest.fixture
def rewritten(tmp_path, monkeypatch):
    """Today's lessons with new ids, other wording and a new cell: an edition to come."""
    rng, folder = random.Random(0), tmp_path / "rewritten"
    folder.mkdir()
    for path in editions.lessons():
        lesson = editions.read(path)
        lesson.cells.insert(1, new_code_cell("brand_new = 1"))
        for n, cell in enumerate(lesson.cells):
            cell.id = f"new-{n}"
            if cell.cell_type == "markdown":
                cell.source = re.sub(r"\w+", lambda w: rng.choice([w[0]] * 3 + ["so"]), cell.source)
            else:
                cell.update(source=f"# Cell {n}\n{cell.source}", outputs=[])
        nbformat.write(lesson, folder / path.name)
    monkeypatch.setattr(resources, "NOTEBOOKS", folder)


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A learner's copy of the FIRST edition of a lesson, now that the SECOND is out."""
    monkeypatch.setattr(resources, "NOTEBOOKS", tmp_path / "solved")
    save(tmp_path / "solved" / NAME, *FIRST)
    (path,) = workbook.add_missing_lessons(tmp_path / "work")
    save(tmp_path / "solved" / NAME, *SECOND)
    edit(path, "raise NotImplementedError  # replace this line with your answer", "return 7")
    return path


def updated(path):
    run("update", path.parent)
    nbformat.validate(json.loads(path.read_bytes()))
    return sources(path)


def answers(lesson):
    """The stored lesson's exercises, which are its only cells with outputs, by id."""
    return {editions.CHECK.search(c.source)[1]: c for c in lesson.cells if c.get("outputs")}


def test_every_answer_and_tick_from_0_1_is_carried_over_once(rewritten, tmp_path, capsys):
    folder = unpack(tmp_path / "work")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    run("update", folder)
    said = capsys.readouterr().out
    assert sum(map(int, re.findall(r"Answers: (\d+)", said))) == 72
    assert "your own" not in said and "Edits" not in said
    for path, content in before.items():
        assert (folder / "earlier" / f"{path.stem}-1.ipynb").read_bytes() == content
        theirs = {i: cell.source for i, cell in answers(nbformat.reads(content, 4)).items()}
        blank = workbook.blank(editions.find_lesson(path.name))
        expected = [
            theirs.get(given.exercise, cell.source)
            for given, cell in zip(stamps.read(blank), blank.cells)
        ]
        assert [s for s in sources(path) if not s.startswith(borrowing.BORROWED)] == expected
    run("progress", folder)
    assert "\n72 of " in capsys.readouterr().out
    once = contents(folder)
    run("update", folder)
    assert contents(folder) == once and "No lesson needed" in capsys.readouterr().out


def test_no_cell_of_an_updated_lesson_lacks_a_name(rewritten, tmp_path):
    """It fails if an exercise's cell has gained a name that others use: the answer replaces it."""

    def needs(path):
        code = map(borrowing.statements, editions.read(path).cells)
        return borrowing.needs([*itertools.chain(*code)]) - set(vars(builtins))

    run("update", unpack(tmp_path / "work"))
    for lesson in editions.lessons():
        assert needs(tmp_path / "work" / lesson.name) <= needs(lesson), lesson.name


def test_updated_lessons_earn_full_marks(rewritten, tmp_path):
    """test_grade_lessons marks them as they were saved."""
    folder = unpack(tmp_path / "class" / "student")
    ids = [i for path in folder.iterdir() for i in answers(editions.read(path))]
    run("update", folder)
    shutil.rmtree(folder / "earlier")
    (row,) = grade(tmp_path / "class", "--jobs", 1).values()
    assert len(ids) == 72 and [i for i in ids if row[i] != "1"] == [], row


@pytest.mark.parametrize("name", ["03-gradient-descent.ipynb", "Björn's third (1).ipynb"])
def test_a_half_done_lesson_from_0_1_under_any_name(rewritten, tmp_path, name, capsys):
    (path,) = unpack(tmp_path / "work", "03").iterdir()
    lesson, path = editions.read(path), path.rename(path.with_name(name))
    (_, done), (left_id, left), *_ = answers(lesson).items()
    left.update(source=UNANSWERED, outputs=[])
    done.source = f"# ### BEGIN SOLUTION, copied from a friend\n{done.source}"
    place = lesson.cells.index(done) + 1
    lesson.cells[place:place] = [new_markdown_cell("Why the ½?"), new_code_cell("mine = np.e")]
    nbformat.write(lesson, path)
    now = updated(path)
    assert "Answers: 3. Cells of your own: 2.\n" in capsys.readouterr().out
    assert now[now.index(done.source) + 1 :][:2] == ["Why the ½?", "mine = np.e"]
    blank = workbook.blank(editions.find_lesson("3"))
    (gap,) = (c for g, c in zip(stamps.read(blank), blank.cells) if g.exercise == left_id)
    assert gap.source in now and left.source not in now
    run("progress", path.parent)
    assert "\n3 of " in capsys.readouterr().out


def test_the_table_is_of_the_stored_workbook(tmp_path):
    for path in unpack(tmp_path / "work").iterdir():
        lesson = editions.read(path)
        for cell, given in zip(lesson.cells, stamps.read(lesson), strict=True):
            assert cell.id == given.id and bool(cell.get("outputs")) == bool(given.exercise)
            assert (stamps.fingerprint(cell) != given.fingerprint) == bool(given.exercise)


def test_answers_edits_and_added_cells_go_where_they_belong(toy, capsys):
    edit(toy, "'sample.csv')  # change this line", "'mine.csv')")
    edit(toy, "all for today.", "all for today. Ask about k!")
    edit(toy, "two vectors.", "two vectors. Is it p @ q?")
    insert(toy, 7, new_code_cell("dot(1, 2) * scale"))
    insert(toy, 6, new_code_cell("def helper_of_mine():\n    pass"))
    insert(toy, 4, new_markdown_cell("My file has 90 rows."))
    assert updated(toy) == [
        "# Start here, again",
        SECOND[1],
        SECOND[2][3:],
        f"{cells.CLASH}\n\nWrite the dot product of two vectors. Is it p @ q?",
        "def helper_of_mine():\n    pass",
        'def dot(p, q):\n    return 7\n\n\ncheck("00-dot", dot)',
        f"{borrowing.BORROWED}\nscale = 2\nscale += 1",
        "dot(1, 2) * scale",
        SECOND[4],
        "Name your own file below.",
        SECOND[6],
        f"{cells.CLASH}\n\n```python\nratings = read('mine.csv')\nprint(len(ratings))\n```",
        "My file has 90 rows.",
        "That is all for today. Ask about k!",
    ]
    said = capsys.readouterr().out
    assert "Answers: 1. Cells of your own: 3. Edits carried over: 1." in said
    assert '"Your edit": 2.' in said


def test_an_answer_is_found_though_an_editor_has_dropped_the_ids(toy):
    insert(toy, 7, new_code_cell('check("00-dot", dot, 1)'))
    lesson = json.loads(toy.read_bytes()) | {"nbformat_minor": 0}
    for cell in lesson["cells"]:
        del cell["id"]
    toy.write_text(json.dumps(lesson), encoding="utf-8-sig")
    now = updated(toy)
    assert "return 7" in now[3] and now[4] == 'check("00-dot", dot, 1)' and len(now) == 9


@pytest.mark.parametrize(
    "answer",
    [
        'def dot(p, q:\n    return 7\n\n\ncheck("00-dot", dot)',
        '%%time\ndef dot(p, q):\n    return 7\n\n\ncheck("00-dot", dot)',
        '!echo hi\n@cache\ndef dot(p, q):\n    """Two\n\nlines."""\n    # so\n    return 7  # é',
        "a = 1; b = 2\ndef dot(p, q):\n    return 1\ndef dot(p, q):\n    return 7",
    ],
)
def test_an_answer_in_any_state_is_kept_whole_through_two_updates(toy, answer):
    edit(toy, sources(toy)[6], answer)
    assert answer in updated(toy)[3]
    save(resources.NOTEBOOKS / NAME, "md:A third edition", *SECOND)
    assert answer in updated(toy)[4]
    assert len([*(toy.parent / "earlier").iterdir()]) == 2


def test_no_line_that_a_learner_writes_is_lost(toy):
    blank, rng = toy.read_bytes(), random.Random(0)
    forms = [
        "mine_{} = 1",
        "# mine_{}",
        "    mine_{}",
        "ratings = 'mine_{}'",
        "print(mine_{}",
        "%mine_{}",
    ]
    for _ in range(60):
        lesson = nbformat.reads(blank.decode(), 4)
        for n in range(4):
            cell = rng.choice([*lesson.cells, new_code_cell(), new_markdown_cell()])
            lines = cell.source.split("\n")
            place = rng.randrange(len(lines) + 1)
            lines[place : place + rng.randrange(2)] = [rng.choice(forms).format(n)]
            cell.source = "\n".join(lines)
            if cell not in lesson.cells:
                lesson.cells.insert(rng.randrange(len(lesson.cells)), cell)
        nbformat.write(lesson, toy)
        written = re.findall(r".*mine_.*", "\n".join(sources(toy)))
        assert set(written) <= set("\n".join(updated(toy)).split("\n"))
        assert "# Start here, again" in sources(toy)


@pytest.mark.parametrize(
    "kind", ["current", "unstamped", "solved", "key", "hand-out", "own", "damaged"]
)
def test_all_else_is_left_alone(rewritten, tmp_path, kind):
    (path,) = unpack(tmp_path / "work", "03").iterdir()
    lesson, solved = editions.read(path), editions.read(editions.find_lesson("3"))
    save(path.with_name("03-my-homework.ipynb"), "md:# Homework", lesson.cells[1].source)
    if kind in ("current", "unstamped"):
        lesson = editions.student_edition(solved)
        lesson.cells[1].source = "mine = 1"
        if kind == "unstamped":
            del lesson.metadata["fmlearn"]
    elif kind == "solved":
        for cell in answers(lesson).values():
            cell.source = f"### BEGIN SOLUTION\n{cell.source}\n### END SOLUTION"
    elif kind == "key":
        lesson.cells.append(new_code_cell("### BEGIN HIDDEN TESTS\n### END HIDDEN TESTS"))
    elif kind == "hand-out":
        lesson.cells.append(new_code_cell("mean = ...\n# Exercise: mean"))
    else:
        lesson = notebook("md:# My own lesson 3", lesson.cells[1].source)
    text = nbformat.writes(lesson)
    path.write_text(text[:99] if kind == "damaged" else text, encoding="utf-8")
    before = contents(path.parent)
    run("update", path.parent)
    assert contents(path.parent) == before


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
def test_an_interruption_at_any_write_loses_nothing(toy, monkeypatch, fault):
    old, calls = toy.read_bytes(), itertools.count()

    def failing(function):
        def call(*arguments):
            if next(calls) == moment:
                raise fault
            return function(*arguments)

        return call

    for name in ("fsync", "replace"):
        monkeypatch.setattr(os, name, failing(getattr(os, name)))
    for moment in range(4):  # two steps for the copy, and two for the lesson  # noqa: B007
        shutil.rmtree(toy.parent / "earlier", ignore_errors=True)
        calls = itertools.count()
        with pytest.raises(SystemExit):
            run("update", toy.parent)
        assert toy.read_bytes() == old
    assert "return 7" in updated(toy)[3]
    assert [path.read_bytes() for path in (toy.parent / "earlier").iterdir()] == [old]
    assert not [*toy.parent.rglob("*.part")]


def test_a_lesson_that_is_saved_during_its_update_is_not_overwritten(toy, monkeypatch):
    monkeypatch.setattr(files, "_keep", lambda *_: edit(toy, "return 7", "return 8"))
    with pytest.raises(SystemExit, match="Nothing is lost"):
        run("update", toy.parent)
    assert "return 8" in sources(toy)[6]


def test_lab_updates_before_it_opens(toy, monkeypatch):
    monkeypatch.setattr("fmlearn.lab.launch", lambda *_: None)
    run("lab", toy.parent)
    assert sources(toy)[0] == "# Start here, again"


def test_the_learners_film_ratings_survive_an_update(toy, monkeypatch):
    monkeypatch.chdir(toy.parent)
    Path("my-ratings.csv").write_text("item,rating\n260,4.5\n")
    assert updated(toy)[0] == "# Start here, again"
    assert saved_ratings() == {260: 4.5}

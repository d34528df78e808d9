"""From an LMS's download to its gradebook, with marks by hand that nothing may lose."""

import os
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import nbformat
import pytest
from classes import ESSAY, HOMEWORK, contents, double, edit, run, save, table, work, zipped

from fmlearn.classroom import rehearsal, submissions
from fmlearn.classroom.key import own_key
from fmlearn.teach import editions

pytestmark = pytest.mark.xdist_group("gradebook")

TOP = Path(__file__).parents[1]
MARKS, BY_HAND, GRADEBOOK = map(Path, ("marks.csv", "marks-by-hand.csv", "marks-gradebook.csv"))
WORKSHEET = """\ufeffIdentifier,"Full name",Status,Grade,"Maximum grade","Last modified (grade)"
"Participant 11","Zoë A","Submitted for grading - 2 hours 5 mins late",,7.00,-
"Participant 12","Bo B","Submitted for grading",,7.00,-
"Participant 13","Cy C","No submission - Assignment is overdue by: 1 day",,7.00,-
"Participant 14","Di D","Submitted for grading",,7.00,-
Total,,,,28.00,-
"""


def essay(text):
    return f"md:Why?\n{text}\n\n<!-- Exercise: why -->"


def column(path, name):
    return [row[name] for row in table(path)]


def test_the_guide_leads_from_hand_out_to_gradebook(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(TOP / "examples" / "homework", tmp_path / "copy"))
    guide = (TOP / "docs" / "instructors.md").read_text("utf-8")
    for command in re.search(r"```sh\n(.*?)\n```", guide, re.S)[1].split("\n"):
        run(*shlex.split(command)[1:])
    assert sorted(os.listdir("handout")) == ["campus.csv", "hw1.ipynb"]
    assert "Nothing was handed in by: Student, D" in capsys.readouterr().out
    assert column(MARKS, "total") == ["7", "6", "7", "0"]
    assert column(MARKS, "sent late") == ["no", "yes", "no", ""]
    assert [*map(bool, column(MARKS, "needs review"))] == [False, False, True, False]
    assert column(GRADEBOOK, "Homework 1 (502)") == ["10.00", "", "", "", ""]  # none is finished
    answers = Path("marks-answers/why.html").read_text("utf-8")
    assert answers.count("<section") == 3 and "<img" in answers and "1 for the left end" in answers
    feedback = Path("marks-feedback/studentb_102.html")
    assert "6 of 10. Still to be marked: why" in feedback.read_text("utf-8")

    edit(BY_HAND, "mark", "2.5", question="why")
    edit(BY_HAND, "comment", "Say <why>.", question="why", submission="Student, B")
    edit(BY_HAND, "mark", "-1", question="whole work", submission="Student, B")
    run("report")
    expected = table(Path("gradebook.csv"))
    for row, total in zip(expected[1:], ["9.50", "7.50", "9.50"]):
        row["Homework 1 (502)"] = total
    assert table(GRADEBOOK) == expected
    page = feedback.read_text("utf-8")
    assert "7.5 of 10" in page and "Say &lt;why&gt;." in page and "left end" not in page


@pytest.fixture(scope="module")
def first_marking(tmp_path_factory):
    top = tmp_path_factory.mktemp("first")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(top)
        save(Path("hw.ipynb"), *HOMEWORK, ESSAY)
        save(Path("returned/ann/hw.ipynb"), *work(), essay("<b>Bold</b> claims."))
        save(Path("returned/bo/hw.ipynb"), *work(double("return x")), essay("Because."))
        Path("returned/bo/notes.txt").write_text("")
        run("grade", "returned", "--key", "hw.ipynb")
    return top


@pytest.fixture
def course(first_marking, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(first_marking, tmp_path / "course"))


@pytest.mark.parametrize("path", ["returned/bo", "returned/bo/hw.ipynb"])
def test_marking_one_student_again_loses_nothing(course, path):
    edit(BY_HAND, "mark", "2", submission="bo", question="why")
    edit(MARKS, "why", "3", submission="ann")
    edit(MARKS, "tutor", "me", submission="ann")
    typed = MARKS.read_bytes()
    save(Path("returned/bo/hw.ipynb"), *work(), essay("Because."))
    save(Path("returned/ann/hw.ipynb"), "changed = 'but not marked again'")
    run("grade", path, "--key", "hw.ipynb")
    run("report")
    assert column(MARKS, "submission") == ["ann", "bo"] and column(MARKS, "tutor") == ["me", ""]
    assert column(MARKS, "total") == ["6.5", "5.5"] and not any(column(MARKS, "needs review"))
    assert typed in [copy.read_bytes() for copy in Path("marks-earlier").glob("*/marks.csv")]


def test_other_marks_are_never_replaced_and_a_changed_key_is_flagged(course):
    before = contents(Path())
    with pytest.raises(SystemExit, match="holds other marks"):
        run("grade", "returned", "--lessons", "3")
    assert contents(Path()) == before
    save(Path("hw.ipynb"), *(cell.replace("4711**2", "4711.0**2") for cell in HOMEWORK), ESSAY)
    run("grade", "returned/bo", "--key", "hw.ipynb")
    assert column(MARKS, "needs review") == ["Marked before the key changed.", ""]


def test_a_students_prose_stays_text(course):
    for page in ("marks-answers/why.html", "marks-feedback/ann.html"):
        assert "&lt;b&gt;Bold" in Path(page).read_text("utf-8")


def test_marks_by_hand_are_read_as_a_spreadsheet_saves_them(course):
    typed = (
        b"My marks\r\n\r\nSubmission;Mark;Question;student id;out of;comment\r\n;;;;;\r\n"
        b'ann; 1,5 ;why;;3;"Two\r\nlines; and more"\r\nbo;1;double'
    )
    BY_HAND.write_bytes(typed)
    run("report")
    run("report")
    assert column(MARKS, "total") == ["5", "3.5"] and BY_HAND.read_bytes().startswith(typed)
    assert BY_HAND.read_text("utf-8").count("bo;;why;;3;") == 1


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("ann,,why,3,30,", "out of 3, so 30 cannot"),
        ("ann,,why,3,2/3,", "'2/3' is not a number"),
        ("anne,,why,3,2,", "no single student 'anne'"),
        ("ann,,how,3,2,", "no single question 'how'"),
        ("ann,,why,3,2,good, but short", "needs quotes"),
        ('ann,,why,3,2,"unclosed\nbo,,why,3,1,', "unexpected end"),
    ],
)
def test_a_slip_by_hand_is_named_and_changes_nothing(course, row, complaint):
    with BY_HAND.open("a") as file:
        file.write(row)
    before = MARKS.read_bytes(), BY_HAND.read_bytes()
    with pytest.raises(SystemExit, match=complaint):
        run("report")
    assert (MARKS.read_bytes(), BY_HAND.read_bytes()) == before


def test_a_slip_in_the_table_is_moved_once_and_can_be_put_right(course):
    edit(MARKS, "why", "30", submission="ann")
    edit(MARKS, "average", "2,00", submission="bo")  # the same mark, as a spreadsheet spells it
    with pytest.raises(SystemExit, match="so 30 cannot"):
        run("report")
    edit(BY_HAND, "mark", "3", mark="30")
    run("report")
    assert column(MARKS, "note") == ["By hand: why 3.", ""]


def test_a_gradebook_keeps_its_layout_and_matches_folders_by_login(course):
    edit(BY_HAND, "mark", "3", question="why")
    roster = (
        "Student;ID;SIS Login ID;Section;Essay (7)\r\n;;;;Manual Posting\r\n"
        "    Points Possible;;;;13,00\r\nA, Ann;1;Ann;x;{}\r\nB, Bo;2;bo;x;EX\r\n"
    )
    Path("canvas.csv").write_bytes(roster.format("").encode())
    with pytest.raises(SystemExit, match=r"--column, one of: Essay \(7\)"):
        run("report", "--roster", "canvas.csv")
    run("report", "--roster", "canvas.csv", "--column", "Essay")
    assert GRADEBOOK.read_bytes().decode("utf-8-sig") == roster.format("13,00")


def test_a_moodle_download_goes_back_to_moodle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    members = {
        "Zoë A_11_assignsubmission_file/hw.ipynb": work(),
        "Zoë A_11_assignsubmission_onlinetext/onlinetext.html": "Sorry.",
        "Bo B_12_assignsubmission_file_/hw.ipynb": work(double("return x")),
        "Di D_14_assignsubmission_file_hw.pdf": "%PDF",
    }
    Path("grades.csv").write_text(WORKSHEET, "utf-8")
    options = ["--key", save(Path("hw.ipynb"), *HOMEWORK), "--roster", "grades.csv"]
    run("grade", zipped(Path("all.zip"), members), *options)
    assert column(MARKS, "submission") == ["Bo B", "Cy C", "Di D", "Zoë A"]
    assert column(MARKS, "sent late") == ["no", "", "no", "2 hours 5 mins"]
    assert column(GRADEBOOK, "Grade") == ["7.00", "5.00", "", "", ""]
    assert column(GRADEBOOK, "Last modified (grade)") == ["-"] * 5
    run("grade", save(Path("14.ipynb"), *work()), *options)  # sent by e-mail afterwards
    assert column(GRADEBOOK, "Grade") == ["7.00", "5.00", "", "7.00", ""]
    with zipfile.ZipFile("marks-feedback.zip") as archive:
        parts = sorted(name.split("_")[1:] for name in archive.namelist())
    assert parts == [[n, "assignsubmission", "file", "feedback.html"] for n in ("11", "12", "14")]


def collected(path, tmp_path):
    key = own_key(save(tmp_path / "key" / "hw.ipynb", *HOMEWORK))
    (tmp_path / "scratch").mkdir()
    found = submissions.collect(path, tmp_path / "scratch", [key], [], [])
    return {one.result.who: one for one in found}


@pytest.mark.parametrize(
    ("names", "students"),
    [
        (
            "a_1_71_hw.ipynb a_1_72_my_notes.pdf b_LATE_2_73_hw-1.ipynb c_3_text.html",
            {"1": 2, "2": 1, "3": 1},
        ),
        ("anon_Ab1cD_71_hw.ipynb LATE_anon_x9Y8z_72_hw.ipynb", {"anon_Ab1cD": 1, "anon_x9Y8z": 1}),
        ("a_2026_1_hw.ipynb b_2026_1_hw.ipynb", {"a_2026_1_hw": 1, "b_2026_1_hw": 1}),
        ("all/a/hw.ipynb all/b/hw.ipynb all/b.pdf all/.DS_Store", {"a": 1, "b": 2}),
        ("hw.ipynb hw_final.ipynb mine.py", {"download": 3}),
    ],
)
def test_each_student_gets_their_own_files(names, students, tmp_path):
    path = zipped(tmp_path / "download.zip", dict.fromkeys(names.split(), work()))
    assert {who: len(one.files) for who, one in collected(path, tmp_path).items()} == students


def test_zips_are_unpacked_within_limits_and_inside_the_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(submissions, "ZIP_LIMIT", (1, 3))
    folder = tmp_path / "returned"
    zipped(folder / "climber.zip", {"../../out.ipynb": work(), str(tmp_path / "out.py"): ""})
    zipped(folder / "large.zip", {"hw.ipynb": work(), "zeros": "0" * 2 * 10**6})
    zipped(folder / "many.zip", dict.fromkeys("abcd", ""))
    (folder / "cut.zip").write_bytes((folder / "large.zip").read_bytes()[:100])
    found = collected(folder, tmp_path)
    assert found["climber"].notebooks and not any(tmp_path.glob("out.*"))
    for who, why in {"large": "over 1 MB", "many": "3 files", "cut": "not a zip"}.items():
        assert why in found[who].result.review[0]


def test_a_hand_out_tells_the_student_what_marking_will_find(tmp_path, monkeypatch, capsys):
    run("assign", tmp_path / "out", "--key", save(tmp_path / "hw.ipynb", *HOMEWORK, ESSAY))
    path = tmp_path / "out" / "hw.ipynb"
    mine = editions.read(path)
    (tmp_path / "out" / "mine.txt").write_text("3")  # which would not be there under marking
    mine.cells[1].source = double()
    mine.cells[3].source = "mean = int(open('mine.txt').read())"
    nbformat.write(mine, path)
    monkeypatch.setattr(rehearsal, "_HOME", path.parent)
    capsys.readouterr()
    exec(mine.cells[-1].source, {})
    verdicts = re.findall(r"^[✓✗] .*", capsys.readouterr().out, re.M)
    assert [line.split(":")[0] for line in verdicts] == ["✓ double", "✗ average", "✗ root", "✗ why"]
    assert "FileNotFoundError" in verdicts[1]
    monkeypatch.chdir(tmp_path)
    run("grade", path, "--key", "hw.ipynb")
    assert column(MARKS, "why") == ["0"]  # the last cell is not taken for the written answer

"""Canvas's gradebook, or Moodle's grading worksheet: who is in it, and filling it in."""

import re
from dataclasses import replace
from pathlib import Path

from fmlearn.classroom import sheets
from fmlearn.classroom.record import Record, Result

CANVAS, MOODLE = ["ID", "Section"], ["Identifier", "Status", "Grade", "Maximum Grade"]
_ID = re.compile(r"(?:Participant\s)?(\d+)(?:\.0)?")
_NAMES = ("student", "full name", "lastname", "firstname")
_LOGINS = ("sis user id", "sis login id", "email address", "username", "id number")


class Roster:
    def __init__(self, record: Record) -> None:
        self.header, self.rows, self.delimiter = sheets.read(Path(record.roster), CANVAS, MOODLE)
        self.is_moodle = "Identifier" in self.header
        if self.is_moodle and "Group" in self.header:
            raise ValueError(f"{record.roster} is for group work, which --roster cannot fill in.")
        self.column = self.header.index("Grade" if self.is_moodle else self._assignment(record))
        self.students, self.most = dict[int, Result](), ""
        for number, row in self.rows.items():
            cells = {name.lower(): cell.strip() for name, cell in zip(self.header, row)}
            if match := _ID.fullmatch(cells["identifier" if self.is_moodle else "id"]):
                self.students[number] = _student(match[1], cells, record)
                self.most = cells.get("maximum grade") or self.most
            elif "Points Possible" in cells.values():
                self.most = row[self.column]
        if len({student.who for student in self.students.values()}) < len(self.students):
            raise ValueError(f"Two rows of {record.roster} match the same submission.")
        if sheets.number(self.most) is None:
            raise ValueError(f"{record.roster} has no Points Possible or Maximum grade to use.")

    def filled(self, totals: dict[str, tuple[float, float]]) -> str:
        """With each student's total, scaled from what it is out of. Other cells are as given."""
        points = sheets.number(self.most) or 0
        for number, student in self.students.items():
            row = self.rows[number]
            if student.who in totals and row[self.column].strip().upper() not in ("EX", "N/A"):
                total, most = totals[student.who]
                grade = total * points / most if points and most else total
                grade = min(grade, points) if self.is_moodle else grade  # it skips a higher one
                row[self.column] = f"{grade:.2f}".replace(".", "," if "," in self.most else ".")
        return sheets.text([self.header, *self.rows.values()], self.delimiter)

    def _assignment(self, record: Record) -> str:
        """Canvas heads an assignment's column with its title and, in brackets, its number."""
        titles = {cell: m[1] for cell in self.header if (m := re.fullmatch(r"(.*) \(\d+\)", cell))}
        found = [c for c in titles if record.column.lower() in (c.lower(), titles[c].lower())]
        if len(found) != 1:
            raise ValueError(f"Name the assignment with --column, one of: {', '.join(titles)}.")
        return found[0]


def _student(student_id: str, row: dict[str, str], record: Record) -> Result:
    """The row's result, which is an empty one if they handed nothing in."""
    name = ", ".join(row[column] for column in _NAMES if column in row) or student_id
    # A file or folder that no LMS named may bear the student's name, login or number.
    aliases = {alias.casefold() for alias in (name, *map(row.get, _LOGINS)) if alias}
    found = [r for r in record.results.values() if not r.id and r.who.casefold() in aliases]
    if not (result := record.results.get(student_id) or next(iter(found), None)):
        return Result(student_id, name, id=student_id, notes=["Nothing was handed in."])
    late = result.late
    if "identifier" in row:
        late = next(iter(re.findall(r" - ([^-]+) late\b", row["status"])), "no")
    name = name if result.who == student_id else result.name  # or rows by hand would lose theirs
    return replace(result, name=name, id=student_id, late=late)

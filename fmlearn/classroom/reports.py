"""Writing the marks out, from the record and the instructor's own file. Nothing typed is lost."""

import shutil
import zipfile
from collections import Counter
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from fmlearn.classroom import pages, sheets
from fmlearn.classroom.marks import BY_HAND, OVERALL, REVIEW, Marks, read_by_hand, whose
from fmlearn.classroom.record import Record
from fmlearn.classroom.roster import Roster


def beside(out: Path, part: str) -> Path:
    return out.with_name(f"{out.stem}-{part}")


class Report:
    def __init__(self, record: Record, out: Path) -> None:
        self.record, self.out, self.by_hand = record, out, beside(out, "by-hand.csv")
        self.backup = beside(out, "earlier") / f"{datetime.now():%Y-%m-%d %H.%M.%S.%f}"
        self.roster, results = Roster(record) if record.roster else None, record.results
        if self.roster:
            results = {
                who: replace(result, review=[*result.review, "Not on the roster."])
                for who, result in results.items()
            } | {student.who: student for student in self.roster.students.values()}
        ordered = sorted(results.values(), key=lambda result: result.name.casefold())
        self.everyone = [Marks(result, record.questions) for result in ordered]

    def write(self) -> None:
        own_columns = self._adopt()
        read_by_hand(self.by_hand, self.everyone)
        table = {marks.result.who: marks.row() for marks in self.everyone}
        rows = [row | own_columns.get(who, {}) for who, row in table.items()]
        header = [*dict.fromkeys(column for row in rows for column in row)]
        cells = [[row.get(column, "") for column in header] for row in rows]
        self._write(self.out, sheets.BOM + sheets.text([header, *cells]))
        self.record.table = table
        print(f"Marks: {self.out}. Rows that need review: {sum(bool(r[REVIEW]) for r in rows)}")
        self._write_hardest()
        self._write_pages()
        self._add_rows_to_fill()
        if self.roster:
            self._write_gradebook(self.roster)
        if self.backup.exists():
            print(f"The files as they were are in {self.backup}")

    def _adopt(self) -> dict[str, dict[str, str]]:
        """Move marks typed into the table to where they belong, and return any added columns."""
        ours = set(self.everyone[0].row()).union(*self.record.table.values())
        moved, own_columns = [], {}
        for row in sheets.records(self.out, ["submission"]).values():
            if not (marks := whose(row, self.everyone)):
                continue
            own_columns[marks.result.who] = {c: row[c] for c in row if c not in ours}
            # In a table that is not on record, only a written answer's mark is known to be typed.
            old = self.record.table.get(marks.result.who) or row | dict.fromkeys(marks.waiting, "")
            for name in [n for n in (*marks.scores, "total") if _is_new(row.get(n), old.get(n))]:
                fate = "is not read. Adjust it in" if name == "total" else "is moved to"
                print(f"{row['submission']}: the {name} typed in {self.out} {fate} {self.by_hand}")
                moved += [] if name == "total" else [_row_by_hand(marks, name, row[name])]
                old[name] = row[name]  # or a slip that is put right there would be moved again
        sheets.append(self.by_hand, BY_HAND, moved)
        return own_columns

    def _add_rows_to_fill(self) -> None:
        questions, rows = self.record.questions, []
        written = [name for name in questions if questions[name].is_written]
        for name in dict.fromkeys([*written, OVERALL, *questions]):
            for marks in self.everyone:
                score = marks.result.scores.get(name)
                is_open = name == OVERALL or (score and score.status != "passed")
                if is_open and name not in marks.comments:
                    rows.append(_row_by_hand(marks, name, ""))
        sheets.append(self.by_hand, BY_HAND, rows)
        if waiting := sum(len(marks.waiting) for marks in self.everyone):
            print(f"Written answers to mark: {waiting}. Read them in {beside(self.out, 'answers')}")
            print(f"Type marks and comments in {self.by_hand}, and run `fmlearn report`.")

    def _write_hardest(self) -> None:
        """The lowest share of passes first. An answer that did not run says nothing of that."""
        statuses, table = ("passed", "failed", "unanswered", "blocked"), []
        for name in [name for name, q in self.record.questions.items() if not q.is_written]:
            scores = [m.scores[name] for m in self.everyone if name in m.result.scores]
            counts = [sum(score.status == status for score in scores) for status in statuses]
            faults = Counter(s.message.split("\n")[0] for s in scores if s.status == "failed")
            fault = sheets.line(faults.most_common(1)[0][0]) if faults else ""
            share = counts[0] / sum(counts[:3]) if any(counts[:3]) else 1
            table.append((share, [name, *map(str, counts), fault]))
        header = ["exercise", *statuses[:3], "did_not_run", "commonest_fault"]
        rows = [row for _, row in sorted(table, key=lambda entry: entry[0])]
        path = beside(self.out, "hardest.csv")
        self._write(path, sheets.BOM + sheets.text([header, *rows]))
        print(f"The exercises, hardest first: {path}")

    def _write_pages(self) -> None:
        for name, question in self.record.questions.items():
            if question.is_written:
                page = pages.answers(name, question.key, self.everyone)
                self._write(beside(self.out, "answers") / f"{name}.html", page)
        folder = beside(self.out, "feedback")
        feedback = {f"{m.result.page}.html": m for m in self.everyone if m.result.page}
        for name, marks in feedback.items():
            self._write(folder / name, pages.feedback(marks))
        print(f"Feedback: {folder}")
        if for_moodle := [name for name in feedback if "_assignsubmission_" in name]:
            with zipfile.ZipFile(beside(self.out, "feedback.zip"), "w") as archive:
                for name in for_moodle:
                    archive.write(folder / name, name, zipfile.ZIP_DEFLATED)

    def _write_gradebook(self, roster: Roster) -> None:
        """Only finished marks go in: a part of a total would look like the whole."""
        path, totals = beside(self.out, "gradebook.csv"), {}
        for marks in self.everyone:
            is_marked = marks.result.scores or marks.typed
            if is_marked and not marks.waiting and not marks.result.failed:
                totals[marks.result.who] = marks.total, marks.most
        self._write(path, sheets.BOM + roster.filled(totals))
        students = roster.students.values()
        ready = f"{sum(student.who in totals for student in students)} of {len(students)}"
        print(f"Gradebook: {path}, with {ready} totals ready, scaled to {roster.most} points.")
        if absent := [student.name for student in students if not student.page]:
            print(f"Nothing was handed in by: {'; '.join(absent)}")

    def _write(self, path: Path, text: str) -> None:
        """Whatever this replaces is kept, for someone may have typed in it."""
        content = text.encode(errors="replace")
        if path.exists() and path.read_bytes() != content:
            self.backup.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, self.backup)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)


def _is_new(cell: str | None, old: str | None) -> bool:
    """A spreadsheet may have spelt the same number in another way."""
    if not cell or cell == old:
        return False
    return sheets.number(cell) is None or sheets.number(cell) != sheets.number(old or "")


def _row_by_hand(marks: Marks, name: str, mark: str) -> list[str]:
    most = "" if name == OVERALL else f"{marks.questions[name].marks:g}"
    return [sheets.line(marks.result.name), marks.result.id, name, most, mark, ""]

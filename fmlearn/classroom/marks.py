"""A student's marks: the scores on record, with what the instructor typed laid over them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fmlearn.classroom import sheets
from fmlearn.classroom.record import Question, Result, Score

ID, REVIEW = "student id", "needs review"
BY_HAND = ["submission", ID, "question", "out of", "mark", "comment"]
OVERALL = "whole work"  # its mark is added to the total: a bonus, or a penalty


class Marks:
    def __init__(self, result: Result, questions: dict[str, Question]) -> None:
        self.result, self.questions = result, questions
        self.typed: dict[str, float] = {}
        self.comments: dict[str, str] = {}  # by question, for each that has a row by hand
        handed_in = {questions[name].notebook for name in questions.keys() & result.scores.keys()}
        # A question that the student's edition of a notebook lacked is not theirs to answer.
        self.scores = {
            name: result.scores.get(name, Score("unanswered", 0, f"{q.notebook} was not found."))
            for name, q in questions.items()
            if name in result.scores or q.notebook not in handed_in
        }
        self.most = sum(questions[name].marks for name in self.scores)

    @property
    def total(self) -> float:
        earned = sum(score.mark or 0 for score in self.scores.values())
        return max(earned + self.typed.get(OVERALL, 0), 0)

    @property
    def waiting(self) -> list[str]:
        return [n for n, s in self.scores.items() if s.mark is None and self.questions[n].marks]

    def type_in(self, name: str, cell: str) -> None:
        if (mark := sheets.number(cell)) is None:
            raise ValueError(f"the mark {cell!r} is not a number")
        self.typed[name] = mark
        if name == OVERALL:
            return
        score, most = self.scores[name], self.questions[name].marks
        if not 0 <= mark <= most:
            cure = f"Change marks= in the key, or put a bonus or penalty under {OVERALL!r}"
            raise ValueError(f"{name} is out of {most:g}, so {mark:g} cannot be given. {cure}")
        status = "passed" if mark == most and score.status != "written" else score.status
        self.scores[name] = replace(score, status=status, mark=mark, doubt="")

    def row(self) -> dict[str, str]:
        result, scores = self.result, self.scores.items()
        row = {"submission": result.name, ID: result.id, "sent late": result.late}
        row |= dict.fromkeys(self.questions, "")
        row |= {name: f"{score.mark:g}" for name, score in scores if score.mark is not None}
        row |= {"total": f"{self.total:g}", "out of": f"{self.most:g}"}
        review = result.review + [f"{name}: {s.doubt}" for name, s in scores if s.doubt]
        if lacking := {self.questions[n].notebook for n in self.scores if n not in result.scores}:
            review += [f"No notebook for {', '.join(sorted(lacking))}."] if result.page else []
        typed = ", ".join(f"{name} {mark:g}" for name, mark in self.typed.items())
        notes = [*result.notes, f"By hand: {typed}." if typed else ""]
        row |= {REVIEW: " ".join(review), "note": " ".join(notes)}
        return {column: sheets.line(cell) for column, cell in row.items()}


def whose(row: dict[str, str], everyone: Sequence[Marks]) -> Marks | None:
    """The one student whom a row of either CSV file stands for."""
    name = sheets.line(row["submission"])
    found = [marks for marks in everyone if marks.result.id and marks.result.id == row.get(ID)]
    found = found or [marks for marks in everyone if sheets.line(marks.result.name) == name]
    return found[0] if len(found) == 1 else None


def read_by_hand(path: Path, everyone: Sequence[Marks]) -> None:
    """Apply the instructor's rows. Of two for the same question, the lower counts."""
    for line, row in sheets.records(path, BY_HAND).items():
        marks, name = whose(row, everyone), row["question"]
        try:
            if marks and (name in marks.scores or name == OVERALL):
                marks.comments[name] = row["comment"] or marks.comments.get(name, "")
                if row["mark"]:
                    marks.type_in(name, row["mark"])
            elif row["mark"] or row["comment"]:
                unknown = f"question {name!r}" if marks else f"student {row['submission']!r}"
                raise ValueError(f"the marks have no single {unknown}")
        except ValueError as error:
            raise ValueError(f"{path}, row {line}: {error}. Then run `fmlearn report`.") from None

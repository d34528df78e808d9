"""What marking has found so far. It is kept in a file, so that one student can be marked again."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Score:
    status: str  # passed, failed, unanswered, blocked (it could not be run) or written
    mark: float | None  # None until a person gives one
    message: str
    answer: str = ""
    pictures: list[str] = field(default_factory=list)
    doubt: str = ""  # why a person should look


@dataclass
class Result:
    who: str  # the same at every marking: the student's id, or the name of their file or folder
    name: str
    page: str = ""  # the name of their feedback
    id: str = ""
    late: str = ""
    scores: dict[str, Score] = field(default_factory=dict)  # of the notebooks handed in
    notes: list[str] = field(default_factory=list)  # for the student too
    review: list[str] = field(default_factory=list)  # for the instructor alone
    failed: bool = False  # the grader itself did


@dataclass
class Question:
    notebook: str
    marks: float
    is_written: bool
    key: str  # the tests, or the model answer and mark scheme


@dataclass
class Record:
    questions: dict[str, Question] = field(default_factory=dict)
    results: dict[str, Result] = field(default_factory=dict)
    roster: str = ""  # its path
    column: str = ""
    table: dict[str, dict[str, str]] = field(default_factory=dict)  # the marks, as last written

    @classmethod
    def load(cls, path: Path) -> "Record":
        try:
            return cls(**json.loads(path.read_bytes(), object_hook=_revived))
        except FileNotFoundError:
            return cls()
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path} is damaged. Remove it, and mark the class again.") from error

    def save(self, path: Path) -> None:
        draft = path.with_name(f".{path.name}")
        draft.write_text(json.dumps(asdict(self)), encoding="utf-8")
        draft.replace(path)


def _revived(stored: dict) -> object:
    kinds = [k for k in (Score, Result, Question) if stored.keys() == k.__annotations__.keys()]
    return kinds[0](**stored) if kinds else stored

"""Writing the marks: a table, the hardest exercises, and a page for each student."""

import csv
import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from fmlearn.classroom.grading import Result
from fmlearn.classroom.key import Task
from fmlearn.teach.marking import Verdict
from fmlearn.teach.practice import SIGNS

MOST_NOTES = 20
PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>Feedback: {name}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 50em; margin: 2em auto; padding: 0 1em }}
body, pre {{ overflow-wrap: anywhere }}
section {{ border-left: 5px solid #888; padding-left: 1em; margin: 1.5em 0 }}
.passed {{ border-color: #0072b2 }}
.failed {{ border-color: #d55e00 }}
h2 {{ font-size: 1.1em; margin: 0 }}
h2 span {{ float: right; font-weight: normal }}
pre {{ white-space: pre-wrap; margin: .4em 0 }}
details pre {{ background: #f4f4f4; padding: .6em }}
</style>
<h1>{name}</h1>
<p><strong>Total: {total:g} of {most:g}</strong></p>
{body}
</html>
"""


class Difficulty(NamedTuple):
    exercise: str
    passed: int
    failed: int
    unanswered: int
    commonest_fault: str


def paths(out: Path) -> tuple[Path, Path, Path]:
    """Where the marks, the hardest exercises and the feedback pages go."""
    return out, out.with_name(f"{out.stem}-hardest.csv"), out.with_name(f"{out.stem}-feedback")


def write(results: Sequence[Result], tasks: Sequence[Task], out: Path) -> None:
    marks, difficulties, pages = paths(out)
    pages.mkdir(parents=True, exist_ok=True)
    rows = []
    for result in results:
        earned = [result.mark(task) for task in tasks]
        rows.append([result.name, *earned, sum(earned), " ".join(_notes(result))])
        page = pages / _page_name(result.name)
        page.write_text(feedback(result, tasks), encoding="utf-8", errors="replace")
    _write_csv(marks, ["submission", *(task.id for task in tasks), "total", "note"], rows)
    _write_csv(difficulties, Difficulty._fields, hardest(results, tasks))


def hardest(results: Sequence[Result], tasks: Sequence[Task]) -> list[Difficulty]:
    """Lowest share of passes first, among those who handed the notebook in."""
    table = []
    for task in tasks:
        verdicts = [result.verdicts[task.id] for result in results if task.id in result.verdicts]
        counts = Counter(verdict.status for verdict in verdicts)
        faults = Counter(v.message.split("\n")[0] for v in verdicts if v.status == "failed")
        fault = faults.most_common(1)[0][0] if faults else ""
        passed, failed, unanswered = counts["passed"], counts["failed"], counts["unanswered"]
        table.append(Difficulty(task.id, passed, failed, unanswered, fault))
    return sorted(table, key=lambda row: row.passed / max(sum(row[1:4]), 1))


def feedback(result: Result, tasks: Sequence[Task]) -> str:
    parts = []
    if result.notes:
        parts += ["<ul>", *(f"<li>{escape(note)}</li>" for note in _notes(result)), "</ul>"]
    for task in tasks:
        status, message = result.verdicts.get(task.id, Verdict("unanswered", "not marked."))
        score = f"<span>{result.mark(task):g} of {task.marks:g}</span>"
        parts += [
            f'<section class="{status}">',
            f"<h2>{SIGNS[status]} {escape(task.id)}{score}</h2>",
        ]
        parts.append(f"<pre>{escape(message[:1].upper() + message[1:])}</pre>")
        if answer := result.answers.get(task.id):
            summary = "<summary>The cell that was marked</summary>"
            parts.append(f"<details>{summary}<pre>{escape(answer)}</pre></details>")
        parts.append("</section>")
    total, most = sum(map(result.mark, tasks)), sum(task.marks for task in tasks)
    return PAGE.format(name=escape(result.name), total=total, most=most, body="\n".join(parts))


def _notes(result: Result) -> list[str]:
    more = len(result.notes) - MOST_NOTES
    return result.notes[:MOST_NOTES] + ([f"({more} more notes.)"] if more > 0 else [])


def _page_name(name: str) -> str:
    encoded = name.encode(errors="replace")
    if len(encoded) > 240:  # no room for the suffix
        name = f"{name[:50]}-{hashlib.sha256(encoded).hexdigest()[:8]}"
    return f"{name}.html"


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    # The byte-order mark makes Excel read names as UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        csv.writer(file).writerows([_field(value) for value in row] for row in [header, *rows])


def _field(value: str | float) -> str:
    """An apostrophe stops a spreadsheet from taking text for a formula."""
    if not isinstance(value, str):
        return f"{value:g}"
    text = "".join(letter if letter.isprintable() else " " for letter in value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text

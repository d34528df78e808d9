"""The web pages: feedback for each student, and the class's answers to each written question."""

from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template

from fmlearn.classroom.marks import OVERALL, Marks
from fmlearn.classroom.record import Score

SIGNS = {"passed": "✓", "failed": "✗", "blocked": "✗", "unanswered": "○", "written": "✎"}
_PAGE = Template(Path(__file__).with_name("page.html").read_text("utf-8"))


def feedback(marks: Marks) -> str:
    total = f"Total: {marks.total:g} of {marks.most:g}"
    if adjustment := marks.typed.get(OVERALL):
        total += f", with an adjustment of {adjustment:+g}"
    if marks.waiting:
        total += f". Still to be marked: {', '.join(marks.waiting)}"
    parts = [_tag("strong", total), *(_tag("p", note) for note in marks.result.notes)]
    parts.append(_tag("blockquote", marks.comments.get(OVERALL, "")))
    for name, score in marks.scores.items():
        message = "Marked by hand." if name in marks.typed else ""
        if not (message and score.status == "passed"):
            message = f"{score.message[:1].upper()}{score.message[1:]}\n{message}".strip()
        answer = f"<details><summary>Your answer</summary>{_answer(score)}</details>"
        body = _tag("pre", message) + (answer if score.answer else "")
        parts.append(_section(f"{SIGNS[score.status]} {name}", marks, name, body))
    return _PAGE.substitute(title=escape(f"Feedback: {marks.result.name}"), body="\n".join(parts))


def answers(name: str, key: str, everyone: Iterable[Marks]) -> str:
    parts = [f"<details open><summary>From the key</summary>{_tag('pre', key)}</details>"]
    for marks in everyone:
        if score := marks.result.scores.get(name):
            body = _answer(score) or "<p>No answer was found.</p>"
            title = marks.result.name + (marks.result.id and f" ({marks.result.id})")
            parts.append(_section(title, marks, name, body))
    return _PAGE.substitute(title=escape(f"Answers to {name}"), body="\n".join(parts))


def _section(title: str, marks: Marks, name: str, body: str) -> str:
    score, most = marks.scores[name], marks.questions[name].marks
    earned = "–" if score.mark is None else f"{score.mark:g}"
    heading = f"<h2>{escape(title)}<span>{earned} of {most:g}</span></h2>"
    comment = _tag("blockquote", marks.comments.get(name, ""))
    return f'<section class="{score.status}">{heading}{comment}{body}</section>'


def _answer(score: Score) -> str:
    pictures = "".join(f'<img alt="A plot" src="{escape(p)}">' for p in score.pictures)
    return _tag("pre", score.answer) + pictures


def _tag(tag: str, text: str) -> str:
    return text and f"<{tag}>{escape(text)}</{tag}>"

"""Fingerprints of a lesson as it was handed out, which tell its cells from the learner's.

A stamp has a line for each cell: its id, a fingerprint of its text and, if it is an exercise, that
exercise's id. A blank edition carries its stamp in its metadata. Release 0.1's did not, so theirs
are in a table. Stored notebooks rely on this format.
"""

from __future__ import annotations

import functools
import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from nbformat import NotebookNode


class Given(NamedTuple):
    """A cell as the learner received it."""

    id: str
    fingerprint: str
    exercise: str = ""


def fingerprint(cell: NotebookNode) -> str:
    """Blank lines and trailing spaces make no difference, as editors change them unasked."""
    text = "\n".join(line.rstrip() for line in cell.source.split("\n") if line.strip())
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]


def write(notebook: NotebookNode, given: list[Given]) -> None:
    notebook.metadata["fmlearn"] = {"cells": [" ".join(cell).strip() for cell in given]}


def read(notebook: NotebookNode) -> list[Given]:
    """The cells of the lesson that this notebook is a copy of, under any name. Empty if of none."""
    own = notebook.metadata.get("fmlearn", {}).get("cells")
    candidates = [_parse(lines) for lines in ([own] if own else _release_0_1().values())]
    best = max(candidates, key=lambda given: share(notebook, given))
    return best if share(notebook, best) > 1 / 4 else []


def share(notebook: NotebookNode, given: list[Given]) -> float:
    """The share of those cells that the notebook holds unedited."""
    present = set(map(fingerprint, notebook.cells))
    return sum(cell.fingerprint in present for cell in given) / max(len(given), 1)


def _parse(lines: list[str]) -> list[Given]:
    return [Given(*line.split(" ")) for line in lines]


@functools.cache
def _release_0_1() -> dict[str, list[str]]:
    return json.loads(Path(__file__).with_name("stamps-0.1.json").read_text("utf-8"))

"""The command lines of `fmlearn assign`, `fmlearn grade` and `fmlearn report`."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any


def add_commands(command: Callable[..., Callable[..., Any]]) -> None:
    """`command(name, run, text)` adds a command, and returns its `add_argument`."""
    assign = command("assign", _classroom, "Write a hand-out, with no solutions or hidden tests.")
    assign("folder", metavar="FOLDER", type=Path, help="a new or empty folder")
    assign("--colab", default="", metavar="SOURCE", help="install from this git URL or wheel first")
    grade = command("grade", _classroom, "Mark a class's notebooks, or one student's again.")
    grade("folder", metavar="PATH", type=Path, help="a folder, a zip or a notebook")
    grade("--jobs", type=_positive(int), metavar="N", help="at once (default: one for each core)")
    report = command("report", _classroom, "Add your own marks to the totals, running no code.")
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    for add in (assign, grade):
        add("--lessons", **many, metavar="N", help="built-in lessons, such as 3 P1 (default: all)")
        add("--key", **many, type=Path, metavar="NOTEBOOK", help="your own solved notebooks")
        add("--files", **many, type=Path, metavar="PATH", help="files or folders that they need")
        add("--kernel", metavar="NAME", help="run code in this Jupyter kernel")
        seconds = "processor time for one statement or test (default: 30)"
        add("--timeout", type=_positive(float), default=30, metavar="SECONDS", help=seconds)
        add("--memory", type=_positive(int), default=2000, metavar="MB", help="default: 2000")
    for add in (grade, report):
        add("--out", type=Path, default=Path("marks.csv"), metavar="CSV", help="default: marks.csv")
        add("--roster", type=Path, metavar="CSV", help="Canvas's gradebook or Moodle's worksheet")
        add("--column", metavar="TITLE", help="the assignment in Canvas's gradebook")


def _classroom(arguments: argparse.Namespace) -> None:
    from fmlearn.classroom import commands

    getattr(commands, arguments.command)(arguments)


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a positive number")
        return value

    return positive_number

"""The command lines of `fmlearn assign` and `fmlearn grade`."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any


def add_commands(command: Callable[..., Callable[..., Any]]) -> None:
    """`command(name, run, text)` adds a command, and returns its `add_argument`."""
    folder: dict[str, Any] = {"metavar": "FOLDER", "type": Path}
    assign = command("assign", _classroom, "Write a hand-out, with no solutions or hidden tests.")
    assign("folder", **folder, help="a new or empty folder")
    grade = command("grade", _classroom, "Mark returned notebooks.")
    grade("folder", **folder, help="holds a file or a folder for each student")
    grade("--out", type=Path, default=Path("marks.csv"), metavar="CSV", help="default: marks.csv")
    grade("--jobs", type=_positive(int), metavar="N", help="at once (default: one for each core)")
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    for add in (assign, grade):
        add("--lessons", **many, metavar="N", help="built-in lessons, by number (default: all)")
        add("--key", **many, type=Path, metavar="NOTEBOOK", help="your own solved notebooks")
        add("--files", **many, type=Path, metavar="FILE", help="data or modules that they need")
        add("--kernel", metavar="NAME", help="run code in this Jupyter kernel")
        seconds = "processor time for one statement or test (default: 30)"
        add("--timeout", type=_positive(float), default=30, metavar="SECONDS", help=seconds)
        add("--memory", type=_positive(int), default=2000, metavar="MB", help="default: 2000")


def _classroom(arguments: argparse.Namespace) -> None:
    from fmlearn.classroom import commands
    from fmlearn.classroom.kernel import Settings

    files = {path.name: path.read_bytes() for path in arguments.files}
    settings = Settings(arguments.timeout, arguments.memory, arguments.kernel, files)
    what = arguments.lessons, arguments.key, settings
    if arguments.command == "assign":
        commands.assign(arguments.folder, *what)
    else:
        commands.grade(arguments.folder, arguments.out, *what, arguments.jobs)


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a positive number")
        return value

    return positive_number

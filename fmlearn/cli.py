"""The `fmlearn` command."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from fmlearn.classroom import options

WORKBOOK = Path("workbook")


def main(argv: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows is cp1252, which has no ✓
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    argv, for_jupyter = list(sys.argv[1:] if argv is None else argv), list[str]()
    if argv[:1] == ["lab"]:
        from fmlearn.lab import split_options

        argv[1:], for_jupyter = split_options(argv[1:])
    arguments = _parser().parse_args(argv, argparse.Namespace(jupyter_options=for_jupyter))
    try:
        arguments.run(arguments)
    except (OSError, ValueError) as error:
        sys.exit(f"fmlearn: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _lab(arguments: argparse.Namespace) -> None:
    from fmlearn import lab
    from fmlearn.teach import workbook
    from fmlearn.update.files import update

    folder = arguments.folder.expanduser().resolve()
    if folder.exists():
        update(folder)
    added = workbook.add_missing_lessons(folder)
    print(f"Your workbook is in {folder} ({len(added)} lessons added).")
    print("Leave this window open while you work. Ctrl+C stops JupyterLab.", flush=True)
    lab.launch(folder, arguments.jupyter_options)


def _update(arguments: argparse.Namespace) -> None:
    from fmlearn.teach import editions, workbook
    from fmlearn.update.files import update

    folder = _workbook(arguments.folder)
    if not any(folder.glob("*.ipynb")):
        raise ValueError(f"{folder.resolve()} holds no lessons. Name your workbook's folder.")
    if update(folder):
        raise OSError("Not every lesson could be updated. Nothing is lost.")
    # The first lesson links to all the others. A hand-out without it stays as it was chosen.
    if (folder / editions.lessons()[0].name).exists():
        for path in workbook.add_missing_lessons(folder):
            print(f"{path.name}: added.")


def _progress(arguments: argparse.Namespace) -> None:
    from fmlearn.teach.tally import progress

    progress(_workbook(arguments.folder))


def _fresh(arguments: argparse.Namespace) -> None:
    from fmlearn.teach.workbook import fresh

    fresh(arguments.lesson, _workbook(arguments.folder))


def _workbook(folder: Path | None) -> Path:
    """The folder named, or this one, or the one that JupyterLab has open, or the usual one."""
    if folder:
        return folder.expanduser()
    places = [Path(), Path(os.environ.get("JUPYTER_SERVER_ROOT", "."))]  # set in its terminals
    return next((place for place in places if any(place.glob("[0-9P][0-9]-*.ipynb"))), WORKBOOK)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fmlearn", description="The fmlearn workbook.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, run: Callable[..., None], text: str, **more: Any) -> Callable[..., Any]:
        sub = commands.add_parser(name, help=text, description=text, **more)
        sub.set_defaults(run=run)
        return sub.add_argument

    folder: dict[str, Any] = {"metavar": "FOLDER", "type": Path}
    which = "default: this folder, or the one that JupyterLab has open, or workbook"
    add = command(
        "lab",
        _lab,
        "Open the workbook in JupyterLab. Missing lessons are added, and outdated ones updated.",
        usage="%(prog)s [FOLDER] [JupyterLab's options, such as --no-browser --port=8890]",
    )
    add("folder", **folder, nargs="?", default=WORKBOOK, help="default: workbook")

    add = command("update", _update, "Carry your work into the current edition of each lesson.")
    add("folder", **folder, nargs="?", help=which)

    add = command("progress", _progress, "Show which exercises you have passed.")
    add("folder", **folder, nargs="?", help=which)

    add = command("fresh", _fresh, "Start a lesson again. Your old copy is kept.")
    add("lesson", metavar="LESSON", help="its number, such as 3 or P1")
    add("folder", **folder, nargs="?", help=which)

    options.add_commands(command)
    return parser

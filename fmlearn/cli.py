"""The `fmlearn` command."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from fmlearn.classroom import options

WORKBOOK = Path("workbook")


def main(argv: Sequence[str] | None = None) -> None:
    argv, for_jupyter = list(sys.argv[1:] if argv is None else argv), list[str]()
    if argv[:1] == ["lab"]:
        argv[1:], for_jupyter = split_lab_options(argv[1:])
    arguments = _parser().parse_args(argv, argparse.Namespace(jupyter_options=for_jupyter))
    try:
        arguments.run(arguments)
    except (OSError, ValueError) as error:
        sys.exit(f"fmlearn: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def split_lab_options(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Ours and JupyterLab's. The 8890 of `--port 8890` is no folder, but `--debug work` has one."""
    from jupyter_server import serverapp
    from jupyterlab.labapp import LabApp

    flags = {*LabApp.flags, *serverapp.flags}
    ours, theirs, is_value = list[str](), list[str](), False
    for word in words:
        is_option = word.startswith("-") and word not in ("-h", "--help")
        (theirs if is_option or is_value else ours).append(word)
        is_value = is_option and "=" not in word and word.lstrip("-") not in flags
    return ours, theirs


def open_lab(folder: Path, jupyter_options: list[str]) -> None:
    from jupyterlab.labapp import LabApp

    from fmlearn.teach import editions

    folder = folder.expanduser().resolve()
    added = editions.add_missing_lessons(folder)
    print(f"Your workbook is in {folder} ({len(added)} lessons added).", flush=True)
    try:
        LabApp.launch_instance(
            [
                f"--ServerApp.root_dir={folder}",
                f"--LabApp.default_url=/lab/tree/{editions.lessons()[0].name}",
                "--ContentsManager.pre_save_hook=fmlearn.teach.editions.before_save",
                *jupyter_options,
            ]
        )
    except SystemExit as end:
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        if end.code and is_root and "--allow-root" not in jupyter_options:
            raise ValueError(
                "JupyterLab runs as root only with --allow-root. In a container, pass"
                " --allow-root --no-browser --ip=0.0.0.0, and publish its port to this machine"
                " alone (docker run -p 127.0.0.1:8888:8888)."
            ) from None
        raise


def _progress(arguments: argparse.Namespace) -> None:
    from fmlearn.teach.progress import progress

    progress(_workbook(arguments.folder))


def _fresh(arguments: argparse.Namespace) -> None:
    from fmlearn.teach import editions

    new, old = editions.fresh_copy(arguments.lesson, _workbook(arguments.folder))
    print(f"{new} is a fresh copy." + (f" Your work is kept in {old}." if old else ""))


def _workbook(folder: Path | None) -> Path:
    """A terminal inside JupyterLab is in the workbook already."""
    return folder or (Path() if any(Path().glob("[0-9P][0-9]-*.ipynb")) else WORKBOOK)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fmlearn", description="The fmlearn workbook.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, run: Callable[..., None], text: str, **more: Any) -> Callable[..., Any]:
        sub = commands.add_parser(name, help=text, description=text, **more)
        sub.set_defaults(run=run)
        return sub.add_argument

    folder: dict[str, Any] = {"metavar": "FOLDER", "type": Path}
    add = command(
        "lab",
        lambda arguments: open_lab(arguments.folder, arguments.jupyter_options),
        "Open the workbook in JupyterLab. Missing lessons are added; no file is overwritten.",
        usage="%(prog)s [FOLDER] [JupyterLab's options, such as --no-browser --port=8890]",
    )
    add("folder", **folder, nargs="?", default=WORKBOOK, help="default: workbook")

    add = command("progress", _progress, "Show which exercises you have passed.")
    add("folder", **folder, nargs="?", help="default: here, or workbook")

    add = command("fresh", _fresh, "Start a lesson again. Your old copy is kept.")
    add("lesson", metavar="LESSON", help="its number, such as 3 or P1")
    add("folder", **folder, nargs="?", help="default: here, or workbook")

    options.add_commands(command)
    return parser

"""A hand-out: its notebooks, and the files that go with them."""

import re
from collections.abc import Sequence
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from fmlearn.classroom.kernel import Settings
from fmlearn.classroom.key import Key
from fmlearn.classroom.submissions import files_in
from fmlearn.teach import editions

_SECRET = re.compile(rb'BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME)|"solution":\s*true')
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_INSTALL = """# Run this cell first. It installs fmlearn, unless that is there already.
import importlib.util

if not importlib.util.find_spec("fmlearn"):
    %pip install --quiet "{}\""""
_REHEARSE = """# Before you hand in: save, then run this. It tries your notebook as marking will.
from fmlearn.classroom.rehearsal import rehearse

rehearse(
    answers={!r},
    files={!r},
    seconds={:g},
    megabytes={},
)"""


def files(keys: Sequence[Key], settings: Settings, rehearse: bool, colab: str) -> dict[str, bytes]:
    """The content of each file, by name."""
    found = dict(settings.files)
    for name, content in found.items():
        if _SECRET.search(content) or name in [key.path.name for key in keys]:
            raise ValueError(f"{name} holds solutions or tests; --files are copied as they are.")
    if colab.endswith(".whl") and "://" not in colab:
        wheel = Path(colab)
        colab, found[wheel.name] = wheel.name, wheel.read_bytes()
    elif colab and not re.fullmatch(r"(git\+)?https?://[\w@:/.+#=~-]+", colab):
        raise ValueError(f"--colab takes a wheel, or a plain https:// address, not {colab!r}.")
    elif colab.startswith("http") and not re.search(r"\.(whl|zip|gz)\b", colab):
        colab = f"git+{colab}"
    for key in keys:
        blank = new_notebook(cells=list(key.cells.values()), metadata={"kernelspec": _KERNEL})
        if key.is_lesson:
            blank = editions.student_edition(editions.read(key.path))
        if colab:
            blank.cells.insert(0, new_code_cell(_INSTALL.format(colab), id="install"))
        if rehearse:
            answers = {task.id: sorted(task.names) for task in key.tasks}
            values = answers, list(settings.files), settings.seconds, settings.megabytes
            blank.cells.append(new_code_cell(_REHEARSE.format(*values), id="rehearse"))
        found[key.path.name] = (nbformat.writes(blank) + "\n").encode()
    return found


def companions(paths: Sequence[Path], keys: Sequence[Key]) -> dict[str, bytes]:
    """The --files, each under as many of its folders as the keys' code names."""
    code = "\n".join(statement.code for key in keys for statement in key.solved)
    found: dict[str, bytes] = {}
    for path in paths:
        top = path.resolve(strict=True).parent
        while top.name and re.search(rf"(['/]|from |import ){re.escape(top.name)}['/. ]", code):
            if any(key.path.resolve().is_relative_to(top) for key in keys):
                break
            top = top.parent
        for file in files_in(path.resolve()):
            name, content = file.relative_to(top).as_posix(), file.read_bytes()
            if found.setdefault(name, content) != content:
                raise ValueError(f"Two of the --files are called {name}. Rename one.")
    return found

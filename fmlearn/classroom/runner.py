"""The part of the grader that runs inside a submission's kernel.

It is sent there as text, and imports only the standard library until a built-in check is needed.
"""

import base64
import builtins
import contextlib
import faulthandler
import importlib
import io
import itertools
import json
import numbers
import os
import re
import shutil
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

LARGEST_FILE = 2**30
NO_MEMORY = "ran out of memory"


class Runner:
    """Runs statements and tests in `names`. Each gives a status and a message."""

    def __init__(self, names: dict[str, Any], folder: Path) -> None:
        self.names, self.folder, self.count = names, folder, itertools.count(1)
        self.passed: dict[str, Any] = {}  # right answers, safe from a later use of their names
        names.update(get_ipython=lambda: self, input=_no_input, exit=sys.exit, quit=sys.exit)

    def step(self, action: str, *arguments: Any) -> tuple[str, str]:
        try:
            status, message = getattr(self, action)(*arguments) or ("passed", "right.")
        except NotImplementedError:
            status, message = "unanswered", "not answered."
        except BaseException as error:
            status, message = "failed", traceback.format_exception_only(error)[-1].strip()
            if isinstance(error, AssertionError) and action == "hidden_tests":
                message = f"a hidden test failed. {error}".strip()
        if status == "failed" and "MemoryError" in message.split("\n")[0]:
            status, message = "stopped", NO_MEMORY
        return status, message[:4000]

    def statement(self, code: str) -> None:
        # From a real file, for tracebacks, `inspect.getsource` and numba's cache.
        path = self.folder / f"statement-{next(self.count)}.py"
        path.write_text(code + "\n", encoding="utf-8")
        exec(compile(code, path, "exec"), self.names)

    def check(self, exercise_id: str, answer: str) -> tuple[str, str]:
        from fmlearn.teach import exercises

        return exercises.find(exercise_id).mark(eval(answer, self.names), seed=0)

    def hidden_tests(
        self, tests: str, own: list[str], earlier: list[str], shared: bool
    ) -> tuple[str, str] | None:
        """The tests see only the answers, unless `shared`: nbgrader's run among all the names."""
        kept = {name: self.passed[name] for name in earlier if name in self.passed}
        answers = {name: eval(name, self.names, kept) for name in own + earlier}
        if any(answer is ... for answer in answers.values()):
            raise NotImplementedError
        before = dict(self.names)
        scope = self.names if shared else {"__name__": "__main__", "get_ipython": lambda: self}
        scope.update(answers)
        try:
            exec(tests, scope)
            credit = scope.get("_credit") if shared else None
        finally:
            if shared:
                self.names.clear()
                self.names.update(before)
        self.passed |= answers
        is_number = isinstance(credit, numbers.Real) and not isinstance(credit, bool)
        return ("partial", str(credit)) if is_number and float(str(credit)) >= 0 else None

    def run_cell_magic(self, name: str, line: str, body: str) -> None:
        if name in ("writefile", "file"):
            append, target = re.findall(r"(-a |--append )?(.*)", line.strip())[0]
            path = Path(target.strip("'\" ")).resolve()
            path = path if path.is_relative_to(self.folder) else self.folder / path.name
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a" if append else "w", encoding="utf-8") as file:
                file.write(body)
            importlib.invalidate_caches()

    def run_line_magic(self, name: str, line: str) -> None:
        if name == "run":
            self.statement(Path(line.removeprefix("-i").strip("'\" ")).read_text("utf-8"))

    def system(self, command: str) -> None:
        """Not run: a stray `!pip install` would change the packages under everyone's marks."""

    getoutput = system


def _no_input(*_: Any) -> str:
    raise EOFError("input() gets no reply during marking")


def _plain_name(path: Any) -> str:
    """Without its folders, or the " (1)" that a browser adds to a second download."""
    return re.sub(r" ?\(\d+\)", "", PureWindowsPath(str(path)).name).lower()


def _finding(function: Callable[..., Any], files: dict[str, Path]) -> Callable[..., Any]:
    """Where a path of the student's own leads nowhere, read the supplied file of that name."""

    def call(file: Any = None, *more: Any, **named: Any) -> Any:
        file = named.pop("path", file)
        try:
            return function(file, *more, **named)
        except OSError:
            mode = more[0] if more else named.get("mode", "r")
            if "r" not in mode or _plain_name(file) not in files:
                raise
        return function(files[_plain_name(file)], *more, **named)

    return call


def start(files: dict[str, str], forgiving: bool, memory: int, patience: float) -> None:
    """Move into a new folder, and set the limits that hold where the grader cannot reach."""
    global runner, nowhere, seconds
    folder, seconds = Path(tempfile.mkdtemp(prefix="fmlearn-")).resolve(), patience
    os.chdir(folder)
    sys.path.append(str(folder))
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(base64.b64decode(content))
    sys.stdout = sys.stderr = nowhere = Path(os.devnull).open("w", errors="ignore")  # noqa: SIM115
    for stream in (1, 2):
        os.dup2(nowhere.fileno(), stream)
    limit(memory)
    runner = Runner(vars(sys.modules["__main__"]), folder)
    builtins.input = _no_input
    data = {_plain_name(name): folder / name for name in files if not name.endswith(".py")}
    if forgiving and data:
        runner.names["open"] = builtins.open = io.open = _finding(io.open, data)
        os.stat = _finding(os.stat, data)


def limit(memory: int) -> None:
    # Address space is reserved more freely than it is used, hence the slack.
    for kind, most in (("DATA", memory + 2**30), ("FSIZE", LARGEST_FILE), ("CORE", 0)):
        with contextlib.suppress(ImportError, ValueError, OSError):  # not on every system
            import resource

            resource.setrlimit(getattr(resource, f"RLIMIT_{kind}"), (most, most))


def step(*arguments: Any) -> str:
    # This watchdog is a C thread, so it ends even compiled code that never releases the GIL.
    faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
    return json.dumps(runner.step(*arguments))


def finish() -> None:
    with contextlib.suppress(ImportError):
        import psutil

        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
    shutil.rmtree(runner.folder, ignore_errors=True)
    os._exit(0)


runner: Runner
nowhere: Any
seconds: float

"""The part of the grader that runs inside a submission's kernel.

It is sent there as text, and imports only the standard library until a built-in check is needed.
"""

import base64
import builtins
import contextlib
import faulthandler
import io
import itertools
import json
import os
import shutil
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

MOST_WRITES, MOST_TEXT, LARGEST_FILE = 5 * 10**6, 10**8, 2**30
NO_MEMORY = "ran out of memory"


class Flood(BaseException):
    """Not an Exception, so that neither the student's code nor a check swallows it."""


class Sink(io.TextIOBase):
    writes = size = 0

    def write(self, text: str) -> int:
        self.writes += 1
        self.size += len(text)
        if self.writes > MOST_WRITES or self.size > MOST_TEXT:
            raise Flood
        return len(text)


class Runner:
    """Runs statements and tests in `names`. Each gives a status, a message and any remarks."""

    def __init__(self, names: dict[str, Any], folder: Path) -> None:
        self.names, self.folder, self.count = names, folder, itertools.count(1)
        self.remarks: set[str] = set()
        # A stray `!pip install` would change the packages under everyone else's marks.
        names.update(get_ipython=lambda: self, input=self._input, exit=sys.exit, quit=sys.exit)

    def step(self, action: str, *arguments: Any) -> tuple[str, str, list[str]]:
        self.remarks, sink = set(), Sink()
        try:
            with contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):
                status, message = getattr(self, action)(*arguments) or ("passed", "right.")
        except Flood:
            status, message = "stopped", "printed without end"
        except NotImplementedError:
            status, message = "unanswered", "not answered yet."
        except BaseException as error:
            status, message = "failed", traceback.format_exception_only(error)[-1].strip()
            if isinstance(error, AssertionError) and action == "hidden_tests":
                message = f"a hidden test failed. {error}".strip()
        if status == "failed" and "MemoryError" in message.split("\n")[0]:
            status, message = "stopped", NO_MEMORY
        return status, message[:4000], sorted(self.remarks)

    def statement(self, code: str) -> None:
        # From a real file, for tracebacks, `inspect.getsource` and numba's cache.
        path = self.folder / f"statement-{next(self.count)}.py"
        path.write_text(code + "\n", encoding="utf-8")
        exec(compile(code, path, "exec"), self.names)

    def check(self, exercise_id: str, answer: str) -> tuple[str, str]:
        from fmlearn.teach import exercises

        return exercises.find(exercise_id).mark(eval(answer, self.names), seed=0)

    def hidden_tests(self, tests: str, reads: list[str]) -> None:
        """The tests see the student's answers, and none of the student's other names."""
        answers = {name: eval(name, self.names) for name in reads}
        if any(answer is ... for answer in answers.values()):
            raise NotImplementedError
        exec(tests, {"__name__": "__main__", "get_ipython": lambda: self, **answers})

    def _input(self, *_: Any) -> str:
        self.remarks.add("called input(), but nobody is there to type")
        raise EOFError("input() gets no reply during marking")

    def _skip(self, *_: Any) -> None:
        self.remarks.add("has a % or ! command, which was not run")

    system = getoutput = run_line_magic = run_cell_magic = _skip


def start(files: dict[str, str], memory: int, patience: float) -> None:
    """Move into a new folder, and set the limits that hold where the grader cannot reach."""
    global runner, nowhere, seconds
    folder, seconds = Path(tempfile.mkdtemp(prefix="fmlearn-")), patience
    os.chdir(folder)
    sys.path.append(str(folder))
    for name, content in files.items():
        Path(name).write_bytes(base64.b64decode(content))
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(nowhere, stream)
    with contextlib.suppress(ImportError, ValueError, OSError):  # not on every system
        import resource

        # Address space is reserved more freely than it is used, hence the slack.
        for kind, most in (("DATA", memory + 2**30), ("FSIZE", LARGEST_FILE), ("CORE", 0)):
            resource.setrlimit(getattr(resource, f"RLIMIT_{kind}"), (most, most))
    runner = Runner(vars(sys.modules["__main__"]), folder)
    builtins.input = runner._input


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
nowhere: int
seconds: float

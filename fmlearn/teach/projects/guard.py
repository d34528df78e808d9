"""Running a learner's code so that an error or an endless loop ends in a plain message."""

import contextlib
import linecache
import os
import re
import sys
import time
import traceback
import warnings
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

NUMBA = os.path.dirname(numba.__file__)


class Fault(BaseException):
    """What to tell the learner. Not an Exception, so that nothing on the way out swallows it."""


@contextlib.contextmanager
def explained(notebook: Mapping[str, Any]) -> Iterator[None]:
    """Turn an error into a Fault that quotes the learner's line. Drop prints and warnings."""
    with (
        open(os.devnull, "w", encoding="utf-8") as nowhere,
        contextlib.redirect_stdout(nowhere),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
    ):
        try:
            yield
        except NotImplementedError:
            raise
        except (NumbaError, UnsupportedBytecodeError) as error:
            raise Fault(_not_compiled(error)) from error
        except Exception as error:
            raise Fault(_raised(error, notebook)) from error


@contextlib.contextmanager
def time_limit(notebook: Mapping[str, Any], seconds: float) -> Iterator[None]:
    """Stop the learner's Python code after so much processor time. Compiled code is deaf to it."""
    by_clock, by_processor = time.monotonic() + seconds, time.thread_time() + seconds

    def watch(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_globals is not notebook:
            return None
        if time.monotonic() > by_clock and time.thread_time() > by_processor:  # the cheap one first
            where = _quote(frame.f_code.co_filename, frame.f_lineno)
            raise Fault(
                f"your function was still running after {seconds:g} seconds, so I stopped it."
                f" Is there a loop that never ends, or that does far more work than it need?{where}"
            )
        return watch

    previous = sys.gettrace()
    sys.settrace(watch)
    try:
        yield
    finally:
        sys.settrace(previous)


def _raised(error: Exception, notebook: Mapping[str, Any]) -> str:
    message = f"your function raised {type(error).__name__}: {error}"
    own = [step for step in traceback.walk_tb(error.__traceback__) if step[0].f_globals is notebook]
    if not own:
        return message
    frame, number = own[-1]
    line = linecache.getline(frame.f_code.co_filename, number)
    facts = [
        f"{name} has shape {np.shape(value)}" if np.ndim(value) else f"{name} = {value!s}"
        for name in dict.fromkeys(re.findall(r"\w+", line))
        if isinstance(value := frame.f_locals.get(name), np.ndarray | np.number | int | float)
    ]
    state = f"\n  where {', '.join(facts)}" if facts else ""
    return message + _quote(frame.f_code.co_filename, number) + state


def _not_compiled(error: Exception) -> str:
    """numba's report can fill a screen. Keep one reason, and the learner's own line."""
    report = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    lines = [line.strip() for line in report.splitlines() if line.strip()]
    # The first lines can be generalities, with the true error quoted further down.
    reasons = re.findall(r"^ +\w*Error: (?!Failed in )(.+)", report, re.M)
    reasons += [line for line in lines if not line.startswith("Failed in ")]
    reason = " ".join(reasons[:2] if reasons[0].endswith(":") else reasons[:1])
    places = re.findall(r'File "(.+)", line (\d+)', report)
    own = [
        _quote(path, int(n)) for file, n in places if NUMBA not in (path := os.path.abspath(file))
    ]
    where, reason = "".join(own[:1]), reason.partition(", defined at ")[0]
    if re.search(r"[,=] *(int|float|bool)\)|astype\((int|float|bool)\)", where):
        reason = "it wants NumPy's name for a dtype: np.int64, np.float64 or np.bool_."
    return f"it is right as plain Python, but numba cannot compile it.{where}\n  numba: {reason}"


def _quote(file: str, number: int) -> str:
    line = linecache.getline(file, number).strip()
    return f"\n  at line {number}: {line}" if line else ""

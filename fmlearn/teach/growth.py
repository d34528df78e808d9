"""Measuring the work that an answer does. None of this needs its source."""

import operator
import sys
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np

Function = Callable[..., Any]


def lines_run(function: Function, *arguments: Any) -> Counter[str]:
    """How many lines of Python one call runs, in each function that it reaches."""
    lines = Counter[str]()

    def trace(frame: FrameType, event: str, _: Any) -> Function:
        lines[frame.f_code.co_qualname] += event == "line"
        return trace

    debugger = sys.gettrace()
    sys.settrace(trace)
    try:
        function(*arguments)
    finally:
        sys.settrace(debugger)
    return lines


def peak_bytes(function: Function, *arguments: Any) -> int:
    """The most memory that one call holds at a time."""
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def processor_seconds(function: Function, *arguments: Any) -> float:
    """Unlike the time on the clock, this does not stretch on a busy machine."""
    start = time.thread_time()
    function(*arguments)
    return time.thread_time() - start


def operations(function: Function, *arguments: Any) -> int | None:
    """The arithmetic that one call does on its arrays of floats, inside NumPy or in Python.

    None if it cannot be counted, because the function needs real floats or converts to them.
    """
    count = np.frompyfunc(_Counted, 1, 1)
    given = [count(a) if isinstance(a, np.ndarray) and a.dtype == float else a for a in arguments]
    _Counted.operations = _Counted.conversions = 0
    try:
        function(*given)
    except Exception:
        return None
    return _Counted.operations if _Counted.conversions <= 1 else None  # the result may be converted


def _counting(operation: Function, reflected: bool = False) -> Function:
    def method(self: "_Counted", other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented  # NumPy then comes back with each entry
        _Counted.operations += 1
        a, b = self.value, getattr(other, "value", other)
        return _Counted(operation(b, a) if reflected else operation(a, b))

    return method


class _Counted:
    """A number that keeps a tally of the arithmetic done with it, and with its results."""

    operations = conversions = 0

    def __init__(self, value: float) -> None:
        self.value = value

    def __float__(self) -> float:
        _Counted.conversions += 1
        return float(self.value)

    def __neg__(self) -> "_Counted":
        return _Counted(-self.value)

    __add__ = __radd__ = _counting(operator.add)
    __mul__ = __rmul__ = _counting(operator.mul)
    __sub__, __rsub__ = _counting(operator.sub), _counting(operator.sub, reflected=True)
    __truediv__, __pow__ = _counting(operator.truediv), _counting(operator.pow)

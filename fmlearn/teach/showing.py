"""Values and errors, written out for a learner to read."""

import inspect
import textwrap
import traceback
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse


def raised(error: Exception) -> str:
    """The error, and the learner's line that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = Path(__file__).parents[1]
    own = [f.line for f in frames if f.line and not Path(f.filename).is_relative_to(ours)]
    where = f"\n  at: {own[0]}" if own else ""
    return f"raised {type(error).__name__}: {error}{where}"


def entries(values: Mapping[str, Any]) -> str:
    """A line or more for each value, with the equals signs under one another."""
    return "\n".join(_hung(f"  {name:>8} = ", show(value)) for name, value in values.items())


def show(value: Any) -> str:
    if isinstance(value, tuple):
        parts = [show(part) for part in value]
        return (",\n" if sum(map(len, parts)) > 70 else ", ").join(parts)
    if isinstance(value, str):
        return repr(value[:2000])
    if inspect.isfunction(value):
        return inspect.getdoc(value) or "a function"
    if sparse.issparse(value):
        return f"{show(value.toarray())} (stored sparse)"
    if isinstance(value, Mapping):
        parts = [_hung(f"{key!r}: ", show(part)) for key, part in value.items()]
        return _hung("{", (",\n" if "\n" in "".join(parts) else ", ").join(parts)) + "}"
    if isinstance(value, list) and all(isinstance(part, Real | np.bool_) for part in value):
        return "[" + ", ".join(map(show, value))[:2000] + "]"
    if isinstance(value, pd.Series | pd.Index):
        return show(value.to_numpy())
    if isinstance(value, np.ndarray):
        return np.array2string(value, precision=6, separator=", ", threshold=80)
    return f"{value:.7g}" if isinstance(value, float) else str(value)[:2000]


def _hung(label: str, text: str) -> str:
    return label + textwrap.indent(text, " " * len(label))[len(label) :]

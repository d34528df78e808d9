"""Whether two values are the same, whatever form each comes in."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse


def same(actual: Any, expected: Any, tolerance: float) -> bool:
    return not form_fault(actual, expected, "") and all(
        np.allclose(a, e, rtol=tolerance, atol=tolerance, equal_nan=True)
        if is_numeric(e)
        else np.array_equal(a, e)
        for a, e in leaves(actual, expected)
    )


def changed(before: Any, after: Any) -> bool:
    """Whether a call changed data by more than round-off. A random generator is not data."""
    if isinstance(before, pd.DataFrame | pd.Series):
        return not before.equals(after)
    if isinstance(before, Mapping):
        return changed([*before.items()], [*after.items()])
    if isinstance(before, list | tuple):
        return len(before) != len(after) or any(map(changed, before, after))
    if isinstance(before, set | str):
        return before != after
    is_data = isinstance(before, np.ndarray | Number) or sparse.issparse(before)
    return is_data and not same(after, before, 1e-9)


def is_numeric(array: np.ndarray) -> bool:
    return array.dtype.kind in "biuf"


def as_array(value: Any) -> np.ndarray:
    array = np.asarray(value.toarray() if sparse.issparse(value) else value)
    if array.dtype == object and all(hasattr(entry, "__float__") for entry in array.flat):
        try:
            return array.astype(float)  # fractions, decimals and SymPy's numbers
        except (TypeError, OverflowError):
            return array  # a formula that still holds a symbol, or a runaway integer
    return np.real_if_close(np.array(array.tolist()) if array.dtype == object else array)


def leaves(actual: Any, expected: Any) -> list[tuple[np.ndarray, np.ndarray]]:
    """The matching arrays of two values that have the same form."""
    if isinstance(expected, Mapping):
        return [leaf for key in expected for leaf in leaves(actual[key], expected[key])]
    if isinstance(expected, tuple):
        return [leaf for pair in zip(actual, expected) for leaf in leaves(*pair)]
    return [(as_array(actual), as_array(expected))]


def form_fault(actual: Any, expected: Any, name: str) -> str | None:
    """What is wrong with the type or shape. Broadcasting would hide both from a comparison."""
    if isinstance(expected, Mapping):
        if not isinstance(actual, Mapping | pd.Series) or set(actual.keys()) != set(expected):
            return f"{name} should be a dictionary with the keys {list(expected)}."
        parts = [(actual[key], expected[key], f"{name}[{key!r}]") for key in expected]
    elif isinstance(expected, tuple):
        is_sequence = isinstance(actual, tuple | list) or getattr(actual, "ndim", 0) > 0
        if not is_sequence or sparse.issparse(actual) or len(actual) != len(expected):
            return f"{name} should be {len(expected)} values, separated by commas."
        parts = [(a, e, f"part {n} of {name}") for n, (a, e) in enumerate(zip(actual, expected), 1)]
    else:
        return _array_fault(actual, as_array(expected), name)
    return next(filter(None, (form_fault(*part) for part in parts)), None)


def in_form_of(answer: Any, expected: Any) -> Any:
    """Numbers worked out on paper, without the row or column that a solver wraps them in."""
    try:
        numbers, target = as_array(answer), as_array(expected)
    except ValueError:
        return answer
    fits = is_numeric(numbers) and target.ndim < 2 and numbers.squeeze().shape == target.shape
    return numbers.reshape(target.shape).tolist() if fits else answer


def _array_fault(actual: Any, expected: np.ndarray, name: str) -> str | None:
    single = "a single number" if is_numeric(expected) else "a single text"
    wanted = f"an array of shape {expected.shape}" if expected.ndim else single
    try:
        array = as_array(actual)
    except ValueError:
        return f"{name} should be {wanted}, but its parts have different lengths."
    if array.size and is_numeric(expected) != is_numeric(array):
        return f"{name} should be {wanted}, not this {type(actual).__name__}."
    if array.shape != expected.shape:
        found = f"it has shape {array.shape}" if array.ndim else "it is a single value"
        return f"{name} should be {wanted}, but {found}."
    return None

"""What `fit` is given: X, with a checked target and weight for each row."""

import math
import sys
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from fmlearn.data.ids import as_pairs, column
from fmlearn.data.split import held_out


class DataWarning(UserWarning):
    """The data allow an answer, but probably not the one that was wanted."""


def warn(message: str) -> None:
    """A `DataWarning` that points at the caller's own line."""
    package, level = str(Path(__file__).parents[1]), 1
    while (frame := sys._getframe(level)).f_back and frame.f_code.co_filename.startswith(package):
        level += 1
    warnings.warn(message, DataWarning, stacklevel=level + 1)


class Rows(NamedTuple):
    X: Any  # as the caller gave it
    y: np.ndarray
    weights: np.ndarray | None = None

    def where(self, mask: np.ndarray) -> "Rows":
        rows = np.flatnonzero(mask)
        weights = None if self.weights is None else self.weights[rows]
        return Rows(_safe_indexing(indexable(self.X)[0], rows), self.y[rows], weights)

    def held_out(self, share: float, rng: np.random.Generator, by_pairs: bool) -> np.ndarray:
        """A mask of a random share of the rows. `by_pairs` keeps a repeated pair's together."""
        n = len(self.y)
        if by_pairs:
            pairs = pd.DataFrame(
                {side: column(as_pairs(self.X), side) for side in ("user", "item")}
            )
            if len(pairs[:10_000].drop_duplicates()) >= 1 / min(share, 1 - share):
                return held_out(pairs, share, rng, "random")
        if n < 2:
            raise ValueError("Early stopping needs more than 1 sample, to hold some out.")
        return rng.permutation(n) < np.clip(round(share * n), 1, n - 1)

    def signed(self, classes: np.ndarray) -> "Rows":
        """With −1 and +1 for the two labels."""
        negative, positive = self.y == classes[0], self.y == classes[1]
        if strange := self.y[~positive & ~negative][:1].tolist():
            raise ValueError(f"The label {strange[0]!r} is not among {classes.tolist()}.")
        return self._replace(y=2.0 * positive - 1)

    def mean_and_spread(self) -> tuple[float, float]:
        """The target's mean, and the unit in which models measure it: its standard deviation.

        The unit is 1 for a constant target. It is raised so that no value lies more than 20 units
        out, since one long step on such a value could throw SGD off for good.
        """
        mean = float(np.average(self.y, weights=self.weights))
        gaps = self.y - mean
        gaps *= gaps
        spread = math.sqrt(max(np.average(gaps, weights=self.weights), gaps.max() / 20**2))
        return mean, spread if spread > 1e-12 * abs(mean) else 1.0


def checked_rows(X: Any, y: Any, sample_weight: Any = None) -> Rows:
    y = per_row(y, n_rows(X), "y")
    if sample_weight is None:
        return Rows(X, y)
    weights = per_row(sample_weight, len(y), "sample_weight")
    if weights.min() < 0 or weights.max() == 0:
        raise ValueError("sample_weight must not be negative, nor zero in every row.")
    return Rows(X, y, weights)


def labelled_rows(X: Any, y: Any, sample_weight: Any = None) -> Rows:
    """`checked_rows` for labels of any type."""
    labels = None if y is None else column_or_1d(y, warn=True)
    marks = None if labels is None else np.where(pd.isna(labels), np.nan, 0)
    return checked_rows(X, marks, sample_weight)._replace(y=np.asarray(labels))


def two_classes(labels: np.ndarray) -> np.ndarray:
    classes = np.sort(pd.unique(labels))
    if len(classes) == 1:
        raise ValueError(f"The training rows have only one class, {classes.tolist()}.")
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported, but y is {type_of_target(labels)}, "
            f"with {len(classes)} different values."
        )
    return classes


def n_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))


def per_row(values: Any, n: int, name: str) -> np.ndarray:
    """One finite number for each of the n rows of X."""
    if values is None:
        raise ValueError(f"This model requires {name} to be passed, but the target {name} is None.")
    values = np.asarray(values)
    if values.ndim != 1 or values.dtype.kind == "c":
        values = column_or_1d(values, input_name=name, warn=True)
    if values.dtype == object:
        values = np.where(pd.isna(values), np.nan, values)  # pandas' own NA is no float
    try:
        values = values.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None
    if len(values) != n:
        raise ValueError(f"X has {n} rows but {name} has {len(values)}.")
    if n == 0:
        raise ValueError("X has no rows (0 samples): there is nothing to learn from.")
    if not np.isfinite(values).all():
        row = np.isfinite(values).argmin()
        raise ValueError(f"{name} contains NaN or infinity, first in row {row} (counting from 0).")
    return values


def with_outliers_tamed(rows: Rows, clip: bool) -> Rows:
    """Warn of a target that is constant, or that has values far off its own scale.

    With `clip`, those values become the nearest ordinary one. That is right for a table of ratings,
    where one slip would otherwise outweigh all the rest. In a matrix a feature may explain them.
    """
    y = rows.y
    least, most = y.min(), y.max()
    if least == most and len(y) > 1:
        warn(f"Every target is {least:g}, so every prediction is too. For clicks, use ImplicitMF.")
    sample = np.sort(y[:: len(y) // 5000 + 1])
    low, high = sample[len(sample) // 25], sample[-1 - len(sample) // 25]
    floor, ceiling = low - 8 * (high - low), high + 8 * (high - low)
    if low == high or (floor <= least and most <= ceiling):
        return rows
    far = (y < floor) | (y > ceiling)
    row, ends = np.abs(y - low).argmax(), (y[~far].min(), y[~far].max())
    warn(
        f"y has {far.sum():,} outliers, such as {y[row]:g} in row {row} (counting from 0). The "
        f"other values run from {ends[0]:g} to {ends[1]:g}"
        + (", and the outliers are trained on as the nearer of those. " if clip else ". ")
        + "Remove any that are slips or codes. For counts or prices, fit np.log1p(y)."
    )
    return rows._replace(y=y.clip(*ends)) if clip else rows

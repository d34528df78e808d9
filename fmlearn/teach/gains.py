"""Is one model really better than another? A gain, with its paired standard error (lesson 04)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Gain(NamedTuple):
    size: float
    error: float  # its standard error

    @property
    def is_clear(self) -> bool:
        """Whether the gain is more than twice its standard error."""
        return self.size > 2 * self.error

    @property
    def is_tie(self) -> bool:
        return abs(self.size) <= 2 * self.error

    def __repr__(self) -> str:
        digits = 4 if 0 < self.error < 0.0005 else 3  # so that the error does not show as zero
        return f"{self.size:+z.{digits}f} ± {self.error:.{digits}f}"


def mean_gain(before: ArrayLike, after: ArrayLike) -> Gain:
    """How far a score rose on average. Each has a score for the same users, in the same order."""
    rises = np.asarray(after, float) - np.asarray(before, float)
    return Gain(float(rises.mean()), float(rises.std(ddof=1) / len(rises) ** 0.5))


def rmse_gain(
    actual: ArrayLike, before: ArrayLike, after: ArrayLike, by: ArrayLike | None = None
) -> Gain:
    """How far the RMSE fell, from one model's predictions to another's of the same ratings.

    The fall in the mean squared error is a² − b² = (a − b)(a + b), so dividing it by the sum of the
    two RMSEs gives the fall in the RMSE. If some ratings' errors go together, as one user's do,
    `by` labels each rating's cluster, and the standard error is clustered (lesson 06).
    """
    old, new = (np.subtract(np.asarray(actual), np.asarray(p)) ** 2 for p in (before, after))
    fall, total = mean_gain(new, old), float(old.mean() ** 0.5 + new.mean() ** 0.5) or 1.0
    if by is not None:
        totals = np.bincount(np.unique(by, return_inverse=True)[1], old - new - fall.size)
        fall = Gain(fall.size, float(np.linalg.norm(totals)) / len(old))
    return Gain(fall.size / total, fall.error / total)

"""For `BayesianFM`: ratings that are only ordered levels, in place of `gibbs.Gaussian`."""

import numpy as np
from scipy.special import ndtr, ndtri

from fmlearn.data.rows import Rows
from fmlearn.models.loops import compiled

MOST_LEVELS = 101
GRID = np.linspace(-1, 1, 2049)


class Ordinal:
    """The rating says only between which two cut points the noisy score fell (ordered probit).

    The cut points divide a standard normal distribution in the proportions of the training ratings.
    """

    def __init__(self, train: Rows) -> None:
        self.levels, level = np.unique(train.y, return_inverse=True)
        if len(self.levels) > MOST_LEVELS:
            raise ValueError(
                f"The ordinal likelihood is for a scale of at most {MOST_LEVELS} levels, but y has "
                f"{len(self.levels)} different values. Use likelihood='gaussian'."
            )
        below = np.cumsum(np.bincount(level, train.weights))
        self.cuts = ndtri(np.r_[0, below / below[-1]])

    def encode(self, y: np.ndarray) -> np.ndarray:
        """The cut points below and above each rating."""
        return self.cuts[np.searchsorted(self.levels, y) + np.array([[0], [1]])]

    def targets(
        self, encoded: np.ndarray, scores: np.ndarray, noise: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """A draw of each noisy score, given that it fell between its cut points."""
        bounds = (encoded - scores) / noise
        side = np.where(bounds[0] > 0, -1, 1)  # Φ is precise in the lower tail, so mirror into it
        start, end = ndtr(side * bounds)
        share = np.clip(start + (end - start) * rng.random(len(scores)), 1e-300, 1 - 1e-16)
        return np.clip(scores + noise * side * ndtri(share), *encoded)

    def mean(self, scores: np.ndarray, noise: float) -> np.ndarray:
        return self._expect(self.levels, scores, noise)

    def variance(self, scores: np.ndarray, noise: float) -> np.ndarray:
        steps = self.levels - self.levels[0]
        squares, mean = self._expect(steps**2, scores, noise), self._expect(steps, scores, noise)
        return np.maximum(squares - mean**2, 0)

    def _expect(self, values: np.ndarray, scores: np.ndarray, noise: float) -> np.ndarray:
        """Σ_l values[l]·P(level l), read from a table because Φ is slow."""
        cuts = self.cuts[1:-1]
        reach = np.abs(cuts[np.isfinite(cuts)]).max(initial=0) + 6 * noise
        passed = ndtr((reach * GRID[:, None] - cuts) / noise)
        return interpolate(scores, reach, values[0] + (passed * np.diff(values)).sum(axis=1))


@compiled
def interpolate(points: np.ndarray, reach: float, table: np.ndarray) -> np.ndarray:
    """`np.interp` on an even grid from −reach to reach, where no search is needed."""
    last, result = len(table) - 1, np.empty(len(points))
    for r in range(len(points)):
        place = (points[r] + reach) * (last / (2 * reach))
        place = min(place, last) if place > 0 else 0.0
        left = min(int(place), last - 1)
        result[r] = table[left] + (place - left) * (table[left + 1] - table[left])
    return result

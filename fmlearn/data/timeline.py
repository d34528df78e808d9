"""Where a rating falls in time, for the terms of Koren's equation 7."""

import numpy as np
import pandas as pd

from fmlearn.data.times import DAY


class Timeline:
    """Learnt from the training rows. Times are in seconds, and -1 is an unknown user or item.

    Nothing is extrapolated: a date beyond the training data counts as the nearest one within it,
    except that a day on which the user rated nothing has no bias of its own.
    """

    def __init__(self, users: np.ndarray, items: np.ndarray, times: np.ndarray, n: int) -> None:
        self.start, self.end = times.min(), times.max()
        self.edges = np.linspace(self.start, self.end, n + 1)[1:-1]
        self.user_days = _user_days(users, times).unique()
        self.sizes = (int(items.max()) + 1) * n, len(self.user_days)
        self.spans = pd.Series(times).groupby(users).agg(["min", "mean", "max"])

    def periods(self, items: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The number of each pair of item and period."""
        slots = items * (len(self.edges) + 1) + np.searchsorted(self.edges, times, "right")
        return np.where(items >= 0, slots, -1).astype(np.int32)

    def days_and_taus(self, users: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The number of each pair of user and day (UTC), and τ.

        τ is 0 at the mean time of the user's ratings, and grows by 1 from first to last.
        """
        days = self.user_days.get_indexer(_user_days(users, times)).astype(np.int32)
        first, middle, last = self.spans.reindex(users).to_numpy().T
        taus = (np.clip(times, first, last) - middle) / np.maximum(last - first, 1)
        return days, np.nan_to_num(taus).astype(np.float32)


def _user_days(users: np.ndarray, times: np.ndarray) -> pd.Index:
    return pd.Index(users + 1j * np.floor(times / DAY))  # a pair as one number

"""Feature rows in blocks, so that what belongs to a user or an item is held only once.

A rating's row is its user's row, its item's row and its own context. A plain matrix is all context.
"""

import numpy as np
import pandas as pd
from scipy import sparse


class Layout:
    """The features that a block's training rows have, and the number of each one's group.

    Any other feature is left out: with no data, it would add nothing but noise. But zeros would not
    stand for an average user or day, since a group's mean need not be zero. So a group that has the
    same total in every training row gets a spare feature, which makes up a new row's shortfall.
    """

    def __init__(self, met: sparse.csr_array, labels: np.ndarray) -> None:
        self.columns = np.unique(met.indices)
        groups, self.labels = pd.factorize(labels[self.columns], use_na_sentinel=False)
        members = one_hot(groups, len(self.labels))
        totals = abs(met[:, self.columns]) @ members
        most = totals.max(axis=0).toarray().ravel() if len(groups) else np.zeros(0)
        full = np.bincount(totals.indices, np.isclose(totals.data, most[totals.indices]), len(most))
        steady = np.flatnonzero(full == met.shape[0])
        self.groups = np.append(groups, steady)
        self.members, self.totals = members[:, steady], most[steady]

    def __call__(self, X: sparse.csr_array) -> sparse.csr_array:
        X = X[:, self.columns]
        shortfall = self.totals - (abs(X) @ self.members).toarray()
        shortfall *= shortfall > 1e-4 * self.totals
        return sparse.hstack([X, sparse.csr_array(shortfall)], format="csr")


def one_hot(codes: np.ndarray, n: int) -> sparse.csr_array:
    indptr = np.arange(len(codes) + 1)
    return sparse.csr_array((np.ones(len(codes)), codes, indptr), (len(codes), n))

"""A matrix of features as a factorization machine wants it: clean CSR, with columns of one size."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from fmlearn.data.encoder import FeatureEncoder


def feature_matrix(model: BaseEstimator, X: Any, reset: bool = False) -> sparse.csr_array:
    """X through the model's fitted encoder or, if it has none, checked as scikit-learn does.

    The result is a copy with valid, sorted, distinct indices and no stored zeros.
    """
    if model.encoder_ is not None:
        return model.encoder_.transform(X)
    # Ids read as magnitudes, and the rating as a feature, would fit without complaint.
    if isinstance(X, pd.DataFrame) and {"user", "item"} <= set(X.columns):
        raise ValueError(
            "X is a table of user and item ids, not a matrix of features. "
            "Give the model encoder=FeatureEncoder()."
        )
    X = validate_data(model, X, reset=reset, accept_sparse="csr")
    X = sparse.csr_array(X, dtype=float, copy=True)
    X.check_format()
    X.sum_duplicates()
    X.eliminate_zeros()
    return X


class Scaling(NamedTuple):
    """Each column is read as (x − offset) / unit."""

    offset: np.ndarray
    unit: np.ndarray

    @classmethod
    def none(cls, X: sparse.csr_array) -> "Scaling":
        return cls(np.zeros(X.shape[1]), np.ones(X.shape[1]))

    def __call__(self, X: sparse.csr_array) -> sparse.csr_array:
        X = shifted(X, self.offset)
        if (self.unit == 1).all():
            return X
        return sparse.csr_array((X.data / self.unit[X.indices], X.indices, X.indptr), X.shape)


def shifted(X: sparse.csr_array, offset: np.ndarray) -> sparse.csr_array:
    if not offset.any():
        return X
    return X - sparse.csr_array(offset[None, :])[np.zeros(X.shape[0], int)]


def scaling_with(encoder: FeatureEncoder, X: sparse.csr_array) -> Scaling:
    """`scaling_for` an encoder's rows, which also turns down the attributes that few ids share.

    A postcode that one user has is just that user's id again. It would take half of their taste,
    and hand it to any newcomer who lived nearby.
    """
    scaling = scaling_for(X, centre=False)
    for side, table in ("user", encoder.users), ("item", encoder.items):
        if table is not None:
            holders = np.bincount(getattr(encoder, f"{side}_block_").indices, minlength=X.shape[1])
            shared = np.isin(encoder.groups_, table.columns.drop(side, errors="ignore").astype(str))
            shared &= holders > 0
            scaling.unit[shared] *= np.sqrt(1 + 10 / holders[shared])
    return scaling


def scaling_for(X: sparse.csr_array, centre: bool = True) -> Scaling:
    """Offsets and units that make a column's origin and unit not matter.

    A quantity that most rows have is standardised. Centring a sparse column would fill in its
    zeros, so that is only divided by the usual size of its non-zeros.
    """
    (n_rows, n), j = X.shape, X.indices
    if (X.data == 1).all():
        return Scaling.none(X)
    counts = np.bincount(j, minlength=n)
    mean = np.bincount(j, X.data, n) / np.maximum(counts, 1)
    variance = np.bincount(j, (X.data - mean[j]) ** 2, n) / np.maximum(counts, 1)
    size, filled = np.sqrt(mean**2 + variance), counts / n_rows

    # Some values are small on purpose: a film's genres share a weight of 1, and so do the many
    # items of a history or the words of a text, in a matrix that is mostly of rare features.
    is_small = (size < 1) & (filled < 0.95)
    is_crowded = filled[is_small].sum() > 10 and np.median(filled) < 0.1
    as_is = (counts == 0) | (is_small & (is_crowded | ((size > 0.25) & (filled < 0.5))))
    is_quantity = ~as_is & (filled >= 0.5) & (variance > (1e-12 * mean) ** 2) & centre
    spread = np.sqrt(filled * (variance + (1 - filled) * mean**2))  # with the zeros counted in
    unit = np.where(is_quantity, spread, np.where(as_is, 1.0, size))
    offset, farthest = np.where(is_quantity, filled * mean, 0.0), np.zeros(n)

    # No value ends more than 5 units out. A product of two outliers would swamp the rest.
    np.maximum.at(farthest, j, np.abs(X.data - offset[j]))
    return Scaling(offset, np.maximum(unit, farthest / 5))

"""Reading a fitted factorization machine: which pairs of features matter most."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from fmlearn.data.features import feature_matrix, shifted
from fmlearn.data.settings import require, whole
from fmlearn.models.loops import batches


def strongest(model: Any, X: Any, n: int, names: Any) -> pd.DataFrame:
    """See `FMRegressor.strongest_interactions`."""
    check_is_fitted(model)
    require("n", n, whole(1))
    V = model.V_
    if names is None:
        names = getattr(model.encoder_, "feature_names_", getattr(model, "feature_names_in_", None))
    names = np.array([f"x{j}" for j in range(len(V))] if names is None else names, object)
    if names.shape != (len(V),):
        raise ValueError(f"There are {len(V)} features but {names.size} names.")
    X = feature_matrix(model, X)
    squares = shifted(X, model._centres).power(2)
    pairs = sparse.triu(squares.T @ squares, 1)
    j, j2, weights = pairs.row, pairs.col, np.empty(pairs.nnz)
    for b in batches(pairs.nnz, 1000):
        weights[b] = np.vecdot(V[j[b]], V[j2[b]])
    strengths = np.abs(weights) * np.sqrt(pairs.data / X.shape[0])
    best = np.argsort(-strengths, kind="stable")[:n]
    j, j2, used = j[best], j2[best], (X != 0).tocsc()
    listed = {"feature": names[j], "other": names[j2], "weight": weights[best]}
    rows = (used[:, j] * used[:, j2]).sum(axis=0)
    return pd.DataFrame({**listed, "rows": rows, "strength": strengths[best]})

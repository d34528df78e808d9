"""The factorization machine's terms of order 3 and up (Rendle's equation 5; lesson 14).

The term of order l is Σ_f A_l, where A_t sums the products of the v_jf x_j over all sets of t
features. Taking the features one at a time gives it in O(l·k·m(x)):

    A_t ← A_t + v_jf x_j · A_(t−1),   starting from A_0 = 1
"""

import math

import numpy as np
from scipy import sparse

from fmlearn.models import fm
from fmlearn.models.loops import compiled, inlined


@inlined
def predict_row(
    row: range, indices: np.ndarray, data: np.ndarray, V: np.ndarray, order: int, A: np.ndarray
) -> float:
    """One order's term. Leaves each factor's A_t in `A[t]`, for the gradient."""
    k = V.shape[1]
    for t in range(order + 1):
        for f in range(k):
            A[t, f] = t == 0
    for a in row:
        j, x = indices[a], data[a]
        for t in range(order, 0, -1):  # downwards, so that A[t − 1] is still without this feature
            new, old = A[t], A[t - 1]
            for f in range(k):
                new[f] += V[j, f] * x * old[f]
    return A[order].sum()


@compiled
def sgd_epoch(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    loss: int,
    w0: np.ndarray,
    w: np.ndarray,
    V: np.ndarray,
    rate_w0: np.float32,
    rates: np.ndarray,
    reg_w: np.ndarray,
    reg_v: np.ndarray,
    higher: np.ndarray,
    reg_higher: np.ndarray,
) -> np.ndarray:
    """`fm.sgd_epoch` with more terms. `higher[h]` holds the factors of order h + 3."""
    k, predictions = V.shape[1], np.empty(len(y), V.dtype)
    s, others = np.empty(k, V.dtype), np.empty(k, V.dtype)
    A = np.empty((len(higher), len(higher) + 3, k), V.dtype)
    for n in range(len(y)):
        row = range(indptr[n], indptr[n + 1])
        predictions[n] = w0[0] + fm.predict_row(row, indices, data, w, V, s)
        for h in range(len(higher)):
            predictions[n] += predict_row(row, indices, data, higher[h], h + 3, A[h])
        e = V.dtype.type(weights[n] * fm.error(loss, y[n], predictions[n]))
        w0[0] += rate_w0 * e
        fm.step_row(row, indices, data, e, w, V, s, rates, reg_w, reg_v)

        # ∂ŷ/∂v_jf is x_j times A_(l−1) without feature j, which the recursion gives run backwards.
        for h in range(len(higher)):
            for a in row:
                j, x = indices[a], data[a]
                v, rate, reg = higher[h, j], rates[j], reg_higher[j]
                for f in range(k):
                    others[f] = 0
                if h + 3 <= len(row):  # otherwise the result is zero, and we would get round-off
                    for t in range(h + 3):
                        for f in range(k):
                            others[f] = A[h, t, f] - v[f] * x * others[f]
                for f in range(k):
                    v[f] += rate * (e * x * others[f] - reg * v[f])
    return predictions


@compiled
def predict_rows(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, V: np.ndarray, order: int
) -> np.ndarray:
    """One order's term for each row."""
    A, terms = np.empty((order + 1, V.shape[1]), V.dtype), np.empty(len(indptr) - 1)
    for n in range(len(terms)):
        terms[n] = predict_row(range(indptr[n], indptr[n + 1]), indices, data, V, order, A)
    return terms


def set_sums(rows: sparse.csr_array, V: np.ndarray, order: int) -> list[np.ndarray]:
    """A_1 to A_(order − 1) for each row and factor, by Newton's identities."""
    powers = [-((-1) ** t) * (rows.power(t) @ V**t) for t in range(1, order)]
    A = [np.ones_like(powers[0])]
    for t in range(1, order):
        A.append(sum(a * power for a, power in zip(A[::-1], powers)) / t)
    return A[1:]


def starting_scale(order: int, k: int, variance: float, row_mass: float) -> float:
    """Starting factors at which the term of this order has about that variance.

    Its gradient is a product of order − 1 factors, so factors as small as V's would never move.
    """
    log_sets = max(order * math.log(max(row_mass, 1)) - math.lgamma(order + 1), 0)
    return (variance / max(k, 1)) ** (0.5 / order) * math.exp(-0.5 * log_sets / order)

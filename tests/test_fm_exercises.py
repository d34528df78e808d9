"""The hardest exercises of lessons 08 to 12, answered by other routes than their solutions'."""

import numpy as np
import pytest
from scipy.special import logsumexp

from fmlearn import reference
from fmlearn.teach import exercises


def by_probing(w0, w, V, mean, scale):
    """The intercept is the prediction at zero, and a weight is what one feature adds to it."""
    rows = np.vstack([np.zeros(len(w)), np.eye(len(w))])
    at_zero, *alone = (reference.fm_predict((x - mean) / scale, w0, w, V) for x in rows)
    return at_zero, np.array(alone) - at_zero, -V[:, ::-1] / scale[:, None]


def fading_backwards(x, V, fade):
    total = 0
    for factor in V.T:
        later = 0
        for a in (factor * x)[::-1]:
            total += fade * a * later
            later = a + fade * later
    return total


def fading_table(x, V, fade):
    j, j2 = np.triu_indices(len(x), 1)
    return np.sum(fade ** (j2 - j) * (V @ V.T * np.outer(x, x))[j, j2])


def fields_added_at(x, V, field, R):
    S = np.zeros((len(R), V.shape[1]))
    np.add.at(S, field, V * x[:, None])
    return np.array([x[j] * (R[b] @ S - R[b, b] * x[j] * V[j]) for j, b in enumerate(field)])


def fields_table(x, V, field, R):
    return R[field][:, field] * (1 - np.eye(len(x))) * np.outer(x, x) @ V


def softmax_by_logs(v_u, films):
    chances = np.exp(films @ v_u - logsumexp(films @ v_u))
    return chances @ films - films[0], np.outer(chances - (np.arange(len(films)) == 0), v_u)


def softmax_numerically(v_u, films):
    def loss(v_u, films):
        return logsumexp(films @ v_u) - films[0] @ v_u

    return tuple(reference.numerical_gradient(loss, {"v_u": v_u, "films": films}).values())


def a_factor_for_each_pair(intercept, a, rows):
    W, unit = 2 * (a * rows.T) @ rows, np.eye(rows.shape[1])
    V = [unit[j] + W[j, j2] * unit[j2] for j, j2 in zip(*np.triu_indices(len(W), 1))]
    return intercept + sum(a), a @ (rows + 1) ** 2 - sum(a), np.transpose(V)


def a_factor_for_each_row(intercept, a, rows):
    return *a_factor_for_each_pair(intercept, a, rows)[:2], rows.T * np.sqrt(2 * a + 0j)


@pytest.mark.parametrize(
    ("exercise_id", "answer", "verdict"),
    [
        ("08-raw", by_probing, "right on every case"),
        ("09-fading", fading_backwards, "right on every case"),
        ("09-fading", fading_table, "quadratic"),
        ("10-fields", fields_added_at, "right on every case"),
        ("10-fields", fields_table, "quadratic"),
        ("11-softmax", softmax_by_logs, "right on every case"),
        ("11-softmax", softmax_numerically, "without calling"),
        ("12-disguise", a_factor_for_each_pair, "right on every case"),
        ("12-disguise", a_factor_for_each_row, "differs"),
    ],
)
def test_another_route_gets_its_verdict(exercise_id, answer, verdict):
    assert verdict in exercises.find(exercise_id).mark(answer).message

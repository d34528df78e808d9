"""Right answers pass: release 0.1's model solutions, and others that are written differently."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import combinations
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
import sympy

from fmlearn.teach import exercises

_, *PARTS = re.split(
    r"^# (\d\d-\S+)\n", Path(__file__).with_name("answers-0.1.txt").read_text("utf-8"), flags=re.M
)
RELEASED = dict(zip(PARTS[::2], PARTS[1::2]))


@cache
def released(exercise_id):
    """Made by `exec`, so there is no source for a check to read."""
    names = {}
    for other, source in RELEASED.items():
        if other[:2] == exercise_id[:2]:
            exec(source, names)
        if other == exercise_id:
            return names["answer"]


@pytest.mark.parametrize("exercise_id", RELEASED)
def test_a_solution_from_the_first_release_keeps_its_mark(exercise_id):
    verdict = exercises.find(exercise_id).mark(released(exercise_id), seed=0)
    assert verdict.status == "passed", verdict.message


def masking(scores, seen, n):
    scores[seen] = -np.inf
    return np.argsort(scores)[::-1][:n]


def nudge_and_restore(F, x, h):
    for j in range(len(x)):
        x[j] += h
        up = F(x)
        x[j] -= 2 * h
        down = F(x)
        x[j] += h
        yield (up - down) / (2 * h)


def step_in_place(r, p, q, reg, rate):
    def gradient(own, other):  # the learner's own, though it has a forbidden name
        return reg * own - (r - p @ q) * other

    d_p, d_q = gradient(p, q), gradient(q, p)
    p -= rate * d_p
    q -= rate * d_q
    return [p, q]


def complete_by_logs(R):
    """log r = log p + log q is linear, and a cell is forced if the known ones span it."""
    cells = np.array([[*u, *i] for u in np.eye(R.shape[0]) for i in np.eye(R.shape[1])])
    known = ~np.isnan(R.ravel())
    mix = cells @ np.linalg.pinv(cells[known], 1e-9)
    is_forced = np.isclose(mix @ cells[known], cells).all(axis=1)
    return np.where(is_forced, np.exp(mix @ np.log(R.ravel()[known])), np.nan).reshape(R.shape)


def direction_by_projection(r, p, q):
    length = np.linalg.norm(q)
    error, across = r - p @ q / length, np.eye(len(q)) - np.outer(q, q) / length**2
    return -error * q / length, -error * across @ p / length


def left_out_by_groups(residuals, items, d):
    groups = pd.Series(residuals).groupby(items)
    return (groups.transform("sum") - residuals) / (groups.transform("size") - 1 + d)


def gradient_at_once(ratings, P, Q, reg, add=np.add.at):
    u, i, r = map(np.array, zip(*ratings))
    e = (r - np.sum(P[u] * Q[i], axis=1))[:, None]
    d_P, d_Q = 0 * P, 0 * Q
    add(d_P, u, reg * P[u] - e * Q[i])
    add(d_Q, i, reg * Q[i] - e * P[u])
    return d_P, d_Q


def epoch_on_copies(ratings, mu, b_user, b_item, reg, rate):
    a, b = list(b_user), list(b_item)
    for u, i, r in ratings:
        e = r - mu - a[u] - b[i]
        a[u], b[i] = (own + rate * (e - reg * own) for own in (a[u], b[i]))
    return a, b


def stop_by_counter(errors, patience, reset=True):
    least, failures = math.inf, 0
    for error in errors:
        failures = failures * (not reset) if error < least else failures + 1
        least = min(least, error)
        if failures == patience:
            break
    return errors.index(least) + 1


def ridge(A, b, penalty):
    return np.linalg.inv(A.T @ A + penalty * np.eye(A.shape[1])) @ A.T @ b


def newcomer(r, Q, b_items, mu, reg):
    b, *p = ridge(np.c_[np.ones(len(r)), Q], r - mu - b_items, reg * len(r))
    return p, b


def history_gradient(r, p, q, Y, reg):
    c = len(Y) ** -0.5
    e = q @ p + c * (Y @ q).sum() - r
    return e * q + reg * p, e * (p + c * sum(Y)) + reg * q, [e * c * q + reg * y for y in Y]


def precision_by_masking(scores, seen, wanted, n):
    return len(set(masking(scores, list(seen), n)) & wanted) / n


def gram_by_loop(G, Q_u, c, reg, copy=np.copy):
    A = copy(G)
    for q, weight in zip(Q_u, c):
        A += (weight - 1) * np.outer(q, q)
    return np.linalg.inv(A + reg * np.eye(len(A))) @ Q_u.T @ c


def running_sum(x, w0, w, V):
    before, total = np.zeros(V.shape[1]), w0
    for j in range(len(x)):
        total += w[j] * x[j]
        for f in range(V.shape[1]):
            total += before[f] * V[j, f] * x[j]
            before[f] += V[j, f] * x[j]
    return total


def linear_loops(x, w0, w, V):
    total = w0 + sum(w[j] * x[j] for j in range(len(x)))
    for f in range(V.shape[1]):
        terms = [V[j, f] * x[j] for j in range(len(x))]
        total += (sum(terms) ** 2 - sum(term**2 for term in terms)) / 2
    return total


def sparse_loops(columns, values, y, w0, w, V, reg, rate):
    s = values @ V[columns]
    e = y - running_sum(values, w0, w[columns], V[columns])
    for j, x in zip(columns, values):
        w[j] += rate * (e * x - reg * w[j])
        V[j] += rate * (e * x * (s - V[j] * x) - reg * V[j])
    return w0 + rate * e, w, V


def using_up_draws(own, draws):
    found = []
    while len(found) < len(own):
        found += [item for item in [draws.pop(0)] if item not in own]
    return found


def set_sums(a, order):
    A = np.zeros((order + 1, *np.shape(a)[1:]))
    A[0] = 1
    for number in a:
        A[1:] = A[1:] + number * A[:-1]
    return A


def term_slopes(x, V, order):
    a = V * x[:, None]
    return [x[j] * set_sums(np.delete(a, j, axis=0), order)[order - 1] for j in range(len(x))]


def conditional(h, left_over, alpha, lam, mu):
    precision = lam + alpha * h @ h
    return np.array([mu + alpha * h @ (left_over - mu * h) / precision, precision])


def rms(values):
    return math.sqrt(sum(value**2 for value in values) / len(values))


OTHERS = [
    ("00-miss", lambda a, p: sum(abs(x - y) for x, y in zip(a, p)) / len(a)),
    ("00-dot", np.dot),
    ("00-recommend", masking),
    ("00-recommend", lambda s, seen, n: pd.Series(s)[~seen].nlargest(n).index),
    ("01-density", lambda R: Fraction(int(np.isfinite(R).sum()), R.size)),
    ("01-rmse", lambda a, p: rms(a - p)),
    ("01-latest", lambda u, t: pd.Series(t).groupby(u).transform("max") == t),
    ("01-damping", sympy.Integer(4)),
    ("01-damping", pd.Series([4.0])),
    ("02-by-hand", Fraction(7, 2)),
    ("02-pairs", lambda P, Q, users, items: (P[u] @ Q[i] for u, i in zip(users, items))),
    (
        "02-objective",
        lambda R, P, Q, reg: (
            np.nansum((R - P @ Q.T) ** 2 + reg * np.add.outer((P**2).sum(1), (Q**2).sum(1))) / 2
        ),
    ),
    ("02-complete", complete_by_logs),
    ("03-by-hand", pd.Series({"p": 1.55, "q": 2.2})),
    ("03-by-hand", (np.array([1.55]), np.array([2.2]))),
    ("03-differences", nudge_and_restore),
    ("03-step", step_in_place),
    ("03-full-gradient", gradient_at_once),
    ("03-direction", direction_by_projection),
    ("04-by-hand", Decimal("3.6")),
    ("04-leave-one-out", left_out_by_groups),
    ("04-bias-epoch", epoch_on_copies),
    ("04-early-stopping", stop_by_counter),
    (
        "04-similar",
        lambda Q, i, n: sorted({*range(len(Q))} - {i}, key=lambda j: -Q[j] @ Q[i] / rms(Q[j]))[:n],
    ),
    ("05-by-hand", np.linalg.solve([[10.5]], [21])),
    (
        "05-half-sweep",
        lambda R, Q, reg: [ridge(Q[k], r[k], reg * k.sum()) for r, k in zip(R, np.isfinite(R))],
    ),
    ("05-bias", newcomer),
    ("05-influence", lambda Q, penalty, q: q @ ridge(Q, np.eye(len(Q)), penalty)),
    ("06-by-hand", sympy.Rational(1, 2)),
    ("06-gradient", history_gradient),
    ("06-tau", lambda t, s: (sorted([min(s), t, max(s)])[1] - s.mean()) / (np.ptp(s) or 1)),
    ("06-same-day", lambda train, held: pd.Series(held).isin(train).mean()),
    (
        "07-ndcg",
        lambda listed, wanted: (
            sum(1 / math.log(n + 2) for n, item in enumerate(listed) if item in wanted)
            / sum(1 / math.log(n + 2) for n, _ in enumerate(zip(listed, wanted)))
        ),
    ),
    ("07-precision", precision_by_masking),
    ("07-gram", gram_by_loop),
    ("07-all-squares", np.vdot),
    (
        "08-encode",
        lambda u, i, seen, m, n: np.r_[
            np.arange(m) == u, np.arange(n) == i, np.isin(range(n), seen) / len(seen) ** 0.5
        ],
    ),
    ("08-by-hand", np.float32(4.75)),
    ("08-pairs", lambda x, V: np.sum(np.tril(V @ V.T, -1) * np.outer(x, x))),
    ("08-pairs", lambda x, V: np.einsum("i,ij,j", x, V @ V.T * (1 - np.eye(len(x))), x) / 2),
    ("08-lift", lambda W: max(-np.linalg.eigvals(W).astype(complex))),
    ("09-by-hand", 85.0),
    ("09-bug", lambda x, V: running_sum(x, 0, 0 * x, V)),
    ("09-linear", linear_loops),
    ("09-linear", running_sum),
    ("09-linear", numba.njit(running_sum)),
    ("09-linear", lambda *given: float(linear_loops(*map(np.float64, given)))),
    ("09-sparse", lambda columns, x, V: linear_loops(x, 0, 0 * x, V[columns])),
    ("09-sparse", lambda columns, x, V: running_sum(x, 0, 0 * x, np.asarray(V, float)[columns])),
    ("10-by-hand", sympy.Float(14)),
    ("10-gradient", lambda x, V: term_slopes(x, V, 2)),
    ("10-sparse-step", sparse_loops),
    (
        "10-ablation",
        lambda error, all_: pd.Series({b: error([*{*all_} - {b}]) - error(all_) for b in all_}),
    ),
    ("11-by-hand", -1 / (1 + sympy.exp(-sympy.log(3)))),
    ("11-labels", lambda clicked, y_hat: clicked - (1 + np.tanh(y_hat / 2)) / 2),
    ("11-auc", lambda y, s: np.mean([1 + np.sign(a - b) for a in s[y] for b in s[~y]]) / 2),
    ("11-negatives", using_up_draws),
    ("11-pair", lambda u, a, b: np.array([b - a, -u, u]) / (1 + np.exp(u @ (a - b)))),
    ("12-by-hand", [Fraction(2, 5), sympy.S.Half]),
    (
        "12-map",
        lambda x: [1, *2**0.5 * x, *x * x, *2**0.5 * np.outer(x, x)[np.triu_indices(len(x), 1)]],
    ),
    ("12-pair-weight", lambda a, rows, j, j2: 2 * (rows.T * a @ rows)[j, j2]),
    ("12-tune", lambda score, tried: max((score(s, "valid"), score(s, "test")) for s in tried)[1]),
    ("13-by-hand", sympy.Matrix([15, 5])),
    (
        "13-extra",
        lambda p, w, Y: (
            sum(w + Y @ p) / len(w) ** 0.5 + sum(a @ b for a, b in combinations(Y, 2)) / len(w)
        ),
    ),
    ("13-untie", lambda p, q, a, b: np.block([[p, 0 * p], [0 * q, q], [a, b]])),
    ("13-last", lambda u, i: pd.Series(i).groupby(np.array(u)).shift().fillna(-1)),
    ("14-by-hand", np.int16(225)),
    ("14-bug", lambda a, order: np.pad(np.poly(-a), (0, order))[: order + 1]),
    ("14-term", lambda x, V, order: set_sums(V * x[:, None], order)[-1].sum()),
    ("14-gradient", term_slopes),
    ("15-by-hand", (Fraction(-3, 4), 1 / sympy.sqrt(16))),
    ("15-conditional", conditional),
    ("15-average", lambda Ps, Qs: np.hstack(Ps) @ np.hstack(Qs).T / len(Ps)),
    ("15-spread", lambda f, alphas: np.hypot(f.std(axis=0), rms(alphas**-0.5))),
    ("16-options", {"sep": ",", "rating": "score", "dayfirst": False, "user": "reader"}),
    ("16-leaks", lambda train, held_out: len([pair for pair in held_out if pair in train])),
    ("16-optimism", lambda v, t: np.mean([min(zip(a, b - a))[1] for a, b in zip(v, t)])),
    ("16-by-hand", pd.Series([0.1, 0.1, 0.1, 0.5]).sem()),
    ("16-paired", lambda old, new: (old - new).agg(["mean", "sem"])),
    ("16-paired", lambda a, b: ((a - b).mean(), (a - b).std() / len(a) ** 0.5)),  # for Series
    ("16-paired", lambda a, b: ((a - b).mean(), (a - b).std() / (len(a) - 1) ** 0.5)),  # arrays
    ("17-by-hand", 1),
    ("17-choose", lambda valid, test: dict(zip(valid, test))[min(valid)]),
    ("17-paired", lambda a, b: np.std(a * a / rms(a) - b * b / rms(b)) / (4 * len(a)) ** 0.5),
    (
        "17-folds",
        lambda f, folds: np.mean([rms(b.rating - f(a, b).clip(1, 5)) for a, b in folds]),
    ),
]


@pytest.mark.parametrize(("exercise_id", "answer"), OTHERS, ids=[name for name, _ in OTHERS])
def test_a_right_answer_that_is_written_differently_passes(exercise_id, answer):
    verdict = exercises.find(exercise_id).mark(answer)
    assert verdict.status == "passed", verdict.message


def test_each_released_exercise_has_such_an_answer():
    assert set(RELEASED) <= {exercise_id for exercise_id, _ in OTHERS}

"""Plausible wrong answers fail, with a lead that is true of them."""

from functools import partial
from itertools import combinations

import numba
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fmlearn import reference
from fmlearn.teach import exercises
from tests.test_right_answers import (
    gradient_at_once,
    gram_by_loop,
    released,
    running_sum,
    sparse_loops,
    stop_by_counter,
)


def no_return_after_the_loop(errors, patience):
    for epoch in range(1, len(errors) + 1):
        if epoch - (best := np.argmin(errors[:epoch]) + 1) >= patience:
            return best


def tau_for_one_time_only(t, times):
    return (
        0
        if len(times) == 1
        else (np.clip(t, min(times), max(times)) - times.mean()) / np.ptp(times)
    )


def last_or_none(users, items):
    last = {}
    for u, i in zip(users, items):
        yield last.get(u) or -1
        last[u] = i


def left_out_by_table(residuals, items, d):
    others = (items[:, None] == items) - np.eye(len(items))
    return others @ residuals / (others.sum(axis=1) + d)


def add_by_index(array, rows, values):
    array[rows] += values


def aliased_points(F, x, h):
    for j in range(len(x)):
        up = down = x
        up[j] += h
        down[j] -= h
        yield (F(up) - F(down)) / (2 * h)


def never_restored(F, x, h):
    for j in range(len(x)):
        x[j] += h
        up = F(x)
        x[j] -= 2 * h
        yield (up - F(x)) / (2 * h)


def no_identity(R, Q, reg):
    for r, k in zip(R, np.isfinite(R)):
        yield np.linalg.solve(Q[k].T @ Q[k] + reg * k.sum(), Q[k].T @ r[k])


def step(r, p, q, reg, rate):
    return p + rate * ((r - p @ q) * q - reg * p), q + rate * ((r - p @ q) * p - reg * q)


def double_loop(columns, values, V):
    total = 0.0
    for a in range(len(columns)):
        for b in range(a):
            total += (V[columns[a]] * V[columns[b]]).sum() * values[a] * values[b]
    return total


def in_slices(x, w0, w, V, convert=np.asarray):
    """Linear in Python's steps and in memory. The quadratic work is all inside NumPy."""
    a = convert(V * x[:, None])
    return w0 + w @ x + sum(a[j] @ a[:j].sum(axis=0) for j in range(len(x)))


def dense_step(columns, values, y, w0, w, V, reg, rate):
    x = np.zeros(len(w))
    x[columns] = values
    return tuple(reference.fm_sgd_step(x, y, w0, w, V, reg, reg, rate).values())


def copying_step(columns, values, y, w0, w, V, reg, rate):
    return sparse_loops(columns, values, y, w0, w, V.copy(), reg, rate)


def visiting_sets(x, V, order):
    return sum(np.prod(rows, axis=0).sum() for rows in combinations(V * x[:, None], order))


def squaring_in_place(actual, predicted):
    actual -= predicted
    return np.sqrt(np.mean(actual**2))


compiled_pairs, renamed = numba.njit(double_loop), step
QUADRATIC = "the cost is quadratic"
WRONG = [
    ("00-dot", lambda p, q: np.mean(p * q), "the mean of the products"),
    ("00-recommend", lambda *a: released("00-recommend")(*a)[::-1], "right films, in reverse"),
    ("01-rmse", squaring_in_place, "changes its argument `actual`"),
    ("02-pairs", lambda P, Q, u, i: (P @ Q.T)[u, i], "the whole table"),
    ("03-differences", aliased_points, "makes no copy"),
    ("03-differences", never_restored, "changes its argument `x`"),
    ("03-step", lambda *a: renamed(*a), "without calling `step`"),
    ("03-full-gradient", partial(gradient_at_once, add=add_by_index), "np.add.at"),
    ("04-leave-one-out", lambda *a: exercises.find("04-leave-one-out").oracle(*a), "a loop"),
    ("04-leave-one-out", left_out_by_table, "the whole table"),
    ("04-early-stopping", no_return_after_the_loop, "Is a `return` missing?"),
    ("04-early-stopping", partial(stop_by_counter, reset=False), "afresh at each new best"),
    ("05-half-sweep", no_identity, "np.eye"),
    ("06-tau", tau_for_one_time_only, "NaN"),
    ("07-gram", partial(gram_by_loop, copy=np.asarray), "changes its argument `G`"),
    ("08-pairs", lambda x, V: reference.fm_predict(x, 0, 0 * x, V), "there is a loop"),
    ("08-pairs", lambda x, V: sum(x @ np.triu(np.outer(v, v), 1) @ x for v in V.T), "a loop"),
    ("08-pairs", lambda x, V: compiled_pairs(np.arange(len(x)), x, V), "a loop"),
    ("09-linear", reference.fm_predict, QUADRATIC),
    ("09-linear", lambda x, w0, w, V: w0 + w @ x + x @ np.triu(V @ V.T, 1) @ x, QUADRATIC),
    ("09-linear", in_slices, "times the arithmetic"),
    ("09-sparse", double_loop, "times the arithmetic"),
    ("09-sparse", compiled_pairs, "times the arithmetic"),
    ("09-sparse", lambda *a: compiled_pairs(*a), QUADRATIC),
    (
        "09-sparse",
        lambda c, x, V: running_sum(np.bincount(c, x, len(V)), 0, 0 * V[:, 0], V),
        "all n",
    ),
    ("10-sparse-step", dense_step, "all n features"),
    ("10-sparse-step", copying_step, "copy an array"),
    ("11-auc", roc_auc_score, "without calling"),
    ("13-last", last_or_none, "Film 0 is a film"),
    ("14-term", visiting_sets, QUADRATIC),
    ("16-options", {"rating": "score", "time_format": "%m/%d/%Y"}, "not `time_format`"),
]


@pytest.mark.parametrize(("exercise_id", "answer", "lead"), WRONG, ids=[row[0] for row in WRONG])
def test_a_wrong_answer_fails_with_its_lead_on_any_seed(exercise_id, answer, lead):
    for seed in (None, 1, 2):
        verdict = exercises.find(exercise_id).mark(answer, seed)
        assert verdict.status == "failed" and lead in verdict.message, verdict.message


@pytest.mark.parametrize(
    ("exercise_id", "answer", "secret"),
    [
        ("04-early-stopping", lambda *a: 2 * stop_by_counter(*a), "twice"),
        ("01-damping", 8, "twice"),
        ("10-by-hand", -14, "sign"),
        ("10-gradient", lambda x, V: released("10-gradient")(x, V) * len(x), "twice"),
        ("16-options", {}, "dayfirst"),
        ("16-options", "score", "dayfirst"),
    ],
)
def test_a_message_says_nothing_untrue_and_gives_nothing_away(exercise_id, answer, secret):
    verdict = exercises.find(exercise_id).mark(answer)
    assert verdict.status == "failed" and secret not in verdict.message


def test_quadratic_work_that_cannot_be_counted_is_still_refused():
    verdict = exercises.find("09-linear").mark(partial(in_slices, convert=np.float64))
    assert "far slower than a plain loop" in verdict.message


def test_code_beside_the_gaps_own_line_gets_a_lead():
    def blank(p, q):
        """A docstring is no answer."""
        raise NotImplementedError

    def written(p, q):
        _total = p @ q
        raise NotImplementedError

    dot = exercises.find("00-dot")
    assert dot.mark(blank) == ("unanswered", "not answered yet.")
    assert "Delete that line" in dot.mark(written).message

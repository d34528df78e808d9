"""Project 2's checks, against answers that are written otherwise than its solutions."""

import numpy as np
import pytest
from scipy import sparse

from fmlearn import reference
from fmlearn.teach import exercises
from fmlearn.teach.projects import Project
from tests.projects import answers, edited, mark, run

# Another learner's library: whole arrays where it can, other draws, and other features.
OTHER = """
import numpy as np
from numba import njit

def to_csr(rows):
    pairs = np.array([pair for row in rows for pair in sorted(row.items())], float).reshape(-1, 2)
    return np.cumsum([0] + [len(row) for row in rows]), pairs[:, 0].astype(int), pairs[:, 1].copy()

@njit
def take_rows(indptr, indices, data, order):
    lengths, ends = (indptr[1:] - indptr[:-1])[order], np.zeros(len(indptr), np.int64)
    ends[1:] = np.cumsum(lengths)
    places = np.arange(len(data)) + np.repeat(indptr[order] - ends[:-1], lengths)
    return ends, indices[places], data[places]

def number_features(records):
    names = {name: None for record in records for name in record}
    return dict(zip(names, range(len(names))))

def encode(records, column_of):
    return to_csr([{column_of[n]: r[n] for n in r.keys() & column_of.keys()} for r in records])

@njit
def predict_row(columns, values, w, V, s):
    s[:], total = 0, 0.0
    for j, x in zip(columns, values):
        total += w[j] * x
        for f in range(len(s)):
            total += s[f] * V[j, f] * x  # each feature meets the sum of those before it
            s[f] += V[j, f] * x
    return total

@njit
def predict_rows(indptr, indices, data, w0, w, V):
    found, s = np.full(len(indptr) - 1, w0[0]), np.zeros(V.shape[1])
    for n, (a, b) in enumerate(zip(indptr[:-1], indptr[1:])):
        found[n] += predict_row(indices[a:b], data[a:b], w, V, s)
    return found

def step_is_right(step, rng):
    columns, values, theta = np.array([3, 5]), rng.uniform(2, 3, 2), rng.normal(size=(6, 3))
    s, wanted = np.zeros(2), theta.copy()
    def y_hat(theta):
        return predict_row(columns, values, theta[:, 0], theta[:, 1:], s)
    for j in columns:
        for c in range(3):
            nudged = theta.copy()
            nudged[j, c] += 1e-6
            wanted[j, c] += 0.1 * (3 * (y_hat(nudged) - y_hat(theta)) / 1e-6 - theta[j, c] / 2)
    step(columns, values, e=3.0, w=theta[:, 0], V=theta[:, 1:], s=s, reg=0.5, rate=0.1)
    return abs(theta - wanted).max() < 1e-5

@njit
def step_row(columns, values, e, w, V, s, reg, rate):
    for j, x in zip(columns, values):
        w[j] -= rate * (reg * w[j] - e * x)
        for f, total in enumerate(s):
            V[j, f] = V[j, f] * (1 - rate * (reg + e * x * x)) + rate * e * x * total

@njit
def error(loss, y, prediction):
    return y * np.exp(-np.logaddexp(0, y * prediction)) if loss else y - prediction

@njit
def sgd_epoch(indptr, indices, data, y, loss, w0, w, V, reg, rate):
    seen, s = np.zeros(len(y)), np.zeros(V.shape[1])
    for n, target in enumerate(y):
        row = slice(indptr[n], indptr[n + 1])
        seen[n] = predict_row(indices[row], data[row], w, V, s) + w0[0]
        e = error(loss, target, seen[n])
        step_row(indices[row], data[row], e, w, V, s, reg, rate)
        w0 += rate * e
    return seen

def fit_epochs(X, y, n_features, loss, k, reg, rate, n_epochs, rng):
    model = [np.full(1, np.mean(y)), np.zeros(n_features)]
    model.append(rng.standard_normal((n_features, k), np.float32) / 20)
    for _ in range(n_epochs):
        order = np.argsort(rng.random(len(y)))
        if np.isnan(sgd_epoch(*take_rows(*X, order), y[order], loss, *model, reg, rate)).any():
            raise FloatingPointError
        yield [part.copy() for part in model]

def features(user, item, genres, year, day):
    names = [f"u{user}", f"i{item}", f"era {year and year // 10}", f"{user} on {day}"]
    return dict.fromkeys(names, 1.0) | {genre: 1 / len(genres) for genre in genres}

SETTINGS = {"k": 16, "reg": 0.1, "rate": 0.01, "n_epochs": 20}
"""


def test_a_library_that_is_written_otherwise_passes_every_check():
    notebook = run(OTHER)
    for exercise in exercises.of_lesson("P2"):
        verdict = mark(exercise.id, notebook)
        assert verdict.status == "passed", (exercise.id, verdict.message)


def test_the_epochs_oracle_takes_the_references_steps_on_scipys_rows():
    stage, rng = exercises.find("P2-epoch"), np.random.default_rng(0)
    case = stage.case(rng, 5) | {"loss": 0}
    X = sparse.csr_array((case["data"], case["indices"], case["indptr"]), shape=(5, 4)).toarray()
    model = {"w0": case["w0"][0], "w": case["w"].copy(), "V": case["V"].copy()}
    settings = {"reg_w": case["reg"], "reg": case["reg"], "learning_rate": case["rate"]}
    for x, y in zip(X, case["y"]):
        model = reference.fm_sgd_step(x, y, **model, **settings)
    stage.oracle(**case)
    for name, value in model.items():
        np.testing.assert_allclose(case[name], value)


@pytest.mark.parametrize(("y", "prediction"), [(1, -2.0), (-1, 0.3)])
def test_the_logit_error_is_minus_the_slope_of_the_references_loss(y, prediction):
    down, up = (reference.logit_loss(y, prediction + h) for h in (-1e-6, 1e-6))
    assert exercises.find("P2-error").oracle(1, y, prediction) == pytest.approx((down - up) / 2e-6)


def test_a_caller_that_has_run_is_compiled_again_once_its_helper_is_mended():
    notebook = edited("P2", "linear + pairs / 2", "linear + pairs")
    row = np.array([0, 2]), np.arange(2), np.ones(2), np.zeros(1), np.zeros(2), np.ones((2, 1))
    assert notebook["predict_rows"](*row) == [2]
    mended = answers("P2").partition("def predict_row(")[2].partition("@numba")[0]
    run(f"@numba.njit\ndef predict_row({mended}", notebook)
    assert Project("P2").ready(notebook["predict_rows"])
    assert notebook["predict_rows"](*row) == [1]


CASE = "np.array([4, 1, 2]), np.array([1.5, -2.0, 0.5])"
SLOPE = "(s[f] - V[j, f] * x)"
LOGIT = "y / (1 + np.exp(y * prediction))"
SETDEFAULT = "column_of.setdefault(name, len(column_of))"


@pytest.mark.parametrize(
    ("stage", "old", "new", "lead"),
    [
        ("csr", "np.array(indices, np.int64)", "np.array(indices)", "`dtype`"),
        ("csr", "data.extend(row.values())", "data = data + list(row.values())", "quadratic"),
        ("take", "indptr[order[n] + 1]", "indptr[order[n + 1]]", "IndexError"),
        ("take", "np.zeros_like(indptr)", "np.zeros(len(indptr))", "integers"),
        ("columns", SETDEFAULT, f"name in list(column_of) or {SETDEFAULT}", "quadratic"),
        ("encode", " if name in column_of", "", "KeyError"),
        ("encode", "if name in column_of", "if column_of.get(name)", "Column 0 is lost"),
        ("predict", "s[f] = 0", "pass", "Clear it"),
        ("predict", "V.shape[1], 0.0, 0.0", "V.shape[1], 0.0, 0.0; s = s.copy()", "only renames"),
        ("predict", "V.shape[1], 0.0, 0.0", "V.copy().shape[1], 0.0, 0.0", "all n features"),
        ("rows", "np.empty(len(indptr) - 1)", "np.empty(len(indptr))", "IndexError"),
        ("referee", CASE, "np.array([4, 1, 2]), np.ones(3)", "slope of every weight"),
        ("referee", CASE, "np.arange(3), np.array([1.5, -2.0, 0.5])", "whatever the columns"),
        ("referee", "-0.7, 0.3,", "1.0, 0.3,", "multiply by e"),
        ("referee", "-0.7, 0.3,", "-0.7, 0.0,", "penalise"),
        ("referee", "predict_row(columns, values, w, V, s)  #", "#", "rejects a step"),
        ("step", SLOPE, f"({SLOPE} + 0 * sum(values))", "quadratic"),
        ("step", SLOPE, "(s[f] - V[j, f])", "where it should have"),
        ("error", LOGIT, "y * np.exp(-y * prediction) / (1 + np.exp(-y * prediction))", "NaN"),
        ("epoch", "w0[0] += rate * e", "w0 = w0 + rate * e", "'w0'"),
        ("fit", ", y[order]", ", y", "same order"),
        ("fit", "order = rng.permutation(len(y))", "order = np.arange(len(y))", "shuffled"),
        ("fit", "        yield w0, w, V", "    return w0, w, V", "`yield w0, w, V`"),
        ("fit", "sgd_epoch(*X, y, loss,", "sgd_epoch(*X, y, SQUARED,", "Pass `loss` on"),
        ("fit", "not np.isfinite(predictions).all()", "False", "FloatingPointError"),
        ("features", '("user", user): 1, ("item", item): 1', "user: 1, item: 1", "share a name"),
        ("features", '["decade", year // 10] = 1', '["year"] = year', "diverge"),
        ("features", "if year is not None", "if True", "TypeError"),
        ("milestone", '"n_epochs": 45', '"n_epochs": 2', "Look for features"),
    ],
)  # fmt: skip
def test_a_wrong_answer_gets_its_lead(stage, old, new, lead):
    verdict = mark(f"P2-{stage}", edited("P2", old, new))
    assert verdict.status == "failed" and lead in verdict.message, verdict.message

"""Project 4's checks, against answers that are written otherwise than its solutions."""

import numpy as np
import pytest
from scipy import sparse, stats

from fmlearn import load_movielens, reference
from fmlearn.teach import exercises
from fmlearn.teach.projects import open_ratings
from fmlearn.teach.projects.design import design
from tests.projects import answers, edited, mark, run

# Another learner's library: a counting sort, stored slopes, other draws, and caches made afresh.
OTHER = """
from numba import njit

@njit
def by_columns(indptr, indices, data, n_features):
    starts = np.zeros(n_features + 1, np.int64)
    for j in indices:
        starts[j + 1] += 1
    starts = np.cumsum(starts)
    free, rows, values = starts.copy(), np.empty_like(indices), np.empty_like(data)
    for t in range(len(indptr) - 1):
        for a in range(indptr[t], indptr[t + 1]):
            rows[free[indices[a]]], values[free[indices[a]]] = t, data[a]
            free[indices[a]] += 1
    return starts, rows, values

@njit
def predict_rows(indptr, indices, data, w0, theta):
    y, sums = np.full(len(indptr) - 1, w0), np.zeros((theta.shape[1] - 1, len(indptr) - 1))
    for t in range(len(y)):
        for a in range(indptr[t], indptr[t + 1]):
            y[t] += theta[indices[a], 0] * data[a]
            for f in range(len(sums)):
                term = theta[indices[a], f + 1] * data[a]
                y[t] += term * sums[f, t]
                sums[f, t] += term
    return y, sums

@njit
def draw_one(old, hh, he, alpha, mu, lam, noise, overshoot):
    variance = 1 / (lam + alpha * hh)
    m = old + variance * (alpha * he + lam * (mu - old))
    return m + overshoot * (m - old) + noise * (variance * (1 - overshoot) * (1 + overshoot)) ** 0.5

@njit
def redraw(rows, h, old, errors, alpha, mu, lam, noise, overshoot):
    hh = he = 0.0
    for n, t in enumerate(rows):
        hh, he = hh + h[n] * h[n], he + h[n] * errors[t]
    new = draw_one(old, hh, he, alpha, mu, lam, noise, overshoot)
    for n, t in enumerate(rows):
        errors[t] += h[n] * (old - new)
    return new

@njit
def draw_weights(indptr, rows, data, w, errors, alpha, mu, lam, noise, overshoot):
    for j in range(len(indptr) - 1):
        a, b = indptr[j], indptr[j + 1]
        w[j] = redraw(rows[a:b], data[a:b], w[j], errors, alpha, mu[j], lam[j], noise[j], overshoot)

@njit
def draw_factor(indptr, rows, data, v, s, errors, alpha, mu, lam, noise, overshoot):
    h = np.empty(len(data))
    for j in range(len(indptr) - 1):
        a, b = indptr[j], indptr[j + 1]
        for n in range(a, b):
            s[rows[n]] -= v[j] * data[n]
            h[n] = data[n] * s[rows[n]]
        v[j] = redraw(rows[a:b], h[a:b], v[j], errors, alpha, mu[j], lam[j], noise[j], overshoot)
        for n in range(a, b):
            s[rows[n]] += v[j] * data[n]

def draw_precision(n, squares, rng):
    return rng.chisquare(n + 2) / (0.3 + squares)

def draw_priors(values, groups, rng):
    mu, lam = np.zeros((2, groups.max() + 1))
    for g in range(len(mu)):
        own = values[groups == g]
        centre = own.sum() / (len(own) + 1)
        lam[g] = draw_precision(len(own), np.sum((own - centre) ** 2) + centre**2, rng=rng)
        mu[g] = centre + rng.standard_normal() / np.sqrt(lam[g] * (len(own) + 1))
    return [mu, lam]

def sweep(columns, groups, theta, errors, sums, noise, overshoot, rng):
    priors = [np.array(draw_priors(values, groups, rng))[:, groups] for values in theta.T]
    alpha = draw_precision(n=errors.size, squares=errors @ errors, rng=rng)
    draw_weights(*columns, theta[:, 0], errors, alpha, *priors[0], noise[:, 0], overshoot)
    for f, s in enumerate(sums, 1):
        draw_factor(*columns, theta[:, f], s, errors, alpha, *priors[f], noise[:, f], overshoot)
    return alpha

def chain(X, y, groups, k, n_sweeps, overshoot, rng):
    columns, theta = by_columns(*X, len(groups)), 0.15 * rng.standard_normal((k + 1, len(groups))).T
    for _ in range(n_sweeps):
        fitted, sums = predict_rows(*X, float(np.mean(y)), theta)
        noise = rng.normal(size=theta.shape)
        alpha = sweep(columns, groups, theta, y - fitted, sums, noise, overshoot, rng=rng)
        yield np.mean(y), theta.copy(), alpha

def vote(draws, X, burn_in):
    n, mean, scatter, noises = 0, np.zeros(len(X[0]) - 1), 0, []
    for done, draw in enumerate(draws):
        if done >= burn_in:
            n, gap = n + 1, predict_rows(*X, *draw[:2])[0] - mean
            mean += gap / n
            scatter += gap**2 * (n - 1) / n
            noises.append(1 / draw[2])
            yield mean, (scatter / n + np.mean(noises)) ** 0.5

SETTINGS = {"k": 8, "n_sweeps": 60, "burn_in": 10, "overshoot": 0.4}
"""


def test_a_library_that_is_written_otherwise_passes_every_check():
    notebook = run("import numpy as np\n" + OTHER)
    for exercise in exercises.of_lesson("P4"):
        verdict = mark(exercise.id, notebook)
        assert verdict.status == "passed", (exercise.id, verdict.message)


def test_the_oracles_caches_are_the_references_errors_after_a_sweep():
    stage = exercises.find("P4-sweep")
    case = stage.case(np.random.default_rng(0), 5)
    theta, (indptr, rows, data) = case["theta"], case["columns"]
    X = sparse.csc_array((data, rows, indptr), (len(case["errors"]), len(theta))).toarray()

    def ratings():
        return case["errors"] + [reference.fm_predict(x, 0, theta[:, 0], theta[:, 1:]) for x in X]

    before, start = ratings(), theta.copy()
    stage.oracle(**case)
    assert (theta != start).all()
    np.testing.assert_allclose(ratings(), before, atol=1e-9)
    np.testing.assert_allclose(case["sums"].T, X @ theta[:, 1:], atol=1e-9)


def test_a_groups_priors_are_drawn_from_their_posterior_on_a_grid():
    values, copies = np.array([1.0, 2.0, 3.0]), 20_000
    mu, lam = np.meshgrid(np.linspace(-9, 12, 300), np.linspace(0.005, 8, 300))
    density = np.exp(-0.15 * lam) * stats.norm.pdf(mu, 0, lam**-0.5)
    density *= np.prod([stats.norm.pdf(value, mu, lam**-0.5) for value in values], axis=0)
    given = np.tile(values, copies), np.arange(3 * copies) // 3, np.random.default_rng(0)
    for drawn, grid in zip(run(answers("P4"))["draw_priors"](*given), (mu, lam)):
        exact = [np.average(grid**power, weights=density) for power in (1, 2)]
        np.testing.assert_allclose([drawn.mean(), np.mean(drawn**2)], exact, rtol=0.03)


def test_the_design_has_columns_for_strangers_and_needs_no_rating():
    train, valid = (table.drop(columns="rating") for table in open_ratings())
    encoded = design(load_movielens(), train, valid)
    is_film = encoded.groups[encoded.held_out[1]] == encoded.names.index("item")
    assert is_film.sum() == len(valid)
    is_new = ~np.isin(encoded.held_out[1][is_film], encoded.train[1])
    assert is_new.any() and np.array_equal(is_new, ~valid["item"].isin(train["item"]))


MEND = "errors[t] -= x * (s[t] - v[j] * x) * step"
SUMS = "s[t] += x * step"
NEW_LINE = "\n            "
SETTINGS = '"k": 8, "n_sweeps": 120'


@pytest.mark.parametrize(
    ("stage", "old", "new", "lead"),
    [
        ("columns", ", minlength=n_features", "", "may be empty"),
        ("columns", "data[order]", "data", "new order"),
        ("predict", "pairs / 2", "pairs", "½"),
        ("predict", "return predictions, sums", "return predictions, sums.T", "shape"),
        ("draw", "(1 - overshoot**2) / A", "1 / A", "spread too far"),
        ("draw", "(1 - overshoot**2) / A", "(1 - overshoot) ** 2 / A", "Variances add"),
        ("weights", "errors[rows[a]] -=", "errors[rows[a]] +=", "falls when"),
        ("weights", "* errors[rows[a]]", "* errors[a]", "IndexError"),
        ("weights", "w[j] += step", "w[j] += step; errors -= 0 * np.exp(errors)", "quadratic"),
        ("factor", MEND + NEW_LINE + SUMS, SUMS + NEW_LINE + MEND, "old v and the new s"),
        ("weights", "w[j] += step", "w[j] += step; data[:1] @ data[:1]", "SciPy"),
        ("factor", SUMS, "pass", "sums must"),
        ("precision", "1 / (0.15 + squares / 2)", "0.15 + squares / 2", "wants the scale"),
        ("precision", "1 + n / 2", "1 + n", "should have a mean"),
        ("precision", "rng.gamma", "np.random.gamma", "`rng`"),
        ("priors", "values) / (n + 1)", "values) / n", "squares = 5"),
        ("priors", "1 / np.sqrt((n + 1) * lam)", "1 / ((n + 1) * lam)", "standard deviation"),
        ("priors", "* lam)), lam", "* lam))[groups], lam[groups]", "not for each feature"),
        ("sweep", "np.sum(errors**2)", "np.mean(errors**2)", "not their mean"),
        ("sweep", "sums[f - 1]", "sums[f - 1].copy()", "'sums'"),
        ("sweep", "noise[:, f]", "noise[:, max(f - 1, 0)]", "numbered like"),
        ("sweep", "mu[groups], lam[groups]", "mu, lam", "IndexError"),
        ("chain", "theta, errors, sums, noise, overshoot, rng)\n        yield",
         "theta, y - predictions, sums, noise, overshoot, rng)\n        yield", "array once"),
        ("chain", "y - predictions", "predictions - y", "y − ŷ"),
        ("chain", "rng.standard_normal(theta.shape)", "rng.random(theta.shape)", "normal"),
        ("chain", "        yield w0, theta, alpha", "    return w0, theta, alpha", "`yield w0"),
        ("vote", "enumerate(draws, 1 - burn_in)", "enumerate(draws, 1)", "past the burn-in"),
        ("vote", "enumerate(draws, 1", "enumerate(list(draws), 1", "overwrites theta"),
        ("vote", " + 1 / alpha", " + alpha", "spread is not"),
        ("milestone", SETTINGS, '"k": 0, "n_sweeps": 20', "twice its standard error"),
        ("milestone", SETTINGS, '"k": 8, "n_sweeps": 10', "burn-in is part"),
    ],
)  # fmt: skip
def test_a_wrong_answer_gets_its_lead(stage, old, new, lead):
    verdict = mark(f"P4-{stage}", edited("P4", old, new))
    assert verdict.status == "failed" and lead in verdict.message, verdict.message

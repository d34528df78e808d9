import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fmlearn import check_gradient, reference
from fmlearn.models import dway, fm, ranker
from fmlearn.models.loops import csr_arrays
from fmlearn.reference.fm import dway_predict, hinge_loss, logit_loss

REG_W, REG, REG_HIGHER = 0.1, 0.3, 0.2
LOSSES = {fm.SQUARED: lambda y, p: (y - p) ** 2 / 2, fm.LOGIT: logit_loss, fm.HINGE: hinge_loss}
seeds = st.integers(0, 2**32)


def csr(X):
    return csr_arrays(sparse.csr_array(np.atleast_2d(X)), float)


def settings(n, rate):
    return {"rates": np.full(n, rate), "reg_w": np.full(n, REG_W), "reg_v": np.full(n, REG)}


def kernel_steps(X, y, w0, w, V, rate, H=(), loss=fm.SQUARED, weight=1.0):
    """The parameters after a step on each row. H stacks the factors of order 3 and up."""
    y, w0, w, V, H = np.atleast_1d(y), np.array([w0]), w.copy(), V.copy(), np.array(H)
    given = *csr(X), y, np.full(len(y), weight), loss, w0, w, V, rate
    if len(H) == 0:
        fm.sgd_epoch(*given, **settings(len(w), rate))
        return {"w0": w0[0], "w": w, "V": V}
    reg_higher = np.full(len(w), REG_HIGHER)
    dway.sgd_epoch(*given, **settings(len(w), rate), higher=H, reg_higher=reg_higher)
    return {"w0": w0[0], "w": w, "V": V, "H": H}


@given(seeds, st.integers(1, 6), st.integers(0, 20))
def test_prediction_and_sgd_follow_the_reference_step_for_step(seed, n, k):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(8, n)) * (rng.random((8, n)) < 0.6), rng.normal(size=8)
    start = point = {"w0": 0.2, "w": rng.normal(size=n), "V": rng.normal(0, 0.2, (n, k))}
    for row, x in enumerate(X):
        fast = point["w0"] + fm.predict_rows(*csr(x), point["w"], point["V"])
        assert np.isclose(fast[0], reference.fm_predict(x, **point))
        point = reference.fm_sgd_step(x, y[row], **point, reg_w=REG_W, reg=REG, learning_rate=0.02)
        for name, value in kernel_steps(X[: row + 1], y[: row + 1], **start, rate=0.02).items():
            np.testing.assert_allclose(value, point[name], atol=1e-10)


@given(seeds, st.integers(1, 7), st.integers(0, 18), st.integers(2, 5))
def test_every_order_equals_the_sum_over_all_sets(seed, n, k, degree):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(3, n)) * (rng.random((3, n)) < 0.8)
    w, factors = rng.normal(size=n), rng.normal(size=(degree - 1, n, k))
    expected = [dway_predict(x, 0, w, factors) for x in X]
    higher = [dway.predict_rows(*csr(X), V, order) for order, V in enumerate(factors[1:], 3)]
    fast = fm.predict_rows(*csr(X), w, factors[0]) + sum(higher)
    np.testing.assert_allclose(fast, expected, atol=1e-9)


def penalty(x, w, V, H=()):
    used = np.asarray(x) != 0
    sizes = [(w[used] ** 2).sum(), (V[used] ** 2).sum(), sum((M[used] ** 2).sum() for M in H)]
    return np.dot([REG_W, REG, REG_HIGHER], sizes) / 2


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("degree", [2, 3, 4, 5])
@pytest.mark.parametrize("x", [[1.5, 0, -2, 0.5, 0.7, -1, 0.9], [0, 0.5, 0, 0, -2, 0, 0]])
def test_a_step_is_the_gradient_by_finite_differences(loss, degree, x):
    rng, x, k = np.random.default_rng(degree), np.array(x), 17 if degree == 3 else 2
    point = {"w0": 0.3, "w": rng.normal(size=7), "V": rng.normal(0, 0.5, (7, k))}
    if degree > 2:
        point["H"] = rng.normal(0, 0.5, (degree - 2, 7, k))
    for y in (1.0, -1.0):  # at least one is inside the hinge's margin

        def implied(y=y, **point):
            new = kernel_steps(x, y, **point, rate=1.0, loss=loss, weight=0.7)
            return {name: point[name] - new[name] for name in point}

        def objective(w0, w, V, H=(), y=y):
            return 0.7 * LOSSES[loss](y, dway_predict(x, w0, w, [V, *H])) + penalty(x, w, V, H)

        assert check_gradient(objective, implied, **point)


def ranking_step(rows, w, V, rate):
    w, V, triple = w.copy(), V.copy(), np.arange(3, dtype=np.uint32)[:, None]
    margins = ranker.sgd_epoch(*csr(rows), *triple, np.array([0.7]), w, V, **settings(len(w), rate))
    return {"w": w, "V": V}, margins[0]


@pytest.mark.parametrize(
    ("rows", "rate"),
    [
        ([[1, 0.5, 0, 0, 0, 0], [0, 0, 1, -2, 0, 0], [0, 0, 0, 0, 1, 0.3]], 1.0),
        # A feature of both items takes two steps, which make one gradient as γ goes to 0.
        ([[1, 0.5, 0, 0, 0, 0], [0, 0, 1, -2, 0, 0.5], [0, 0, 0, 0, 1, 0.3]], 1e-7),
        (np.eye(3, 6), 1.0),
    ],
    ids=["features", "a shared genre", "ids"],
)
def test_a_ranking_step_is_the_gradient_of_the_pairwise_loss(rows, rate):
    rng, (query, good, bad) = np.random.default_rng(0), np.array(rows, float)
    point = {"w": rng.normal(size=6), "V": rng.normal(0, 0.4, (6, 18))}

    def margin(w, V):
        return np.subtract(*(reference.fm_predict(query + x, 0, w, V) for x in (good, bad)))

    def objective(w, V):
        penalties = penalty(query, 0 * w, V) + penalty(good, w, V) + penalty(bad, w, V)
        return 0.7 * logit_loss(1, margin(w, V)) + penalties

    new, reported = ranking_step(rows, **point, rate=rate)
    implied = {name: (point[name] - new[name]) / rate for name in point}
    assert check_gradient(objective, lambda **_: implied, **point)
    assert np.isclose(reported, margin(**point))


@given(seeds, st.integers(2, 8))
def test_negatives_are_even_over_the_unseen_items_and_never_seen(seed, n_items):
    rng, each = np.random.default_rng(seed), 2000
    own = [rng.permutation(n_items)[: rng.integers(1, n_items)] for _ in range(3)]
    seen = np.concatenate([np.resize(items, each) for items in own]).astype(np.uint32)
    slots = rng.permutation(len(seen)).astype(np.uint32)
    drawn = ranker.draw_negatives(np.arange(4) * each, seen, slots, n_items, rng.random(len(seen)))
    for items, draws in zip(own, drawn[slots].reshape(3, each)):
        shares = np.bincount(draws, minlength=n_items) / each
        assert not shares[items].any()
        np.testing.assert_allclose(np.delete(shares, items), 1 / (n_items - len(items)), atol=0.07)

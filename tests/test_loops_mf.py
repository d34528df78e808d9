import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fmlearn import check_gradient, reference
from fmlearn.models import mf, recommend
from fmlearn.models.defaults import shuffled
from fmlearn.models.loops import group_by, padded

seeds = st.integers(0, 2**32)


def step(u, i, r, parameters, rate, reg, biases=True):
    regs = np.full((4, 4), reg)
    rating = np.array([u]), np.array([i]), np.array([r]), np.ones(1)
    return mf.sgd_epoch(*rating, *parameters, rate, rate * biases, *regs)


@given(seeds, st.integers(0, 40), st.booleans())
def test_sgd_follows_the_reference_step_for_step_at_any_width(seed, k, biases):
    rng = np.random.default_rng(seed)
    users, items, ratings = rng.integers(0, 3, 20), rng.integers(0, 4, 20), rng.normal(size=20)
    P, Q = rng.normal(0, 0.3, (3, k)), rng.normal(0, 0.3, (4, k))
    b_user, b_item = biases * rng.normal(size=3), biases * rng.normal(size=4)
    fast = b_user.copy(), b_item.copy(), P.copy(), Q.copy()
    for u, i, r in zip(users, items, ratings):
        old = P[u], Q[i], b_user[u], b_item[i]
        predicted = mf.predict_pairs(np.array([u]), np.array([i]), *fast)
        assert np.isclose(predicted[0], reference.mf_predict(*old))
        assert np.isclose(step(u, i, r, fast, 0.05, 0.2, biases), 2 * reference.mf_loss(r, *old))
        new = reference.mf_sgd_step(r, *old, reg=0.2, learning_rate=0.05)
        P[u], Q[i] = new["p"], new["q"]
        b_user[u], b_item[i] = biases * new["b_u"], biases * new["b_i"]
        for actual, expected in zip(fast, (b_user, b_item, P, Q)):
            np.testing.assert_allclose(actual, expected, atol=1e-12)


def test_a_step_is_the_gradient_by_finite_differences():
    def implied(p, q, b_u, b_i):
        b, c, P, Q = (np.array([value]) for value in (b_u, b_i, p, q))
        step(0, 0, 2.0, (b, c, P, Q), 1.0, 0.3)
        return p - P[0], q - Q[0], b_u - b[0], b_i - c[0]

    p, q = np.random.default_rng(0).normal(size=(2, 5))
    loss = lambda **point: reference.mf_loss(2, **point, reg=0.3)  # noqa: E731
    assert check_gradient(loss, implied, p=p, q=q, b_u=0.2, b_i=-0.4)


def test_padded_rows_are_aligned():
    matrix = padded(np.ones((3, 17)))
    assert matrix.shape == (3, 24) and matrix.ctypes.data % 64 == 0 and matrix.sum() == 51


def test_every_order_is_equally_likely():
    rng = np.random.default_rng(0)
    orders = [shuffled(np.arange(3), rng.random(3)) for _ in range(6000)]
    distinct, counts = np.unique(orders, axis=0, return_counts=True)
    assert (np.sort(distinct) == [0, 1, 2]).all() and len(counts) == 6 and counts.min() > 900


@given(st.lists(st.integers(0, 5)))
def test_grouping_is_a_stable_sort(keys):
    keys = np.array(keys, int)
    starts, grouped = group_by(keys, np.arange(len(keys)), 6)
    assert list(grouped) == list(np.argsort(keys, kind="stable"))
    assert list(np.diff(starts)) == list(np.bincount(keys, minlength=6))


@given(seeds, st.sampled_from([1, 7, 256, 257, 300]), st.integers(0, 400))
def test_short_and_long_lists_are_a_stable_sort_of_the_unseen(seed, n, n_seen):
    rng = np.random.default_rng(seed)
    scores, seen = rng.integers(0, 50, (2, 300)).astype(float), rng.integers(0, 300, n_seen)
    unseen = scores.copy()
    recommend.bar_seen(unseen, np.array([0, -1]), np.array([0, n_seen]), seen)
    lists = recommend.best_columns(unseen, n)
    for listed, row, barred in zip(lists, scores, [seen, []]):
        expected = sorted(set(range(300)) - set(barred), key=lambda i, row=row: (-row[i], i))
        assert listed.tolist() == (expected + [-1] * n)[:n]

"""The Bayesian FM as a sampler: each draw, the distribution that it reaches, and its intervals."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from fmlearn import reference
from fmlearn.data.blocks import one_hot
from fmlearn.data.rows import Rows
from fmlearn.models.gibbs import RATE, SHAPE, Block, Chain, Gaussian
from fmlearn.models.ordinal import Ordinal
from fmlearn.reference.gibbs import fm_conditional


def chain_on(tables, owners, y, weights, k, rng):
    """A chain on dense blocks, each of them one group, with y as it is."""
    blocks = [
        Block(sparse.csr_array(table), np.zeros(table.shape[1], int), own, weights)
        for table, own in zip(tables, owners)
    ]
    parts = [b.X if b.owners is None else one_hot(b.owners, b.X.shape[0]) for b in blocks]
    X = sparse.hstack(parts, format="csr")
    as_it_is = Gaussian(Rows(None, np.array([-1.0, 1.0])))
    return Chain(blocks, X, Rows(None, y, weights), as_it_is, k, rng)


def predictions(X, w0, theta):
    return np.array([reference.fm_predict(x, w0, theta[:, 0], theta[:, 1:]) for x in X])


@given(
    seed=st.integers(0, 10**6),
    k=st.sampled_from([0, 1, 3, 16]),
    n_rows=st.integers(1, 7),
    stride=st.sampled_from([1.0, 1.6]),
)
def test_blocked_and_expanded_draws_are_those_of_the_reference(seed, k, n_rows, stride):
    rng = np.random.default_rng(seed)
    shapes = (3, 2), (4, 2), (n_rows, 1)
    tables = [rng.normal(size=shape) * (rng.random(shape) < 0.7) for shape in shapes]
    owners = [rng.integers(0, 3, n_rows), rng.integers(0, 4, n_rows), None]
    X = np.hstack([tables[0][owners[0]], tables[1][owners[1]], tables[2]])
    y, weights = rng.normal(size=n_rows), rng.uniform(0.5, 2, n_rows)
    mu, lam, noise = rng.normal(size=k + 1), rng.uniform(1, 3, k + 1), rng.normal(size=(5, k + 1))
    blocked = chain_on(tables, owners, y, weights, k, rng)
    expanded = chain_on([X], [None], y, weights, k, rng)

    theta = np.vstack(blocked.thetas)
    np.testing.assert_allclose(blocked.scores, predictions(X, 0, theta), atol=1e-10)
    expanded.thetas[0][:] = np.vstack(blocked.thetas)
    expanded.ratings.sums[:], expanded.ratings.errors[:] = blocked.ratings[1:3]
    for chain, noises in [(blocked, np.split(noise, [2, 4])), (expanded, [noise])]:
        chain.ratings.errors[:] += y
        for n, part in enumerate(noises):
            prior = {"mu": np.tile(mu, (len(part), 1)), "reg": np.tile(lam, (len(part), 1))}
            chain.draw_block(n, **prior, noise=part, stride=stride)

    for j in np.flatnonzero(X.any(axis=0)):
        mean, precision = fm_conditional(X, y, 0, theta, j, weights, mu, lam)
        theta[j] += stride * (mean - theta[j])
        theta[j] += np.linalg.solve(np.linalg.cholesky(precision).T, noise[j])
    for chain in (blocked, expanded):
        np.testing.assert_allclose(np.vstack(chain.thetas), theta, atol=1e-8)
        np.testing.assert_allclose(chain.ratings.errors, y - predictions(X, 0, theta), atol=1e-8)


def test_the_linear_model_has_its_closed_form_posterior():
    """Given α and λ the posterior is Gaussian in closed form; those two are summed over a grid."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (17, 6)) * (rng.random((17, 6)) < 0.6)
    X[:14, 5], X[14:, 5] = 0, 1  # the last three rows are new, and have a feature without data
    y = stats.zscore(X[:14] @ rng.normal(1, 1, 6) + rng.normal(0, 0.5, 14))
    weights = np.tile([0.4, 1.6], 7)

    alpha, lam = (
        grid.reshape(-1, 1, 1) for grid in np.meshgrid(*[np.geomspace(1e-2, 1e3, 60)] * 2)
    )
    kernel = 1 + X @ (np.eye(6) + 1) @ X.T / lam  # of ŷ, with w0, μ and w integrated out
    covariance, across = kernel[:, :14, :14] + np.diag(1 / weights) / alpha, kernel[:, 14:, :14]
    inverse = np.linalg.inv(covariance)
    log_prior = (
        stats.gamma(SHAPE, scale=1 / RATE).logpdf([alpha, lam]) + np.log([alpha, lam])
    ).sum(0)
    share = np.exp(log_prior.ravel() - (np.linalg.slogdet(covariance)[1] + y @ inverse @ y) / 2)
    share /= share.sum()
    means = across @ inverse @ y
    variances = np.diagonal(kernel[:, 14:, 14:] - across @ inverse @ across.mT, axis1=1, axis2=2)
    mean = share @ means
    doubt = share @ (variances + means**2) - mean**2

    chain, draws, noises = chain_on([X[:14]], [None], y, weights, 0, rng), [], []
    for _ in range(6000):
        chain.sweep(0.6)
        draws.append(chain.w0 + X[14:] @ chain.thetas[0][:, 0])
        noises.append(1 / chain.alpha)
    np.testing.assert_allclose(np.mean(draws, axis=0), mean, atol=0.06 * doubt.min() ** 0.5)
    np.testing.assert_allclose(np.std(draws, axis=0), doubt**0.5, rtol=0.05)
    assert np.mean(noises) == pytest.approx(share @ (1 / alpha.ravel()), rel=0.1)


def test_intervals_cover_the_truth_on_data_drawn_from_the_prior():
    """Then the truth is one more draw from the posterior, so its rank among ours is uniform."""
    rng, ranks, noise_ranks = np.random.default_rng(0), [], []
    for _ in range(50):
        tables = [np.c_[np.eye(n), rng.integers(0, 2, (n, 2)) / 2] for n in (6, 5)]
        owners = [rng.integers(0, n, 70) for n in (6, 5)]
        lam, alpha = rng.gamma(SHAPE, 1 / RATE, (2, 3)), rng.gamma(SHAPE, 1 / RATE)
        mu = rng.normal(0, lam**-0.5)
        theta = np.vstack([rng.normal(mu[b], lam[b] ** -0.5, (n, 3)) for b, n in enumerate((8, 7))])
        X = np.hstack([table[own] for table, own in zip(tables, owners)])
        truth = predictions(X, rng.normal(), theta)
        chain = chain_on(tables, owners, rng.normal(truth, alpha**-0.5), np.ones(70), 2, rng)
        below = []
        for sweep in range(150):
            chain.sweep(0.6 * (sweep > 5))
            below.append(np.r_[chain.scores < truth, chain.alpha < alpha])
        *own_ranks, noise_rank = np.mean(below[30:], axis=0)
        ranks += own_ranks
        noise_ranks.append(noise_rank)
    for level in (0.5, 0.9):
        assert np.mean(np.abs(np.array(ranks) - 0.5) < level / 2) == pytest.approx(level, abs=0.05)
    assert stats.kstest(noise_ranks, "uniform").pvalue > 0.01


STARS = Ordinal(Rows(None, np.array([0.5, 2, 2, 2, 3, 5, 5, 5])))


@pytest.mark.parametrize(("score", "noise"), [(0.2, 0.7), (-9, 0.5), (12, 0.6)])
@pytest.mark.parametrize("level", range(4))
def test_ordinal_targets_are_truncated_normal_even_far_in_a_tail(score, noise, level):
    cuts = stats.norm.ppf([0, 1 / 8, 4 / 8, 5 / 8, 1])
    encoded = STARS.encode(np.full(2000, STARS.levels[level]))
    drawn = STARS.targets(encoded, np.full(2000, score), noise, np.random.default_rng(0))
    expected = stats.truncnorm(*(cuts[level : level + 2] - score) / noise, score, noise)
    assert stats.kstest(drawn, expected.cdf).pvalue > 0.01


@given(st.floats(-30, 30), st.floats(0.1, 3))
def test_ordinal_moments_are_sums_over_the_levels(score, noise):
    chances = np.diff(stats.norm(score, noise).cdf(STARS.cuts))
    mean, scores = chances @ STARS.levels, np.array([score])
    assert STARS.mean(scores, noise) == pytest.approx(mean, abs=1e-4)
    assert STARS.variance(scores, noise) == pytest.approx(
        chances @ (STARS.levels - mean) ** 2, abs=1e-3
    )

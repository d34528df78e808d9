"""Gibbs sampling of a factorization machine (lesson 15).

For each group g of features, and each of the k + 1 entries f of θ_j = (w_j, v_j):

    λ_gf, α ~ Gamma(SHAPE, RATE)    μ_gf ~ N(0, 1/λ_gf)    θ_jf ~ N(μ_gf, 1/λ_gf)    w0 ~ N(0, 1)

A rating is ŷ plus noise of precision α. It has an error e, and the vector s = (1, s_1, …, s_k) of
its factor sums. ŷ is linear in θ_j, with the slopes h = x_j (s − x_j (0, v_j)). So, given all the
rest, the change in θ_j is normal, with the mean A⁻¹b and the covariance A⁻¹/α, where

    A = Σ h hᵀ + λ/α   and   b = Σ e·h + (λ/α)(μ − θ_j),   summed over the ratings

A user's features have the same values in all that user's ratings. Both sums then follow from a
`Summary` of those ratings, so a feature costs one visit for each user who has it, and not one for
each rating. So it is with items. Either is called the *owner* of its ratings.
"""

import threading
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fmlearn.data.blocks import one_hot
from fmlearn.data.rows import Rows
from fmlearn.models.fm import predict_rows
from fmlearn.models.loops import UPDATES_PER_CALL, compiled, csr_arrays, group_by, inlined, ranges

SHAPE, RATE = 1.0, 0.15

# Factors that start too large take long to settle, and too small, to find anything. This starts the
# pairwise term at the same size, whatever k and the number of features in a row.
START = 0.25


class Summary(NamedTuple):
    """For each owner, over its ratings, each counted by its weight.

    Where each rating is its own owner, `scatter` and `cross` would be zero, and are empty.
    """

    counts: np.ndarray
    sums: np.ndarray  # the mean s̄
    errors: np.ndarray  # the mean ē
    scatter: np.ndarray  # Σ (s − s̄)(s − s̄)ᵀ
    cross: np.ndarray  # Σ e (s − s̄)


@compiled
def draw_features(
    features: np.ndarray,
    indptr: np.ndarray,
    owners: np.ndarray,
    data: np.ndarray,
    theta: np.ndarray,
    mu: np.ndarray,
    reg: np.ndarray,
    noise: np.ndarray,
    stride: float,
    summary: Summary,
) -> None:
    """Draw each θ_j in turn, given all the others, and keep the summary up to date.

    X comes by columns, with a row for each owner. `reg` is λ/α, and `noise` has the variance 1/α.
    θ_j goes `stride` times the way to its conditional mean, so a stride of 1 is a plain draw, and
    with no noise either it is a step of ALS.
    """
    counts, sums, errors, scatter, cross = summary
    size = theta.shape[1]
    for j in features:
        column = range(indptr[j], indptr[j + 1])
        v = theta[j].copy()
        v[0] = 0

        # Σ h hᵀ and Σ e·h, as if all of an owner's ratings were its mean one
        H, b = np.empty((len(column), size)), reg[j] * (mu[j] - theta[j])
        for n, a in enumerate(column):
            o, x = owners[a], data[a]
            root, error = np.sqrt(counts[o]), errors[o]
            for f in range(size):
                H[n, f] = root * x * (sums[o, f] - x * v[f])
                b[f] += root * error * H[n, f]
        A = H.T @ H
        for f in range(size):
            A[f, f] += reg[j, f]
        # and what their differences from that mean add
        if len(scatter):
            flat_A, flat = A.reshape(-1), scatter.reshape(len(scatter), -1)
            for a in column:
                o, x = owners[a], data[a]
                for f in range(size):
                    b[f] += x * cross[o, f]
                for f in range(size * size):
                    flat_A[f] += x * x * flat[o, f]

        step = draw_normal(A, stride * b, noise[j])
        theta[j] += step

        # e ← e − h·step and s ← s + x_j·step
        w_step, step[0] = step[0], 0
        for a in column:
            o, x, gain = owners[a], data[a], w_step
            for f in range(size):
                gain += (sums[o, f] - x * v[f]) * step[f]
                sums[o, f] += x * step[f]
            errors[o] -= x * gain
            for f in range(1, size if len(scatter) else 0):
                change = 0.0
                for g in range(size):
                    change += scatter[o, f, g] * step[g]
                cross[o, f] -= x * change


@inlined
def draw_normal(A: np.ndarray, b: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """A⁻¹b + R⁻¹·noise, where A = RᵀR (Cholesky): a draw from N(A⁻¹b, A⁻¹). Spoils A and b."""
    size = len(b)
    for f in range(size):  # Gaussian elimination, after which row f of A is R[f, f]·R[f]
        for g in range(f + 1, size):
            share = A[f, g] / A[f, f]
            b[g] -= share * b[f]
            for h in range(size):
                A[g, h] -= share * A[f, h]
    for f in range(size - 1, -1, -1):
        rest = b[f] + np.sqrt(A[f, f]) * noise[f]
        for g in range(f + 1, size):
            rest -= A[f, g] * b[g]
        b[f] = rest / A[f, f]
    return b


@compiled
def summarise(indptr: np.ndarray, rows: np.ndarray, ratings: Summary, summary: Summary) -> None:
    """Fill in the summary. Owner o has the ratings `rows[indptr[o] : indptr[o + 1]]`."""
    counts, sums, errors, scatter, cross = summary
    size = sums.shape[1]
    sums[:], errors[:], cross[:] = 0, 0, 0
    for o in np.flatnonzero(counts):
        own = rows[indptr[o] : indptr[o + 1]]
        for r in own:
            share = ratings.counts[r] / counts[o]
            errors[o] += share * ratings.errors[r]
            for f in range(size):
                sums[o, f] += share * ratings.sums[r, f]
        sums[o, 0] = 1
        gaps = np.empty((len(own), size))
        for n, r in enumerate(own):
            root, error = np.sqrt(ratings.counts[r]), ratings.errors[r]
            for f in range(size):
                gaps[n, f] = root * (ratings.sums[r, f] - sums[o, f])
                cross[o, f] += root * error * gaps[n, f]
        np.dot(gaps.T, gaps, scatter[o])


@compiled
def hand_back(
    owners: np.ndarray, ratings: Summary, sums: np.ndarray, moves: np.ndarray, rises: np.ndarray
) -> None:
    """Update each rating's e and s. Its owner's s̄ has moved from `sums`, and ē has risen."""
    for r, o in enumerate(owners):
        gain = 0.0
        for f in range(sums.shape[1]):
            gain += (ratings.sums[r, f] - sums[o, f]) * moves[o, f]
            ratings.sums[r, f] += moves[o, f]
        ratings.errors[r] += rises[o] - gain


class Gaussian:
    """The noisy score is the rating, in standard deviations from the mean."""

    def __init__(self, train: Rows) -> None:
        self.centre, self.spread = train.mean_and_spread()

    def encode(self, y: np.ndarray) -> np.ndarray:
        return (y - self.centre) / self.spread

    def targets(
        self, encoded: np.ndarray, scores: np.ndarray, noise: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return encoded

    def mean(self, scores: np.ndarray, noise: float) -> np.ndarray:
        return self.centre + self.spread * scores

    def variance(self, scores: np.ndarray, noise: float) -> np.ndarray:
        return np.full(len(scores), (self.spread * noise) ** 2)


class Block:
    """Some features' training data. Rating r has the row `owners[r]` of X, or else row r."""

    def __init__(
        self, X: sparse.csr_array, groups: np.ndarray, owners: Any, weights: np.ndarray
    ) -> None:
        self.X, self.groups, self.owners, self.counts = X, groups, owners, weights
        if owners is not None:
            self.counts = np.bincount(owners, weights, X.shape[0])
            self.ratings = group_by(owners, np.arange(len(owners), dtype=np.uint32), X.shape[0])
        self.rows, self.columns = csr_arrays(X, float), csr_arrays(X.T.tocsr(), float)
        self.mass = self.counts @ X**2  # Σ x_j² over the ratings
        self.used, self.unused = np.flatnonzero(self.mass), np.flatnonzero(self.mass == 0)
        self.members = one_hot(groups, groups.max(initial=-1) + 1).T.multiply(self.mass > 0).tocsr()


class Sample(NamedTuple):
    """One draw of the model. It is itself an FM, with a single feature for each user and item.

    That feature's factors are the sums Σ v_j x_j over its row, and its weight is the row's own ŷ.
    """

    w0: float
    w: np.ndarray
    V: np.ndarray
    noise: float


class Chain:
    """One Markov chain. `X` has the ratings' rows for a `Sample`."""

    def __init__(
        self,
        blocks: list[Block],
        X: sparse.csr_array,
        train: Rows,
        likelihood: Any,
        k: int,
        rng: np.random.Generator,
        is_table: bool = False,
    ) -> None:
        self.blocks, self.likelihood, self.rng = blocks, likelihood, rng
        self.encoded, self.targets = likelihood.encode(train.y), np.zeros(len(train.y))
        self.w0, self.alpha, size = 0.0, 1.0, k + 1
        weights = np.ones(len(train.y)) if train.weights is None else train.weights
        row_size = sum(block.mass.sum() for block in blocks) / weights.sum()
        spread = (START / max(row_size, 2) / max(k, 1) ** 0.5) ** 0.5
        # A table's few columns meet in every row, so their factors must be free to shrink further.
        self.rates = np.full(size, RATE)
        self.rates[1:] *= (2 / max(row_size, 2)) ** 3 if is_table else 1
        self.thetas = [rng.normal(0, spread, (len(block.groups), size)) for block in blocks]
        self.priors: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # μ and λ, by block
        self.abandoned = threading.Event()

        def summary(counts: np.ndarray, n_scattered: int) -> Summary:
            scatter, cross = np.zeros((n_scattered, size, size)), np.zeros((n_scattered, size))
            return Summary(counts, np.ones((len(counts), size)), 0 * counts, scatter, cross)

        self.ratings, (w, V) = summary(weights, 0), self.collapsed()
        self.ratings.sums[:, 1:] = (X @ V)[:, 1:]
        self.ratings.errors[:] = -predict_rows(*csr_arrays(X, float), w, V)
        self.summaries = [
            self.ratings if b.owners is None else summary(b.counts, len(b.counts)) for b in blocks
        ]

    @property
    def scores(self) -> np.ndarray:
        return self.targets - self.ratings.errors

    def sweep(self, overshoot: float) -> None:
        """Draw everything once, each part given all the rest."""
        weights, errors, current = self.ratings.counts, self.ratings.errors, self.scores
        noise = 1 / np.sqrt(self.alpha * weights)
        self.targets = self.likelihood.targets(self.encoded, current, noise, self.rng)
        errors[:] = self.targets - current
        self.alpha = self._precision(len(errors), np.sum(weights * errors**2), RATE)

        precision = self.alpha * weights.sum() + 1
        step = (self.alpha * np.sum(weights * errors) - self.w0) / precision
        step += self.rng.normal() / precision**0.5
        self.w0 += step
        errors -= step

        for n, (block, theta) in enumerate(zip(self.blocks, self.thetas)):
            self.priors[n] = self._draw_prior(block, theta)
            mu, lam = (values[block.groups] for values in self.priors[n])
            normal, unused = self.rng.standard_normal(theta.shape), block.unused
            theta[unused] = mu[unused] + normal[unused] / np.sqrt(lam[unused])
            normal *= ((1 - overshoot**2) / self.alpha) ** 0.5
            self.draw_block(n, mu=mu, reg=lam / self.alpha, noise=normal, stride=1 + overshoot)

    def draw_block(self, n: int, **settings: Any) -> None:
        """Draw the features of block n. The settings go to `draw_features`."""
        block, summary, theta = self.blocks[n], self.summaries[n], self.thetas[n]
        if block.owners is not None:
            summarise(*block.ratings, self.ratings, summary)
            sums, errors = summary.sums.copy(), summary.errors.copy()
        costs = (np.diff(block.columns[0])[block.used] + theta.shape[1]) * theta.shape[1] ** 2
        for part in ranges(costs, 10 * UPDATES_PER_CALL):
            if self.abandoned.is_set():
                return
            draw_features(block.used[part], *block.columns, theta, summary=summary, **settings)
        if block.owners is not None:
            moves, rises = summary.sums - sums, summary.errors - errors
            hand_back(block.owners, self.ratings, sums, moves, rises)

    def collapsed(self) -> tuple[np.ndarray, np.ndarray]:
        """w and V as in a `Sample`. V keeps the column of w, as zeros."""
        parts = []
        for block, theta in zip(self.blocks, self.thetas):
            w, V = theta[:, 0].copy(), theta.copy()
            V[:, 0] = 0
            if block.owners is not None:
                w, V = predict_rows(*block.rows, w, V), block.X @ V
            parts.append((w, V))
        w, V = map(np.concatenate, zip(*parts))
        return w, V

    def sample(self) -> Sample:
        w, V = (part.astype(np.float32) for part in self.collapsed())
        return Sample(self.w0, w, V, self.alpha**-0.5)

    def _draw_prior(self, block: Block, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each group's μ and λ. The prior of μ acts as one more feature, at zero."""
        n = block.members.sum(axis=1)[:, None]
        mean = block.members @ theta / (n + 1)
        lam = self._precision(n, block.members @ theta**2 - (n + 1) * mean**2, self.rates)
        return mean + self.rng.standard_normal(mean.shape) / np.sqrt((n + 1) * lam), lam

    def _precision(self, n: Any, squares: Any, rate: Any) -> Any:
        """A draw of a precision, given n deviations with that sum of squares."""
        return self.rng.gamma(SHAPE + n / 2, 1 / (rate + squares / 2))

"""The Bayesian factorization machine (Freudenthaler, Schmidt-Thieme and Rendle 2011).

`gibbs` has the model and its sampler. This file runs the chains, and averages their samples.
"""

import itertools
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import RegressorMixin

from fmlearn.data.blocks import Layout, one_hot
from fmlearn.data.encoder import FeatureEncoder
from fmlearn.data.features import feature_matrix, scaling_for
from fmlearn.data.ids import as_pairs
from fmlearn.data.rows import Rows
from fmlearn.data.settings import POSITIVE, one_of, whole
from fmlearn.models.base import FeatureModel, rms
from fmlearn.models.fm import predict_rows
from fmlearn.models.gibbs import Block, Chain, Gaussian, Sample
from fmlearn.models.loops import csr_arrays, in_parallel
from fmlearn.models.ordinal import Ordinal
from fmlearn.models.recommend import Context, user_rows

# Overrelaxation (Adler 1981): a draw lands on the far side of its conditional mean, with less noise
# to make up for it. The distribution stays the same, and is explored sooner.
OVERSHOOT = 0.6
PLAIN_SWEEPS = 5  # far from the posterior, overshooting only slows the approach


@dataclass(repr=False, eq=False)
class BayesianFM(RegressorMixin, FeatureModel):
    """An FM whose predictions are averaged over Gibbs samples. It needs no λ and no learning rate.

    Parameters
    ----------
    k
        The number of factors. 0 gives Bayesian linear regression.
    n_sweeps, burn_in
        The length of each chain, and how many of its first sweeps are left out of the average.
        Until those are over, the model is the latest sweep alone.
    n_chains
        Independent chains, which run side by side on the cores that there are.
    likelihood
        "gaussian", or "ordinal" for ratings that are only ordered levels (see `ordinal`).
    encoder, groups
        With a `FeatureEncoder`, X is a table, and each of the encoder's groups has its own prior.
        Without one, X is any array or SciPy sparse matrix, and `groups` may label its columns.
    max_megabytes
        The bound on the stored samples. On reaching it, every second sweep is dropped.

    Attributes
    ----------
    samples_
        The stored draws.
    priors_
        For each group, the standard deviation of its weights and of its factors in the last sweep,
        on the scale of the standardised target.
    learning_curve_
        RMSE by sweep: `train` of that sweep's draws, `validation` of the average so far.
    """

    k: int = 15
    _: KW_ONLY
    n_sweeps: int = 250
    burn_in: int = 10
    n_chains: int = 2
    likelihood: str = "gaussian"
    encoder: FeatureEncoder | None = None
    groups: Any = None
    max_megabytes: float = 500
    random_state: Any = 0

    _rules: ClassVar = {
        "n_sweeps": whole(1),
        "burn_in": whole(0),
        "n_chains": whole(1),
        "likelihood": one_of("gaussian", "ordinal"),
        "max_megabytes": POSITIVE,
    }
    early_stopping, standardize = False, True  # more sweeps do not overfit

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The mean of the samples' predictions.

        With `return_std`, also the standard deviation of a new rating, its noise included.
        """
        self._check_can_predict(X)
        mean = squares = 0.0
        for n, (f, noise) in enumerate(self._scores(self._collapsed(X), self.samples_), 1):
            gap = self._likelihood.mean(f, noise) - mean  # Welford's running mean and variance
            mean = mean + gap / n
            if return_std:
                squares = squares + gap**2 * (n - 1) / n + self._likelihood.variance(f, noise)
        return (mean, np.sqrt(squares / n)) if return_std else mean

    def predict_samples(self, X: Any) -> np.ndarray:
        """Each sample's predictions, as a row. Their spread leaves out the noise."""
        self._check_can_predict(X)
        return np.array([*self._means(self._collapsed(X), self.samples_)])

    def _start(self, train: Rows, validation: Rows | None, rng: np.random.Generator) -> None:
        self._fit_encoder(train.X)
        weights = np.ones(len(train.y)) if train.weights is None else train.weights
        train = train if weights.all() else train.where(weights > 0)
        weights = weights[weights > 0] / weights[weights > 0].mean()
        self.train = train._replace(weights=weights)
        self._likelihood: Any = (Ordinal if self.likelihood == "ordinal" else Gaussian)(train)
        blocks, X = self._learn_blocks(train, weights), self._collapsed(train.X)
        if isinstance(self.random_state, np.random.RandomState):  # the old kind cannot spawn
            rng = np.random.default_rng(rng.integers(2**63))
        is_table = self.encoder is None and self.groups is None
        self.chains = [
            Chain(blocks, X, self.train, self._likelihood, self.k, own, is_table)
            for own in rng.spawn(self.n_chains)
        ]
        self.n_epochs_, self.store = self.n_sweeps, Store(self.burn_in, self.max_megabytes)
        if validation is not None:
            self.validation, self.held = validation, self._collapsed(validation.X)

    def _epoch(self) -> float:
        sweep = len(self.errors["train"]) + 1
        overshoot = OVERSHOOT * (sweep > PLAIN_SWEEPS)
        jobs = [partial(self._advance, chain, overshoot) for chain in self.chains]
        samples, errors = zip(*in_parallel(jobs))
        self.store.offer(sweep, samples)
        return float(np.mean(errors))

    def _advance(self, chain: Chain, overshoot: float) -> tuple[Sample, float]:
        try:
            chain.sweep(overshoot)
        except KeyboardInterrupt:  # it reaches the main thread only
            for other in self.chains:
                other.abandoned.set()
            raise
        predictions = self._likelihood.mean(chain.scores, chain.alpha**-0.5)
        return chain.sample(), rms(self.train.y - predictions, self.train.weights)

    def _validation_error(self) -> float:
        store = self.store
        if store.counted == 0:
            self.total = np.zeros(len(self.validation.y))
        self.total += sum(self._means(self.held, store.samples[store.counted :]))
        store.counted = len(store.samples)
        return rms(self.validation.y - self.total / store.counted, self.validation.weights)

    def _publish(self) -> None:
        self.samples_, self.priors_ = self.store.samples.copy(), self._priors(self.chains[0])

    def _parts(self, X: Any) -> list[tuple[sparse.csr_array, Any]]:
        """For each block, full-width rows, and which of them each row of X has (None: its own)."""
        encoder = self.encoder_
        if encoder is None:
            return [(self._scaling(feature_matrix(self, X)), None)]
        X = as_pairs(X)
        owned = zip((encoder.user_block_, encoder.item_block_), encoder.block_rows(X))
        return [*owned, (encoder.context_block(X), None)]

    def _learn_blocks(self, train: Rows, weights: np.ndarray) -> list[Block]:
        X = None if self._has_ids else feature_matrix(self, train.X, reset=True)
        width = len(self.encoder_.feature_names_) if X is None else X.shape[1]
        # A chain keeps a few rows for each feature, and a k × k matrix for each user and item.
        n_owners = 1 + (len(self.user_ids_) + len(self.item_ids_) if X is None else 0)
        self._check_memory(width, "features", self.n_chains * (3 + 0.6 * self.k * n_owners / width))
        if X is not None:  # an encoder has scaled its own
            self._scaling = scaling_for(X)
        self._layouts, blocks = [], []
        for rows, owners in self._parts(train.X):
            layout = Layout(
                rows if owners is None else rows[np.unique(owners)], self._labels(width)
            )
            self._layouts.append(layout)
            blocks.append(Block(layout(rows), layout.groups, owners, weights))
        return blocks

    def _labels(self, n_features: int) -> np.ndarray:
        if self.groups is None:
            return np.full(n_features, "all") if self.encoder_ is None else self.encoder_.groups_
        if self.encoder_ is not None:
            raise ValueError("The encoder supplies the groups. Leave groups=None.")
        if np.shape(self.groups) != (n_features,):
            raise ValueError(f"groups must be a list of {n_features} labels, one for each column.")
        return np.asarray(self.groups)

    def _collapsed(self, X: Any) -> sparse.csr_array:
        """The rows of X in the features of a `Sample`."""
        parts = [
            layout(rows) if owners is None else one_hot(owners, rows.shape[0])
            for layout, (rows, owners) in zip(self._layouts, self._parts(X))
        ]
        return sparse.hstack(parts, format="csr")

    def _scores(self, X: sparse.csr_array, samples: list[Sample]) -> Iterator[tuple[Any, float]]:
        rows = csr_arrays(X)
        return ((w0 + predict_rows(*rows, w, V), noise) for w0, w, V, noise in samples)

    def _means(self, X: sparse.csr_array, samples: list[Sample]) -> Iterator[np.ndarray]:
        return itertools.starmap(self._likelihood.mean, self._scores(X, samples))

    def _priors(self, chain: Chain) -> pd.DataFrame:
        variances = 1 / np.vstack([lam for _, lam in chain.priors.values()])
        table = {"w": variances[:, 0], "v": variances[:, 1:].sum(axis=1) / max(self.k, 1)}
        groups = pd.Index([label for layout in self._layouts for label in layout.labels])
        return pd.DataFrame(table, groups.rename("group")) ** 0.5

    def _cure(self) -> str:
        return "Look for extreme values in X, y and sample_weight"

    def _score_tables(
        self, users: pd.Index, context: Context, batches: list[slice]
    ) -> Iterator[np.ndarray]:
        """Averages of the samples' scores, each of which has a user's part and an item's part."""
        encoder, items = self.encoder_, self._item_slice()
        # A user's row for a sample: their own feature, no item, and the context.
        own = one_hot(encoder.side_rows("user", users), encoder.user_block_.shape[0])
        no_item = sparse.csr_array((len(users), encoder.item_block_.shape[0]))
        occasion = self._layouts[2](user_rows(encoder, users, context))
        X = sparse.hstack([own, no_item, occasion], format="csr", dtype=np.float32)
        for batch in batches:
            rows = X[batch]
            total = np.zeros((rows.shape[0], len(encoder.item_ids_)))
            for (offsets, noise), sample in zip(self._scores(rows, self.samples_), self.samples_):
                table = offsets[:, None] + (sample.w[items] + rows @ sample.V @ sample.V[items].T)
                total += self._likelihood.mean(table.ravel(), noise).reshape(table.shape)
            yield total / len(self.samples_)

    def _likeness(self) -> np.ndarray:
        """Some samples' vectors, end to end. Samples differ by rotations, so cannot be averaged."""
        items, few = self._item_slice(), self.samples_[:: len(self.samples_) // 32 + 1]
        vectors = np.hstack([sample.V[items, 1:] for sample in few], dtype=float)
        return vectors - vectors[: len(self.item_ids_)].mean(axis=0)

    def _item_slice(self) -> slice:
        first = self.encoder_.user_block_.shape[0]
        return slice(first, first + len(self.encoder_.item_ids_))


class Store:
    """The samples of evenly spaced sweeps after the burn-in, within a bound on their memory."""

    def __init__(self, burn_in: int, megabytes: float) -> None:
        self.first, self.megabytes, self.spacing = burn_in + 1, megabytes, 1
        self.samples: list[Sample] = []
        self.counted = 0  # for the caller's running total, and 0 whenever samples have gone

    def offer(self, sweep: int, samples: tuple[Sample, ...]) -> None:
        size = sum(sample.w.nbytes + sample.V.nbytes for sample in samples) / 1e6
        if size > self.megabytes:
            raise ValueError(f"One sweep's samples take {size:.3g} MB. Raise max_megabytes.")
        if sweep <= self.first:
            self.samples, self.counted = list(samples), 0
        elif (sweep - self.first) % self.spacing == 0:
            self.samples += samples
            if size * len(self.samples) / len(samples) > self.megabytes:
                self.samples = [s for n, s in enumerate(self.samples) if n // len(samples) % 2 == 0]
                self.spacing, self.counted = 2 * self.spacing, 0

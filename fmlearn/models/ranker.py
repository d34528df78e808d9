"""The factorization machine for ranking, trained on pairs of items (BPR; lesson 11).

A query is a user in a context. For an item i that they chose and an item i′ that they passed over,

    margin = ŷ(query + i) − ŷ(query + i′)        ℓ = log(1 + exp(−margin))

Whatever concerns the query alone cancels. With s for a row's sums Σ_j v_j x_j, that leaves

    margin = ŷ(i) − ŷ(i′) + s_query·(s_i − s_i′)
"""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from fmlearn.data import memory
from fmlearn.data.features import feature_matrix
from fmlearn.data.ids import as_pairs
from fmlearn.data.rows import Rows, checked_rows, n_rows
from fmlearn.models import defaults
from fmlearn.models.fm import FM, LOGIT, error, mean_loss, predict_row, predict_rows, step_row
from fmlearn.models.loops import batches, compiled, csr_arrays, group_by, in_parallel

BYTES_PER_VALUE = 48  # of a query's features, at the peak of setting up


@compiled
def sgd_epoch(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    queries: np.ndarray,
    chosen: np.ndarray,
    passed: np.ndarray,
    weights: np.ndarray,
    w: np.ndarray,
    V: np.ndarray,
    rates: np.ndarray,
    reg_w: np.ndarray,
    reg_v: np.ndarray,
) -> np.ndarray:
    """One step for each pair, in place. Returns each margin just before the step on it.

    `queries`, `chosen` and `passed` hold row numbers of the CSR matrix. A feature that both items
    have takes two steps, one after the other.
    """
    k, margins = V.shape[1], np.empty(len(queries), V.dtype)
    s_query, s_good, s_bad, gap = np.empty((4, k), V.dtype)
    for n in range(len(queries)):
        query = range(indptr[queries[n]], indptr[queries[n] + 1])
        good = range(indptr[chosen[n]], indptr[chosen[n] + 1])
        bad = range(indptr[passed[n]], indptr[passed[n] + 1])

        predict_row(query, indices, data, w, V, s_query)
        margin = predict_row(good, indices, data, w, V, s_good)
        margin -= predict_row(bad, indices, data, w, V, s_bad)
        for f in range(k):
            gap[f] = s_good[f] - s_bad[f]
            margin += s_query[f] * gap[f]
            s_good[f] += s_query[f]  # an item's features meet the query's too
            s_bad[f] += s_query[f]
        margins[n] = margin
        e = V.dtype.type(weights[n] * error(LOGIT, V.dtype.type(1), margin))

        # The items' features step as in any FM, one up and one down.
        step_row(good, indices, data, e, w, V, s_good, rates, reg_w, reg_v)
        step_row(bad, indices, data, -e, w, V, s_bad, rates, reg_w, reg_v)
        # For the query's, ∂margin/∂v_jf = x_j (s_i − s_i′)_f
        for a in query:
            j, x = indices[a], data[a]
            rate, reg = rates[j], reg_v[j]
            for f in range(k):
                V[j, f] += rate * (e * x * gap[f] - reg * V[j, f])
    return margins


@compiled
def draw_negatives(
    indptr: np.ndarray, seen: np.ndarray, slots: np.ndarray, n_items: int, uniform: np.ndarray
) -> np.ndarray:
    """For each of a user's items `seen[indptr[u] : indptr[u + 1]]`, one that is not among them.

    The draw for `seen[a]` goes to position `slots[a]`. A user's items are first swapped to the end
    of `pool`, so no draw is ever rejected. For a user who has every item the result means nothing.
    """
    pool = np.arange(n_items).astype(np.uint32)
    place, drawn = pool.copy(), np.empty(len(seen), np.uint32)
    for u in range(len(indptr) - 1):
        free = n_items
        for i in seen[indptr[u] : indptr[u + 1]]:
            if place[i] < free:  # or else the pair came twice
                free -= 1
                other, gap = pool[free], place[i]
                pool[gap], place[other] = other, gap
                pool[free], place[i] = i, free
        for a in range(indptr[u], indptr[u + 1]):
            drawn[slots[a]] = pool[int(uniform[a] * free)]
    return drawn


class Negatives:
    """Draws an item that the user does not have. `possible` marks the rows with one left."""

    def __init__(self, users: np.ndarray, items: np.ndarray, n_items: int) -> None:
        self.possible, self.n_items = np.ones(len(users), bool), n_items
        for u in np.flatnonzero(np.bincount(users) >= n_items):
            self.possible[users == u] = len(np.unique(items[users == u])) < n_items
        rows = np.arange(len(users), dtype=np.uint32)
        self.indptr, self.slots = group_by(users, rows, int(users.max(initial=0)) + 1)
        self.seen = items[self.slots]

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        uniform = rng.random(len(self.seen))
        return draw_negatives(self.indptr, self.seen, self.slots, self.n_items, uniform)


@dataclass(repr=False, eq=False)
class FMRanker(FM):
    """An FM that learns to score each user's own items above the others.

    Every row of the table is a positive. In each epoch it is paired with a new item that the user
    does not have, in the same context, and SGD lowers log(1 + exp(ŷ(negative) − ŷ(positive))).
    `fit` ignores y: leave out the rows that are no sign of liking, or pass `sample_weight`.

    `encoder=None` means `FeatureEncoder()`, and `learning_curve_` holds the mean loss. Under
    `standardize`, γ falls in a straight line from `learning_rate` to 0 over the epochs. The other
    settings and attributes are those of `FMRegressor`.
    """

    _: KW_ONLY
    learning_rate: float = 0.08
    init_scale: float = 0.03

    _has_ids = True

    def predict(self, X: Any) -> np.ndarray:
        """ŷ. Only its differences between items, for one user and context, mean anything."""
        return self._score(X)

    def _start(self, train: Rows, validation: Rows | None, rng: np.random.Generator) -> None:
        self._fit_encoder(train.X)
        self._check_memory(len(self.encoder_.feature_names_), "features")
        (users, items), n_items = self._look_up(train.X), len(self.item_ids_)
        weights = defaults.relative_weights(train, self.standardize)
        order, weights = defaults.visits(weights, rng, self.standardize)
        order = order[Negatives(users, items, n_items).possible[order]]
        self.negatives, self.rng = Negatives(users[order], items[order], n_items), rng
        self.chosen, self.passed = items[order].astype(np.uint32), self.negatives.draw(rng)
        self.weights = weights[order]

        # One matrix holds a row for each item, and then one for each query.
        query_rows, queries = self._queries(train.X, users)
        X = sparse.vstack([self.encoder_.item_block_[:n_items], query_rows], "csr")
        self.queries = (n_items + queries[order]).astype(np.uint32)
        self.scaling = self._scaling(X)
        X = self.scaling(X)
        self.indptr, self.indices, self.data = csr_arrays(X)

        def uses(rows: np.ndarray) -> np.ndarray:
            """How many steps each row of X is in, if those rows of the table are visited."""
            chosen = np.bincount(items[rows], minlength=n_items)
            asked = np.bincount(queries[rows], minlength=query_rows.shape[0])
            return np.append(chosen + chosen.mean(), asked)  # the mean is for being passed over

        use = defaults.feature_use(X, uses(np.flatnonzero(np.bincount(order))), uses(order))
        usual, n_steps = defaults.Settings(0.02, 0.3, 200), max(len(order), 1)
        self._start_parameters(np.zeros(X.shape[1]), use, n_steps, 0.0, usual, rng)
        self.batches = batches(n_steps, use.visits.sum() / n_steps * (self.k + 1))
        self.mean, self.scale, self.w0 = 0.0, 1.0, np.zeros(1)
        if validation is not None:
            self._start_validation(validation, users, items, rng)

    def _epoch(self) -> float:
        # Random negatives keep long steps jittering, so the steps shrink.
        done = len(self.errors["train"]) / self.n_epochs_ if self.standardize else 0
        steps = [
            partial(
                sgd_epoch,
                indptr=self.indptr,
                indices=self.indices,
                data=self.data,
                queries=self.queries[b],
                chosen=self.chosen[b],
                passed=self.passed[b],
                weights=self.weights[b],
                w=self.w,
                V=self.V,
                rates=self.rates * np.float32(1 - done),
                reg_w=self.penalty_w,
                reg_v=self.penalty_v,
            )
            for b in self.batches
        ]
        # Another core draws the next epoch's negatives meanwhile.
        first, self.passed = in_parallel([steps[0], partial(self.negatives.draw, self.rng)])
        margins = np.concatenate([first, *(step() for step in steps[1:])])
        # If every user has every item there are no pairs, and all the scores stay at zero.
        return mean_loss(LOGIT, 1, margins, self.weights) if len(margins) else np.log(2)

    def _validation_error(self) -> float:
        good, bad = (predict_rows(*side, self.w, self.V) for side in self.sides)
        return mean_loss(LOGIT, 1, good - bad, self.held_weights)

    def _queries(self, table: Any, users: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
        """The features of the queries, and the query of each row of the table."""
        user_rows = self.encoder_.user_block_[: len(self.user_ids_)]
        context = self.encoder_.context_block(table)
        if context.nnz == 0:
            return user_rows, users
        n_values = int(np.diff(user_rows.indptr)[users].sum(dtype=np.int64)) + context.nnz
        job = f"Writing out {n_values:,} feature values"
        memory.require(BYTES_PER_VALUE * n_values, job, "Leave out history, or time and context")
        return user_rows[users] + context, np.arange(len(users))

    def _start_validation(
        self, held: Rows, users: np.ndarray, items: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Pair each held-out row whose ids are in training with one fixed negative."""
        (u, i), n_items = self._look_up(held.X), len(self.item_ids_)
        known = (u >= 0) & (u < len(self.user_ids_)) & (i >= 0) & (i < n_items)
        negatives = Negatives(np.append(users, u[known]), np.append(items, i[known]), n_items)
        possible, passed = negatives.possible[len(users) :], negatives.draw(rng)[len(users) :]
        if not possible.any():
            raise ValueError("No validation row has a user and an item that are in training.")
        good, _, self.held_weights = held.where(known).where(possible)
        bad = good.assign(item=self.item_ids_[passed[possible]])
        self.sides = [csr_arrays(self.scaling(feature_matrix(self, side))) for side in (good, bad)]

    def _rows(self, X: Any, y: Any, sample_weight: Any = None) -> Rows:
        return checked_rows(as_pairs(X), np.ones(n_rows(X)), sample_weight)

    def _guesses_at_items(self) -> bool:
        return False  # having been passed over is evidence too

    def _is_worth_trying(self, train: Rows) -> bool:
        return False  # γ falls to 0 over the epochs, so a shorter run is no part of a longer one

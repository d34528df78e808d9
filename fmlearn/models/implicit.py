"""Matrix factorization of implicit feedback (Hu, Koren and Volinsky 2008; lesson 07).

Training lowers Σ c_ui (t_ui − p_u·q_i)² + λ(‖P‖² + ‖Q‖²) over all pairs. Most pairs have t = 0
and c = 1, so the Gram matrix stands in for them, and the loop is that of `als`:

    (QᵀQ + λI + Σ_i (c_ui − 1) q_i q_iᵀ) p_u = Σ_i c_ui q_i,   summed over the user's own items
"""

import copy
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from fmlearn.data.ids import as_pairs, look_up
from fmlearn.data.rows import Rows, checked_rows, n_rows
from fmlearn.data.settings import NOT_NEGATIVE, POSITIVE, whole
from fmlearn.models import als
from fmlearn.models.base import Model, learn_ids, random_factors
from fmlearn.models.loops import batches, in_parallel, padded
from fmlearn.models.recommend import Context, Side, refuse_context

RIVALS = 20  # random items that each validation item is compared with


@dataclass(repr=False, eq=False)
class ImplicitMF(Model):
    """Minimises Σ c_ui (t_ui − p_u·q_i)² + λ(‖P‖² + ‖Q‖²) over *all* pairs, by ALS.

    t_ui is 1 if the user has the item and 0 if not, and c_ui = 1 + α·count is the confidence.
    `y` holds the counts, and is 1 for each row if left out. The counts of a repeated pair add up,
    `sample_weight` multiplies them, and a count of 0 is the same as no row.

    Parameters
    ----------
    k, alpha, n_epochs
        The number of factors, α, and the number of sweeps.
    reg
        λ, applied once for each vector. None chooses it from the size of the table, and by trial.
    min_history
        A user with fewer items than this leans towards the average user, and so towards what is
        popular. None is found by trial along with `reg`, or else is 10.
    cg_steps
        Conjugate-gradient steps for each vector in a sweep; k of them solve its equations.
    init_scale
        The standard deviation of the random starting factors.
    standardize
        Divide the pairs' counts by their mean, so that the same α suits plays or seconds. False
        runs the paper's equations exactly, with no `min_history` unless you give one.
    early_stopping, validation_fraction, patience
        See `fit`.

    Attributes
    ----------
    P_, Q_, reg_, min_history_
        The factors, with rows in the order of `user_ids_` and `item_ids_`, and the settings used.
    learning_curve_
        `train` is the confidence-weighted RMSE over all pairs. `validation` is the share of items
        that outscore a known, held-out one, from a sample: 0 is perfect and 0.5 is chance.
    """

    k: int = 64
    _: KW_ONLY
    alpha: float = 2.0
    reg: float | None = None
    min_history: float | None = None
    n_epochs: int = 15
    cg_steps: int = 2
    init_scale: float = 0.1
    standardize: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    patience: int = 3
    random_state: Any = 0

    _rules: ClassVar = {
        "k": whole(1),
        "alpha": NOT_NEGATIVE,
        "min_history": NOT_NEGATIVE,
        "init_scale": POSITIVE,
    }

    def predict(self, X: Any) -> np.ndarray:
        """p_u·q_i. An unknown user has the average vector, and an unknown item scores 0."""
        self._check_can_predict(X)
        users, items = self._look_up(X)
        return _scores(users, items, self.P_, self.Q_, self._average)

    def fold_in(self, X: Any, y: Any = None) -> Self:
        """A copy that also knows X's users, who must be new. Unknown items are passed over."""
        check_is_fitted(self)
        rows = self._rows(X, y)
        grown, usable, users, items = als.newcomers(self, rows.X)
        counts = sparse.csr_array((rows.y[usable], (users, items)))
        half, P = self._half(counts), padded(np.zeros((counts.shape[0], self.k)))
        self._solve(half, P, padded(self.Q_), n_steps=3 * self.k)
        grown.P_ = np.vstack([self.P_, self._leaning(P, half, self._average)])
        return grown

    def _start(self, train: Rows, validation: Rows | None, rng: np.random.Generator) -> None:
        users, items = learn_ids(self, train.X)
        self._check_memory(len(self.user_ids_) + len(self.item_ids_) + self.k, "users and items")
        by_item = _by_item(users, items, train.y)
        self._alpha = self.alpha / by_item.data.mean() if self.standardize else self.alpha
        self.reg_, self.n_epochs_ = self.reg, self.n_epochs
        self.min_history_ = 10 * self.standardize if self.min_history is None else self.min_history
        if self.reg is None:
            self.reg_ = self._chance_level(by_item)
        self.by_user, self.by_item = self._half(by_item.T.tocsr()), self._half(by_item)
        self.extra = self._alpha * train.y.sum()  # Σ (c − 1)
        self.P = padded(random_factors(len(self.user_ids_), self.k, self.init_scale, rng))
        self.Q = padded(random_factors(len(self.item_ids_), self.k, self.init_scale, rng))
        if validation is not None:
            users, items = self._look_up(validation.X)
            self.held = users[items >= 0], items[items >= 0]
            self.rivals = rng.integers(len(self.Q), size=(RIVALS, len(self.held[0])))

    def _epoch(self) -> float:
        self._solve(self.by_user, self.P, self.Q, self.cg_steps)
        squares = self._solve(self.by_item, self.Q, self.P, self.cg_steps)
        squares += len(self.by_item.others) + self.extra  # Σ c·t², which the loop leaves out
        return math.sqrt(max(squares, 0) / (len(self.P) * len(self.Q) + self.extra))

    def _solve(self, half: als.Half, P: np.ndarray, Q: np.ndarray, n_steps: int) -> float:
        reg = np.full(P.shape, self.reg_, np.float32)
        return sum(in_parallel(half.jobs(P, Q, reg, n_steps, G=Q.T @ Q)))

    def _half(self, counts: sparse.csr_array) -> als.Half:
        extra = self._alpha * counts.data  # c − 1
        return als.Half(counts.indptr, counts.indices, weights=extra, targets=1 + extra)

    def _validation_error(self) -> float:
        (users, items), vectors = self.held, self._vectors()
        own = _scores(users, items, *vectors)
        leads = [np.sign(_scores(users, rival, *vectors) - own).sum() for rival in self.rivals]
        return (1 + sum(leads) / max(self.rivals.size, 1)) / 2

    def _publish(self) -> None:
        self.P_, self.Q_, self._average = self._vectors()

    def _vectors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        P, Q = self.P[:, : self.k].astype(float), self.Q[:, : self.k].astype(float)
        average = P.mean(axis=0)
        return self._leaning(P, self.by_user, average), Q, average

    def _leaning(self, P: np.ndarray, half: als.Half, average: np.ndarray) -> np.ndarray:
        """The average user weighs as much as a user's own vector at half of `min_history`."""
        weight = np.maximum(self.min_history_ / np.diff(half.indptr) - 1, 0)[:, None] ** 2
        return (P[:, : self.k] + weight * average) / (1 + weight)

    def _settings_to_try(self, train: Rows) -> list[dict[str, Any]]:
        """From lists that are nearly the same for everyone to lists that are most personal."""
        if self.reg is not None:
            return []
        chance = self._chance_level(_by_item(*learn_ids(self, train.X), train.y))
        ladder: list[tuple[int, float]] = [(4, 25), (2, 25), (1, 25), (1, 10), (1, 0)]
        if self.min_history is not None:
            ladder = [(times, self.min_history) for times in (4, 2, 1)]
        return [{"reg": times * chance, "min_history": n, "n_epochs": 4} for times, n in ladder]

    def _judge(self, settings: dict[str, Any], train: Rows, held: Rows) -> float:
        """The share of some users' held-out rows that their lists of ten miss."""
        trial = copy.copy(self).set_params(**settings).fit(train.X, train.y)
        users = trial.user_ids_[:1000]
        wanted = held.X[held.X["user"].isin(users)][["user", "item"]]
        return 1 - len(trial.recommend(users).merge(wanted)) / max(len(wanted), 1)

    def _chance_level(self, counts: sparse.csr_array) -> float:
        """A λ that removes most of what chance alone would show.

        λ removes every pattern weaker than itself, and the strongest in a random table is about
        √(pairs per user) + √(pairs per item), or less if the table is nearly full.
        """
        filled = counts.nnz / math.prod(counts.shape)
        chance = sum(math.sqrt(counts.nnz / n) for n in counts.shape) * math.sqrt(1 - filled)
        extra = self.alpha * (1 if self.standardize else counts.data.mean())  # the mean of c − 1
        return 0.5 * chance * (1 + extra) / (1 + filled * extra)

    def _rows(self, X: Any, y: Any, sample_weight: Any = None) -> Rows:
        counts = np.ones(n_rows(X)) if y is None else y
        X, counts, weights = checked_rows(as_pairs(X), counts, sample_weight)
        rows = Rows(X, counts if weights is None else counts * weights)
        if counts.min() < 0 or rows.y.max() == 0:
            raise ValueError("y holds counts: it must not be negative, nor zero in every row.")
        return rows if rows.y.all() else rows.where(rows.y > 0)

    def _cure(self) -> str:
        return "Lower alpha" + ("" if self.standardize else ", or set standardize=True")

    def _user_side(self, users: pd.Index, context: Context) -> Side:
        refuse_context(context, used=[])
        u = look_up(self.user_ids_, users)
        return np.zeros(len(u)), np.where(u[:, None] >= 0, self.P_[u], self._average)

    def _item_side(self, context: Context) -> Side:
        return np.zeros(len(self.Q_)), self.Q_


def _by_item(users: np.ndarray, items: np.ndarray, counts: np.ndarray) -> sparse.csr_array:
    """A row for each item. The counts of a repeated pair are added up."""
    return sparse.csr_array((counts, (items, users)))


def _scores(
    users: np.ndarray, items: np.ndarray, P: np.ndarray, Q: np.ndarray, average: np.ndarray
) -> np.ndarray:
    """p·q for each pair. An unknown id is -1: such a user is `average`, and such an item 0."""
    scores = np.empty(len(users))
    for b in batches(len(users), 100 * P.shape[1]):
        vectors = np.where(users[b, None] >= 0, P[users[b]], average)
        scores[b] = np.vecdot(vectors, Q[items[b]])
    return scores * (items >= 0)

"""Matrix factorization (Koren, Bell and Volinsky 2009; lessons 03 to 05).

    r̂_ui = μ + b_u + b_i + p_u·q_i                                               (equation 4)

Training lowers ½ Σ [c·e² + λ(‖p_u‖² + ‖q_i‖² + b_u² + b_i²)], summed over the ratings, where
e = r − r̂ and c is a rating's weight (equations 5 and 8).

`fit`, in `base`, calls `MF._start` once and then `MF._epoch` for each epoch, which calls the loop.
"""

import math
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from fmlearn.data.ids import as_pairs, column, look_up
from fmlearn.data.rows import Rows
from fmlearn.data.settings import NOT_NEGATIVE, SWITCH, one_of, require
from fmlearn.models import als, defaults
from fmlearn.models.base import Model, learn_ids, random_factors, rms
from fmlearn.models.loops import compiled, in_parallel, padded, rounds
from fmlearn.models.recommend import Context, Side, refuse_context

# SGD stops well short of the minimum, which guards against overfitting. ALS has only the penalty
# for that, so it tries several.
USUAL = {"sgd": defaults.Settings(0.055, 1.0, 50), "als": defaults.Settings(0.12, 1.0, 15)}
ALS_REGS = (0.12, 0.08, 0.055, 0.04, 0.028, 0.016, 0.005)


@compiled
def sgd_epoch(
    users: np.ndarray,
    items: np.ndarray,
    ratings: np.ndarray,
    weights: np.ndarray,
    b_user: np.ndarray,
    b_item: np.ndarray,
    P: np.ndarray,
    Q: np.ndarray,
    rate: np.float32,
    bias_rate: np.float32,
    reg_p: np.ndarray,
    reg_q: np.ndarray,
    reg_b_user: np.ndarray,
    reg_b_item: np.ndarray,
) -> float:
    """One step for each rating, in place. Returns the sum of the squared errors on the way.

    `ratings` have had μ taken off. In the paper every entry of the four `reg` arrays is λ.
    """
    k, squares = P.shape[1], 0.0
    for n in range(len(ratings)):
        u, i = users[n], items[n]

        # Equation 4: r̂ − μ = b_u + b_i + p_u·q_i
        prediction = b_user[u] + b_item[i]
        for f in range(k):
            prediction += P[u, f] * Q[i, f]

        # e is −∂ℓ/∂r̂ for the loss ℓ = ½(r − r̂)². For another loss, change this one line.
        e = ratings[n] - prediction
        e *= weights[n]
        squares += weights[n] * (ratings[n] - prediction) ** 2

        # b ← b + γ(e − λb)
        b_user[u] += bias_rate * (e - reg_b_user[u] * b_user[u])
        b_item[i] += bias_rate * (e - reg_b_item[i] * b_item[i])

        # p ← p + γ(e·q − λp) and q ← q + γ(e·p − λq), both from the old values
        reg_u, reg_i = reg_p[u], reg_q[i]
        for f in range(k):
            p, q = P[u, f], Q[i, f]
            P[u, f] += rate * (e * q - reg_u * p)
            Q[i, f] += rate * (e * p - reg_i * q)
    return squares


@compiled
def predict_pairs(
    users: np.ndarray,
    items: np.ndarray,
    b_user: np.ndarray,
    b_item: np.ndarray,
    P: np.ndarray,
    Q: np.ndarray,
) -> np.ndarray:
    """r̂ − μ for each pair. An unknown id is -1, and its terms are left out."""
    predictions = np.zeros(len(users))
    for n in range(len(users)):
        u, i = users[n], items[n]
        if u >= 0:
            predictions[n] += b_user[u]
        if i >= 0:
            predictions[n] += b_item[i]
        if u >= 0 and i >= 0:
            for f in range(P.shape[1]):
                predictions[n] += P[u, f] * Q[i, f]
    return predictions


@dataclass(repr=False, eq=False)
class MF(RegressorMixin, Model):
    """r̂_ui = μ + b_u + b_i + p_u·q_i, fitted to the observed ratings.

    X has `user` and `item` columns with ids of any type. A pair that was rated twice counts twice.
    `sample_weight` is the confidence of equation 8: it multiplies a rating's squared error.

    Parameters
    ----------
    k
        The number of factors; 0 leaves only the biases.
    reg, prior
        A vector with n ratings pays the penalty `reg`·n + `prior`, under either solver. `reg` is
        the paper's λ, and `prior` holds back the vectors with few ratings.
    learning_rate, n_epochs
        γ, and the number of passes over the ratings.
    solver, cg_steps
        "sgd" or "als". ALS has no γ. It takes `cg_steps` conjugate-gradient steps on each vector's
        normal equations in a sweep, and one more for its bias; k steps solve them.
    biases
        False gives the plain model p_u·q_i.
    init_scale
        The standard deviation of the random starting factors.
    standardize
        Make the same settings suit any table (see `defaults`): train on ratings divided by their
        standard deviation, start the biases at their damped means and penalise them by that
        damping, and choose the settings left as None. False runs the paper's equations exactly.
        Results are in the caller's units.
    early_stopping, validation_fraction, patience
        See `fit`.

    Attributes
    ----------
    mu_, b_user_, b_item_, P_, Q_
        The parameters, with rows in the order of `user_ids_` and `item_ids_`.
    reg_, prior_, n_epochs_, damping_
        The settings used, and the damping of the users' and of the items' biases.
    learning_curve_
        RMSE by epoch. SGD takes the `train` error of a rating just before the step on it.
    """

    k: int = 64
    _: KW_ONLY
    reg: float | None = None
    prior: float | None = None
    learning_rate: float = 0.01
    n_epochs: int | None = None
    solver: str = "sgd"
    cg_steps: int = 3
    biases: bool = True
    init_scale: float = 0.01
    standardize: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    patience: int = 10
    random_state: Any = 0

    _rules: ClassVar = {"biases": SWITCH, "solver": one_of("sgd", "als")}

    def predict(self, X: Any) -> np.ndarray:
        """Equation 4, unclipped. A pair with an unknown id gets the mean and the biases known."""
        self._check_can_predict(X)
        users, items = self._look_up(X)
        terms = predict_pairs(users, items, self.b_user_, self.b_item_, self.P_, self.Q_)
        return self._level(users, items) + terms

    def fold_in(
        self, X: Any, y: Any = None, sample_weight: Any = None, min_penalty: float = 3.0
    ) -> Self:
        """A copy that also knows X's users, who must be new: half a sweep of ALS, for them alone.

        `y` is X's `rating` column unless given. Unknown items are passed over. λ·n_u is too weak
        for a handful of ratings, so a penalty is raised to `min_penalty` where it falls short.
        """
        check_is_fitted(self)
        require("min_penalty", min_penalty, NOT_NEGATIVE)
        rows = self._rows(X, column(X, "rating") if y is None else y, sample_weight)
        grown, usable, users, items = als.newcomers(self, X)
        weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights / self._weight_unit
        scale, k, counts = self._scale, self.k, np.bincount(users)
        half = als.Half.of(users, items, weights[usable], (rows.y[usable] - self.mu_) / scale)
        P, Q = self._with_biases(
            np.zeros(len(counts)),
            self.b_item_ / scale,
            np.zeros((len(counts), k)),
            self.Q_ / scale**0.5,
        )
        reg = np.maximum(self._als_penalties(counts, "user", P), np.float32(min_penalty))
        in_parallel(half.jobs(P, Q, reg, n_steps=3 * k + 1, held=k + 1))
        grown.b_user_ = np.append(self.b_user_, scale * P[:, k])
        grown.P_ = np.vstack([self.P_, scale**0.5 * P[:, :k]])
        return grown

    def _start(self, train: Rows, validation: Rows | None, rng: np.random.Generator) -> None:
        if self.k == 0 and not self.biases:
            raise ValueError("With k=0 and biases=False there is nothing to learn.")
        users, items = learn_ids(self, as_pairs(train.X))
        n_user, n_item = np.diff(self._seen[0]), np.bincount(items)
        self._check_memory(len(n_user) + len(n_item), "users and items")
        self._mean, spread = train.mean_and_spread()
        self.mu_ = self._mean if self.biases else 0.0
        # Without biases the factors carry the mean too, and must not have to grow huge for it.
        self._scale = max(spread, abs(self._mean - self.mu_) / 4) if self.standardize else 1.0
        self._weight_unit = 1.0
        if self.standardize and train.weights is not None:
            self._weight_unit = train.weights.mean()
        ratings = ((train.y - self.mu_) / self._scale).astype(np.float32)
        weights = defaults.relative_weights(train, self.standardize)

        self.b_user, self.b_item = (np.zeros(len(n), np.float32) for n in (n_user, n_item))
        self.P = padded(random_factors(len(n_user), self.k, self.init_scale, rng))
        self.Q = padded(random_factors(len(n_item), self.k, self.init_scale, rng))
        self.damping_ = {}
        if self.standardize and self.biases:
            start = defaults.damped_means(users, items, ratings, weights)
            self.b_user[:], self.b_item[:] = start.b_user, start.b_item
            self.damping_ = {"user": start.damping_user, "item": start.damping_item}
        self.reg_, self.prior_, self.n_epochs_ = defaults.fill_in(self, USUAL[self.solver])

        if self.solver == "sgd":
            order, weights = defaults.visits(weights, rng, self.standardize)
            self._start_sgd(users, items, ratings, order, weights)
        else:
            self._start_als(users, items, ratings, weights)
        if validation is not None:
            self.validation, self.held = validation, self._look_up(validation.X)
            self.held_level = self._level(*self.held)

    def _epoch(self) -> float:
        if self.solver == "als":
            n_steps = self.cg_steps + bool(self.biases)
            P, Q = self.wide
            in_parallel(self.by_user.jobs(P, Q, self.reg_p, n_steps, held=self.k + 1))
            parts = in_parallel(self.by_item.jobs(Q, P, self.reg_q, n_steps, held=self.k))
            return self._scale * math.sqrt(max(self.squares + sum(parts), 0) / self.weight)

        steps = partial(
            sgd_epoch,
            b_user=self.b_user,
            b_item=self.b_item,
            P=self.P,
            Q=self.Q,
            rate=np.float32(self.learning_rate),
            bias_rate=np.float32(self.learning_rate if self.biases else 0),
            reg_p=self.reg_p,
            reg_q=self.reg_q,
            reg_b_user=self.reg_b_user,
            reg_b_item=self.reg_b_item,
        )
        squares = 0.0
        for blocks in self.rounds:
            jobs = [
                partial(steps, self.users[b], self.items[b], self.ratings[b], self.weights[b])
                for b in blocks
            ]
            squares += sum(in_parallel(jobs))
        return self._scale * math.sqrt(squares / self.weight)

    def _validation_error(self) -> float:
        users, items = self.held
        terms = predict_pairs(users, items, self.b_user, self.b_item, self.P, self.Q)
        predictions = self.held_level + self._scale * terms
        return rms(self.validation.y - predictions, self.validation.weights)

    def _publish(self) -> None:
        self.b_user_ = np.multiply(self.b_user, self._scale, dtype=float)
        self.b_item_ = np.multiply(self.b_item, self._scale, dtype=float)
        self.P_ = np.multiply(self.P[:, : self.k], self._scale**0.5, dtype=float)
        self.Q_ = np.multiply(self.Q[:, : self.k], self._scale**0.5, dtype=float)

    def _penalties(self, counts: np.ndarray, side: str) -> tuple[np.ndarray, np.ndarray]:
        """What each user's or item's vector, and its bias, pay in one epoch."""
        vector = self.reg_ * counts + self.prior_
        return vector, np.full(len(counts), self.damping_[side]) if self.damping_ else vector

    def _start_sgd(
        self,
        users: np.ndarray,
        items: np.ndarray,
        ratings: np.ndarray,
        order: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        self.reg_p, self.reg_b_user = self._per_visit(users, order, "user")
        self.reg_q, self.reg_b_item = self._per_visit(items, order, "item")
        self.rounds = rounds(order, users, items, self.k)
        self.users, self.items = users[order], items[order]
        self.ratings, self.weights = ratings[order], weights[order]
        self.weight = self.weights.sum(dtype=float)

    def _per_visit(self, rated: np.ndarray, order: np.ndarray, side: str) -> list[np.ndarray]:
        counts = np.bincount(rated)
        n_visits = counts if len(order) == len(rated) else np.bincount(rated[order])
        due = self._penalties(counts, side)
        return [defaults.per_visit(penalty, n_visits, self.learning_rate) for penalty in due]

    def _start_als(
        self, users: np.ndarray, items: np.ndarray, ratings: np.ndarray, weights: np.ndarray
    ) -> None:
        k = self.k
        P, Q = self.wide = self._with_biases(self.b_user, self.b_item, self.P, self.Q)
        self.P, self.b_user, self.Q, self.b_item = P[:, :k], P[:, k], Q[:, :k], Q[:, k + 1]
        self.by_user = als.Half.of(users, items, weights, ratings)
        self.by_item = als.Half.of(items, users, weights, ratings)
        self.reg_p = self._als_penalties(np.diff(self.by_user.indptr), "user", P)
        self.reg_q = self._als_penalties(np.diff(self.by_item.indptr), "item", Q)
        self.weight = weights.sum(dtype=float)
        self.squares = np.sum(weights * ratings**2, dtype=float)  # which the loop leaves out

    def _with_biases(
        self, b_user: np.ndarray, b_item: np.ndarray, P: np.ndarray, Q: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A bias is a factor whose partner is held at 1: r̂ − μ = (p, b_u, 1)·(q, 1, b_i)."""
        one = float(self.biases)
        P = np.column_stack([P[:, : self.k], b_user, np.full(len(P), one)])
        Q = np.column_stack([Q[:, : self.k], np.full(len(Q), one), b_item])
        return padded(P), padded(Q)

    def _als_penalties(self, counts: np.ndarray, side: str, wide: np.ndarray) -> np.ndarray:
        vector, bias = self._penalties(counts, side)
        reg = np.empty(wide.shape, np.float32)
        reg[:, : self.k], reg[:, self.k :] = vector[:, None], bias[:, None]
        return reg

    def _level(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """μ. Without biases that is 0, but a pair with an unknown id still gets the mean."""
        return np.where(np.minimum(users, items) < 0, self._mean, self.mu_)

    def _is_worth_trying(self, train: Rows) -> bool:
        return self.solver == "sgd" and self.k > 0 and super()._is_worth_trying(train)

    def _settings_to_try(self, train: Rows) -> list[dict[str, Any]]:
        if self.solver == "sgd" or self.reg is not None or self.k == 0:
            return []
        priors = [100 * reg if self.prior is None else self.prior for reg in ALS_REGS]
        return [{"reg": reg, "prior": prior, "n_epochs": 8} for reg, prior in zip(ALS_REGS, priors)]

    def _cure(self) -> str:
        return super()._cure() if self.solver == "sgd" else "Raise reg, with standardize=True"

    def _user_side(self, users: pd.Index, context: Context) -> Side:
        refuse_context(context, used=[])
        u = look_up(self.user_ids_, users)
        return np.where(u >= 0, self.mu_ + self.b_user_[u], self._mean), self.P_[u] * (u >= 0)[
            :, None
        ]

    def _item_side(self, context: Context) -> Side:
        return self.b_item_, self.Q_

"""Matrix factorization with history, attributes and time (Koren et al., equations 6 and 7).

    r̂ = μ + (b_i + b_i,period) + (b_u + τ·d_u + b_u,day) + q_i·(p_u + m_u + τ·a_u)

m_u = Σ_j h_uj y_j is the part of a taste that users share: h is 1/√|N(u)| for each item that the
user rated, and 1 for each of their attributes. τ is the time, from the middle of the user's
ratings. Lesson 06 derives the model.
"""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin

from fmlearn.data.encoder import FeatureEncoder
from fmlearn.data.ids import as_pairs, look_up
from fmlearn.data.rows import Rows
from fmlearn.data.settings import NOT_NEGATIVE, SWITCH, Rule, whole
from fmlearn.data.timeline import Timeline
from fmlearn.data.times import DAY, seconds
from fmlearn.models import defaults
from fmlearn.models.base import Model, learn_ids, random_factors, rms
from fmlearn.models.loops import batches, compiled, csr_arrays, inlined, padded
from fmlearn.models.recommend import Context, Side, refuse_context

TIME_TERMS = ("item_bias", "user_bias", "user_factors")
USUAL = defaults.Settings(reg=0.06, prior=0.3, n_epochs=50)


class Terms(NamedTuple):
    """Something for each term of the equation: its parameters, its γ or its λ.

    A table of parameters ends in a row of zeros for what is unknown, which the number -1 picks.
    """

    b_user: Any
    b_item: Any
    b_period: Any
    b_day: Any
    b_drift: Any
    P: Any
    A: Any
    Q: Any


class Places(NamedTuple):
    """Each rating's rows in the tables of parameters, and its τ."""

    user: np.ndarray
    item: np.ndarray
    period: np.ndarray
    day: np.ndarray
    tau: np.ndarray


@inlined
def predict_one(n: int, at: Places, theta: Terms, M: np.ndarray) -> float:
    """r̂ − μ for rating n."""
    u, i, tau = at.user[n], at.item[n], at.tau[n]
    prediction = theta.b_item[i] + theta.b_period[at.period[n]]
    prediction += theta.b_user[u] + tau * theta.b_drift[u] + theta.b_day[at.day[n]]
    for f in range(M.shape[1]):
        prediction += theta.Q[i, f] * (theta.P[u, f] + M[u, f] + tau * theta.A[u, f])
    return prediction


@compiled
def predict_all(at: Places, theta: Terms, M: np.ndarray) -> np.ndarray:
    return np.array([predict_one(n, at, theta, M) for n in range(len(at.user))], np.float64)


@compiled
def sgd_epoch(
    at: Places,
    ratings: np.ndarray,
    weights: np.ndarray,
    theta: Terms,
    M: np.ndarray,
    rate: Terms,
    reg: Terms,
) -> float:
    """One step for each rating, in place, with M held still. Returns the sum of squared errors.

    Every update is θ ← θ + γ(e·∂r̂/∂θ − λθ). A γ of 0 leaves a term out.
    """
    b_user, b_item, b_period, b_day, b_drift, P, A, Q = theta
    squares = 0.0
    for n in range(len(ratings)):
        u, i, period, day, tau = at.user[n], at.item[n], at.period[n], at.day[n], at.tau[n]
        error = ratings[n] - predict_one(n, at, theta, M)
        e = weights[n] * error
        squares += e * error
        b_user[u] += rate.b_user * (e - reg.b_user[u] * b_user[u])
        b_item[i] += rate.b_item * (e - reg.b_item[i] * b_item[i])
        b_period[period] += rate.b_period * (e - reg.b_period[period] * b_period[period])
        b_day[day] += rate.b_day * (e - reg.b_day[day] * b_day[day])
        b_drift[u] += rate.b_drift * (e * tau - reg.b_drift[u] * b_drift[u])
        reg_p, reg_a, reg_q = reg.P[u], reg.A[u], reg.Q[i]
        for f in range(M.shape[1]):
            p, a, q = P[u, f], A[u, f], Q[i, f]
            P[u, f] = p + rate.P * (e * q - reg_p * p)
            A[u, f] = a + rate.A * (e * tau * q - reg_a * a)
            Q[i, f] = q + rate.Q * (e * (p + M[u, f] + tau * a) - reg_q * q)
    return squares


@compiled
def share_out(
    indptr: np.ndarray,
    users: np.ndarray,
    h: np.ndarray,
    reg_y: np.ndarray,
    Y: np.ndarray,
    reg_p: np.ndarray,
    P: np.ndarray,
    M: np.ndarray,
) -> None:
    """Let each y_j take over what the p_u of its users have in common.

    Adding d to y_j and taking h_uj·d from each p_u changes no prediction, so the best d is the one
    that makes Σ_u reg_p[u]·‖p_u‖² + reg_y[j]·‖y_j‖² least. It needs no learning rate, and the
    visits cost O(k) a rating, where a gradient step on every y_j costs O(k·|N(u)|) a rating.
    """
    k = P.shape[1]
    d = np.empty(k, P.dtype)
    for j in range(len(Y)):
        curvature = reg_y[j]
        for f in range(k):
            d[f] = -reg_y[j] * Y[j, f]
        for a in range(indptr[j], indptr[j + 1]):
            u = users[a]
            weight = reg_p[u] * h[a]
            curvature += weight * h[a]
            for f in range(k):
                d[f] += weight * P[u, f]
        for f in range(k):
            d[f] = d[f] / curvature if curvature > 0 else 0
            Y[j, f] += d[f]
        for a in range(indptr[j], indptr[j + 1]):
            u, h_uj = users[a], h[a]
            for f in range(k):
                P[u, f] -= h_uj * d[f]
                M[u, f] += h_uj * d[f]


@dataclass(repr=False, eq=False)
class SVDpp(RegressorMixin, Model):
    """`MF` with what a user rated, who they are and when: the equation at the top of this file.

    A repeated pair counts twice as a rating, and once in the history N(u).

    Parameters
    ----------
    history
        Whether to use N(u).
    users
        A table of attributes, read as by `FeatureEncoder`. It may list users with no ratings.
    time
        True, False, or some of "item_bias", "user_bias" and "user_factors". X then needs a
        `timestamp` column.
    n_periods
        The number of equal periods that the training dates are cut into, for b_i(t).
    reg, prior
        The penalty on q_i, and on b_u and b_i, as in `MF`.
    reg_user
        λ for p_u, for each rating. None is 0.2 with history, which carries most of a taste, and
        `reg` without.
    min_penalty
        The least total penalty on a p_u, so that a user with few ratings leans on what is shared.
    reg_history, reg_attributes, reg_period, reg_time
        λ, applied once in all: for each y_j; y_a; b_{i,period}; and b_{u,day}, d_u and a_u.
    k, learning_rate, n_epochs, init_scale, standardize
        As in `MF`. With history or attributes, p_u takes steps of twice the learning rate.
    early_stopping, validation_fraction, patience
        See `fit`.

    Attributes
    ----------
    mu_, b_user_, b_item_, b_period_, b_day_, b_drift_, P_, A_, Q_, M_
        The parameters, and in `M_` each user's sum of y. Each ends in a row of zeros for what is
        unknown. Users are in the order of `user_ids_` and items in that of `item_ids_`.
    Y_, feature_names_
        The vectors y, and the attribute or item that each stands for.
    timeline_
        Finds a rating's rows of `b_period_` and `b_day_`, and its τ. None without `time`.
    learning_curve_
        RMSE by epoch. The `train` error of a rating is taken just before the step on it.
    """

    k: int = 64
    _: KW_ONLY
    history: bool = True
    users: pd.DataFrame | None = None
    time: Any = False
    n_periods: int = 10
    reg: float | None = None
    prior: float | None = None
    reg_user: float | None = None
    min_penalty: float = 3.0
    reg_history: float = 35.0
    reg_attributes: float = 300.0
    reg_period: float = 100.0
    reg_time: float = 10.0
    learning_rate: float = 0.008
    n_epochs: int | None = None
    init_scale: float = 0.03
    standardize: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    patience: int = 10
    random_state: Any = 0

    _rules: ClassVar = {
        "history": SWITCH,
        "time": Rule(f"True, False or some of {TIME_TERMS}", lambda v: _time_terms(v) is not None),
        "n_periods": whole(1),
        **dict.fromkeys(["reg_user", "min_penalty", "reg_period", "reg_time"], NOT_NEGATIVE),
        **dict.fromkeys(["reg_history", "reg_attributes"], NOT_NEGATIVE),
    }

    def predict(self, X: Any) -> np.ndarray:
        """The equation, unclipped, without the terms of an unknown user, item or day."""
        self._check_can_predict(X)
        theta = Terms(*(getattr(self, f"{name}_") for name in Terms._fields))
        return self.mu_ + predict_all(self._places(X), theta, self.M_)

    def _start(self, train: Rows, validation: Rows | None, rng: np.random.Generator) -> None:
        X, terms = as_pairs(train.X), _time_terms(self.time) or set()
        users, items = learn_ids(self, X)
        self._check_memory(len(self.user_ids_) + len(self.item_ids_), "users and items", copies=3)
        self._start_history(X)
        self.timeline_ = Timeline(users, items, seconds(X), self.n_periods) if terms else None
        self.reg_, self.prior_, self.n_epochs_ = defaults.fill_in(self, USUAL)
        self.mu_, spread = train.mean_and_spread()
        self.scale = spread if self.standardize else 1.0
        ratings = ((train.y - self.mu_) / self.scale).astype(np.float32)
        weights = defaults.relative_weights(train, self.standardize)

        n_users, n_items, self.n_raters = len(self.user_ids_), len(self.item_ids_), users.max() + 1
        n_slots = self.timeline_.sizes if self.timeline_ else (0, 0)
        biases = [np.zeros(n + 1, np.float32) for n in (n_users, n_items, *n_slots, n_users)]
        P, A, self.M, Q = (padded(np.zeros((n + 1, self.k))) for n in [n_users] * 3 + [n_items])
        for vectors, n in (P, self.n_raters), (Q, n_items):
            vectors[:n, : self.k] = random_factors(n, self.k, self.init_scale, rng)
        self.theta, self.damping_ = Terms._make([*biases, P, A, Q]), {}
        if self.standardize:
            start = defaults.damped_means(users, items, ratings, weights)
            self.theta.b_user[: self.n_raters], self.theta.b_item[:-1] = start.b_user, start.b_item
            self.damping_ = {"user": start.damping_user, "item": start.damping_item}

        order, weights = defaults.visits(weights, rng, self.standardize)
        self.at = Places(*(part[order] for part in self._places(X)))
        self.ratings, self.weights = ratings[order], weights[order]
        self._start_steps(np.bincount(users, minlength=n_users), np.bincount(items), terms)
        if validation is not None:
            self.validation, self.held = validation, self._places(validation.X)

    def _epoch(self) -> float:
        theta, squares = self.theta, 0.0
        for b in batches(len(self.ratings), 3 * (self.k + 1)):
            squares += sgd_epoch(
                at=Places(*(part[b] for part in self.at)),
                ratings=self.ratings[b],
                weights=self.weights[b],
                theta=theta,
                M=self.M,
                rate=self.rates,
                reg=self.regs,
            )
        indptr, users, h = self.H
        for b in batches(len(self.Y), 3 * self.k * len(h) / max(len(self.Y), 1)):
            columns = indptr[b.start : b.stop + 1]
            share_out(columns, users, h, self.reg_y[b], self.Y[b], self.reg_p, theta.P, self.M)
        theta.P[self.n_raters :] = 0  # with no ratings, there is no prediction to keep
        return self.scale * math.sqrt(squares / self.weights.sum(dtype=float))

    def _validation_error(self) -> float:
        predictions = self.mu_ + self.scale * predict_all(self.held, self.theta, self.M)
        return rms(self.validation.y - predictions, self.validation.weights)

    def _publish(self) -> None:
        for name, values in (self.theta._asdict() | {"M": self.M, "Y": self.Y}).items():
            if values.ndim == 1:
                setattr(self, f"{name}_", self.scale * values.astype(float))
            else:
                setattr(self, f"{name}_", self.scale**0.5 * values[:, : self.k].astype(float))

    def _start_history(self, X: pd.DataFrame) -> None:
        """Each user's h_uj, by columns, and each y_j with its λ. Adds users who rated nothing."""
        encoder = FeatureEncoder(self.users, history="user" if self.history else None).fit(X)
        first = len(self.user_ids_) + len(self.item_ids_)  # the one-hot ids come before it
        indptr, seen = self._seen
        self._seen = np.pad(indptr, (0, len(encoder.user_ids_) + 1 - len(indptr)), "edge"), seen
        self.user_ids_, self.feature_names_ = encoder.user_ids_, encoder.feature_names_[first:]
        is_history = encoder.groups_[first:] == "user history"
        self.reg_y = np.where(is_history, self.reg_history, self.reg_attributes).astype(np.float32)
        self.H = csr_arrays(encoder.user_block_[:-1, first:].T.tocsr())
        self.Y = padded(np.zeros((len(self.reg_y), self.k)))

    def _start_steps(self, n_user: np.ndarray, n_item: np.ndarray, terms: set[str]) -> None:
        """Each term's γ, and each parameter's λ for one visit."""
        period, day, drift = (term in terms for term in TIME_TERMS)
        paces = Terms(1, 1, period, day, day, P=2 if len(self.Y) else 1, A=drift, Q=1)
        self.rates = Terms(*(np.float32(pace * self.learning_rate) for pace in paces))

        reg_user = (0.2 if self.history else self.reg_) if self.reg_user is None else self.reg_user
        self.reg_p = np.maximum(
            reg_user * n_user, self.min_penalty * (n_user > 0), dtype=np.float32
        )
        at, n = self.at, self.n_raters
        due = Terms(
            b_user=(self.damping_.get("user", self.reg_ * n_user[:n]), at.user),
            b_item=(self.damping_.get("item", self.reg_ * n_item), at.item),
            b_period=(self.reg_period, at.period.clip(min=0)),
            b_day=(self.reg_time, at.day.clip(min=0)),
            b_drift=(self.reg_time, at.user),
            P=(self.reg_p[:n], at.user),
            A=(self.reg_time, at.user),
            Q=(self.reg_ * n_item + self.prior_, at.item),
        )
        fastest = 2 * self.learning_rate
        self.regs = Terms(*(defaults.per_visit(reg, np.bincount(at), fastest) for reg, at in due))

    def _places(self, X: Any) -> Places:
        users, items = (numbers.astype(np.int32) for numbers in self._look_up(X))
        if self.timeline_ is None:
            nowhere = np.full(len(users), -1, np.int32)
            return Places(users, items, nowhere, nowhere, np.zeros(len(users), np.float32))
        times = seconds(as_pairs(X))
        periods = self.timeline_.periods(items, times)
        return Places(users, items, periods, *self.timeline_.days_and_taus(users, times))

    def _user_side(self, users: pd.Index, context: Context) -> Side:
        refuse_context(context, used=["timestamp"] if self.timeline_ else [])
        u = look_up(self.user_ids_, users)
        days, taus = np.full(len(u), -1), np.zeros(len(u))
        if self.timeline_:
            days, taus = self.timeline_.days_and_taus(u, _moment(self.timeline_, context))
        b_user = self.mu_ + self.b_user_[u] + taus * self.b_drift_[u] + self.b_day_[days]
        return b_user, self.P_[u] + self.M_[u] + taus[:, None] * self.A_[u]

    def _item_side(self, context: Context) -> Side:
        b_item, items = self.b_item_[:-1], np.arange(len(self.item_ids_))
        if self.timeline_:
            periods = self.timeline_.periods(items, _moment(self.timeline_, context))
            b_item = b_item + self.b_period_[periods]
        return b_item, self.Q_[:-1]


def _moment(timeline: Timeline, context: Context) -> np.ndarray:
    """Without a timestamp, a list is for the day after the training data end."""
    return seconds(pd.DataFrame([context])) if context else np.array([timeline.end + DAY])


def _time_terms(time: Any) -> set[str] | None:
    """The terms that `time` switches on, or None if it is not a valid setting."""
    if isinstance(time, bool | np.bool_):
        return set(TIME_TERMS if time else ())
    names = time if isinstance(time, list | tuple | set | frozenset) else [time]
    return set(names) if all(isinstance(n, str) and n in TIME_TERMS for n in names) else None

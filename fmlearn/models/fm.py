"""The factorization machine (Rendle 2010; lessons 08 to 11).

    ŷ(x) = w0 + Σ_j w_j x_j + Σ_{j<j′} ⟨v_j, v_j′⟩ x_j x_j′                      (equation 1)

Rows come as the three arrays of a CSR matrix: row n has the value `data[a]` in the column
`indices[a]`, for each a from `indptr[n]` up to `indptr[n + 1]`.

`fit`, in `base`, calls `_start` once and then `FM._epoch` for each epoch, which calls the loop.
"""

import copy
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, logit
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from fmlearn.data.encoder import FeatureEncoder
from fmlearn.data.features import Scaling, feature_matrix, scaling_for, scaling_with, shifted
from fmlearn.data.rows import Rows, labelled_rows, two_classes
from fmlearn.data.settings import NOT_NEGATIVE, one_of, whole
from fmlearn.models import defaults, dway, interactions
from fmlearn.models.base import FeatureModel, random_factors, rms
from fmlearn.models.loops import batches, compiled, csr_arrays, inlined, padded
from fmlearn.models.recommend import Context, Side, user_rows

SQUARED, LOGIT, HINGE = range(3)


@inlined
def error(loss: int, y: float, prediction: float) -> float:
    """e = −∂ℓ/∂ŷ, which is all that a step needs to know of the loss. A label y is +1 or −1."""
    if loss == SQUARED:  # ℓ = ½(y − ŷ)²
        return y - prediction
    if loss == LOGIT:  # ℓ = log(1 + exp(−yŷ))
        return y / (1 + np.exp(y * prediction))
    return y * (y * prediction < 1)  # ℓ = max(0, 1 − yŷ)


@inlined
def predict_row(
    row: range, indices: np.ndarray, data: np.ndarray, w: np.ndarray, V: np.ndarray, s: np.ndarray
) -> float:
    """ŷ − w0 in O(k·m(x)). Leaves the sums s_f = Σ_j v_jf x_j in `s`, for the gradient."""
    k = V.shape[1]
    linear = pairs = V.dtype.type(0)
    for f in range(k):
        s[f] = 0
    # Lemma 3.1: the sum over pairs is ½ Σ_f [s_f² − Σ_j (v_jf x_j)²]
    for a in row:
        j, x = indices[a], data[a]
        linear += w[j] * x
        for f in range(k):
            s[f] += V[j, f] * x
            pairs -= (V[j, f] * x) ** 2
    for f in range(k):
        pairs += s[f] ** 2
    return linear + pairs * V.dtype.type(0.5)


@inlined
def step_row(
    row: range,
    indices: np.ndarray,
    data: np.ndarray,
    e: float,
    w: np.ndarray,
    V: np.ndarray,
    s: np.ndarray,
    rates: np.ndarray,
    reg_w: np.ndarray,
    reg_v: np.ndarray,
) -> None:
    """θ ← θ + γ(e·∂ŷ/∂θ − λθ) for the row's features. In the paper all have the same γ and λ."""
    for a in row:
        j, x = indices[a], data[a]
        rate, reg = rates[j], reg_v[j]
        # Equation 4: ∂ŷ/∂w_j = x_j
        w[j] += rate * (e * x - reg_w[j] * w[j])
        # Equation 4: ∂ŷ/∂v_jf = x_j s_f − v_jf x_j²
        for f in range(V.shape[1]):
            V[j, f] += rate * (e * x * (s[f] - V[j, f] * x) - reg * V[j, f])


@compiled
def sgd_epoch(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    loss: int,
    w0: np.ndarray,
    w: np.ndarray,
    V: np.ndarray,
    rate_w0: np.float32,
    rates: np.ndarray,
    reg_w: np.ndarray,
    reg_v: np.ndarray,
) -> np.ndarray:
    """One step for each row, in place. Returns each row's ŷ just before the step on it.

    w0 is an array of one value, so that its update reaches the caller.
    """
    s, predictions = np.empty(V.shape[1], V.dtype), np.empty(len(y), V.dtype)
    for n in range(len(y)):
        row = range(indptr[n], indptr[n + 1])
        predictions[n] = w0[0] + predict_row(row, indices, data, w, V, s)
        e = V.dtype.type(weights[n] * error(loss, y[n], predictions[n]))
        # Equation 4: ∂ŷ/∂w0 = 1
        w0[0] += rate_w0 * e
        step_row(row, indices, data, e, w, V, s, rates, reg_w, reg_v)
    return predictions


@compiled
def predict_rows(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, w: np.ndarray, V: np.ndarray
) -> np.ndarray:
    """ŷ − w0 for each row."""
    s, predictions = np.empty(V.shape[1], V.dtype), np.empty(len(indptr) - 1)
    for n in range(len(predictions)):
        predictions[n] = predict_row(range(indptr[n], indptr[n + 1]), indices, data, w, V, s)
    return predictions


def mean_loss(loss: int, y: Any, predictions: np.ndarray, weights: np.ndarray | None) -> float:
    """What a learning curve shows. For the squared loss that is the RMSE."""
    with np.errstate(over="ignore", invalid="ignore"):
        if loss == SQUARED:
            return rms(y - predictions, weights)
        margins = y * predictions
        if loss == HINGE:
            return float(np.average(np.maximum(1 - margins, 0), weights=weights))
        # log(1 + exp(−margin)), put so that it cannot overflow. `np.logaddexp` is far slower.
        losses = np.log(1 + np.exp(-np.abs(margins))) - np.minimum(margins, 0)
        return float(np.average(losses, weights=weights))


@dataclass(repr=False, eq=False)
class FM(FeatureModel):
    """What the regressor, the classifier and the ranker share. `FMRegressor` has the settings."""

    k: int = 64
    _: KW_ONLY
    reg: float | None = None
    reg_w: float | None = None
    prior: float | None = None
    learning_rate: float = 0.01
    n_epochs: int | None = None
    encoder: FeatureEncoder | None = None
    init_scale: float = 0.01
    standardize: bool = True
    early_stopping: Any = False
    validation_fraction: float = 0.1
    patience: int = 10
    random_state: Any = 0

    degree, reg_higher = 2, cast("float | None", None)  # the ranker cannot set these
    _rules: ClassVar = {"reg_w": NOT_NEGATIVE, "reg_higher": NOT_NEGATIVE, "degree": whole(1)}

    def _start_sgd(
        self,
        train: Rows,
        validation: Rows | None,
        rng: np.random.Generator,
        usual: defaults.Settings,
    ) -> None:
        """The caller has set `loss_code`, `w0`, and the target's `mean` and `scale`."""
        self._fit_encoder(train.X)
        X = feature_matrix(self, train.X, reset=True)
        self._check_memory(X.shape[1], "features", copies=max(int(self.degree) - 1, 1))
        self.scaling = self._scaling(X)
        X, y = self.scaling(X), ((train.y - self.mean) / self.scale).astype(np.float32)
        weights = defaults.relative_weights(train, self.standardize)
        w, damping = np.zeros(X.shape[1]), 0.0
        if self.standardize:
            w0, w, damping = defaults.linear_model(X, y, weights)
            if self.loss_code == SQUARED:
                self.w0[0] = w0
            else:  # in log odds the weights are larger, and each row says less about them
                w, damping = 0 * w, damping * min(np.var(y) / 4 + 0.01, 0.25)

        order, weights = defaults.visits(weights, rng, self.standardize)
        self.indptr, self.indices, self.data = csr_arrays(X[order])
        self.y, self.weights = y.take(order), weights.take(order)
        use = defaults.feature_use(X, np.ones(len(y)), np.bincount(order, minlength=len(y)))
        self._start_parameters(w, use, len(order), damping, usual, rng)
        self.batches = batches(len(order), X.nnz / len(y) * (self.k + 1) * self.degree**2)
        if validation is not None:
            self.validation = validation
            self.held = csr_arrays(self.scaling(feature_matrix(self, validation.X)))

    def _scaling(self, X: sparse.csr_array) -> Scaling:
        if not self.standardize:
            return Scaling.none(X)
        return scaling_for(X) if self.encoder_ is None else scaling_with(self.encoder_, X)

    def _start_parameters(
        self,
        w: np.ndarray,
        use: defaults.FeatureUse,
        n_steps: int,
        damping: float,
        usual: defaults.Settings,
        rng: np.random.Generator,
    ) -> None:
        """w, V and any higher orders, with each feature's γ and λ."""
        n, k = len(w), self.k if self.degree > 1 else 0
        self.reg_, self.prior_, self.n_epochs_ = defaults.fill_in(self, usual)
        self.rate_w0 = np.float32(self.learning_rate)
        self.rates = np.full(n, self.rate_w0)
        if self.standardize:
            self.rate_w0, self.rates = defaults.step_sizes(use, n_steps, self.learning_rate)

        def per_visit(each_row: float, once: float) -> np.ndarray:
            return defaults.per_visit(each_row * use.rows + once, use.visits, self.rates)

        reg_w = self.reg_ if self.reg is not None or not damping else 0.0
        reg_w = reg_w if self.reg_w is None else self.reg_w
        self.penalty_w = per_visit(
            reg_w, damping if damping and self.prior is None else self.prior_
        )
        self.penalty_v = per_visit(self.reg_, self.prior_)
        reg_higher = self.reg_ / 5 if self.reg_higher is None else self.reg_higher
        self.penalty_higher = per_visit(reg_higher, self.prior_ / 5)

        used = use.rows[:, None] > 0  # factors that are never trained would be only noise
        self.w = w.astype(np.float32)
        self.V = padded(random_factors(n, k, self.init_scale, rng) * used)
        self.higher = np.zeros((max(self.degree - 2, 0), *self.V.shape), np.float32)
        for order, H in enumerate(self.higher, 3):
            scale = dway.starting_scale(order, k, self.init_scale, use.mass.sum() / n_steps)
            H[:, :k] = random_factors(n, k, scale, rng) * used

    def _epoch(self) -> float:
        loop = sgd_epoch
        if self.degree > 2:
            loop = partial(dway.sgd_epoch, higher=self.higher, reg_higher=self.penalty_higher)
        predictions = np.empty_like(self.y)
        for b in self.batches:
            predictions[b] = loop(
                indptr=self.indptr[b.start : b.stop + 1],
                indices=self.indices,
                data=self.data,
                y=self.y[b],
                weights=self.weights[b],
                loss=self.loss_code,
                w0=self.w0,
                w=self.w,
                V=self.V,
                rate_w0=self.rate_w0,
                rates=self.rates,
                reg_w=self.penalty_w,
                reg_v=self.penalty_v,
            )
        return self.scale * mean_loss(self.loss_code, self.y, predictions, self.weights)

    def _validation_error(self) -> float:
        terms = predict_rows(*self.held, self.w, self.V)
        for order, H in enumerate(self.higher, 3):
            terms += dway.predict_rows(*self.held, H, order)
        predictions = self.mean + self.scale * (self.w0[0] + terms)
        return mean_loss(self.loss_code, self.validation.y, predictions, self.validation.weights)

    def _publish(self) -> None:
        (offset, unit), k = self.scaling, self.k if self.degree > 1 else 0
        self.w0_ = self.mean + self.scale * float(self.w0[0])
        self.w_ = self.w * (self.scale / unit)
        self.V_, *higher = (
            V[:, :k] * (self.scale ** (1 / order) / unit)[:, None]
            for order, V in enumerate([self.V, *self.higher], 2)
        )
        self.V_higher_ = dict(enumerate(higher, 3))
        self.offset_ = self._centres = offset
        # Multiplied out, the pairs of x − offset are the pairs of x, linear terms and a constant.
        # That fails at higher orders, and a huge offset would cancel all the digits.
        if offset.any() and self.degree <= 2 and np.abs(offset / unit).max() < 1e4:
            self.w0_ += self._terms(sparse.csr_array((1, len(offset))))[0]
            self.w_ -= self.V_ @ (offset @ self.V_) - offset * (self.V_**2).sum(axis=1)
            self.offset_ = np.zeros(len(offset))

    def strongest_interactions(self, X: Any, n: int = 10, names: Any = None) -> pd.DataFrame:
        """The n pairs of features whose terms ⟨v_j, v_j′⟩ x_j x_j′ matter most in the rows of X.

        `weight` is the dot product and `rows` counts the rows with both features. The order is by
        `strength`, the term's root mean square over X, which no choice of units or origin affects.
        Names come from `names`, the encoder or the columns of the table that was fitted.
        """
        return interactions.strongest(self, X, n, names)

    def _score(self, X: Any) -> np.ndarray:
        self._check_can_predict(X)
        return self.w0_ + self._terms(feature_matrix(self, X))

    def _terms(self, X: sparse.csr_array) -> np.ndarray:
        """ŷ − w0, from the fitted attributes."""
        rows = csr_arrays(shifted(X, self.offset_), float)
        terms = predict_rows(*rows, self.w_, self.V_)
        for order, V in self.V_higher_.items():
            terms += dway.predict_rows(*rows, V, order)
        return terms

    # Users and items have different features, so ŷ(a + b) = w0 + ŷ(a) + ŷ(b) + ⟨aV, bV⟩. At a
    # higher order l, every set of t of the user's features meets every set of l − t of the item's.
    def _user_side(self, users: pd.Index, context: Context) -> Side:
        rows = user_rows(self.encoder_, users, context)
        higher = [A for order, V in self.V_higher_.items() for A in dway.set_sums(rows, V, order)]
        return self.w0_ + self._terms(rows), np.hstack([rows @ self.V_, *higher])

    def _item_side(self, context: Context) -> Side:
        rows = self.encoder_.item_block_[:-1]
        sums = [dway.set_sums(rows, V, order) for order, V in self.V_higher_.items()]
        return self._terms(rows), np.hstack([rows @ self.V_, *(A for s in sums for A in s[::-1])])

    def _likeness(self) -> np.ndarray:
        """Order 2 only: a higher order's factors stay random where no row has enough features."""
        return self.encoder_.item_block_[:-1] @ self.V_

    def _is_worth_trying(self, train: Rows) -> bool:
        """Rows of many features are soon memorised, however many rows there are."""
        return len(train.y) < defaults.SMALL or not self.early_stopping

    def _for_trials(self, train: Rows) -> tuple[Self, Rows]:
        """The features are worked out once, for all the trials."""
        self._fit_encoder(train.X)
        X = feature_matrix(self, train.X, reset=True)
        return copy.copy(self).set_params(encoder=None), train._replace(X=X)


@dataclass(repr=False, eq=False, kw_only=True)
class FMRegressor(RegressorMixin, FM):
    """ŷ(x) = w0 + Σ_j w_j x_j + Σ_{j<j′} ⟨v_j, v_j′⟩ x_j x_j′, fitted by SGD on the squared error.

    Parameters
    ----------
    k
        The number of factors, for each order; 0 gives the linear model.
    degree
        The most features that interact at once (equation 5); 1 gives the linear model.
    reg, reg_w
        λ for V and for w, paid by a feature for each row that uses it. `reg_w=None` follows a
        `reg` that you give.
    reg_higher
        λ for the factors of order 3 and up. None means a fifth of `reg`.
    prior
        A further λ that each feature pays once an epoch, not once a row. It holds back rare ones.
    learning_rate, n_epochs
        γ, and the number of passes over the rows.
    encoder
        With a `FeatureEncoder`, X is a table of ratings, and `recommend` and `similar_items`
        work. Without one, X is any array or SciPy sparse matrix.
    init_scale
        The standard deviation of the random starting factors in V.
    standardize
        Make the same settings suit any data (see `defaults`): standardise the target and the
        columns, start from ridge regression, give frequent features shorter steps, and choose the
        settings left as None. False runs the paper's equations exactly. Results are in the
        caller's units.
    early_stopping, validation_fraction, patience
        See `fit`.

    Attributes
    ----------
    w0_, w_, V_
        The parameters of equation 1, with a row of `V_` for each feature.
    V_higher_, offset_
        The factors of each order from 3 to `degree`, by order. The equation is in x − `offset_`,
        which is zero at degree 2 unless a column is nearly constant beside its own size.
    reg_, prior_, n_epochs_, encoder_
        The settings used, and the fitted encoder or None.
    learning_curve_
        RMSE by epoch. The `train` error of a row is taken just before the step on it.
    """

    degree: int = 2
    reg_higher: float | None = None

    def predict(self, X: Any) -> np.ndarray:
        """ŷ, unclipped."""
        return self._score(X)

    def _start(self, train: Rows, validation: Rows | None, rng: np.random.Generator) -> None:
        self.mean, spread = train.mean_and_spread()
        self.scale = spread if self.standardize else 1.0
        self.loss_code, self.w0 = SQUARED, np.zeros(1, np.float32)
        self._start_sgd(train, validation, rng, usual=defaults.Settings(0.06, 1.0, 50))


@dataclass(repr=False, eq=False)
class FMClassifier(ClassifierMixin, FM):
    """An FM for two classes, whose ŷ is positive for `classes_[1]`.

    `loss` is "logit", log(1 + exp(−yŷ)), which makes ŷ the log of the odds, or "hinge",
    max(0, 1 − yŷ), which gives no probabilities. `learning_curve_` holds the mean loss.

    Rows with many fields are soon memorised, so `early_stopping="auto"` turns it on when each
    class has 100 rows or more. The other settings and attributes are those of `FMRegressor`.
    """

    k: int = 32
    _: KW_ONLY
    loss: str = "logit"
    degree: int = 2
    reg_higher: float | None = None
    learning_rate: float = 0.04
    early_stopping: Any = "auto"
    patience: int = 5

    _rules: ClassVar = FM._rules | {
        "loss": one_of("logit", "hinge"),
        "early_stopping": one_of("auto", True, False),
    }

    def decision_function(self, X: Any) -> np.ndarray:
        """ŷ."""
        return self._score(X)

    def predict(self, X: Any) -> np.ndarray:
        """The label on whose side ŷ falls."""
        positive = self._score(X) > 0
        return self.classes_[positive.astype(int)]

    @available_if(lambda self: self.loss == "logit")
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, in two columns."""
        return expit(np.outer(self._score(X), [-1, 1]))

    def _start(self, train: Rows, validation: Rows | None, rng: np.random.Generator) -> None:
        share = np.average(train.y > 0, weights=train.weights)
        w0 = 2 * share - 1 if self.loss == "hinge" else np.clip(logit(share), -20, 20)
        self.loss_code = HINGE if self.loss == "hinge" else LOGIT
        self.w0 = np.array([w0], np.float32)
        self.mean, self.scale = 0.0, 1.0
        self._start_sgd(train, validation, rng, usual=defaults.Settings(0.015, 2.0, 100))

    def _rows(self, X: Any, y: Any, sample_weight: Any = None) -> Rows:
        rows = labelled_rows(X, y, sample_weight)
        if not hasattr(self, "classes"):  # these are the training rows; validation rows come next
            self.classes = self.classes_ = two_classes(rows.y)
        return rows.signed(self.classes)

    def _stops_early(self, train: Rows) -> bool:
        if self.early_stopping == "auto":
            return bool(min(np.sum(train.y > 0), np.sum(train.y < 0)) >= 100)
        return self.early_stopping

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

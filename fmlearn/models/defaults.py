"""What `standardize=True` works out before the first epoch, so that the defaults suit any data.

None of it changes a loop. It reaches the loops as starting values, and as arrays of penalties and
learning rates. Targets are in standard deviations here.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.linear_model import RidgeCV

from fmlearn.data.rows import Rows
from fmlearn.models.loops import compiled

SMALL = 50_000  # rows; with fewer, no number of epochs suits every table, and trying is cheap
HEAVIEST_VISIT = 4  # times the mean weight
FULL_STEPS = 1000  # the most that one of an FM's parameters takes in an epoch


class Settings(NamedTuple):
    """What a model uses for those of its settings that are None."""

    reg: float
    prior: float
    n_epochs: int


def fill_in(model: Any, usual: Settings) -> Settings:
    """The model's own settings, or else the usual ones. The papers have no prior."""
    reg = usual.reg if model.reg is None else model.reg
    prior = usual.prior * min(reg / usual.reg, 1) * model.standardize  # a λ of 0 means no penalty
    n_epochs = usual.n_epochs if model.n_epochs is None else model.n_epochs
    return Settings(float(reg), float(prior if model.prior is None else model.prior), n_epochs)


def settle_by_trials(draft: Any, train: Rows, has_validation: bool) -> None:
    """Where no rule suits every table, try: hold some rows out, and see what predicts them best."""
    if train.weights is not None and not train.weights.all():
        train = train.where(train.weights > 0)
    n, rng = len(train.y), np.random.default_rng(draft.random_state)
    asked_to_stop, draft.early_stopping = draft.early_stopping is True, draft._stops_early(train)
    can_try = draft.standardize and n >= 20
    if can_try and (options := draft._settings_to_try(train)):
        errors: list[float] = []
        model, parts = _divisions(draft, train, rng)
        for option in options:
            errors.append(sum(model._judge(option, *part) for part in parts) / len(parts))
            if min(errors[-2:]) > 1.002 * min(errors):  # past the bottom of the U
                break
        draft.set_params(**options[_first_good(errors, n)] | {"n_epochs": draft.n_epochs})

    if draft.standardize and draft.n_epochs is None and draft._is_worth_trying(train):
        most = int(np.clip(5e6 / n, 60, 300))
        if can_try and not asked_to_stop and not (draft.early_stopping and has_validation):
            # Factors grow from their small start, so each epoch gives a less simple model.
            model, parts = _divisions(draft, train, rng)
            curves = [model._trial({"n_epochs": most}, *part) for part in parts]
            curve = sum(curves[1:], curves[0]) / len(curves)
            most = 1 + _first_good(curve["validation"], n)
            if draft.early_stopping:
                draft.trial_curve, draft.early_stopping = curve, False
        draft.n_epochs = most

    if draft.early_stopping and not has_validation:
        held = train.held_out(draft.validation_fraction, rng, draft._has_ids)
        draft.trial_curve = draft._trial({}, train.where(~held), train.where(held))
        draft.last_epoch, draft.early_stopping = draft.trial_curve["validation"].idxmin(), False


def _divisions(draft: Any, train: Rows, rng: np.random.Generator) -> tuple[Any, list]:
    """A model for trials, and rows to train and to judge it on: several pairs if there are few."""
    n = len(train.y)
    share, n_divisions = (0.2, min(math.ceil(10_000 / n), 5)) if n < SMALL else (0.1, 1)
    masks = [train.held_out(share, rng, draft._has_ids) for _ in range(n_divisions)]
    model, train = draft._for_trials(train)
    model.early_stopping = False
    return model, [(train.where(~mask), train.where(mask)) for mask in masks]


def _first_good(errors: Any, n_rows: int) -> int:
    """The first, and so the simplest, whose error is within chance of the lowest."""
    return int(np.argmax(np.array(errors) <= min(errors) * (1 + max(3 / n_rows, 1e-4))))


def visits(
    weights: np.ndarray, rng: np.random.Generator, standardize: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The rows in the order of SGD's visits, and the weight of one visit to each row.

    The order is drawn once for the whole fit: files often come sorted by user. A weight multiplies
    the step, so a heavy row would overshoot. With `standardize` it gets several light visits.
    """
    order = np.arange(len(weights), dtype=np.uint32)
    if standardize and weights.max() > HEAVIEST_VISIT:
        n_visits = np.ceil(weights / HEAVIEST_VISIT).clip(min=1)
        order, weights = order.repeat(n_visits.astype(int)), weights / n_visits
    return shuffled(order, rng.random(len(order))), weights


@compiled
def shuffled(order: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Fisher and Yates's shuffle, in place, from one number in [0, 1) for each row."""
    for n in range(len(order)):
        other = np.uint64(uniform[n] * (n + 1))
        order[n], order[other] = order[other], order[n]
    return order


def relative_weights(rows: Rows, standardize: bool) -> np.ndarray:
    if rows.weights is None:
        return np.ones(len(rows.y), np.float32)
    return (rows.weights / (rows.weights.mean() if standardize else 1)).astype(np.float32)


def per_visit(penalty: np.ndarray, n_visits: np.ndarray, rate: float | np.ndarray) -> np.ndarray:
    """A penalty that is due once an epoch, shared among a parameter's visits.

    No step may take a parameter past zero.
    """
    return np.minimum(penalty / np.maximum(n_visits, 1), 1 / rate).astype(np.float32)


def best_damping(b: np.ndarray, trust: np.ndarray, noise: float) -> float:
    """The variance of the noise over that of the true biases, judged from their estimates b.

    `trust` is n / (n + damping): the share of each bias that its n rows decide. Thin data
    cannot tell bias from noise, so 25 imagined biases join in, which call for a damping of 3.
    """
    variance = (np.sum(b**2) + 25 * noise / 3) / (trust.sum() + 25)
    return float(np.clip(noise / max(variance, 1e-12), 1, 100))


def noise_variance(squares: float, n_rows: float, trust: float) -> float:
    """From the squared errors of a fit, allowing for what it could have learnt by heart."""
    return squares / max(n_rows - trust, n_rows / 10)


class DampedMeans(NamedTuple):
    b_user: np.ndarray
    b_item: np.ndarray
    damping_user: float
    damping_item: float


def damped_means(
    users: np.ndarray, items: np.ndarray, ratings: np.ndarray, weights: np.ndarray
) -> DampedMeans:
    """Lesson 01's baseline, b = Σ residuals / (n + damping), with the damping from the data."""
    b_user, b_item = np.zeros(users.max() + 1), np.zeros(items.max() + 1)
    damping_user = damping_item = 5.0
    for _ in range(4):
        sums, n_item, _ = residual_sums(items, users, ratings, weights, b_user, len(b_item))
        b_item = sums / (n_item + damping_item)
        sums, n_user, squares = residual_sums(users, items, ratings, weights, b_item, len(b_user))
        b_user = sums / (n_user + damping_user)
        squares -= b_user @ (2 * sums - n_user * b_user)  # what is left after b_user too
        trust_user, trust_item = n_user / (n_user + damping_user), n_item / (n_item + damping_item)
        noise = noise_variance(max(squares, 0), len(users), trust_user.sum() + trust_item.sum())
        damping_user = best_damping(b_user, trust_user, noise)
        damping_item = best_damping(b_item, trust_item, noise)
    return DampedMeans(b_user, b_item, damping_user, damping_item)


@compiled
def residual_sums(
    users: np.ndarray,
    items: np.ndarray,
    ratings: np.ndarray,
    weights: np.ndarray,
    b_item: np.ndarray,
    n_users: int,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each user's Σ (r − b_i) and number of ratings, and everyone's Σ (r − b_i)², all weighted."""
    sums, counts, squares = np.zeros(n_users), np.zeros(n_users), 0.0
    for n in range(len(ratings)):
        residual = ratings[n] - b_item[items[n]]
        sums[users[n]] += weights[n] * residual
        counts[users[n]] += weights[n]
        squares += weights[n] * residual**2
    return sums, counts, squares


def linear_model(
    X: sparse.csr_array, y: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray, float]:
    """`damped_means` for any features: ridge regression. Returns w0, w and the damping."""
    if len(y) > 2 and min(X.shape) <= 200 and math.prod(X.shape) < 2e6:  # exactly, if that is cheap
        ridge = RidgeCV(np.logspace(-2, 3, 11)).fit(X.toarray(), y, weights.clip(min=1e-6))
        return ridge.intercept_, ridge.coef_, ridge.alpha_
    c, n, X_T = weights.astype(float), X.shape[1], X.T
    means, mass = X_T @ c / c.sum(), X_T.power(2) @ c
    y = y - np.average(y, weights=c)
    w, damping, b = np.zeros(n), 5.0, X_T @ (c * y)

    def times_A(w: np.ndarray) -> np.ndarray:
        """The left side of the normal equations, with w0 = −means·w taken out."""
        return X_T @ (c * (X @ w)) - c.sum() * (means @ w) * means + damping * w

    n_steps = min(2 + X.nnz // len(y), 20)
    for last in (False, False, True):
        rough_inverse = sparse.diags_array(1 / (mass + damping))
        A = LinearOperator((n, n), times_A, dtype=float)
        w, _ = cg(A, b, w, rtol=1e-6, maxiter=n_steps, M=rough_inverse)
        if not last:
            squares, trust = np.sum(c * (y - X @ w + means @ w) ** 2), mass / (mass + damping)
            damping = best_damping(w, trust, noise_variance(squares, len(y), trust.sum()))
    return -means @ w, w, damping


class FeatureUse(NamedTuple):
    """How much each feature is used in one epoch."""

    rows: np.ndarray
    visits: np.ndarray  # more than the rows if a heavy row is visited more than once
    mass: np.ndarray  # Σ x_j² over the visits


def feature_use(X: sparse.csr_array, times: np.ndarray, n_visits: np.ndarray) -> FeatureUse:
    """Row n of X stands for `times[n]` rows of data, which have `n_visits[n]` visits in all."""
    used = sparse.csr_array((np.ones(X.nnz), X.indices, X.indptr), X.shape)
    return FeatureUse(times @ used, n_visits @ used, n_visits @ X.power(2))


def step_sizes(use: FeatureUse, n_steps: int, rate: float) -> tuple[np.float32, np.ndarray]:
    """A learning rate for an FM's intercept, and one for each feature.

    A parameter that is in most rows (the intercept, a genre) needs only short steps, and long ones
    keep it jittering. Shorter steps leave the objective and its minima as they are.
    """
    shares = FULL_STEPS / np.maximum(use.mass, FULL_STEPS)
    # A step moves the prediction by about γ·Σ x_j². A user and an item make that sum 2.
    rate *= 2 / max(use.mass @ shares / n_steps, 2)
    return np.float32(rate * min(FULL_STEPS / n_steps, 1)), (rate * shares).astype(np.float32)

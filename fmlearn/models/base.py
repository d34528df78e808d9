"""`fit`, which every model shares: the loop over epochs, the learning curve and early stopping."""

import copy
import math
import sys
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.utils import Tags
from tqdm import tqdm

from fmlearn.data import memory
from fmlearn.data.encoder import FeatureEncoder
from fmlearn.data.ids import as_pairs, column, known_ids, look_up, number_ids
from fmlearn.data.rows import Rows, checked_rows, with_outliers_tamed
from fmlearn.data.settings import Rule, check_settings
from fmlearn.models import defaults
from fmlearn.models.loops import group_by
from fmlearn.models.recommend import Recommender


class DivergenceError(ArithmeticError):
    """Training ran off to infinity. `learning_curve` holds the epochs before it did."""

    def __init__(self, message: str, learning_curve: pd.DataFrame | None = None) -> None:
        super().__init__(message)
        self.learning_curve = learning_curve


class Model(Recommender, BaseEstimator):
    """A model that is trained pass by pass.

    Training happens on a copy, the draft, so that a failure leaves the model as it was. A subclass
    supplies `_start`, `_epoch`, `_validation_error` and `_publish`. They keep their working arrays
    on the draft under plain names, such as `P`. Only names that end in an underscore, such as
    `P_`, or begin with one, are adopted from it.
    """

    _rules: ClassVar[dict[str, Rule]] = {}  # for settings that are particular to one model
    n_epochs_: int  # set by `_start`
    last_epoch: int | None = None  # set by a trial run for early stopping, with its curve
    trial_curve: pd.DataFrame | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, validation: Any = None) -> Self:
        """Train from scratch. If that fails or is interrupted, the model stays as it was.

        `validation=(X, y)` adds the error on those rows to `learning_curve_`. With
        `early_stopping`, training ends once that error has not fallen for `patience` epochs, and
        the best epoch's parameters are kept. With no `validation`, a trial run that holds out a
        share `validation_fraction` of X finds the best epoch, and then all of X is trained on.
        """
        draft = self._draft(X, y, sample_weight, validation)
        for epoch in draft._epochs():
            error = draft._epoch()
            draft._record(epoch, error)
        return self._adopt(draft)

    def fit_epochs(
        self, X: Any, y: Any = None, sample_weight: Any = None, validation: Any = None
    ) -> Iterator[Self]:
        """Like `fit`, but yield the model as it stands after each epoch."""
        draft, settings = self._draft(X, y, sample_weight, validation), self.get_params()
        for epoch in draft._epochs():
            if changed := [k for k, v in self.get_params().items() if v is not settings.get(k)]:
                raise ValueError(f"{changed[0]} cannot change during fit_epochs. Start a new fit.")
            draft._record(epoch, draft._epoch())
            yield self._adopt(draft)

    def _start(self, train: Rows, validation: Rows | None, rng: np.random.Generator) -> None:
        """Set up the data and the starting parameters."""
        raise NotImplementedError

    def _epoch(self) -> float:
        """Make one pass, and return the training error."""
        raise NotImplementedError

    def _validation_error(self) -> float:
        raise NotImplementedError

    def _publish(self) -> None:
        """Copy the parameters to the fitted attributes, in the caller's units."""
        raise NotImplementedError

    def _rows(self, X: Any, y: Any, sample_weight: Any = None) -> Rows:
        return checked_rows(X, y, sample_weight)

    def _stops_early(self, train: Rows) -> bool:
        return self.early_stopping

    def _is_worth_trying(self, train: Rows) -> bool:
        """Whether to find the number of epochs by trial, if it is left as None."""
        return len(train.y) < defaults.SMALL

    def _settings_to_try(self, train: Rows) -> list[dict[str, Any]]:
        return []

    def _for_trials(self, train: Rows) -> tuple[Self, Rows]:
        return copy.copy(self), train

    def _look_up(self, X: Any) -> list[np.ndarray]:
        """Each row's user and item number, or -1 for an unknown id."""
        X = as_pairs(X)
        return [look_up(known_ids(self, side), column(X, side)) for side in ("user", "item")]

    def _cure(self) -> str:
        return "Lower learning_rate" + ("" if self.standardize else ", or set standardize=True")

    def _draft(self, X: Any, y: Any, sample_weight: Any, validation: Any) -> Self:
        """A copy that is ready for its first epoch."""
        check_settings(self, self._rules)
        draft = copy.copy(self)
        train = draft._rows(X, y, sample_weight)
        if is_regressor(self) and self.standardize:
            train = with_outliers_tamed(train, clip=self._has_ids)
        if validation is not None:
            if not isinstance(validation, tuple | list) or len(validation) != 2:
                raise TypeError("validation must be a pair (X, y).")
            validation = draft._rows(*validation)
        if "early_stopping" in self.get_params(deep=False):  # a sampler has nothing to try
            defaults.settle_by_trials(draft, train, has_validation=validation is not None)
        draft._begin(train, validation)
        return draft

    def _begin(self, train: Rows, validation: Rows | None) -> None:
        self.errors: dict[str, list[float]] = {"train": []}
        if validation is not None:
            self.errors["validation"] = []
        self._start(train, validation, np.random.default_rng(self.random_state))

    def _trial(self, settings: dict[str, Any], train: Rows, held: Rows) -> pd.DataFrame:
        """The learning curve of a copy that has those settings."""
        trial = copy.copy(self).set_params(**settings)
        trial._begin(train, held)
        for epoch in trial._epochs():
            trial._record(epoch, trial._epoch())
        return trial._curve()

    def _judge(self, settings: dict[str, Any], train: Rows, held: Rows) -> float:
        return self._trial(settings, train, held)["validation"].iloc[-1]

    def _epochs(self) -> Iterator[int]:
        """1, 2, … until it is time to stop. The bar leaves out the first, which may compile."""
        n = self.last_epoch or self.n_epochs_
        yield 1
        file = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # Jupyter paints stderr red
        style = {"initial": 1, "leave": False, "file": file, "unit": "epoch", "delay": 2}
        for epoch in tqdm(range(2, n + 1), type(self).__name__, n, **style):
            if self.early_stopping and epoch - max(self.best_epoch_, self._lull()) > self.patience:
                return
            yield epoch

    def _lull(self) -> int:
        """The epochs before the factors have grown: from a good start, little happens at first."""
        errors = np.array(self.errors["train"])
        return int(np.sum(errors > 0.95 * errors[0])) if self.standardize else 0

    def _record(self, epoch: int, error: float) -> None:
        """Add an epoch to the learning curve, and note whether it is the one to keep."""
        latest = {"train": error}
        if "validation" in self.errors and math.isfinite(error):
            with np.errstate(over="ignore", invalid="ignore"):
                latest["validation"] = self._validation_error()
        if not math.isfinite(sum(latest.values())):
            raise self._diverged(epoch)
        if not self.early_stopping:
            self.best_epoch_ = epoch
        elif latest["validation"] < min(self.errors["validation"], default=math.inf):
            self.best_epoch_ = epoch
            self._publish()
        for name, value in latest.items():
            self.errors[name].append(value)

    def _adopt(self, draft: Self) -> Self:
        if not draft.early_stopping:
            draft._publish()
        learnt = {name: value for name, value in vars(draft).items() if "_" in (name[0], name[-1])}
        arrays = [v for name, v in learnt.items() if isinstance(v, np.ndarray) and v.dtype == float]
        if not all(np.isfinite(array).all() for array in arrays):
            raise draft._diverged(draft.best_epoch_)
        curve = draft._curve() if draft.trial_curve is None else draft.trial_curve
        self.__dict__ = self.get_params(deep=False) | learnt | {"learning_curve_": curve}
        return self

    def _curve(self) -> pd.DataFrame:
        epochs = pd.RangeIndex(1, len(self.errors["train"]) + 1, name="epoch")
        return pd.DataFrame(np.transpose([*self.errors.values()]), epochs, [*self.errors])

    def _diverged(self, epoch: int) -> DivergenceError:
        message = f"Training diverged in epoch {epoch}: the numbers are no longer finite."
        return DivergenceError(f"{message} {self._cure()}.", self._curve())

    def _check_memory(self, n_vectors: int, what: str, copies: float = 1) -> None:
        """Refuse a fit whose parameters, with their padding and published form, cannot be held."""
        need = copies * n_vectors * (14 * int(self.k) + 400)
        job = f"{type(self).__name__} with k={self.k:,} for {n_vectors:,} {what}"
        memory.require(need, job, f"Lower k, or use fewer {what}")


class FeatureModel(Model):
    """A model of feature vectors. With an `encoder`, X is a table; without one, a matrix."""

    def _fit_encoder(self, X: Any) -> None:
        self.encoder_: Any = None
        if self._has_ids:
            self.encoder_ = clone(self.encoder or FeatureEncoder()).fit(X)
            learn_ids(self, as_pairs(X))

    @property
    def _has_ids(self) -> bool:
        return self.encoder is not None

    def _guesses_at_items(self) -> bool:
        """Old documentaries are rated well, so one that a single user saw would top most lists."""
        return self.standardize and self.encoder_.item_block_.nnz > len(self.item_ids_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def learn_ids(model: Recommender, X: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Remember the ids, and who has seen what. Returns each row's user and item number."""
    users, model.user_ids_ = number_ids(column(X, "user"), "user")
    items, model.item_ids_ = number_ids(column(X, "item"), "item")
    model._seen = group_by(users, items, len(model.user_ids_))
    return users, items


def random_factors(n: int, k: int, scale: float, rng: np.random.Generator) -> np.ndarray:
    """Uniform around zero, with standard deviation `scale`."""
    return (rng.random((n, k), np.float32) - 0.5) * np.float32(scale * 12**0.5)


def rms(errors: np.ndarray, weights: np.ndarray | None = None) -> float:
    return math.sqrt(np.average(errors**2, weights=weights))

"""The other libraries, each with the settings that were its best on validation splits of u1.

Each function takes the training and the test table, and returns the seconds that the peer needs to
fit, with its own data structure ready made and at its better thread count, and its test score.
Higher scores are better, so an RMSE is negated.
"""

import io
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import cmfrec
import cornac
import irspack
import modern_fm
import numpy as np
import pandas as pd
import rusket
import surprise
from common import best_time, rmse
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from fmlearn import MF, FeatureEncoder, Popularity, top_n_metrics

K, EPOCHS, SWEEPS = 32, 20, 10
Result = tuple[float, float]


def fastest(fit: Callable[[int], Any]) -> tuple[float, Any]:
    """A peer's time at its better thread count, and its result. Its BLAS threads would compete."""
    with threadpool_limits(1, "blas"):
        seconds, threads = min((best_time(lambda n=n: fit(n), 0.7), n) for n in (1, 2))
        return seconds, fit(threads)


def once(fit: Callable[[], Any]) -> float:
    start = time.perf_counter()
    fit()
    return time.perf_counter() - start


def ready_made(model: Any, train: pd.DataFrame, values: Any = 1) -> sparse.csr_matrix:
    """The table as a matrix, numbered as our fitted model numbers it."""
    cells = model.user_ids_.get_indexer(train["user"]), model.item_ids_.get_indexer(train["item"])
    return sparse.csr_matrix((values * np.ones(len(train)), cells), dtype=np.float32)


class Factors(Popularity):
    """A peer's vectors behind our `recommend`, so that one evaluator judges both sides."""

    def precision(self, P: np.ndarray, Q: np.ndarray, test: pd.DataFrame) -> float:
        self.P, self.Q = P, Q
        return top_n_metrics(self, test)["precision"]

    def _user_side(self, users: pd.Index, context: dict) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(len(users)), self.P[self.user_ids_.get_indexer(users)]

    def _item_side(self, context: dict) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(len(self.Q)), self.Q


def by_cornac(train: pd.DataFrame, test: pd.DataFrame) -> Result:
    ready = cornac.data.Dataset.from_uir(list(zip(train["user"], train["item"], train["rating"])))
    settings = {"k": K, "max_iter": EPOCHS, "learning_rate": 0.015, "lambda_reg": 0.04}
    seconds, peer = fastest(lambda n: cornac.models.MF(**settings, num_threads=n).fit(ready))
    # An id that cornac has not met gets the mean and the biases that it has, as ours does.
    users = test["user"].map(ready.uid_map).fillna(-1).astype(int).to_numpy()
    items = test["item"].map(ready.iid_map).fillna(-1).astype(int).to_numpy()
    dots = (peer.u_factors[users] * peer.i_factors[items]).sum(axis=1) * (users >= 0) * (items >= 0)
    biases = peer.u_biases[users] * (users >= 0) + peer.i_biases[items] * (items >= 0)
    return seconds, -rmse(test, peer.global_mean + biases + dots)


def by_modern_fm(train: pd.DataFrame, test: pd.DataFrame) -> Result:
    encoder = FeatureEncoder().fit(train)
    X, X_test = (sparse.csr_matrix(encoder.transform(part)) for part in (train, test))
    settings = {"optimizer": "sgd", "learning_rate": 0.015, "l2_linear": 0.06, "l2_factors": 0.06}
    peer = modern_fm.FMRegressor(K, max_iter=EPOCHS, init_scale=0.02, random_state=0, **settings)
    seconds = once(lambda: peer.fit(X, train["rating"].to_numpy()))
    return seconds, -rmse(test, peer.predict(X_test))


def classes_by_modern_fm(
    encoder: FeatureEncoder, train: pd.DataFrame, test: pd.DataFrame
) -> Result:
    X, X_test = (sparse.csr_matrix(encoder.fit(train).transform(part)) for part in (train, test))
    # Its default, AdaGrad, gains 0.002 in AUC on validation but takes longer.
    settings = {"optimizer": "sgd", "learning_rate": 0.01, "l2_linear": 0.01, "l2_factors": 0.01}
    peer = modern_fm.FMClassifier(K, max_iter=EPOCHS, random_state=0, **settings)
    seconds = once(lambda: peer.fit(X, train["rating"].to_numpy()))
    return seconds, roc_auc_score(test["rating"], peer.decision_function(X_test))


def by_cmfrec(train: pd.DataFrame, test: pd.DataFrame) -> Result:
    judge = MF(1, n_epochs=1).fit(train, train["rating"])
    X = ready_made(judge, train, train["rating"]).tocoo()
    settings = {"scale_lam": True, "finalize_chol": False, "precompute_for_predictions": False}
    settings |= {"k": K, "niter": SWEEPS, "lambda_": [0.06] * 2 + [0.125] * 4, "verbose": False}
    seconds, peer = fastest(lambda n: cmfrec.CMF(**settings, nthreads=n).fit(X))
    judge.mu_, judge.b_user_, judge.b_item_ = peer.glob_mean_, peer.user_bias_, peer.item_bias_
    judge.P_, judge.Q_ = peer.A_, peer.B_
    return seconds, -rmse(test, judge.predict(test))


def by_irspack(train: pd.DataFrame, test: pd.DataFrame) -> Result:
    judge = Factors().fit(train)
    X, (steps, start) = ready_made(judge, train), (3, 0.1) if len(train) < 10**5 else (2, 0.01)
    # Our objective: a confidence of alpha0 + x, and with nu = 0 one λ for every vector.
    settings = {"alpha0": 1.0, "reg": 20, "nu": 0.0, "loss_type": "ORIGINAL", "init_std": start}
    settings |= {"n_components": K, "train_epochs": SWEEPS, "max_cg_steps": steps}
    with redirect_stdout(io.StringIO()):  # its progress bar
        seconds, peer = fastest(
            lambda n: irspack.IALSRecommender(X, **settings, n_threads=n).learn()
        )
    return seconds, judge.precision(peer.get_user_embedding(), peer.get_item_embedding(), test)


def by_rusket(train: pd.DataFrame, test: pd.DataFrame) -> Result:
    judge = Factors().fit(train)
    X, peer = ready_made(judge, train), lambda: rusket.BPR(K, 0.05, 0.01, EPOCHS)
    seconds, fitted = best_time(lambda: peer().fit(X), 0.7), peer().fit(X)
    return seconds, judge.precision(fitted.user_factors, fitted.item_factors, test)


def by_surprise(train: pd.DataFrame, test: pd.DataFrame) -> Result:
    table = surprise.Dataset.load_from_df(train[["user", "item", "rating"]], surprise.Reader())
    ready = table.build_full_trainset()
    peer = surprise.SVDpp(20, EPOCHS, cache_ratings=True, random_state=0)
    seconds = once(lambda: peer.fit(ready))
    predictions = [peer.predict(u, i).est for u, i in zip(test["user"], test["item"])]
    return seconds, -rmse(test, predictions)


def lists_by_implicit(model: Any, train: pd.DataFrame) -> tuple[float, np.ndarray]:
    """The time for every user's top ten from our model's vectors, and the lists."""
    X, users = ready_made(model, train), np.arange(len(model.P_))
    factors = model.P_.astype(np.float32), model.Q_.astype(np.float32)

    def recommend(threads: int) -> np.ndarray:
        peer = AlternatingLeastSquares(K, num_threads=threads)
        peer.user_factors, peer.item_factors = factors
        return peer.recommend(users, X)[0]

    return fastest(recommend)

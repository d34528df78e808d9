"""The time to reach each peer's held-out accuracy, and the time for as many epochs as it takes.

The peer is first run on a validation split of the training table. Of our candidate settings, we
keep the one that matches its score there in the fewest epochs. Both are then trained on the whole
table, timed, and scored on the test table. Name some of the jobs to run only those.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import rivals
from common import best_time, ml100k, rating_sets, report, rmse
from rivals import EPOCHS, SWEEPS, K
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import ParameterGrid

from fmlearn import (
    MF,
    FeatureEncoder,
    FMClassifier,
    FMRanker,
    FMRegressor,
    ImplicitMF,
    SVDpp,
    split,
    top_n_metrics,
)

Data = tuple[str, pd.DataFrame, pd.DataFrame]
STEPS = {"learning_rate": [0.015, 0.03, 0.05], "reg": [0.03, 0.055], "init_scale": [0.01, 0.05]}


def fit(model: Any, train: pd.DataFrame) -> Any:
    return model.fit(train, None if isinstance(model, ImplicitMF) else train["rating"])


def score(model: Any, test: pd.DataFrame) -> float:
    if is_regressor(model):
        return -rmse(test, model.predict(test))
    if is_classifier(model):
        return roc_auc_score(test["rating"], model.decision_function(test))
    return top_n_metrics(model, test)["precision"]


def quickest(model: Any, grid: dict, bar: float, train: pd.DataFrame, valid: pd.DataFrame) -> Any:
    """The best candidate at the fewest epochs that reach the bar, or else at the most tried."""
    for n_epochs in (n for n in (2, 3, 4, 5, 6, 8, 10, 12, 15, 20) if n <= model.n_epochs):
        tried = [clone(model).set_params(**each, n_epochs=n_epochs) for each in ParameterGrid(grid)]
        scores = [score(fit(each, train), valid) for each in tried]
        if max(scores) >= bar:
            break
    return tried[scores.index(max(scores))]


def race(
    job: str, data: Data, model: Any, grid: dict, peer: tuple[str, Callable], target: int
) -> None:
    (name, train, test), (peer_name, run) = data, peer
    inner = split(train, 0.1)
    ours = quickest(model, grid, run(*inner)[1], *inner)
    peer_time, peer_score = run(train, test)
    our_time = best_time(lambda: fit(ours, train), 0.7)
    quality = f"{abs(score(ours, test)):.4f}, {abs(peer_score):.4f}"
    n_epochs, longer = ours.n_epochs, ours.set_params(n_epochs=model.n_epochs)
    equal = peer_time / best_time(lambda: fit(longer, train), 0.7)
    notes = f"{n_epochs} of {model.n_epochs} | {equal:.1f}× | {quality}"
    report(job, name, peer_name, (our_time, peer_time), notes, target)


def mf(data: Data) -> None:
    race("MF, SGD", data, MF(K, n_epochs=EPOCHS), STEPS, ("cornac", rivals.by_cornac), 2)


def fm(data: Data) -> None:
    model = FMRegressor(K, n_epochs=EPOCHS, encoder=FeatureEncoder())
    race("FM, SGD", data, model, STEPS, ("modern-fm", rivals.by_modern_fm), 20)


def ten_fields(data: Data) -> None:
    """u1 without its three-star ratings, as "liked or not", with ten one-hot fields a row."""
    if not data[0].startswith("u1"):
        return
    users = ml100k().users.assign(zip=lambda t: t["zip"].str[0])
    items = ml100k().items.assign(genres=lambda t: t["genres"].str.split("|").str[0])
    encoder = FeatureEncoder(users, items, ["hour"], "day", bins={"age": 5, "year": 5, "hour": 1})
    train, test = (
        t.assign(hour=t["timestamp"].dt.hour, rating=t["rating"] > 3)[t["rating"] != 3]
        for t in data[1:]
    )
    model = FMClassifier(K, n_epochs=EPOCHS, early_stopping=False, encoder=encoder)
    peer = "modern-fm", partial(rivals.classes_by_modern_fm, encoder)
    race(
        "FM, ten fields", ("u1, 58k", train, test), model, {"learning_rate": [0.04, 0.1]}, peer, 15
    )


def als(data: Data) -> None:
    model = MF(K, solver="als", n_epochs=SWEEPS)
    grid = {"reg": [0.02, 0.055, 0.1], "prior": [1, 4], "init_scale": [0.01, 0.1]}
    race("MF, ALS", data, model, grid, ("cmfrec", rivals.by_cmfrec), 3)


def implicit_als(data: Data) -> None:
    model = ImplicitMF(K, alpha=1, min_history=0, n_epochs=SWEEPS)
    grid = {"reg": [20, 40], "init_scale": [0.01, 0.1]}
    race("Implicit ALS", data, model, grid, ("irspack", rivals.by_irspack), 2)


def ranking(data: Data) -> None:
    model, grid = FMRanker(K, n_epochs=EPOCHS, reg=0.01), {"learning_rate": [0.15, 0.25, 0.4]}
    race("Pairwise ranking", data, model, grid, ("rusket", rivals.by_rusket), 2)


def svdpp(data: Data) -> None:
    if data[0].startswith("u1"):  # on more, the peer would take many minutes
        peer = "scikit-surprise", rivals.by_surprise
        race("SVD++, k = 20", data, SVDpp(20, n_epochs=EPOCHS), STEPS, peer, 100)


def top_10(data: Data) -> None:
    name, train, _ = data
    ours = ImplicitMF(K, n_epochs=5).fit(train)
    our_time = best_time(lambda: ours.recommend(ours.user_ids_), 0.7)
    peer_time, lists = rivals.lists_by_implicit(ours, train)
    same = ours.recommend(ours.user_ids_)["item"].to_numpy() == ours.item_ids_[lists.ravel()]
    notes = f" | | {same.mean():.1%} of places agree"
    report("Top 10 for every user", name, "implicit", (our_time, peer_time), notes, 4)


if __name__ == "__main__":
    jobs = mf, fm, ten_fields, als, implicit_als, ranking, svdpp, top_10
    for data in rating_sets():
        for job in jobs:
            if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
                job(data)

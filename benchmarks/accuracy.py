"""Every model at its default settings on MovieLens 100K, beside figures from elsewhere.

Prints the tables of docs/accuracy.md, in about two minutes on two cores.
"""

from typing import Any

import numpy as np
from common import ml100k, rmse, row

from fmlearn import (
    MF,
    BayesianFM,
    FeatureEncoder,
    FMRanker,
    FMRegressor,
    ImplicitMF,
    Popularity,
    SVDpp,
    split,
    top_n_metrics,
)

FOLDS = ("u1", "u2", "u3", "u4", "u5")


def rating_models() -> list[tuple[str, Any, str]]:
    """Name, model, and other people's RMSE on u1. Those are quoted, not measured by this script."""
    data, ids = ml100k(), FeatureEncoder()
    everything = FeatureEncoder(users=data.users, items=data.items, time="day", history="both")
    return [
        ("`MF(k=0)`: biases only", MF(k=0), "Surprise 0.960"),
        ("`MF()`", MF(), "Surprise SVD 0.956, tuned 0.929"),
        ('`MF(solver="als")`', MF(solver="als"), ""),
        ("`FMRegressor()`, user and item", FMRegressor(encoder=ids), "libFM SGD 0.935"),
        ("`SVDpp()`", SVDpp(), "Surprise SVD++ 0.934"),
        ("`SVDpp()`, time and attributes", SVDpp(users=data.users, time=True), "GC-MC 0.905†"),
        ("`BayesianFM()`, user and item", BayesianFM(encoder=ids), "libFM 0.909, myFM 0.906"),
        (
            "`BayesianFM()`, all features",
            BayesianFM(encoder=everything),
            "GLocal-K 0.8889†, myFM 0.8833†",
        ),
        (
            '`BayesianFM(likelihood="ordinal")`, all features',
            BayesianFM(likelihood="ordinal", encoder=everything),
            "myFM 0.8808†",
        ),
    ]


RANKERS = [
    ("`Popularity()`", Popularity(), "0.186"),
    ("`ImplicitMF()`", ImplicitMF(), "implicit ALS 0.248, best of four settings 0.350"),
    ("`FMRanker()`", FMRanker(), "implicit BPR 0.237; cornac BPR, tuned 0.363"),
]


def error(model: Any, fold: str) -> float:
    train, test = ml100k().fold(fold)
    return rmse(test, model.fit(train, train["rating"]).predict(test))


def main() -> None:
    row("Model", "u1", "Mean of u1 to u5", "Elsewhere, on u1")
    row(":--", "--:", "--:", ":--")
    for name, model, elsewhere in rating_models():
        errors = [error(model, fold) for fold in FOLDS]
        row(name, f"{errors[0]:.4f}", f"{np.mean(errors):.4f}", elsewhere)
    print()
    train, test = split(ml100k().ratings)
    row("Model", "Precision at 10", "Elsewhere")
    row(":--", "--:", ":--")
    for name, model, elsewhere in RANKERS:
        row(name, f"{top_n_metrics(model.fit(train), test)['precision']:.3f}", elsewhere)


if __name__ == "__main__":
    main()

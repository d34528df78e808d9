"""Every estimator, made from a k and a number of epochs."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from fmlearn import (
    MF,
    BayesianFM,
    FeatureEncoder,
    FMClassifier,
    FMRanker,
    FMRegressor,
    ImplicitMF,
    SVDpp,
)

IDS = FeatureEncoder()
MODELS: dict[str, Callable[[int, int], Any]] = {
    "MF": lambda k, n: MF(k, n_epochs=n),
    "MF-ALS": lambda k, n: MF(k, reg=0.05, n_epochs=n, solver="als"),
    "SVDpp": lambda k, n: SVDpp(k, n_epochs=n),
    "ImplicitMF": lambda k, n: ImplicitMF(k, min_history=10, n_epochs=n),
    "FMRegressor": lambda k, n: FMRegressor(k, n_epochs=n, encoder=IDS),
    "FMClassifier": lambda k, n: FMClassifier(k, n_epochs=n, encoder=IDS, early_stopping=False),
    "FMRanker": lambda k, n: FMRanker(k, n_epochs=n),
    "BayesianFM": lambda k, n: BayesianFM(k, n_sweeps=n, burn_in=0, encoder=IDS),
}


def targets(model: Any, ratings: pd.DataFrame) -> pd.Series:
    return ratings["rating"] > 3 if isinstance(model, FMClassifier) else ratings["rating"]

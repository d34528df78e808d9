import os
import shutil

import numpy as np
import pandas as pd
import pytest

UV = os.environ.get("UV") or shutil.which("uv")


def missing(reason):
    """Skip for want of an input, except where FMLEARN_NO_SKIPS says that all are supplied."""
    (pytest.fail if os.environ.get("FMLEARN_NO_SKIPS") else pytest.skip)(reason)


def simulate(n_users=60, n_items=40, n_ratings=1500, seed=0, rank=2):
    """Ratings from a biased low-rank model with a little noise, with no pair twice."""
    rng = np.random.default_rng(seed)
    u, i = np.divmod(rng.permutation(n_users * n_items)[:n_ratings], n_items)
    P, Q = rng.normal(0, 0.7, (n_users, rank + 1)), rng.normal(0, 0.7, (n_items, rank + 1))
    rating = 3 + P[u, 0] + Q[i, 0] + (P[u, 1:] * Q[i, 1:]).sum(1) + rng.normal(0, 0.2, len(u))
    time = pd.to_datetime(1_500_000_000 + rng.integers(0, 30 * 86_400, len(u)), unit="s")
    return pd.DataFrame({"user": u + 1, "item": i + 101, "rating": rating, "timestamp": time})


def rmse(actual, predicted):
    return float(np.sqrt(np.mean((np.asarray(actual) - predicted) ** 2)))


def held_out_rmse(model, train, test):
    """Fit, and score with predictions clipped to the scale, as published figures are."""
    predicted = model.fit(train, train["rating"]).predict(test)
    return rmse(test["rating"], predicted.clip(train["rating"].min(), train["rating"].max()))

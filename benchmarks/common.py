"""Data, timing and reporting for the benchmarks."""

import functools
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from fmlearn import MovieLens, load_movielens, split


@functools.cache
def ml100k() -> MovieLens:
    if not os.environ.get("FMLEARN_ML100K"):
        sys.exit("Set FMLEARN_ML100K to the folder of MovieLens 100K.")
    return load_movielens(os.environ["FMLEARN_ML100K"])


def generated(n_ratings: int, seed: int = 0) -> pd.DataFrame:
    """Star ratings from hidden tastes, with MovieLens's long tails and no pair twice.

    A million ratings have about 6,000 users and 3,700 items, as MovieLens 1M has.
    """
    rng = np.random.default_rng(seed)
    n_users, n_items = n_ratings // 166, int(3.7 * n_ratings**0.5)
    activity, fame = rng.lognormal(0, 1, n_users), rng.lognormal(0, 1.4, n_items)
    drawn = [rng.choice(len(w), int(1.7 * n_ratings), p=w / w.sum()) for w in (activity, fame)]
    pairs = np.sort(pd.unique(drawn[0] * n_items + drawn[1])[:n_ratings])
    u, i = np.divmod(pairs, n_items)
    stars = 3.6 + rng.normal(0, 0.4, n_users)[u] + rng.normal(0, 0.45, n_items)[i]
    for strength in 0.3 / np.sqrt(np.arange(1, 9)):
        stars += strength * rng.normal(size=n_users)[u] * rng.normal(size=n_items)[i]
    stars = np.clip(np.round(stars + rng.normal(0, 0.75, len(u))), 1, 5)
    seconds = rng.integers(9e8, 1e9, n_users)[u] + rng.exponential(5e6, len(u)).astype(int)
    times = seconds.astype("datetime64[s]")
    return pd.DataFrame({"user": u + 1, "item": i + 1, "rating": stars, "timestamp": times})


def rating_sets() -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """The two sizes at which ratios are measured: name, train, test."""
    yield "u1, 80k", *ml100k().fold("u1")
    yield "generated, 900k", *split(generated(1_000_000), 0.1)


def best_time(call: Callable[[], Any], budget: float = 1.5) -> float:
    """The least time of repeated calls, in seconds. There are at least two, so one may compile."""
    times: list[float] = []
    while len(times) < 2 or (sum(times[1:]) < budget and len(times) < 50):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def rmse(test: pd.DataFrame, predicted: Any) -> float:
    """With predictions clipped to the scale."""
    actual = test["rating"].to_numpy()
    return float(np.sqrt(np.mean((actual - np.clip(predicted, actual.min(), actual.max())) ** 2)))


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def report(
    job: str, data: str, peer: str, times: tuple[float, float], quality: str, target: float
) -> None:
    """A row of the table in docs/performance.md. In each pair, ours comes first."""
    ours, theirs = times
    cells = [job, data, f"{1e3 * ours:,.1f}", f"{peer} {1e3 * theirs:,.1f}"]
    row(*cells, f"{theirs / ours:.1f}×", f"{target:g}×", quality)

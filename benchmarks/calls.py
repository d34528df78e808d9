"""Milliseconds for everything that a user calls, and seconds to the first trained model.

Name some of factors, shapes, pipeline and start on the command line to run only those.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import best_time, generated
from models import MODELS, targets
from sklearn.pipeline import make_pipeline

from fmlearn import FeatureEncoder, FMRegressor

EPOCHS, N_ROWS, N_LISTS = 5, 20_000, 200
CALLS = ["fit", "predict 1", f"predict {N_ROWS:,}", "recommend 1", f"recommend {N_LISTS}"]
FIRST_MODEL = "r = fmlearn.load_movielens().ratings; fmlearn.MF().fit(r, r['rating'])"


def heading(*cells: str) -> None:
    print(f"\n| {' | '.join(cells)} |\n|---|{'--:|' * (len(cells) - 1)}")


def calls(model: Any, ratings: pd.DataFrame) -> list[Callable[[], Any]]:
    """In the order of `CALLS`."""
    rows, users = ratings.sample(N_ROWS, random_state=0), ratings["user"].unique()[:N_LISTS]
    listed = [partial(model.fit, ratings, targets(model, ratings))]
    listed += [partial(model.predict, X) for X in (rows[:1], rows)]
    if hasattr(model, "recommend"):
        listed += [partial(model.recommend, who) for who in (users[0], users)]
    return listed


def compare(name: str, cases: list[tuple[Any, pd.DataFrame]]) -> None:
    """A row of the table. Each cell has a time for each case."""
    times = [[1e3 * best_time(call, 0.01) for call in calls(*case)] for case in cases]
    cells = [", ".join(f"{float(f'{ms:.2g}'):g}" for ms in cell) for cell in zip(*times)]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def factors() -> None:
    ratings, ks = generated(100_000), (2, 10, 33, 64, 200)
    heading(f"k = {', '.join(map(str, ks))}", *CALLS)
    for name, make in MODELS.items():
        compare(name, [(make(k, EPOCHS), ratings) for k in ks])


def as_text(ratings: pd.DataFrame) -> pd.DataFrame:
    return ratings.assign(**{side: side + ratings[side].astype(str) for side in ("user", "item")})


def shapes() -> None:
    """A shop's table: 200,000 unsorted rows, with about 86,000 users and 20,000 items."""
    rng, n = np.random.default_rng(0), 200_000
    ids = {"user": rng.integers(100_000, size=n) * 10**7, "item": rng.integers(20_000, size=n)}
    ratings = pd.DataFrame(ids | {"rating": rng.integers(1, 6, n)})
    tables = ratings, as_text(ratings)
    heading("Integer ids, text ids", *CALLS)
    for name, make in MODELS.items():
        compare(name, [(make(33, EPOCHS), table) for table in tables])


def pipeline() -> None:
    ratings, model = generated(100_000), partial(FMRegressor, 33, n_epochs=EPOCHS)
    both = model(encoder=FeatureEncoder()), make_pipeline(FeatureEncoder(), model())
    heading("With `encoder=`, in a Pipeline", *CALLS[:3])
    compare("FMRegressor", [(each, ratings) for each in both])


def start() -> None:
    def run(code: str, cache: str) -> float:
        command, began = [sys.executable, "-c", f"import fmlearn; {code}"], time.perf_counter()
        subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
        return time.perf_counter() - began

    heading("From a fresh process to", "Seconds", "Target")
    with tempfile.TemporaryDirectory() as cache:
        print(f"| a trained `MF()`, compiling | {run(FIRST_MODEL, cache):.1f} | 8 |")
        print(f"| a trained `MF()`, compiled before | {run(FIRST_MODEL, cache):.1f} | 4 |")
        print(f"| `from fmlearn import MF` | {run('fmlearn.MF', cache):.1f} | |")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (factors, shapes, pipeline, start)}
    for chosen in sys.argv[1:] or jobs:
        jobs[chosen]()

"""BayesianFM beside myfm, on the same features and groups.

    python bayesian.py u1        the time to reach RMSE 0.882 on MovieLens 100K's fold u1
    python bayesian.py bundled   the error on the bundled data

myfm runs once for each, with k = 10 and 512 sweeps, which takes a minute or so.
"""

import sys
import time
from collections.abc import Iterable

import myfm
import numpy as np
import pandas as pd
from common import best_time, ml100k, report, rmse
from scipy import sparse

from fmlearn import FeatureEncoder, load_movielens, split
from fmlearn.models.bayesian import BayesianFM

GOAL, PEER_SWEEPS, PEER_BURN_IN = 0.882, 512, 5


def peer_rows(ours: BayesianFM, table: pd.DataFrame) -> tuple[sparse.csr_matrix, list]:
    """Our three blocks as myfm takes them, with their spare features for unknown values."""
    *owned, (context, _) = (
        (sparse.csr_matrix(layout(rows)), owners)
        for layout, (rows, owners) in zip(ours._layouts, ours._parts(table))
    )
    return context, [myfm.RelationBlock(owners, rows) for rows, owners in owned]


def peer_run(ours: BayesianFM, train: pd.DataFrame, test: pd.DataFrame) -> tuple[float, list]:
    """myfm's seconds for a sweep, and its test RMSE after each."""
    user, item, context = ours._layouts
    labels = np.concatenate([layout.labels[layout.groups] for layout in (context, user, item)])
    (X, relations), y = peer_rows(ours, train), train["rating"].to_numpy(copy=True)
    settings = {"n_iter": PEER_SWEEPS, "n_kept_samples": PEER_SWEEPS}
    peer, start = myfm.MyFMRegressor(rank=10), time.perf_counter()
    peer.fit(X, y, relations, grouping=pd.factorize(labels)[0].tolist(), **settings)
    seconds = (time.perf_counter() - start) / PEER_SWEEPS
    held = peer_rows(ours, test)
    draws = (sample.predict_score(*held) for sample in peer.predictor_.samples[PEER_BURN_IN:])
    return seconds, [np.inf] * PEER_BURN_IN + running_errors(test, draws)


def running_errors(test: pd.DataFrame, draws: Iterable[np.ndarray]) -> list[float]:
    total, errors = np.zeros(len(test)), []
    for n, draw in enumerate(draws, 1):
        total += draw
        errors.append(rmse(test, total / n))
    return errors


def first_at_goal(errors: list[float]) -> int:
    """The sweeps needed, or all of them if the goal is never reached."""
    return next((n for n, error in enumerate(errors, 1) if error <= GOAL), len(errors))


def u1() -> None:
    data = ml100k()
    train, test = data.fold("u1")
    users = data.users.assign(zip=data.users["zip"].str[0])  # these and the bins suit myfm best
    bins = {"age": 5, "year": 5}
    encoder = FeatureEncoder(users, data.items, time="day", history="both", bins=bins)
    ours, times = BayesianFM(n_sweeps=100, encoder=encoder), {}
    for n_chains in (2, 1):
        ours.set_params(n_chains=n_chains, n_sweeps=100).fit(train, train["rating"])
        draws = ours.predict_samples(test).reshape(-1, n_chains, len(test)).mean(axis=1)
        errors = [np.inf] * ours.burn_in + running_errors(test, draws)
        ours.set_params(n_sweeps=first_at_goal(errors))
        seconds = best_time(lambda: ours.fit(train, train["rating"]))
        times[f"{n_chains} × {ours.n_sweeps} sweeps"] = seconds, rmse(test, ours.predict(test))
    sweep_time, errors = peer_run(ours, train, test)
    n = first_at_goal(errors)
    for chains, (seconds, error) in times.items():
        quality = f"RMSE {error:.4f} ({chains}), {errors[n - 1]:.4f} ({n} sweeps)"
        report("Bayesian FM", "u1, 80k", "myfm", (seconds, n * sweep_time), quality, 8)


def bundled() -> None:
    data = load_movielens()
    train, test = split(data.ratings)
    encoder = FeatureEncoder(items=data.items, time="day", history="both", bins={"year": 5})
    ours = BayesianFM(encoder=encoder).fit(train, train["rating"])
    print(f"Bundled data: RMSE {rmse(test, ours.predict(test)):.4f}", flush=True)
    _, errors = peer_run(ours, train, test)
    print(f"myfm: {errors[-1]:.4f}, and at its best sweep {min(errors):.4f}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["u1", "bundled"]:
        {"u1": u1, "bundled": bundled}[name]()

import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import held_out_rmse, rmse

from fmlearn import MF, reference
from fmlearn.models import loops


@pytest.mark.parametrize("biases", [True, False])
def test_predict_is_the_equation_in_the_callers_units(ratings, biases):
    mf = MF(k=5, biases=biases).fit(ratings, 20 * ratings["rating"])
    pairs = zip(
        mf.user_ids_.get_indexer(ratings["user"]), mf.item_ids_.get_indexer(ratings["item"])
    )
    expected = [
        reference.mf_predict(mf.P_[u], mf.Q_[i], mf.b_user_[u], mf.b_item_[i], mf.mu_)
        for u, i in pairs
    ]
    np.testing.assert_allclose(mf.predict(ratings), expected)
    assert rmse(20 * ratings["rating"], expected) < 0.6 * 20 * ratings["rating"].std()
    assert biases == bool(mf.mu_) == mf.b_user_.any()


def test_the_result_does_not_depend_on_the_size_of_a_kernel_call(ratings, monkeypatch):
    whole = MF(k=4).fit(ratings, ratings["rating"])
    monkeypatch.setattr(loops, "UPDATES_PER_CALL", 777)
    np.testing.assert_array_equal(MF(k=4).fit(ratings, ratings["rating"]).P_, whole.P_)


def test_an_array_of_pairs_serves_as_a_table(ratings):
    pairs = ratings[["user", "item"]].to_numpy()
    expected = MF(k=4).fit(ratings, ratings["rating"]).predict(ratings)
    np.testing.assert_array_equal(MF(k=4).fit(pairs, ratings["rating"]).predict(pairs), expected)


def test_only_a_long_fit_shows_a_progress_bar():
    code = """if True:
        import sys, time, fmlearn
        mf = fmlearn.MF(n_epochs=3)
        for _ in mf.fit_epochs([(1, 1), (2, 1)], [3, 4]):
            time.sleep(1.1 * (len(mf.learning_curve_) > 1))
        print("quick", file=sys.stderr)
        mf.fit([(1, 1), (2, 1)], [3, 4])"""
    env = {name: value for name, value in os.environ.items() if name != "TQDM_DISABLE"}
    shown = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True).stderr
    long, quick = shown.split(b"quick")
    assert b"3/3" in long and not quick.strip()


def test_accuracy_on_u1(ml100k):
    assert held_out_rmse(MF(), *ml100k.fold("u1")) <= 0.917
    assert held_out_rmse(MF(k=0), *ml100k.fold("u1")) <= 0.965


def test_rounds_visit_every_row_once_and_their_blocks_share_nothing(bundled, monkeypatch):
    monkeypatch.setattr(loops, "UPDATES_PER_CALL", 6_000_000)
    users, items = (bundled.ratings[side].to_numpy() for side in ("user", "item"))
    order = np.random.default_rng(0).permutation(len(users))
    found = loops.rounds(order, users, items, 1)
    visited = np.concatenate([order[block] for blocks in found for block in blocks])
    assert sorted(visited) == list(range(len(users))) and len(found) == 8
    for first, second in found:
        for ids in (users, items):
            assert not set(ids[order[first]]) & set(ids[order[second]])


def test_without_standardize_a_fit_is_the_papers_steps(ratings):
    """The ratings share no id, so their order does not matter."""
    table = ratings.drop_duplicates("user").drop_duplicates("item")
    mf = MF(3, reg=0.2, learning_rate=0.05, n_epochs=2, init_scale=0.5, standardize=False)
    epochs = mf.fit_epochs(table, table["rating"])
    before = [*zip(next(epochs).P_, mf.Q_, mf.b_user_, mf.b_item_)]
    next(epochs)
    for n, r in enumerate(table["rating"] - table["rating"].mean()):
        new = reference.mf_sgd_step(r, *before[n], reg=0.2, learning_rate=0.05)
        actual = np.r_[mf.P_[n], mf.Q_[n], mf.b_user_[n], mf.b_item_[n]]
        np.testing.assert_allclose(
            actual, np.r_[new["p"], new["q"], new["b_u"], new["b_i"]], atol=1e-5
        )

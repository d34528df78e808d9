import pickle

import numpy as np
import pandas as pd
import pytest

from fmlearn import DivergenceError, FeatureEncoder, split
from fmlearn.metrics import Popularity, top_n_metrics
from fmlearn.models import loops
from fmlearn.models.ranker import FMRanker

pytestmark = pytest.mark.filterwarnings("ignore::fmlearn.DataWarning")  # strangers are on purpose


@pytest.fixture
def liked(ratings):
    return ratings[ratings["rating"] > 3.3]


def test_it_beats_popularity_and_lists_the_best_unseen_items():
    rng = np.random.default_rng(0)
    users = rng.integers(0, 60, 600)  # three kinds of user, each with items of their own
    train, test = split(
        pd.DataFrame({"user": users, "item": 3 * rng.integers(0, 15, 600) + users % 3})
    )
    ranker = FMRanker(k=8).fit(train)
    ours, popular = (top_n_metrics(m, test, 5)["ndcg"] for m in (ranker, Popularity().fit(train)))
    assert ours > 2 * popular
    listed = ranker.recommend(train["user"].unique(), n=100)
    assert listed.merge(train, on=["user", "item"]).empty
    np.testing.assert_allclose(listed["score"], ranker.predict(listed), atol=1e-5)
    assert pickle.loads(pickle.dumps(ranker)).recommend(1).equals(ranker.recommend(1))


def test_ids_alone_take_the_same_steps_as_features(liked):
    plain = FMRanker(k=0, n_epochs=5).fit(liked)
    # A constant column is one more feature, which is always zero.
    other = FMRanker(k=0, n_epochs=5, encoder=FeatureEncoder(context=["same"]))
    other.fit(liked.assign(same=1.0))
    assert np.abs(plain.w_).max() > 0.1
    np.testing.assert_allclose(other.w_[:-1], plain.w_, atol=1e-6)


def test_context_changes_the_list():
    rng = np.random.default_rng(0)
    night = rng.random(600) < 0.5
    items = 20 * night + rng.integers(0, 20, 600)
    table = pd.DataFrame({"user": rng.integers(0, 100, 600), "item": items, "night": night})
    ranker = FMRanker(k=4, encoder=FeatureEncoder(context=["night"])).fit(table)
    assert (ranker.recommend([1, 2], 5, context={"night": True})["item"] >= 20).all()
    assert (ranker.recommend([1, 2], 5, context={"night": False})["item"] < 20).all()


def test_item_features_rank_an_item_that_nobody_has():
    rng = np.random.default_rng(0)
    users = rng.integers(0, 40, 400)
    table = pd.DataFrame({"user": users, "item": 2 * rng.integers(0, 50, 400) + users % 2})
    items = pd.DataFrame({"genre": ["even", "odd"] * 51})
    ranker = FMRanker(k=4, encoder=FeatureEncoder(items=items)).fit(table)
    even, odd = (ranker.predict(pd.DataFrame({"user": range(40), "item": i})) for i in (100, 101))
    np.testing.assert_array_equal(odd > even, np.arange(40) % 2)


def test_a_user_with_every_item_is_skipped():
    everything = [(user, item) for user in "ab" for item in "xyz"]
    assert not FMRanker().fit(everything).predict(everything).any()
    ranker = FMRanker(k=2).fit([*everything, *[("c", "x")] * 3])
    assert ranker.recommend(["a", "c"])["user"].tolist() == ["c", "c"]
    assert not ranker.V_[:2].any() and ranker.w_[3] > 0 > ranker.w_[4]


def test_weights_count():
    table = pd.DataFrame({"user": range(30), "item": list("xyz") * 10})
    for favourite in "xyz":
        ranker = FMRanker(k=0).fit(table, sample_weight=1 + 4 * (table["item"] == favourite))
        assert ranker.recommend("new", 1)["item"][0] == favourite


def test_validation_and_early_stopping(liked):
    train, valid = split(liked)
    strangers = valid.assign(user=-1)
    ranker = FMRanker(k=16, reg=0, learning_rate=0.1, early_stopping=True)
    curve = ranker.fit(train, validation=(pd.concat([strangers, valid]), None)).learning_curve_
    assert len(curve) == ranker.best_epoch_ + 10 < 200 and curve["validation"].min() < 0.65
    assert "validation" in ranker.fit(train).learning_curve_
    with pytest.raises(ValueError, match="No validation row"):
        ranker.fit(train, validation=(strangers, None))


def test_the_thread_count_does_not_matter(liked, monkeypatch):
    fits = []
    for n_threads in (1, 3):
        monkeypatch.setattr(loops, "N_THREADS", n_threads)
        fits.append(FMRanker(k=4, n_epochs=20).fit(liked).V_)
    np.testing.assert_array_equal(*fits)


def test_faults_name_their_cause(liked):
    with pytest.raises(DivergenceError, match="Lower learning_rate"):
        FMRanker(learning_rate=500).fit(liked)
    with pytest.raises(ValueError, match="no rows"):
        FMRanker().fit(liked[:0])


def test_precision_on_movielens_100k(ml100k):
    train, test = split(ml100k.ratings)
    assert top_n_metrics(FMRanker().fit(train), test)["precision"] >= 0.36

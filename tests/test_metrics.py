import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

from fmlearn import metrics, split
from fmlearn.metrics import Popularity, top_n_metrics

pytestmark = pytest.mark.filterwarnings("ignore::fmlearn.DataWarning")  # strangers are on purpose


def pairs(**items):
    return pd.DataFrame([(u, i) for u in items for i in items[u]], columns=["user", "item"])


def test_a_case_by_hand():
    model = Popularity().fit(pairs(ann="a", bob="ab", cy="abc", di="abcddddd"))
    assert model.recommend("ann").values.tolist() == [
        ["ann", i, n] for i, n in zip("bcd", (3, 2, 1))
    ]
    table = top_n_metrics(model, pairs(ann="ccdz", new="a", di="z"), n=2, per_user=True)
    second = 1 / np.log2(3)
    expected = [[1 / 2, 1 / 3, second / (1 + second)], [1 / 2, 1, 1], [0, 0, 0]]
    np.testing.assert_allclose(table.loc[["ann", "new", "di"]], expected)
    assert top_n_metrics(model, pairs(di="z")).tolist() == [0, 0, 0]


@given(st.integers(0, 2**32), st.integers(1, 50), st.integers(1, 40))
def test_ndcg_agrees_with_scikit_learn_ties_included(seed, n, n_levels):
    rng = np.random.default_rng(seed)
    model = Popularity().fit([("someone", item) for item in range(40)])
    model.counts_ = rng.integers(0, n_levels, 40)
    wanted = rng.random((3, 40)).argsort() < [[1], [5], [30]]
    expected = ndcg_score(wanted, np.tile(model.counts_, (3, 1)), k=n)
    assert top_n_metrics(model, np.argwhere(wanted), n)["ndcg"] == pytest.approx(expected)


def test_equal_scores_earn_what_chance_does(ratings, monkeypatch):
    monkeypatch.setattr(metrics, "ROWS_PER_BATCH", 1000)
    train, test = split(ratings)
    model = Popularity().fit(train)
    model.counts_[:] = 1
    chance = (test["user"].value_counts() / (40 - train["user"].value_counts())).dropna()
    assert top_n_metrics(model, test, 2)["precision"] == pytest.approx(chance.mean())


def test_bad_input_names_its_cause(ratings):
    model = Popularity().fit(ratings)
    for call, cause in [
        (lambda: top_n_metrics(model, ratings, 0), "n must be"),
        (lambda: top_n_metrics(model, ratings[:0]), "no rows"),
        (lambda: Popularity().fit(ratings[:0]), "no rows"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


def test_popularity_scores_what_others_have_published(ml100k):
    train, test = split(ml100k.ratings)
    assert 0.18 <= top_n_metrics(Popularity().fit(train), test)["precision"] <= 0.20

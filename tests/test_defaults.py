"""With no settings given, a model is never clearly worse than the simplest baseline for its job."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from helpers import held_out_rmse, rmse, simulate
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fmlearn import (
    MF,
    BayesianFM,
    DataWarning,
    FeatureEncoder,
    FMClassifier,
    FMRanker,
    FMRegressor,
    ImplicitMF,
    Popularity,
    SVDpp,
    split,
    top_n_metrics,
)
from fmlearn.data import memory

RATERS = {
    "MF": MF(),
    "ALS": MF(solver="als"),
    "SVDpp": SVDpp(),
    "FM": FMRegressor(encoder=FeatureEncoder()),
}
raters = pytest.mark.parametrize("model", RATERS.values(), ids=RATERS)


def damped_means(train, test, damping=5):
    mu = train["rating"].mean()
    left, predictions = train["rating"] - mu, np.full(len(test), mu)
    for side in ("item", "user"):
        b = left.groupby(train[side]).sum() / (train[side].value_counts() + damping)
        left = left - train[side].map(b)
        predictions += test[side].map(b).fillna(0)
    return predictions


def first_few(ratings, n):
    shuffled = ratings.sample(frac=1, random_state=0)
    early = shuffled.groupby("user").cumcount() < n
    return shuffled[early], shuffled[~early]


@pytest.mark.parametrize("name", [*RATERS, "FM with attributes", "BayesianFM"])
def test_lists_are_not_full_of_barely_rated_films(bundled, name):
    films = FeatureEncoder(items=bundled.items)
    others = {
        "FM with attributes": FMRegressor(n_epochs=20, encoder=films),
        "BayesianFM": BayesianFM(7, n_sweeps=12, encoder=films),
    }
    train, _ = split(bundled.ratings)
    model = clone((RATERS | others)[name]).fit(train, train["rating"])
    counts = train["item"].value_counts()
    assert (counts[model.recommend(model.user_ids_)["item"]] <= 5).mean() < 0.15
    assert counts[model.similar_items(260)["item"]].min() > 5  # those most like Star Wars


@raters
def test_thin_tables_are_not_lost_to_damped_means(bundled, model):
    for train, test in [split(bundled.ratings, 0.8), first_few(bundled.ratings, 2)]:
        baseline = rmse(test["rating"], damped_means(train, test).clip(0.5, 5))
        assert held_out_rmse(clone(model), train, test) < 1.005 * baseline


def test_a_small_table_is_trained_long_enough():
    rng = np.random.default_rng(0)
    pairs = [(u, i) for u in range(200) for i in rng.permutation(120)[: rng.integers(10, 20)]]
    table = pd.DataFrame(pairs, columns=["user", "item"])
    liking = 2.6 + 1.8 * (table["user"] % 4 == table["item"] % 4)
    parts = split(table.assign(rating=np.round(liking + rng.normal(0, 0.6, len(table)))))
    best = min(held_out_rmse(MF(n_epochs=n), *parts) for n in (50, 150, 300, 600))
    assert held_out_rmse(MF(), *parts) < 1.03 * best


@pytest.mark.parametrize("model", [ImplicitMF(), FMRanker()], ids=repr)
def test_users_with_three_rows_get_what_is_popular(bundled, model):
    train, test = first_few(bundled.ratings, 3)
    ours, popular = (top_n_metrics(m.fit(train), test)["ndcg"] for m in (model, Popularity()))
    assert ours > 0.9 * popular


def test_users_with_few_rows_keep_a_clear_taste():
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(300), 5)
    items = 3 * (rng.zipf(1.3, len(users)) % 20) + users % 3
    train, test = split(pd.DataFrame({"user": users, "item": items}).drop_duplicates())
    ours, popular = (
        top_n_metrics(m.fit(train), test)["ndcg"] for m in (ImplicitMF(), Popularity())
    )
    assert ours > 1.3 * popular


def test_a_nearly_full_table_keeps_its_structure():
    table = simulate(300, 30, 9000)
    sizes = np.linalg.svd(ImplicitMF(8).fit(table[table["rating"] > 3.5]).Q_, compute_uv=False)
    assert sizes[2] > 0.1 * sizes[0]


@pytest.mark.parametrize(
    "model", [FMRegressor(), FMClassifier(), BayesianFM(3, n_sweeps=40)], ids=repr
)
def test_a_columns_origin_and_unit_do_not_matter(model):
    rng = np.random.default_rng(0)
    rate = rng.random(600) / 10 * (rng.random(600) > 0.1)
    X = np.c_[rng.integers(2000, 2024, 600), rng.uniform(40.5, 40.9, 600), rate]
    y = StandardScaler().fit_transform(X).sum(axis=1) + rng.normal(0, 0.3, 600)
    y = y > 0 if isinstance(model, FMClassifier) else y
    raw, moved = (
        model.fit(table[:400], y[:400]).score(table[400:], y[400:])
        for table in (X, X * [1, 7, 100] - [2000, 0, 0])
    )
    assert raw > 0.9 and raw == pytest.approx(moved, abs=0.011)


@pytest.mark.parametrize("n", [60, 300])
def test_ordinary_tables_are_not_lost_to_a_linear_model(n):
    for load, ours, linear in [
        (load_diabetes, FMRegressor(), Ridge()),
        (load_breast_cancer, FMClassifier(), LogisticRegression()),
    ]:
        X, y = load(return_X_y=True)
        models = ours, make_pipeline(StandardScaler(), linear)
        score, baseline = (m.fit(X[:n], y[:n]).score(X[n:], y[n:]) for m in models)
        assert score > baseline - 0.03


def test_a_few_one_hot_rows_beat_the_base_rate():
    rng = np.random.default_rng(0)
    X = OneHotEncoder().fit_transform(rng.integers(0, 12, (3000, 6)))
    y = X @ rng.normal(0, 0.5, X.shape[1]) + rng.logistic(size=3000) > 0.5
    chances = FMClassifier().fit(X[:300], y[:300]).predict_proba(X[300:])
    assert log_loss(y[300:], chances) < 0.97 * log_loss(y[300:], np.full(2700, y[:300].mean()))


def test_one_huge_value_in_a_column_does_not_diverge():
    X = np.random.default_rng(0).normal(size=(5000, 4))
    y = X[:, 0] + X[:, 1] * X[:, 2]
    X[7, 3] = 1000
    assert FMRegressor(4, n_epochs=20).fit(X, y).score(X[8:], y[8:]) > 0.9


def test_a_postcode_does_not_hurt_newcomers(ml100k):
    new = ml100k.ratings["user"] % 5 == 0
    parts = ml100k.ratings[~new], ml100k.ratings[new]
    with pytest.warns(DataWarning, match="nor were nearly all"):
        plain = held_out_rmse(FMRegressor(16, n_epochs=30, encoder=FeatureEncoder()), *parts)
    people = FMRegressor(16, n_epochs=30, encoder=FeatureEncoder(users=ml100k.users))
    assert held_out_rmse(people, *parts) < 1.005 * plain


def test_a_column_without_training_data_adds_nothing():
    X = np.random.default_rng(0).normal(size=(200, 3)) * [1, 1, 0]
    for model in (FMRegressor(2), BayesianFM(2, n_sweeps=20)):
        model.fit(X, X[:, 0])
        np.testing.assert_allclose(model.predict(X + np.array([0, 0, 500])), model.predict(X))


@raters
@pytest.mark.parametrize("rows", [[5], slice(None, None, 100)], ids=["a slip", "a code"])
def test_outliers_are_named_and_the_rest_is_still_learnt(ratings, model, rows):
    train, test = split(ratings)
    model, spoilt = clone(model).set_params(k=8), train["rating"].to_numpy().copy()
    spoilt[rows] = 999
    with pytest.warns(DataWarning, match="outliers, such as 999 in row"):
        error = rmse(test["rating"], model.fit(train, spoilt).predict(test))
    assert error < 0.5 * test["rating"].std()


@pytest.mark.parametrize(
    "model",
    [MF(2), SVDpp(2), ImplicitMF(2), FMRanker(2), FMClassifier(2, encoder=FeatureEncoder())],
    ids=repr,
)
def test_rows_held_out_for_early_stopping_still_count(model):
    table = simulate(100, 900, 1500)
    model.set_params(early_stopping=True, n_epochs=5).fit(table, table["rating"] > 3)
    known = table[table["rating"] > 3] if isinstance(model, ImplicitMF) else table
    assert set(model.item_ids_) == set(known["item"])
    assert model.recommend(model.user_ids_, 900).merge(known, on=["user", "item"]).empty


@pytest.mark.parametrize("attributes", [False, True])
def test_early_stopping_waits_for_the_factors_to_grow(bundled, attributes):
    train, valid = split(bundled.ratings)
    model = FMRegressor(16, encoder=FeatureEncoder(items=bundled.items[["genres"]]))
    model = (model if attributes else MF(16)).set_params(n_epochs=60, patience=3)
    curves = (
        model.set_params(early_stopping=stop)
        .fit(train, train["rating"], validation=(valid, valid["rating"]))
        .learning_curve_["validation"]
        for stop in (True, False)
    )
    assert next(curves).min() < next(curves).min() + 0.002


def test_among_takes_what_was_meant_or_refuses(ratings):
    model, counts = (
        MF(2, n_epochs=3).fit(ratings, ratings["rating"]),
        ratings["item"].value_counts(),
    )
    common = counts[counts >= 40]
    expected = model.recommend(1, among=list(common.index))
    for among in (common, counts >= 40, common.to_frame(), common.reset_index()):
        pd.testing.assert_frame_equal(model.recommend(1, among=among), expected)
    with pytest.raises(ValueError, match="not a mask"):
        model.recommend(1, among=(counts >= 40).to_numpy())
    with pytest.warns(DataWarning, match="none of the items in among"):
        assert model.recommend(1, among=["x"]).empty


@pytest.mark.parametrize(
    "model", [FMRegressor(2), FMRanker(2), BayesianFM(2, n_sweeps=5)], ids=repr
)
def test_new_items_with_attributes_can_be_listed(ratings, model):
    items = pd.DataFrame({"item": range(101, 145), "kind": list("ab") * 22})
    model.set_params(encoder=FeatureEncoder(items=items)).fit(ratings, ratings["rating"])
    listed = model.recommend(1, among=[143, 144])
    assert set(listed["item"]) == {143, 144} and model.recommend(1, 99)["item"].max() <= 140
    np.testing.assert_allclose(listed["score"], model.predict(listed), atol=1e-4)


def test_a_generic_answer_says_why(ratings):
    named = ratings.assign(user=ratings["user"].astype(str).replace("1", "Björn"))
    model = MF(2, n_epochs=3).fit(named, named["rating"])
    with pytest.warns(DataWarning, match="'Bjorn' was not in .* Did you mean 'Björn'"):
        model.recommend("Bjorn")
    with pytest.warns(DataWarning, match="nor were nearly all the other items"):
        model.predict(named.assign(item=named["item"] + 1000))
    with pytest.warns(DataWarning, match="Every target is 1"):
        model.fit(named, np.ones(len(named)))


def test_settings_cannot_change_between_epochs(ratings):
    with pytest.raises(ValueError, match="learning_rate cannot change"):
        for model in MF(2, n_epochs=3).fit_epochs(ratings, ratings["rating"]):
            model.set_params(learning_rate=0.5)


def test_the_rankers_memory_estimate_is_true(monkeypatch):
    table, estimates = simulate(100, 300, 15_000), []
    ranker = FMRanker(2, n_epochs=1, encoder=FeatureEncoder(history="user", time="week")).fit(table)
    monkeypatch.setattr(memory, "require", lambda n_bytes, *_: estimates.append(n_bytes))
    tracemalloc.start()
    ranker.fit(table)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 0.7 < max(estimates) / peak < 1.5

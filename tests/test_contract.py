"""What every model that is fitted on a table of users and items must do.

To cover a new model, add it to MODELS. What it is (a regressor or a ranker) and which parameters it
has decide which tests apply.
"""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import rmse, simulate
from scipy import sparse
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

from fmlearn import (
    MF,
    BayesianFM,
    DivergenceError,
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
from fmlearn.models import base, loops, recommend

# Many of these tests ask about strangers on purpose. test_defaults has the warnings.
pytestmark = pytest.mark.filterwarnings("ignore::fmlearn.DataWarning")

MODELS = {
    "MF": MF(k=8),  # which finds its number of epochs by trial
    "MF by ALS": MF(k=8, solver="als", reg=0.05, n_epochs=20),
    "SVDpp": SVDpp(k=8, n_epochs=50),
    "SVDpp with time": SVDpp(k=8, n_epochs=50, time=True),
    "ImplicitMF": ImplicitMF(k=8),
    "FMRegressor": FMRegressor(k=8, n_epochs=50, encoder=FeatureEncoder()),
    "FMRegressor of degree 3": FMRegressor(k=8, n_epochs=50, degree=3, encoder=FeatureEncoder()),
    "FMRanker": FMRanker(k=8, n_epochs=30),
    "BayesianFM": BayesianFM(k=4, n_sweeps=60, encoder=FeatureEncoder()),
}


def those(applies):
    """Run a test only on the models that it applies to."""
    names = [name for name, model in MODELS.items() if applies(model)]
    return pytest.mark.parametrize("model", names, indirect=True)


def has(model, parameter):
    return parameter in model.get_params()


regressors = those(is_regressor)
rankers = those(lambda model: not is_regressor(model))
by_sgd = those(lambda model: has(model, "learning_rate") and getattr(model, "solver", "") != "als")
by_epochs = those(lambda model: has(model, "early_stopping"))


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


def target(model, ratings):
    return ratings["rating"] if is_regressor(model) else None


def fitted(model, ratings, **parameters):
    return clone(model).set_params(**parameters).fit(ratings, target(model, ratings))


def later(ratings, **columns):
    """Pairs to ask about, dated after every rating."""
    return pd.DataFrame(columns).assign(timestamp=ratings["timestamp"].max() + pd.Timedelta(days=9))


@rankers
def test_it_ranks_better_than_popularity(model):
    ratings = simulate(200, 100, 16_000)
    train, test = split(
        ratings[ratings["rating"] > ratings.groupby("user")["rating"].transform("quantile", 0.75)]
    )
    ours, baseline = (
        top_n_metrics(m, test)["ndcg"] for m in (fitted(model, train), Popularity().fit(train))
    )
    assert ours > 1.1 * baseline


@regressors
def test_it_learns_and_leaves_the_table_alone(model, ratings):
    train, test = split(ratings)
    before = train.copy()
    assert rmse(test["rating"], fitted(model, train).predict(test)) < 0.7 * test["rating"].std()
    pd.testing.assert_frame_equal(train, before)


@pytest.mark.parametrize(("factor", "shift"), [(2, 0), (20, 0), (4, -12), (1e-3, 0), (1, 1e9)])
@regressors
def test_the_scale_of_the_ratings_does_not_matter(model, ratings, factor, shift):
    moved = fitted(model, ratings.assign(rating=ratings["rating"] * factor + shift))
    expected = fitted(model, ratings).predict(ratings)
    np.testing.assert_allclose((moved.predict(ratings) - shift) / factor, expected, atol=1e-3)


@pytest.mark.parametrize(
    "rename",
    [str, "{:05d}".format, "사용자{}".format, float, lambda n: -n, lambda n: 10**30 + n],
    ids=["text", "zeros", "Korean", "float", "negative", "huge"],
)
def test_ids_of_any_kind_are_kept(model, ratings, rename):
    renamed = ratings.assign(**{c: [*map(rename, ratings[c].tolist())] for c in ("user", "item")})
    plain, other = fitted(model, ratings), fitted(model, renamed)
    np.testing.assert_array_equal(other.predict(renamed), plain.predict(ratings))
    expected = [rename(item) for item in plain.recommend(7)["item"].tolist()]
    assert other.recommend(rename(7))["item"].tolist() == expected


@pytest.mark.parametrize("trained", [int, str, "category"])
@pytest.mark.parametrize("asked", [int, str, float])
def test_7_as_text_or_number_is_one_id(model, ratings, trained, asked):
    model = fitted(model, ratings.astype({"user": trained}))
    expected = model.predict(ratings.astype({"user": trained}))
    np.testing.assert_array_equal(model.predict(ratings.astype({"user": asked})), expected)


@regressors
def test_unknown_ids_get_what_is_known(model, ratings):
    model = fitted(model, ratings)
    for known, unknown in [("item", "user"), ("user", "item")]:
        means = ratings.groupby(known)["rating"].mean()
        predictions = model.predict(later(ratings, **{known: means.index, unknown: "new"}))
        assert np.corrcoef(predictions, means)[0, 1] > 0.9
    stranger = model.predict(later(ratings, user=["new"], item=["new"]))
    assert abs(stranger[0] - ratings["rating"].mean()) < 0.3


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: t[:0], "no rows"),
        (lambda t: t.drop(columns="item"), "needs a 'item' column"),
        (lambda t: t.assign(user=t["user"].where(t.index != 5)), "missing in row 5"),
    ],
)
def test_a_bad_table_names_its_cause_and_keeps_the_last_fit(model, ratings, spoil, cause):
    model, spoilt = fitted(model, ratings), spoil(ratings)
    before = model.predict(ratings)
    with pytest.raises(ValueError, match=cause):
        model.fit(spoilt, target(model, spoilt))
    np.testing.assert_array_equal(model.predict(ratings), before)


@those(lambda model: is_regressor(model) or isinstance(model, ImplicitMF))
def test_a_bad_target_names_its_cause(model, ratings):
    y = ratings["rating"].abs()
    for spoilt, cause in [
        (y.where(y.index != 5), "NaN.*row 5"),
        (y.where(y.index != 5, np.inf), "infinity.*row 5"),
        (["good"] * len(y), "real numbers"),
        (y[1:], "1500 rows but y has 1499"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fit(ratings, spoilt)


def test_bad_parameters_are_named(model, ratings):
    numbers = {
        name for name, value in model.get_params(False).items() if type(value) in (int, float)
    }
    cases = [(name, bad) for name in numbers - {"random_state"} for bad in (-1, np.nan, "3")]
    for name, value in [*cases, ("k", 2.5), ("reg", -1), ("learning_rate", 0), ("n_epochs", 0)]:
        if has(model, name):
            with pytest.raises(ValueError, match=f"^{name} must be"):
                fitted(model, ratings, **{name: value})


def test_it_must_be_fitted_first(model, ratings):
    for use in (lambda: model.predict(ratings), lambda: model.recommend(1)):
        with pytest.raises(NotFittedError):
            use()


@those(lambda model: is_regressor(model) and has(model, "learning_rate"))
@pytest.mark.parametrize("tail", [1, 3, 10])
def test_very_uneven_weights_do_not_diverge(model, ratings, tail):
    weights = np.random.default_rng(0).lognormal(0, tail, len(ratings))
    errors = ratings["rating"] - model.fit(ratings, target(model, ratings), weights).predict(
        ratings
    )
    assert np.isfinite(errors).all()
    assert base.rms(errors, weights) < 0.7 * ratings["rating"].std()


@by_sgd
def test_divergence_names_the_epoch_and_the_cure(model, ratings):
    with pytest.raises(DivergenceError, match=r"epoch \d+.*Lower learning_rate") as caught:
        fitted(model, ratings, learning_rate=3)
    assert np.isfinite(caught.value.learning_curve.to_numpy()).all()


def test_odd_but_valid_cases_give_finite_results(model, ratings):
    for table, parameters in [
        (ratings, {"k": 100}),
        (ratings, {"k": 0 if is_regressor(model) else 1}),
        (ratings, {"reg": 0} if has(model, "reg") else {}),
        (ratings[:50], {"reg": 0, "k": 40} if has(model, "reg") else {}),
        (ratings[ratings["user"] == 1], {}),
        (ratings[:1], {}),
        (pd.concat([ratings, ratings]), {}),
    ]:
        assert np.isfinite(fitted(model, table, **parameters).predict(ratings)).all()


@regressors
def test_a_constant_target_is_predicted(model, ratings):
    constant = fitted(model, ratings.assign(rating=0.1))
    np.testing.assert_allclose(constant.predict(ratings), 0.1, atol=0.01)


def test_recommend_lists_the_best_unseen_items(model, ratings):
    model = fitted(model, ratings)
    for user in (3, 9, "new"):
        unseen = sorted(set(ratings["item"]) - set(ratings["item"][ratings["user"] == user]))
        pairs = later(ratings, user=user, item=unseen)
        expected = pairs.assign(score=model.predict(pairs)).sort_values("score", ascending=False)
        for n in (3, 1000):
            listed = model.recommend(user, n)
            assert listed["item"].tolist() == expected["item"].tolist()[:n]
            np.testing.assert_allclose(listed["score"], expected["score"][:n], atol=1e-5)
    assert model.recommend([9, 3], 2)["user"].tolist() == [9, 9, 3, 3]
    assert set(model.recommend("new", among={101, 102, 999})["item"]) == {101, 102}
    assert model.recommend([]).empty


def test_a_user_who_has_every_item_gets_an_empty_list(model, ratings):
    everything = ratings.drop_duplicates("item").assign(user=0)
    assert set(fitted(model, pd.concat([ratings, everything])).recommend([0, 1])["user"]) == {1}


def test_threads_and_batches_change_nothing(model, monkeypatch):
    ratings, lists = simulate(400, 200, 40_000), []
    quick = {name: 3 for name in ("n_epochs", "n_sweeps") if has(model, name)}
    for n_threads, n_scores in [(1, 10**6), (3, 999)]:
        monkeypatch.setattr(loops, "N_THREADS", n_threads)
        monkeypatch.setattr(recommend, "SCORES_PER_BATCH", n_scores)
        done = fitted(model, ratings, **quick)
        lists.append((done.predict(ratings), done.recommend(done.user_ids_)))
    np.testing.assert_array_equal(lists[0][0], lists[1][0])
    pd.testing.assert_frame_equal(lists[0][1], lists[1][1])


def test_similar_items_finds_a_twin(model):
    ratings = simulate(300, 30, 9000, rank=6)  # in six dimensions, no two items are close by chance
    if not is_regressor(model):
        ratings = ratings[ratings["rating"] > 3.5]
    twin = ratings[ratings["item"] == 105].assign(item=999)
    model = fitted(model, pd.concat([ratings, twin]))
    similar = model.similar_items(105, n=100)
    assert similar["item"][0] == 999 and 105 not in set(similar["item"])
    assert similar["score"][0] > similar["score"][1] + 0.02  # far above round-off
    with pytest.raises(ValueError, match="not in the training data"):
        model.similar_items(5)


@those(lambda model: is_regressor(model) and has(model, "early_stopping"))
def test_the_learning_curve_and_early_stopping(model, ratings):
    train, valid = split(ratings[:600], 0.4)
    penalties = {name: 0 for name in model.get_params() if "reg" in name or "penalty" in name}
    model.set_params(**penalties, n_epochs=500, early_stopping=True, patience=5)
    curve = model.fit(train, train["rating"], validation=(valid, valid["rating"])).learning_curve_
    assert len(curve) == curve["validation"].idxmin() + 5 == model.best_epoch_ + 5 < 500
    kept = rmse(valid["rating"], model.predict(valid))
    assert kept == pytest.approx(curve["validation"].min(), abs=1e-5)
    assert "validation" in model.fit(train, train["rating"]).learning_curve_


@by_epochs
def test_an_interrupt_keeps_the_last_fit(model, ratings, monkeypatch):
    def interrupted(epochs, *args, **kwargs):
        yield 2
        raise KeyboardInterrupt

    model = fitted(model, ratings, early_stopping=True)
    before = model.predict(ratings)
    monkeypatch.setattr(base, "tqdm", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.fit(ratings[:99], target(model, ratings[:99]))
    np.testing.assert_array_equal(model.predict(ratings), before)


@by_epochs
def test_fit_epochs_passes_through_the_shorter_fits(model, ratings):
    # A ranker's falling learning rate depends on the number of epochs, unless it is turned off.
    model.set_params(standardize=not isinstance(model, FMRanker))
    epochs = model.set_params(n_epochs=3).fit_epochs(ratings, target(model, ratings))
    for n, so_far in enumerate(epochs, 1):
        expected = fitted(model, ratings, n_epochs=n).predict(ratings)
        np.testing.assert_array_equal(so_far.predict(ratings), expected)
    assert list(model.learning_curve_.index) == [1, 2, 3]


def test_a_pickle_predicts_the_same_in_a_new_process(ratings, tmp_path):
    models = [fitted(model, ratings) for model in MODELS.values()]
    cases = [(model, ratings, model.predict(ratings)) for model in models]
    code = "import pickle, sys; cases = pickle.load(sys.stdin.buffer)\n"
    code += "for model, X, expected in cases: assert (model.predict(X) == expected).all()"
    assert subprocess.run([sys.executable, "-c", code], input=pickle.dumps(cases)).returncode == 0


def precision(model, X, y=None):
    return top_n_metrics(model, X)["precision"]


def test_it_works_in_a_search_and_in_cross_validation(model, ratings):
    folds = KFold(2, shuffle=True, random_state=0)
    options = {"cv": folds, "scoring": None if is_regressor(model) else precision}
    search = GridSearchCV(model, {"k": [1, 8]}, n_jobs=2, error_score="raise", **options)
    search.fit(ratings, ratings["rating"] if is_regressor(model) else None)
    alone = cross_val_score(model.set_params(k=8), ratings, target(model, ratings), **options)
    assert search.cv_results_["mean_test_score"][1] == pytest.approx(alone.mean())
    assert len(search.best_estimator_.recommend(1, 3)) == 3


def test_a_k_that_cannot_fit_in_memory_is_refused(model, ratings):
    with pytest.raises(MemoryError, match=r"k=10,000,000,000 .* about [\d,]+ GB.*Lower k"):
        fitted(model, ratings, k=10**10)


@pytest.mark.parametrize("kind", [FMRegressor, FMClassifier, BayesianFM])
def test_a_number_of_features_that_cannot_fit_is_refused(kind):
    X = sparse.csr_array(([1.0, 1.0], [0, 10**11], [0, 1, 2]), (2, 10**11 + 1))
    with pytest.raises(MemoryError, match=r"100,000,000,001 features .* about [\d,]+ GB"):
        kind().fit(X, [0, 1])


def test_the_classifier_works_in_a_search(ratings):
    liked = np.where(ratings["rating"] > 3, "yes", "no")
    search = GridSearchCV(FMClassifier(encoder=FeatureEncoder()), {"k": [0, 8]}, cv=2, n_jobs=2)
    best = pickle.loads(pickle.dumps(search.fit(ratings, liked).best_estimator_))
    assert search.best_score_ > 0.65 and set(best.predict(ratings)) == {"yes", "no"}

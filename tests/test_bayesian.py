import numpy as np
import pandas as pd
import pytest
from helpers import held_out_rmse, rmse, simulate
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from fmlearn import FeatureEncoder, split
from fmlearn.data.features import Scaling
from fmlearn.models import bayesian, loops
from fmlearn.models.bayesian import BayesianFM

pytestmark = pytest.mark.filterwarnings("ignore::fmlearn.DataWarning")  # strangers are on purpose

ITEMS = pd.DataFrame({"kind": list("abc") * 14}, range(101, 143))
EVERYTHING = FeatureEncoder(items=ITEMS, time="week", history="both")


def fit(table, encoder=EVERYTHING, **parameters):
    model = BayesianFM(**{"k": 3, "n_sweeps": 40, **parameters}, encoder=encoder)
    return model.fit(table, table["rating"])


@pytest.fixture
def stars(ratings):
    return ratings.assign(rating=ratings["rating"].round().clip(1, 5))


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    X = rng.integers(-2, 3, (400, 5)) * [1, 1, 1, 1, 0]
    return X, 1 + X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(0, 0.1, 400)


def test_blocks_and_expanded_rows_give_the_same_posterior(ratings, monkeypatch):
    monkeypatch.setattr(bayesian, "scaling_for", Scaling.none)  # as with an encoder
    train, test = split(ratings)
    blocked = fit(train, n_sweeps=200, burn_in=30)
    X, X_test = (blocked.encoder_.transform(part) for part in (train, test))
    expanded = clone(blocked).set_params(encoder=None, groups=blocked.encoder_.groups_)
    mean, spread = expanded.fit(X, train["rating"]).predict(X_test, return_std=True)
    assert rmse(mean, blocked.predict(test)) < 0.02
    np.testing.assert_allclose(blocked.predict(test, return_std=True)[1], spread, rtol=0.1)


def test_history_is_never_expanded(ratings, monkeypatch):
    monkeypatch.delattr(FeatureEncoder, "transform")
    model = fit(ratings)
    assert rmse(ratings["rating"], model.predict(ratings)) < 0.3
    assert len(model.recommend(1, 3)) == 3


@pytest.mark.parametrize("likelihood", ["gaussian", "ordinal"])
def test_the_predictive_spread_matches_the_errors(likelihood):
    table = simulate(80, 60, 4000)
    train, test = split(table.assign(rating=(2 * table["rating"]).round().clip(2, 10)), 0.4)
    mean, spread = fit(train, likelihood=likelihood, n_sweeps=80, burn_in=30).predict(test, True)
    assert rmse(test["rating"], mean) == pytest.approx(rmse(0, spread), rel=0.1)


def test_the_ordinal_likelihood_sees_only_the_order(stars):
    """Stars that are unevenly spaced: their spacing must not reach the chain."""
    plain = fit(stars, likelihood="ordinal")
    cubed = fit(stars.assign(rating=stars["rating"] ** 3), likelihood="ordinal")
    np.testing.assert_array_equal(plain.samples_[-1].V, cubed.samples_[-1].V)
    assert 1 <= cubed.predict(stars).min() < cubed.predict(stars).max() <= 125


def test_the_ordinal_likelihood_wins_where_the_scale_saturates(ratings):
    train, test = split(
        ratings.assign(rating=(ratings["rating"] > 3.5) + (ratings["rating"] > 4) * 3)
    )
    errors = [
        held_out_rmse(BayesianFM(3, likelihood=name, encoder=FeatureEncoder()), train, test)
        for name in ("ordinal", "gaussian")
    ]
    assert errors[0] < 0.9 * errors[1]


def test_an_unknown_id_is_a_draw_from_its_group(ratings):
    model = fit(ratings, FeatureEncoder(), n_sweeps=300)
    items = pd.DataFrame({"item": ratings["item"].unique()})
    everyone = [model.predict(items.assign(user=user)) for user in ratings["user"].unique()]
    mean, spread = model.predict(items.assign(user="new"), return_std=True)
    assert rmse(mean, np.mean(everyone, axis=0)) < 0.1
    assert rmse(0, spread) == pytest.approx(rmse(0, np.std(everyone, axis=0)), rel=0.2)


@pytest.mark.parametrize("likelihood", ["gaussian", "ordinal"])
def test_recommend_averages_predictions_in_context(stars, likelihood):
    model, when = fit(stars, likelihood=likelihood), stars["timestamp"][0]
    for context, time in [({"timestamp": when}, when), (None, pd.Timestamp("2040"))]:
        listed = model.recommend([4, "new"], 5, context=context)
        expected = model.predict(listed.assign(timestamp=time))
        np.testing.assert_allclose(listed["score"], expected, atol=1e-4)


def test_the_number_of_threads_does_not_matter(stars, monkeypatch):
    results = []
    for n in (1, 3):
        monkeypatch.setattr(loops, "N_THREADS", n)
        results.append(fit(stars, n_chains=3, likelihood="ordinal").predict_samples(stars))
    np.testing.assert_array_equal(*results)
    assert not np.allclose(results[0][0], results[0][1])


def test_thinning_keeps_the_bound_and_the_curve_follows_it(ratings):
    train, valid = split(ratings)
    every = fit(train, burn_in=4).predict_samples(valid).reshape(36, 2, -1)
    model = BayesianFM(3, n_sweeps=40, burn_in=4, encoder=EVERYTHING, max_megabytes=0.03)
    for _ in model.fit_epochs(train, train["rating"], validation=(valid, valid["rating"])):
        assert sum(s.w.nbytes + s.V.nbytes for s in model.samples_) <= 30_000
        error = rmse(valid["rating"], model.predict(valid))
        assert model.learning_curve_["validation"].iloc[-1] == pytest.approx(error)
    np.testing.assert_array_equal(model.predict_samples(valid), np.vstack(every[::8]))
    assert len(fit(train, n_sweeps=3).samples_) == 2  # within the burn-in: the latest sweep


def test_any_matrix_will_do_whatever_its_units(rows):
    X, y = rows
    model = BayesianFM(2, n_sweeps=40)
    expected = model.fit(X, y).predict(X)
    assert rmse(y, expected) < 0.11
    for form in (
        sparse.csc_array(X),
        sparse.coo_matrix(X),
        pd.DataFrame(X),
        X * [1e6, 1, 50, 1, 1],
    ):
        np.testing.assert_allclose(model.fit(form, y).predict(form), expected, atol=1e-4)


def test_a_group_with_no_data_is_ignored(rows):
    X, y = rows
    model = BayesianFM(2, n_sweeps=20, groups=[*"aaaab"]).fit(X, y)
    np.testing.assert_array_equal(model.predict(X + np.eye(5)[4] * 50), model.predict(X))
    np.testing.assert_allclose(model.fit(0 * X, y).predict(X), y.mean(), atol=0.1)


@pytest.mark.parametrize("kind", [int, np.random.default_rng, np.random.RandomState])
def test_any_kind_of_seed_fixes_the_result(rows, kind):
    models = [BayesianFM(2, n_sweeps=3, random_state=kind(seed)) for seed in (1, 1, 2)]
    first, same, other = (model.fit(*rows).predict(rows[0]) for model in models)
    assert np.array_equal(first, same) and not np.array_equal(first, other)


def test_weights_say_which_rows_to_trust(rows):
    X, y = rows
    spoilt = np.arange(400) % 2 == 0
    noisy = y + spoilt * np.random.default_rng(1).normal(0, 5, 400)
    model = BayesianFM(2, n_sweeps=60)
    assert rmse(y, model.fit(X, noisy, np.where(spoilt, 1 / 2500, 1)).predict(X)) < 0.12
    dropped = model.fit(X, noisy, ~spoilt).predict(X)
    np.testing.assert_allclose(dropped, model.fit(X[~spoilt], y[~spoilt]).predict(X))


@pytest.mark.parametrize("likelihood", ["gaussian", "ordinal"])
def test_odd_but_valid_cases_give_finite_results(stars, likelihood):
    one_user, constant = stars[stars["user"] == 1], stars.assign(rating=0.1)
    for table, k in [(stars[:99], 70), (stars, 0), (one_user, 3), (stars[:1], 3), (constant, 3)]:
        model = fit(table, FeatureEncoder(time="day"), k=k, likelihood=likelihood, n_sweeps=20)
        assert np.isfinite(model.predict(stars, return_std=True)).all()
    np.testing.assert_allclose(model.predict(stars), 0.1, atol=0.02)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"k": -1}, "k must be"),
        ({"n_sweeps": 0}, "n_sweeps must be"),
        ({"n_chains": 0}, "n_chains must be"),
        ({"burn_in": 1.5}, "burn_in must be"),
        ({"likelihood": "probit"}, "likelihood must be"),
        ({"likelihood": "ordinal"}, "400 different values"),
        ({"groups": "ab"}, "list of 5 labels"),
        ({"max_megabytes": 1e-5}, "Raise max_megabytes"),
    ],
)
def test_bad_settings_name_their_cause(rows, parameters, cause):
    with pytest.raises(ValueError, match=cause):
        BayesianFM(**parameters).fit(*rows)


def test_groups_and_an_encoder_exclude_each_other(ratings):
    with pytest.raises(ValueError, match="encoder supplies the groups"):
        fit(ratings, groups=[0])


def test_it_is_a_scikit_learn_estimator():
    unequal = "Repeated rows and weights are different evidence, and give different draws."
    excused = {f"check_sample_weight_equivalence_on_{n}_data": unequal for n in ("dense", "sparse")}
    check_estimator(
        BayesianFM(2, n_sweeps=15, n_chains=1), expected_failed_checks=excused, on_skip=None
    )


def test_user_and_item_alone_reach_their_target_on_u1(ml100k):
    train, test = ml100k.fold("u1")
    assert held_out_rmse(BayesianFM(encoder=FeatureEncoder()), train, test) <= 0.906

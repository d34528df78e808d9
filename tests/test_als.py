"""Explicit ALS, implicit ALS and fold-in, against exact dense solutions."""

import numpy as np
import pandas as pd
import pytest
from helpers import held_out_rmse, rmse, simulate
from hypothesis import given
from hypothesis import strategies as st

from fmlearn import MF, check_gradient, reference, split
from fmlearn.metrics import top_n_metrics
from fmlearn.models.implicit import ImplicitMF
from fmlearn.reference.als import als_step, implicit_loss, implicit_step

seeds = st.integers(0, 2**32)


def numbered(model, table):
    return model.user_ids_.get_indexer(table["user"]), model.item_ids_.get_indexer(table["item"])


def objective(mf, table, weights):
    u, i = numbered(mf, table)
    sizes = (mf.P_[u] ** 2 + mf.Q_[i] ** 2).sum(1) + mf.b_user_[u] ** 2 + mf.b_item_[i] ** 2
    return (weights * (table["rating"] - mf.predict(table)) ** 2 + mf.reg_ * sizes).sum() / 2


def dense(model, table, counts):
    cells = np.zeros((len(model.user_ids_), len(model.item_ids_)))
    np.add.at(cells, numbered(model, table), counts)
    return cells


def with_repeats(seed):
    rng, table = np.random.default_rng(seed), simulate(9, 7, 35, seed)
    return pd.concat([table, table[:5].assign(rating=1.0)]), rng.integers(0, 5, 40)


@given(seeds, st.integers(1, 20), st.booleans())
def test_a_sweep_solves_the_normal_equations(seed, k, biases):
    table, weights = with_repeats(seed)
    mf = MF(k, solver="als", reg=0.3, cg_steps=60, biases=biases, init_scale=1, standardize=False)
    sweeps = mf.fit_epochs(table, table["rating"], weights)
    Q, b_item = next(sweeps).Q_, mf.b_item_ if biases else None
    next(sweeps)
    (u, i), r = numbered(mf, table), table["rating"] - mf.mu_
    b_user, P = als_step([*zip(u, i, r, weights)], len(mf.P_), Q, 0.3, b_item)
    b_item, Q = als_step([*zip(i, u, r, weights)], len(Q), P, 0.3, b_user if biases else None)
    for actual, expected in [(mf.b_user_, b_user), (mf.P_, P), (mf.b_item_, b_item), (mf.Q_, Q)]:
        np.testing.assert_allclose(actual, expected, atol=1e-3)
    error = np.average((table["rating"] - mf.predict(table)) ** 2, weights=weights) ** 0.5
    assert mf.learning_curve_["train"].iloc[-1] == pytest.approx(error, abs=1e-4)


@given(seeds, st.integers(0, 20), st.integers(1, 30), st.sampled_from([0, 0.01, 1]))
def test_the_objective_never_rises(seed, k, cg_steps, reg):
    table, weights = with_repeats(seed)
    mf = MF(k, solver="als", reg=reg, cg_steps=cg_steps, n_epochs=8, standardize=False)
    values = [objective(m, table, weights) for m in mf.fit_epochs(table, table["rating"], weights)]
    assert np.diff(values).max() < 1e-5 * (1 + values[0])


def test_both_solvers_reach_the_same_weighted_minimum(ratings):
    weights = np.random.default_rng(0).lognormal(0, 1.5, len(ratings))
    sgd, als = (
        MF(4, reg=0.1, solver=solver, learning_rate=0.001, n_epochs=n)
        .fit(ratings, ratings["rating"], weights)
        .predict(ratings)
        for solver, n in [("sgd", 6000), ("als", 200)]
    )
    unweighted = MF(4, reg=0.1, solver="als").fit(ratings, ratings["rating"]).predict(ratings)
    assert rmse(sgd, als) < 0.02 < 0.1 < rmse(unweighted, als)


@pytest.mark.parametrize("biases", [True, False])
def test_folding_in_a_known_history_gives_the_next_sweeps_vector(ratings, biases):
    y, weights = 20 * ratings["rating"], 1 + ratings["item"] % 3
    mf = MF(5, solver="als", reg=0.1, cg_steps=20, biases=biases)
    sweeps = mf.fit_epochs(ratings, y, weights)
    twins = ratings.assign(user=-ratings["user"])
    grown = next(sweeps).fold_in(twins, y, weights, min_penalty=0)
    assert len(mf.P_) == len(mf.user_ids_) == 60
    next(sweeps)
    np.testing.assert_allclose(grown.P_[60:], mf.P_, atol=1e-3)
    np.testing.assert_allclose(grown.b_user_[60:], mf.b_user_, atol=1e-3)


def test_a_handful_of_ratings_gives_a_personal_list(ratings):
    new = ratings["user"] > 45
    mf = MF(8).fit(ratings[~new], ratings["rating"][~new])
    few, rest = split(ratings[new].assign(user=lambda t: "new " + t["user"].astype(str)), 0.7)
    grown = mf.fold_in(pd.concat([few, few[:1].assign(item=-5)]))
    assert rmse(rest["rating"], grown.predict(rest)) < 0.75 * rmse(rest["rating"], mf.predict(rest))
    listed = grown.recommend(few["user"].unique(), 40)
    assert len(listed) == 15 * 40 - len(few) and listed.merge(few, on=["user", "item"]).empty
    pd.testing.assert_frame_equal(grown.recommend(3), mf.recommend(3), check_dtype=False)


@pytest.mark.parametrize("model", [MF(2), ImplicitMF(2)])
def test_fold_in_refuses_what_it_cannot_use(model, ratings):
    model.fit(ratings, ratings["rating"].abs())
    for user, item, y, cause in [
        ("7", 101, 4, "knows the user '7' already"),
        ("me", 5, 4, "None of these items"),
        (None, 101, 4, "missing in row 0"),
        ("me", 101, np.nan, "NaN"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fold_in(pd.DataFrame({"user": [user], "item": [item]}), [y])


def test_the_reference_steps_end_where_the_gradient_is_zero():
    rng = np.random.default_rng(0)
    Q, b_item, counts = rng.normal(size=(5, 3)), rng.normal(size=5), rng.integers(0, 3, (2, 5))
    (b,), (p,) = als_step([(0, i, i - 2.0, 1) for i in range(4)], 1, Q, 0.3, b_item)
    slopes = [reference.mf_gradients(i - 2, p, Q[i], b, b_item[i], reg=0.3) for i in range(4)]
    assert all(np.allclose(sum(slope[name] for slope in slopes), 0) for name in ("p", "b_u"))
    P = implicit_step(counts, Q, 2, 0.3)
    assert check_gradient(
        lambda P: implicit_loss(counts, P, Q, 2, 0.3) + P.sum(), lambda P: np.ones(P.shape), P=P
    )


@given(seeds, st.integers(1, 20), st.sampled_from([0, 1, 10]))
def test_an_implicit_sweep_is_the_dense_solution(seed, k, alpha):
    table, counts = with_repeats(seed)
    model = ImplicitMF(k, alpha=alpha, reg=0.5, cg_steps=60, init_scale=1, standardize=False)
    sweeps = model.fit_epochs(table, counts)
    Q = next(sweeps).Q_
    next(sweeps)
    cells = dense(model, table, counts)
    np.testing.assert_allclose(model.P_, implicit_step(cells, Q, alpha, 0.5), atol=1e-3)
    np.testing.assert_allclose(model.Q_, implicit_step(cells.T, model.P_, alpha, 0.5), atol=1e-3)
    squares = 2 * implicit_loss(cells, model.P_, model.Q_, alpha, 0) / (1 + alpha * cells).sum()
    assert model.learning_curve_["train"].iloc[-1] ** 2 == pytest.approx(squares, abs=1e-5)


def test_implicit_fold_in_is_the_dense_solution(ratings):
    model = ImplicitMF(4, alpha=3, min_history=0).fit(ratings, np.full(len(ratings), 50))
    mine = pd.DataFrame({"user": "me", "item": [101, 102, 101, 103]})
    grown = model.fold_in(mine, [50, 25, 100, 0])
    cells = dense(grown, mine, [1, 0.5, 2, 0])[-1:]
    expected = implicit_step(cells, model.Q_, 3, model.reg_)
    np.testing.assert_allclose(grown.P_[-1:], expected, atol=1e-4)
    assert set(grown.recommend("me", 99)["item"]) == set(range(103, 141))


def test_counts_have_no_unit_and_no_sign(ratings):
    counts = ratings["item"] % 4
    plain, seconds = (ImplicitMF(4).fit(ratings, unit * counts) for unit in (1, 3600))
    np.testing.assert_allclose(seconds.predict(ratings), plain.predict(ratings), atol=1e-4)
    with pytest.raises(ValueError, match="must not be negative"):
        plain.fit(ratings, counts - 1)


def test_the_implicit_validation_error_is_the_share_ranked_higher(bundled):
    train, valid = split(bundled.ratings[:20_000])
    model = ImplicitMF(8, n_epochs=3).fit(train, validation=(valid, None))
    valid = valid[valid["item"].isin(model.item_ids_)]
    scores = pd.DataFrame(model.P_ @ model.Q_.T, model.user_ids_).loc[valid["user"]].to_numpy()
    exact = (scores > model.predict(valid)[:, None]).mean()
    assert model.learning_curve_["validation"].iloc[-1] == pytest.approx(exact, abs=0.005)


def test_accuracy_on_movielens_100k(ml100k):
    assert held_out_rmse(MF(solver="als"), *ml100k.fold("u1")) <= 0.922
    train, test = split(ml100k.ratings)
    assert top_n_metrics(ImplicitMF().fit(train), test)["precision"] >= 0.36

from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import held_out_rmse, rmse, simulate
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fmlearn import MF, check_gradient, split
from fmlearn.models import svdpp
from fmlearn.models.svdpp import TIME_TERMS, Places, SVDpp, Terms
from fmlearn.reference.svdpp import svdpp_gradients, svdpp_loss, svdpp_predict

pytestmark = pytest.mark.filterwarnings("ignore::fmlearn.DataWarning")  # strangers are on purpose

seeds = st.integers(0, 2**32)
BIASES = "b_u", "b_i", "b_period", "b_day", "b_drift"
REGS = {
    "b_u": 0.1,
    "b_i": 0.1,
    "q": 0.1,
    "p": 0.2,
    "b_period": 0.3,
    "b_day": 0.4,
    "b_drift": 0.5,
    "a": 0.5,
    "Y": 0.6,
}
DAY = pd.Timedelta(days=1)


def random_point(rng, k):
    at = {name: rng.normal() for name in BIASES} | {name: rng.normal(size=k) for name in "pqa"}
    return rng.random(4), rng.normal(), at | {"Y": rng.normal(size=(4, k))}


def test_the_gradients_by_finite_differences():
    h, tau, point = random_point(np.random.default_rng(0), 3)
    given = 4, h, tau, 3.5, REGS
    assert check_gradient(partial(svdpp_loss, *given), partial(svdpp_gradients, *given), **point)


@given(seeds, st.integers(0, 20))
def test_a_step_follows_the_reference(seed, k):
    h, tau, at = random_point(np.random.default_rng(seed), k)
    names = [*BIASES, "p", "a", "q"]  # in the order of `Terms`
    theta, M = Terms(*(np.array([at[name]]) for name in names)), (h @ at["Y"])[None]
    places = Places(*np.zeros((4, 1), int), np.array([tau]))
    assert np.isclose(svdpp.predict_all(places, theta, M)[0], svdpp_predict(h, tau, 0, **at))
    rates, regs = Terms(*np.arange(1.0, 9)), Terms(*(np.array([REGS[n] / 2]) for n in names))
    svdpp.sgd_epoch(places, np.array([4.0]), np.array([0.5]), theta, M, rates, regs)
    slopes = svdpp_gradients(4, h, tau, 0, REGS, **at)
    for name, rate, actual in zip(names, rates, theta):
        np.testing.assert_allclose(actual[0], at[name] - rate / 2 * slopes[name], atol=1e-9)


@given(seeds, st.integers(1, 20))
def test_sharing_out_keeps_the_predictions_and_reaches_the_least_penalty(seed, k):
    rng = np.random.default_rng(seed)
    H, Z = sparse.random_array((6, 4), density=0.5, format="csc", rng=rng), rng.normal(size=(6, k))
    reg_p, reg_y = 0.5 + rng.random(6), 0.5 + rng.random(4)
    P, M, Y = Z.copy(), 0 * Z, np.zeros((4, k))
    for _ in range(100):
        svdpp.share_out(H.indptr, H.indices, H.data, reg_y, Y, reg_p, P, M)
    np.testing.assert_allclose(P + M, Z, atol=1e-9)
    np.testing.assert_allclose(M, H @ Y, atol=1e-9)
    best = np.linalg.solve(H.T * reg_p @ H + np.diag(reg_y), H.T * reg_p @ Z)
    np.testing.assert_allclose(Y, best, atol=1e-7)


def test_training_ends_where_the_gradient_of_the_whole_objective_is_zero():
    table = simulate(8, 6, 36)
    users = pd.DataFrame({"group": ["a", "b"] * 4}, range(1, 9))
    penalties = {
        "reg_history": 0.7,
        "reg_attributes": 1.5,
        "reg_period": 2,
        "reg_time": 3,
        "reg": 0.05,
    }
    slow = {"learning_rate": 0.002, "n_epochs": 6000, "init_scale": 0.3, "standardize": False}
    m = SVDpp(2, users=users, min_penalty=0, time=True, n_periods=2, **penalties, **slow)
    m.fit(table, table["rating"])
    names, totals = list(m.feature_names_), {}
    reg_y = np.array([[1.5 if name.startswith("group") else 0.7] for name in names])
    once = {
        "b_u": 0,
        "b_i": 0,
        "b_period": 2,
        "b_day": 3,
        "b_drift": 3,
        "p": 0,
        "q": 0,
        "a": 3,
        "Y": reg_y,
    }
    for row, u, i, period, day, tau in zip(table.itertuples(), *m._places(table)):
        rated = table["item"][table["user"] == row.user]
        labels = [f"group={users['group'][row.user]}", *(f"user history={j}" for j in rated)]
        own = [names.index(label) for label in labels]
        h = np.append(1, np.full(len(rated), len(rated) ** -0.5))
        tables = m.b_user_, m.b_item_, m.b_period_, m.b_day_, m.b_drift_, m.P_, m.Q_, m.A_, m.Y_
        where = list(zip(once, tables, [u, i, period, day, u, u, i, u, own]))
        at = {name: values[index] for name, values, index in where}
        assert np.isclose(
            svdpp_predict(h, tau, m.mu_, **at), m.predict(table.loc[[row.Index]]), 1e-3
        )
        each = dict.fromkeys(at, 0) | {"b_u": 0.05, "b_i": 0.05, "q": 0.05, "p": 0.2}
        slopes = svdpp_gradients(row.rating, h, tau, m.mu_, each, **at)
        for name, values, index in where:
            totals.setdefault(name, once[name] * values)[index] += slopes[name]
    assert max(abs(total).max() for total in totals.values()) < 0.1 < abs(m.Y_).max()


def test_attributes_serve_users_who_have_rated_nothing():
    rng = np.random.default_rng(0)
    table = simulate(400, 30, 8000)
    table["rating"] = (table["user"] + table["item"]) % 2 * 2 + rng.normal(0, 0.3, len(table))
    users = pd.DataFrame({"side": ["odd", "even"] * 200}, range(1, 401)).drop(5)
    users.loc[6] = None
    known, new = table[table["user"] <= 350], table[table["user"] > 350]
    model = SVDpp(4, users=users).fit(known, known["rating"])
    assert rmse(new["rating"], model.predict(new)) < 0.7 < 1 < held_out_rmse(SVDpp(4), known, new)
    assert (model.recommend(400, 15)["item"] % 2 == 1).all()


@pytest.mark.parametrize("term", TIME_TERMS)
def test_each_term_in_time_finds_its_own_drift(term):
    table = simulate(150, 150, 20_000)
    time = (table["timestamp"] - table["timestamp"].mean()) / (15 * DAY)
    user, item = (table[side] % 2 * 2 - 1 for side in ("user", "item"))
    table["rating"] += time * dict(zip(TIME_TERMS, [item, user, user * item]))[term]
    train, test = split(table)
    others = [other for other in TIME_TERMS if other != term]
    light = {"reg_period": 1, "reg_time": 1, "n_epochs": 50}
    on, off = (held_out_rmse(SVDpp(8, time=t, **light), train, test) for t in (term, others))
    assert on < 0.9 * off


def test_dates_outside_the_training_period_count_as_its_ends(ratings):
    model = SVDpp(4, time=True).fit(ratings, ratings["rating"])
    for near in (ratings["timestamp"].max() + 2 * DAY, ratings["timestamp"].min() - 2 * DAY):
        far = near + 1000 * (near - ratings["timestamp"].mean())
        at_near, at_far = (model.predict(ratings.assign(timestamp=t)) for t in (near, far))
        np.testing.assert_array_equal(at_near, at_far)


def test_a_list_can_be_for_a_given_moment(ratings):
    model, moment = SVDpp(4, time=True).fit(ratings, ratings["rating"]), ratings["timestamp"][0]
    listed = model.recommend([ratings["user"][0], "new"], context={"timestamp": moment})
    np.testing.assert_allclose(
        listed["score"], model.predict(listed.assign(timestamp=moment)), 1e-6
    )
    for call, cause in [
        (lambda: model.recommend(1, context={"mood": 1}), "mood"),
        (lambda: model.predict(listed), "needs a 'timestamp' column"),
        (lambda: SVDpp(time="day").fit(ratings, ratings["rating"]), "time must be"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


def test_accuracy_on_u1(ml100k):
    assert held_out_rmse(SVDpp(), *ml100k.fold("u1")) <= 0.913
    assert held_out_rmse(SVDpp(users=ml100k.users, time=True), *ml100k.fold("u1")) <= 0.905


def test_history_does_no_harm_on_the_bundled_data(bundled):
    parts = split(bundled.ratings)
    assert held_out_rmse(SVDpp(), *parts) <= held_out_rmse(MF(), *parts)

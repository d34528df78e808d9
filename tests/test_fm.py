import numpy as np
import pandas as pd
import pytest
from helpers import held_out_rmse, rmse
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from fmlearn import FeatureEncoder, FMRegressor, reference
from fmlearn.models.fm import FMClassifier
from fmlearn.models.ranker import FMRanker
from fmlearn.reference.fm import dway_predict


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    X = rng.integers(-2, 3, (400, 5)).astype(float)
    X[:, 4] = 0
    return X, 1 + X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(0, 0.1, 400)


def test_predict_is_the_equation_in_the_callers_units(rows):
    X, y = rows[0] * [1000, 1, 50, 1, 1], 30 * rows[1]
    fm = FMRegressor(k=3).fit(X, y)
    expected = [reference.fm_predict(x, fm.w0_, fm.w_, fm.V_) for x in X]
    np.testing.assert_allclose(fm.predict(X), expected, atol=1e-8)
    assert fm.score(X, y) > 0.95
    assert not fm.V_[4].any()  # the all-zero column


@pytest.mark.parametrize("unit", [1e-4, 1, 1e6])
def test_a_raw_price_needs_no_scaling(rows, unit):
    X, y = rows
    price = np.random.default_rng(1).lognormal(size=len(y))
    X, y = np.column_stack([X, price * unit]), y + price
    assert FMRegressor(k=4).fit(X, y).score(X, y) > 0.95


def scrambled(X):
    """Each entry as two halves, in falling column order."""
    n, width = X.shape
    columns = np.tile(np.arange(width)[::-1], 2 * n)
    values = np.tile(X[:, ::-1] / 2, 2).ravel()
    return sparse.csr_array((values, columns, np.arange(n + 1) * 2 * width), X.shape)


def read_only(X):
    X = sparse.csr_matrix(X)
    X.data.flags.writeable = X.indices.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "form", [np.array, sparse.csc_array, sparse.coo_matrix, np.int8, scrambled, read_only]
)
def test_every_form_of_matrix_gives_the_same_result_and_is_left_alone(rows, form):
    X, y = rows
    given = form(X)
    before = np.array(given.data)
    expected = FMRegressor(k=3).fit(sparse.csr_array(X), y).predict(X)
    np.testing.assert_array_equal(FMRegressor(k=3).fit(given, y).predict(given), expected)
    np.testing.assert_array_equal(given.data, before)


def test_bad_matrices_are_refused(rows, ratings):
    X, y = rows
    fm = FMRegressor(k=2).fit(X, y)
    with pytest.raises(ValueError, match=r"4 features.*5 features"):
        fm.predict(X[:, :4])
    with pytest.raises(ValueError, match="NaN"):
        fm.predict(X * np.nan)
    with pytest.raises(ValueError, match="indices must be <"):
        fm.predict(sparse.csr_array(([1.0], [99], [0, 1]), (1, 5)))
    with pytest.raises(ValueError, match="encoder=FeatureEncoder"):
        fm.fit(ratings, ratings["rating"])
    with pytest.raises(ValueError, match="encoder=FeatureEncoder"):
        fm.recommend(1)


def test_the_two_penalties_are_separate(rows):
    no_w, no_V = (
        FMRegressor(k=3, **p).fit(*rows) for p in ({"reg_w": 50}, {"reg": 50, "reg_w": 0})
    )
    assert abs(no_w.w_[0]) < 0.1 and no_w.V_[1] @ no_w.V_[2] > 0.7
    assert no_V.w_[0] > 0.8 and abs(no_V.V_[1] @ no_V.V_[2]) < 0.01


def test_a_pipeline_equals_the_built_in_encoder(ratings):
    encoder = FeatureEncoder(time="day", history="user")
    inside = FMRegressor(k=4, encoder=encoder).fit(ratings, ratings["rating"])
    assert not hasattr(encoder, "groups_")
    outside = make_pipeline(encoder, FMRegressor(k=4)).fit(ratings, ratings["rating"])
    np.testing.assert_array_equal(inside.predict(ratings), outside.predict(ratings))


def test_early_stopping_keeps_validation_rows_out_of_the_history(ratings, monkeypatch):
    sizes, fit = [], FeatureEncoder.fit
    monkeypatch.setattr(FeatureEncoder, "fit", lambda self, X: sizes.append(len(X)) or fit(self, X))
    fm = FMRegressor(k=2, encoder=FeatureEncoder(history="user"), early_stopping=True)
    fm.fit(ratings, ratings["rating"])
    assert sizes == [0.9 * len(ratings), len(ratings)]  # the trial, then the whole


def test_recommend_in_a_context(ratings):
    ratings["device"] = np.where(ratings.index % 2, "phone", "tv")
    fm = FMRegressor(k=4, encoder=FeatureEncoder(context=["device"], time="day", history="both"))
    context = {"device": "tv", "timestamp": ratings["timestamp"][0]}
    listed = fm.fit(ratings, ratings["rating"]).recommend([1, 2], context=context)
    np.testing.assert_allclose(listed["score"], fm.predict(listed.assign(**context)), atol=1e-5)
    with pytest.raises(ValueError, match="does not use"):
        fm.recommend(1, context={"mood": "sad"})


def test_accuracy_on_u1(ml100k):
    assert held_out_rmse(FMRegressor(encoder=FeatureEncoder()), *ml100k.fold("u1")) <= 0.920


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "model", [FMRegressor(), FMClassifier(), FMClassifier(loss="hinge")], ids=repr
)
def test_scikit_learns_own_checks(model):
    name, why = "check_sample_weight_equivalence_on_{}_data", "SGD: two steps are not one long one"
    check_estimator(
        model, expected_failed_checks={name.format(d): why for d in ("dense", "sparse")}
    )


@pytest.mark.parametrize("model", [FMRegressor(k=3), FMClassifier(k=3)], ids=repr)
def test_a_libfm_file_trains_as_its_matrix_does(rows, model, tmp_path):
    X, y, path = rows[0][:, :4], np.sign(rows[1]), str(tmp_path / "train.libfm")
    dump_svmlight_file(X, y, path)
    read = model.fit(*load_svmlight_file(path)).V_
    np.testing.assert_array_equal(read, model.fit(X, y).V_)


@pytest.mark.parametrize("model", [FMRegressor(k=3), FMClassifier(k=3)], ids=repr)
def test_weights_decide_between_rows_that_disagree(rows, model):
    X, y = rows[0], np.sign(rows[0][:, 0] + 0.5)
    for sign in (1, -1):
        weights = np.repeat([1 + sign, 1 - sign], len(y))
        model.fit(np.vstack([X, X]), np.r_[y, -y], sample_weight=weights)
        assert np.mean(np.sign(model.predict(X)) == sign * y) > 0.95


@pytest.mark.parametrize(("degree", "k"), [(1, 3), (3, 3), (5, 3), (3, 0), (30, 2)])
def test_any_degree_is_its_equation_in_the_callers_units(rows, degree, k):
    X, y = rows[0] * [1000, 1, 50, 1, 1], 30 * rows[1]
    fm = FMRegressor(k, degree=degree).fit(X, y, validation=(X, y))
    assert list(fm.V_higher_) == list(range(3, degree + 1))
    factors = [fm.V_, *fm.V_higher_.values()]
    expected = np.array([dway_predict(x, fm.w0_, fm.w_, factors) for x in X - fm.offset_])
    np.testing.assert_allclose(fm.predict(X), expected, atol=1e-8)
    assert np.isclose(fm.learning_curve_["validation"].iloc[-1], rmse(y, expected), rtol=1e-4)


def test_degree_1_is_least_squares(rows):
    X, y = rows
    fm = FMRegressor(degree=1, reg=0, learning_rate=0.001, n_epochs=200).fit(X, y)
    design = np.column_stack([X, np.ones(len(y))])
    np.testing.assert_allclose(fm.predict(X), design @ np.linalg.lstsq(design, y)[0], atol=0.1)


def test_order_3_finds_a_three_way_effect_that_order_2_cannot():
    rng = np.random.default_rng(5)
    codes, signs = rng.integers(0, 12, (8000, 3)), rng.permuted([[-1, 1] * 6] * 3, axis=1)
    X = OneHotEncoder().fit_transform(codes)
    y = signs[range(3), codes].prod(axis=1) + rng.normal(0, 0.3, 8000)
    fits = (FMRegressor(8, degree=d).fit(X[:6000], y[:6000]) for d in (2, 3))
    two, three = (rmse(y[6000:], fm.predict(X[6000:])) for fm in fits)
    assert three < 0.32 and two > 1
    labels = FMClassifier(8, degree=3).fit(X[:6000], y[:6000] > 0)
    assert labels.score(X[6000:], y[6000:] > 0) > 0.98


@pytest.mark.parametrize("degree", [3, 4])
def test_recommend_at_a_higher_degree_is_predict(ratings, degree):
    items = pd.DataFrame({"item": range(101, 141), "genres": ["a|b", "b|c|d", "a", "c"] * 10})
    encoder = FeatureEncoder(items=items, history="user")
    fm = FMRegressor(3, degree=degree, n_epochs=3, init_scale=0.3, encoder=encoder)
    listed = fm.fit(ratings, ratings["rating"]).recommend([1, 2])
    np.testing.assert_allclose(listed["score"], fm.predict(listed), atol=1e-5)


def test_strongest_interactions_by_name_in_any_units(rows, ratings):
    X = pd.DataFrame(rows[0] * [1, 1e4, 1, 1, 1], columns=list("abcde"))
    fm = FMRegressor(k=3, reg=0.001).fit(X, rows[1])
    listed = fm.strongest_interactions(X, n=100)
    assert len(listed) == 6  # e is always zero
    assert listed.iloc[0].tolist()[:4] == [
        *("b", "c", pytest.approx(1e-4, rel=0.1), (X["b"] * X["c"] != 0).sum())
    ]
    assert fm.strongest_interactions(X, 1, names=list("vwxyz"))["other"].tolist() == ["x"]
    with pytest.raises(ValueError, match="5 features but 2 names"):
        fm.strongest_interactions(X, names=["a", "b"])
    fm = FMRegressor(k=3, encoder=FeatureEncoder()).fit(ratings, ratings["rating"])
    listed = fm.strongest_interactions(ratings)
    assert listed["feature"].str.startswith("user=").all()
    assert listed["other"].str.startswith("item=").all()


@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), (False, True), ("no", "yes"), (0.5, 2.5)])
@pytest.mark.parametrize("form", [np.array, pd.Series, list])
def test_any_two_labels(rows, labels, form):
    X, high = rows[0], rows[1] > 1.5
    fm = FMClassifier(k=3).fit(X, form([labels[int(h)] for h in high]))
    scores = FMClassifier(k=3).fit(X, high).decision_function(X)
    assert fm.classes_.tolist() == list(labels) and np.mean((scores > 0) == high) > 0.9
    np.testing.assert_array_equal(fm.predict(X), np.where(scores > 0, labels[1], labels[0]))
    np.testing.assert_allclose(fm.predict_proba(X), np.c_[1 - expit(scores), expit(scores)])


def test_bad_labels_are_refused(rows):
    X, y = rows[0], np.where(rows[1] > 1.5, "yes", "no")
    for arguments, cause in [
        ({"y": ["yes"] * 400}, "only one class"),
        ({"y": rows[1]}, "binary.*continuous"),
        ({"y": [*y[1:], None]}, "row 399"),
        ({"y": y[1:]}, "400 rows but y has 399"),
        ({"y": y, "validation": (X[:1], ["maybe"])}, "'maybe' is not among"),
    ]:
        with pytest.raises(ValueError, match=cause):
            FMClassifier().fit(X, **arguments)
    assert not hasattr(FMClassifier(loss="hinge"), "predict_proba")


def test_the_linear_classifiers_are_scikit_learns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y, C = X @ [1, -2, 0] + 0.5 + rng.normal(size=300) > 0, 1 / (0.02 * 300)
    svm = LinearSVC(C=C, loss="hinge", intercept_scaling=10, max_iter=10**5, random_state=0)
    for loss, peer in {"logit": LogisticRegression(C=C), "hinge": svm}.items():
        fm = FMClassifier(degree=1, loss=loss, reg=0.02, prior=0, standardize=False)
        fm.set_params(learning_rate=0.001, n_epochs=600, early_stopping=False).fit(X, y)
        peer.fit(X, y)
        np.testing.assert_allclose([*fm.w_, fm.w0_], [*peer.coef_[0], *peer.intercept_], atol=0.03)


@pytest.mark.parametrize("n_fields", [10, 40])
def test_the_defaults_serve_clicks(n_fields):
    """Unbalanced classes, many rare values: calibrated, and level with a tuned linear model."""
    rng, n = np.random.default_rng(7), 20_000
    X = OneHotEncoder().fit_transform(rng.zipf(1.5, (n, n_fields)) % 3000)
    V = rng.normal(size=(X.shape[1], 2))
    terms = X @ rng.normal(size=X.shape[1]), ((X @ V) ** 2 - X @ V**2).sum(axis=1)
    y = rng.random(n) < expit(sum((t - t.mean()) / t.std() for t in terms) - 3.5)
    models = [FMClassifier(), *(LogisticRegression(C=C) for C in (0.03, 0.1, 0.3))]
    ours, *linear = (m.fit(X[:15000], y[:15000]).predict_proba(X[15000:])[:, 1] for m in models)
    assert log_loss(y[15000:], ours) < 1.02 * min(log_loss(y[15000:], p) for p in linear)
    assert ours.mean() == pytest.approx(y.mean(), rel=0.15)


def test_rows_are_held_out_only_when_there_are_enough(rows, ratings):
    corners, xor = [[1, 1], [1, -1], [-1, 1], [-1, -1]], [0, 1, 1, 0]
    few = FMClassifier(prior=0).fit(corners, xor)
    assert few.score(corners, xor) == 1 and "validation" not in few.learning_curve_
    many = FMClassifier(k=4, encoder=FeatureEncoder()).fit(ratings, ratings["rating"] > 3)
    assert "validation" in many.learning_curve_ and many.early_stopping == "auto"
    listed = many.recommend(1)
    np.testing.assert_allclose(listed["score"], many.decision_function(listed), atol=1e-5)


def test_the_prior_is_ridge_regression_on_rare_and_common_features():
    X, y = np.repeat(np.eye(4), [1, 1, 9, 9], axis=0), np.repeat([1.0, -1, 1, -1], [1, 1, 9, 9])
    fm = FMRegressor(degree=1, reg=0, prior=3, n_epochs=1000, learning_rate=0.003).fit(X, y)
    np.testing.assert_allclose(fm.w_, [1 / 4, -1 / 4, 9 / 12, -9 / 12], atol=0.01)


@pytest.mark.parametrize("model", [FMRegressor(k=4), FMClassifier(k=4), FMRanker(k=4)], ids=repr)
def test_one_very_heavy_row_does_not_diverge(ratings, model):
    weights = np.where(ratings.index == 7, 1e4, 1)
    model.set_params(encoder=FeatureEncoder(), early_stopping=False, n_epochs=50)
    curve = model.fit(ratings, ratings["rating"] > 3, sample_weight=weights).learning_curve_
    assert curve["train"].iloc[-1] < curve["train"].iloc[0] < 1

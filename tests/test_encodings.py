"""An FM on the right features against each specialised model's own formula."""

from itertools import combinations

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fmlearn import FeatureEncoder, reference
from fmlearn.models import fm
from fmlearn.models.loops import csr_arrays
from fmlearn.reference import encodings

U, N, K = 3, 5, 4  # users; items, and tags too; factors
items = st.integers(0, N - 1)
cases = given(st.integers(0, 2**32), st.integers(0, U - 1), items, st.sets(items, min_size=2))


def machine(seed):
    """A random FM over three blocks, as a function and as each block's parameters."""
    rng = np.random.default_rng(seed)
    w0, w, V = rng.normal(), rng.normal(size=U + 2 * N), rng.normal(size=(U + 2 * N, K))

    def predict(x):
        return (
            w0
            + fm.predict_rows(
                *csr_arrays(sparse.csr_array(x[None]), float), w[: len(x)], V[: len(x)]
            )[0]
        )

    return predict, w0, np.split(w, [U, U + N]), np.split(V, [U, U + N])


@cases
def test_mf_exactly(seed, u, i, _):
    predict, mu, (b_user, b_item, _), (P, Q, _) = machine(seed)
    expected = mu + b_user[u] + b_item[i] + reference.mf_predict(P[u], Q[i])
    assert np.isclose(predict(encodings.mf_row(u, i, U, N)), expected)


@cases
def test_svdpp_plus_three_terms(seed, u, i, rated):
    predict, mu, (b_user, b_item, w_rated), (P, Q, Y) = machine(seed)
    rated, c = list(rated), len(rated) ** -0.5
    svdpp = mu + b_user[u] + b_item[i] + Q[i] @ (P[u] + c * Y[rated].sum(axis=0))
    weights, with_user = c * w_rated[rated].sum(), c * sum(P[u] @ Y[j] for j in rated)
    with_each_other = c**2 * sum(Y[j] @ Y[j2] for j, j2 in combinations(rated, 2))
    expected = svdpp + weights + with_user + with_each_other
    assert np.isclose(predict(encodings.svdpp_row(u, i, rated, U, N)), expected)


@cases
def test_pitf_plus_a_tag_bias_and_terms_without_the_tag(seed, u, i, tags):
    predict, w0, (w_user, w_item, w_tag), (P, Q, T) = machine(seed)
    without_the_tag = w0 + w_user[u] + w_item[i] + P[u] @ Q[i]
    for t in tags:
        pitf = P[u] @ T[t] + Q[i] @ T[t]  # with its two vectors for a tag tied together
        expected = pitf + w_tag[t] + without_the_tag
        assert np.isclose(predict(encodings.pitf_row(u, i, t, U, N, N)), expected)


@cases
def test_fpmc_plus_an_item_bias_and_terms_without_the_item(seed, u, i, basket):
    predict, w0, (w_user, w_item, w_last), (P, Q, L) = machine(seed)
    basket, c = list(basket), 1 / len(basket)
    fpmc = P[u] @ Q[i] + c * sum(Q[i] @ L[j] for j in basket)  # with the item's two vectors tied
    without_the_item = w0 + w_user[u] + c * sum(w_last[j] + P[u] @ L[j] for j in basket)
    without_the_item += c**2 * sum(L[j] @ L[j2] for j, j2 in combinations(basket, 2))
    expected = fpmc + w_item[i] + without_the_item
    assert np.isclose(predict(encodings.fpmc_row(u, i, basket, U, N)), expected)


def test_the_encoder_makes_these_rows():
    users, films, tags = [0, 1, 0, 1, 0], [0, 1, 2, 0, 1], [0, 1, 1, 0, 2]
    baskets, rated = [[1], [0, 2], [0], [0, 1, 2], [2]], [[0, 1, 2], [0, 1]]
    table = pd.DataFrame(
        {"user": users, "item": films, "tag": pd.Categorical(tags), "last": baskets}
    )
    for settings, row in [
        ({}, lambda u, i, t, b: encodings.mf_row(u, i, 2, 3)),
        ({"history": "user"}, lambda u, i, t, b: encodings.svdpp_row(u, i, rated[u], 2, 3)),
        ({"context": ["tag"]}, lambda u, i, t, b: encodings.pitf_row(u, i, t, 2, 3, 3)),
        ({"context": ["last"]}, lambda u, i, t, b: encodings.fpmc_row(u, i, b, 2, 3)),
    ]:
        X = FeatureEncoder(**settings).fit_transform(table).toarray()
        np.testing.assert_allclose(X, [*map(row, users, films, tags, baskets)])

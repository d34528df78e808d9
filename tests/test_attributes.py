"""An attribute table is joined by id, and never by its row numbers."""

import numpy as np
import pandas as pd
import pytest

from fmlearn import FeatureEncoder, SVDpp

pytestmark = pytest.mark.filterwarnings("error")

LOG = pd.DataFrame({"user": [1, 2, 3, 3], "item": [1, 2, 3, 5]})
FILMS = pd.DataFrame({"movieId": [1, 2, 3, 5, 8, 9], "genre": list("abcdef")})


def genres(items, log=LOG):
    encoder = FeatureEncoder(items=items).fit(log)
    rows = encoder.transform(log)[:, encoder.groups_ == "genre"].toarray()
    assert set(encoder.groups_) == {"user", "item", "genre"}
    return "".join(name[-1] for name in encoder.feature_names_[-rows.shape[1] :][rows.argmax(1)])


@pytest.mark.parametrize("name", ["item", "movieId", "item_id", "id", "ID", "Product No", "film"])
@pytest.mark.parametrize("rows", [slice(None), [3, 1, 0, 2], [0, 0, 1, 2, 3, 5]])
def test_an_id_column_is_the_key(name, rows):
    table = FILMS.rename(columns={"movieId": name}).iloc[rows]
    assert genres(table) == genres(table.set_index(name)) == "abcd"
    assert genres(table.astype(str)) == genres(table, LOG.astype(str)) == "abcd"


def test_an_index_of_ids_needs_no_name():
    assert genres(FILMS.set_index("movieId").rename_axis(None)) == "abcd"
    assert genres(FILMS[["genre"]], LOG - 1) == "abce"
    songs = pd.DataFrame({"artist_id": [1, 1, 2, 2]}, [1, 2, 3, 5])
    assert "artist_id" in FeatureEncoder(items=songs).fit(LOG).groups_


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FILMS.rename(columns={"movieId": "Artikel"}), r"index, or in \['Artikel'\]"),
        (FILMS.assign(id=range(6)), r"\['movieId', 'id'\]"),
        (FILMS.assign(movieId=range(100, 106)), "No id in the items table"),
        (FILMS.assign(movieId=[1, 1, 2, 3, 5, 8]), "different rows for the id 1"),
        (FILMS[["genre"]][:4], "row numbers seem not to be ids"),
        (FILMS[["genre"]].rename_axis("user"), "Give it as users="),
    ],
)
def test_a_table_whose_ids_are_in_doubt_is_refused(table, message):
    with pytest.raises(ValueError, match=message):
        genres(table)


@pytest.mark.parametrize(
    ("table", "message"),
    [(FILMS[3:], "only 1 of the 4 items"), (FILMS[["genre"]], "row numbers are taken as ids")],
)
def test_a_poor_match_is_reported(table, message):
    with pytest.warns(UserWarning, match=message):
        genres(table)


def test_svdpp_joins_its_users_by_id(ratings):
    users = pd.DataFrame({"userId": range(60, 0, -1), "side": list("abc") * 20})
    by_column, by_index = (
        SVDpp(2, n_epochs=2, users=table).fit(ratings, ratings["rating"]).predict(ratings)
        for table in (users, users.set_index("userId"))
    )
    np.testing.assert_array_equal(by_column, by_index)

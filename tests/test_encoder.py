import math
import statistics
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from fmlearn import FeatureEncoder, FMRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*(describes only|read as Unix seconds)")

RATINGS = pd.DataFrame(
    {
        "user": ["a", "a", "b", "a"],
        "item": [1, 2, 2, 2],
        "rating": [5, 3, 0, 4],
        "timestamp": [0, 86_399, 86_400, 5],
        "price": [1.0, 3.0, 1.0, 3.0],
    }
)
ITEMS = pd.DataFrame(
    {"title": ["x", "y", "z"], "year": [1990, None, 2010], "genres": ["A|B", "B", "C"]}, [1, 2, 3]
)


def features(encoder, **row):
    x = encoder.transform(pd.DataFrame([row]))
    return dict(zip(encoder.feature_names_[x.indices], x.data))


def test_every_block_worked_by_hand():
    users = pd.DataFrame({"user": ["b", "a"], "likes": [["x", "y"], []], "adult": [True, False]})
    encoder = FeatureEncoder(users, ITEMS, ["price"], "day", "both").fit(RATINGS)
    assert features(encoder, user="b", item=1, timestamp=86_401, price=4.0) == {
        **{"user=b": 1, "item=1": 1, "likes=x": 0.5, "likes=y": 0.5, "adult=True": 1},
        **{"year": -1, "genres=A": 0.5, "genres=B": 0.5},
        **{"user history=2": 1, "item history=a": 1, "price": 2, "day=1970-01-02": 1},
    }
    assert len(encoder.groups_) == len(encoder.get_feature_names_out())


def test_history_counts_an_item_once_and_ignores_ratings():
    encoder = FeatureEncoder(history="user").fit(RATINGS.drop(columns="rating"))
    expected = {"user=a": 1, "user history=1": 0.5**0.5, "user history=2": 0.5**0.5}
    assert features(encoder, user="a", item=9) == pytest.approx(expected)


def test_an_unrated_item_has_its_attributes():
    encoder = FeatureEncoder(items=ITEMS, bins={"year": 20}).fit(RATINGS)
    assert features(encoder, user="new", item="3") == {"year=2000": 1, "genres=C": 1}


def test_tables_may_have_missing_extra_blank_and_repeated_rows():
    table = ITEMS.rename_axis("item").reset_index().reindex([0, 0, 7, 2])
    encoder = FeatureEncoder(items=table[["item", "genres"]]).fit(RATINGS)
    assert features(encoder, user="a", item=2) == {"user=a": 1, "item=2": 1}
    assert features(encoder, user="c", item=1) == {"item=1": 1, "genres=A": 0.5, "genres=B": 0.5}


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"context": ["rating"]}, "would leak"),
        ({"context": ["mood"]}, "'mood' column"),
        ({"time": "hour"}, "time must be"),
        ({"history": "item"}, "history must be"),
        ({"bins": {"age": 5}}, "bins names 'age'"),
        ({"items": ITEMS.set_axis([7, 8, 9])}, "No id in the items table"),
        ({"items": ITEMS.set_axis([1, 1, 2])}, "different rows for the id 1"),
        ({"items": ITEMS.assign(year=np.inf)}, "infinite"),
    ],
)
def test_bad_settings_name_their_cause(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        FeatureEncoder(**parameters).fit(RATINGS)


def test_the_output_is_clean_csr(bundled):
    X = FeatureEncoder(bundled.users, bundled.items, time="month").fit_transform(bundled.ratings)
    assert X.format == "csr" and X.has_canonical_format and X.indices.dtype == np.int32


def test_asking_scikit_learn_for_dataframes_changes_nothing(ratings):
    def predictions(model):
        return model.fit(ratings, ratings["rating"]).predict(ratings)

    pipeline = make_pipeline(FeatureEncoder(), Ridge())
    for model in pipeline, FMRegressor(2, n_epochs=2, encoder=FeatureEncoder()):
        expected = predictions(model)
        with sklearn.config_context(transform_output="pandas"):
            assert FeatureEncoder().fit_transform(ratings).format == "csr"
            np.testing.assert_array_equal(predictions(model), expected)
    expected = predictions(pipeline)
    np.testing.assert_array_equal(predictions(pipeline.set_output(transform="pandas")), expected)


def slow_features(train, tables, row, history, width):
    """One row's features by name, straight from the encoder's description."""
    found = {}
    for side, other, table in zip(("user", "item"), ("item", "user"), tables):
        partners = {known[other] for known in train if known[side] == row[side]}
        if partners:
            found[f"{side}={row[side]}"] = 1
        if history in ("both", side):
            found |= {f"{side} history={id_}": len(partners) ** -0.5 for id_ in partners}
        number, tags = table.get(row[side], (None, ()))
        found |= {f"{side} tags={tag}": 1 / len(set(tags)) for tag in tags}
        numbers = [n for n, _ in table.values() if n is not None]
        if number is not None and width:
            found[f"{side} size={math.floor(number / width) * width}"] = 1
        elif number is not None and len(set(numbers)) > 1:
            found[f"{side} size"] = (number - statistics.mean(numbers)) / statistics.pstdev(numbers)
    if row["mood"] in {known["mood"] for known in train} - {None}:
        found[f"mood={row['mood']}"] = 1
    if day(row) in map(day, train):
        found[f"day={day(row)}"] = 1
    return {name: value for name, value in found.items() if abs(value) > 1e-9}


def day(row):
    return date(1970, 1, 1) + timedelta(days=row["timestamp"] // 86_400)


def attribute_table(table, side):
    sizes = pd.array([number for number, _ in table.values()], "Float64")
    tags = ["|".join(tags) or None for _, tags in table.values()]
    return pd.DataFrame({f"{side} size": sizes, f"{side} tags": tags}, pd.Index(table, name=side))


def logs(n_ids):
    fields = {"user": st.sampled_from("abcdef"[:n_ids]), "item": st.integers(-1, n_ids - 2)}
    fields |= {"mood": st.sampled_from([None, *"pqrstu"[:n_ids]])}
    fields |= {"timestamp": st.integers(-100_000, 50_000 * n_ids)}
    return st.lists(st.fixed_dictionaries(fields), min_size=1, max_size=12)


ATTRIBUTES = st.tuples(st.none() | st.integers(-9, 9), st.lists(st.sampled_from("xyz"), max_size=3))


@given(
    train=logs(4),
    asked=logs(6),
    users=st.dictionaries(st.sampled_from("abcde"), ATTRIBUTES),
    items=st.dictionaries(st.integers(-1, 3), ATTRIBUTES),
    history=st.sampled_from([None, "user", "both"]),
    width=st.sampled_from([None, 4]),
)
def test_any_log_is_encoded_as_the_slow_version_does(train, asked, users, items, history, width):
    tables = {**users, train[0]["user"]: (1, ["x"])}, {**items, train[0]["item"]: (2, ["y"])}
    frames = map(attribute_table, tables, ("user", "item"))
    bins = dict.fromkeys(["user size", "item size"], width) if width else None
    encoder = FeatureEncoder(*frames, ["mood"], "day", history, bins).fit(pd.DataFrame(train))
    names, rows = encoder.feature_names_, [*train, *asked]
    assert len(set(names)) == len(names)
    assert list(encoder.groups_) == [name.split("=")[0] for name in names]
    for row, x in zip(rows, encoder.transform(pd.DataFrame(rows)).toarray()):
        found = {name: value for name, value in zip(names, x) if abs(value) > 1e-9}
        assert found == pytest.approx(slow_features(train, tables, row, history, width))


@given(train=logs(4), asked=logs(6))
def test_the_three_blocks_share_no_feature_and_add_up_to_the_row(train, asked):
    encoder = FeatureEncoder(None, None, ["mood"], "day", "both").fit(pd.DataFrame(train))
    asked = pd.DataFrame(asked)
    users, items = encoder.block_rows(asked)
    blocks = encoder.user_block_[users], encoder.item_block_[items], encoder.context_block(asked)
    assert sum(block.toarray().any(axis=0) for block in blocks).max() <= 1
    np.testing.assert_array_equal(sum(blocks).toarray(), encoder.transform(asked).toarray())


def test_a_history_too_large_to_expand_is_refused():
    log = pd.DataFrame({"user": 1, "item": np.arange(300_000)})
    with pytest.raises(MemoryError, match=r"about 2,880 GB.*BayesianFM"):
        FeatureEncoder(history="user").fit_transform(log)

"""Tables as databases, Parquet files and exports give them mean the same as plain ones."""

from decimal import Decimal
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from fmlearn import FeatureEncoder, read_ratings, split
from fmlearn.data.ids import look_up, number_ids
from fmlearn.data.times import seconds

pytestmark = pytest.mark.filterwarnings("error")

UNIX = pd.Series([1_585_094_400, 1_585_180_800, 1_590_969_600, 946_684_800])  # all at midnight
DATES = pd.to_datetime(UNIX, unit="s")
SEOUL = DATES.dt.tz_localize("UTC").dt.tz_convert("Asia/Seoul")

DATE_TYPES = {
    "datetime64": DATES,
    "zoned": SEOUL,
    "datetimes": pd.Series([time.to_pydatetime() for time in DATES], dtype=object),
    "datetimes, some zoned": pd.Series([*SEOUL[:2], *DATES[2:]], dtype=object),
    "dates": DATES.dt.date,
    "periods": DATES.dt.to_period("D"),
    "ISO dates": DATES.astype(str),
    "ISO, nullable": DATES.astype("string"),
    "ISO, some zoned": pd.Series([time.isoformat() for time in [*SEOUL[:2], *DATES[2:]]]),
}
COUNT_TYPES = {
    "seconds": UNIX,
    "milliseconds": UNIX * 1000,
    "microseconds": UNIX * 1e6,
    "nanoseconds": UNIX * 10**9,
    "20200325": DATES.dt.strftime("%Y%m%d").astype(int),
    "25 Mar 2020": DATES.dt.strftime("%d %b %Y"),
    "nullable": (UNIX * 1000).astype("Int64"),
    "decimal": UNIX.map(Decimal),
    "digits": UNIX.astype(str),
    "category": DATES.astype("category"),
}
NUMBER_TYPES = {
    "nullable": lambda values: values.astype("Int64"),
    "object": lambda values: values.astype("Int64").astype(object),
    "decimal": lambda values: values.map(lambda x: Decimal(int(x)), na_action="ignore"),
}
TEXT_TYPES = ["object", "string", "category"]

if find_spec("pyarrow"):
    import pyarrow as pa

    DATE_TYPES["Arrow"] = DATES.astype("timestamp[us][pyarrow]")
    DATE_TYPES["Arrow, zoned"] = SEOUL.astype(pd.ArrowDtype(pa.timestamp("ms", "Asia/Seoul")))
    DATE_TYPES["Arrow dates"] = DATES.dt.date.astype("date32[pyarrow]")
    DATE_TYPES["Arrow text"] = DATES.astype(str).astype(pd.ArrowDtype(pa.string()))
    COUNT_TYPES["Arrow counts"] = (UNIX * 1000).astype("int64[pyarrow]")
    NUMBER_TYPES["Arrow"] = lambda values: values.astype("int64[pyarrow]")
    NUMBER_TYPES["Arrow decimal"] = lambda values: NUMBER_TYPES["decimal"](values).astype(
        pd.ArrowDtype(pa.decimal128(12, 2))
    )
    TEXT_TYPES += [pd.ArrowDtype(pa.string()), "string[pyarrow]"]

TIME_TYPES = DATE_TYPES | COUNT_TYPES
LOG = pd.DataFrame({"user": [1, 1, 1, 2], "item": [10, 20, 30, 10]})


def encoded(values, **settings):
    """The names and rows when the column is both an attribute and context."""
    items = pd.DataFrame({"item": [10, 20, 30, 40], "a": values})
    encoder = FeatureEncoder(items=items, context=["c"], **settings)
    rows = encoder.fit_transform(LOG.assign(c=values)).toarray()
    return pd.DataFrame(rows, columns=encoder.feature_names_)


@pytest.mark.parametrize("kind", TIME_TYPES)
def test_a_timestamp_is_read_as_read_ratings_reads_it(kind, tmp_path):
    table = LOG.assign(timestamp=TIME_TYPES[kind])
    assert seconds(table).tolist() == UNIX.tolist()
    table.to_csv(tmp_path / "a.csv", index=False)
    assert seconds(read_ratings(tmp_path / "a.csv")).tolist() == UNIX.tolist()
    assert split(table, by="time")[1]["item"].tolist() == [30]
    encoder = FeatureEncoder(time="month").fit(table)
    occasion = encoder.context_block(pd.DataFrame([{"timestamp": table["timestamp"][2]}]))
    assert encoder.feature_names_[occasion.indices].tolist() == ["month=2020-06"]
    with pytest.raises(ValueError, match="missing in row 1"):
        seconds(table.assign(timestamp=table["timestamp"].mask(table.index == 1)))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2020-03-04", "soon"], "'soon' in row 1 .* not a time"),
        (["03/04/2020"], "the day, the month or the year first.*to_datetime"),
        ([20200304, 20200230], "'20200230' in row 1"),
        ([np.inf], "not a time"),
        ([pd.Timedelta(days=1)], "not a time"),
    ],
)
def test_a_bad_timestamp_is_named(cells, message):
    with pytest.raises(ValueError, match=message):
        seconds(pd.DataFrame({"timestamp": cells}))


def test_a_clock_that_starts_at_zero_counts_seconds():
    for cells in [0, 1.5, 50_000], [20_009_999]:
        assert seconds(pd.DataFrame({"timestamp": cells})).tolist() == cells
    with pytest.warns(UserWarning, match="could be a year"):
        assert seconds(pd.DataFrame({"timestamp": [2019, 2020]})).tolist() == [2019, 2020]


@pytest.mark.parametrize("kind", DATE_TYPES)
def test_dates_are_one_feature(kind):
    gap = UNIX.index == 1
    pd.testing.assert_frame_equal(encoded(DATE_TYPES[kind].mask(gap)), encoded(UNIX.mask(gap)))


def test_dates_may_be_asked_about_in_another_type_or_be_categories():
    encoder = FeatureEncoder(context=["c"]).fit(LOG.assign(c=DATES))
    rows = [encoder.transform(LOG.assign(c=c)).toarray() for c in (DATES, DATES.astype(str))]
    np.testing.assert_allclose(*rows)
    assert "c=2020-03-25" in encoded(DATES.astype(str).astype("category"))


@pytest.mark.parametrize("kind", NUMBER_TYPES)
@pytest.mark.parametrize("bins", [None, {"a": 5, "c": 5}])
def test_numbers_are_quantities(kind, bins):
    values = pd.Series([3, None, 8, 4])
    expected = encoded(values, bins=bins)
    pd.testing.assert_frame_equal(encoded(NUMBER_TYPES[kind](values), bins=bins), expected)


@pytest.mark.parametrize("kind", TEXT_TYPES, ids=str)
def test_text_is_categories(kind):
    values = pd.Series(["a|b", None, "b", "c"])
    pd.testing.assert_frame_equal(encoded(values.astype(kind)), encoded(values))


def test_ids_of_any_two_types_find_each_other():
    ids = pd.Series([7, 0, 12])
    columns = [ids, ids.astype(float), *(convert(ids) for convert in NUMBER_TYPES.values())]
    columns += [ids.astype(str).astype(kind) for kind in TEXT_TYPES]
    for fitted in columns:
        _, known = number_ids(fitted[:2], "item")
        for asked in columns:
            assert look_up(known, asked).tolist() == [0, 1, -1], (fitted.dtype, asked.dtype)
            items = pd.DataFrame({"item": asked, "size": [1, 2, 3]})
            encoder = FeatureEncoder(items=items).fit(pd.DataFrame({"user": 1, "item": fitted[:2]}))
            assert encoder.side_rows("item", ids).tolist() == [0, 1, 2]

"""`read_ratings` on files as people save them."""

import csv
import gzip
import io
import zipfile
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fmlearn.data.ratings import read_ratings
from fmlearn.data.reading import files, rows
from fmlearn.data.reading.files import ReadError

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "user,item,rating,timestamp\n1,10,4.5,1585130400\n2,20,3,1585216800\n"
BODY = CLEAN.partition("\n")[2]
TIMES = np.array(["2020-03-25T10:00", "2020-03-26T10:00"], "datetime64[s]")
EXPECTED = pd.DataFrame({"user": [1, 2], "item": [10, 20], "rating": [4.5, 3], "timestamp": TIMES})


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def read(content, name="mine.csv", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_ratings(folder / name, **options)

    return read


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def workbook(number_format=None, **sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, table in sheets.items():
        page = book.create_sheet(name)
        for row in table:
            page.append(row)
        if number_format:
            page["A2"].number_format = number_format
    book.save(content)
    return content.getvalue()


def column_of(name, *cells, sep="\t"):
    table = [("user", "item", name), *(("a", "b", cell) for cell in cells)]
    return "".join(sep.join(row) + "\n" for row in table)


SAME = {
    "padded": CLEAN.replace(",", " , "),
    "runs of spaces": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "bare, decimal comma": BODY.replace(",", ";").replace(".", ","),
    "bare, spaces, decimal comma": BODY.replace(",", " ").replace(".", ","),
    "quoted decimal comma": CLEAN.replace("4.5", '"4,5"'),
    "other names": "Customer ID,product_id,Stars (1-5),Rated at\n" + BODY,
    "title": "Ratings, March 2020\nExported,2020-04-01\n\n" + CLEAN,
    "title of ids": "User item\n" + CLEAN.replace(",", " "),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",,\n") + ",,,,,\n",
    "joined files": "\ufeff" + CLEAN.replace("\n2", "\n\ufeffuser,item,rating,timestamp\n2"),
    "milliseconds": CLEAN.replace("00\n", "00999\n"),
    "one in milliseconds": CLEAN.replace("400\n", "400000\n"),
    "grouped time": CLEAN.replace("1585130400", '"1,585,130,400"'),
    "no last line end": CLEAN.rstrip(),
}


@pytest.mark.parametrize("form", SAME)
def test_another_form_gives_the_same_table(form, read):
    pd.testing.assert_frame_equal(read(SAME[form]), EXPECTED)


def test_packed_files_and_workbooks(read):
    sheet = [["Our ratings"], [], list(EXPECTED), *EXPECTED.astype(object).to_numpy().tolist()]
    clutter = {"__MACOSX/._a.csv": "?", "README.txt": "?", "d/": ""}
    for table in [
        read(gzip.compress(CLEAN.encode()), "a.CSV.GZ"),
        read(zipped({"d/a.csv": CLEAN, **clutter}), "a.zip"),
        read(zipped({"d/a.csv": CLEAN, "d/b.csv": "?"}), "a.zip", member="a.csv"),
        read(workbook(notes=[["Read me"]], data=sheet), "a.xlsx"),
        read(workbook(a=sheet[:-1], b=sheet), "a.xlsx", sheet="b"),
        read(zipped({"a.xlsx": workbook(data=sheet)}), "a.zip"),
        read(CLEAN.encode("utf-16"), encoding="utf-16"),
    ]:
        pd.testing.assert_frame_equal(table, EXPECTED)
    with pytest.raises(ReadError, match=r"\['a', 'b'\].*sheet="):
        read(workbook(a=sheet, b=sheet[3:]), "a.xlsx")
    with pytest.raises(ReadError, match=r"\['a', 'b'\].*member="):
        read(zipped({"a": CLEAN, "b": CLEAN}), "a.zip")


def test_ids_stay_as_typed(read):
    ids = ["007", "7", "NA", "null", "기생충", "1e3", "-0", "9" * 30, '"Weird Al" Yankovic', "#1"]
    table = read("user\titem\n" + "".join(f"{id_}\t{n - 3}\n" for n, id_ in enumerate(ids)))
    assert table["user"].tolist() == ids
    assert table["item"].tolist() == list(range(-3, 7))
    assert len(read("user,item,rating\nuser,item,4\n")) == 1
    assert read("user,item\na,Caf\u00e9\nb,Cafe\u0301\n")["item"].nunique() == 1
    book = workbook("000", data=[["user", "item"], [7, 1.0], ["NA", 2]])
    assert read(book, "a.xlsx").to_numpy().tolist() == [["007", 1], ["NA", 2]]


def test_other_columns_are_context(read):
    table = read(
        ",title,price,zip,movieId,n,userId,score,note\n"
        '0,"Up, Again","1,234.5",02139,1,3,1,4,"two\nlines"\n'
        "1,$5 a Day,N/A,55117,2,4,1,0,\n"
    )
    assert list(table) == [
        "user",
        "item",
        "rating",
        "column 1",
        "title",
        "price",
        "zip",
        "n",
        "note",
    ]
    assert table.iloc[0].tolist() == [1, 1, 4, 0, "Up, Again", 1234.5, "02139", 3, "two\nlines"]
    assert table.iloc[1].isna().tolist() == [False] * 5 + [True, False, False, True]


def test_implicit_data_and_named_columns(read):
    assert list(read("u1,i1\nu2,i1\n")) == ["user", "item"]
    assert list(read("1,10,1585130400\n")) == ["user", "item", "timestamp"]
    assert read("Heat,ann\n", names=["item", "user"]).iloc[0].tolist() == ["ann", "Heat"]
    table = read("wer;was;Note;rating\n1;2;3;4\n", user="wer", item="WAS", rating="Note")
    assert table.iloc[0].to_dict() == {"user": 1, "item": 2, "rating": 3, "rating_": 4}
    assert list(read(CLEAN, rating=False, timestamp=False))[2:] == ["rating_", "timestamp_"]
    assert read(column_of("rating", "TRUE", "false"))["rating"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["2020-03-04T15:00:00Z", "2020-03-04 16:00:00.75+01:00", "2020-03-04 15:00"], {}),
        (["2020/03/04 3:00 PM", "4 March 2020 15:00", "Wed, 04 Mar 2020 10:00:00 -0500"], {}),
        (["March 4th, 2020 at 3:00pm", "04-Mar-20 15:00 UTC", "2020년 3월 4일 15:00"], {}),
        (["1583334000", "1583334000000000", "1.583334e9", "2020-03-04 15:00"], {}),
        (["2020-03-05T00:00:00+09:00", "2020-03-04T15:00:00"], {}),
        (["202003041500"], {}),
        (["04/03/2020 15:00", "4.3.20 15:00"], {"dayfirst": True}),
        (["3/4/20 15:00"], {"dayfirst": False}),
        (["43894.625"], {"time_format": "excel"}),
        (["15h 04032020"], {"time_format": "%Hh %d%m%Y"}),
    ],
)
def test_written_times(cells, options, read):
    times = read(column_of("date", *cells), **options)["timestamp"]
    assert times.dtype == "datetime64[s]"
    assert times.tolist() == [pd.Timestamp("2020-03-04 15:00")] * len(cells)


@pytest.mark.parametrize(
    ("name", "cells", "first"),
    [
        ("date", ["03/04/2020", "25/04/2020"], pd.Timestamp("2020-04-03")),
        ("date", ["03/04/2020", "04/25/2020"], pd.Timestamp("2020-03-04")),
        ("date", ["20200304"], pd.Timestamp("2020-03-04")),
        ("rating", ["1,234", "2,5"], 1.234),
        ("rating", ["1,234", "2.5"], 1234),
        ("rating", ["1.234", "1 000,5"], 1234),
        ("rating", ["3.125"], 3.125),
    ],
)
def test_other_cells_settle_a_doubt(name, cells, first, read):
    assert read(column_of(name, *cells)).iloc[0, 2] == first


@pytest.mark.parametrize(
    ("content", "message", "option"),
    [
        (column_of("date", "03/04/2020"), "Line 2.*'03/04/2020'.*dayfirst=", {"dayfirst": True}),
        (column_of("date", "25/04/20"), "year first.*dayfirst=", {"dayfirst": True}),
        (column_of("date", "43894"), "time_format='excel'", {"time_format": "excel"}),
        (column_of("date", "2020"), "a year.*time_format='%Y'", {"time_format": "%Y"}),
        (column_of("rating", "1,234"), "1234 or 1.234.*decimal=", {"decimal": ","}),
        (column_of("rating", "1.234", sep=";"), "decimal=", {"decimal": "."}),
        ("user,item,rating,score\n1,2,3,4", r"\['rating', 'score'\].*rating=", {"rating": "score"}),
        ("user,item,artist_id,rating\n1,2,3,4", "item column could be", {"item": "item"}),
        ("who,item\n1,2", "No user column.*user=", {"user": "who"}),
        ("col1,col2\n1,2", "user=", {"user": "col1", "item": "col2"}),
        ("0,1\n5,6", "names=", {"user": "0", "item": "1"}),
        ("ann,Heat\nbob,Up", "names=", {"names": ["user", "item"]}),
        ("0,5,6\n1,5,7\n2,6,7", "row numbers.*names=", {"names": ["user", "item", "rating"]}),
        ("5,6,4,1\n5,7,3,2", "usual order.*names=", {"time_format": "s"}),
        ("user,item,time\n1,2,199999999250", "time_format", {"time_format": "ms"}),
        ("user^item\n1^2", "sep=", {"sep": "^"}),
        ("user,item\n1,Café".encode("cp1252"), "not utf-8.*encoding=", {"encoding": "cp1252"}),
        ("user,item\n1,2".encode("utf-16-le"), "NUL.*encoding=", {"encoding": "utf-16-le"}),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(content, message, option, read):
    with pytest.raises(ReadError, match=message):
        read(content)
    assert len(read(content, **option)) >= 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "\n3,30,good,1585216800", "mine.csv: Line 5, column 'rating': 'good'"),
        (CLEAN + "3,30,1e999,1585216800", "Line 4, column 'rating'"),
        (CLEAN + "3,30,N/A,1585216800", "Line 4, column 'rating'.*drop_incomplete"),
        (CLEAN + ",30,4,1585216800", "Line 4, column 'user'"),
        (CLEAN + "3,30,1585216800", "Line 4, column 'timestamp'"),
        (CLEAN + "3,30,4,5,1585216800", "Line 4 has 5 cells"),
        ("user,item,rating\n1,2,4,5\n1,3,4,5", "Line 2 has 4 cells"),
        (CLEAN + "3,#N/A,4,1585216800", "Line 4.*spreadsheet's error"),
        (CLEAN + "#DIV/0!,3,4,1585216800", "Line 4.*spreadsheet's error"),
        (CLEAN + "Total,30,7.5,3170347200", "Line 4.*totals"),
        ('user,item,note\n1,2,"a\nb"\n3,,c', "Line 4, column 'item'"),
        ('user,item,note\n1,2,"a\n3,4,b\n', "Line 2 opens a quotation"),
        ('user,item,note\n1,2,"a\n3,4,"b"\n', "Line 2 opens a quotation"),
        ('user,item\n1,"a\n3,12"\n', "Line 2.*stray"),
        (BODY + CLEAN, "Line 1 looks like data"),
        (column_of("date", "25/04/2020", "04/25/2020"), "Line 3, column 'date'"),
        *(
            (column_of("date", "2020-03-04", bad), "Line 3, column 'date'")
            for bad in ["2020-02-30", "now", "12:30", "March", "2020-03-04 9:00 EST", "9e10"]
        ),
        ("user,item\n", "no complete rows"),
        ("", "empty"),
    ],
)
def test_a_fault_is_reported_with_its_place(content, message, read):
    with pytest.raises(ReadError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN + "3,30,,1\n,1,1,1", {"drop_incomplete": True}, "Left out 2 .*Line 4"),
        ("Our ratings\n" + BODY, {}, "Skipped a title above line 2"),
        ("user,item\n1.23457E+11,1\n5,2", {}, "rounded"),
        ("user,item\n5.0,1\n5,2", {}, "different ids"),
        ("user,item,plays\n1,1,3\n5,2,4", {}, r"\['plays'\] with rating="),
        (column_of("Datum", "25.03.2020", ""), {}, r"'Datum'\] with timestamp="),
        (
            column_of("clicked_at", "2020-03-04 15:00", "2020-03-05"),
            {},
            r"'clicked_at'\] with timestamp=",
        ),
        (column_of("order_date", "3/25/2020", "3/26/2020"), {}, r"'order_date'\] with timestamp="),
        ("user,item,rating,t\n" + BODY, {}, r"'t'\] with timestamp="),
        (column_of("price", "$3", "$4.50"), {}, "has a unit"),
        (column_of("age", "3", "old", "4"), {}, "Line 3.*kept as text"),
    ],
)
def test_what_may_be_a_surprise_gets_a_warning(content, options, message, read):
    with pytest.warns(UserWarning, match=message):
        assert len(read(content, **options)) == 2 + ("age" in content)


@pytest.mark.parametrize("width", [2, 3, 4])
@pytest.mark.parametrize("shuffled", [False, True])
def test_an_index_with_no_header_is_not_read_as_users(width, shuffled, read, ratings):
    table = ratings.iloc[:, :width].sample(frac=0.5, random_state=0) if shuffled else ratings
    text = table.iloc[:, :width].to_csv(header=False)
    with pytest.raises(ReadError, match=r"no header.*names=\['row', 'user'"):
        read(text)
    found = read(text, names=["row", *table.columns[:width]], rating=None if width > 2 else False)
    assert found["user"].tolist() == table["user"].tolist()


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("gap", [np.nan, 0])
def test_a_users_by_items_matrix_is_refused(header, index, gap, read, ratings):
    matrix = ratings.pivot(index="user", columns="item", values="rating").fillna(gap)
    for table in matrix, matrix.rename_axis(None), matrix.add_prefix("Film "):
        with pytest.raises(ReadError, match="users-by-items matrix"):
            read(table.to_csv(header=header, index=index))


@pytest.mark.parametrize("sep", ["\t", ",", ";", "::"])
@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 1, 3, 2], [3, 0, 1, 2]])
def test_stray_quotation_marks_do_not_swallow_rows(sep, order, read):
    def text(*reviews):
        table = [("user", "item", "rating", "review"), *(("a", "b", "4", r) for r in reviews)]
        return "".join(sep.join(row[j] for j in order) + "\n" for row in table)

    with pytest.raises(ReadError, match=r"Line 3 opens a quotation.*up to line 5"):
        read(text("fine", '"Best ever', "dull", 'it is 12"'))
    review = "Good, long, odd, slow\n\nIn 1990, 1991, 1992, 1993, and since"
    assert read(text("fine", f'"{review}"'))["review"].tolist() == ["fine", review]


def test_limits_and_damage(read, monkeypatch):
    huge = CLEAN + BODY * 600_000
    for content, name, message in [
        (zipped({"a.csv": huge}), "a.zip", "200 times its size"),
        (zipped({"xl/sharedStrings.xml": huge}), "a.xlsx", "200 times its size"),
        (gzip.compress(huge.encode()), "a.gz", "200 times its size"),
        ("x" * 4_000_000, "a.csv", "line is longer"),
        ("user,item" + ",x" * 1000, "a.csv", "1,000 columns"),
        (gzip.compress(CLEAN.encode())[:-12], "a.gz", "cut short"),
        (CLEAN, "a.zip", "damaged"),
        (zipped({"a": ""}), "a.xlsx", "not a sound Excel workbook"),
        (CLEAN, "a.xls", "Save the table as"),
    ]:
        with pytest.raises(ReadError, match=message):
            read(content, name)
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    with pytest.raises(ReadError, match="more than the limit"):
        read(CLEAN)


@pytest.mark.parametrize(
    "option",
    [{"user": 0}, {"names": "ab"}, {"sep": r"\s+"}, {"decimal": ";"}, {"time_format": "days"}],
)
def test_a_bad_option_is_named(option, read):
    with pytest.raises((TypeError, ValueError), match=f"^{next(iter(option))} must be"):
        read(CLEAN, **option)


texts = st.text("ab07 ,;|:\t\"'é기#.-", min_size=1, max_size=6).map(str.strip).filter(bool)
ids = st.sampled_from(["007", "NA", "nan"]) | texts.map("x{}".format) | st.integers(0, 99).map(str)
# From 1979 on: milliseconds in 1976 look like 202003041500, and need time_format="ms".
records = st.tuples(ids, ids, st.integers(-20, 200), st.integers(3 * 10**8, 4 * 10**9))
TIME_FORMS = [
    str,
    lambda seconds: f"{seconds}250",
    lambda seconds: datetime.fromtimestamp(seconds, UTC).isoformat(),
    lambda seconds: datetime.fromtimestamp(seconds, UTC).strftime("%d %b %Y %I:%M:%S %p"),
]


@settings(max_examples=200)
@given(
    st.lists(records, min_size=1, max_size=12),
    st.sampled_from([",", ";", "\t", "|", " ", "::"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from(".,"),
    st.sampled_from(TIME_FORMS),
    st.permutations(range(4)),
    st.sampled_from(["", "\ufeff", "My export\n\n"]),
    st.sampled_from([100, files.BLOCK]),
)
def test_what_is_written_is_read_back(read, table, sep, end, mark, time_form, order, top, block):
    def line(cells):
        quote = (sep[0], '"')
        cells = [
            '"' + c.replace('"', '""') + '"' if any(q in c for q in quote) else c for c in cells
        ]
        return sep.join(cells[j] for j in order) + end

    written = [(u, i, str(r / 2).replace(".", mark), time_form(t)) for u, i, r, t in table]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK", block)
        found = read(top + "".join(map(line, [("UserID", "movie_id", "Score", "time"), *written])))
    users, items, halves, seconds = map(list, zip(*table))
    assert found["user"].astype(str).tolist() == users
    assert found["item"].astype(str).tolist() == items
    assert (2 * found["rating"]).tolist() == halves
    assert found["timestamp"].astype("int64").tolist() == seconds


@given(
    st.lists(st.tuples(st.integers(1, 99), st.integers(1, 99), st.integers(0, 9)), min_size=1),
    st.sampled_from([",", ", ", ";", "\t", "|", " ", "::"]),
)
def test_a_file_with_no_header_loses_no_row(read, table, sep):
    table = [*table, table[0]]  # were every user different, they might be row numbers
    found = read("".join(sep.join(map(str, row)) + "\n" for row in table))
    assert found.to_numpy().tolist() == [list(row) for row in table]


any_cell = st.sampled_from(["", "a", "1", " ", '"', '""', '"a,1"', '"a ""1"""', '"a', 'a"', '"a"1'])
any_line = st.builds(str.join, st.sampled_from([",", ", ", " "]), st.lists(any_cell, max_size=3))


@settings(max_examples=300)
@given(st.lists(any_line, min_size=1, max_size=4), st.sampled_from(", "))
def test_pandas_and_the_csv_module_split_alike(lines, sep):
    block = 5, "\n".join(lines) + "\n"
    fast = rows._plain_chunk(block, sep, 2, None)
    if fast is not None:
        (slow,) = rows.row_chunks(rows.split_rows(block, sep, iter(())), 2)
        assert fast.to_dict("index") == slow.to_dict("index")


@given(st.integers(0, 29), st.integers(40, 300))
def test_a_bad_cell_is_found_whatever_the_blocks(read, bad, block):
    text, notes = io.StringIO(), ["", "", "", "two\nlines", "", "", ""]
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["user", "item", "rating", "note"])
    for n in range(30):
        writer.writerow([n, n, "?" if n == bad else 3, notes[n % 7]])
    line = text.getvalue().partition("?")[0].count("\n") + 1
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ReadError, match=f"Line {line},"):
        patch.setattr(files, "BLOCK", block)
        read(text.getvalue())

"""Lesson 16 with its one line changed, on files quite unlike its sample."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
from helpers import simulate
from nbclient import NotebookClient

from fmlearn import resources
from fmlearn.teach import editions, own_file

HIT = r"$5 \a Day$ <b>new"  # bad as TeX and as HTML
ASK = """
from fmlearn.teach.sliders import explorers
picture = explorers["their_list"].render({{"user": {user!r}, "model": winner}})
print(picture.caption)
print(picture.html(""))
"""


def run_lesson(table, folder, user, edits=None):
    """All that the blank lesson prints for this table, and then its last box for one user."""
    table.to_excel(folder / "mine.xlsx", index=False)
    lesson = editions.student_edition(editions.read(resources.NOTEBOOKS / "16-your-own-data.ipynb"))
    for old, new in {"SAMPLE)  # change this line": '"mine.xlsx")', **(edits or {})}.items():
        (cell,) = (c for c in lesson.cells if c.cell_type == "code" and old in c.source)
        cell.source = cell.source.replace(old, new)
    lesson.cells.append(nbformat.v4.new_code_cell(ASK.format(user=user)))
    NotebookClient(lesson, timeout=600).execute(cwd=folder)
    outputs = [output for cell in lesson.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    return "".join(output.get("text", "") for output in outputs)


def clicks(most, n_users=300):
    """Each visitor has from one to `most` items, all from one of four shelves."""
    rng = np.random.default_rng(0)
    rows = [
        (f"v{user}", 8 * (user % 4) + item)
        for user in range(n_users)
        for item in rng.permutation(8)[: rng.integers(1, most + 1)]
    ]
    table = pd.DataFrame(rows, columns=["user", "item"])
    return table.assign(timestamp=pd.to_datetime(1_600_000_000 + 60 * table.index, unit="s"))


def test_ratings_with_a_new_hit_an_attribute_and_an_added_model(tmp_path):
    table = simulate().assign(rating=lambda t: 20 * t["rating"], item=lambda t: t["item"].map(str))
    hit = {"item": HIT, "rating": table["rating"].max(), "timestamp": pd.Timestamp("2020-01-01")}
    table = pd.concat([table, pd.DataFrame({"user": range(2, 61), **hit})])
    edits = {
        "is_sample else []": 'is_sample else ["Shelf"]',
        '{"MF": MF(), ': '{"Bayes": BayesianFM(4, n_sweeps=40, encoder=encoder), "MF": MF(), ',
        "import read_ratings,": "import BayesianFM, read_ratings,",
    }
    text = run_lesson(table.assign(Shelf="s" + table["item"].str[-1]), tmp_path, 1, edits)

    for phrase in ["1,559 rows of ratings", "latest pairs", "RMSE", "Verdict   better than"]:
        assert phrase in text
    tries = dict(re.findall(r"^(.+?) +validation loss .*best of (\d+)", text, re.M))
    assert tries == {"biases": "9", "biases + attributes": "9", "Bayes": "1", "MF": "9", "FM": "9"}
    assert f"first on the list: {HIT}" in text  # all its ratings were in the test set
    assert "&lt;b&gt;new" in text


def test_a_column_of_ones_with_one_to_three_clicks_a_visitor(tmp_path):
    text = run_lesson(clicks(most=3).assign(rating=1), tmp_path, "v7")
    assert "rows of clicks" in text and "NDCG" in text and "for popularity" in text
    shares = [int(share) for share in re.findall(r"(\d+)%", re.search("Users  .*", text)[0])]
    assert len(shares) == 3 and shares[1] > 0 and abs(sum(shares) - 100) <= 1


def test_counts_with_no_times_and_no_tastes_are_a_tie(tmp_path):
    table = simulate(n_ratings=700)[["user", "item"]]
    table["rating"] = np.random.default_rng(0).geometric(0.3, len(table))
    text = run_lesson(table, tmp_path, 60)
    for phrase in ["700 rows of counts", "random pairs", "NDCG", "a tie with the baseline"]:
        assert phrase in text


@pytest.mark.parametrize(
    ("shares", "kind"),
    [
        ({1: 6, 2: 11, 3: 27, 4: 34, 5: 22}, "ratings"),
        ({1: 35, 2: 10, 3: 10, 4: 15, 5: 30}, "ratings"),
        ({1: 6, 2: 11, 3: 27, 4: 34, 5: 21, 99: 1}, "ratings"),
        ({0: 80, 1: 20}, "ratings"),
        ({-1: 80, 1: 20}, "ratings"),
        ({1: 100}, "clicks"),
        ({1: 99, 2: 1}, "counts"),
        ({1: 70, 2: 20, 3: 7, 4: 2, 5: 1}, "counts"),
        ({0: 10, 12.5: 50, 60: 30, 400: 9, 9000: 1}, "counts"),
    ],
)
def test_the_kind_of_values(shares, kind):
    table = pd.DataFrame({"rating": np.repeat([*shares], [*shares.values()])})
    assert own_file.kind_of(table) == kind


def test_a_count_of_zero_is_no_row_but_a_rating_of_zero_is():
    table = pd.DataFrame({"user": 1, "item": [1, 2], "rating": [0, 3]})
    assert [len(own_file.as_kind(table, kind)) for kind in ("counts", "ratings")] == [1, 2]
    with pytest.raises(ValueError, match="got 'stars'"):
        own_file.as_kind(table, "stars")
    with pytest.raises(ValueError, match="Which column holds the counts"):
        own_file.as_kind(table[["user", "item"]], "counts")


@pytest.mark.parametrize(
    ("attributes", "message"),
    [(["genre"], "no attribute 'genre'. Did you mean 'Genres'"), ("rating", "are .'Genres'.")],
)
def test_an_attribute_that_the_file_lacks_is_named(attributes, message):
    with pytest.raises(ValueError, match=message):
        own_file.item_table(simulate().assign(Genres="Drama"), attributes)


@pytest.mark.parametrize("most", [2, 3])
@pytest.mark.parametrize("has_times", [True, False])
def test_a_thin_log_is_split_without_leaks(most, has_times):
    table = pd.concat([clicks(most)] * 2, ignore_index=True)
    table = table if has_times else table.drop(columns="timestamp")
    train, valid, test = own_file.split_thin(table)
    assert own_file.is_thin(table) and len(train) + len(valid) + len(test) == len(table)
    assert train.groupby("user")["item"].nunique().max() == most
    for held in valid, test:
        assert held["user"].nunique() > 30 and held["user"].isin(train["user"]).all()
        assert held.merge(train, on=["user", "item"]).empty
        if has_times:
            both = held.merge(train, on="user")
            assert (both["timestamp_x"] > both["timestamp_y"]).all()


def test_a_log_of_single_clicks_is_refused_with_the_cause():
    with pytest.raises(ValueError, match="Only 0 users have more than one item"):
        own_file.split_thin(clicks(most=1))


def test_ties_are_counted():
    told = own_file.shares(pd.Series([0.5, 0, 1e-15, -0.1, 0]))
    assert told == "better for 20% of users, the same for 60%, worse for 20%"

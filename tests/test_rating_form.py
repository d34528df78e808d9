import pandas as pd
import pytest

from fmlearn import resources
from fmlearn.teach import my_ratings, saved_ratings
from fmlearn.teach.rating_form import RatingForm
from fmlearn.teach.search import Search

TITLES = pd.Series({7: "Amélie (2001)", 3: "Alien (1979)", 5: "Aliens (1986)", 9: "<b>(500)</b>"})


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / my_ratings.FILE


def rate(form, row, stars):
    form.matches.children[row].children[0].value = stars


def test_search_ignores_case_accents_punctuation_and_word_order():
    others = pd.Series({1: "WALL·E (2008)", 2: "Schindler's List (1993)"})
    search = Search(pd.concat([TITLES, others]))
    for text, items in {
        "AMELIE": [7],
        "86 alien": [5],
        "(5": [9],
        "외계": [],
        "wall-e": [1],
        "wall e": [1],
        "schindlers list": [2],
        "Schindler’s": [2],
        "": [7, 3, 5, 9, 1, 2],
    }.items():
        assert search.find(text).tolist() == items


def test_rating_and_unrating_change_the_value_and_the_callers_dictionary():
    mine, seen = {7: 4.5}, []
    form = RatingForm(TITLES, mine)
    form.observe(lambda change: seen.append(change.new), "value")
    form.search.value = "500"
    stars, title = form.matches.children[0].children
    assert title.value == "&lt;b&gt;(500)&lt;/b&gt;"
    stars.value = 2
    form.rated.children[1].children[0].value = ""
    assert seen == [{7: 4.5, 9: 2}, {9: 2}] and mine == {9: 2}
    with pytest.raises(ValueError, match="no film with the id 1"):
        RatingForm(TITLES, {1: 5})


def test_a_film_in_both_lists_keeps_its_rows_and_they_agree():
    form = RatingForm(TITLES, {7: 4})
    found, rated = form.matches.children[0], form.rated.children[0]
    found.children[0].value = 2
    assert form.matches.children[0] is found and form.rated.children[0] is rated
    assert rated.children[0].value == 2 and form.value == {7: 2}


def test_clearing_empties_both_lists_in_one_change():
    mine, seen = {7: 4.5, 3: 1}, []
    form = RatingForm(TITLES, mine)
    form.observe(lambda change: seen.append(change.new), "value")
    form.clear.click()
    assert seen == [{}] and mine == {} and not form.rated.children
    assert {row.children[0].value for row in form.matches.children} == {""}
    assert RatingForm(TITLES, {7: 5}).value == {}  # the example does not come back
    form.clear.click()
    assert form.value == saved_ratings() == {7: 4.5, 3: 1}


def test_ratings_are_saved_as_they_are_made_and_outlive_the_example(file):
    form = RatingForm(TITLES, {7: 4})
    assert not file.exists() and saved_ratings() == {}
    rate(form, 1, 2)
    assert file.read_text("utf-8") == "item,rating,title\n7,4,Amélie (2001)\n3,2,Alien (1979)\n"
    assert RatingForm(TITLES, {5: 1}).value == saved_ratings() == {7: 4, 3: 2}


def test_no_form_loses_what_another_has_saved():
    one, other = RatingForm(TITLES, {}), RatingForm(TITLES[[3, 5]], {})
    rate(one, 0, 5)
    rate(other, 0, 1)
    rate(one, 2, 3)
    assert one.value == saved_ratings() == {7: 5, 3: 1, 5: 3} and other.value == {3: 1}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_a_file_saved_by_a_spreadsheet_is_read(encoding, file):
    file.write_bytes('item,rating,title\r\n7,4.5,"Amélie, Le"\r\n,,\r\n3,1,\r\n'.encode(encoding))
    assert saved_ratings() == {7: 4.5, 3: 1}


@pytest.mark.parametrize("text", ["", "item;rating\n7;4", "item,rating\n7,", "item,rating\n7,40"])
def test_a_damaged_file_is_named_and_never_overwritten(text, file):
    form = RatingForm(TITLES, {})
    file.write_text(text)
    with pytest.raises(ValueError, match=r"my-ratings\.csv must have"):
        RatingForm(TITLES, {})
    rate(form, 0, 5)
    assert file.read_text() == text and "not saved" in form.heading.value
    file.write_text("item,rating\n5,1")
    rate(form, 1, 2)
    assert saved_ratings() == {5: 1, 7: 5, 3: 2} and "not saved" not in form.heading.value


def test_the_solved_lessons_neither_read_nor_write_ratings(file, monkeypatch):
    monkeypatch.setattr(resources, "NOTEBOOKS", file.parent.resolve())
    file.write_text("item,rating\n5,1")
    form = RatingForm(TITLES, {7: 4})
    rate(form, 1, 2)
    assert form.value == {7: 4, 3: 2} and "not saved" in form.heading.value
    assert saved_ratings() == {} and file.read_text() == "item,rating\n5,1"

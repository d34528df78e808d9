import hashlib
import io
import pickle
import shutil
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace

import pandas as pd
import pytest

from fmlearn import load_movielens
from fmlearn.data import download
from fmlearn.data.movielens import GENRES_100K


def test_the_bundled_edition(bundled):
    assert list(bundled.ratings) == ["user", "item", "rating", "timestamp"]
    assert (len(bundled.ratings), len(bundled.users), len(bundled.items)) == (100_004, 671, 9066)
    assert bundled.ratings["timestamp"].dt.year.agg(["min", "max"]).tolist() == [1995, 2016]
    assert bundled.titles[[2571, 108548]].tolist() == ["The Matrix (1999)", "Film 108548"]
    with pytest.raises(ValueError, match="no published folds"):
        bundled.fold("u1")


def test_100k(ml100k, bundled):
    assert (len(ml100k.ratings), len(ml100k.users), len(ml100k.items)) == (100_000, 943, 1682)
    assert ml100k.ratings.dtypes.equals(bundled.ratings.dtypes)
    assert list(ml100k.items) == list(bundled.items)
    assert ml100k.titles[181] == "Return of the Jedi (1983)"
    assert [len(part) for part in ml100k.fold("u3")] == [80_000, 20_000]
    with pytest.raises(ValueError, match="The folds are"):
        ml100k.fold("u6")


def test_a_folder_without_the_data(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"u\.data"):
        load_movielens(tmp_path)


# Made-up rows in each edition's layout.
RATINGS = [(1, 10, 4, 978_300_760), (2, 20, 3, 978_302_109), (2, 30, 5, 978_301_968)]
FILMS = [
    (10, "Café, The (1995)", "Action|Comedy"),
    (20, '"Quoted" Tale: Part 2 (2001)', "Drama"),
    (30, "NA", "(no genres listed)"),
]


def lines(rows, sep, encoding="utf-8"):
    return "".join(sep.join(map(str, row)) + "\n" for row in rows).encode(encoding)


def as_csv(rows, names):
    return pd.DataFrame(rows, columns=names).to_csv(index=False, lineterminator="\r\n").encode()


def files_of(edition):
    if edition == "ml-100k":
        dates = ["14-Mar-1997", "4-Feb-2001", ""]  # the first is a re-release
        films = [
            (item, title, date, "", "", *(int(name in genres) for name in GENRES_100K))
            for (item, title, genres), date in zip(FILMS, dates)
        ]
        return {
            "u.data": lines(RATINGS, "\t"),
            "u1.base": lines(RATINGS[:2], "\t"),
            "u1.test": lines(RATINGS[2:], "\t"),
            "u.item": lines(films, "|", "latin-1"),
            "u.user": b"1|25|F|artist|02139\n2|56|M|writer|55117\n",
        }
    if edition == "ml-1m":
        return {
            "ratings.dat": lines(RATINGS, "::"),
            "movies.dat": lines(FILMS, "::", "latin-1"),
            "users.dat": b"1::F::25::2::02139\n2::M::56::20::55117\n",
        }
    if edition == "ml-10m":
        return {"ratings.dat": lines(RATINGS, "::"), "movies.dat": lines(FILMS, "::")}
    return {
        "ratings.csv": as_csv(RATINGS, ["userId", "movieId", "rating", "timestamp"]),
        "movies.csv": as_csv(FILMS, ["movieId", "title", "genres"]),
    }


def zipped(edition, **changes):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (files_of(edition) | changes).items():
            archive.writestr(f"{'ml-10M100K' if edition == 'ml-10m' else edition}/{name}", data)
    return content.getvalue()


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """A server on loopback in place of GroupLens, an empty cache and an empty working folder."""
    served = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if (content := served.get(self.path[1:])) is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(content) + served.get("missing bytes", 0)))
            self.end_headers()
            self.wfile.write(content)

    def publish(edition):
        served[f"{edition}.zip"] = content = zipped(edition)
        monkeypatch.setitem(download.SHA256, edition, hashlib.sha256(content).hexdigest())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(download, "SITE", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("FMLEARN_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        yield SimpleNamespace(served=served, publish=publish, cache=tmp_path / "cache")
        server.shutdown()


@pytest.mark.parametrize("edition", download.SHA256)
@pytest.mark.parametrize("way", ["name", "zip", "folder", "outer folder"])
def test_every_edition_gives_the_same_tables(edition, way, site, tmp_path, bundled):
    site.publish(edition)
    (tmp_path / "mine.zip").write_bytes(zipped(edition))
    shutil.unpack_archive("mine.zip", "outer")
    (folder,) = (tmp_path / "outer").iterdir()
    data = load_movielens({"name": edition, "zip": "mine.zip", "folder": folder}.get(way, "outer"))

    assert data.name == edition
    assert data.ratings.dtypes.equals(bundled.ratings.dtypes)
    assert data.ratings.astype("int64").to_numpy().tolist() == [list(row) for row in RATINGS]
    assert data.items.dtypes.equals(bundled.items.dtypes)
    assert data.titles[[10, 20]].tolist() == ["The Café (1995)", FILMS[1][1]]
    assert data.items["genres"].fillna("").tolist() == ["Action|Comedy", "Drama", ""]
    assert data.users.index.tolist() == [1, 2]
    if edition in ("ml-100k", "ml-1m"):
        first = {"age": 25, "gender": "F", "occupation": "artist", "zip": "02139"}
        assert list(data.users.loc[1].items()) == list(first.items())
    if edition == "ml-100k":
        assert [len(part) for part in pickle.loads(pickle.dumps(data)).fold("u1")] == [2, 1]


def test_a_second_load_needs_no_site_and_a_damaged_cache_is_fetched_again(site):
    site.publish("ml-1m")
    load_movielens("ml-1m")
    (site.cache / "ml-1m.zip").write_bytes(b"damaged")
    load_movielens("ml-1m")
    site.served.clear()
    assert len(load_movielens("ml-1m").ratings) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ml-1m.zip": None}, "(?s)offline.*path of the zip.*404"),
        ({"ml-1m.zip": b"<html>Sign in to the network</html>"}, "wrong checksum"),
        ({"missing bytes": 100}, "Could not download"),
    ],
)
def test_a_failed_download_says_what_to_do_and_leaves_nothing(change, message, site):
    site.publish("ml-1m")
    site.served.update(change)
    with pytest.raises(OSError, match=message):
        load_movielens("ml-1m")
    assert not list(site.cache.iterdir())


def test_an_interrupted_download_leaves_nothing(site, monkeypatch):
    def interrupted(*_, **__):
        yield b"PK"
        raise KeyboardInterrupt

    site.publish("ml-1m")
    monkeypatch.setattr("requests.Response.iter_content", interrupted)
    with pytest.raises(KeyboardInterrupt):
        load_movielens("ml-1m")
    assert not list(site.cache.iterdir())


def test_a_copy_nearby_needs_no_site(tmp_path, monkeypatch):
    (tmp_path / "ml-100k.zip").write_bytes(zipped("ml-100k"))
    shutil.unpack_archive("ml-100k.zip", "mine")
    (tmp_path / "workbook").mkdir()
    for folder in tmp_path, tmp_path / "workbook":
        monkeypatch.chdir(folder)
        for source in "ml-100k", "ml-100k.zip", "mine/ml-100k":
            assert len(load_movielens(source).fold("u1")[0]) == 2


@pytest.mark.parametrize("source", ["ml-100k", "elsewhere/ml-100k"])
def test_a_notebook_shows_the_advice_and_no_traceback(source, tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        load_movielens(source)
    (shown,) = caught.value._render_traceback_()
    assert source in shown and str(tmp_path) in shown


def test_a_title_may_go_on_after_its_year(tmp_path):
    films = lines([(10, "Tale III (1995) (V)", "Drama"), (20, "1984 (1956) ", "Drama")], "::")
    (tmp_path / "a.zip").write_bytes(zipped("ml-1m", **{"movies.dat": films}))
    items = load_movielens("a.zip").items
    assert items[["title", "year"]].to_numpy().tolist() == [["Tale III", 1995], ["1984", 1956]]


def test_an_unknown_name_lists_the_editions():
    with pytest.raises(FileNotFoundError, match="ml-100k, ml-1m"):
        load_movielens("ml-2m")


def test_a_copy_that_a_spreadsheet_has_saved_again(tmp_path):
    films = "\ufeffMy films\nTitle;Genres;Movie ID\nCafé, The (1995);Action|Comedy;10.0\n;;\n"
    ratings = "userId;movieId;rating;timestamp\n1.0;10.0;4,5;978300760\n"
    changes = {"movies.csv": films.encode(), "ratings.csv": ratings.encode()}
    (tmp_path / "a.ZIP").write_bytes(zipped("twice/ml-25m", **changes))
    data = load_movielens("a.ZIP")
    assert data.with_titles(data.ratings).iloc[0, :3].tolist() == [1, "The Café (1995)", 4.5]

    (tmp_path / "b.zip").write_bytes(zipped("ml-1m", **{"movies.dat": lines(FILMS, "::")}))
    assert load_movielens("b.zip", encoding="utf-8").titles[10] == "The Café (1995)"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("ratings.dat", b"1::10::4::978300760\n1::20", "ratings.dat: Line 2, column 'rating'"),
        ("ratings.dat", b"1::10::4\n", "no timestamp column"),
        ("ratings.dat", b"ann::10::4::978300760\n", "'ann' is not a whole number"),
        ("movies.dat", b"1::A::B\n1::C::D\n", "movies.dat: Line 2 repeats an id"),
        ("movies.dat", b"1::A\n", "should have 3 columns"),
        ("users.dat", b"1::F::old::2::02139\n", "users.dat: Line 1, column 'age'"),
        ("ratings.dat", b"0" * 30_000_000, "200 times its size"),
    ],
    ids=lambda value: str(value[:30]),
)
def test_a_faulty_file_is_named(name, content, message, tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped("ml-1m", **{name: content}))
    with pytest.raises(ValueError, match=message):
        load_movielens("a.zip")

"""The MovieLens ratings of GroupLens Research. data/README.md has their conditions of use."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fmlearn import resources
from fmlearn.data import download
from fmlearn.data.ratings import read_ratings
from fmlearn.data.reading import files, layout
from fmlearn.data.reading.cells import MISSING, Column, readings
from fmlearn.data.reading.files import File, ReadError
from fmlearn.data.reading.table import gather, open_table

COLUMNS = ["user", "item", "rating", "timestamp"]
FOLDS = ("u1", "u2", "u3", "u4", "u5", "ua", "ub")
GENRES_100K = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime"),
    *("Documentary", "Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery"),
    *("Romance", "Sci-Fi", "Thriller", "War", "Western"),
)
OCCUPATIONS_1M = (
    *("other", "academic/educator", "artist", "clerical/admin", "college/grad student"),
    *("customer service", "doctor/health care", "executive/managerial", "farmer", "homemaker"),
    *("K-12 student", "lawyer", "programmer", "retired", "sales/marketing", "scientist"),
    *("self-employed", "technician/engineer", "tradesman/craftsman", "unemployed", "writer"),
)
RATINGS_FILES = ("u.data", "ratings.dat", "ratings.csv")
NUMERIC = ("age", "job", *GENRES_100K)


@dataclass(frozen=True, eq=False)
class MovieLens:
    """One edition: `ratings` (user, item, rating, timestamp) and attribute tables indexed by id."""

    name: str
    ratings: pd.DataFrame = field(repr=False)
    items: pd.DataFrame = field(repr=False)
    users: pd.DataFrame = field(repr=False)
    path: Path | None = field(default=None, repr=False)

    def fold(self, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A published (train, test) division of MovieLens 100K: "u1" to "u5", "ua" or "ub"."""
        if self.name != "ml-100k" or self.path is None:
            raise ValueError(f"The {self.name} edition has no published folds. Use split().")
        if name not in FOLDS:
            raise ValueError(f"No fold is called {name!r}. The folds are {', '.join(FOLDS)}.")
        with _open(self.path) as found:
            base, test = (_ratings(found[f"{name}.{side}"]) for side in ("base", "test"))
        return base, test

    @property
    def titles(self) -> pd.Series:
        """Each film's title with its year, such as "The Matrix (1999)", indexed by id."""
        year = (" (" + self.items["year"].astype("string") + ")").fillna("")
        unnamed = "Film " + self.items.index.to_series().astype(str)
        return (self.items["title"].fillna(unnamed) + year).astype(str)

    def well_known(self, least: int = 30) -> pd.Index:
        """The ids of the films with at least that many ratings, the most rated first."""
        counts = self.ratings["item"].value_counts(sort=False)
        return counts[counts >= least].sort_values(ascending=False, kind="stable").index

    def with_titles(self, table: pd.DataFrame) -> pd.DataFrame:
        """A copy of the table with titles in place of the ids in its `item` column."""
        return table.assign(item=table["item"].map(self.titles)).rename(columns={"item": "title"})


def load_movielens(source: str | Path | None = None, encoding: str | None = None) -> MovieLens:
    """The bundled edition; or one by name, such as "ml-100k"; or one from its zip or folder.

    `encoding` is for files that were saved again in another encoding than GroupLens's.
    """
    if source is None:
        ratings = pd.read_csv(resources.DATA / "ratings.csv.gz")
        ratings = ratings.astype({"rating": float, "timestamp": "datetime64[s]"})
        items = pd.read_csv(resources.DATA / "items.csv.gz", index_col="item")
        return MovieLens("bundled", ratings, _tidy_items(items), _bare_users(ratings))
    path = _locate(source)
    with _open(path) as found:
        file, users = next(found[name] for name in RATINGS_FILES if name in found), None
        if "u.data" in found:
            name, items = "ml-100k", _items_100k(found["u.item"], encoding or "latin-1")
            columns = ["user", "age", "gender", "occupation", "zip"]
            users = _table(found["u.user"], columns, encoding or "utf-8")
        elif "users.dat" in found:
            name, items = "ml-1m", _films(found["movies.dat"], encoding or "latin-1")
            users = _users_1m(found["users.dat"], encoding or "utf-8")
        elif "ratings.dat" in found:
            name, items = "ml-10m", _films(found["movies.dat"], encoding or "utf-8")
        else:
            name = Path(str(file)).parent.name.removesuffix(".zip")
            items = _films(found["movies.csv"], encoding or "utf-8")
        ratings = _ratings(file, encoding or "utf-8")
    return MovieLens(name, ratings, items, _bare_users(ratings) if users is None else users, path)


def _locate(source: str | Path) -> Path:
    """A notebook runs in its own folder, which is often one below where JupyterLab was started."""
    is_edition = source in download.SHA256
    for folder in Path.cwd(), Path.cwd().parent:
        for name in [source, f"{source}.zip"] if is_edition else [source]:
            if (path := folder / Path(name).expanduser()).exists():
                return path.resolve()
    if is_edition:
        return download.fetch(str(source))
    raise download.NotFound(
        f"{source} is no file or folder (the working folder is {Path.cwd()}), and none of the "
        f"editions {', '.join(download.SHA256)}."
    )


class _Files(dict[str, File]):
    """A folder's files, by their names in lower case."""

    def __missing__(self, name: str) -> File:
        raise download.NotFound(f"This copy of MovieLens lacks its file {name}.")


@contextmanager
def _open(path: Path) -> Iterator[_Files]:
    """The files of the one edition in a zip or a folder, at most two folders down."""
    if path.is_file() and files.suffix(path) != ".zip":
        raise ValueError(f"{path} is not a zip or a folder. For a single file, use read_ratings.")
    with ExitStack() as stack:
        level: list[Any] = [path]
        if path.is_file():
            stack.enter_context(files.naming(path))
            level = [zipfile.Path(stack.enter_context(files.open_zip(path)))]
        for _ in range(3):  # Windows unzips ml-1m.zip to ml-1m/ml-1m
            listings = [_Files({p.name.lower(): p for p in each.iterdir()}) for each in level]
            editions = [listing for listing in listings if listing.keys() & RATINGS_FILES]
            if len(editions) > 1:
                raise ValueError(f"{path} holds several editions. Give the folder of one.")
            if editions:
                yield editions[0]
                return
            level = [p for each in listings for p in each.values() if p.is_dir()]
    raise download.NotFound(f"{path} is not MovieLens: it has none of {', '.join(RATINGS_FILES)}.")


def _ratings(file: File, encoding: str = "utf-8") -> pd.DataFrame:
    ratings = read_ratings(file, encoding=encoding)
    if absent := [name for name in COLUMNS if name not in ratings]:
        raise ReadError(f"{file.name} has no {absent[0]} column. read_ratings can read it alone.")
    with files.naming(file):
        for name in ("user", "item"):
            if ratings[name].dtype.kind != "i":
                ratings[name] = _whole(ratings[name], name)
    return ratings[COLUMNS]


def _whole(ids: Any, name: str) -> np.ndarray:
    """MovieLens's ids are numbers, so that 1.0 in one file is the 1 of another."""
    numbers = pd.to_numeric(np.asarray(ids), errors="coerce")
    if (odd := ~((np.abs(numbers) < 2**53) & (numbers == np.floor(numbers)))).any():
        raise ReadError(f"The {name} id {ids[odd.argmax()]!r} is not a whole number.")
    return numbers.astype(np.int64)


def _table(file: File, names: list[str], encoding: str) -> pd.DataFrame:
    """An attribute table indexed by its id, which is the first of `names`."""

    def unnamed(cells: list[str]) -> list[str]:
        if len(cells) != len(names):
            raise ReadError(f"It should have {len(names)} columns, but has {len(cells)}.")
        return names

    with (
        files.naming(file),
        open_table(file, {names[0]: None}, unnamed, encoding=encoding) as table,
    ):
        columns, _ = gather(table)
        ids = columns.pop(table.roles[names[0]])
        named = {layout.key(column.name): column for column in columns.values()}
        if absent := [name for name in names[1:] if layout.key(name) not in named]:
            raise ReadError(f"It has no {absent[0]} column.")
        ids.refuse(lambda text: not text.isascii(), "is no id. Should encoding= be given?")
        index = pd.Index(_whole(_values(ids, numeric=True), names[0]), name=names[0])
        if index.has_duplicates:
            raise ReadError(f"Line {ids.lines[index.duplicated().argmax()]} repeats an id.")
        values = {name: _values(named[layout.key(name)], name in NUMERIC) for name in names[1:]}
    return pd.DataFrame(values, index)


def _values(column: Column, numeric: bool) -> Any:
    if not numeric:
        return column.as_text()
    column.refuse(lambda text: text.lower() not in MISSING and not readings(text), "is no number.")
    return column.as_ids() if column.is_whole() else column.as_numbers(".")


def _bare_users(ratings: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(index=pd.Index(ratings["user"].unique(), name="user"))


def _users_1m(file: File, encoding: str) -> pd.DataFrame:
    users = _table(file, ["user", "gender", "age", "job", "zip"], encoding)
    users["occupation"] = users["job"].map(dict(enumerate(OCCUPATIONS_1M)))
    return users[["age", "gender", "occupation", "zip"]]


def _films(file: File, encoding: str) -> pd.DataFrame:
    raw = _table(file, ["item", "title", "genres"], encoding)
    return _tidy_items(_title_and_year(raw["title"]).assign(genres=raw["genres"]))


def _items_100k(file: File, encoding: str) -> pd.DataFrame:
    raw = _table(file, ["item", "title", "date", "video date", "url", *GENRES_100K], encoding)
    flags = raw[list(GENRES_100K[1:])] == 1
    genres = ["|".join(flags.columns[row]) or None for row in flags.to_numpy()]
    # The date column is not used: for many films it is a re-release's.
    return _tidy_items(_title_and_year(raw["title"]).assign(genres=genres))


def _title_and_year(titles: pd.Series) -> pd.DataFrame:
    """From "Heat (1995)". One title in 100K ends in "(1995) (V)", for video."""
    parts = titles.str.extract(r"(?s)^(?P<title>.*?)\s*(?:\((?P<year>\d{4})\)(?:\s\(V\))?)?$")
    return parts.assign(year=pd.to_numeric(parts["year"]))


def _tidy_items(items: pd.DataFrame) -> pd.DataFrame:
    return items.assign(
        title=items["title"].str.replace(r"^([^(]+),\s(The|An|A)( \(|$)", r"\2 \1\3", regex=True),
        year=items["year"].astype("Int64"),
        genres=items["genres"].mask(items["genres"] == "(no genres listed)"),
    )

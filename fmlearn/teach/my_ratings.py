"""The learner's own film ratings, kept in a plain file beside the lessons."""

from pathlib import Path

import pandas as pd

from fmlearn import resources
from fmlearn.teach.workbook import write_whole

FILE = "my-ratings.csv"


def ratings_file() -> Path | None:
    """None among the solved lessons, whose outputs must be the same for everybody."""
    folder = Path.cwd().resolve()
    return None if folder == resources.NOTEBOOKS else folder / FILE


def saved_ratings() -> dict[int, float]:
    """The stars that you gave in the rating form, as {film's id: stars}. Empty if you gave none."""
    return read(ratings_file()) or {}


def read(path: Path | None) -> dict[int, float] | None:
    """None if there is no file, which is not the same as a file of no ratings."""
    if path is None or not path.exists():
        return None
    try:
        # The titles are only for people to read, so it is no matter if a spreadsheet recoded them.
        table = pd.read_csv(path, usecols=["item", "rating"], dtype=str, encoding_errors="replace")
        rows = table.dropna(how="all").fillna("").itertuples()
        ratings = {int(row.item): float(row.rating) for row in rows}
        if wrong := [stars for stars in ratings.values() if not 0.5 <= stars <= 5]:
            raise ValueError(f"{wrong[0]:g} is not between 0.5 and 5 stars")
    except ValueError as error:
        raise ValueError(
            f"{path} must have the columns item and rating, with a number in each and commas"
            f" between them ({error}). Correct the file, or rename it to start again."
        ) from None
    return ratings


def write(path: Path, ratings: dict[int, float], titles: pd.Series) -> None:
    table = pd.DataFrame({"item": list(ratings), "rating": list(ratings.values())})
    # A spreadsheet would run a title that starts like a formula.
    names = titles.reindex(table["item"]).fillna("").str.replace(r"^([=+@-])", r"'\1", regex=True)
    text = table.assign(title=names.to_numpy()).to_csv(index=False, float_format="%g")
    write_whole(path, text.encode())

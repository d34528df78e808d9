"""What lesson 16 must work out about a learner's own table. docs/data.md states the rules."""

import difflib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fmlearn.data.split import split

KINDS = {
    "ratings": "ratings, which we predict",
    "counts": "counts, so we judge lists",
    "clicks": "clicks with no opinion, so we judge lists",
}
FEWEST_ITEMS = 4  # with fewer, a fifth for the test and a fifth of the rest leave none to validate
N_GROUPS, FEWEST_USERS = 4, 8  # a standard error needs two users in a group


def kind_of(table: pd.DataFrame) -> str:
    """Opinions fill their scale or lean high. Counts pile up at the bottom, with a tail above."""
    if "rating" not in table or table["rating"].nunique() == 1:
        return "clicks"
    values = table["rating"]
    if values.min() < 0 or set(values.unique()) == {0, 1}:  # thumbs up and down
        return "ratings"
    usual = values.clip(*values.quantile([0.02, 0.98]))  # a stray code of 99 is no tail
    piled_up = usual.max() == values.min() or usual.skew() > 0.5
    return "counts" if piled_up else "ratings"


def as_kind(table: pd.DataFrame, kind: str) -> pd.DataFrame:
    """The rows and columns that mean something. A count of 0 is no sign of interest."""
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {list(KINDS)}, got {kind!r}.")
    if kind == "clicks":
        return table.drop(columns="rating", errors="ignore")
    if "rating" not in table:
        raise ValueError(f"Which column holds the {kind}? Tell read_ratings, with rating=.")
    return table[table["rating"] > 0] if kind == "counts" else table


def item_table(table: pd.DataFrame, attributes: Sequence[str] | str) -> pd.DataFrame:
    """A row for each item, with its first value of each attribute."""
    names = [attributes] if isinstance(attributes, str) else list(attributes)
    spare = [name for name in table if name not in ("user", "item", "rating", "timestamp")]
    for name in names:
        if name not in spare:
            near = difflib.get_close_matches(str(name), spare, n=1)
            advice = f"Did you mean {near[0]!r}?" if near else f"The spare columns are {spare}."
            raise ValueError(f"The file has no attribute {name!r}. {advice}")
    return table[["item", *names]].groupby("item").first()


def is_thin(table: pd.DataFrame) -> bool:
    """Whether the typical user has too few items to give some to each of three sets."""
    return bool(table.groupby("user")["item"].nunique().median() < FEWEST_ITEMS)


def split_thin(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """(train, valid, test). Some users give their latest item to one set, and some to the other.

    Half of them give none, or no two items would be left together to learn from.
    """
    n_items = table.groupby("user")["item"].nunique()
    users = np.random.default_rng(0).permutation(n_items.index[n_items > 1])
    if len(users) < FEWEST_USERS:
        raise ValueError(
            f"Only {len(users)} users have more than one item, so no model can be tested on what "
            "they chose next. Until more come back, recommend the most popular items."
        )
    timed = table if "timestamp" in table else table.assign(timestamp=0)  # ties go by lot
    valid, test = (
        split(timed[timed["user"].isin(users[group::N_GROUPS])], test_size=0.3, by="time")[1].index
        for group in (0, 1)
    )
    return table.drop(valid).drop(test), table.loc[valid], table.loc[test]


def shares(gains: pd.Series) -> str:
    """How many users gain, tie and lose. Two lists that both miss are a tie."""
    signs = np.sign(gains.round(9))
    better, tied, worse = (np.mean(signs == sign) for sign in (1, 0, -1))
    return f"better for {better:.0%} of users, the same for {tied:.0%}, worse for {worse:.0%}"

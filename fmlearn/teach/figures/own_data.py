"""Figures for lesson 16, which must suit any table of ratings."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fmlearn.teach import plots


def portrait(ratings: pd.DataFrame) -> None:
    """Rows by user and by item, and the ratings' values if there are any."""
    alt = "How many rows each user and each item has, busiest first, and any ratings' values."
    axes = plots.panels(3 if "rating" in ratings else 2, height=2.7, alt=alt)
    for ax, side in zip(axes, ("user", "item")):
        counts = ratings[side].value_counts().to_numpy()
        ax.plot(np.arange(1, len(counts) + 1), counts)
        plots.log_scale(ax, "y")
        ax.set(xlabel=f"{side}s, busiest first", ylabel="rows", ylim=(0.8, None))
    if "rating" in ratings:
        counts = ratings["rating"].value_counts().sort_index()
        if 1 < len(counts) <= 25:
            axes[2].bar(counts.index, counts, 0.8 * np.diff(counts.index).min())
        else:
            axes[2].hist(ratings["rating"], 25)
        axes[2].set(xlabel="rating", ylabel="rows")


def gains(ax: Axes, gain: pd.Series) -> None:
    """How much better than the baseline a model serves each user."""
    reach = max(0.25, gain.abs().max())
    ax.hist(gain, np.linspace(-reach, reach, 41).tolist(), color=plots.SKY)
    ax.axvline(0, color=plots.GREY, linewidth=1, label="no gain")
    ax.axvline(gain.mean(), color=plots.RED, linestyle="--", label="mean")
    ax.set(xlabel="baseline's loss − model's loss", ylabel="users")
    ax.legend()


def paired(old: pd.Series, new: pd.Series, name: str) -> None:
    """Each user's loss under two models, and the differences."""
    alt = "Each user's two losses lie near the diagonal, and their differences spread around zero."
    left, right = plots.panels(2, alt=alt)
    left.axline((old.mean(), old.mean()), slope=1, color=plots.GREY, linewidth=1)
    left.scatter(old, new, s=9, alpha=0.6)
    left.set(xlabel="a user's loss with the baseline", ylabel=f"the same user's with {name}")
    gains(right, old - new)


def history(ax: Axes, rows: pd.DataFrame, n: int = 10) -> None:
    """One user's items, by their mean rating or count if there is one, or else by their rows."""
    has_values = "rating" in rows
    values = rows.groupby("item")["rating"].mean() if has_values else rows.groupby("item").size()
    best = values.nlargest(n)
    plots.ranked(ax, best.index, best, "rating or count" if has_values else "rows", digits=1)
    ax.set_title(f"Already has ({len(best)} of {len(values):,})")

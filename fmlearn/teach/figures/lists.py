"""Project 3: the learner's lists, measured and explained."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes

from fmlearn.teach import plots


def against_popularity(ax: Axes, curve: Mapping[int, float], level: float, xlabel: str) -> str:
    """The NDCG after some passes, over the level of popularity. Returns a caption."""
    ndcgs = pd.Series(curve)
    ax.plot(ndcgs, "o-", label="your model")
    ax.axhline(level, color=plots.GREY, linestyle="--", linewidth=1, label="popularity")
    ax.set(xlabel=xlabel, ylabel="validation NDCG at 10")
    plots.y_range(ax, 0.06, 0.18)
    ax.legend(loc="upper left", ncols=2)
    return f"NDCG {ndcgs.iloc[-1]:.3f}, which is {ndcgs.iloc[-1] / level:.1f} times popularity's"


def with_reasons(titles: Sequence[str], scores: Sequence[float], shares: pd.Series) -> None:
    """A list, and beside it the largest parts of its first score, by the title that gave each."""
    left, right = plots.panels(2)
    plots.ranked(left, titles, scores, "score", digits=3)
    left.set_title("For you")
    largest = shares.nlargest(len(titles))
    plots.ranked(right, largest.index, largest, "share of its score", digits=3)
    right.set_title(f"Why {plots.shorten(titles[0], 40)}?", parse_math=False)

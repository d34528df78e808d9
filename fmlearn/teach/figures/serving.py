"""Lesson 20: two towers, an index of clusters, a page's genres, and who gets shown."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.patches import Patch

from fmlearn.teach import plots

Points = Mapping[float, tuple[float, float]]  # two measures for each stop of a slider


def three_kinds(query: Sequence[str], item: Sequence[str]) -> None:
    """The pairs of features, coloured by whether they lie within a side or across the two."""
    ax, names = plots.panels(height=2.9), [*query, *item]
    kinds = {
        "within the query: changes no order": "#BBBBBB",
        "across: one dot product": plots.BLUE,
        "within the item: done overnight": plots.ORANGE,
    }
    rows, columns = np.indices((len(names), len(names)))
    kind = np.where(rows < columns, 1 * (rows >= len(query)) + (columns >= len(query)), np.nan)
    ax.pcolormesh(kind, cmap=ListedColormap([*kinds.values()]), edgecolor="white")
    ticks = np.arange(len(names)) + 0.5
    ax.set_xticks(ticks, names, rotation=45, ha="right")
    ax.set(yticks=ticks, yticklabels=names, ylim=(len(names), 0), aspect="equal")
    patches = [Patch(color=colour, label=name) for name, colour in kinds.items()]
    ax.legend(handles=patches, loc="center left", bbox_to_anchor=(1, 0.5))


def opened(ax: Axes, turn: np.ndarray, scores: np.ndarray, best: np.ndarray, n_probed: int) -> None:
    """Each film's score against its cluster's turn, with the probed clusters in blue."""
    place = turn + np.random.default_rng(0).uniform(0.7, 1.3, len(turn))  # spread out, to be seen
    for which, colour in [(turn >= n_probed, "#BBBBBB"), (turn < n_probed, plots.BLUE)]:
        ax.plot(place[which], scores[which], ".", markersize=2, color=colour)
    ax.plot(place[best], scores[best], "*", markersize=9, color=plots.RED)
    ax.axvline(n_probed + 0.5, color=plots.GREY, linestyle="--", linewidth=1)
    plots.log_scale(ax, "x")
    ax.set(xlabel="clusters, in the order of opening", ylabel="the film's score")


def recall_curves(ax: Axes, curves: Mapping[str, Points], name: str, n_probed: int) -> None:
    for label, points in curves.items():
        recall, work = zip(*points.values())
        ax.plot(work, recall, ".-", label=f"by {label}")
    _ring(ax, *curves[name][n_probed][::-1])
    plots.log_scale(ax, "x")
    ax.set(xlabel="vectors scored for one user", ylabel="recall of the top ten", ylim=(-0.05, 1.05))
    ax.set_xticks([200, 500, 1000, 2000, 5000])
    ax.legend(loc="lower right")


def genre_grid(ax: Axes, titles: pd.Series, genres: pd.Series) -> None:
    """A row for each film of a list, with a dark cell for each of its genres."""
    flags = genres.str.get_dummies()
    plots.matrix(ax, flags, limits=(0, 3))
    ax.set_ylim(len(flags) + 0.7, -0.5)  # a slider's margin alone is too narrow for the names
    for column, genre in enumerate(flags):
        ax.text(column, len(flags) - 0.3, genre, rotation=90, ha="center", va="top", fontsize=8.5)
    for row, title in enumerate(titles):
        place = {"transform": ax.get_yaxis_transform(), "va": "center", "fontsize": 9}
        ax.text(0.01, row, plots.shorten(title, 45), place, parse_math=False)


def frontier(ax: Axes, points: Points, theta: float) -> None:
    ax.plot(*zip(*points.values()), ".-")
    _ring(ax, *points[theta])
    ax.set(xlabel="diversity", ylabel="validation NDCG")
    plots.y_range(ax, 0, 0.16)


def _ring(ax: Axes, x: float, y: float) -> None:
    """Mark the slider's setting on a curve."""
    ax.plot(x, y, "o", markersize=12, markerfacecolor="none", color="black")


def concentration(picks: Mapping[str, np.ndarray], by_fame: np.ndarray) -> None:
    """The share of each set of picks that goes to the n most watched films."""
    ax = plots.panels()
    for (name, films), dashes in zip(picks.items(), ["-", "-.", ":", "--"]):
        counts = np.bincount(films.ravel(), minlength=len(by_fame))[by_fame]
        ax.plot(np.arange(len(counts)) + 1, counts.cumsum() / counts.sum(), dashes, label=name)
    plots.log_scale(ax, "x")
    ax.set(xlabel="the n most watched films", ylabel="their share of all the places")
    ax.legend()


def exposure(showings: Mapping[str, np.ndarray], chances: np.ndarray) -> None:
    """For each service, how often each film was shown on each day. The best film is at the top."""
    axes = plots.panels(len(showings), height=3)
    for ax, (name, days) in zip(axes, showings.items()):
        day = np.arange(len(days)) + 1
        ax.pcolormesh(day, 100 * chances, days.T, cmap="Blues", norm=PowerNorm(0.5, 0, 120))
        ax.set(title=name, xlabel="day")
    axes[0].set_ylabel("the film's true chance of a click, %")

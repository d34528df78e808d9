"""Figures for alternating least squares, cold start and lists (lessons 05 to 07)."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fmlearn.teach import plots
from fmlearn.teach.gains import Gain


def slices(loss: Callable[..., np.ndarray]) -> None:
    """The loss of one rating along the diagonal, and along p for some fixed values of q."""
    left, right = plots.panels(2, height=2.8)
    x = np.linspace(-3, 3, 200)
    left.plot(x, loss(x, x))
    left.set(xlabel="p and q together", ylabel="loss", title="Both move: two valleys")
    for q, dashes in zip((1.5, 3, -2), ("-", "--", ":")):
        right.plot(1.5 * x, loss(1.5 * x, q), dashes, label=f"q = {q}")
    right.set(xlabel="p", ylabel="loss", ylim=(-1, 20), title="q held still: a parabola")
    right.legend()


def staircase(loss: Callable[..., np.ndarray], path: list[tuple[float, float]]) -> None:
    """A path of (p, q) over the contours of a loss."""
    ax = plots.panels(height=3.6)
    p, q = np.meshgrid(*[np.linspace(0, 4.5, 150)] * 2)
    levels = sorted(loss(*point) for point in path[:6])
    ax.contour(p, q, loss(p, q), levels, colors=plots.GREY, linewidths=0.6)
    ax.plot(*np.transpose(path), "o-", color=plots.RED, markersize=3)
    ax.annotate("start", path[0], (0, 6), textcoords="offset points", ha="center")
    ax.set(xlabel="p", ylabel="q", aspect="equal")


def lines(ax: Axes, table: pd.DataFrame, xlabel: str, ylabel: str) -> None:
    """A line for each column. An index of texts is spaced evenly."""
    for (name, values), marker in zip(table.items(), "os^Dv"):
        ax.plot(table.index, values, label=name, marker=marker * (len(table) < 15), markersize=4)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    if table.shape[1] > 1:
        ax.legend()


def falling(ax: Axes, runs: dict[str, list[float]], xlabel: str, **more: Any) -> None:
    """The objective after each step of several runs, which may differ in length."""
    for (name, values), dashes in zip(runs.items(), ("-", "--", "-.")):
        ax.plot(range(1, len(values) + 1), values, dashes, label=name)
    ax.set(xlabel=xlabel, ylabel="objective", **more)
    ax.legend()


def years_and_days(ratings: pd.DataFrame, user: int) -> None:
    """The mean rating in each busy year, and one user's on each day with five ratings or more."""
    left, right = plots.panels(2, height=2.9)
    years = ratings.groupby(ratings["timestamp"].dt.year)["rating"]
    left.plot(years.mean()[years.size() > 100])
    left.set(xlabel="year", ylabel="mean rating of all users")
    left.locator_params(axis="x", integer=True, nbins=5)
    own = ratings[ratings["user"] == user]
    days = own.groupby(own["timestamp"].dt.floor("D"))["rating"]
    right.plot(days.mean()[days.size() >= 5], "o", markersize=4)
    right.set(xlabel="day", ylabel=f"mean rating of user {user}")


def gains(ax: Axes, groups: Mapping[str, Mapping[str, Gain]], xlabel: str) -> None:
    """A row for each name, with a dot for each group's gain and two standard errors either side."""
    for n, (group, marker) in enumerate(zip(groups, "os")):
        sizes, errors = np.transpose(list(groups[group].values()))
        rows = np.arange(len(sizes)) + 0.36 * (n - (len(groups) - 1) / 2)
        ax.errorbar(sizes, rows, xerr=2 * errors, fmt=marker, markersize=4, label=group)
        for row, gain in zip(rows, groups[group].values()):
            end = max(gain.size + 2 * gain.error, 0)
            ax.annotate(str(gain), (end, row), (5, -3), textcoords="offset points", size=8)
    ax.axvline(0, color=plots.GREY, linewidth=1)
    ax.set_yticks(range(len(rows)), list(groups[group]))
    low, high = ax.get_xlim()
    ax.set(xlabel=xlabel, xlim=(low, high + (high - low) / 3), ylim=(len(rows) - 0.5, -0.5))
    if len(groups) > 1:
        ax.legend(loc="upper right")


def concentration(ax: Axes, films: Mapping[str, pd.Series], audience: pd.Series) -> None:
    """For each series of films, how much of it the most popular films of `audience` make up."""
    for (name, items), dashes in zip(films.items(), ("-", "--", "-.", ":")):
        shares = items.value_counts(normalize=True).reindex(audience.index, fill_value=0)
        ax.plot(np.arange(len(shares)) + 1, 100 * shares.cumsum(), dashes, label=name)
    plots.log_scale(ax, "x")
    ax.set(xlabel="the most popular films: how many", ylabel="their share (%)")
    ax.legend(loc="upper left")


def side_by_side(ax: Axes, table: pd.DataFrame) -> None:
    """Two recommenders' measures as pairs of bars, on a scale that stays put."""
    for (name, values), shift, colour in zip(table.items(), (-0.2, 0.2), (plots.GREY, plots.BLUE)):
        ax.bar(np.arange(len(table)) + shift, values, 0.4, label=name, color=colour)
    ax.set_xticks(range(len(table)), table.index)
    ax.set(ylabel="on lists of ten", ylim=(0, max(0.2, table.max(axis=None))))
    ax.legend(loc="upper left", ncols=2)

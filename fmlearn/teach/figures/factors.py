"""Lessons 02 and 04: users and films in one space, and searches over settings."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from fmlearn.teach import plots

N_MAPPED = 200  # films


def space(ax: Axes, films: Sequence[str], Q: np.ndarray, p: np.ndarray) -> None:
    """Films as points and a user as an arrow, with lines of equal predicted rating."""
    low, high = -1.3, 3.1
    if np.any(p):
        x, y = np.meshgrid([low, high], [low, high])
        lines = ax.contour(x, y, p[0] * x + p[1] * y, range(-12, 13), colors="#D5D5D5")
        lines.set(linewidth=0.8, linestyle="-")
    ax.plot(*Q.T, "o")
    for film, q in zip(films, Q):
        side = -1 if q[0] == Q[:, 0].min() else 1  # the leftmost film is labelled on its left
        place: dict[str, Any] = {
            "textcoords": "offset points",
            "ha": "left" if side > 0 else "right",
        }
        ax.annotate(film, q, (5 * side, 4), **place)
    arrow: dict[str, Any] = {"arrowstyle": "-|>", "color": plots.RED, "linewidth": 2}
    ax.annotate("", tuple(p), (0, 0), arrowprops=arrow)
    ax.set(xlim=(low, high), ylim=(low, high), xlabel="action", ylabel="romance", aspect="equal")


def stars(ax: Axes, table: np.ndarray, title: str) -> None:
    """A table of ratings, users by films."""
    plots.matrix(ax, table, f"{title} (dark is 5 stars)", limits=(0, 5))
    ax.set(xlabel="films", ylabel="users")


def by_rank(ax: Axes, errors: pd.DataFrame, baselines: dict[str, float]) -> None:
    """Validation RMSE against k: a line for each method, and a level for each baseline."""
    for name, values in errors.items():
        ax.plot(errors.index, values, "o-", label=name)
    for (name, level), dashes in zip(baselines.items(), ["--", ":"]):
        ax.axhline(level, color=plots.GREY, linestyle=dashes, linewidth=1, label=name)
    plots.log_scale(ax, "x")
    plots.y_range(ax, 0.8, 1.15)
    ax.set(xlabel="k", ylabel="validation RMSE", xticks=errors.index)
    ax.legend(fontsize=8.5, loc="upper left")


def search(errors: pd.DataFrame) -> None:
    """Validation RMSE for each k (rows) and λ (columns)."""
    ax = plots.panels(height=2.9)
    title = "Validation RMSE (lighter is better)"
    limits = errors.min().min(), errors.max().max()
    plots.matrix(ax, errors, title, list(errors.index), list(errors.columns), limits, digits=3)
    ax.set(xlabel="penalty λ", ylabel="factors k")


def film_map(ax: Axes, titles: Sequence[str], places: np.ndarray, epoch: int, chosen: int) -> None:
    """The most rated films after an epoch, and the chosen one's trail up to then.

    `places` has two coordinates for each epoch and film, with the most rated film first.
    """
    # An SVD's signs are arbitrary: fix them, so that the map faces the same way on any machine.
    last = places[-1, :N_MAPPED]
    places = places * -np.sign(last[np.abs(last).argmax(axis=0), [0, 1]])
    now, trail = places[epoch - 1], places[:epoch, chosen]
    ever = np.vstack([last, places[:, chosen]])
    margin = np.ptp(ever, axis=0) * (0.17, 0.06)
    low, high = ever.min(axis=0) - margin, ever.max(axis=0) + margin
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.set(xlabel="first direction", ylabel="second direction")
    ax.plot(*now[:N_MAPPED].T, ".", color=plots.SKY, alpha=0.4)
    ax.plot(*trail.T, "o-", color=plots.RED, markevery=[-1])

    outermost_first = np.argsort(-np.linalg.norm(last / last.std(axis=0), axis=1))
    labels = _with_room(ax, {n: _short(titles[n]) for n in [chosen, *outermost_first]}, now)
    for n, label in labels.items():
        style: dict[str, Any] = {"color": plots.RED, "weight": "bold"} if n == chosen else {}
        x, y = now[n] + (0, margin[1] / 4)
        ax.text(x, y, label, size=8.5, ha="center", parse_math=False, **style)
    ax.plot(*now[[n for n in labels if n != chosen]].T, ".", color=plots.BLUE)


def _short(title: str) -> str:
    title = title.split(" (")[0]
    return title if len(title) <= 26 else plots.shorten(re.split(": | - ", title)[-1], 26)


def _with_room(ax: Axes, labels: dict[int, str], points: np.ndarray) -> dict[int, str]:
    """The labels that do not run into an earlier one. Measuring each would slow the animation."""
    pixels, kept, taken = ax.transData.transform(points), {}, list[Bbox]()
    for n, label in labels.items():
        (x, y), half = pixels[n], 3.4 * len(label) + 6
        box = Bbox.from_extents(x - half, y - 5, x + half, y + 18)
        if not box.count_overlaps(taken):
            taken.append(box)
            kept[n] = label
    return kept

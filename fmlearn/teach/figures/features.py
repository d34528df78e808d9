"""Lessons 08 and 10: feature vectors block by block, and the weights of their pairs."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from fmlearn.teach import plots


def blocks(X: np.ndarray, names: Sequence[str], groups: Sequence[str], rows: Sequence[str]) -> None:
    """A small feature matrix with its non-zeros written in and a heading over each block."""
    ax = plots.panels(height=3.4)
    ax.figure.set_figwidth(9)
    labels = [name.split("=")[-1] for name in names]
    plots.matrix(ax, X != 0, "", rows, labels, limits=(0, 3))
    ax.set_xticks(range(len(labels)), labels, rotation=50, ha="right", rotation_mode="anchor")
    for row, column in zip(*np.nonzero(X)):
        ax.text(column, row, f"{X[row, column]:.2g}", ha="center", va="center", size=8.5)
    start = -0.5
    for group, members in itertools.groupby(groups):
        size = len(list(members))
        ax.text(start + size / 2, -0.7, group, ha="center", weight="bold", size=9)
        ax.axvline(start, color=plots.GREY, linewidth=1)
        start += size


def pair_weights(
    ax: Axes, W: np.ndarray, shown: np.ndarray, title: str, numbered: bool = False
) -> None:
    """The weights of the pairs that `shown` marks, and if `numbered` their values and features."""
    features = range(1, len(W) + 1) if numbered else None
    plots.matrix(ax, np.where(shown, W, np.nan), title, features, features, limits=(-3, 3))
    if numbered:
        for j, j2 in np.argwhere(shown):
            colour = "white" if abs(W[j, j2]) > 2 else "black"
            ax.text(j2, j, f"{W[j, j2]:z.1f}", ha="center", va="center", color=colour)
    ax.set(xlabel="feature j′", ylabel="feature j")


def taken_apart(
    left: Axes, right: Axes, names: Sequence[str], w0: float, alone: np.ndarray, pairs: np.ndarray
) -> None:
    """One prediction: a table of its terms, and a staircase that adds them up from w0.

    `alone` holds each active feature's w_j x_j, and `pairs` the pairs' terms, above its diagonal.
    The first two features are the user and the film.
    """
    upper = np.triu(np.ones(pairs.shape, bool))
    terms = np.where(upper, pairs + np.diag(alone), np.nan)
    names = [plots.shorten(name, 14) for name in names]
    plots.matrix(left, terms, "Each feature alone (boxed), and each pair", names, limits=(-1, 1))
    left.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
    for j, j2 in np.argwhere(upper):
        colour = "white" if abs(terms[j, j2]) > 0.6 else "black"
        left.text(j2, j, f"{terms[j, j2]:+z.2f}", ha="center", va="center", color=colour, size=8)
    for j in range(len(names)):
        left.add_patch(Rectangle((j - 0.5, j - 0.5), 1, 1, fill=False, clip_on=False))

    steps = {
        "user alone": alone[0],
        "film alone": alone[1],
        "attributes alone": alone[2:].sum(),
        "user × film": pairs[0, 1],
        "user × attributes": pairs[0, 2:].sum(),
        "all other pairs": pairs[1:].sum(),
    }
    sizes = np.array([*steps.values()])
    ends = w0 + sizes.cumsum()
    colours = np.where(sizes > 0, plots.BLUE, plots.RED).tolist()
    right.barh(range(len(steps)), sizes, left=ends - sizes, color=colours, height=0.6)
    place = {"transform": right.get_yaxis_transform(), "va": "center", "size": 9}
    for row, (name, size) in enumerate(steps.items()):
        right.text(0, row, f"{name}: {size:+z.2f}", place)
    right.vlines(ends, np.arange(len(ends)), np.arange(len(ends)) + 1, plots.GREY, linewidth=0.8)
    right.set(title=f"From w₀ = {w0:.2f} to ŷ = {ends[-1]:.2f}", xlabel="stars", yticks=[])
    low, high = min(w0, *ends) - 0.05, max(w0, *ends) + 0.05
    right.set(xlim=(low - 0.9 * (high - low), high), ylim=(len(steps) - 0.4, -0.6))
    right.spines["left"].set_visible(False)

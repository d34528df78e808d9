"""Lessons 08 and 10: feature vectors block by block, and the weights of their pairs."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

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

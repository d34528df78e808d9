"""Lesson 18: tables of votes between films, and the share that a model keeps of each pattern."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from fmlearn.teach import plots
from fmlearn.teach.gains import mean_gain


def two_tables(labels: Sequence[str], tables: Mapping[str, np.ndarray]) -> None:
    """Films-by-films tables without their diagonals, each on its own colour scale."""
    for ax, (title, table) in zip(plots.panels(2, height=3.8), tables.items()):
        plots.matrix(ax, np.where(np.eye(len(table)), np.nan, table), title, labels, labels)
        ax.tick_params(axis="x", labelrotation=90)
        ax.figure.colorbar(ax.images[0], label="the row's vote for the column")


def shares_kept(ax: Axes, s: np.ndarray, reg: float, rank: int) -> None:
    """s² / (s² + λ) for the singular values up to `rank`, and zero beyond."""
    place = np.arange(1, len(s) + 1)
    ax.plot(place, s**2 / (s**2 + reg) * (place <= rank), drawstyle="steps-mid")
    plots.log_scale(ax, "x")
    ax.set(xlabel="pattern, strongest first", ylabel="share kept", ylim=(-0.03, 1.03))


def behind(leader: str, scores: Mapping[str, ArrayLike]) -> None:
    """Each model's mean gap to the leader, from its users' scores, with two standard errors."""
    ax = plots.panels(height=2.6)
    gaps = {name: mean_gain(scores[leader], own) for name, own in scores.items() if name != leader}
    for name, gap in gaps.items():
        ax.errorbar(gap.size, name, xerr=2 * gap.error, fmt="o", color=plots.BLUE, capsize=3)
        ax.annotate(str(gap), (gap.size, name), (0, 6), textcoords="offset points", ha="center")
    ax.axvline(0, color=plots.GREY, linestyle="--", linewidth=1)
    ax.set(xlabel=f"validation NDCG, less that of {leader}", ylim=(-0.5, len(gaps) - 0.3))

"""Lesson 11: losses against the margin, and scores against what happened."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import expit

from fmlearn.teach import plots


def losses_and_pulls(losses: dict[str, tuple[Callable[..., Any], Callable[..., Any]]]) -> None:
    """Each loss and its pull for the label +1, so that the score is the margin."""
    margins = np.linspace(-3, 3, 601)
    for part, (ax, label) in enumerate(zip(plots.panels(2, height=3), ["loss", "pull"])):
        for name, functions in losses.items():
            ax.plot(margins, [functions[part](1, margin) for margin in margins], label=name)
        ax.axvspan(-3, 0, color=plots.GREY, alpha=0.18, linewidth=0)
        ax.axhline(0, color=plots.GREY, linewidth=0.6)
        ax.set(xlabel="margin y·ŷ (shaded: the wrong side)", ylabel=label, xlim=(-3, 3))
        ax.set_ylim(*[(-0.2, 4), (-1.5, 2.5)][part])
    ax.legend()


def calibration(ax: Axes, scores: np.ndarray, liked: Any) -> None:
    """Rows in twelve equal groups by score: each group's share of likes, beside the sigmoid."""
    rows = pd.DataFrame({"score": scores, "liked": np.asarray(liked)}).sort_values("score")
    groups = rows.groupby(np.arange(len(rows)) * 12 // len(rows)).mean()
    reach = max(3.5, 1.1 * groups["score"].abs().max())
    grid = np.linspace(-reach, reach, 200)
    ax.plot(grid, expit(grid), "--", color=plots.GREY, linewidth=1, label="σ(ŷ)")
    ax.plot(groups["score"], groups["liked"], "o", color=plots.GREEN, label="validation rows")
    ax.set(xlabel="score ŷ", ylabel="share that were liked", ylim=(0, 1))
    ax.legend(loc="upper left")

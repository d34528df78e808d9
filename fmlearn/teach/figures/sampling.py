"""Project 4: the learner's sampler, and what it has learnt about the groups."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fmlearn.teach import plots


def against_sgd(ax: Axes, errors: Sequence[float], burn_in: int, level: float) -> str:
    """The error of the vote after each sweep past the burn-in. Returns a caption."""
    ax.plot(burn_in + 1 + np.arange(len(errors)), errors, label="your average so far")
    ax.axhline(level, color=plots.GREY, linestyle="--", linewidth=1, label="the FM by SGD")
    ax.set(xlabel="sweep", ylabel="validation RMSE")
    plots.y_range(ax, 0.82, 0.9)
    ax.legend(loc="upper right")
    return f"validation RMSE {errors[-1]:.3f} after {burn_in + len(errors)} sweeps"


def spreads(theta: np.ndarray, groups: np.ndarray, names: Sequence[str]) -> None:
    """For each group, the standard deviation of its weights, and that of its factors."""
    variances = pd.DataFrame(theta).groupby(groups).var()
    kinds = {"weights": variances[0], "factors": variances.iloc[:, 1:].mean(axis=1)}
    for ax, (kind, variance) in zip(plots.panels(2, height=2.4), kinds.items()):
        plots.ranked(ax, names, np.sqrt(variance), f"standard deviation of the {kind}")

"""Lessons 15 and 17: beliefs as curves and clouds, and models side by side."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fmlearn.teach import plots


def beliefs(grid: np.ndarray, curves: Mapping[str, np.ndarray], xlabel: str) -> None:
    """Densities on one grid, each scaled to an area of 1."""
    ax = plots.panels(height=2.7)
    for (name, curve), dashes in zip(curves.items(), [":", "--", "-"]):
        ax.plot(grid, curve / np.trapezoid(curve, grid), dashes, label=name)
    ax.set(xlabel=xlabel, ylabel="density", xlim=(-2.5, 4))
    ax.legend()


def cloud(grid: np.ndarray, density: np.ndarray, paths: Mapping[str, np.ndarray]) -> None:
    """For each path of (p, q), its points over the contours of the posterior."""
    for ax, (name, path) in zip(plots.panels(len(paths), height=3.6), paths.items()):
        ax.contour(grid, grid, density, levels=5, colors=plots.GREY, linewidths=0.6)
        ax.plot(*path[:1500].T, ".", color=plots.SKY, markersize=3)
        corners = np.column_stack([path[:8, 0].repeat(2)[1:], path[:8, 1].repeat(2)[:-1]])
        ax.plot(*corners.T, color=plots.RED, linewidth=1.2, label="the first sweeps")
        ax.plot(*path.mean(axis=0), "X", color="black", markersize=9, label="the mean point")
        ax.set(title=name, xlabel="p", ylabel="q", xlim=(-5, 5), ylim=(-5, 5), aspect="equal")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))


def averaging(ax: Axes, curves: pd.DataFrame, level: float, last: int) -> None:
    """Validation errors by sweep, with a dashed line for matrix factorization."""
    ax.clear()
    for name, errors in curves.items():
        ax.plot(errors, label=name)
    ax.axhline(level, color=plots.GREY, linestyle="--", linewidth=1, label="MF by SGD")
    ax.set(xlabel="sweep", ylabel="validation RMSE", xlim=(0, last))
    plots.y_range(ax, 0.86, 1.1)
    ax.legend(loc="upper left", ncols=3)


def ladder(results: pd.DataFrame) -> None:
    """Each model's error against its training time, numbered, with a key in order of error."""
    ax, key = plots.panels(2, height=4.4)
    ax.get_gridspec().set_width_ratios([4, 3])
    for n, (name, (seconds, error)) in enumerate(results.sort_values("RMSE")[::-1].iterrows()):
        colour = plots.ORANGE if "Bayes" in str(name) else plots.SKY
        disc = {"boxstyle": "circle,pad=0.2", "color": colour, "alpha": 0.8}
        ax.plot(seconds, error)
        ax.text(seconds, error, f"{n + 1}", ha="center", va="center", size=7.5, bbox=disc)
        place = 1 - (n + 0.5) / len(results)
        key.text(0.08, place, f"{n + 1}", ha="center", va="center", size=7.5, bbox=disc)
        key.text(0.14, place, f"{error:.3f}   {name}", va="center", parse_math=False)
    plots.log_scale(ax, "x")
    floor = results["RMSE"].min() - 0.03  # a log scale above this spreads out the best models
    ax.set_yscale(
        "function",
        functions=(lambda e: np.log(np.maximum(e - floor, 1e-9)), lambda y: np.exp(y) + floor),
    )
    ax.margins(0.08)
    ax.set_yticks([0.82, 0.84, 0.86, 0.88, 0.9, 0.95, 1, 1.05])
    ax.set(xlabel="seconds to train", ylabel="test RMSE")
    key.set_axis_off()


def league(ours: Mapping[str, float], others: Mapping[str, float]) -> None:
    """Errors in one ranking: dots for ours, diamonds for the published."""
    ranking = pd.Series({**ours, **others}).sort_values()
    ax = plots.panels(height=0.27 * len(ranking) + 0.7)
    kinds = {"measured here": (ours, "o", plots.BLUE), "published": (others, "D", plots.ORANGE)}
    for label, (errors, marker, colour) in kinds.items():
        rows = ranking.index.get_indexer(list(errors))
        ax.plot(list(errors.values()), rows, marker, color=colour, label=label)
    for row, error in enumerate(ranking):
        ax.annotate(f"{error:.3f}", (error, row), (7, -3), textcoords="offset points", size=8.5)
    ax.set_yticks(range(len(ranking)), ranking.index, parse_math=False)
    ax.margins(x=0.12)
    ax.grid(axis="y", color="#EEEEEE")
    ax.set_xlabel("test RMSE on fold u1")
    ax.legend(loc="lower right")

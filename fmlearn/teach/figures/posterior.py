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
    for name, errors in curves.items():
        ax.plot(errors, label=name)
    ax.axhline(level, color=plots.GREY, linestyle="--", linewidth=1, label="MF by SGD")
    ax.set(xlabel="sweep", ylabel="validation RMSE", xlim=(0, last))
    plots.y_range(ax, 0.86, 1.1)
    ax.legend(loc="upper left", ncols=3)


def traces(table: pd.DataFrame, settled: int) -> None:
    """A panel for each column, by sweep, with a band over its range after the sweep `settled`."""
    for ax, (name, values) in zip(plots.panels(table.shape[1], height=2.7), table.items()):
        ax.axhspan(*values.loc[settled + 1 :].agg(["min", "max"]), color=plots.SKY, alpha=0.25)
        ax.plot(values, linewidth=1)
        ax.set(xlabel="sweep", ylabel=name)


def votes(draws: Mapping[str, np.ndarray]) -> None:
    """For each prediction, a histogram of what the draws say."""
    ax = plots.panels(height=2.7)
    edges = np.histogram_bin_edges(np.concatenate([*draws.values()]), 20).tolist()
    for (name, values), hatch in zip(draws.items(), ("", "//")):
        ax.hist(values, edges, alpha=0.55, hatch=hatch, label=name)
    ax.set(xlabel="predicted stars", ylabel="draws")
    ax.margins(y=0.3)
    ax.legend(loc="upper left")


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

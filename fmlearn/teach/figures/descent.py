"""Lesson 03: one step, the loss surface, and the error of finite differences."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fmlearn.teach import plots

EDGE, FARTHEST = 3.6, 7.0  # the map grows from the one to the other, to hold a path


def moves(ax: Axes, before: Sequence[np.ndarray], after: Sequence[np.ndarray]) -> None:
    """A user's vector and a film's, faint before a step and solid after it."""
    sides = [("user", "e·q", plots.BLUE, plots.ORANGE), ("film", "e·p", plots.ORANGE, plots.BLUE)]
    for old, new, (name, move, colour, other_colour) in zip(before, after, sides):
        _arrow(ax, old, color=colour, alpha=0.3, linewidth=2)
        _arrow(ax, new, color=colour, linewidth=2)
        ax.plot(
            *np.transpose([old, new]), ":", color=other_colour, label=f"{name}'s move, γ·{move}"
        )
        ax.annotate(name, tuple(new), (4, 4), textcoords="offset points")
    ax.set(xlim=(-0.3, 4.4), ylim=(-0.4, 2.5), xlabel="factor 1", ylabel="factor 2", aspect="equal")
    ax.set_title("Before the step (faint) and after it")
    ax.legend(loc="upper right")


def _arrow(ax: Axes, tip: np.ndarray, **style: object) -> None:
    shape = {"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", tuple(tip), (0, 0), arrowprops=shape | style)


def surface(ax: Axes, r: float, reg: float, path: np.ndarray) -> None:
    """Contours of one rating's loss for k = 1, and a path of (p, q) points across them."""
    reach = np.maximum.accumulate(np.abs(path).max(axis=1))
    is_lost, path = reach[-1] > FARTHEST, path[reach <= FARTHEST]
    edge = EDGE if reach[-1] < EDGE else FARTHEST
    p, q = np.meshgrid(*[np.linspace(-edge, edge, 90)] * 2)
    loss = (r - p * q) ** 2 / 2 + reg * (p**2 + q**2) / 2
    levels = [0, 0.05, 0.5, 2, 5, 8, 15, 30, 70, 10_000]
    shades = [str(grey) for grey in np.linspace(1, 0.5, len(levels) - 1)]
    ax.contourf(p, q, loss - loss.min(), levels, colors=shades)
    ax.plot(*path.T, marker=".", color=plots.BLUE, linewidth=1)
    ax.plot(*path[0], "o", color=plots.ORANGE, label="start")
    ax.plot(*path[-1], "X", color=plots.RED, label="leaves the map" if is_lost else "end")
    ax.set(xlim=(-edge, edge), ylim=(-edge, edge), xlabel="p", ylabel="q")
    ax.set_title("The loss (white is lowest)")
    ax.legend(loc="lower right", frameon=True)


def losses(ax: Axes, values: Sequence[float]) -> None:
    """The loss after each step, on a log scale."""
    ax.plot(values, marker=".")
    plots.log_scale(ax, "y")
    plots.y_range(ax, 1e-4, 1e4)
    ax.set(xlabel="step", ylabel="loss", xlim=(-1, 61), title="The loss along the path")


def errors_by_epoch(ax: Axes, curve: pd.DataFrame, mean_rmse: float) -> None:
    """Learning curves on a log scale, which has room for both their start and their end."""
    plots.log_scale(ax, "y")
    ax.set_yticks([0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 4])
    plots.learning_curve(ax, curve, {"always the mean": mean_rmse}, (0.5, 4), "RMSE (log scale)")


def difference_errors(steps: np.ndarray, errors: dict[str, np.ndarray]) -> None:
    """The error of each kind of finite difference against its step h."""
    ax = plots.panels()
    for name, error in errors.items():
        ax.plot(steps, np.maximum(error, 1e-13), marker=".", label=name)
    plots.log_scale(ax, "xy")
    ax.text(0.2, 0.9, "round-off dominates", transform=ax.transAxes, color=plots.GREY)
    ax.text(0.66, 0.9, "curvature dominates", transform=ax.transAxes, color=plots.GREY)
    ax.set(xlabel="step h", ylabel="error in the slope", ylim=(1e-13, 1e3))
    ax.legend(loc="lower left")

"""Lesson 19: a look-up as a product, an optimiser's progress, and a network's copy of p·q."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from fmlearn.teach import plots

Stage = tuple[Any, list[np.ndarray]]  # the parameters, and the predictions after each epoch
WILD = 1e6  # a prediction of this many stars means that the run has diverged


def look_up(names: Sequence[str], table: np.ndarray, ids: list[int]) -> None:
    """One-hot rows, the table, and their product."""
    left, middle, right = plots.panels(3, height=2.3)
    asked, columns = [names[j] for j in ids], ["w", *(f"v{f}" for f in range(1, table.shape[1]))]
    plots.matrix(left, np.eye(len(table))[ids], "one-hot rows", asked, names, (0, 2), digits=0)
    plots.matrix(middle, table, "× the table", names, columns, (-3, 3), digits=1)
    plots.matrix(right, table[ids], "= the rows looked up", asked, columns, (-3, 3), digits=1)
    for ax in (left, right):
        ax.set_box_aspect(0.3)


def until_lost(run: Iterator[Stage]) -> Iterator[Stage]:
    """The epochs of a run, up to the one in which it diverges, with no warnings of overflow."""
    while True:
        with np.errstate(over="ignore", invalid="ignore"):
            stage = next(run, None)
        if stage is None:
            return
        yield stage
        if _is_lost(stage[1]):
            return


def _is_lost(predictions: Sequence[np.ndarray]) -> bool:
    return not np.all(np.abs(predictions[-1]) < WILD)


def progress(
    left: Axes,
    right: Axes,
    actual: np.ndarray,
    predictions: Sequence[np.ndarray],
    uses: np.ndarray,
    biases: np.ndarray,
) -> str:
    """The error by epoch, and each id's bias against its number of ratings. Returns a caption."""
    is_lost = _is_lost(predictions)
    errors = [np.sqrt(np.mean((actual - p) ** 2)) for p in predictions[: -1 if is_lost else None]]
    left.plot(np.arange(len(errors)) + 1, errors, "o-", color=plots.ORANGE)
    plots.y_range(left, 0.83, 1.03)
    left.set(xlabel="epoch", ylabel="validation RMSE", xlim=(0.5, 10.5))
    plots.log_scale(right, "x")
    right.set(xlabel="the id's ratings", ylabel="size of its bias", xlim=(1, 1000), ylim=(0, 1.5))
    if is_lost:
        return f"Diverged in epoch {len(predictions)}: lower the learning rate."
    right.scatter(uses, np.abs(biases), s=5, alpha=0.4, linewidths=0)
    return f"validation RMSE {errors[-1]:.3f} after epoch {len(errors)}"


def imitation(predict: Callable[[np.ndarray], np.ndarray], misses: Mapping[int, float]) -> None:
    """Contours of p·q and of a network's copy, for one factor, and its error for each k."""
    left, middle, right = plots.panels(3, height=3)
    p, q = np.meshgrid(np.linspace(-6, 6, 81), np.linspace(-6, 6, 81))
    copy = predict(np.column_stack([p.ravel(), q.ravel()])).reshape(p.shape)
    for ax, title, heights in [(left, "p · q", p * q), (middle, "the network's copy", copy)]:
        ax.contourf(p, q, heights, np.arange(-34, 35, 4), cmap="RdBu", extend="both")
        ax.add_patch(Circle((0, 0), 3, fill=False, linestyle="--"))  # holds 99% of the examples
        ax.set(title=title, xlabel="p", ylabel="q", aspect="equal")
    right.plot(list(misses), list(misses.values()), "o-")
    plots.log_scale(right, "x")
    right.set(xlabel="factors k", ylabel="RMSE of the copy", xticks=list(misses), ylim=(0, None))

"""The projects: the learner's own code, trained and timed."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fmlearn import MF
from fmlearn.teach import plots
from fmlearn.teach.figures.linear_time import costs, seconds
from fmlearn.teach.marking import Function


def race_of_epochs(plain: Function, compiled: Function, train: Sequence[np.ndarray]) -> None:
    """The time of each of the learner's MF epochs, and of the package's, at k = 32."""
    rng = np.random.default_rng(0)
    order = rng.permutation(len(train[2]))
    users, items = (np.unique(ids, return_inverse=True)[1][order] for ids in train[:2])
    ratings, times = train[2][order], {}
    for name, epoch in {"your plain_epoch": plain, "your sgd_epoch": compiled}.items():
        n = len(order) if epoch is compiled else len(order) // 20  # spare the wait
        shapes = [users.max() + 1, items.max() + 1, (users.max() + 1, 32), (items.max() + 1, 32)]
        parts = [rng.normal(0, 0.05, shape).astype(np.float32) for shape in shapes]
        arguments = users[:n], items[:n], ratings[:n], ratings.mean(), *parts, 0.1, 0.01
        epoch(*arguments)  # compiling is not part of the race
        times[name] = 1e3 * seconds(epoch, *arguments) * len(order) / n
    table = pd.DataFrame({"user": users, "item": items})
    model = MF(32, reg=0.1, n_epochs=50, standardize=False)
    model.fit(table, ratings)
    times["the package"] = 1e3 * seconds(model.fit, table, ratings) / 50
    costs(plots.panels(height=2.4), times, "milliseconds for one epoch", limits=(0.1, 1e4))


def stopped_curves(left: Axes, right: Axes, curve: Sequence[tuple[float, float]]) -> str:
    """Training and validation errors by epoch, with the best epoch marked. Returns a caption."""
    errors = pd.DataFrame(curve, range(1, len(curve) + 1), ["train", "validation"])
    best, lowest = errors["validation"].idxmin(), errors["validation"].min()
    plots.curve_and_close_up(left, right, errors, {}, zoom=(0.865, 0.92))
    right.plot(best, lowest, "o", color=plots.RED, label="lowest")
    right.legend()
    return f"validation RMSE {lowest:.3f} after epoch {best} of {len(curve)}"


def diverged(axes: Sequence[Axes], error: Exception) -> str:
    """The learner's own error in place of the curves. Returns a caption."""
    notice(axes, f"FloatingPointError: {error}")
    return "The run diverged. Lower the learning rate."


def notice(axes: Sequence[Axes], text: str) -> None:
    """Words in place of a picture."""
    for ax in axes:
        ax.set_axis_off()
    style: dict[str, Any] = {"ha": "center", "size": 11, "parse_math": False}
    axes[0].figure.text(0.5, 0.55, textwrap.fill(text, 80), color=plots.GREY, **style)

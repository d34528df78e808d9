"""The projects: the learner's own code, trained and timed."""

import textwrap
from collections.abc import Mapping, Sequence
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
    plots.curve_and_close_up(left, right, errors, {}, zoom=(0.865, 0.92))
    return _lowest(right, errors["validation"])


def diverged(axes: Sequence[Axes], error: Exception) -> str:
    """The learner's own error in place of the curves. Returns a caption."""
    notice(axes, f"FloatingPointError: {error}")
    return "The run diverged. Lower the learning rate."


def notice(axes: Sequence[Axes], text: str) -> None:
    """Words in place of a picture."""
    for ax in axes:
        ax.clear()
        ax.set_axis_off()
    style: dict[str, Any] = {"ha": "center", "size": 11, "parse_math": False}
    axes[0].figure.text(0.5, 0.55, textwrap.fill(text, 80), color=plots.GREY, **style)


def growth_with_the_row(predictors: Mapping[str, Function]) -> None:
    """The time of each `predict_row` against m(x), at k = 256, with the slope of its line."""
    ax, lengths, rng = plots.panels(), [16, 32, 64, 128], np.random.default_rng(0)
    model = rng.normal(size=lengths[-1]), rng.normal(size=(lengths[-1], 256)), np.zeros(256)
    for name, predict in predictors.items():
        rows = [(np.arange(m), rng.normal(size=m)) for m in lengths]
        predict(*rows[0], *model)  # compiling is not part of the race
        times = [1e3 * seconds(predict, *row, *model) for row in rows]
        slope = np.polyfit(np.log(lengths), np.log(times), 1)[0]
        ax.plot(lengths, times, "o-", label=f"{name}: slope {slope:.1f}")
    plots.log_scale(ax, "xy")
    ax.set(xlabel="features in the row, m(x)", ylabel="milliseconds for one row", xticks=lengths)
    ax.legend()


def against_mf(ax: Axes, curve: Sequence[float], mf_rmse: float) -> str:
    """The validation error by epoch, and the level to beat. Returns a caption."""
    errors = pd.DataFrame({"validation": curve}, range(1, len(curve) + 1))
    plots.learning_curve(ax, errors, {"matrix factorization": mf_rmse}, ylim=(0.85, 0.93))
    return _lowest(ax, errors["validation"])


def calibration(probabilities: np.ndarray, liked: np.ndarray) -> None:
    """For each tenth of the probabilities, their mean against the share that came true."""
    ax, groups = plots.panels(), np.array_split(np.argsort(probabilities), 10)
    ax.plot([0, 1], [0, 1], "--", color=plots.GREY, linewidth=1, label="perfect")
    means = [[values[group].mean() for group in groups] for values in (probabilities, liked)]
    ax.plot(*means, "o", label="a tenth of the validation ratings")
    ax.set(xlabel="your probability of a like", ylabel="share that were liked")
    ax.legend()


def _lowest(ax: Axes, errors: pd.Series) -> str:
    ax.plot(errors.idxmin(), errors.min(), "o", color=plots.RED, label="lowest")
    ax.legend()
    return f"validation RMSE {errors.min():.3f} after epoch {errors.idxmin()} of {len(errors)}"

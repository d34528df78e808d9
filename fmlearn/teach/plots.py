"""The workbook's look, and the plots that several lessons share."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from fmlearn.teach import pictures

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#666666"

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={[BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10.5,
    "axes.titley": 1.0,  # a fixed place spares a costly search on every draw
    "figure.dpi": 100,
    "figure.facecolor": "white",  # opaque, so that figures read in the dark theme too
    "font.size": 9.5,
    "legend.frameon": False,
}


def use_style() -> None:
    """Give figures the workbook's look, and print numbers briefly."""
    mpl.rcParams.update(STYLE)
    np.set_printoptions(precision=3, suppress=True, legacy="1.25")
    pd.set_option("display.precision", 3)
    pd.set_option("display.html.use_mathjax", False)  # a title with two $ signs is no formula


def panels(n: int = 1, height: float = 3.3, alt: str = "") -> Any:
    """The axes of a new figure: one, or an array of n side by side. `alt` is as for `describe`."""
    import matplotlib.pyplot as plt

    _, axes = plt.subplots(1, n, figsize=(6.4 if n == 1 else 9, height), layout="constrained")
    if alt:
        describe(alt)
    return axes


def describe(alt: str) -> None:
    """Give the latest figure its alt text: what to see in it, for a reader who cannot see it."""
    import matplotlib.pyplot as plt

    figure = plt.gcf()
    vars(figure)["_ipython_display_"] = partial(pictures.show_figure, figure, alt)


def y_range(ax: Axes, low: float, high: float) -> None:
    """Show at least from low to high, and more if a line that is already drawn needs it.

    The range grows by quarters of itself, so that it seldom changes between similar settings.
    """
    scale = ax.yaxis.get_transform()  # on a log scale, quarters of the logarithms
    heights = np.concatenate([[low, high], *(line.get_ydata() for line in ax.lines)])
    values = scale.transform(heights[heights > 0] if ax.get_yscale() == "log" else heights)
    (bottom, top), values = values[:2], values[np.isfinite(values)]
    step = (top - bottom) / 4
    below, above = np.ceil((bottom - values.min()) / step), np.ceil((values.max() - top) / step)
    limits = scale.inverted().transform(np.array([bottom - below * step, top + above * step]))
    ax.set_ylim(*limits)


def log_scale(ax: Axes, which: str) -> None:
    """Make the "x", "y" or "xy" axes logarithmic, with plain numbers at the ticks."""
    for name in which:
        ax.set(**{f"{name}scale": "log"})
        axis = ax.xaxis if name == "x" else ax.yaxis
        axis.set_major_locator(ticker.LogLocator(numticks=7))
        axis.set_major_formatter(lambda value, _: _tick(value))
        axis.set_minor_locator(ticker.NullLocator())


def _tick(value: float) -> str:
    if 1e-3 <= value < 1e5:
        return f"{value:,g}"
    digits, power = f"{value:.1e}".split("e")
    power = str(int(power)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"10{power}" if digits == "1.0" else f"{float(digits):g}×10{power}"


def learning_curve(
    ax: Axes,
    curve: pd.DataFrame,
    baselines: dict[str, float] | None = None,
    ylim: tuple[float, float] | None = None,
    ylabel: str = "RMSE",
) -> None:
    """Error by epoch, with a dashed line for each baseline. `ylim` widens to fit the curve."""
    for name, errors in curve.items():
        style: dict[str, Any] = {
            "color": {"train": BLUE, "validation": ORANGE}.get(str(name)),
            "label": name,
        }
        marks = "o-" if len(curve) < 8 else "-"
        ax.plot(errors.index.to_numpy(), errors.to_numpy(), marks, **style)
    for (name, level), dashes in zip((baselines or {}).items(), ["--", ":", "-."]):
        ax.axhline(level, color=GREY, linestyle=dashes, linewidth=1, label=name)
    if ylim:
        y_range(ax, *ylim)
    ax.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True, min_n_ticks=1))
    ax.set(xlabel="epoch", ylabel=ylabel)
    ax.legend()


def curve_and_close_up(
    left: Axes,
    right: Axes,
    curve: pd.DataFrame,
    baselines: dict[str, float],
    zoom: tuple[float, float],
) -> None:
    """Both curves, and beside them the validation curve alone, where small changes show."""
    learning_curve(left, curve, ylim=(0.7, 1.0))
    learning_curve(right, curve[["validation"]], baselines, ylim=zoom)
    right.set_title("Close up")


def blow_up(ax: Axes, curve: pd.DataFrame) -> None:
    """The learning curve of a run that diverged, shooting off the top in its next epoch."""
    errors = curve["train"]
    last = errors.iloc[-1] if len(errors) else 1.0
    top = max([last, *errors]) * 1e4
    ax.plot(errors.index, errors, marker="o")
    ax.annotate(
        "",
        (len(errors) + 1, top),
        (len(errors), last),
        arrowprops={"arrowstyle": "-|>", "color": RED, "linewidth": 2},
    )
    log_scale(ax, "y")
    ax.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))
    ax.set(xlim=(0, len(errors) + 2), ylim=(min([last, *errors]) / 2, top))
    ax.set(xlabel="epoch", ylabel="training error", title="Off to infinity")
    if errors.empty:  # nothing was measured, so show no scale
        ax.set_yticks([])


def ranked(
    ax: Axes, labels: Iterable[Any], values: Iterable[float], xlabel: str, digits: int = 2
) -> None:
    """A list as bars, first at the top, with each label written on its bar."""
    lengths = list(values)
    # One collection is drawn several times faster than `barh`'s separate bars.
    bars = [[(0, y - 0.4), (x, y - 0.4), (x, y + 0.4), (0, y + 0.4)] for y, x in enumerate(lengths)]
    ax.add_collection(PolyCollection(bars, color=SKY, alpha=0.45, linewidth=0))
    ax.collections[-1].sticky_edges.x.append(0)
    place = {"transform": ax.get_yaxis_transform(), "va": "center", "fontsize": 9}
    for row, (label, length) in enumerate(zip(labels, lengths)):
        ax.text(0.01, row, shorten(label, 40), place, parse_math=False)
        ax.text(1, row, f"{length:.{digits}f}", place, ha="right")
    ax.margins(x=0.14)
    ax.set(yticks=[], ylim=(max(len(lengths), 1) - 0.4, -0.6), xlabel=xlabel)


def matrix(
    ax: Axes,
    values: Any,
    title: str = "",
    rows: Sequence[Any] | None = None,
    columns: Sequence[Any] | None = None,
    limits: tuple[float, float] | None = None,
    digits: int | None = None,
) -> None:
    """A matrix as coloured cells, NaN in grey, with its numbers written in if `digits` is given.

    Without `limits`, blue is positive, red negative and white zero.
    """
    values = np.asarray(values, dtype=float)
    size = np.nanmax(np.abs(values), initial=1e-12)
    low, high = limits or (-size, size)
    colours = mpl.colormaps["RdBu" if low < 0 else "Blues"].with_extremes(bad="#DDDDDD")
    image = ax.imshow(values, colours, vmin=low, vmax=high, aspect="auto", interpolation="nearest")
    if digits is not None:
        for (row, column), value in np.ndenumerate(values):
            dark = sum(image.cmap(image.norm(value))[:3]) < 1.6
            text = "?" if np.isnan(value) else f"{value:z.{digits}f}"
            ax.text(column, row, text, ha="center", va="center", color="white" if dark else "black")
    for axis, labels in ((ax.yaxis, rows), (ax.xaxis, columns)):
        texts = [] if labels is None else [str(label) for label in labels]
        axis.set_ticks(range(len(texts)), texts, parse_math=False, fontsize=8.5)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.set_title(title)


def shorten(label: Any, width: int) -> str:
    text = str(label)
    return text if len(text) <= width else text[: width - 1] + "…"

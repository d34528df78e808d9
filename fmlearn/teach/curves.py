"""The curves of a finished figure: to draw them again as ghosts, and to see that they fit."""

from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D


class Curve(NamedTuple):
    chart: tuple[object, ...]
    line: Line2D
    is_inside: bool  # of its chart's limits


def curves_of(figure: Figure) -> list[Curve]:
    """Every line through data. Baselines across a chart, and dots with no line, are not curves."""
    return [
        Curve(_chart(ax), line, _is_inside(ax, np.asarray(line.get_xydata())))
        for ax in figure.axes
        if ax.name == "rectilinear"
        for line in ax.lines
        if line.get_transform() is ax.transData and line.get_linestyle() != "None"
    ]


def add_ghosts(figure: Figure, curves: list[Curve]) -> list[Artist]:
    """Draw each curve faintly on the chart that shows the same quantities. Limits do not change."""
    return [
        ax.add_artist(_ghost(curve.line))
        for ax in figure.axes
        for curve in curves
        if curve.chart == _chart(ax)
    ]


def _ghost(line: Line2D) -> Line2D:
    return Line2D(
        *np.transpose(line.get_xydata()),
        color=line.get_color(),
        linewidth=line.get_linewidth(),
        linestyle=line.get_linestyle(),
        drawstyle=line.get_drawstyle(),
        alpha=0.25 * (line.get_alpha() or 1),
        zorder=line.get_zorder() - 0.1,
    )


def _chart(ax: Axes) -> tuple[object, ...]:
    return ax.figure.axes.index(ax), ax.get_xlabel(), ax.get_ylabel()


def _is_inside(ax: Axes, points: np.ndarray) -> bool:
    corners = np.sort([ax.get_xlim(), ax.get_ylim()])
    slack = 1e-9 * np.abs(corners)
    return not ((points < (corners - slack)[:, 0]) | (points > (corners + slack)[:, 1])).any()

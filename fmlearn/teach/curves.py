"""The curves of a finished figure: to draw them again as ghosts, and to see that they fit."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType


class Curve(NamedTuple):
    chart: tuple[object, ...]
    points: np.ndarray
    colour: ColorType
    is_inside: bool  # of its chart's limits


def curves_of(figure: Figure) -> list[Curve]:
    """Every line through data. Baselines across a chart, and dots with no line, are not curves."""
    return [
        Curve(_chart(ax), points, line.get_color(), _is_inside(ax, points))
        for ax in figure.axes
        for line in ax.lines
        if line.get_transform() is ax.transData and line.get_linestyle() != "None"
        for points in [np.asarray(line.get_xydata())]
    ]


def add_ghosts(figure: Figure, curves: list[Curve]) -> list[Line2D]:
    """Draw each curve faintly on the chart that shows the same quantities. Limits do not change."""
    ghosts = []
    for ax in figure.axes:
        for curve in curves:
            if curve.chart == _chart(ax):
                ghosts.append(Line2D(*curve.points.T, color=curve.colour, alpha=0.25, zorder=1.9))
                ax.add_artist(ghosts[-1])
    return ghosts


def _chart(ax: Axes) -> tuple[object, ...]:
    return ax.figure.axes.index(ax), ax.get_xlabel(), ax.get_ylabel()


def _is_inside(ax: Axes, points: np.ndarray) -> bool:
    corners = np.sort([ax.get_xlim(), ax.get_ylim()])
    slack = 1e-9 * np.abs(corners)
    return not ((points < (corners - slack)[:, 0]) | (points > (corners + slack)[:, 1])).any()

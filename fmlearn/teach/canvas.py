"""Quick drawing, for figures that are drawn again and again with small changes.

Most of matplotlib's time goes on making axes and on lettering them. So blank axes can be made
ahead of time, and a text or an axis that looks as it did in the last picture is pasted from it.
"""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axis import Axis
from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from PIL import Image

DPI = 100


class Stamp(NamedTuple):
    """A cut-out of pixels, bottom row first, and where its lower left corner belongs."""

    pixels: np.ndarray
    x: int
    y: int


class Canvas(RendererAgg):
    """Hands out blank figures of one size, and turns them into pixels."""

    def __init__(self, panels: int, height: float) -> None:
        super().__init__(680 if panels == 1 else 920, round(height * DPI), DPI)
        self.panels = panels
        self._blank: Figure | None = None
        self._scratch = RendererAgg(self.width, self.height, DPI)
        self._stamps: dict[Hashable, Stamp] = {}
        self._last_stamps: dict[Hashable, Stamp] = {}

    def prepare(self) -> Figure:
        """Make the next blank figure. Best called while nobody is waiting."""
        if self._blank is None:
            width, height = self.width / DPI, self.height / DPI
            self._blank = FigureCanvasAgg(Figure((width, height), DPI)).figure
            # Fixed margins, in inches: an automatic layout would double the time of a draw.
            sides = {"left": 0.8 / width, "right": 1 - 0.2 / width, "wspace": 0.24}
            ends = {"bottom": 0.55 / height, "top": 1 - 0.35 / height}
            self._blank.subplots(1, self.panels, gridspec_kw=sides | ends)
            for ax in self._blank.axes:
                ax.xaxis.get_major_ticks(10)
                ax.yaxis.get_major_ticks(10)
        return self._blank

    def blank_figure(self) -> Figure:
        figure, self._blank = self.prepare(), None
        return figure

    def paint(self, figure: Figure) -> Image.Image:
        self._last_stamps, self._stamps = self._stamps, {}
        charts = [ax for ax in figure.axes if ax.name == "rectilinear"]  # not polar or 3D
        axes = [axis for ax in charts for axis in (ax.xaxis, ax.yaxis) if axis.get_visible()]
        for axis in axes:
            vars(axis)["draw"] = partial(self._draw_axis, axis)
        self.clear()
        figure.draw(self)
        for axis in axes:
            del axis.draw
        return Image.fromarray(np.asarray(self.buffer_rgba())).convert("RGB")

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Text | None = None,
    ) -> None:
        if angle or ismath or gc.get_clip_rectangle() is not None:
            return super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)

        def letter() -> Stamp:
            em = round(self.points_to_pixels(prop.get_size_in_points())) + 1
            slip = RendererAgg(2 * em * (len(s) + 1), 3 * em, DPI)
            slip.draw_text(gc, em, 2 * em, s, prop, 0)
            return _cut_out(slip, -em, -em)

        look = (s, hash(prop), gc.get_rgb())
        self._paste(look, letter, round(x), round(self.height - y))

    def _draw_axis(self, axis: Axis, renderer: RendererAgg) -> None:
        def rule() -> Stamp:
            self._scratch.clear()
            type(axis).draw(axis, self._scratch)
            return _cut_out(self._scratch)

        self._paste(_look_of_axis(axis), rule)

    def _paste(self, look: Hashable, make: Callable[[], Stamp], x: int = 0, y: int = 0) -> None:
        stamp = self._stamps[look] = self._stamps.get(look) or self._last_stamps.get(look) or make()
        if stamp.pixels.size:
            self.draw_image(self.new_gc(), x + stamp.x, y + stamp.y, stamp.pixels)


def _cut_out(renderer: RendererAgg, x: int = 0, y: int = 0) -> Stamp:
    image = Image.fromarray(np.asarray(renderer.buffer_rgba()))
    box = left, _, _, bottom = image.getbbox() or (0, 0, 0, 0)
    return Stamp(np.asarray(image.crop(box))[::-1].copy(), x + left, y + image.height - bottom)


def _look_of_axis(axis: Axis) -> Hashable:
    """Everything that decides an axis's pixels."""
    # `get_ticklabels` would work out the ticks' places four more times.
    major, minor = axis.get_major_locator()(), axis.get_minor_locator()()
    ticks = [*axis.get_major_ticks(len(major)), *axis.get_minor_ticks(len(minor))]
    places = axis.get_transform().transform(np.array([*major, *minor, *axis.get_view_interval()]))
    spines = [spine.get_position() for spine in axis.axes.spines.values() if spine.axis is axis]
    return (
        (type(axis).__name__, axis.axes.bbox.bounds, places.tobytes()),
        tuple(axis.get_major_formatter().format_ticks([*major])),
        tuple(axis.get_minor_formatter().format_ticks([*minor])),
        repr((axis.get_tick_params("major"), axis.get_tick_params("minor"), spines)),
        (axis.get_label_position(), axis.labelpad, axis.get_major_formatter().get_offset()),
        *map(_look_of_text, [axis.label, *(tick.label1 for tick in ticks)]),
    )


def _look_of_text(text: Text) -> Hashable:
    font = hash(text.get_fontproperties()), repr(text.get_color()), text.get_alpha()
    place = text.get_rotation(), text.get_horizontalalignment(), text.get_verticalalignment()
    return text.get_text(), text.get_visible(), font, place

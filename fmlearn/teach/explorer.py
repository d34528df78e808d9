"""A drawing function with its controls: from settings to a picture. It needs no browser."""

import html
import itertools
import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from fmlearn import DivergenceError
from fmlearn.teach import pictures, plots
from fmlearn.teach.canvas import Canvas
from fmlearn.teach.controls import LABELS, dress, ends, stops
from fmlearn.teach.curves import Curve, add_ghosts, curves_of

Settings = dict[str, Any]
Draw = Callable[..., str | Iterator[str] | None]


class Picture(NamedTuple):
    png: bytes
    caption: str
    labels: dict[str, str]  # the settings that it was drawn for, as the controls show them
    curves: list[Curve]
    ghost: str  # how the settings of the faint curves differ, if there are any

    def html(self, alt: str) -> str:
        settings = _in_words(self.labels) + (f". Faint: {self.ghost}" if self.ghost else "")
        return (
            pictures.image_tag(self.png, alt or self.caption)
            + '<div class="fm-words tex2jax_ignore mathjax_ignore">'  # a $ starts no formula
            + f"<b>{html.escape(self.caption)}</b><br>Drawn for {html.escape(settings)}.</div>"
        )


Frames = Generator[Picture, None, None]


class Explorer:
    def __init__(
        self,
        draw: Draw,
        controls: Mapping[str, object],
        canvas: Canvas,
        alt: str = "",
        named: Sequence[Settings] = (),
    ) -> None:
        self.draw, self.canvas, self.alt = draw, canvas, alt
        self.controls = {name: dress(name, control) for name, control in controls.items()}
        self.stops = {name: stops(control) for name, control in self.controls.items()}
        self.start = self.settings()
        self.named = [self._completed(settings) for settings in named]

    def settings(self) -> Settings:
        return {name: control.value for name, control in self.controls.items()}

    def extremes(self) -> Iterator[Settings]:
        """Each control at its ends, or at each of its options, with the others at the start."""
        for name, control in self.controls.items():
            yield from (self.start | {name: end} for end in ends(control))

    def grid(self, most: int) -> dict[str, list[Any]]:
        """Some of each control's values, to draw in every combination for a page with no kernel.

        The start and `named` are always there. Evenly spaced stops are added to them, for as long
        as that makes at most `most` combinations.
        """

        def values(name: str, n_spaced: int) -> list[Any]:
            every = [*self.stops[name]]
            if not every:
                return [self.start[name]]
            spaced = [every[round(place)] for place in np.linspace(0, len(every) - 1, n_spaced)]
            wanted = {*spaced, *(settings[name] for settings in (self.start, *self.named))}
            return [value for value in every if value in wanted]

        grid = {name: values(name, 0) for name in self.controls}
        for n_spaced, name in itertools.product(range(2, most + 1), self.controls):
            finer = grid | {name: values(name, n_spaced)}
            if math.prod(map(len, finer.values())) <= most:
                grid = finer
        return grid

    def render(self, settings: Settings) -> Picture:
        """The finished picture, with no ghost. Settings that are left out take their start."""
        *_, picture = self.frames(self.start | settings)
        return picture

    def frames(self, settings: Settings, before: Picture | None = None) -> Frames:
        """A picture for each caption that `draw` gives, with the curves of `before` as ghosts."""
        labels = {name: self._label(name, value) for name, value in settings.items()}
        figure = self.canvas.blank_figure()
        try:
            result = self.draw(*figure.axes, **settings)
            for caption in result if isinstance(result, Iterator) else [result]:
                yield self._picture(figure, caption or "", labels, before)
        except DivergenceError as error:
            figure = self.canvas.blank_figure()
            plots.blow_up(figure.axes[0], error.learning_curve)
            for ax in figure.axes[1:]:
                ax.set_axis_off()
            yield self._picture(figure, str(error), labels, None)

    def _picture(
        self, figure: Figure, caption: str, labels: dict[str, str], before: Picture | None
    ) -> Picture:
        curves, old = curves_of(figure), before.labels if before else labels
        changed = {name: label for name, label in old.items() if label != labels[name]}
        ghosts = add_ghosts(figure, before.curves) if before and changed else []
        png = pictures.as_png(self.canvas.paint(figure), figure)
        for ghost in ghosts:
            ghost.remove()
        return Picture(png, caption, labels, curves, _in_words(changed) if ghosts else "")

    def _label(self, name: str, value: Any) -> str:
        if self.stops[name] and value in self.stops[name]:
            return self.stops[name][value]
        return f"{len(value)} given" if isinstance(value, dict) else plots.shorten(value, 40)

    def _completed(self, settings: Settings) -> Settings:
        for name, value in settings.items():
            if name not in self.controls:
                raise ValueError(f"`named` sets {name}, but there is no such control.")
            if self.stops[name] and value not in self.stops[name]:
                raise ValueError(f"`named` has {name} = {value!r}, where its control has no stop.")
        return self.start | settings


def _in_words(labels: dict[str, str]) -> str:
    names = (LABELS.get(name, name.replace("_", " ")) for name in labels)
    return ", ".join(f"{name} = {label}" for name, label in zip(names, labels.values()))

"""In a lesson's kernel: draw a figure at as many settings as its time and space allow."""

import io
import itertools
import json
import math
import time
from pathlib import Path
from typing import Any, TypedDict

import ipywidgets as widgets
from PIL import Image

from fmlearn.teach import sliders
from fmlearn.teach.controls import LABELS, Picker, Player, ends
from fmlearn.teach.explorer import Explorer, Settings

BYTES = 1_000_000  # for one figure's pictures
LEEWAY = 1.8  # how far a figure may overspend, to finish its grid
FEWEST_PICKS = 4

Grid = dict[str, list[Any]]


class Control(TypedDict):
    label: str
    kind: str  # slider, play, menu, tick, or fixed if its values cannot be listed
    stops: list[str]
    interval: int  # between the stops of a play, in ms


class Frame(TypedDict):
    at: list[int]  # the number of each control's stop
    caption: str


class Drawn(TypedDict):
    alt: str
    size: tuple[int, int]
    controls: list[Control]
    frames: list[Frame]  # frame n is the file n.webp, and frame 0 is the start


class Album:
    """The pictures drawn so far, and the share of the budget that they took."""

    def __init__(self, explorer: Explorer, folder: Path, seconds: float) -> None:
        self.explorer, self.folder, self.seconds = explorer, folder, seconds
        self.settings: list[Settings] = []
        self.captions: list[str] = []
        self.began, self.n_bytes = time.process_time(), 0

    def add(self, settings: Settings) -> None:
        if settings not in self.settings:
            picture = self.explorer.render(settings)
            file = self.folder / f"{len(self.settings)}.webp"
            Image.open(io.BytesIO(picture.png)).save(file, lossless=True, method=1, quality=25)
            self.n_bytes += file.stat().st_size
            self.settings.append(settings)
            self.captions.append(picture.caption)

    def spent(self) -> float:
        return max((time.process_time() - self.began) / self.seconds, self.n_bytes / BYTES)


def save_newest(folders: list[str], seconds: float) -> None:
    """Save the figures of the cell that has just run, one in each folder."""
    for explorer, folder in zip([*sliders.explorers.values()][-len(folders) :], folders):
        save(explorer, Path(folder), seconds)


def save(explorer: Explorer, folder: Path, seconds: float) -> None:
    folder.mkdir(parents=True)
    album, landmarks = Album(explorer, folder, seconds), [explorer.start, *explorer.named]

    # Whatever they cost: what the text names, and each control's moves from the start.
    # They also tell us how many pictures we can afford.
    for settings in landmarks + _single_moves(explorer, _grid(explorer, most=1)):
        album.add(settings)
    most = affordable = int(len(album.settings) / album.spent())
    while math.prod(map(len, (grid := _grid(explorer, most)).values())) > affordable and most > 1:
        most = (
            most * 4 // 5
        )  # `_grid` has added stops to some controls, so the others must give way
    for settings in _single_moves(explorer, grid):
        album.add(settings)

    def distance(settings: Settings) -> int:
        return min(sum(settings[name] != mark[name] for name in grid) for mark in landmarks)

    combinations = (dict(zip(grid, values)) for values in itertools.product(*grid.values()))
    for settings in sorted(combinations, key=distance):
        if album.spent() < LEEWAY:
            album.add(settings)

    frames = [
        Frame(at=[grid[name].index(settings[name]) for name in grid], caption=caption)
        for settings, caption in zip(album.settings, album.captions)
    ]
    drawn = Drawn(
        alt=explorer.alt,
        size=(int(explorer.canvas.width), int(explorer.canvas.height)),
        controls=[_describe(explorer, name, values) for name, values in grid.items()],
        frames=frames,
    )
    (folder / "drawn.json").write_text(json.dumps(drawn), "utf-8")


def _grid(explorer: Explorer, most: int) -> Grid:
    """The explorer's own grid, adjusted so that every control is worth moving."""
    grid = explorer.grid(most)
    for name, control in explorer.controls.items():
        every = [*explorer.stops[name]]
        if isinstance(control, Picker):  # the best known come first; a spread would be obscure
            extra = every[: max(len(grid[name]), FEWEST_PICKS)]
            wanted = [*extra, *(mark[name] for mark in (explorer.start, *explorer.named))]
        else:
            wanted = every if isinstance(control, Player) else [*grid[name], *ends(control)]
        grid[name] = [value for value in every if value in wanted] or grid[name]
    return grid


def _single_moves(explorer: Explorer, grid: Grid) -> list[Settings]:
    return [explorer.start | {name: value} for name, values in grid.items() for value in values]


def _describe(explorer: Explorer, name: str, values: list[Any]) -> Control:
    control, labels = explorer.controls[name], explorer.stops[name]
    kinds = {Player: "play", widgets.SelectionSlider: "slider", widgets.Checkbox: "tick"}
    return Control(
        label=getattr(control, "description", "") or LABELS.get(name, name.replace("_", " ")),
        kind=kinds.get(type(control), "menu") if labels else "fixed",
        stops=[labels[value] for value in values] if labels else ["as in the code"],
        interval=control.buttons.interval if isinstance(control, Player) else 0,
    )

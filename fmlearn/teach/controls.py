"""The controls that `explore` puts above a picture."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import ipywidgets as widgets
import pandas as pd
import traitlets

from fmlearn.teach.search import Search

LABELS = {"reg": "penalty λ", "learning_rate": "learning rate γ", "k": "factors k", "alpha": "α"}
N_LISTED = 50  # in a picker's menu


def slider(values: Iterable[Any], start: Any) -> widgets.SelectionSlider:
    """A slider that stops at each of the values."""
    return widgets.SelectionSlider(options=_labelled(values), value=start)


def log_slider(low: float, high: float, start: float) -> widgets.SelectionSlider:
    """A slider on a log scale, with six round stops for each factor of ten."""
    stops = [float(f"{m}e{e}") for e in range(-16, 9) for m in (1, 1.5, 2, 3, 5, 7)]
    return slider(sorted({low, high, start, *(v for v in stops if low < v < high)}), start)


def choice(options: Sequence[str], start: str | None = None) -> widgets.ToggleButtons:
    """A row of buttons, one of which is down."""
    return widgets.ToggleButtons(options=options, value=options[0] if start is None else start)


def play(values: Iterable[Any], start: Any = None, seconds: float = 0.3) -> "Player":
    """A slider with a play button, which moves it on by one stop every so many seconds."""
    options = _labelled(values)
    player = Player(options=options, value=options[0][1] if start is None else start)
    player.buttons = widgets.Play(
        value=player.index, max=len(options) - 1, interval=round(1000 * seconds), show_repeat=False
    )
    player.link = widgets.jslink((player.buttons, "value"), (player, "index"))
    return player


def pick(names: pd.Series | Mapping[Any, str] | Iterable[Any], start: Hashable = None) -> "Picker":
    """A search box and a menu, to pick one of many. `names` is {id: name}, or just the ids."""
    if not isinstance(names, pd.Series | Mapping):
        names = {name: name for name in names}
    return Picker(pd.Series(names).astype(str), start)


class Player(widgets.SelectionSlider):
    buttons: widgets.Play
    link: widgets.Widget

    def close(self) -> None:
        self.link.close()
        self.buttons.close()
        super().close()


class Picker(widgets.HBox, widgets.ValueWidget):
    """Its value is the id of the thing picked."""

    value = traitlets.Any()

    def __init__(self, names: pd.Series, start: Hashable) -> None:
        if names.empty or (start is not None and start not in names.index):
            raise ValueError(f"There is nothing to pick with the id {start!r}.")
        self.names, self.finder = names, Search(names)
        self.search = widgets.Text(placeholder="search", layout={"width": "150px"})
        self.menu = widgets.Dropdown(layout={"width": "auto", "max_width": "420px"})
        self.note = widgets.Label()
        super().__init__([self.menu, self.search, self.note])
        self._is_listing = False
        self.value = names.index[0] if start is None else start
        self._list()
        self.observe(lambda _: self._list(), "value")
        self.menu.observe(self._chosen, "value")
        self.search.observe(self._typed, "value")

    def _typed(self, _: object) -> None:
        found = self.finder.find(self.search.value)
        self.note.value = "" if len(found) else "No match"
        if len(found) and self.search.value.strip():
            self.value = found[0]
        self._list()

    def _chosen(self, change: traitlets.Bunch) -> None:
        if not self._is_listing:
            self.value = change.new

    def _list(self) -> None:
        """The menu holds the best matches, and always the thing picked."""
        ids = self.finder.find(self.search.value)[:N_LISTED].tolist()
        ids = ids if self.value in ids else [self.value, *ids]
        self._is_listing = True  # new options make a menu jump to its first
        self.menu.options = [(self.names.loc[one], one) for one in ids]
        self.menu.value = self.value
        self._is_listing = False


def dress(name: str, control: object) -> widgets.ValueWidget:
    """The control for the setting of this name, labelled and spaced."""
    if isinstance(control, bool):
        control = widgets.Checkbox(control, indent=False, layout={"width": "auto"})
    if not isinstance(control, widgets.ValueWidget):
        raise TypeError(f"{name} must be a slider, log_slider, choice, True or False: {control!r}")
    face = control.menu if isinstance(control, Picker) else control
    if getattr(face, "description", None) == "":
        face.description = LABELS.get(name, name.replace("_", " "))
        face.style.description_width = "initial"
        control.layout.margin = "2px 14px 2px 2px"
    if isinstance(control, widgets.SelectionSlider):
        control.layout.width = control.layout.width or "400px"
    if isinstance(control, widgets.ToggleButtons):
        control.style.button_width = "auto"
        control.layout.display, control.layout.flex_flow = "flex", "row"  # label beside the buttons
    return control


def stops(control: widgets.ValueWidget) -> dict[Any, str]:
    """The values that a control can take, with their labels. Empty if they cannot be listed."""
    if isinstance(control, widgets.Checkbox):
        return {False: "off", True: "on"}
    if isinstance(control, Picker):
        return control.names.to_dict()
    if isinstance(control, widgets.SelectionSlider | widgets.ToggleButtons):
        pairs = [o if isinstance(o, tuple) else (str(o), o) for o in control.options]
        return {value: label for label, value in pairs if isinstance(value, Hashable)}
    return {}


def ends(control: widgets.ValueWidget) -> list[Any]:
    """A slider's or a picker's first and last values, and all of any other control's."""
    values = [*stops(control)] or [control.value]
    return values if isinstance(control, widgets.ToggleButtons) else [values[0], *values[1:][-1:]]


def close(widget: widgets.Widget) -> None:
    """Close a widget with all its parts, each of which the browser would otherwise keep."""
    for child in getattr(widget, "children", ()):
        close(child)
    for part in ("layout", "style"):
        if hasattr(widget, part):
            getattr(widget, part).close()
    widget.close()


def _labelled(values: Iterable[Any]) -> list[tuple[str, Any]]:
    return [(f"{v:g}" if isinstance(v, float) else str(v), v) for v in values]

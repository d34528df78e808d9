"""An explorer in a notebook: it follows the controls, and says so whenever it is behind them.

A cell shows two outputs. The first is a widget, which dies with the kernel and is not saved. The
second is a still of the last finished picture, hidden for as long as the widget is there.
"""

import asyncio
import contextlib
import html
import json
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

import ipywidgets as widgets
from IPython.display import DisplayHandle, display

from fmlearn.teach import controls, pictures
from fmlearn.teach.editions import WIDGET_VIEW
from fmlearn.teach.explorer import Explorer, Frames, Picture

STILL = "This is a saved picture. To move its controls, choose Run ▸ Run All Cells."
TRAINING = "Training. The picture for these settings is not finished yet."
INTERRUPTED = "Interrupted before the picture was finished. Press Draw again, or move a control."
FAILED = (
    "These settings failed, so the picture is out of date. Try others. If you have changed"
    " something that this cell uses, choose Run ▸ Run All Cells."
)


class Live:
    def __init__(self, explorer: Explorer, ghost: bool) -> None:
        self.explorer, self.ghost = explorer, ghost
        # The first picture is drawn outside any callback, so that an error fails the cell.
        self.finished = self.shown = explorer.render({})
        self.still = DisplayHandle()
        self._frames: Frames | None = None  # of the drawing under way
        self._timer: asyncio.TimerHandle | None = None
        self._is_resetting = False

        self.reset = widgets.Button(description="Back to the start", layout={"width": "auto"})
        self.again = widgets.Button(description="Draw again", layout={"width": "auto"})
        self.again.add_class("fm-again")
        self.reset.on_click(self._back_to_start)
        self.again.on_click(self._moved)
        self.status, self.picture = widgets.HTML(), widgets.HTML()
        self.row = widgets.Box([*self._controls(), self.reset, self.again])
        self.row.layout.flex_flow = "row wrap"
        self.box = widgets.VBox([self.row, _page_code(), self.status, self.picture])
        self.box.add_class("fm-explorer")
        self.status.add_class("fm-status")
        self._show(self.shown)
        for control in explorer.controls.values():
            control.observe(self._moved, "value")

    def display(self) -> None:
        view = {"version_major": 2, "version_minor": 0, "model_id": self.box.model_id}
        metadata = {"fmlearn": {"live": True}}  # tells the save hook to drop this output
        display({WIDGET_VIEW: view}, metadata=metadata, raw=True)
        self._publish(self.still.display)
        self.explorer.canvas.prepare()

    def close(self, spared: list[widgets.Widget]) -> None:
        """Close every widget but the controls that another cell still shows."""
        self._cancel()
        for control in self.explorer.controls.values():
            control.unobserve(self._moved, "value")
        buttons = [control.buttons for control in spared if isinstance(control, controls.Player)]
        self.row.children = [w for w in self.row.children if w not in spared + buttons]
        controls.close(self.box)

    def _controls(self) -> Iterator[widgets.Widget]:
        for name, control in self.explorer.controls.items():
            if isinstance(control, controls.Player):
                yield control.buttons
            yield control.add_class("fm-listed") if self.explorer.stops[name] else control

    def _back_to_start(self, _: object) -> None:
        self._is_resetting = True  # one new picture, not one for each control
        for name, control in self.explorer.controls.items():
            if not isinstance(control.value, dict):  # a learner's ratings are work, not a setting
                control.value = self.explorer.start[name]
        self._is_resetting = False
        self._moved(None)

    def _moved(self, _: object) -> None:
        if self._is_resetting:
            return
        self._cancel()
        self._say("training", TRAINING)
        before = self.finished if self.ghost else None
        self._frames = self.explorer.frames(self.explorer.settings(), before)
        self._step()

    def _step(self) -> None:
        """Show one more frame. Between frames the kernel is free, to hear of a newer move."""
        try:
            with _interruptible():
                picture = next(self._frames, None) if self._frames else None
        except KeyboardInterrupt:
            self._say("stopped", INTERRUPTED)
        except Exception:  # Jupyter would hide it in a log
            self._say("stopped", FAILED, traceback.format_exc())
        else:
            if picture:
                self._show(picture)
                self._later(0.005, self._step)
            else:
                self.finished, self.status.value = self.shown, ""
                self._later(0.05, self._tidy)  # once the picture has reached the screen

    def _tidy(self) -> None:
        self._publish(self.still.update)
        self.explorer.canvas.prepare()

    def _later(self, seconds: float, work: Callable[[], None]) -> None:
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:  # no kernel, so no messages to make way for
            return work()
        self._timer = loop.call_later(seconds, work)

    def _cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._frames = None

    def _show(self, picture: Picture) -> None:
        listed = [label for name, label in picture.labels.items() if self.explorer.stops[name]]
        labels = html.escape(json.dumps(listed))  # for live.js to compare with the controls
        page = picture.html(self.explorer.alt)
        self.shown = picture
        self.picture.value = f'<div class="fm-picture" data-labels="{labels}">{page}</div>'

    def _say(self, state: str, text: str, details: str = "") -> None:
        details = f"<pre>{html.escape(details)}</pre>" if details else ""
        self.status.value = f'<div class="fm-note fm-{state}">{text}</div>{details}'

    def _publish(self, send: Callable[..., None]) -> None:
        picture, alt = self.finished, self.explorer.alt
        page = f'<div class="fm-still">{picture.html(alt)}<i>{STILL}</i></div>'
        data, metadata = pictures.output(picture.png, alt, page, picture.caption)
        send(data, metadata=metadata, raw=True)


def _page_code() -> widgets.HTML:
    """The style and the script. A <script> in a widget is never run, but a handler is."""
    style, script = (Path(__file__).with_suffix(s).read_text("utf-8") for s in (".css", ".js"))
    starter = f'<div class="fm-start" onanimationstart="{html.escape(script)}"></div>'
    notes = (
        '<div class="fm-note fm-waiting">The picture is for earlier settings. Waiting for the'
        " kernel, which may be running a cell.</div>"
        '<div class="fm-note fm-dead">The kernel has stopped, so these controls do nothing.'
        " Choose Run ▸ Run All Cells.</div>"
    )
    return widgets.HTML(f"<style>{style}</style>{starter}{notes}").add_class("fm-status")


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """The kernel ignores its stop button, except while it handles a message."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            usual = signal.signal(signal.SIGINT, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGINT, usual)
        yield

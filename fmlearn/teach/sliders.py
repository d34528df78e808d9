"""`explore`: a figure that is drawn again as its controls move."""

import gc
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from IPython import get_ipython
from matplotlib.axes import Axes

from fmlearn.teach.canvas import Canvas
from fmlearn.teach.explorer import Draw, Explorer, Settings
from fmlearn.teach.live import Live

Stage = TypeVar("Stage")
FIRST_WAIT, LATER_WAIT = 0.06, 0.25  # seconds of training before a picture

explorers: dict[str, Explorer] = {}  # by the drawing function's name, with the newest last
_open: dict[Live, tuple[str | None, str | None]] = {}  # with the cell and the run that made each


def explore(
    draw: Draw,
    /,
    panels: int = 1,
    height: float = 3.4,
    *,
    alt: str = "",
    named: Sequence[Settings] = (),
    ghost: bool = True,
    **controls: object,
) -> None:
    """Show `draw(*axes, **settings)` under a control for each setting.

    A control is a `slider`, `log_slider`, `choice`, `play` or `pick`, True or False for a tick box,
    or any widget with a value. `draw` returns a line of rounded results, which becomes the caption.
    A slow one may yield captions instead: the picture is updated at each, and a newer move stops it
    there. `alt` says what to see in the picture. `named` lists the settings that the text mentions.
    With `ghost`, the curves of the previous setting stay faintly behind the new ones.
    """
    explorer = Explorer(draw, controls, Canvas(panels, height), alt, named)
    live = Live(explorer, ghost)
    explorers.pop(draw.__name__, None)
    explorers[draw.__name__] = explorer
    _replace_earlier_run(live)
    live.display()
    # Drawing makes garbage, and each full collection of it would stall a slider for over 100 ms
    # to inspect every imported module. So set aside what is alive now, until the next call.
    gc.unfreeze()
    gc.collect()
    gc.freeze()


def in_stages(stages: Iterable[Stage], *axes: Axes) -> Iterator[Stage]:
    """The stages of a slow job that are worth drawing: one soon, a few a second, and the last.

    The axes are blank for each. `stages` is usually `model.fit_epochs(...)`.
    """
    due, undrawn, is_blank = time.monotonic() + FIRST_WAIT, [], True

    def wiped(stage: Stage) -> Stage:
        for ax in () if is_blank else axes:
            ax.clear()
        return stage

    for stage in stages:
        undrawn = [stage]
        if time.monotonic() >= due:
            yield wiped(undrawn.pop())
            due, is_blank = time.monotonic() + LATER_WAIT, False
    yield from map(wiped, undrawn)


def _replace_earlier_run(live: Live) -> None:
    """Close what this cell showed before. A copy of the cell has another id, and is left alone."""
    request = getattr(get_ipython(), "parent_header", {})
    about = request.get("metadata", {})
    cell = about.get("cellId") or about.get("colab", {}).get("cell_id")
    run = request.get("msg_id")
    earlier = [old for old, made in _open.items() if cell and made[0] == cell and made[1] != run]
    _open[live] = cell, run
    for old in earlier:
        del _open[old]
        old.close(spared=[c for other in _open for c in other.explorer.controls.values()])

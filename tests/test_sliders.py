import asyncio
import itertools
import types

import ipywidgets as widgets
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from IPython.display import DisplayHandle
from matplotlib.figure import Figure
from PIL import Image

from fmlearn import MF
from fmlearn.teach import choice, explore, in_stages, log_slider, pick, play, plots, slider, sliders
from fmlearn.teach.canvas import Canvas
from fmlearn.teach.curves import add_ghosts, curves_of


@pytest.fixture(autouse=True)
def shown(monkeypatch):
    """The data of each output, and of each update to one."""
    outputs = []
    publisher = f"{DisplayHandle.__module__}.publish_display_data"  # IPython 8 moved both
    monkeypatch.setattr(publisher, lambda data, **_: outputs.append(data))
    monkeypatch.setattr("IPython.InteractiveShell.initialized", lambda: True)
    monkeypatch.setattr(sliders, "_open", {})
    return outputs


def live(draw, **controls):
    explore(draw, **controls)
    return [*sliders._open][-1]


def line(ax, n, **_):
    ax.plot([0, 6 // n])
    ax.set_ylim(0, 6)
    return f"$5 <b> n = {n}"


def test_the_still_follows_the_controls_and_states_them(shown):
    n = slider([1, 2], 1)
    explore(line, n=n, alt='A "rising" line')
    n.value = 2
    _, first, second = shown
    assert (first["text/plain"], second["text/plain"]) == ("$5 <b> n = 1", "$5 <b> n = 2")
    assert first["image/png"] != second["image/png"] and second["image/png"] in second["text/html"]
    for words in ('alt="A &quot;rising&quot; line"', "$5 &lt;b&gt;", "Drawn for n = 2", "Run All"):
        assert words in second["text/html"]


@pytest.mark.parametrize(
    ("error", "words"), [(KeyError, "KeyError"), (KeyboardInterrupt, "Interrupted")]
)
def test_an_unfinished_drawing_is_reported_until_it_succeeds(error, words, shown):
    trouble = []

    def fragile(ax, n):
        if trouble:
            raise trouble.pop()
        return line(ax, n)

    view = live(fragile, n=slider([1, 2], 1))
    trouble.append(error)
    view.explorer.controls["n"].value = 2
    assert words in view.status.value and "Drawn for n = 1" in view.picture.value
    view.again.click()
    assert view.status.value == "" and "Drawn for n = 2" in view.picture.value


def test_an_error_in_the_first_draw_fails_the_cell():
    with pytest.raises(ZeroDivisionError):
        explore(line, n=slider([0, 1], 0))


def test_the_previous_curve_stays_as_a_ghost_but_not_in_a_plain_rendering():
    for ghost in (True, False):
        view = live(line, n=slider([1, 2, 3], 1), ghost=ghost)
        view.explorer.controls["n"].value = 2
        assert (view.shown.png != view.explorer.render({"n": 2}).png) == ghost
        assert ("Faint: n = 1" in view.picture.value) == ghost
        assert len(view.shown.curves) == 1  # so ghosts do not pile up


def test_a_ghost_has_the_shape_of_its_curve_and_keeps_to_its_own_chart():
    old, new = (Figure().subplots(1, 2) for _ in range(2))
    for ax in old:
        ax.step([0, 1], [2, 3], "--")
    new[0].set_ylabel("another quantity")
    (ghost,) = add_ghosts(new[0].figure, curves_of(old[0].figure))
    assert ghost.axes is new[1] and ghost.get_linestyle() == "--"
    assert np.array_equal(ghost.get_path().vertices, old[1].lines[0].get_path().vertices)


def test_going_back_to_the_start_draws_once(shown):
    view = live(line, n=slider([1, 2], 1), tick=False)
    view.explorer.controls["n"].value, view.explorer.controls["tick"].value = 2, True
    shown.clear()
    view.reset.click()
    assert view.explorer.settings() == {"n": 1, "tick": False} and len(shown) == 1


def test_a_rerun_closes_its_predecessor_but_not_a_copy_or_a_shared_control(monkeypatch):
    runs, shared = itertools.count(), play([1, 2])

    def run(cell):
        request = {"metadata": {"cellId": cell}, "msg_id": next(runs)}
        shell = types.SimpleNamespace(parent_header=request)
        monkeypatch.setattr(sliders, "get_ipython", lambda: shell)
        return live(line, n=shared, own=play([1, 2]))

    first, copy, again = run("a"), run("b"), run("a")
    assert first.box.comm is None and first.explorer.controls["own"].comm is None
    assert shared.comm and shared.buttons.comm and copy.box.comm
    shared.value = 2
    assert [view.shown.labels["n"] for view in (first, copy, again)] == ["1", "2", "2"]


def test_named_settings_are_checked_and_each_control_has_its_extremes():
    controls = {"n": slider([1, 2, 3], 1), "tick": True, "kind": choice(["a", "b", "c"])}
    explorer = live(line, named=[{"n": 2}], **controls).explorer
    assert explorer.named == [{"n": 2, "tick": True, "kind": "a"}]
    settings = [*explorer.extremes()]
    assert len(settings) == 2 + 2 + 3 and settings[1] == {"n": 3, "tick": True, "kind": "a"}
    for named, message in (({"n": 4}, "n = 4, where"), ({"m": 1}, "no such control")):
        with pytest.raises(ValueError, match=message):
            explore(line, named=[named], **controls)


@pytest.mark.parametrize(
    ("most", "n", "tick"),
    [(1, [2, 4], [True]), (8, [1, 2, 4, 9], [False, True]), (18, [*range(1, 10)], [False, True])],
)
def test_a_grid_holds_the_named_settings_and_as_many_more_as_fit(most, n, tick):
    controls = {"n": slider(range(1, 10), 4), "tick": True, "free": widgets.IntSlider(7)}
    explore(line, named=[{"n": 2}], **controls)
    assert sliders.explorers["line"].grid(most) == {"n": n, "tick": tick, "free": [7]}


def test_any_widget_with_a_value_is_a_control():
    view = live(line, n=widgets.IntSlider(1), many=widgets.SelectMultiple(options="ab"))
    view.explorer.controls["n"].value = 3
    assert view.shown.caption.endswith("n = 3")


def test_divergence_is_drawn(shown, ratings):
    def fit(ax, learning_rate):
        MF(learning_rate=learning_rate).fit(ratings, ratings["rating"])

    explore(fit, learning_rate=log_slider(0.01, 5, 5))
    assert "diverged" in shown[1]["text/plain"]


def test_a_newer_move_cancels_an_older():
    steps = []

    def grow(ax, n):
        for step in range(n):
            steps.append((n, step))
            yield f"step {step}"

    async def move_twice():
        view = live(grow, n=slider([1, 3, 50], 1))
        view.explorer.controls["n"].value = 50
        assert view.shown.caption == "step 0" and "Training" in view.status.value
        view.explorer.controls["n"].value = 3
        while view.status.value:
            await asyncio.sleep(0.01)
        return view.finished.caption

    assert asyncio.run(move_twice()) == "step 2"
    assert steps == [(1, 0), (50, 0), (3, 0), (3, 1), (3, 2)]


@pytest.mark.parametrize(("tick", "drawn"), [(0, [9]), (0.1, [0, 3, 6, 9]), (0.07, [0, 4, 8, 9])])
def test_stages_are_drawn_soon_then_seldom_and_always_last(tick, drawn, monkeypatch):
    clock, ax, seen = types.SimpleNamespace(now=0), Figure().subplots(), []
    monkeypatch.setattr(sliders, "time", types.SimpleNamespace(monotonic=lambda: clock.now))

    def work():
        for stage in range(10):
            clock.now += tick
            yield stage

    for stage in in_stages(work(), ax):
        assert not ax.lines
        ax.plot(stage)
        seen.append(stage)
    assert seen == drawn


def test_log_sliders_have_round_stops():
    stops = [value for _, value in log_slider(0.01, 0.1, 0.04).options]
    assert stops == [0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.07, 0.1]


def test_a_picker_takes_the_best_match_and_keeps_its_value_when_there_is_none():
    user, seen = pick(range(500, 0, -1), 7), []
    user.observe(lambda change: seen.append(change.new), "value")
    user.search.value = "12"
    user.menu.value = 412
    user.search.value = "zebra"
    assert user.note.value == "No match"
    user.search.value = ""
    assert seen == [12, 412] and user.menu.value == 412
    twins = pick(pd.Series({5: "Heat", 9: "Heat"}), 9)
    assert twins.value == twins.menu.value == 9


CHANGES = [
    lambda ax: None,
    lambda ax: ax.set_ylim(0, 7),
    lambda ax: ax.invert_yaxis(),
    lambda ax: ax.set_xlabel("Ågj", color="red"),
    lambda ax: ax.grid(),
    lambda ax: ax.minorticks_on(),
    lambda ax: ax.set_yscale("log"),
    lambda ax: ax.twinx().plot([5e6, 1e6]),
    lambda ax: ax.figure.add_subplot(projection="polar").plot([1, 3]),
    lambda ax: ax.tick_params(length=9),
    lambda ax: ax.get_yticklabels()[2].set(color="red"),
    lambda ax: ax.xaxis.set_major_formatter("{x:.0%}"),
    lambda ax: plots.log_scale(ax, "y"),
    lambda ax: ax.set_title("A title, with $x^2$"),
    lambda ax: ax.text(0.5, 2, "Ågj", color="red", size=20, alpha=0.5),
]


def painted(canvas, change):
    figure = canvas.blank_figure()
    figure.axes[0].plot([1, 3])
    figure.axes[0].set_xlabel("Ågj")
    figure.axes[0].text(0.5, 2, "Ågj")
    change(figure.axes[0])
    return figure, np.asarray(canvas.paint(figure))


@pytest.mark.parametrize("change", CHANGES)
def test_pasting_from_the_last_picture_matches_drawing_afresh(change):
    used = Canvas(1, 2)
    painted(used, CHANGES[0])
    figure, pasted = painted(used, change)
    assert np.array_equal(pasted, painted(Canvas(1, 2), change)[1])

    figure.canvas.draw()  # matplotlib's own, whose letters may stand half a pixel away
    plain = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
    coarse = [np.asarray(image.reduce(8), dtype=int) for image in (plain, Image.fromarray(pasted))]
    assert np.abs(coarse[0] - coarse[1]).max() < 24


@pytest.mark.parametrize("errors", [[3.6, 3.0, 1.0], [0.9, 0.2, 0.9], [0.9, 40, 0.9], [0.9]])
def test_no_curve_or_baseline_falls_off_a_shared_plot(errors):
    figure, curve = Figure(), pd.DataFrame({"train": errors, "validation": errors})
    one, left, right = figure.subplots(1, 3)
    plots.learning_curve(one, curve, ylim=(0.5, 1.6))
    plots.curve_and_close_up(left, right, curve, {"baseline": 1.2}, zoom=(0.89, 0.95))
    assert [curve.is_inside for curve in curves_of(figure)] == [True] * 5
    assert right.get_ylim()[1] >= 1.2
    one.set_ylim(1, 2)
    assert not curves_of(figure)[0].is_inside


def test_an_ordinary_figure_carries_its_alt_text(shown):
    ax = plots.panels(alt="Nothing <yet>")
    ax.figure._ipython_display_()
    plt.close(ax.figure)
    assert '<img alt="Nothing &lt;yet&gt;"' in shown[0]["text/html"]

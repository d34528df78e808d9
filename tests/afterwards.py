"""What is run in a lesson's kernel once nbval has gone from its top to its bottom."""

import random

from nbformat.v4 import new_code_cell

from fmlearn.teach import editions, exercises, markers

WIPE_ANSWERS = """
def wipe(sources):
    from IPython.utils.capture import capture_output

    for source in sources:
        with capture_output() as shown:
            get_ipython().run_cell(source).raise_error()
        assert "not answered yet" in shown.stdout, source

wipe({sources!r})
"""

DRIVE_SLIDERS = """
def drive(n_sliders):
    from fmlearn.teach.sliders import explorers

    assert len(explorers) == n_sliders > 0
    for name, explorer in explorers.items():
        named, pictures = [explorer.start, *explorer.named], set()
        for settings in named + [each for each in explorer.extremes() if each not in named]:
            picture = explorer.render(settings)
            assert not {{"nan", "inf"}} & set(picture.caption.replace(",", " ").split()), settings
            if settings in named:  # no curve may leave its chart
                assert all(curve.is_inside for curve in picture.curves), (name, settings)
            pictures.add(picture.png)
        assert len(pictures) > 1, f"the controls of {{name}} change nothing"

drive({n_sliders})
"""


def cells_after(path, seed):
    """Names and cells: the answers are wiped, every other cell runs again, and sliders are moved.

    The cells that run again are shuffled, and must give their stored outputs. So they depend
    neither on their order nor on an answer. A project's do need its answers, which stay.
    """
    cells = [cell for cell in editions.read(path).cells if cell.cell_type == "code"]
    again = [(f"Cell {n} again", cell) for n, cell in enumerate(cells)]
    if path.name[:2] not in exercises.project_numbers():
        answers = [cell.source for cell in cells if markers.has_solution(cell.source)]
        blanks = [markers.blank(source, is_code=True) for source in answers]
        yield "Answers wiped, to run again", new_code_cell(WIPE_ANSWERS.format(sources=blanks))
        again = [(name, cell) for name, cell in again if cell.source not in answers]
    yield from random.Random(seed).sample(again, len(again))
    n_sliders = sum(f"\n{cell.source}".count("\nexplore(") for cell in cells)
    yield "Sliders moved, to run again", new_code_cell(DRIVE_SLIDERS.format(n_sliders=n_sliders))

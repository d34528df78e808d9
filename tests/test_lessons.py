"""The lessons' form, and their blank editions. nbval runs the solved ones."""

import re

import nbformat
import pytest
from nbclient import NotebookClient

from fmlearn.teach import editions, exercises, markers

each_lesson = pytest.mark.parametrize("path", editions.lessons(), ids=lambda path: path.stem)

# Run last, as a learner does who scrolls back: a later cell must not have broken a slider.
DRIVE_SLIDERS = """
def drive():
    from fmlearn.teach.sliders import explorers

    for name, explorer in explorers.items():
        pictures = set()
        for settings in explorer.extremes():
            picture = explorer.render(settings)
            assert not {"nan", "inf"} & set(picture.caption.replace(",", " ").split()), settings
            pictures.add(picture.png)
        assert len(pictures) > 1, f"the controls of {name} change nothing"
        for settings in (explorer.start, *explorer.named):
            curves = explorer.render(settings).curves
            assert all(c.is_inside for c in curves), f"a curve leaves its chart: {name}, {settings}"
    return len(explorers)

print(drive())
"""


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


@each_lesson
def test_the_blank_edition_runs_and_its_sliders_reach_their_ends(path, tmp_path):
    solved = editions.read(path)
    blank = editions.student_edition(solved)
    n_sliders = sum(len(re.findall(r"^explore\(", c.source, re.M)) for c in code_cells(solved))
    if path.name[:2] in exercises.project_numbers():  # its sliders run the learner's own code
        answers = [cell.source for cell in solved.cells if markers.has_solution(cell.source)]
        blank.cells += map(nbformat.v4.new_code_cell, answers)
    blank.cells.append(nbformat.v4.new_code_cell(DRIVE_SLIDERS))
    NotebookClient(blank, timeout=600).execute(cwd=tmp_path)

    assert int(printed(blank.cells[-1]).split()[-1]) == n_sliders > 0
    for before, after in zip(code_cells(solved), code_cells(blank)):
        if markers.has_solution(before.source):
            assert "not answered yet" in printed(after), after.source


@each_lesson
def test_the_solved_edition_passes_each_of_its_exercises(path):
    cells = [c for c in code_cells(editions.read(path)) if markers.has_solution(c.source)]
    ids = [editions.CHECK.search(cell.source)[1] for cell in cells]
    assert sorted(ids) == sorted(exercise.id for exercise in exercises.of_lesson(path.name[:2]))
    assert len(ids) >= 3
    for exercise_id, cell in zip(ids, cells):
        assert f"✓ {exercise_id}:" in printed(cell)
        compile(editions.solved_source(exercise_id), exercise_id, "exec")


@each_lesson
def test_stored_outputs_come_from_one_clean_run(path):
    notebook = editions.read(path)
    nbformat.validate(notebook)
    cells = code_cells(notebook)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert all(output.get("name") != "stderr" for cell in cells for output in cell.outputs)
    assert editions.WIDGET_VIEW not in path.read_text("utf-8")


@each_lesson
def test_alt_text_is_on_every_figure(path):
    described = {
        cell.source: all(output.metadata.get("image/png", {}).get("alt") for output in figures)
        for cell in code_cells(editions.read(path))
        if (figures := [output for output in cell.outputs if "image/png" in output.get("data", {})])
    }
    assert not [source for source, has_alt in described.items() if not has_alt]


@each_lesson
def test_cells_are_short_and_the_file_is_small(path):
    for cell in code_cells(editions.read(path)):
        assert sum(bool(line.strip()) for line in cell.source.splitlines()) <= 25, cell.source
    assert path.stat().st_size < 400_000

"""The lessons' form, and some blank editions. nbval and `afterwards` run the solved ones."""

import nbformat
import pytest
from nbclient import NotebookClient

from fmlearn.teach import editions, exercises, markers

each_lesson = pytest.mark.parametrize("path", editions.lessons(), ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


@pytest.mark.parametrize("number", ["00", *exercises.project_numbers()])
def test_the_blank_edition_runs_in_a_learners_folder(number, tmp_path):
    solved = editions.read(editions.find_lesson(number))
    blank = editions.student_edition(solved)
    NotebookClient(blank, timeout=600).execute(cwd=tmp_path)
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

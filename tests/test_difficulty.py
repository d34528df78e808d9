"""The stars in an exercise's heading are its `difficulty`."""

import re

import pytest

from fmlearn.teach import editions, exercises, markers


@pytest.mark.parametrize("path", editions.lessons(), ids=lambda path: path.stem)
def test_each_exercises_heading_ends_with_its_stars(path):
    headings = []
    for cell in editions.read(path).cells:
        if cell.cell_type == "markdown":
            headings += re.findall(r"^#+ .*", cell.source, re.M)
        elif markers.has_solution(cell.source):
            exercise = exercises.find(editions.CHECK.search(cell.source)[1])
            assert headings[-1].endswith(" " + "★" * exercise.difficulty), exercise.id

"""The lessons' exercises. The one with the id "03-step" is in `lesson03.EXERCISES`.

The projects' stages are here too: "P1-epoch" is in `lessonP1.EXERCISES`.
"""

import difflib
import importlib
import pkgutil
from types import ModuleType
from typing import Any

import numpy as np

from fmlearn.teach.marking import Exercise


def module_of(number: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.lesson{number}")


def of_lesson(number: str) -> list[Exercise]:
    return module_of(number).EXERCISES


def _all_numbers() -> list[str]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return sorted(name.removeprefix("lesson") for name in names if name.startswith("lesson"))


def lesson_numbers() -> list[str]:
    return [number for number in _all_numbers() if number.isdigit()]


def project_numbers() -> list[str]:
    return [number for number in _all_numbers() if not number.isdigit()]


def every_exercise() -> list[Exercise]:
    """Those of the lessons. A project's stages are a kind of their own: see `teach.projects`."""
    return [exercise for number in lesson_numbers() for exercise in of_lesson(number)]


def find(exercise_id: str) -> Exercise:
    number = str(exercise_id)[:2]
    for exercise in of_lesson(number) if number in _all_numbers() else []:
        if exercise.id == exercise_id:
            return exercise
    ids = [exercise.id for number in _all_numbers() for exercise in of_lesson(number)]
    near = difflib.get_close_matches(str(exercise_id), ids, n=1)
    guess = f" Did you mean {near[0]!r}?" if near else ""
    raise ValueError(f"No exercise has the id {exercise_id!r}.{guess}")


def numbers(rng: np.random.Generator, *shape: int) -> Any:
    """Random values with one decimal and no zeros, so that a failing case can be done by hand."""
    values = rng.integers(2, 20, shape) * rng.choice([-1, 1], shape) / 10
    return values if shape else float(values)


def stars(rng: np.random.Generator, *shape: int) -> Any:
    """Random ratings from 1 to 5."""
    values = rng.integers(1, 6, shape).astype(float)
    return values if shape else float(values)


def weights_of(fm: Any) -> tuple[Any, ...]:
    """What an FM's w0, w and V amount to. Many matrices V give the same pair weights."""
    w0, w, V = fm
    return w0, w, np.triu(np.real(V) @ np.real(V).T, 1)

"""Cold start, history and time."""

from functools import partial
from typing import Any

import numpy as np

from fmlearn.reference.svdpp import svdpp_gradients
from fmlearn.teach.exercises import numbers, stars
from fmlearn.teach.marking import Exercise


def _gradient(r: float, p: Any, q: Any, Y: Any, reg: float, power: float = -0.5) -> tuple[Any, ...]:
    at = dict.fromkeys(["b_u", "b_i", "b_period", "b_day", "b_drift"], 0.0)
    point = {**at, "p": p, "q": q, "a": 0 * p, "Y": Y}
    h = np.full(len(Y), len(Y) ** power)
    slopes = svdpp_gradients(r, h, 0, 0, dict.fromkeys(point, reg), **point)
    return slopes["p"], slopes["q"], slopes["Y"]


def _faulty(r: float, p: Any, q: Any, Y: Any, reg: float, in_q: bool, in_y: bool) -> Any:
    d_p, d_q, d_Y = _gradient(r, p, q, Y, reg)
    error = r - q @ (p + Y.sum(axis=0) / len(Y) ** 0.5)
    return d_p, -error * p + reg * q if in_q else d_q, -error * q + reg * Y if in_y else d_Y


def _gradient_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    vectors = {"p": numbers(rng, size), "q": numbers(rng, size), "Y": numbers(rng, size + 1, size)}
    return {"r": stars(rng), **vectors, "reg": 0.5}


def _tau(t: float, times: np.ndarray, clip: bool = True, centre: Any = np.mean) -> float:
    t = min(max(t, times.min()), times.max()) if clip else t
    return (t - centre(times)) / np.ptp(times) if np.ptp(times) else 0.0


def _tau_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {"t": float(rng.integers(0, 60)), "times": 20.0 + rng.permutation(20)[:size]}


def _same_day(train: list[Any], held: list[Any], part: Any = slice(None)) -> float:
    return sum(any(a[part] == b[part] for a in train) for b in held) / len(held)


def _days_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    train, held = ([*map(tuple, rng.integers(0, 3, (size + n, 2)).tolist())] for n in (1, 2))
    return {"train": train, "held": held}


EXERCISES = [
    Exercise(
        "06-by-hand",
        oracle=lambda: 0.5,
        hints=[
            "Add the four history vectors, and divide by √4.",
            "The history gives (0.5, 0.2), so the whole user vector is (0.6, 0.1).",
        ],
        mistakes={
            "Divide the sum by √4, not by 4.": lambda: 0.35,
            "Divide the sum by √4.": lambda: 0.8,
            "The user's own p is missing.": lambda: 0.3,
        },
    ),
    Exercise(
        "06-gradient",
        oracle=_gradient,
        case=_gradient_case,
        examples=[
            (4.0, [1], [2], [[3]], 0.1),
            (2.0, [0.1, -0.1], [1, -1], [[0.4, 0], [0.2, 0.2], [0.6, -0.2], [-0.2, 0.4]], 0.0),
        ],
        gradient=True,
        hints=[
            "The report accuses q and Y. What multiplies each of them in the prediction?",
            "q meets the whole user vector, not p alone. Each y_j meets q / √len(Y).",
        ],
        mistakes={
            "Both faults are still there.": partial(_faulty, in_q=True, in_y=True),
            "Y is right now. q is multiplied by the whole user vector.": partial(
                _faulty, in_q=True, in_y=False
            ),
            "q is right now. Y's gradient lacks the factor 1/√n.": partial(
                _faulty, in_q=False, in_y=True
            ),
        },
    ),
    Exercise(
        "06-tau",
        oracle=_tau,
        case=_tau_case,
        examples=[
            *[(t, [10, 12, 20]) for t in (0.0, 10.0, 12.0, 20.0, 25.0)],
            (5.0, [5, 5]),
            (9.0, [5, 5]),
            (0.25, [0.5, 0, 0]),
        ],
        hints=[
            "First bring t inside the user's span, with np.clip.",
            "Then take off times.mean() and divide by the span, unless the span is 0.",
        ],
        mistakes={
            "A date outside the user's span must count as its nearest end.": partial(
                _tau, clip=False
            ),
            "Measure from the mean of the times, not from the first.": partial(_tau, centre=np.min),
            "Measure from the mean of the times, not from the middle of the span.": partial(
                _tau, centre=lambda times: (times.min() + times.max()) / 2
            ),
            "Clip t, not τ: the ends need not be at ±0.5.": lambda t, times: np.clip(
                _tau(t, times, clip=False), -0.5, 0.5
            ),
        },
    ),
    Exercise(
        "06-same-day",
        oracle=_same_day,
        case=_days_case,
        examples=[
            ([(0, 1)], [(0, 1)]),
            ([(0, 1)], [(1, 0)]),
            ([(0, 1), (0, 1)], [(0, 1), (0, 1), (0, 2)]),
        ],
        hints=[
            "Put the training pairs in a set, so that looking one up is quick.",
            "Then take the mean of `pair in known` over the held-out pairs.",
        ],
        mistakes={
            "The user must match as well as the day.": partial(_same_day, part=1),
            "Count every held-out rating, also when a pair repeats.": lambda train, held: _same_day(
                train, list(set(held))
            ),
        },
    ),
]

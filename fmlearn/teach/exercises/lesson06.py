"""Cold start, history and time."""

from functools import partial
from typing import Any

import numpy as np

from fmlearn.reference.svdpp import svdpp_gradients
from fmlearn.teach.exercises import numbers, stars
from fmlearn.teach.marking import Exercise
from fmlearn.teach.rules import linear_time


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
    return {"train_days": train, "held_days": held}


def _slow_pass(
    r: Any, Q_u: Any, p: Any, Y: Any, rate: float, reg: float, sees_moves: bool = True
) -> np.ndarray:
    start = Y
    for rating, q in zip(r, Q_u):
        Y = Y - rate * (_gradient(rating, p, q, Y if sees_moves else start, 0)[2] + reg * Y)
    return Y


def _shrunk_at_the_end(r: Any, Q_u: Any, p: Any, Y: Any, rate: float, reg: float) -> np.ndarray:
    return (1 - rate * reg) ** len(r) * _slow_pass(r, Q_u, p, Y, rate, 0)


def _pass_case(rng: np.random.Generator, size: int, k: int = 2) -> dict[str, Any]:
    vectors = {"Q_u": numbers(rng, size, k), "p": numbers(rng, k), "Y": numbers(rng, size, k)}
    return {"r": stars(rng, size), **vectors, "rate": 0.1, "reg": 0.5}


def _pass_is_linear(answer: Any) -> str | None:
    fault = linear_time(lambda n: (*_pass_case(np.random.default_rng(0), n).values(),))(answer)
    return fault and fault.replace("features", "ratings")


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
        "06-fast-pass",
        difficulty=3,
        oracle=_slow_pass,
        case=_pass_case,
        examples=[
            ([4], [[1]], [0], [[2]], 0.5, 0.0),
            ([4, 2], [[1], [2]], [1], [[1], [-1]], 0.25, 2.0),
            ([4, 2], [[1], [2]], [1], [[1], [3]], 0.5, 2.0),  # each step forgets the old Y
        ],
        rules=[_pass_is_linear],
        hints=[
            "Write out one step for two different rows of Y. What do the two updates share?",
            "A step multiplies every row by the same number, and adds the same vector to each. "
            "So after any number of steps, row j is a·(its starting value) + m.",
            "Keep only the number a and the vector m in the loop. The error needs the sum of the "
            "rows, which is a·(their starting sum) + len(Y)·m. Build Y once, at the end.",
        ],
        mistakes={
            "Each error must use Y as the earlier steps left it, not as it began.": partial(
                _slow_pass, sees_moves=False
            ),
            "The penalty is missing.": lambda r, Q_u, p, Y, rate, _: _slow_pass(
                r, Q_u, p, Y, rate, 0
            ),
            "The penalty acts at every step, and so shrinks early moves more than late ones.": (
                _shrunk_at_the_end
            ),
        },
    ),
    Exercise(
        "06-tau",
        difficulty=2,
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

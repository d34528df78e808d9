"""Gradient descent."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fmlearn import reference
from fmlearn.teach.exercises import numbers, stars
from fmlearn.teach.marking import Exercise
from fmlearn.teach.rules import without_calling


def _step(r: float, p: np.ndarray, q: np.ndarray, reg: float, rate: float) -> tuple[Any, Any]:
    new = reference.mf_sgd_step(r, p, q, reg=reg, learning_rate=rate)
    return new["p"], new["q"]


def _step_with_new_p(r: float, p: Any, q: Any, reg: float, rate: float) -> tuple[Any, Any]:
    error, new_p = r - p @ q, _step(r, p, q, reg, rate)[0]
    return new_p, q + rate * (error * new_p - reg * q)


def _step_case(rng: np.random.Generator, k: int) -> dict[str, Any]:
    vectors = {"p": numbers(rng, k), "q": numbers(rng, k)}
    return {"r": stars(rng), **vectors, "reg": rng.choice([0.2, 0.5]), "rate": 0.1}


def _slopes(f: Callable[..., float], x: np.ndarray, h: float, back: int = 1) -> np.ndarray:
    return np.array([f(x + d) - f(x - back * d) for d in h * np.eye(len(x))]) / ((1 + back) * h)


def _slopes_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    c = numbers(rng, size + 1)

    def cube(x: np.ndarray) -> float:
        return float(c @ x) ** 3

    cube.__doc__ = f"the function x ↦ ({c.tolist()} · x)³"
    return {"F": cube, "x": numbers(rng, size + 1), "h": 0.01}


def _full_gradient(
    ratings: list[Any], P: np.ndarray, Q: np.ndarray, reg: float, add: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    d_P, d_Q = np.zeros_like(P), np.zeros_like(Q)
    for u, i, r in ratings:
        gradient = reference.mf_gradients(r, P[u], Q[i], reg=reg)
        d_P[u] = add * d_P[u] + gradient["p"]
        d_Q[i] = add * d_Q[i] + gradient["q"]
    return d_P, d_Q


def _penalty_once(ratings: list[Any], P: Any, Q: Any, reg: float) -> tuple[Any, Any]:
    d_P, d_Q = _full_gradient(ratings, P, Q, 0)
    return d_P + reg * P, d_Q + reg * Q


def _ratings_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    cells = rng.permutation(size * (size + 1))[: 2 * size]
    ratings = [(*divmod(int(cell), size + 1), stars(rng)) for cell in cells]
    k = (size + 1) // 2
    return {
        "ratings": ratings,
        "P": numbers(rng, size, k),
        "Q": numbers(rng, size + 1, k),
        "reg": 0.5,
    }


def _cubes(x: np.ndarray) -> float:
    """the function x ↦ Σ x_j³"""
    return float(np.sum(x**3))


def _direction_gradient(
    r: float, p: np.ndarray, q: np.ndarray, length_slope: float = 1, power: int = 3
) -> tuple[np.ndarray, np.ndarray]:
    length = np.linalg.norm(q)
    error = r - p @ q / length
    return -error * q / length, -error * (p / length - length_slope * (p @ q) * q / length**power)


EXERCISES = [
    Exercise(
        "03-by-hand",
        oracle=lambda: (1.55, 2.2),
        hints=[
            "Start with the error: e = r − p·q.",
            "e = 3. Now p + γ(e·q − λ·p), and q + γ(e·p − λ·q) with the old p.",
        ],
        mistakes={
            "The update of q must use the old p, not the new one.": lambda: (1.55, 2.365),
            "The penalty is missing: λ is 0.5 here.": lambda: (1.6, 2.3),
            "That step goes uphill. Subtract the gradient.": lambda: (0.45, 1.8),
        },
    ),
    Exercise(
        "03-differences",
        oracle=_slopes,
        case=_slopes_case,
        difficulty=2,
        examples=[(_cubes, [2], 0.5), (_cubes, [0, 1, 1], 0.1)],
        gradient=True,
        hints=[
            "Loop over the positions. For each, build a vector that is h there and 0 elsewhere.",
            "With that vector d, the slope is (F(x + d) - F(x - d)) / (2 * h).",
        ],
        mistakes={
            "That is the forward difference. Step both ways.": partial(_slopes, back=0),
            "The two points are 2h apart, not h.": lambda f, x, h: 2 * _slopes(f, x, h),
            "`/ 2 * h` multiplies by h. Write `/ (2 * h)`.": lambda f, x, h: (
                h**2 * _slopes(f, x, h)
            ),
            "You nudged every entry at once. Nudge one at a time.": lambda f, x, h: (
                (f(x + h) - f(x - h)) / (2 * h)
            ),
            "Your two points are one array: `up = x` makes no copy.": lambda f, x, h: 0 * x,
            "The step back undoes the step forward: `up = x` makes no copy.": lambda f, x, h: (
                _slopes(f, x, h, back=0) / 2
            ),
        },
    ),
    Exercise(
        "03-step",
        oracle=_step,
        case=_step_case,
        examples=[
            (5.0, [1], [2], 0.5, 0.1),
            (4.0, [0, 0], [1, 2], 0.3, 1.0),
            (2.0, [1], [3], 0.0, 0.05),
        ],
        in_place=["p", "q"],
        rules=[
            without_calling(
                "step",
                "gradient",
                "mf_sgd_step",
                "mf_gradients",
                on=lambda k: (4.0, np.ones(k), np.ones(k), 0.5, 0.1),
            )
        ],
        hints=[
            "The report blames q alone. What does its line read that the line above has changed?",
            "Work out both new vectors before you replace either.",
        ],
        mistakes={
            "The update of q uses the new p. Both must use the old vectors.": _step_with_new_p,
            "The penalty has no effect on your step.": lambda r, p, q, _, g: _step(r, p, q, 0, g),
            "Your step goes uphill.": lambda r, p, q, reg, g: _step(r, p, q, reg, -g),
        },
    ),
    Exercise(
        "03-full-gradient",
        oracle=_full_gradient,
        case=_ratings_case,
        difficulty=2,
        examples=[
            ([(0, 0, 5.0)], [[1], [3]], [[2]], 0.1),
            ([(0, 0, 0.0), (1, 0, 4.0)], [[1], [3]], [[2], [1]], 2.0),
        ],
        gradient=True,
        hints=[
            "The gradient of a sum is the sum of the gradients. Start from two arrays of zeros.",
            "Each (u, i, r) adds −e·Q[i] + λ·P[u] to row u of one, and likewise to the other.",
        ],
        mistakes={
            "Only the last rating of each row counts. In a loop, add with +=. With an array of "
            "rows, `d_P[users] += ...` keeps only the last too: use `np.add.at`.": partial(
                _full_gradient, add=False
            ),
            "The penalty is inside the sum, so it counts once for each rating.": _penalty_once,
            "The penalty is missing.": lambda ratings, P, Q, _: _full_gradient(ratings, P, Q, 0),
        },
    ),
    Exercise(
        "03-direction",
        oracle=_direction_gradient,
        case=lambda rng, k: {"r": stars(rng), "p": numbers(rng, k + 1), "q": numbers(rng, k + 1)},
        difficulty=3,
        examples=[
            (4.0, [1, 0], [3, 4]),
            (5.0, [1, 2], [2, 4]),
            (1.0, [0, 0], [0, 2]),
            (3.0, [1], [-2]),
        ],
        gradient=True,
        rules=[
            without_calling(
                "central_differences",
                "numerical_gradient",
                on=lambda k: (4.0, np.arange(k, dtype=float), np.ones(k)),
            )
        ],
        hints=[
            "Each gradient is still −e times that of the prediction. But q now appears twice.",
            "‖q‖ is the square root of Σ q_f², so its slope along q_f is q_f / ‖q‖.",
            "By the quotient rule, the slope of r̂ along q_f is (p_f·‖q‖ − (p·q)·q_f / ‖q‖) / ‖q‖².",
        ],
        mistakes={
            "You treated ‖q‖ as a constant, but it changes when q does.": partial(
                _direction_gradient, length_slope=0
            ),
            "The quotient rule subtracts its second term.": partial(
                _direction_gradient, length_slope=-1
            ),
            "The slope of ‖q‖ is q / ‖q‖, not q.": partial(_direction_gradient, power=2),
            "The slope of ‖q‖ is q / ‖q‖. It is ‖q‖² that has the slope 2q.": partial(
                _direction_gradient, length_slope=2, power=2
            ),
        },
    ),
]

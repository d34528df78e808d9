"""Biases, on MovieLens."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fmlearn import reference
from fmlearn.teach.exercises import numbers, stars
from fmlearn.teach.marking import Exercise
from fmlearn.teach.rules import no_loop, no_table


def _bias_step(r: float, mu: float, b_u: float, b_i: float, reg: float, rate: float) -> Any:
    new = reference.mf_sgd_step(r, np.zeros(0), np.zeros(0), b_u, b_i, mu, reg, rate)
    return new["b_u"], new["b_i"]


def _epoch(ratings: list[Any], mu: float, b_user: Any, b_item: Any, reg: float, rate: float) -> Any:
    for u, i, r in ratings:
        b_user[u], b_item[i] = _bias_step(r, mu, b_user[u], b_item[i], reg, rate)
    return b_user, b_item


def _epoch_with_two_errors(
    ratings: list[Any], mu: float, b_user: Any, b_item: Any, *rest: float
) -> Any:
    for u, i, r in ratings:
        b_user[u] = _bias_step(r, mu, b_user[u], b_item[i], *rest)[0]
        b_item[i] = _bias_step(r, mu, b_user[u], b_item[i], *rest)[1]
    return b_user, b_item


def _epoch_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    ratings = [(int(rng.integers(2)), int(rng.integers(3)), stars(rng)) for _ in range(size)]
    biases = {"b_user": numbers(rng, 2), "b_item": numbers(rng, 3)}
    return {"ratings": ratings, "mu": 3.5, **biases, "reg": 0.5, "rate": 0.1}


def _stop(errors: Any, patience: int) -> int:
    for epoch in range(1, len(errors) + 1):
        best = int(np.argmin(errors[:epoch])) + 1
        if epoch - best >= patience:
            break
    return best


def _curve_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    errors, patience = ((85 + rng.permutation(30)[: 2 * size + 3]) / 100).tolist(), 1 + size // 2
    if size > 4:  # repeat the best error, since a tie does not beat it
        kept = _stop(errors, patience)
        errors.insert(kept, errors[kept - 1])
    return {"errors": errors, "patience": patience}


def _cosines(Q: np.ndarray, i: int) -> np.ndarray:
    return Q @ Q[i] / np.linalg.norm(Q, axis=1)


def _nearest(score: Callable[..., np.ndarray]) -> Callable[..., list[int]]:
    return lambda Q, i, n: [int(j) for j in np.argsort(-score(Q, i)) if j != i][:n]


def _films_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    Q = rng.normal(size=(size + 4, 3)) * rng.uniform(0.3, 3, (size + 4, 1))
    return {"Q": Q.round(4), "i": int(rng.integers(len(Q))), "n": size + 1}


def _never_reset(errors: list[float], patience: int) -> int:
    failures = np.cumsum(
        [error >= min(errors[:n], default=np.inf) for n, error in enumerate(errors)]
    )
    return int(np.argmin(errors[: np.count_nonzero(failures < patience)])) + 1


def _left_out(residuals: np.ndarray, items: np.ndarray, d: float) -> list[float]:
    others = [np.delete(residuals, n)[np.delete(items, n) == i] for n, i in enumerate(items)]
    return [own.sum() / (len(own) + d) for own in others]


def _left_in(residuals: np.ndarray, items: np.ndarray, d: float) -> list[float]:
    return [residuals[items == i].sum() / (np.sum(items == i) + d) for i in items]


def _residuals_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    items = rng.integers(size + 1, size=2 * size + 1)
    return {"residuals": numbers(rng, len(items)), "items": items, "d": rng.choice([1.5, 3.0])}


def _many_films(n: int) -> tuple[np.ndarray, np.ndarray, float]:
    return np.ones(n), np.arange(n), 3.0


EXERCISES = [
    Exercise(
        "04-by-hand",
        oracle=lambda: 3.6,
        hints=[
            "Add four things: μ, the two biases and the dot product.",
            "The dot product is −0.2.",
        ],
        mistakes={
            "That is the baseline b_ui. Add the dot product.": lambda: 3.8,
            "The user's bias is negative.": lambda: 4.2,
        },
    ),
    Exercise(
        "04-bias-epoch",
        oracle=_epoch,
        case=_epoch_case,
        examples=[
            ([(0, 1, 5.0), (1, 1, 4.0)], 3.5, [0, 0], [0, 0], 0.1, 0.1),
            ([(0, 0, 1.0), (0, 0, 2.0)], 3.0, [0.5], [-1], 0.2, 0.5),
        ],
        in_place=["b_user", "b_item"],
        hints=[
            "The arithmetic is right. Where do the new values go?",
            "`b_u` is a copy of one number. Assign to `b_user[u]` and `b_item[i]`.",
        ],
        mistakes={
            "The biases are unchanged: the new values are never written back.": (
                lambda ratings, mu, b_user, b_item, reg, rate: (b_user, b_item)
            ),
            "Both biases must use the error from before either moves.": _epoch_with_two_errors,
            "The penalty is missing.": lambda ratings, mu, b_user, b_item, reg, rate: _epoch(
                ratings, mu, b_user, b_item, 0, rate
            ),
        },
    ),
    Exercise(
        "04-early-stopping",
        oracle=_stop,
        case=_curve_case,
        difficulty=2,
        examples=[
            ([0.95, 0.91, 0.92, 0.93, 0.90], 2),
            ([0.95, 0.91, 0.92, 0.93, 0.90], 3),
            ([0.9], 1),
            ([0.9, 0.8, 0.7], 1),  # the list ends first
            ([0.9, 0.8, 0.85], 5),
            ([0.9, 0.9, 0.8], 1),  # a tie
            ([0.9, 0.9], 3),
            ([0.9, 0.95, 0.8, 0.85, 0.7], 2),  # patience starts afresh at each best
            ([0.8, 0.95, 0.9, 0.7], 2),  # better than the last is not better than the best
            ([2.5, 1.5, 1.4999, 1.7], 1),
        ],
        hints=[
            "Go through the epochs in order, remembering the best so far.",
            "Leave the loop as soon as `epoch - best_epoch` reaches `patience`.",
        ],
        mistakes={
            "You looked at epochs that would never have been run.": lambda errors, patience: (
                np.argmin(errors) + 1
            ),
            "An error that only equals the best does not beat it.": lambda errors, patience: _stop(
                errors - 1e-9 * np.arange(len(errors)), patience
            ),
            "Epochs count from 1.": lambda errors, patience: _stop(errors, patience) - 1,
            "Start counting the failures afresh at each new best.": _never_reset,
        },
    ),
    Exercise(
        "04-similar",
        oracle=_nearest(_cosines),
        case=_films_case,
        difficulty=2,
        examples=[
            ([[1, 0], [2, 0], [0, 1], [-1, 0.1]], 1, 3),
            ([[2, 0], [0, 1], [1, 0]], 0, 1),
            ([[2, 0], [0, 1], [1, 0]], 2, 1),
        ],
        hints=[
            "Divide each row of Q by its length. Then cosines are dot products.",
            "Sort with `np.argsort(-cosines)`, and drop i itself before you keep n.",
        ],
        mistakes={
            "You ranked by dot product, which favours long vectors.": _nearest(
                lambda Q, i: Q @ Q[i]
            ),
            "Those are the least similar.": _nearest(lambda Q, i: -_cosines(Q, i)),
            "The film itself is in your list.": lambda Q, i, n: np.argsort(-_cosines(Q, i))[:n],
        },
    ),
    Exercise(
        "04-leave-one-out",
        oracle=_left_out,
        case=_residuals_case,
        difficulty=3,
        examples=[
            ([1, 2, -1], [0, 0, 1], 1.0),
            ([2], [3], 0.5),
            ([1, 1, 0, -2], [2, 2, 2, 0], 4.0),  # equal residuals, and a film with none
        ],
        rules=[no_loop(_many_films), no_table(_many_films)],
        hints=[
            "An offset needs only a sum and a count. What does leaving a rating out do to each?",
            "`np.bincount(items)` counts each film's ratings. With `weights=`, it sums them.",
            "Index both by `items`, to put them beside each rating. Then take that rating off.",
        ],
        mistakes={
            "Each rating still has a say in its own offset, which is a leak.": _left_in,
            "The rating has left the sum, but not the count.": lambda residuals, items, d: (
                _left_out(residuals, items, d + 1)
            ),
            "The rating has left the count, but not the sum.": lambda residuals, items, d: _left_in(
                residuals, items, d - 1
            ),
        },
    ),
]

"""Classification and ranking."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from fmlearn import reference
from fmlearn.reference.fm import logit_loss
from fmlearn.teach.exercises import numbers
from fmlearn.teach.marking import Exercise, Function
from fmlearn.teach.rules import without_calling


def _clicks_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {"clicked": rng.permutation(np.arange(size + 1) % 2), "y_hat": numbers(rng, size + 1)}


def _scores_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    liked = rng.permutation(np.arange(size + 2) % 2 == 0)
    return {"liked": liked, "scores": rng.integers(0, 4, size + 2).astype(float)}


def _auc(liked: np.ndarray, scores: np.ndarray, tie: float) -> float:
    gaps = np.subtract.outer(scores[liked], scores[~liked])
    return float(np.mean((gaps > 0) + tie * (gaps == 0)))


def _draws_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    items = rng.permutation(2 * size + 1)
    draws = [*rng.choice(items, 2 * size), *rng.choice(items[size:], size)]
    return {"own": items[:size].tolist(), "draws": [int(item) for item in draws]}


def _pair_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {name: numbers(rng, size) / 2 for name in ("v_u", "v_a", "v_b")}


def _pair_gradients(v_u: np.ndarray, v_a: np.ndarray, v_b: np.ndarray) -> tuple[Any, ...]:
    def loss(v_u: np.ndarray, v_a: np.ndarray, v_b: np.ndarray) -> float:
        return logit_loss(1, v_u @ v_a - v_u @ v_b)

    return tuple(reference.numerical_gradient(loss, {"v_u": v_u, "v_a": v_a, "v_b": v_b}).values())


def _pulled(v_u: Any, v_a: Any, v_b: Any, side: int = -1, sign_b: int = 1) -> tuple[Any, ...]:
    pull = expit(side * v_u @ (v_a - v_b))
    return -pull * (v_a - v_b), -pull * v_u, sign_b * pull * v_u


def _slate_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    k = 1 + size // 2
    return {"v_u": numbers(rng, k), "films": numbers(rng, size + 1, k)}


def _softmax_gradients(
    v_u: np.ndarray, films: np.ndarray, chances: Function = softmax, watched: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    slopes = chances(films @ v_u) - watched * np.eye(len(films))[0]
    return slopes @ films, np.outer(slopes, v_u)


EXERCISES = [
    Exercise(
        "11-by-hand",
        oracle=lambda: -0.75,
        hints=[
            "A score of log 3 means odds of 3 to 1. What probability did the model give to a like?",
            "The size of the pull is the probability given to the wrong answer. Its sign is y's.",
        ],
        mistakes={
            "The size is right. Should the score go up or down?": lambda: 0.75,
            "That is the probability of the right answer; the pull is that of the wrong one.": (
                lambda: -0.25
            ),
            "Use the probability of the wrong answer, and the label's sign.": lambda: 0.25,
        },
    ),
    Exercise(
        "11-labels",
        oracle=lambda clicked, y_hat: clicked - expit(y_hat),
        case=_clicks_case,
        examples=[([0], [0]), ([1, 1], [0, 3]), ([0, 1, 0], [8, -8, -8])],
        gradient=True,
        hints=[
            "What is the pull when y = 0? Our formula was derived for other labels.",
            "2 * clicked - 1 turns 0 and 1 into −1 and +1.",
        ],
        mistakes={
            "A row with no click still has no pull.": lambda c, y_hat: c * expit(-c * y_hat),
            "Your pull points away from the label.": lambda c, y_hat: expit(y_hat) - c,
            "What we expected is the probability σ(ŷ), not the score.": lambda c, y_hat: c - y_hat,
        },
    ),
    Exercise(
        "11-auc",
        difficulty=2,
        oracle=partial(_auc, tie=0.5),
        case=_scores_case,
        examples=[
            ([True, False, True], [3, 1, 1]),
            ([True, False], [2, 2]),
            ([True, False, False], [-0.5, -0.25, -0.75]),
        ],
        rules=[
            without_calling(
                "roc_auc_score", "roc_curve", on=lambda n: (np.arange(n) > 0, np.ones(n))
            )
        ],
        hints=[
            "scores[liked] and scores[~liked] are the two groups. Compare each with each.",
            "np.subtract.outer(a, b) holds every difference. Count those above 0, and half the 0s.",
        ],
        mistakes={
            "A tie counts as half a win, and you count it as a loss.": partial(_auc, tie=0),
            "A tie counts as half a win, and you count it as a whole one.": partial(_auc, tie=1),
        },
    ),
    Exercise(
        "11-negatives",
        oracle=lambda own, draws: [item for item in draws if item not in own][: len(own)],
        case=_draws_case,
        examples=[([3, 7], [5, 3, 7, 2, 9]), ([1, 2], [0, 0, 4]), ([0], [0, 0, 0, 5, 6])],
        in_place=["draws"],
        hints=[
            "Could one of the films that it returns be among the user's own?",
            "Throw away the draws that are in `own` first, and only then take as many as you need.",
        ],
        mistakes={
            "Some of your negatives are the user's own films.": lambda own, d: d[: len(own)],
            "You cut the list before rejecting, so too few are left.": lambda own, draws: [
                item for item in draws[: len(own)] if item not in own
            ],
            "Return only one negative for each of the user's films.": lambda own, draws: [
                item for item in draws if item not in own
            ],
        },
    ),
    Exercise(
        "11-pair",
        difficulty=2,
        oracle=_pair_gradients,
        case=_pair_case,
        examples=[([1], [2], [2]), ([0, 0], [1, 2], [3, 1]), ([2], [-1], [2])],
        gradient=True,
        hints=[
            "Each gradient is −pull times the slope of the margin, and the pull is σ(−margin).",
            "The margin's slopes are v_a − v_b for the user, v_u for film a and −v_u for film b.",
        ],
        mistakes={
            "Both films move the same way. They must move apart.": partial(_pulled, sign_b=-1),
            "The pull is σ(−margin), not σ(margin).": partial(_pulled, side=1),
            "Those are the slopes of the margin. Multiply each by −pull.": (
                lambda v_u, v_a, v_b: (v_a - v_b, v_u, -v_u)
            ),
        },
    ),
    Exercise(
        "11-softmax",
        difficulty=3,
        oracle=_softmax_gradients,
        case=_slate_case,
        examples=[
            ([1], [[2], [2]]),
            ([1, 2], [[3, 1]]),
            ([1, 1], [[500, 499], [500, 500], [0, 1]]),
            ([-1, -1], [[500, 499], [500, 500], [600, 600]]),
        ],
        gradient=True,
        rules=[
            without_calling(
                "numerical_gradient", on=lambda n: (np.ones(2), np.arange(2.0 * n).reshape(n, 2))
            )
        ],
        hints=[
            "The loss is −ŷ_0 + log Σ exp(ŷ_b). Find its slope for each score first, then use the "
            "chain rule.",
            "Each film's pull is what happened (1 or 0) minus the probability that it was given. "
            "The user's vector is in every score.",
            "exp(1000) overflows. What happens to the probabilities if you take the same number "
            "off every score? Choose that number well.",
        ],
        mistakes={
            "The algebra is right, but exp overflows or vanishes on scores far from 0.": partial(
                _softmax_gradients, chances=lambda scores: np.exp(scores) / np.exp(scores).sum()
            ),
            "The watched film is in the numerator too.": partial(_softmax_gradients, watched=0),
            "The films compete: their probabilities must add up to 1.": partial(
                _softmax_gradients, chances=expit
            ),
        },
    ),
]

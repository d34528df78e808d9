"""Classification and ranking."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from fmlearn import reference
from fmlearn.reference.fm import logit_loss
from fmlearn.teach.exercises import numbers
from fmlearn.teach.marking import Exercise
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
]

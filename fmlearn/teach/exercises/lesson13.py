"""One model, many encodings."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from fmlearn.teach.exercises import numbers
from fmlearn.teach.marking import Exercise
from fmlearn.teach.rules import linear_time


def _history_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n, k = size + 1, size // 2 + 1
    return {"p": numbers(rng, k), "w_rated": numbers(rng, n), "Y_rated": numbers(rng, n, k)}


def _extra(p: np.ndarray, w: np.ndarray, Y: np.ndarray, power: float = 1, times: int = 1) -> float:
    among = sum(a @ b for a, b in combinations(Y, 2))
    return (w.sum() + (Y @ p).sum()) / len(Y) ** 0.5 + times * among / len(Y) ** power


def _pitf_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {name: numbers(rng, size) for name in ("p", "q", "t_user", "t_item")}


def _untied(p: Any, q: Any, t_user: Any, t_item: Any, filler: float = 0) -> tuple[Any, ...]:
    rest = np.full(len(p), filler)
    return np.r_[p, rest], np.r_[rest, q], np.r_[t_user, t_item]


def _log_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    users = rng.permutation([0, 0, 1, *rng.integers(0, 3, size)])
    return {"users": users.tolist(), "items": (10 + rng.permutation(len(users))).tolist()}


def _last(users: list[int], items: list[int]) -> list[int]:
    earlier = ([-1] + [i for v, i in zip(users[:r], items) if v == u] for r, u in enumerate(users))
    return [own[-1] for own in earlier]


def _viewing_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n, k = size + 1, size // 2 + 1
    return {"p": numbers(rng, k), "Q_seen": numbers(rng, n, k), "Y_seen": numbers(rng, n, k)}


def _replay(
    p: np.ndarray, Q: np.ndarray, Y: np.ndarray, ahead: int = 0, power: float = 0.5
) -> np.ndarray:
    histories = (Y[: t + ahead] / max(t + ahead, 1) ** power for t in range(len(Q)))
    rows = ([p, q, *history] for q, history in zip(Q, histories))
    return np.array([sum(a @ b for a, b in combinations(row, 2)) for row in rows])


def _replay_svdpp(p: np.ndarray, Q: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return np.array([q @ (p + Y[:t].sum(axis=0) / max(t, 1) ** 0.5) for t, q in enumerate(Q)])


EXERCISES = [
    Exercise(
        "13-by-hand",
        oracle=lambda: (15, 5),
        hints=[
            "The row has 1 + 1 + 4 non-zero features. How many pairs is that?",
            "SVD++ has only the pairs in which one partner is the film being rated.",
        ],
        mistakes={
            "That counts each pair twice.": lambda: (30, 5),
            "The user with the film is in SVD++ too.": lambda: (15, 4),
            "SVD++ does not pair the user with their history.": lambda: (15, 9),
            "A feature is never paired with itself, and weights do not count.": lambda: (21, 7),
            "The history films are paired with each other too.": lambda: (9, 5),
        },
    ),
    Exercise(
        "13-extra",
        oracle=_extra,
        case=_history_case,
        difficulty=2,
        examples=[([2], [1], [[3]]), ([0, 0], [0, 0], [[1, 2], [3, 4]])],
        hints=[
            "With c = 1 / √n_u, the first two terms are c * (w_rated.sum() + (Y_rated @ p).sum()).",
            "The sum over pairs is (‖Σ y_j‖² − Σ ‖y_j‖²) / 2, and both partners bring a c.",
        ],
        mistakes={
            "A pair of history features has two factors c, not one.": partial(_extra, power=0.5),
            "You count each pair of history films twice.": partial(_extra, times=2),
            "The pairs within the history are missing.": partial(_extra, times=0),
        },
    ),
    Exercise(
        "13-untie",
        oracle=_untied,
        case=_pitf_case,
        difficulty=2,
        examples=[([1], [2], [3], [4]), ([1, 0], [0, 2], [3, 4], [5, 6])],
        hints=[
            "Let the first k factors serve the user and the tag, and the last k the item and tag.",
            "The user must see only the first half of the tag's vector. What fills their second?",
        ],
        mistakes={
            "Fill with zeros: a one lets the other half into the dot product.": partial(
                _untied, filler=1
            ),
            "The user and the item share a half, so they meet the same tag vector.": (
                lambda p, q, a, b: (np.r_[p, 0 * p], np.r_[q, 0 * q], np.r_[a, b])
            ),
        },
    ),
    Exercise(
        "13-last",
        oracle=_last,
        case=_log_case,
        examples=[
            ([0, 1, 0, 1], [10, 11, 12, 13]),
            ([5], [3]),
            ([0, 0, 0], [0, 1, 2]),
            ([7, 2, 7, 7, 2], [4, 4, 4, 0, 1]),
        ],
        hints=[
            "Whose film is in the row above?",
            "Keep a dictionary of each user's latest film. Read it first, and then update it.",
        ],
        mistakes={
            "The row above may belong to another user.": lambda users, items: [-1, *items[:-1]],
            "That is the row's own film, which gives the answer away.": lambda users, items: items,
            "That is the user's next film, not their last.": (
                lambda users, items: _last(users[::-1], items[::-1])[::-1]
            ),
            "Film 0 is a film, but `or` takes it for none.": lambda users, items: [
                item or -1 for item in _last(users, items)
            ],
        },
    ),
    Exercise(
        "13-replay",
        oracle=_replay,
        case=_viewing_case,
        difficulty=3,
        examples=[([1], [[2], [3], [0]], [[4], [1], [5]]), ([1, 2], [[3, 4]], [[5, 6]])],
        rules=[linear_time(lambda n: (np.ones(2), np.ones((n, 2)), np.ones((n, 2))))],
        hints=[
            "Write row t's pairs as in exercise 2. Which sums over the history do they need?",
            "c changes from row to row, so keep it out of the sums. Then each sum gains one term.",
            "Carry s = Σ y_j and the sum of the pairs y_j·y_j′. Score row t with c = 1/√t, and "
            "only then add film t: the pairs grow by s·y_t, and s by y_t. Row 0 is just p·q_0.",
        ],
        mistakes={
            "Film t is in its own history. Score the row first, and add the film afterwards.": (
                partial(_replay, ahead=1)
            ),
            "Each film of the history has the value 1/√t, not 1.": partial(_replay, power=0),
            "Each film of the history has the value 1/√t, not 1/t.": partial(_replay, power=1),
            "Those are SVD++'s pairs. The FM has the extra ones too.": _replay_svdpp,
        },
    ),
]

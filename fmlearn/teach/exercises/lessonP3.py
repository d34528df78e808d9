"""Project 3: lists from clicks, by implicit ALS and by pairwise ranking."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from fmlearn.teach.comparing import same
from fmlearn.teach.exercises import numbers
from fmlearn.teach.gains import mean_gain
from fmlearn.teach.marking import Exercise, Function, Verdict
from fmlearn.teach.projects.clicks import catalogue, clicks, popularity_ndcgs
from fmlearn.teach.projects.demands import (
    calls_to,
    costs_add,
    few_lines,
    from_rng,
    grows_linearly,
    require_settings,
    snapshots,
)
from fmlearn.teach.projects.stages import Milestone, Stage
from fmlearn.teach.projects.tables import open_ratings, sealed_ratings

MODULE, TITLE = "my_lists", "Lists from clicks, written by me in project 3."
SPREAD, N_STEPS = 0.1, 2  # of the starting factors; of conjugate gradients in a half-sweep
N_SWEEPS, N_EPOCHS = 8, 40  # at the milestones, as under the sliders
# Multiples of popularity's NDCG. On the validation clicks good settings reach 1.8 and 1.5.
ALS_TARGET, BPR_TARGET = 1.5, 1.3

Groups = tuple[np.ndarray, np.ndarray]

_TOY_Q = [[1, 0], [1, 1], [0, 1]]


# Stage 1


def _group_by(users: Any, items: Any, n_users: int, slip: str = "") -> Groups:
    owned: list[list[int]] = [[] for _ in range(n_users)]
    for u, i in zip(users, items):
        if i not in owned[u] or slip == "repeats":
            owned[u].append(i)
    owned = [own for own in owned if own or slip != "empty"]
    return _end_to_end(owned if slip == "unsorted" else [sorted(own) for own in owned])


def _end_to_end(owned: list[Any]) -> Groups:
    return np.cumsum([0, *map(len, owned)]), np.array([i for own in owned for i in own], np.int64)


def _owned(indptr: np.ndarray, items: np.ndarray) -> list[np.ndarray]:
    return np.split(items, indptr[1:-1])


def _log_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n_users = 1 + size // 2
    users, items = rng.integers(n_users, size=size + 1), rng.integers(size + 2, size=size + 1)
    return {"users": users, "items": items, "n_users": n_users + int(rng.integers(2))}


def _integer_arrays(answer: Function) -> str | None:
    parts = answer(np.array([1, 1]), np.array([4, 2]), 3)
    if not all(isinstance(part, np.ndarray) and part.dtype.kind == "i" for part in parts):
        return "the values are right, but both must come as NumPy arrays of integers."
    return None


# Stage 2


def _top_n(scores: Any, seen: Any, n: int, slip: str = "") -> np.ndarray:
    if slip in ("zero", "last"):
        lowered = 0 if slip == "zero" else -np.inf
        # The seen films tie, so they must be sorted as a learner would sort them.
        return np.argsort(-np.where(np.isin(np.arange(len(scores)), seen), lowered, scores))[:n]
    items = [i for i in range(len(scores)) if i not in seen or slip == "seen"]
    return np.array(sorted(items, key=lambda i: scores[i], reverse=slip != "worst")[:n], np.int64)


def _scores_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    scores = rng.choice(np.arange(-9, 9) + 0.5, size + 2, replace=False) / 5
    seen = np.flatnonzero(rng.random(size + 2) < 0.4)
    return {"scores": scores, "seen": seen, "n": int(rng.integers(1, 5))}


def _ndcgs(P: Any, Q: Any, seen: Groups, wanted: Groups, n: int, slip: str = "") -> np.ndarray:
    results = []
    for p, own, held in zip(P, _owned(*seen), _owned(*wanted)):
        listed = _top_n(Q @ p, own[:0] if slip == "seen" else own, n)
        gain = sum(1 / np.log2(place + 2) for place, i in enumerate(listed) if i in held)
        hits = {"places": n, "wanted": len(held)}.get(slip, min(n, len(held)))
        if len(held):
            results.append(gain / sum(1 / np.log2(place + 2) for place in range(hits)))
        elif slip == "zeros":
            results.append(0)
    return np.array(results, float)


def _judged_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n_users, n_items, k = 1 + size // 2, size + 2, 1 + size // 4
    P, Q = numbers(rng, n_users, k), numbers(rng, n_items, k)
    Q[:, 0] += np.arange(n_items) / 1000  # no ties
    kinds = rng.integers(3, size=(n_users, n_items))
    kinds[0, rng.integers(n_items)] = 1
    kinds[1:2] *= 2 * (size % 2)  # the second user wants nothing
    seen, wanted = (_end_to_end([np.flatnonzero(row == n) for row in kinds]) for n in (2, 1))
    return {"P": P, "Q": Q, "seen": seen, "wanted": wanted, "n": int(rng.integers(1, 5))}


# Stages 3 and 8. These sum over every film, with no use of the Gram matrix.


def _equations(Q: Any, own: Any, alpha: float, reg: float, slip: str = "") -> Groups:
    has = np.isin(np.arange(len(Q)), own)
    c = 1 + alpha * has
    weights = {"twice": c + has, "no gaps": c - 1}.get(slip, c)
    A = (Q.T * weights) @ Q + reg * np.eye(Q.shape[1])
    A = A - reg * np.eye(len(A)) + reg if slip == "no identity" else A
    return A, ((c - (slip == "alpha")) * has) @ Q


def _fold_in(Q: Any, own: Any, alpha: float, reg: float, slip: str = "") -> np.ndarray:
    return np.linalg.solve(*_equations(Q, own, alpha, reg, slip))


def _reasons(Q: Any, own: Any, item: int, alpha: float, reg: float) -> np.ndarray:
    A, _ = _equations(Q, own, alpha, reg)
    return np.array([Q[item] @ np.linalg.solve(A, (1 + alpha) * Q[j]) for j in own])


def _user_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    Q = numbers(rng, size + 2, 1 + size // 3)
    own = np.sort(rng.choice(len(Q), rng.integers(1, size + 1), replace=False))
    alpha, reg = float(rng.choice([2, 4])), float(rng.choice([0.5, 3]))
    return {"Q": Q, "own": own, "alpha": alpha, "reg": reg}


def _reasons_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    Q, own, alpha, reg = _user_case(rng, size).values()
    item = int(rng.choice(np.setdiff1d(np.arange(len(Q)), own)))
    return {"Q": Q, "own": rng.permutation(own), "item": item, "alpha": alpha, "reg": reg}


# Stage 4


def _times_A(x: Any, G: Any, Q: Any, own: Any, alpha: float, reg: float) -> np.ndarray:
    result = np.zeros(len(x))
    for f in range(len(x)):
        for g in range(len(x)):
            entry = G[f, g] + reg * (f == g)
            for i in own:
                entry += alpha * Q[i, f] * Q[i, g]
            result[f] += entry * x[g]
    return result


def _wrong_product(*arguments: Any, extra: int = 0, penalty: int = 1, gaps: int = 1) -> np.ndarray:
    x, G, Q, own, alpha, reg = arguments
    return _times_A(x, gaps * G, Q, own, alpha + extra, penalty * reg)


def _product_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    case = _user_case(rng, size)
    return {"x": numbers(rng, case["Q"].shape[1]), "G": case["Q"].T @ case["Q"]} | case


def _half_sweep(
    indptr: Any, items: Any, P: Any, Q: Any, G: Any, alpha: float, reg: float, n_steps: int,
    slip: str = "",
) -> None:  # fmt: skip
    for u, own in enumerate(_owned(indptr, items)):
        A = G + alpha * Q[own].T @ Q[own] + reg * np.eye(len(G))
        b = (alpha + (slip != "alpha")) * Q[own].sum(axis=0)
        P[u] *= slip != "cold"
        d = r = b - A @ P[u]
        for _ in range(n_steps):
            if r @ r < 1e-20 and slip != "unguarded":
                break
            P[u] += (r @ d) / (d @ A @ d) * d
            r = b - A @ P[u]
            d = r - (r @ A @ d) / (d @ A @ d) * d * (slip != "steepest")


def _shared_direction(*arguments: Any) -> None:
    """A half-sweep in which d starts as r itself, and not as a copy."""
    indptr, items, P, Q, G, alpha, reg, n_steps = arguments
    for p, own in zip(P, _owned(indptr, items)):
        A = G + alpha * Q[own].T @ Q[own] + reg * np.eye(len(G))
        d = r = (1 + alpha) * Q[own].sum(axis=0) - A @ p
        for _ in range(n_steps):
            if (before := r @ r) < 1e-20:
                break
            t = before / (d @ A @ d)
            p += t * d
            r -= t * A @ d
            d = r + (r @ r) / before * d


def _sweep_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    Q, _, alpha, reg = _user_case(rng, size).values()
    owned = [np.flatnonzero(row) for row in rng.random((1 + size // 2, len(Q))) < 0.4]
    indptr, items = _end_to_end(owned)
    P, n_steps = numbers(rng, len(owned), Q.shape[1]), int(rng.integers(Q.shape[1])) + 1
    arrays = {"indptr": indptr, "items": items, "P": P, "Q": Q, "G": Q.T @ Q}
    return arrays | {"alpha": alpha, "reg": reg, "n_steps": n_steps}


# Stage 5


def _als_sweeps(
    by_user: Groups, by_item: Groups, k: int, alpha: float, reg: float, n_sweeps: int,
    rng: np.random.Generator,
) -> Iterator[Groups]:  # fmt: skip
    P, Q = (rng.normal(0, SPREAD, (len(side[0]) - 1, k)) for side in (by_user, by_item))
    for _ in range(n_sweeps):
        _half_sweep(*by_user, P, Q, Q.T @ Q, alpha, reg, N_STEPS)
        _half_sweep(*by_item, Q, P, P.T @ P, alpha, reg, N_STEPS)
        yield P, Q


def _small_table() -> tuple[Groups, Groups]:
    """Twelve users and twenty films, by user and by film."""
    users, items = np.nonzero(np.random.default_rng(0).random((12, 20)) < 0.3)
    return _group_by(users, items, 12), _group_by(items, users, 20)


def _start_fault(first: Any, again: Any, other: Any) -> str | None:
    """An objection to P and Q as they start, for the small table and k = 30, from three seeds."""
    if [np.shape(part) for part in first] != [(12, 30), (20, 30)]:
        return "P needs a row of k factors for each user, and Q one for each film."
    if any(abs(part.mean()) > 0.03 or abs(part.std() - SPREAD) > 0.02 for part in first):
        return f"P and Q should start with mean 0 and standard deviation {SPREAD}."
    return from_rng(first, again, other)


def _alternates(answer: Function) -> str | None:
    (by_user, by_item), starts = _small_table(), []
    for seed in (1, 1, 2):
        run = partial(answer, by_user, by_item, 30, 2.0, 0.5, 2, np.random.default_rng(seed))
        with calls_to(answer, "half_sweep") as calls:
            models = snapshots(run(), 2, "yield P, Q", "sweep")
        if len(calls) != 4:
            return "a sweep is two calls of `half_sweep`: the users' half, and then the films'."
        starts.append((calls[0]["P"], calls[0]["Q"]))
    if not np.array_equal(calls[0]["indptr"], by_user[0]):
        return "begin each sweep with the users' half."
    for call in calls:
        if not np.allclose(call["G"], call["Q"].T @ call["Q"]):
            return (
                "G must be the Gram matrix of the side that is held still, as it is at that time."
            )
        if (call["alpha"], call["reg"], call["n_steps"]) != (2.0, 0.5, N_STEPS):
            return f"`half_sweep` needs alpha, reg and {N_STEPS} steps, in that order."
    if objection := _start_fault(*starts):
        return objection
    P, Q = deepcopy(starts[-1])
    for model in models:
        _half_sweep(*by_user, P, Q, Q.T @ Q, 2.0, 0.5, N_STEPS)
        _half_sweep(*by_item, Q, P, P.T @ P, 2.0, 0.5, N_STEPS)
        if not same(model, (P, Q), 1e-5):
            return "yield P and then Q, after both halves. The films' half changes Q, from by_item."
    return None


# Stage 6


def _negatives(indptr: Any, items: Any, n_items: int, uniform: Any, slip: str = "") -> np.ndarray:
    passed = []
    for own, draws in zip(_owned(indptr, items), _owned(indptr, uniform)):
        free = [i for i in range(n_items) if i not in own]
        for draw in draws:
            place = int(draw * len(free))
            if slip == "one skip" and free:
                passed.append(place + int(np.sum(own <= place)))
            elif slip == "left" and free:
                passed.append(free[place - 1] + 1 if place else 0)
            else:
                passed.append(free[place] if free else -1)
    return np.array(passed, np.int64)


def _negatives_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    has = rng.random((1 + size // 2, size + 2)) < 0.5
    has[0, rng.integers(size + 2)] = True
    indptr, items = _end_to_end([np.flatnonzero(row) for row in has])
    uniform = (rng.integers(100, size=len(items)) + 0.1) / 100  # never on the edge of a place
    return {"indptr": indptr, "items": items, "n_items": size + 2, "uniform": uniform}


def _many_users(rows: int, table: int) -> tuple[Any, ...]:
    return np.arange(rows + 1), np.zeros(rows, int), table, np.full(rows, 0.9)


def _keen_user(rows: int) -> tuple[Any, ...]:
    return np.array([0, rows]), 2 * np.arange(rows), 2 * rows, np.full(rows, 0.9)


def _integer_negatives(answer: Function) -> str | None:
    passed = answer(*_keen_user(2))
    if not isinstance(passed, np.ndarray) or passed.dtype.kind != "i":
        return "the values are right, but they must come as a NumPy array of integers."
    return None


# Stage 7


def _bpr_epoch(
    users: Any, chosen: Any, passed: Any, P: Any, Q: Any, reg: float, rate: float, slip: str = ""
) -> None:
    for u, a, b in zip(users, chosen, passed):
        if b == -1 and slip != "last row":
            continue
        gap, old_p, keep = Q[a] - Q[b], P[u].copy(), 1 - rate * reg
        step = rate * expit(old_p @ gap * (1 if slip == "sign" else -1))
        P[u] = keep * old_p + step * gap
        p = P[u] if slip == "new p" else old_p
        Q[a] = keep * Q[a] + step * p
        Q[b] = (2 - keep if slip == "penalty" else keep) * Q[b] - step * p


def _pairs_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n_items, k, chosen = 3, 1 + size // 2, rng.integers(2, size=size)
    passed = np.where(rng.random(size) < 0.2, -1, (chosen + rng.integers(1, 3, size)) % n_items)
    pairs = {"users": rng.integers(2, size=size), "chosen": chosen, "passed": passed}
    factors = {"P": numbers(rng, 2, k), "Q": numbers(rng, n_items, k)}
    return pairs | factors | {"reg": float(rng.choice([0.2, 0.5])), "rate": 0.1}


def _bpr_epochs(
    by_user: Groups, n_items: int, k: int, reg: float, rate: float, n_epochs: int,
    rng: np.random.Generator,
) -> Iterator[Groups]:  # fmt: skip
    indptr, items = by_user
    users = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
    P, Q = (rng.normal(0, SPREAD, (n, k)) for n in (len(indptr) - 1, n_items))
    for share in np.arange(n_epochs, 0, -1) / n_epochs:
        passed = _negatives(indptr, items, n_items, rng.random(len(items)))
        order = rng.permutation(len(items))
        _bpr_epoch(users[order], items[order], passed[order], P, Q, reg, rate * share)
        yield P, Q


def _pairs_fault(call: dict[str, Any], by_user: Groups) -> str | None:
    owned, pairs = _owned(*by_user), list(zip(call["users"], call["chosen"]))
    if any(np.asarray(call[name]).dtype.kind != "i" for name in ("users", "chosen", "passed")):
        return "users, chosen and passed must be arrays of integers."
    if sorted(pairs) != [(u, i) for u, own in enumerate(owned) for i in own]:
        return "an epoch should have each click once, with its film still beside its user."
    if any(b in owned[u] for u, b in zip(call["users"], call["passed"])):
        return "a negative is one of its user's own films. Put `passed` in the clicks' new order."
    if np.mean(call["users"][1:] == call["users"][:-1]) > 0.4:
        return "the pairs come user by user. Shuffle them."
    return None


def _samples_afresh(answer: Function) -> str | None:
    (by_user, _), starts = _small_table(), []
    for seed in (1, 1, 2):
        run = partial(answer, by_user, 20, 30, 0.5, 0.2, 4, np.random.default_rng(seed))
        with calls_to(answer, "bpr_epoch") as calls:
            models = snapshots(run(), 4, "yield P, Q", "epoch")
        if len(calls) != 4:
            return "call `bpr_epoch` once in each epoch."
        starts.append((calls[0]["P"], calls[0]["Q"]))
    for objection in (_start_fault(*starts), *(_pairs_fault(call, by_user) for call in calls)):
        if objection:
            return objection
    if len({frozenset(zip(c["users"], c["chosen"], c["passed"])) for c in calls}) < 4:
        return "two epochs have the same negatives. Draw new ones for each."
    rates = [round(float(call["rate"]), 6) for call in calls]
    if rates != [0.2, 0.15, 0.1, 0.05] or any(call["reg"] != 0.5 for call in calls):
        wanted = "with rate=0.2, four epochs should have the rates [0.2, 0.15, 0.1, 0.05]"
        return f"{wanted}, and the same `reg`. Yours have {rates}."
    P, Q = starts[-1]
    for call, model in zip(calls, models):
        _bpr_epoch(**(call | {"P": P, "Q": Q}))
        if not same(model, (P, Q), 1e-5):
            return "each epoch should go on from the last, and then yield P and Q, in that order."
    return None


# The milestones


def _against_popularity(
    train: Function, group_by: Function, ndcgs: Function, target: float
) -> Verdict:
    """`train(by_user, by_item)` gets all the open clicks, and yields models."""
    known, sealed = pd.concat(open_ratings()), sealed_ratings()
    (users, items), (n_users, n_items) = clicks(known), map(len, catalogue())
    by_user = group_by(users, items, n_users)
    *_, (P, Q) = train(by_user, group_by(items, users, n_items))
    yours = np.array(ndcgs(P, Q, by_user, group_by(*clicks(sealed), n_users), 10))
    popular = popularity_ndcgs(known, sealed)
    ratio, gain = yours.mean() / popular.mean(), mean_gain(popular, yours)
    result = f"your NDCG on the sealed clicks is {yours.mean():.3f}, {ratio:.2f} times popularity's"
    if not ratio >= target:
        return Verdict("failed", f"{result}. Look for settings that reach {target} times.")
    return Verdict("passed", f"{result}: a gain of {gain}.")


def _als_milestone(settings: Any, group_by: Function, sweeps: Function, ndcgs: Function) -> Verdict:
    require_settings(settings, k=(1, 128), alpha=(0.0, 1000.0), reg=(0.001, 1000.0))
    chosen = settings["k"], float(settings["alpha"]), float(settings["reg"])

    def train(by_user: Groups, by_item: Groups) -> Any:
        return sweeps(by_user, by_item, *chosen, N_SWEEPS, np.random.default_rng(0))

    return _against_popularity(train, group_by, ndcgs, ALS_TARGET)


def _bpr_milestone(settings: Any, group_by: Function, epochs: Function, ndcgs: Function) -> Verdict:
    require_settings(settings, "BPR_SETTINGS", k=(1, 128), reg=(0.0, 1.0), rate=(0.001, 0.5))
    chosen = settings["k"], float(settings["reg"]), float(settings["rate"])

    def train(by_user: Groups, by_item: Groups) -> Any:
        return epochs(by_user, len(by_item[0]) - 1, *chosen, N_EPOCHS, np.random.default_rng(0))

    return _against_popularity(train, group_by, ndcgs, BPR_TARGET)


EXERCISES: list[Exercise] = [
    Stage(
        "P3-group",
        _group_by,
        _log_case,
        number=1,
        name="group_by",
        difficulty=2,
        examples=[([2, 0, 2, 0, 2], [3, 1, 0, 1, 2], 4)],
        rules=[
            _integer_arrays,
            grows_linearly(
                lambda n: (np.arange(5 * n) % n, np.arange(5 * n) % 7, n),
                "you go through all the clicks once for each user.",
            ),
        ],
        hints=[
            "Which of Python's containers forgets repeats by itself?",
            "Go through the log once, and put each film into a set that belongs to its user. Only"
            " then build the two arrays.",
            "Make a list of n_users empty sets, and fill them. Start indptr at [0]. For each set,"
            " extend one long list by its sorted films, and append that list's length to indptr.",
        ],
        mistakes={
            "A film that was clicked twice should appear once.": partial(_group_by, slip="repeats"),
            "Each user's films should be in rising order.": partial(_group_by, slip="unsorted"),
            "A user with no clicks still needs an entry in indptr.": partial(
                _group_by, slip="empty"
            ),
            "The last users may have no clicks, so count up to n_users.": (
                lambda users, items, _: _group_by(users, items, users.max() + 1)
            ),
            "indptr begins with 0, where the first user starts.": (
                lambda *a: (_group_by(*a)[0][1:], _group_by(*a)[1])
            ),
        },
    ),
    Stage(
        "P3-top",
        _top_n,
        _scores_case,
        number=2,
        name="top_n",
        difficulty=2,
        examples=[([0.9, -0.2, 0.4, -0.7, 0.1], [0, 4], 10), ([0.3, 0.5], [0, 1], 2)],
        rules=[
            few_lines(
                lambda: (np.cos(np.arange(3000)), np.array([0, 7]), 10),
                1000,
                "Python visits every film, which is too slow for a slider. Leave that to NumPy.",
            )
        ],
        hints=[
            "Which score is sure to come last, whatever the others are?",
            "In a copy, give the seen films the score `-np.inf`. `np.argsort` sorts upwards.",
            "Copy; lower the seen films; shorten n to the number of unseen films, if that is less;"
            " take the first n of `np.argsort(-scores)`. For more speed, let `np.argpartition`"
            " find the best n, and sort only those.",
        ],
        mistakes={
            "The list holds films that the user has seen.": partial(_top_n, slip="seen"),
            "A score of 0 still beats a negative one.": partial(_top_n, slip="zero"),
            "When too few films are left, the list should be shorter than n.": partial(
                _top_n, slip="last"
            ),
            "Those are the worst films.": partial(_top_n, slip="worst"),
        },
    ),
    Stage(
        "P3-ndcg",
        _ndcgs,
        _judged_case,
        number=2,
        name="ndcgs",
        difficulty=2,
        calls=["top_n"],
        hints=[
            "Take one user at a time. `Q @ P[u]` holds their score for every film.",
            "Work out the worth of the n places once. `np.isin` marks a list's hits. A list can be"
            " shorter than n, and a perfect one has min(n, number wanted) hits.",
            "For each u: slice their films out of `seen` and `wanted`; skip them if they want none;"
            " call top_n; add up the worth of the places that hit; divide by the perfect worth.",
        ],
        mistakes={
            "A user who wants fewer than n films cannot hit in all n places.": partial(
                _ndcgs, slip="places"
            ),
            "Even a perfect list has only n places.": partial(_ndcgs, slip="wanted"),
            "Leave out a user who wants nothing. A 0 would lower the mean.": partial(
                _ndcgs, slip="zeros"
            ),
            "The lists hold films that their users have seen.": partial(_ndcgs, slip="seen"),
            "Return each user's NDCG, not their mean.": lambda *a: _ndcgs(*a).mean(),
        },
    ),
    Stage(
        "P3-fold",
        _fold_in,
        _user_case,
        number=3,
        name="fold_in",
        examples=[(_TOY_Q, [0, 1], 1.0, 1.0), (_TOY_Q, [], 2.0, 0.5)],
        hints=[
            "`Q[own]` holds the user's films as rows. Their sum of q qᵀ is a Gram matrix too.",
            "A is two Gram matrices, one of them times α, plus λ times `np.eye(k)`. b is a sum of"
            " rows, times 1 + α. `np.linalg.solve(A, b)` does the rest.",
        ],
        mistakes={
            "G counts the user's own films once already, so they add α, not 1 + α.": partial(
                _fold_in, slip="twice"
            ),
            "A lacks G, which stands for all the gaps.": partial(_fold_in, slip="no gaps"),
            "In b, a film has its whole confidence, 1 + α.": partial(_fold_in, slip="alpha"),
            "λ belongs on the diagonal alone.": partial(_fold_in, slip="no identity"),
        },
    ),
    Stage(
        "P3-product",
        _times_A,
        _product_case,
        number=4,
        name="times_A",
        difficulty=2,
        compiled=True,
        examples=[([1, 2], [[2, 1], [1, 2]], _TOY_Q, [0, 1], 1.0, 1.0)],
        rules=[
            few_lines(
                lambda: (np.ones(16), np.eye(16), np.ones((5000, 16)), np.arange(40), 2.0, 1.0),
                10_000,
                "it does too much. Each film in `own` should cost O(k), and the others nothing.",
            ),
        ],
        hints=[
            "(q qᵀ) x is the same as q (q·x). One of these is a matrix times a vector, and the"
            " other is a vector times a number.",
            "Start a new array at λx, and add Gx with two loops. Then, for each of the user's"
            " films, one loop over f finds q·x, and a second adds that many α·q.",
        ],
        mistakes={
            "The films' term has the factor α, not 1 + α.": partial(_wrong_product, extra=1),
            "λx is missing.": partial(_wrong_product, penalty=0),
            "Gx is missing.": partial(_wrong_product, gaps=0),
        },
    ),
    Stage(
        "P3-half",
        _half_sweep,
        _sweep_case,
        number=4,
        name="half_sweep",
        difficulty=3,
        calls=["times_A"],
        compiled=True,
        in_place=["P"],
        examples=[
            ([0, 2], [0, 1], [[0, 0]], _TOY_Q, [[2, 1], [1, 2]], 1.0, 1.0, 2),
            ([0, 0], [], [[0, 0]], _TOY_Q, [[2, 1], [1, 2]], 1.0, 1.0, 1),
        ],
        hints=[
            "Each user has three vectors: p, r and d. `times_A` is called once before the steps,"
            " and once in each.",
            "`p = P[u]` is a view, so `p += ...` changes P, and `p = p + ...` does not. The other"
            " way round, `d = r` is no copy: `r -= ...` would then change d too.",
            "For each u: slice out `own`; add up b; r = b − times_A(p); d = a copy of r. In each"
            " step: stop if r·r is tiny; find A d; find t; move p and r; make the new d from the"
            " new r·r and the old one.",
        ],
        mistakes={
            "P is unchanged: `p = p + ...` makes a new array.": lambda *a: None,
            "Each direction is plain r, with no memory of the last.": partial(
                _half_sweep, slip="steepest"
            ),
            "`d = r` makes no copy, so `r -= ...` changes d too.": _shared_direction,
            "Start from the row that P has, not from zero.": partial(_half_sweep, slip="cold"),
            "In b, a film has its whole confidence, 1 + α.": partial(_half_sweep, slip="alpha"),
            "This p is at the bottom already, so t is 0/0. Stop before that step.": partial(
                _half_sweep, slip="unguarded"
            ),
        },
    ),
    Stage(
        "P3-als",
        _als_sweeps,
        number=5,
        name="als_sweeps",
        calls=["half_sweep"],
        rules=[_alternates],
        hints=[
            "An indptr is one longer than the number of rows. `*by_user` unpacks the two arrays"
            " into two arguments.",
            "Draw P and Q. In each sweep call half_sweep with by_user, P, Q and QᵀQ, then with the"
            " two sides swapped throughout, and then `yield P, Q`.",
        ],
    ),
    Stage(
        "P3-negatives",
        _negatives,
        _negatives_case,
        number=6,
        name="negatives",
        difficulty=3,
        examples=[([0, 3], [1, 2, 5], 8, [0.1, 0.5, 0.7]), ([0, 2], [0, 1], 2, [0.1, 0.9])],
        rules=[
            _integer_negatives,
            costs_add(_many_users, "you go through the whole catalogue for each user."),
            grows_linearly(_keen_user, "each draw walks through its user's films."),
        ],
        hints=[
            "The answer is its place, plus the number of the user's own films below it. So for"
            " each own film, ask how many free films lie below that one.",
            "In the example, the own films 1, 2 and 5 have 1, 1 and 3 free films below them. These"
            " counts never fall, so `np.searchsorted` can search them.",
            "For each user who lacks something: places = (their numbers × the number of free"
            " films), rounded down; below = own − np.arange(len(own)); and add to each place the"
            " number of entries in `below` that are at most that place.",
        ],
        mistakes={
            "Stepping over the own films up to the place can carry you onto another, or past it.": (
                partial(_negatives, slip="one skip")
            ),
            "That is one of the user's own films. Which `side` should the search take?": partial(
                _negatives, slip="left"
            ),
        },
    ),
    Stage(
        "P3-pairs",
        _bpr_epoch,
        _pairs_case,
        number=7,
        name="bpr_epoch",
        difficulty=2,
        compiled=True,
        in_place=["P", "Q"],
        examples=[([0], [0], [1], [[1, 2]], [[2, 0], [0, 1]], 0.5, 0.1)],
        hints=[
            "It is project 1's epoch, with two films in place of one, and another e.",
            "For each pair: `continue` if passed is -1; sum the margin over f; find e; then, for"
            " each f, read all three old numbers before you write any.",
        ],
        mistakes={
            "e should be large when the margin is negative.": partial(_bpr_epoch, slip="sign"),
            "The films were moved by the new p, and must be by the old.": partial(
                _bpr_epoch, slip="new p"
            ),
            "The penalty shrinks the passed film too. Only the sign of e·p differs.": partial(
                _bpr_epoch, slip="penalty"
            ),
            "Row -1 is the last film. Skip a pair whose negative is -1.": partial(
                _bpr_epoch, slip="last row"
            ),
        },
    ),
    Stage(
        "P3-bpr",
        _bpr_epochs,
        number=7,
        name="bpr_epochs",
        difficulty=2,
        calls=["negatives", "bpr_epoch"],
        rules=[_samples_afresh],
        hints=[
            "`bpr_epoch` wants the user of each click, and by_user has only indptr. `np.diff` gives"
            " each user's count, and `np.repeat` repeats.",
            "Draw P and Q. In each epoch: get the negatives from `rng.random(number of clicks)`,"
            " while the clicks are still in order; index all three arrays with one permutation;"
            " call bpr_epoch with this epoch's rate; `yield P, Q`.",
        ],
    ),
    Stage(
        "P3-reasons",
        _reasons,
        _reasons_case,
        number=8,
        name="reasons",
        difficulty=3,
        examples=[(_TOY_Q, [0, 1], 2, 1.0, 1.0)],
        hints=[
            "Write the score as q·p, and then p as A⁻¹b. What is b a sum of?",
            "A⁻¹ of a sum is the sum of the A⁻¹s. Keep all the user's films in A.",
            "Film j's share is (1 + α) q_itemᵀ A⁻¹ q_j. A is symmetric, so solve A z = q_item once,"
            " and then the shares are (1 + α) times `Q[own] @ z`.",
        ],
        mistakes={
            "Each film enters b with the confidence 1 + α.": lambda *a: _reasons(*a) / (1 + a[3]),
            "Folding in each film alone gives each another A, and the shares no longer add up.": (
                lambda Q, own, item, *rest: [Q[item] @ _fold_in(Q, [j], *rest) for j in own]
            ),
        },
    ),
    Milestone(
        "P3-milestone",
        _als_milestone,
        names=["SETTINGS", "group_by", "als_sweeps", "ndcgs"],
        hints=[
            "Use the sliders under stage 5. Their caption gives the multiple of popularity.",
            "Take k large, and then look for the best λ. If you raise α, raise λ too.",
        ],
    ),
    Milestone(
        "P3-rival",
        _bpr_milestone,
        names=["BPR_SETTINGS", "group_by", "bpr_epochs", "ndcgs"],
        hints=[
            "Use the sliders under stage 7. BPR's λ is paid at every step, so it is far smaller.",
            "Most random pairs are easy, and pull very little. BPR needs long steps, and many"
            " factors.",
        ],
    ),
]

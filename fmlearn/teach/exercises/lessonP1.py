"""Project 1: biased matrix factorization, from ids to a top ten."""

from collections import Counter
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import root_mean_squared_error as rmse

from fmlearn import MF, MovieLens, split
from fmlearn.teach.exercises import numbers, stars
from fmlearn.teach.marking import Exercise, Function, Verdict
from fmlearn.teach.projects.demands import costs_add, from_rng, require_settings
from fmlearn.teach.projects.reach import mentions
from fmlearn.teach.projects.stages import Milestone, Stage
from fmlearn.teach.projects.tables import Ratings, arrays, open_ratings, sealed_ratings
from fmlearn.teach.rules import no_table

MODULE, TITLE = "my_mf", "Biased matrix factorization, written by me in project 1."
SPREAD = 0.05  # of the starting factors
N_EPOCHS, PATIENCE = 100, 5  # at the milestone
MARGIN = 0.005  # the most by which the learner's RMSE may exceed the package's
TARGET = 0.893  # biases alone get 0.897 at best; k = 32 and λ = 0.1, under 0.891 on any seed tried

Model = dict[str, Any]


# Stage 1


def _number_ids(ids: np.ndarray, known: np.ndarray) -> np.ndarray:
    return pd.Index(known).get_indexer(ids)


def _ids_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    pool = rng.choice(99, size + 3, replace=False)
    pool = np.array([f"tt{n}" for n in pool]) if size == 5 else pool
    return {"ids": rng.choice(pool, size + 2), "known": np.sort(pool[: size + 1])}


def _whole_numbers(answer: Function) -> str | None:
    rows = answer(np.array([7, 5]), np.array([3, 7]))
    if not isinstance(rows, np.ndarray) or rows.dtype.kind != "i":
        return "the values are right, but rows must come as a NumPy array of integers."
    return None


# Stage 2. The stand-ins draw nothing from `rng`, so that all right versions of `fit` agree.


def _start(n_users: int, n_items: int, k: int, rng: np.random.Generator) -> tuple[Any, ...]:
    factors = np.random.default_rng(0).normal(0, SPREAD, (n_users + n_items, k))
    parts = np.zeros(n_users), np.zeros(n_items), factors[:n_users], factors[n_users:]
    return tuple(part.astype(np.float32) for part in parts)


def _good_start(answer: Function) -> str | None:
    shapes = {"b_user": (300,), "b_item": (200,), "P": (300, 40), "Q": (200, 40)}
    parts, again, other = (answer(300, 200, 40, np.random.default_rng(s)) for s in (1, 1, 2))
    if not isinstance(parts, tuple | list) or len(parts) != 4:
        return "return four arrays, separated by commas: b_user, b_item, P, Q."
    for (name, shape), part in zip(shapes.items(), parts):
        if np.shape(part) != shape:
            wanted = f"for 300 users, 200 items and k = 40, {name} should have shape {shape}"
            return f"{wanted}, but it has shape {np.shape(part)}."
        if getattr(part, "dtype", None) != np.float32:
            return f"{name} should be an array of float32. `.astype(np.float32)` converts one."
        if part.ndim == 1 and part.any():
            return f"{name} should start at zero."
        spreads = [part.std(axis=axis).mean() for axis in range(part.ndim)]
        if part.ndim == 2 and min(spreads) < 1e-6:
            return f"{name} repeats itself, and factors that start equal stay equal (lesson 03)."
        if part.ndim == 2 and (abs(part.mean()) > 0.005 or abs(part.std() - SPREAD) > 0.005):
            found = f"{part.mean():z.2f} and {part.std():.3f}"
            return f"{name} should have mean 0 and standard deviation {SPREAD}, not {found}."
    if np.array_equal(parts[2][:200], parts[3]) or np.shares_memory(parts[0], parts[1]):
        return "users and items share their numbers. Each side needs arrays of its own."
    return from_rng(parts[2:], again[2:], other[2:])


def _shuffle(users: Any, items: Any, ratings: Any, rng: np.random.Generator) -> Ratings:
    order = np.lexsort((users, items))[::-1]  # the same for ids as for rows, and if done twice
    return users[order], items[order], ratings[order]


def _good_shuffle(answer: Function) -> str | None:
    rows = np.arange(1000)
    given = rows // 10, rows % 10, rows / 8
    copies = [[column.copy() for column in given] for _ in range(3)]
    mixed, again, other = (answer(*c, np.random.default_rng(s)) for c, s in zip(copies, (1, 1, 2)))
    if not np.array_equal(copies[0], given):
        return "your function changes the arrays that it is given. Return shuffled copies."
    if not isinstance(mixed, tuple | list) or [np.shape(c) for c in mixed] != [(1000,)] * 3:
        return "return three arrays, each as long as it was: users, items, ratings."
    if [getattr(column, "dtype", None) for column in mixed] != [c.dtype for c in given]:
        return "each array should keep its type. Stacked with the ratings, rows turn into floats."
    order = 10 * mixed[0] + mixed[1]
    if not np.array_equal(order / 8, mixed[2]):
        return "ratings have been parted from their users or items. Use one order for all three."
    if not np.array_equal(np.sort(order), rows):
        return "some ratings are lost and others repeated. Each must appear exactly once."
    if abs(np.corrcoef(order[1:], order[:-1])[0, 1]) > 0.2:
        return "the ratings are not mixed: neighbours are still neighbours."
    return from_rng(mixed, again, other)


# Stages 3 and 4


def _epoch(
    users: Any, items: Any, ratings: Any, mu: float, b_user: Any, b_item: Any, P: Any, Q: Any,
    reg: float, rate: float, slip: str = "",
) -> float:  # fmt: skip
    if not all(isinstance(column, np.ndarray) for column in (users, items, ratings)):
        raise TypeError("the epoch needs users, items and ratings as NumPy arrays")
    errors, dot = [], 0.0
    for u, i, r in zip(users, items, ratings):
        dot = P[u] @ Q[i] + (dot if slip == "stale" else 0)
        e = r - mu * (slip != "mu") - b_user[u] - b_item[i] - dot
        keep = 1 - rate * reg
        new_p = keep * P[u] + rate * e * Q[i]
        Q[i] = keep * Q[i] + rate * e * (new_p if slip == "view" else P[u])
        P[u] = new_p
        keep = 1 if slip == "penalty" else keep
        b_user[u], b_item[i] = keep * b_user[u] + rate * e, keep * b_item[i] + rate * e
        errors.append(float(e))
    return np.square(errors).sum()


def _epoch_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n_users, n_items, k = 2, 3, (1, 4, 1, 0, 4, 5)[size - 1]
    n_users, n_items = (n_items, n_users) if size % 3 == 0 else (n_users, n_items)
    shapes = {"b_user": (n_users,), "b_item": (n_items,), "P": (n_users, k), "Q": (n_items, k)}
    return {
        "users": rng.integers(n_users, size=size),
        "items": rng.integers(n_items, size=size),
        "ratings": stars(rng, size),
        "mu": float(rng.choice([3, 3.5])),
        **{name: numbers(rng, *shape).astype(np.float32) / 2 for name, shape in shapes.items()},
        "reg": float(rng.choice([0.2, 0.5])),
        "rate": float(rng.choice([0.05, 0.1])),
    }


def _large_epoch(rows: int, table: int) -> tuple[Any, ...]:
    ids = np.arange(rows) % table
    parts = _start(table, table, 2, np.random.default_rng(0))
    return ids, ids, np.ones(rows), 0.5, *parts, 0.1, 0.01


def _own_loop(answer: Function) -> str | None:
    if "plain_epoch" in mentions(answer):
        return "compiled code cannot call `plain_epoch`, which is plain Python. Write the loop out."
    return None


_ONE_ROW_A_STEP = costs_add(
    _large_epoch, "each step works through a whole table, not one row of it."
)
_EPOCH: dict[str, Any] = {
    "oracle": _epoch,
    "case": _epoch_case,
    "examples": [([0], [0], [5], 3, [0], [0.5], [[1, 0]], [[0.5, 2]], 0.5, 0.1)],
    "in_place": ["b_user", "b_item", "P", "Q"],
    "tolerance": 1e-4,
    "mistakes": {
        "Q was updated from the new p, and must be from the old. `P[u]` is a view, not a copy: it"
        " changes when P does.": partial(_epoch, slip="view"),
        "The dot product must start from zero for each rating.": partial(_epoch, slip="stale"),
        "The prediction lacks mu.": partial(_epoch, slip="mu"),
        "The biases are penalised too.": partial(_epoch, slip="penalty"),
        "Return the sum of the squared errors, not their mean.": lambda *a: _epoch(*a) / len(a[0]),
        "Return the sum of the squared errors, not the RMSE.": lambda *a: np.sqrt(
            _epoch(*a) / len(a[0])
        ),
        "The arrays are unchanged: you have updated copies.": lambda *a: _epoch(*deepcopy(a)),
        "Only the first rating was visited. Is `return` inside the loop?": lambda *a: _epoch(
            *(column[:1] for column in a[:3]), *a[3:]
        ),
    },
}


# Stage 5


def _predict(model: Model, users: Any, items: Any, slip: str = "") -> np.ndarray:
    predictions = []
    for u, i in zip(_number_ids(users, model["users"]), _number_ids(items, model["items"])):
        has_u, has_i = (u >= 0 or slip == "last row"), (i >= 0 or slip == "last row")
        if slip == "mean":
            has_u = has_i = has_u and has_i
        taste = model["P"][u] @ model["Q"][i] * (slip == "product" or (has_u and has_i))
        predictions.append(model["b_user"][u] * has_u + model["b_item"][i] * has_i + taste)
    return model["mu"] + np.array(predictions, float)


def _model(rng: np.random.Generator, n_users: int, n_items: int, k: int) -> Model:
    return {
        "users": 10 * np.arange(1, n_users + 1),
        "items": 7 + 100 * np.arange(n_items),
        "mu": float(rng.choice([3, 3.5])),
        "b_user": numbers(rng, n_users),
        "b_item": numbers(rng, n_items),
        "P": numbers(rng, n_users, k),
        "Q": numbers(rng, n_items, k),
    }


def _pairs_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    model = _model(rng, 2, 3, (1, 1, 4, 0, 4, 5)[size - 1])
    users, items = rng.choice([*model["users"], 15], size), rng.choice([*model["items"], 999], size)
    return {"model": model, "users": users, "items": items}


def _large_model(n: int) -> tuple[Any, ...]:
    model = _model(np.random.default_rng(0), n, n, 2)
    return model, model["users"], model["items"]


_TOY_MODEL = {
    **{"users": np.array([7, 12]), "items": np.array([260, 858]), "mu": 3.5},
    **{"b_user": np.array([-0.5, 0.2]), "b_item": np.array([0.3, 0.6])},
    **{"P": np.array([[1.0, 0], [0.5, -1]]), "Q": np.array([[0.4, 0.4], [-0.2, 1]])},
}


# Stage 6


def _fit(
    train: Ratings, valid: Ratings, k: int, reg: float, rate: float, n_epochs: int, patience: int,
    rng: np.random.Generator, slip: str = "",
) -> tuple[Model, list[tuple[float, float]]]:  # fmt: skip
    (users, u), (items, i) = (np.unique(ids, return_inverse=True) for ids in train[:2])
    parts = dict(zip(["b_user", "b_item", "P", "Q"], _start(len(users), len(items), k, rng)))
    model = {"users": users, "items": items, "mu": np.mean(train[2]), **parts}
    rows = (u, i, train[2]) if slip == "order" else _shuffle(u, i, train[2], rng)
    models, curve = [], []
    for epoch in range(n_epochs):
        squares = _epoch(*rows, model["mu"], *parts.values(), reg, rate)  # type: ignore[call-arg]
        if not np.isfinite(squares):
            raise FloatingPointError(f"training diverged in epoch {epoch + 1}")
        errors = valid[2] - _predict(model, *valid[:2])
        curve.append((np.sqrt(squares / len(u)), np.sqrt(np.mean(errors**2))))
        models.append({name: np.copy(value) for name, value in model.items()})
        best = int(np.argmin([error for _, error in curve]))
        if epoch - best >= patience + (slip == "late"):
            break
    return models[-1 if slip == "last" else best], curve


def _table(rng: np.random.Generator, n: int) -> Ratings:
    pairs = np.sort(rng.choice(12, n, replace=False))
    return 10 + 10 * (pairs // 4), 7 + 100 * (pairs % 4), stars(rng, n)


def _fit_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """A curve that is nearly level somewhere is redrawn, lest round-off choose the best epoch."""
    never_stop: dict[str, Any] = {"patience": 99}
    while True:
        case: dict[str, Any] = {"train": _table(rng, size + 2), "valid": _table(rng, 3)}
        case |= {"k": 1 + size // 4, "reg": 0.1, "rate": float(rng.choice([0.1, 0.3]))}
        case |= {"n_epochs": 2 * size, "patience": int(rng.integers(1, 5)), "rng": rng}
        errors = [error for _, error in _fit(**(case | never_stop))[1]]
        if np.diff(np.sort(errors)).min() > 1e-4:
            return case | {"rng": np.random.default_rng(0)}


def _stops_well(answer: Function) -> str | None:
    rng = np.random.default_rng(0)
    train, strangers = _table(rng, 9), (np.array([1]), np.array([1]), np.array([5.0]))
    if len(answer(train, strangers, 2, 0.1, 0.1, 9, 2, rng)[1]) != 3:
        return "an error that only equals the best so far does not beat it."
    wanted = "with rate=30 the run diverges, and `fit` should raise FloatingPointError"
    try:
        answer(train, train, 2, 0.1, 30.0, 50, 50, rng)
    except FloatingPointError:
        return None
    except Exception as error:
        return f"{wanted}, not {type(error).__name__}."
    return f"{wanted}."


# Stage 7


def _fit_any_scale(train: Ratings, valid: Ratings, *settings: Any) -> Model:
    """Trains in units in which the ratings span 4, as stars do."""
    unit = np.ptp(train[2]) / 4 or 1.0
    model, _ = _fit((*train[:2], train[2] / unit), (*valid[:2], valid[2] / unit), *settings)
    powers = {"mu": 1, "b_user": 1, "b_item": 1, "P": 1, "Q": 0}
    return model | {name: model[name] * unit**power for name, power in powers.items()}


def _any_scale(answer: Function) -> str | None:
    """On 12 users and 10 films whose ratings are biases and taste, with no noise."""
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.permutation(120), 10)
    ratings = 3 + np.cos(users) / 2 + np.cos(items) / 2 + (-1.0) ** (users + items)

    def miss(scale: float, shift: float) -> float:
        marks = scale * ratings + shift
        train, valid = ((users[part], items[part], marks[part]) for part in np.s_[:100, 100:])
        model = answer(train, valid, 2, 0.02, 0.08, 25, 25, rng)
        if not isinstance(model, dict):
            raise TypeError("it should return the model alone, as a dictionary")
        return float(np.sqrt(np.mean((_predict(model, *valid[:2]) - valid[2]) ** 2)))

    scales = {"stars": (1, 0), "marks out of 100": (20, 0), "ratings near 0.03": (0.01, 0)}
    for name, (scale, shift) in (scales | {"ratings from −10 to 10": (5, -15)}).items():
        try:
            error = miss(scale, shift) / scale
        except FloatingPointError:
            return f"on {name} the run still diverges."
        if not error < 0.15:
            return (
                f"on {name}, which have no noise, the predictions are out by {error * scale:.3g}."
                f" A right model is within {0.15 * scale:.2g}. Does it learn the factors, and does"
                " each of mu, the biases and p·q come back in the caller's units?"
            )
    for level in (4, 0):
        with suppress(FloatingPointError):
            if miss(0, level) < 0.1:
                continue
        return f"when every rating is {level}, it should predict {level}. Do you divide by zero?"
    return None


# Stage 8


def _top_items(
    model: Model, user: Any, train: Ratings, n: int, least: int, slip: str = ""
) -> list[Any]:
    counts = Counter(train[1].tolist())
    seen = {i for u, i in zip(*train[:2]) if u == user and slip != "seen"}
    items = [i for i in counts if counts[i] >= least + (slip == "least") and i not in seen]
    scores = _predict(model, np.full(len(items), user), np.array(items))
    return [i for _, i in sorted(zip(scores, items), reverse=slip != "worst")][:n]


def _list_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    model = _model(rng, 4, size + 2, 1)
    model["b_item"] += np.arange(size + 2) / 1000  # no ties
    rated = rng.random((4, size + 2)) < 0.3
    rated[rng.integers(4, size=size + 2), np.arange(size + 2)] = True
    u, i = rng.permutation(np.argwhere(rated)).T
    train = model["users"][u], model["items"][i], stars(rng, len(u))
    user, n, least = rng.choice([*model["users"], 15]), rng.integers(2, 5), rng.integers(1, 3)
    return {"model": model, "user": int(user), "train": train, "n": int(n), "least": int(least)}


def _large_list(rows: int, table: int) -> tuple[Any, ...]:
    model = _model(np.random.default_rng(0), 2, rows, 1)
    items = np.resize(model["items"], rows + table)
    return model, 20, (np.full(len(items), 10), items, np.ones(len(items))), 10, 1


# The milestone


def _milestone(settings: Any, fit: Function, predict: Function) -> Verdict:
    require_settings(settings, k=(0, 128), reg=(0.0, 10.0), rate=(0.0001, 1.0))
    k, reg, rate = settings["k"], settings["reg"], settings["rate"]
    (train, valid), sealed = open_ratings(), sealed_ratings()
    rng = np.random.default_rng(0)
    model, curve = fit(arrays(train), arrays(valid), k, reg, rate, N_EPOCHS, PATIENCE, rng)
    kept = 1 + int(np.argmin([error for _, error in curve]))
    mf = MF(k, reg=reg, learning_rate=rate, n_epochs=kept, init_scale=SPREAD, standardize=False)
    yours = rmse(sealed["rating"], predict(model, *arrays(sealed)[:2]))
    packages = rmse(sealed["rating"], mf.fit(train, train["rating"]).predict(sealed))
    result = f"on the sealed ratings your RMSE is {yours:.3f}, and the package's {packages:.3f}."
    if yours > TARGET:
        return Verdict("failed", f"{result} Look for settings that reach {TARGET}.")
    if yours > packages + MARGIN:
        return Verdict("failed", f"{result} Yours should be at most {MARGIN} higher.")
    return Verdict("passed", result)


def enter(module: Any, data: MovieLens, train: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
    """The exported model's predictions. A tenth of `train` finds the epoch, then all trains."""
    settings = [module.SETTINGS[name] for name in ("k", "reg", "rate")]
    most, valid = map(arrays, split(train, test_size=0.1))
    _, curve = module.fit(most, valid, *settings, N_EPOCHS, PATIENCE, np.random.default_rng(0))
    kept, everything = 1 + int(np.argmin([error for _, error in curve])), arrays(train)
    model, _ = module.fit(everything, everything, *settings, kept, kept, np.random.default_rng(0))
    return module.predict(model, np.array(pairs["user"]), np.array(pairs["item"]))


EXERCISES: list[Exercise] = [
    Stage(
        "P1-ids",
        _number_ids,
        _ids_case,
        number=1,
        name="number_ids",
        examples=[([858, 1, 500, 858, 9999], [1, 260, 858]), ([2], [5]), ([], [5])],
        rules=[
            _whole_numbers,
            costs_add(
                lambda rows, table: (np.arange(rows) * table // rows, np.arange(table)),
                "each id is looked for by going through all of `known`.",
            ),
        ],
        hints=[
            "What finds one thing among many without looking at them all?",
            "Either a dictionary from id to row, or `np.searchsorted`, since `known` is sorted.",
            "Build the dictionary once, with `enumerate`. Look each id up with `.get(id, -1)`, and"
            " turn the list into an array.",
        ],
        mistakes={
            "An unknown id was given the row where it would go, and should get -1.": (
                lambda ids, known: np.searchsorted(known, ids)
            ),
            "Rows are places in `known`. Do not number the ids afresh.": (
                lambda ids, known: np.unique(ids, return_inverse=True)[1]
            ),
        },
    ),
    Stage(
        "P1-start",
        _start,
        number=2,
        name="start",
        rules=[_good_start],
        hints=[
            "Two arrays of zeros and two of random numbers. What is the shape of each?",
            "`rng.normal(mean, spread, shape)` draws an array, in float64. `.astype` converts it.",
        ],
    ),
    Stage(
        "P1-shuffle",
        _shuffle,
        number=2,
        name="shuffle",
        rules=[_good_shuffle],
        hints=[
            "Three shuffles would give three different orders. You need one, used three times.",
            "`rng.permutation(n)` is 0 to n − 1 in a random order. Index each array with it.",
        ],
    ),
    Stage(
        "P1-epoch",
        number=3,
        name="plain_epoch",
        difficulty=2,
        rules=[_ONE_ROW_A_STEP],
        hints=[
            "For each rating there are three things to do: predict, find the error, update.",
            "Find the error once, before anything moves. `P[u]` is a view of a row, so it changes"
            " when P does: copy it, or work out both new vectors before you store either.",
            "Start a total at 0. For each (u, i, r): e = r − prediction; add e² to the total; move"
            " b_user[u] and b_item[i]; move P[u] and Q[i] from their old values. Return the total.",
        ],
        **_EPOCH,
    ),
    Stage(
        "P1-numba",
        number=4,
        name="sgd_epoch",
        difficulty=2,
        compiled=True,
        rules=[_own_loop, _ONE_ROW_A_STEP],
        hints=[
            "Start from stage 3, and turn each operation on a vector into a loop over f.",
            "You need two loops over f, one after the other: the error is not known until the"
            " first has finished. k is `P.shape[1]`.",
            "For each n: read u and i; start the prediction at mu plus the biases, and add"
            " P[u, f] * Q[i, f] for each f; find e; move the biases; then, for each f, read both"
            " old numbers into p and q before you write either.",
        ],
        **_EPOCH,
    ),
    Stage(
        "P1-predict",
        _predict,
        _pairs_case,
        number=5,
        name="predict",
        difficulty=2,
        calls=["number_ids"],
        examples=[(_TOY_MODEL, [7, 99, 12, 99], [260, 260, 5, 5])],
        rules=[no_table(_large_model)],
        hints=[
            "Turn the ids into rows first. Which terms of equation 4 survive when a row is -1?",
            "`u >= 0` is an array of True and False. Multiplying by it, or `np.where`, turns off a"
            " term for the unknown ids.",
            "Start from mu. Add b_user[u] where u is known, and b_item[i] where i is. Add"
            " `(P[u] * Q[i]).sum(axis=1)`, the dot product of each pair, where both are.",
        ],
        mistakes={
            "Row -1 is the last row, so a stranger got somebody else's numbers.": partial(
                _predict, slip="last row"
            ),
            "When one id is unknown, the other's bias still counts.": partial(
                _predict, slip="mean"
            ),
            "The dot product needs both ids to be known.": partial(_predict, slip="product"),
        },
    ),
    Stage(
        "P1-fit",
        _fit,
        _fit_case,
        number=6,
        name="fit",
        difficulty=3,
        calls=["number_ids", "start", "shuffle", "sgd_epoch", "predict"],
        examples=[tuple(_fit_case(np.random.default_rng(1), 2).values())],
        rules=[_stops_well],
        tolerance=1e-4,
        hints=[
            "There are two parts: set up once, then loop. Put the arrays into the model's"
            " dictionary at once: the epoch changes them in place, so `predict` sees each change.",
            "For the same reason `best = model` keeps nothing, and nor does `dict(model)`."
            " `copy.deepcopy(model)` copies the arrays too.",
            "Set up: `np.unique` for the known ids; number; shuffle; start; mu. Each epoch: run"
            " sgd_epoch; raise unless `np.isfinite`; append both RMSEs; if the validation error is"
            " the lowest yet, keep a copy and note the epoch; stop when that was `patience` ago.",
        ],
        mistakes={
            "That is the last epoch's model, not the best one's. The epoch changes the arrays in"
            " place, so keeping the best means copying them.": partial(_fit, slip="last"),
            "You stop one epoch too late.": partial(_fit, slip="late"),
            "`shuffle` returns new arrays, and you trained on the old.": partial(
                _fit, slip="order"
            ),
        },
    ),
    Stage(
        "P1-cure",
        _fit_any_scale,
        number=7,
        name="fit_any_scale",
        difficulty=3,
        calls=["fit"],
        rules=[_any_scale],
        hints=[
            "`fit` works well on stars. Could you hand it something like stars, whatever you get?",
            "Divide the ratings of both tables by s, the standard deviation of the training ones."
            " The model then predicts r / s. What must each of its parts be multiplied by?",
            "mu and the biases are multiplied by s. So is the product p·q, so P and Q together"
            " take one factor of s, not one each. If s is 0, use 1.",
        ],
    ),
    Stage(
        "P1-top",
        _top_items,
        _list_case,
        number=8,
        name="top_items",
        difficulty=2,
        calls=["predict"],
        examples=[
            (_TOY_MODEL, 7, (np.array([7, 12, 12]), np.array([858, 858, 260]), np.ones(3)), 5, 1)
        ],
        rules=[costs_add(_large_list, "you go through all the ratings once for each item.")],
        hints=[
            "First find the candidates, then score them, then sort.",
            "`np.unique(items, return_counts=True)` counts, and `np.isin` finds what was seen."
            " `predict` wants the user once for each candidate.",
            "Keep the items with enough ratings that are not among `items[users == user]`. Predict"
            " for `np.full(len(candidates), user)`. Index the candidates with the first n of"
            " `np.argsort(-scores)`.",
        ],
        mistakes={
            "The list holds items that the user has rated.": partial(_top_items, slip="seen"),
            "Those are the worst items.": partial(_top_items, slip="worst"),
            "Exactly `least` ratings are enough.": partial(_top_items, slip="least"),
        },
    ),
    Milestone(
        "P1-milestone",
        _milestone,
        names=["SETTINGS", "fit", "predict"],
        hints=[
            "Use the sliders under stage 6, and look for the lowest validation error.",
            "Lesson 04's recipe: take k as large as you can afford, then tune λ. A small γ ends"
            " lower than a large one, if it has the epochs to get there.",
        ],
    ),
]

"""Project 2: a factorization machine, from named features to two losses."""

import datetime
import itertools
from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from numbers import Real
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import root_mean_squared_error as rmse

from fmlearn import MovieLens, load_movielens
from fmlearn.teach.exercises import numbers, stars
from fmlearn.teach.gains import rmse_gain
from fmlearn.teach.marking import Exercise, Function, Verdict
from fmlearn.teach.projects.demands import costs_add, from_rng, grows_linearly, require_settings
from fmlearn.teach.projects.guard import Fault
from fmlearn.teach.projects.stages import Milestone, Stage
from fmlearn.teach.projects.tables import facts, open_ratings, sealed_ratings
from fmlearn.teach.rules import linear_time, skips_unused

MODULE, TITLE = "my_fm", "A factorization machine, written by me in project 2."
SQUARED, LOGIT = 0, 1
SPREAD = 0.05  # of the starting factors
TARGET = 0.88  # the best MF tried gets 0.885; with genres, decade and day, 0.872 on the worst seed

CSR = tuple[np.ndarray, np.ndarray, np.ndarray]
Case = dict[str, Any]


# Stages 1 and 2


def _to_csr(rows: list[dict[int, float]]) -> CSR:
    indices = np.array([j for row in rows for j in row], int)
    data = np.array([x for row in rows for x in row.values()], float)
    return np.cumsum([0, *map(len, rows)]), indices, data


def _sorted_rows(matrix: Any) -> Any:
    """The order within a row does not matter. What is not CSR is left for the check to explain."""
    try:
        indptr, indices, data = map(np.asarray, matrix)
        order = np.lexsort((indices, np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))))
        return (indptr, indices[order], data[order]) if len(data) == len(order) else matrix
    except (TypeError, ValueError):
        return matrix


def _random_row(rng: np.random.Generator, n_features: int, least: int = 0) -> dict[int, float]:
    columns = rng.choice(n_features, rng.integers(least, n_features), replace=False)
    return {j: numbers(rng) for j in sorted(columns.tolist())}


def _random_matrix(rng: np.random.Generator, n_rows: int) -> Case:
    matrix = _to_csr([_random_row(rng, 4) for _ in range(n_rows)])
    return dict(zip(["indptr", "indices", "data"], matrix))


def _large_matrix(n_rows: int, n_features: int) -> CSR:
    return 2 * np.arange(n_rows + 1), np.arange(2 * n_rows) % n_features, np.ones(2 * n_rows)


def _csr_types(*arguments: Any) -> Function:
    def rule(answer: Function) -> str | None:
        kinds = [part.dtype.kind if type(part) is np.ndarray else "" for part in answer(*arguments)]
        if kinds != ["i", "i", "f"]:
            return (
                "the values are right, but all three must be NumPy arrays: indptr and indices of"
                " integers, and data of floats. Give each its `dtype`."
            )
        return None

    return rule


def _take_rows(indptr: Any, indices: Any, data: Any, order: Any) -> CSR:
    rows = [dict(zip(indices[a:b], data[a:b])) for a, b in itertools.pairwise(indptr)]
    return _to_csr([rows[n] for n in order])


def _number_features(records: list[dict[Any, float]]) -> dict[Any, int]:
    return {name: j for j, name in enumerate(dict.fromkeys(itertools.chain(*records)))}


def _encode(records: list[dict[Any, float]], column_of: dict[Any, int]) -> CSR:
    return _to_csr([{column_of[n]: r[n] for n in r if n in column_of} for r in records])


_NAMES = ["Ann", "Up", ("decade", 1970), "Comedy", "Bob"]


def _records(rng: np.random.Generator, size: int) -> list[dict[Any, float]]:
    return [{_NAMES[j]: x for j, x in _random_row(rng, 5).items()} for _ in range(size)]


def _encode_case(rng: np.random.Generator, size: int) -> Case:
    known = [_NAMES[j] for j in _random_row(rng, 5, least=2)]
    return {"records": _records(rng, size), "column_of": dict(zip(known, itertools.count()))}


def _many_records(n: int) -> list[dict[Any, float]]:
    return [dict.fromkeys(range(row, row + 5), 1.0) for row in range(n)]


_TOY_ROWS = [{0: 1, 2: 1, 3: 0.5}, {}, {1: 1, 2: 1}]
_TOY_RECORDS = [{"Ann": 1, "Up": 1, "Comedy": 0.5}, {"Bob": 1, "Up": 1}]


# Stages 3 to 6. The oracles that stand in for compiled functions are loops that numba accepts.


def _predict_row(columns: Any, values: Any, w: Any, V: Any, s: Any) -> float:
    """Pair by pair."""
    total = 0.0
    for f in range(len(s)):
        s[f] = 0
    for a in range(len(columns)):
        total += w[columns[a]] * values[a]
        for f in range(len(s)):
            s[f] += V[columns[a], f] * values[a]
            for b in range(a):
                total += V[columns[a], f] * V[columns[b], f] * values[a] * values[b]
    return total


def _predict_with(slip: str, columns: Any, values: Any, w: Any, V: Any, s: Any) -> float:
    terms = V[columns] * values[:, None]
    s[:] = terms.sum(axis=0) + s * (slip == "stale")
    own = V[columns] * terms if slip == "square" else terms**2
    pairs = s @ s - own.sum() * (slip != "diagonal")
    return w[columns] @ values + pairs / (1 if slip == "half" else 2)


def _row_case(rng: np.random.Generator, size: int) -> Case:
    n_features, k = size + 1, (1, 1, 2, 2, 3, 2)[size - 1]
    _, columns, values = _to_csr([_random_row(rng, n_features, least=size // 2)])
    order = rng.permutation(len(columns))
    parts = {"w": numbers(rng, n_features), "V": numbers(rng, n_features, k), "s": numbers(rng, k)}
    return {"columns": columns[order], "values": values[order], **parts}


def _long_row(m: int, n_features: int) -> tuple[Any, ...]:
    return np.arange(m), np.ones(m), np.ones(n_features), np.ones((n_features, 2)), np.ones(2)


def _predict_rows(indptr: Any, indices: Any, data: Any, w0: Any, w: Any, V: Any) -> np.ndarray:
    rows, s = itertools.pairwise(indptr), np.zeros(V.shape[1])
    return w0[0] + np.array([_predict_row(indices[a:b], data[a:b], w, V, s) for a, b in rows])


def _parameters(rng: np.random.Generator, size: int) -> Case:
    k = (1, 1, 2, 2, 3, 0)[size - 1]
    return {"w0": numbers(rng, 1), "w": numbers(rng, 4), "V": numbers(rng, 4, k) / 2}


def _large_parameters(n_features: int) -> tuple[np.ndarray, ...]:
    return np.zeros(1), np.zeros(n_features), np.zeros((n_features, 2))


def _step_row(
    columns: Any, values: Any, e: float, w: Any, V: Any, s: Any, reg: float, rate: float
) -> None:
    for a in range(len(columns)):
        j, x = columns[a], values[a]
        w[j] = (1 - rate * reg) * w[j] + rate * e * x
        for f in range(len(s)):
            V[j, f] = (1 - rate * reg) * V[j, f] + rate * e * (x * s[f] - V[j, f] * x**2)


def _step_with(
    slip: str, columns: Any, values: Any, e: float, w: Any, V: Any, s: Any, reg: float, rate: float
) -> None:
    """A step with one slip, or with none."""
    j = np.arange(len(columns)) if slip == "place" else np.asarray(columns)
    x, e = np.asarray(values)[:, None], 1 if slip == "error" else e
    slope = x * s - V[j] * {"square": x, "own term": 0}.get(slip, x**2)
    w[j] += rate * (e * (1 if slip == "weight" else x[:, 0]) - reg * w[j])
    change = rate * (e * slope - reg * V[j] * (slip != "penalty"))
    V[j] += change * (np.arange(V.shape[1]) == 0 if slip == "factor" else 1)


_SLIPS = {
    "own term": "leaves out the term v·x²",
    "weight": "takes the slope of every weight to be 1",
    "square": "has v·x where it should have v·x²",
    "place": "changes the rows 0, 1, 2, … of w and V, whatever the columns are",
    "factor": "changes only the first factor",
    "error": "forgets to multiply by e",
    "penalty": "does not penalise V",
}


def _step_is_right(step: Function, rng: np.random.Generator) -> bool:
    ours, theirs = deepcopy(case := _step_case(rng, 5)), case
    _step_row(**ours)
    step(*theirs.values())
    return all(np.allclose(ours[name], theirs[name]) for name in "wV")


def _catches_slips(answer: Function) -> str | None:
    for seed in range(5):
        for right in (_step_row, partial(_step_with, "")):
            verdict = answer(right, np.random.default_rng(seed))
            if not isinstance(verdict, bool | np.bool_):
                return "it should return True or False."
            if not verdict:
                return (
                    "it rejects a step that is right. Do you take the slopes, and the sums s, from"
                    " the parameters as they were before the step? Do you allow for round-off?"
                )
        for slip, description in _SLIPS.items():
            if answer(partial(_step_with, slip), np.random.default_rng(seed)):
                return f"it accepts a step that {description}. Why does your case not show that?"
    return None


def _step_case(rng: np.random.Generator, size: int) -> Case:
    columns, values, w, V, _ = _row_case(rng, size).values()
    row = {"columns": columns, "values": values, "e": numbers(rng)}
    return row | {"w": w, "V": V, "s": values @ V[columns], "reg": 0.5, "rate": 0.1}


def _long_step(m: int, n_features: int) -> tuple[Any, ...]:
    columns, values, *parts = _long_row(m, n_features)
    return columns, values, 1.0, *parts, 0.1, 0.01


def _error(loss: int, y: float, prediction: float) -> float:
    if loss == SQUARED:
        return y - prediction
    return (y - np.tanh(prediction / 2)) / 2


def _error_case(rng: np.random.Generator, size: int) -> Case:
    loss = int(rng.integers(2))
    y = float(rng.choice([-1, 1])) if loss == LOGIT else stars(rng)
    return {"loss": loss, "y": y, "prediction": size * numbers(rng)}


def _epoch(
    indptr: Any, indices: Any, data: Any, y: Any, loss: int, w0: Any, w: Any, V: Any,
    reg: float, rate: float, slip: str = "",
) -> np.ndarray:  # fmt: skip
    predictions, s = np.zeros(len(indptr) - 1), np.zeros(V.shape[1])
    for n, (a, b) in enumerate(itertools.pairwise(indptr)):
        predictions[n] = w0[0] + _predict_row(indices[a:b], data[a:b], w, V, s)
        e = _error(SQUARED if slip == "loss" else loss, y[n], predictions[n])
        w0[0] += rate * (e * (slip != "still") - reg * w0[0] * (slip == "penalty"))
        _step_row(indices[a:b], data[a:b], e, w, V, s, reg, rate)
    return predictions


def _epoch_case(rng: np.random.Generator, size: int) -> Case:
    loss = int(rng.integers(2))
    y = rng.choice([-1.0, 1.0], size) if loss == LOGIT else stars(rng, size)
    settings = {"reg": float(rng.choice([0.2, 0.5])), "rate": float(rng.choice([0.02, 0.05]))}
    return _random_matrix(rng, size) | {"y": y, "loss": loss} | _parameters(rng, size) | settings


def _large_epoch(rows: int, table: int) -> tuple[Any, ...]:
    return *_large_matrix(rows, table), np.ones(rows), 0, *_large_parameters(table), 0.1, 0.01


_TOY_ROW = [0, 2, 3], [1, 1, 0.5]
_TOY_W, _TOY_V = [0.2, -0.1, 0.4, 0.6], [[1, 0], [5, 5], [2, 1], [-2, 4]]
_WHOLE_MODEL = "each row works through all of w or V, not only through its own features."


# Stage 7


def _fit_epochs(
    X: CSR, y: Any, n_features: int, loss: int, k: int, reg: float, rate: float, n_epochs: int,
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, ...]]:  # fmt: skip
    order, w0, w = rng.permutation(len(y)), np.array([np.mean(y)]), np.zeros(n_features)
    shuffled, V = _take_rows(*X, order), rng.normal(0, SPREAD, (n_features, k))
    for _ in range(n_epochs):
        if not np.isfinite(_epoch(*shuffled, y[order], loss, w0, w, V, reg, rate)).all():
            raise FloatingPointError("training diverged")
        yield w0, w, V


def _run(answer: Function, y: Any, n_epochs: int, seed: int = 0, **changes: Any) -> Any:
    """The last model, from rows that pair one of the features 0 and 1 with one of 2 and 3."""
    X = _to_csr([{n % 2: 1, 2 + n // 2 % 2: 1} for n in range(len(y))])
    settings = {"n_features": 4, "loss": SQUARED, "k": 2, "reg": 0.0, "rate": 0.1} | changes
    rng = np.random.default_rng(seed)
    models = answer(X, np.array(y, float), *settings.values(), n_epochs, rng)
    models = list(models) if isinstance(models, Iterator) else []
    if len(models) != n_epochs:
        raise Fault("it should `yield w0, w, V` once after each epoch.")
    return models[-1]


def _starts_well(answer: Function) -> str | None:
    run = partial(_run, answer, [1, 2, 3, 6], 1, n_features=300, k=20, reg=1e-9, rate=1e-9)
    model, again, other = (run(seed=seed) for seed in (1, 1, 2))
    shapes = [(1,), (300,), (300, 20)]
    if not isinstance(model, tuple | list) or [np.shape(part) for part in model] != shapes:
        return f"for 300 features and k = 20, it should yield three arrays of the shapes {shapes}."
    w0, w, V = model
    if not (np.isclose(w0[0], 3) and np.allclose(w, 0, atol=1e-6)):
        return "w0 should start at the mean of y, and w at zero."
    if abs(V.mean()) > 0.005 or abs(V.std() - SPREAD) > 0.005:
        return f"V should start with mean 0 and standard deviation {SPREAD}."
    return from_rng([V], [again[2]], [other[2]])


def _learns(answer: Function) -> str | None:
    """On a table that is all interaction: y is the product of a sign for each of two features."""
    run, rows = partial(_run, answer, [1, -1, -1, 1] * 25, 5), _to_csr([{0: 1, 2: 1}, {1: 1, 2: 1}])
    if not np.allclose(_predict_rows(*rows, *run()), [1, -1], atol=0.1):
        return (
            "it does not learn a small table that has no noise. Is `y` put in the same order as"
            " the rows? Do `reg` and `rate` reach the epoch, each in its place?"
        )
    if _predict_rows(*rows, *run(loss=LOGIT))[0] < 1.5:
        return "with the logit loss it trains as with the squared one. Pass `loss` on."
    if np.abs(run(reg=3.0)[2]).max() > 0.1:
        return "a huge `reg` does not shrink the factors. Pass it on."
    w0, _, _ = _run(answer, np.repeat([0, 1], 500), 1, k=0, reg=50.0, rate=0.01)
    if abs(w0[0] - 0.5) > 0.25:
        return "on sorted rows the model remembers only the last ones. Train on the shuffled rows."
    return None


def _notices_divergence(answer: Function) -> str | None:
    try:
        _run(answer, [1, 2, 3, 6] * 5, 50, rate=30.0)
    except FloatingPointError:
        return None
    return "with rate=30 the run diverges, and it should raise FloatingPointError."


# Stage 8


def _features(user: int, item: int, genres: Any, year: Any, day: Any) -> dict[Any, float]:
    """With these alone, an FM is matrix factorization."""
    return {("user", user): 1, ("item", item): 1}


def _describes_well(answer: Function) -> str | None:
    day = datetime.date(2009, 12, 14)
    films = [(["Comedy", "Romance"], 1995), (["Drama"], 1921), ([], None)]
    for genres, year in films:
        record = answer(7, 12, genres, year, day)
        if not isinstance(record, dict) or not all(isinstance(x, Real) for x in record.values()):
            return "it should return a dictionary, with a number for each feature's name."
        for name, value in record.items():
            if not abs(value) <= 5:
                return (
                    f"the feature {name!r} has the value {value}, on which SGD would diverge. Put"
                    " a category in the name, with the value 1, or scale a quantity to near 1."
                )
    pairs = itertools.product([7, 12], repeat=2)
    a, b, c, d = (set(answer(user, item, *films[0], day)) for user, item in pairs)
    if not ((a & b) - c - d and (a & c) - b - d):
        return (
            "each user needs a feature of their own, and so does each film. User 7 and film 7 must"
            " not share a name."
        )
    return None


# The milestone


def enter(module: Any, data: MovieLens, train: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
    """The predictions of the learner's FM, with their features and their settings."""
    seen, unseen = ([module.features(*row) for row in facts(data, t)] for t in (train, pairs))
    column_of, y = module.number_features(seen), np.array(train["rating"], float)
    settings = [module.SETTINGS[name] for name in ("k", "reg", "rate", "n_epochs")]
    X, rng = module.encode(seen, column_of), np.random.default_rng(0)
    *_, model = module.fit_epochs(X, y, len(column_of), SQUARED, *settings, rng)
    return module.predict_rows(*module.encode(unseen, column_of), *model)


_NEEDED = ["SETTINGS", "features", "number_features", "encode", "fit_epochs", "predict_rows"]


def _milestone(*answer: Any) -> Verdict:
    module = SimpleNamespace(**dict(zip(_NEEDED, answer)))
    ranges = {"k": (0, 64), "reg": (0.0, 10.0), "rate": (0.0001, 1.0), "n_epochs": (1, 100)}
    require_settings(module.SETTINGS, **ranges)
    data, train, sealed = load_movielens(), open_ratings()[0], sealed_ratings()
    actual = sealed.pop("rating").to_numpy()
    fm = enter(module, data, train, sealed)
    module.features = _features
    error, gain = rmse(actual, fm), rmse_gain(actual, enter(module, data, train, sealed), fm)
    result = f"on the sealed ratings your RMSE is {error:.3f}, a gain of {gain} over your MF."
    if error > TARGET or not gain.is_clear:
        return Verdict("failed", f"{result} Look for features or settings that reach {TARGET:.3f}.")
    return Verdict("passed", result)


EXERCISES: list[Exercise] = [
    Stage(
        "P2-csr",
        _to_csr,
        lambda rng, size: {"rows": [_random_row(rng, 4) for _ in range(size)]},
        number=1,
        name="to_csr",
        difficulty=2,
        examples=[(_TOY_ROWS,)],
        outcome=_sorted_rows,
        rules=[
            _csr_types([{0: 1}]),
            _csr_types([{}]),
            grows_linearly(
                lambda n: (_many_records(n),),
                "`np.append` copies the whole array each time, and `sum` starts from the top."
                " Grow plain lists, and make them arrays at the end.",
            ),
        ],
        hints=[
            "Go through the rows once. When a row has been added, how long is `indices`?",
            "Keep three lists, with a 0 in indptr to begin with. For each row, extend two of them,"
            " and append a length to the third.",
        ],
        mistakes={
            "indptr has one entry more than there are rows. It starts with 0.": lambda rows: (
                _to_csr(rows)[0][1:],
                *_to_csr(rows)[1:],
            ),
            "indptr holds the running total of the rows' lengths.": lambda rows: (
                [0, *map(len, rows)],
                *_to_csr(rows)[1:],
            ),
        },
    ),
    Stage(
        "P2-take",
        _take_rows,
        lambda rng, size: _random_matrix(rng, size) | {"order": rng.permutation(size)},
        number=1,
        name="take_rows",
        difficulty=2,
        compiled=True,
        examples=[(*_to_csr(_TOY_ROWS), [2, 0, 1])],  # type: ignore[arg-type]
        rules=[
            _csr_types(*_large_matrix(2, 3), np.array([1, 0])),
            grows_linearly(
                lambda n: (*_large_matrix(n, 10), np.arange(n)),
                "each row costs more than the one before. Make the arrays once, and fill them.",
            ),
        ],
        hints=[
            "The new arrays are as long as the old ones, so make them first: `np.empty_like`.",
            "You read from one place and write to another. Keep a counter for where you write.",
            "Start the counter, and the new indptr, at 0. For each n: copy each entry of row"
            " order[n] to the counter's place, adding 1 each time; then the counter is the new"
            " indptr[n + 1].",
        ],
        mistakes={
            "Row n of the result is the old row order[n], and not the other way round.": (
                lambda *a: _take_rows(a[0], a[1], a[2], np.argsort(a[3]))
            ),
            "The rows have moved, so indptr must change too.": lambda *a: (
                a[0],
                *_take_rows(*a)[1:],
            ),
        },
    ),
    Stage(
        "P2-columns",
        _number_features,
        lambda rng, size: {"records": _records(rng, size)},
        number=2,
        name="number_features",
        examples=[(_TOY_RECORDS,)],
        rules=[
            grows_linearly(
                lambda n: (_many_records(n),),
                "a list is searched from its start for each name. Look names up in a dictionary.",
            )
        ],
        hints=[
            "A name needs a column only if it has none yet. Which column is free?",
            "The next free column is the length of the dictionary so far.",
        ],
    ),
    Stage(
        "P2-encode",
        _encode,
        _encode_case,
        number=2,
        name="encode",
        calls=["to_csr"],
        outcome=_sorted_rows,
        examples=[([{"Cy": 1, "Up": 1, "Comedy": 0.5}], {"Ann": 0, "Up": 1, "Comedy": 2})],
        rules=[
            grows_linearly(
                lambda n: (_many_records(n), {j: j for j in range(n)}),
                "each record goes through all the columns, not only through its own names.",
            )
        ],
        hints=[
            "What does `to_csr` want, and how does a record differ from that?",
            "Make a new dictionary from each record, with the column in place of the name. Test"
            " with `name in column_of`: column 0 is a real column, although 0 counts as false.",
        ],
        mistakes={
            "Column 0 is lost. Do you test the column for truth? 0 counts as false.": (
                lambda records, known: _encode(records, {n: j for n, j in known.items() if j})
            ),
            "A row with no known feature is still a row.": lambda records, known: _encode(
                [record for record in records if set(record) & set(known)], known
            ),
        },
    ),
    Stage(
        "P2-predict",
        _predict_row,
        _row_case,
        number=3,
        name="predict_row",
        difficulty=2,
        compiled=True,
        in_place=["s"],
        examples=[(*_TOY_ROW, _TOY_W, _TOY_V, [9, 9])],
        rules=[linear_time(lambda m: _long_row(m, m)), skips_unused(lambda n: _long_row(3, n))],
        hints=[
            "One pass over the row can collect three things: the linear term, the k sums s, and"
            " the sum of all the squares.",
            "The sums can be squared only when they are complete. And `s = np.zeros(k)` makes a"
            " new array, which your caller never sees: write into the one that you were given.",
            "Set each s[f] to 0. For each place a in the row, with j = columns[a] and x ="
            " values[a]: add w[j]·x to the linear term; for each f, add V[j, f]·x to s[f] and take"
            " its square off `pairs`. Then add each s[f]² to `pairs`, and halve it.",
        ],
        mistakes={
            "`s` comes with the last row's sums in it. Clear it.": partial(_predict_with, "stale"),
            "Each pair is counted twice.": partial(_predict_with, "half"),
            "Each feature is paired with itself too.": partial(_predict_with, "diagonal"),
            "What is taken off is (v·x)², with x squared too.": partial(_predict_with, "square"),
            "The result is right, but your caller's `s` is unchanged. `s = ...` only renames:"
            " write into it, with `s[f] = ...`.": lambda *a: _predict_row(*deepcopy(a)),
        },
    ),
    Stage(
        "P2-rows",
        _predict_rows,
        lambda rng, size: _random_matrix(rng, size) | _parameters(rng, size),
        number=3,
        name="predict_rows",
        difficulty=2,
        compiled=True,
        calls=["predict_row"],
        examples=[(*_to_csr(_TOY_ROWS), [3], _TOY_W, _TOY_V)],  # type: ignore[arg-type]
        rules=[
            costs_add(
                lambda rows, table: (*_large_matrix(rows, table), *_large_parameters(table)),
                _WHOLE_MODEL,
            )
        ],
        hints=[
            "How many rows are there, given `indptr`? And which slice of `indices` is row n?",
            "Make `s` and the result once. For each n, hand `predict_row` the slices from"
            " indptr[n] to indptr[n + 1], and add w0[0].",
        ],
        mistakes={"w0 is missing.": lambda *a: _predict_rows(*a) - a[3][0]},
    ),
    Stage(
        "P2-referee",
        _step_is_right,
        number=4,
        name="step_is_right",
        difficulty=3,
        calls=["predict_row"],
        rules=[_catches_slips],
        hints=[
            "Work out for yourself what w and V should become, and then see whether the step"
            " agrees. The slope of a parameter is how much `predict_row` changes as you nudge it.",
            "A slip hides behind special numbers: a 0 or a 1 for any of x, e and λ, a single"
            " factor, or the columns 0, 1, 2. And `predict_row` overwrites `s` at every call.",
            "Draw w and V, and make up a row, e, λ and γ. For each parameter of the row: nudge it"
            " up and down by h, restore it, and note θ + γ(e·slope − λθ) in a copy of its array."
            " Fill s afresh, call the step, and compare with `np.allclose`.",
        ],
    ),
    Stage(
        "P2-step",
        _step_row,
        _step_case,
        number=5,
        name="step_row",
        difficulty=2,
        compiled=True,
        in_place=["w", "V"],
        examples=[(*_TOY_ROW, 2.0, _TOY_W, _TOY_V, [2, 3], 0.5, 0.1)],
        rules=[linear_time(lambda m: _long_step(m, m)), skips_unused(lambda n: _long_step(3, n))],
        hints=[
            "The loops are those of `predict_row`: over the row, and inside that over f.",
            "Do not work out any sum again. `s` was taken before anything moved, so each feature"
            " sees the old values of all the others.",
            "For each place a, with j = columns[a] and x = values[a]: move w[j]; then, for each f,"
            " move V[j, f], whose slope is x·(s[f] − V[j, f]·x).",
        ],
        mistakes={f"Your step {text}.": partial(_step_with, slip) for slip, text in _SLIPS.items()},
    ),
    Stage(
        "P2-error",
        _error,
        _error_case,
        number=6,
        name="error",
        constants=["SQUARED", "LOGIT"],
        difficulty=2,
        compiled=True,
        examples=[(LOGIT, y, prediction) for y in (1.0, -1.0) for prediction in (0.0, 800.0)],
        hints=[
            "Use the chain rule: log z has the slope 1 / z, and here z = 1 + exp(−yŷ).",
            "You should have exp(−yŷ) above and below the line. Divide both by it, or a large ŷ"
            " gives infinity over infinity. Use `np.exp`: `math.exp` raises an error there.",
        ],
        mistakes={
            "For the logit loss you have the slope. e is minus the slope.": (
                lambda loss, y, p: _error(loss, y, p) * (1 if loss == SQUARED else -1)
            ),
            "The chain rule brings a factor y out of the exponent.": (
                lambda loss, y, p: _error(loss, y, p) * (1 if loss == SQUARED else y)
            ),
        },
    ),
    Stage(
        "P2-epoch",
        _epoch,
        _epoch_case,
        number=6,
        name="sgd_epoch",
        difficulty=2,
        compiled=True,
        calls=["predict_row", "error", "step_row"],
        in_place=["w0", "w", "V"],
        examples=[([0, 3], *_TOY_ROW, [4.9], SQUARED, [1], _TOY_W, _TOY_V, 0.5, 0.1)],
        rules=[costs_add(_large_epoch, _WHOLE_MODEL)],
        hints=[
            "Start from `predict_rows`, and add a step after each prediction.",
            "For each row: predict, which fills s; find e; add γ·e to w0[0]; and hand the same"
            " slices and the same s to `step_row`.",
        ],
        mistakes={
            "w0 never moves. Change `w0[0]`, in place.": partial(_epoch, slip="still"),
            "w0 has no penalty.": partial(_epoch, slip="penalty"),
            "You always use the squared loss.": partial(_epoch, slip="loss"),
        },
    ),
    Stage(
        "P2-fit",
        _fit_epochs,
        number=7,
        name="fit_epochs",
        calls=["take_rows", "sgd_epoch"],
        rules=[_starts_well, _learns, _notices_divergence],
        hints=[
            "Draw one order, and use it twice: for the rows, and for `y`. `*X` unpacks the three"
            " arrays into three arguments.",
            "Shuffle; make w0, w and V; then for each epoch run `sgd_epoch`, raise unless all its"
            " predictions are `np.isfinite`, and `yield w0, w, V`.",
        ],
    ),
    Stage(
        "P2-features",
        _features,
        number=8,
        name="features",
        difficulty=2,
        rules=[_describes_well],
        hints=[
            'A pair makes a good name, since ("user", 7) cannot be taken for ("item", 7).',
            "Add a feature for each genre, with values that sum to 1, and one for the decade,"
            " unless the year is None. Then try the day, alone or paired with the user.",
        ],
    ),
    Milestone(
        "P2-milestone",
        _milestone,
        names=_NEEDED,
        difficulty=2,
        hints=[
            "No settings will do it with only the user and the film. Add features in stage 8.",
            "Add one block at a time, and keep it if the curve ends lower. Many features want a"
            " small γ, and n_epochs should be where the curve is lowest.",
        ],
    ),
]

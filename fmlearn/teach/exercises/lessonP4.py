"""Project 4: a Gibbs sampler for the factorization machine, with cached errors."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import root_mean_squared_error as rmse

from fmlearn import MovieLens, load_movielens
from fmlearn.teach.comparing import same
from fmlearn.teach.exercises import numbers, stars
from fmlearn.teach.gains import rmse_gain
from fmlearn.teach.growth import peak_bytes
from fmlearn.teach.marking import Exercise, Function, Verdict
from fmlearn.teach.projects.demands import (
    calls_to,
    costs_add,
    few_lines,
    from_rng,
    require_settings,
    snapshots,
)
from fmlearn.teach.projects.design import CSR, design, sgd_rival
from fmlearn.teach.projects.guard import Fault
from fmlearn.teach.projects.stages import Milestone, Stage
from fmlearn.teach.projects.tables import open_ratings, sealed_ratings

MODULE, TITLE = "my_gibbs", "A Gibbs sampler for the FM, written by me in project 4."
SHAPE, RATE = 1.0, 0.15  # of every precision's prior
SPREAD = 0.15  # of the starting parameters

Pair = tuple[np.ndarray, np.ndarray]
Draw = tuple[float, np.ndarray, float]

_TOY_ROWS = [0, 2, 4], [0, 2, 1, 2], [1, 2, 1, 1]
_TOY_THETA = [[0.5, 1], [0, -1], [0.25, 0.5], [0, 0]]


def _csr(X: np.ndarray) -> CSR:
    matrix = sparse.csr_array(X)
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data


def _dense(indptr: Any, indices: Any, data: Any, width: int) -> np.ndarray:
    return sparse.csr_array((data, indices, indptr), (len(indptr) - 1, width)).toarray()


def _matrix(rng: np.random.Generator, size: int) -> np.ndarray:
    """A small X whose first row is full. Other rows may be empty, and so may the last column."""
    shape = 1 + size // 2, 2 + size // 3
    X = rng.choice([0, 0, 0.5, 1, 2, -1], shape)
    X[0] = rng.choice([0.5, 2, -1], shape[1])
    return np.pad(X, [(0, 0), (0, int(rng.integers(2)))])


# Stage 1


def _by_columns(indptr: Any, indices: Any, data: Any, n_features: int) -> CSR:
    return _csr(_dense(indptr, indices, data, n_features).T)


def _rows_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    X = _matrix(rng, size)
    return dict(zip(["indptr", "indices", "data"], _csr(X))) | {"n_features": X.shape[1]}


def _typed_and_stable(answer: Function) -> str | None:
    X = np.random.default_rng(0).integers(3, size=(300, 4)) / 2
    parts = answer(*_csr(X), 4)
    if [getattr(part, "dtype", np.dtype(object)).kind for part in parts] != ["i", "i", "f"]:
        return "the values are right, but return NumPy arrays: two of integers, and one of floats."
    if not same(parts, _csr(X.T), 1e-9):
        return 'in a long column the rows are out of order. Does your sort need kind="stable"?'
    return None


# Stage 2


def _predict_rows(
    indptr: Any, indices: Any, data: Any, w0: float, theta: Any, slip: str = ""
) -> Pair:
    X, V = _dense(indptr, indices, data, len(theta)), theta[:, 1:]
    weights = np.triu(V @ V.T, 1) * (2 if slip == "half" else 1)
    weights += np.diag(np.sum(V**2, axis=1)) / 2 * (slip == "self")
    return w0 + X @ theta[:, 0] + np.sum(X @ weights * X, axis=1), (X @ V).T.copy()


def _model_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    case = _rows_case(rng, size)
    theta = numbers(rng, case.pop("n_features"), (2, 2, 1, 3, 3, 4)[size - 1])
    return case | {"w0": numbers(rng), "theta": theta}


# Stage 3


def _draw_one(
    old: float, hh: float, he: float, alpha: float, mu: float, lam: float, noise: float,
    overshoot: float,
) -> float:  # fmt: skip
    precision = lam + alpha * hh
    mean = (alpha * (he + hh * old) + lam * mu) / precision
    return mean - overshoot * (old - mean) + noise * ((1 - overshoot**2) / precision) ** 0.5


def _one_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    sums = {"old": numbers(rng), "hh": float(rng.integers(size + 1)), "he": numbers(rng)}
    beliefs = {"alpha": abs(numbers(rng)), "mu": numbers(rng), "lam": abs(numbers(rng))}
    return sums | beliefs | {"noise": numbers(rng), "overshoot": float(rng.choice([0, 0.6, 0.8]))}


def _with_noise(scale: Function) -> Function:
    """`_draw_one`, but with the noise times `scale(precision, overshoot)`."""

    def draw(*arguments: float) -> float:
        old, hh, he, alpha, mu, lam, noise, overshoot = arguments
        quiet = _draw_one(old, hh, he, alpha, mu, lam, 0, overshoot)
        return quiet + noise * scale(lam + alpha * hh, overshoot)

    return draw


# Stages 4 and 5


def _draw_column(
    X: Any, values: Any, s: Any, errors: Any, alpha: float, mu: Any, lam: Any, noise: Any,
    overshoot: float, slip: str,
) -> None:  # fmt: skip
    """Weights if `s` is None, and otherwise a factor. X has a dense row for each feature."""
    for j, x in enumerate(X):
        h = x if s is None else x * (s - values[j] * x * (slip != "self"))
        new = _draw_one(values[j], h @ h, h @ errors, alpha, mu[j], lam[j], noise[j], overshoot)
        step = new - values[j]
        if slip == "late":
            h = x * (s - new * x)
        if slip == "early":
            h = h + x * x * step
        errors -= h * step * {"stale errors": 0, "sign": -1}.get(slip, 1)
        if s is not None and slip != "stale sums":
            s += x * step
        values[j] = new


def _draw_weights(
    indptr: Any, rows: Any, data: Any, w: Any, errors: Any, alpha: float, mu: Any, lam: Any,
    noise: Any, overshoot: float, slip: str = "",
) -> None:  # fmt: skip
    X = _dense(indptr, rows, data, len(errors))
    _draw_column(X, w, None, errors, alpha, mu, lam, noise, overshoot, slip)


def _draw_factor(
    indptr: Any, rows: Any, data: Any, v: Any, s: Any, errors: Any, alpha: float, mu: Any,
    lam: Any, noise: Any, overshoot: float, slip: str = "",
) -> None:  # fmt: skip
    X = _dense(indptr, rows, data, len(errors))
    _draw_column(X, v, s, errors, alpha, mu, lam, noise, overshoot, slip)


def _column_case(rng: np.random.Generator, size: int, is_factor: bool) -> dict[str, Any]:
    X = _matrix(rng, size)
    (n_rows, n), values = X.shape, numbers(rng, X.shape[1])
    case: dict[str, Any] = dict(zip(["indptr", "rows", "data"], _csr(X.T)))
    case |= {"v": values, "s": X @ values} if is_factor else {"w": values}
    case |= {"errors": numbers(rng, n_rows), "alpha": 2.0}
    case |= {"mu": numbers(rng, n), "lam": abs(numbers(rng, n)), "noise": numbers(rng, n)}
    return case | {"overshoot": float(rng.choice([0, 0.6]))}


def _large_columns(n: int, n_rows: int, is_factor: bool) -> tuple[Any, ...]:
    columns, ones = (np.arange(n + 1), np.arange(n) % n_rows, np.ones(n)), np.ones(n)
    caches = np.zeros((1 + is_factor, n_rows))
    return *columns, np.zeros(n), *caches, 1.0, 0 * ones, ones, 0 * ones, 0.0


def _column_stage(is_factor: bool, mistakes: dict[str, str]) -> dict[str, Any]:
    oracle: Function = _draw_factor if is_factor else _draw_weights
    mistakes = mistakes | {
        "The errors must be brought up to date before the next feature is drawn.": "stale errors",
        "e is y − ŷ, so it falls when ŷ rises.": "sign",
    }
    large = partial(_large_columns, is_factor=is_factor)
    return {
        "oracle": oracle,
        "case": partial(_column_case, is_factor=is_factor),
        "calls": ["draw_one"],
        "compiled": True,
        "rules": [
            costs_add(large, "each feature works through all the rows, not only its own."),
        ],
        "mistakes": {message: partial(oracle, slip=slip) for message, slip in mistakes.items()},
    }


# Stage 6. The stand-ins give means and draw nothing, so that all right callers agree.


def _draw_precision(n: Any, squares: Any, rng: Any) -> Any:
    return (SHAPE + n / 2) / (RATE + squares / 2)


def _is_gamma(answer: Function) -> str | None:
    if np.shape(one := answer(3, 0.4, np.random.default_rng(0))) != () or one is None:
        return "given two numbers, it should return one number."
    for n, squares in (3, 0.4), (50, 200.0):
        given = np.full(20_000, n), np.full(20_000, squares)
        drawn, again, other = (answer(*given, np.random.default_rng(s)) for s in (1, 1, 2))
        if np.shape(drawn) != (20_000,):
            return "given two arrays, it should return an array with a draw for each place."
        shape, rate = SHAPE + n / 2, RATE + squares / 2
        wanted, found = (shape / rate, shape**0.5 / rate), (drawn.mean(), drawn.std())
        if not np.allclose(found, wanted, rtol=0.03, atol=0):
            is_inverted = np.isclose(found[0], shape * rate, rtol=0.03)
            lead = " NumPy wants the scale, which is one over the rate." * bool(is_inverted)
            return (
                f"for n = {n} and squares = {squares:g}, the draws should have a mean of"
                f" {wanted[0]:.3g} and a standard deviation of {wanted[1]:.3g}. Yours have"
                f" {found[0]:.3g} and {found[1]:.3g}.{lead}"
            )
    return from_rng([drawn], [again], [other])


def _draw_priors(values: Any, groups: Any, rng: Any) -> Pair:
    members = [np.append(values[groups == g], 0) for g in range(groups.max() + 1)]
    lam = [_draw_precision(len(m) - 1, len(m) * m.var(), rng) for m in members]
    return np.array([m.mean() for m in members]), np.array(lam)


def _is_normal_gamma(answer: Function) -> str | None:
    """On many copies of two groups, with their members mixed."""
    kinds, copies = ([1.0, 2.0, 3.0], [-1.0]), 2000
    groups = np.repeat(np.arange(2 * copies), np.tile([3, 1], copies))
    order = np.random.default_rng(0).permutation(len(groups))
    given = np.tile(np.concatenate(kinds), copies)[order], groups[order]
    drawn, again, other = (answer(*given, np.random.default_rng(s)) for s in (1, 1, 2))
    if not isinstance(drawn, tuple | list) or [np.shape(d) for d in drawn] != [(2 * copies,)] * 2:
        return "return two arrays, mu and lam, with an entry for each group, not for each feature."
    if not all(isinstance(part, np.ndarray) for part in drawn):
        return "mu and lam should be NumPy arrays."
    for n, values in enumerate(kinds):
        (mean,), (lam,) = _draw_priors(np.array(values), np.zeros(len(values), int), None)
        mu, spread = drawn[0][n::2], ((len(values) + 1) * lam) ** -0.5
        where = f"for a group with the values {values},"
        if not np.allclose(drawn[1][n::2], lam):
            squares = np.sum(np.square(values)) - (len(values) + 1) * mean**2
            wanted = f"n = {len(values)} and squares = {squares:g}"
            return f"{where} the second result should come from `draw_precision` with {wanted}."
        if abs(mu.mean() - mean) > 0.12 * spread or abs(mu.std() / spread - 1) > 0.08:
            return (
                f"{where} and λ = {lam:.3g}, μ should have a mean of {mean:g} and a standard"
                f" deviation of {spread:.2g}. Yours has {mu.mean():.2g} and {mu.std():.2g}."
            )
    return from_rng(drawn[:1], again[:1], other[:1])


# Stage 7


def _sweep(
    columns: CSR, groups: Any, theta: Any, errors: Any, sums: Any, noise: Any, overshoot: float,
    rng: Any, slip: str = "",
) -> float:  # fmt: skip
    squares = np.mean(errors**2) if slip == "mean" else np.sum(errors**2)
    alpha, X = _draw_precision(len(errors), squares, rng), _dense(*columns, len(errors))
    for f in range(theta.shape[1] - (slip == "short")):
        mu, lam = _draw_priors(theta[:, 0 if slip == "one prior" else f], groups, rng)
        column = {"one noise": 0, "shifted noise": max(f - 1, 0)}.get(slip, f)
        s, z = sums[f - 1] if f else None, noise[:, column]
        _draw_column(X, theta[:, f], s, errors, alpha, mu[groups], lam[groups], z, overshoot, "")
    return alpha


def _sweep_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    X = _matrix(rng, size)
    theta = numbers(rng, X.shape[1], (2, 1, 2, 3, 3, 4)[size - 1])
    groups = rng.permutation(len(theta)) % (1 + size % 2)
    model = {"columns": _csr(X.T), "groups": groups, "theta": theta}
    caches = {"errors": numbers(rng, len(X)), "sums": (X @ theta[:, 1:]).T.copy()}
    chance = {"noise": numbers(rng, *theta.shape), "overshoot": 0.6}
    return model | caches | chance | {"rng": np.random.default_rng(0)}


def _chain(
    X: CSR, y: Any, groups: Any, k: int, n_sweeps: int, overshoot: float, rng: np.random.Generator
) -> Iterator[Draw]:
    w0, theta = np.mean(y), rng.normal(0, SPREAD, (len(groups), k + 1))
    (predictions, sums), columns = _predict_rows(*X, w0, theta), _by_columns(*X, len(groups))
    errors = y - predictions
    for _ in range(n_sweeps):
        noise = rng.standard_normal(theta.shape)
        yield w0, theta, _sweep(columns, groups, theta, errors, sums, noise, overshoot, rng)


def _sweep_fault(call: dict[str, Any], X: CSR, y: np.ndarray, groups: np.ndarray) -> str | None:
    """An objection to what `chain` has handed to one sweep."""
    predictions, sums = _predict_rows(*X, y.mean(), call["theta"])
    if not same(call["columns"], _by_columns(*X, len(groups)), 1e-9):
        return "`sweep` needs X by columns, with a column for each entry of `groups`."
    if not same((call["errors"], call["sums"]), (y - predictions, sums), 1e-6):
        return (
            "a sweep got errors or sums that do not belong to its theta. The errors are y − ŷ, with"
            " w0 at the mean of y. Make that array once: each sweep updates the one that it gets."
        )
    if abs(call["noise"].mean()) > 0.2 or abs(call["noise"].std() - 1) > 0.15:
        return "the noise should be normal, with mean 0 and standard deviation 1."
    if call["overshoot"] != 0.6 or not np.array_equal(call["groups"], groups):
        return "pass `overshoot` and `groups` on to each sweep."
    return None


def _keeps_its_caches(answer: Function) -> str | None:
    rng, groups, runs = np.random.default_rng(0), np.arange(50) % 2, []
    X, y = _csr(np.pad(rng.random((6, 49)) < 0.1, [(0, 0), (0, 1)]) * 1.0), stars(rng, 6)
    for seed in (1, 1, 2):
        with calls_to(answer, "sweep") as calls:
            run = answer(X, y.copy(), groups, 9, 3, 0.6, np.random.default_rng(seed))
            draws = snapshots(run, 3, "yield w0, theta, alpha", "sweep")
        if len(calls) != 3:
            return "call `sweep` once for each draw."
        runs.append((calls[0]["theta"], calls[0]["noise"]))
    start = calls[0]["theta"]
    if start.shape != (50, 10) or calls[0]["noise"].shape != (50, 10):
        return "theta and the noise each need a row for each feature, and k + 1 columns."
    if abs(start.mean()) > 0.03 or abs(start.std() - SPREAD) > 0.02:
        return f"all of theta should start with mean 0 and standard deviation {SPREAD}."
    if np.array_equal(calls[0]["noise"], calls[1]["noise"]):
        return "each sweep needs new noise."
    for call, draw in zip(calls, draws):
        if not np.array_equal(call["theta"], start):
            return "each sweep should go on from where the last one left theta."
        if objection := _sweep_fault(call, X, y, groups):
            return objection
        alpha, start = _sweep(**call), call["theta"]
        if not same(draw, (y.mean(), start, alpha), 1e-6):
            return "after each sweep, yield the mean of y, theta, and the alpha of that sweep."
    return from_rng(*runs)


# Stage 8


def _vote(draws: Iterable[Draw], X: CSR, burn_in: int) -> Iterator[Pair]:
    predictions, noises = [], []
    for w0, theta, alpha in islice(draws, burn_in, None):
        predictions.append(_predict_rows(*X, w0, theta)[0])
        noises.append(1 / alpha)
        yield np.mean(predictions, axis=0), np.sqrt(np.var(predictions, axis=0) + np.mean(noises))


def _draws(n: int) -> Iterator[Draw]:
    """Like a chain, this changes one theta in place."""
    rng, theta = np.random.default_rng(0), np.empty((4, 3))
    for _ in range(n):
        theta[:] = numbers(rng, 4, 3)
        yield 3.0, theta, abs(numbers(rng))


def _averages_predictions(answer: Function) -> str | None:
    X = _csr(np.array([[1, 0, 2, 0], [0, 1, 1, 0], [1, 1, 0, 0.5]]))
    for burn_in in (2, 0):
        unit = "draw that is past the burn-in, and only then"
        votes = snapshots(answer(_draws(6), X, burn_in), 6 - burn_in, "yield mean, spread", unit)
        for n, (vote, wanted) in enumerate(zip(votes, _vote(_draws(6), X, burn_in)), 1):
            if (
                not isinstance(vote, tuple | list)
                or [np.shape(part) for part in vote] != [(3,)] * 2
            ):
                return "yield two arrays, the mean and the spread, each with an entry for each row."
            where = f"with burn_in={burn_in}, in result {n},"
            if not same(vote[0], wanted[0], 1e-6):
                return (
                    f"{where} the mean is wrong. Average the predictions, not the parameters, of"
                    " the draws past the burn-in. Predict at once: the next draw overwrites theta."
                )
            if not same(vote[1], wanted[1], 1e-6):
                return (
                    f"{where} the mean is right and the spread is not. Its square is the variance"
                    " of the predictions, with their number as the divisor, plus the mean of 1/α."
                )
    return None


def _keeps_no_draws(answer: Function) -> str | None:
    X, n = _csr(np.ones((1000, 4))), 200
    few, many = (peak_bytes(lambda m: deque(answer(_draws(m), X, 0), 1), m) for m in (5, n))
    if many > few + 8 * 1000 * n / 2:
        return "the values are right, but you keep every draw's predictions. Keep running totals."
    return None


# The milestone


def enter(module: Any, data: MovieLens, train: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
    """The vote of the learner's chain, with their settings."""
    rows, settings, y = (
        design(data, train, pairs),
        module.SETTINGS,
        np.array(train["rating"], float),
    )
    length = settings["k"], settings["n_sweeps"], float(settings["overshoot"])
    draws = module.chain(rows.train, y, rows.groups, *length, np.random.default_rng(0))
    ((mean, _),) = deque(module.vote(draws, rows.held_out, settings["burn_in"]), 1)
    return mean


def _milestone(settings: Any, chain: Function, vote: Function) -> Verdict:
    require_settings(
        settings, k=(0, 16), n_sweeps=(1, 200), burn_in=(0, 199), overshoot=(0.0, 0.99)
    )
    if settings["burn_in"] >= settings["n_sweeps"]:
        raise Fault("the burn-in is part of n_sweeps, so it must be the smaller of the two.")
    module, sealed = SimpleNamespace(SETTINGS=settings, chain=chain, vote=vote), sealed_ratings()
    actual = sealed.pop("rating").to_numpy()
    yours = enter(module, load_movielens(), open_ratings()[0], sealed)
    gain = rmse_gain(actual, sgd_rival().predict(sealed), yours)
    result = (
        f"on the sealed ratings your RMSE is {rmse(actual, yours):.3f}, a gain of {gain} on SGD."
    )
    if not gain.is_clear:
        return Verdict("failed", f"{result} It should be more than twice its standard error.")
    return Verdict("passed", result)


EXERCISES: list[Exercise] = [
    Stage(
        "P4-columns",
        _by_columns,
        _rows_case,
        number=1,
        name="by_columns",
        difficulty=2,
        examples=[(*_TOY_ROWS, 4)],
        rules=[
            _typed_and_stable,
            costs_add(
                lambda n, table: (np.arange(table + 1), np.arange(table) % n, np.ones(table), n),
                "you go through all the values once for each column.",
            ),
        ],
        hints=[
            "Each stored value has a row and a column. The columns are in `indices`. Write out the"
            " rows too, and then it is a matter of sorting. Values of one column must keep their"
            " order, which NumPy's usual sort does not promise.",
            "`np.repeat` and `np.diff(indptr)` give each value's row. `np.bincount` counts each"
            " column's values, and its `minlength` provides for empty ones at the end.",
            'Put rows and data in the order `np.argsort(indices, kind="stable")`. The new indptr'
            " is 0, followed by the running total of the counts.",
        ],
        mistakes={
            "The last columns may be empty, and still need entries in indptr.": (
                lambda *a: _by_columns(a[0], a[1], a[2], a[1].max() + 1)
            ),
            "`data` must be put in the new order too.": lambda *a: (*_by_columns(*a)[:2], a[2]),
        },
    ),
    Stage(
        "P4-predict",
        _predict_rows,
        _model_case,
        number=2,
        name="predict_rows",
        difficulty=2,
        compiled=True,
        examples=[(*_TOY_ROWS, 2.0, _TOY_THETA)],
        rules=[
            few_lines(
                lambda: (np.array([0, 100]), np.arange(100), np.ones(100), 0.0, np.ones((5000, 2))),
                3000,
                "it does too much. Visit each of a row's values k times, and no pairs or zeros.",
            ),
        ],
        hints=[
            "k is `theta.shape[1] - 1`. Factor f is in column f + 1 of theta, and in row f of the"
            " sums.",
            "Start both arrays at zero. For each row, and each of its values: add w·x; for each f,"
            " add v·x to the sum and take half its square from ŷ. At the row's end, add half the"
            " square of each sum.",
        ],
        mistakes={
            "The pairwise term needs its ½.": partial(_predict_rows, slip="half"),
            "Each feature is paired with itself. Take the squares away.": partial(
                _predict_rows, slip="self"
            ),
            "Column 0 of theta holds the weights, so factor f is in column f + 1.": (
                lambda *a: _predict_rows(a[0], a[1], a[2], a[3], np.c_[a[4][:, 0], a[4][:, :-1]])
            ),
            "w0 is missing.": lambda *a: _predict_rows(a[0], a[1], a[2], 0, a[4]),
        },
    ),
    Stage(
        "P4-draw",
        _draw_one,
        _one_case,
        number=3,
        name="draw_one",
        difficulty=3,
        compiled=True,
        examples=[(0.25, 5.0, 2.75, 2.0, 0.0, 6.0, 1.0, overshoot) for overshoot in (0.0, 0.6)],
        hints=[
            "Suppose that `old` is a fair draw already: its distance from m has the variance 1/A."
            " What is the variance of the new value's distance from m?",
            "Multiplying by ρ multiplies a variance by ρ². The noise is independent of `old`, so"
            " the two variances add, and together they must make 1/A.",
            "ρ²/A + c²/A = 1/A. Solve that for c.",
        ],
        mistakes={
            "The standard deviation is 1/√A, not 1/A.": _with_noise(
                lambda A, rho: np.sqrt(1 - rho**2) / A
            ),
            "With c = 1, overshooting makes the draws spread too far.": _with_noise(
                lambda A, rho: A**-0.5
            ),
            "Variances add, and standard deviations do not.": _with_noise(
                lambda A, rho: (1 - rho) * A**-0.5
            ),
            "That is c², and the noise is multiplied by c.": _with_noise(
                lambda A, rho: (1 - rho**2) * A**-0.5
            ),
            "Return the new value, not the change.": lambda *a: _draw_one(*a) - a[0],
        },
    ),
    Stage(
        "P4-weights",
        number=4,
        name="draw_weights",
        difficulty=2,
        in_place=["w", "errors"],
        examples=[([0, 2], [0, 1], [2, 1], [0.25], [1, 0.75], 2.0, [0], [6], [1], 0.0)],
        hints=[
            "Each feature walks down its column twice: once to read the errors, and once to mend"
            " them.",
            "For each j: add up x² and x·e over its places; call draw_one; take x times the change"
            " from each of those rows' errors; store the new weight.",
        ],
        **_column_stage(False, {}),
    ),
    Stage(
        "P4-factor",
        number=5,
        name="draw_factor",
        difficulty=3,
        in_place=["v", "s", "errors"],
        examples=[
            ([0, 2], [0, 1], [2, 1], [0.5], [2, -0.5], [1, 0.75], 2.0, [0.75], [6], [1], 0.0)
        ],
        hints=[
            "It has the shape of stage 4. Which entries of `s` contain v[j], and how many times x?",
            "h holds only the other features, so the draw does not change it. But to work it out"
            " again you need s[t] and v[j] both old, or both new.",
            "In the second walk, first mend the error with the old s[t] and the old v[j], and then"
            " add x times the change to s[t]. Store the new v[j] after the walk.",
        ],
        **_column_stage(
            True,
            {
                "The sums must be brought up to date too.": "stale sums",
                "The slope should leave out the feature's own part of the sum.": "self",
                "The errors were mended with a slope from the new v and the old s.": "late",
                "The errors were mended with a slope from the old v and the new s.": "early",
            },
        ),
    ),
    Stage(
        "P4-precision",
        _draw_precision,
        number=6,
        name="draw_precision",
        rules=[_is_gamma],
        hints=[
            "`rng.gamma` takes numbers or arrays. Look up what its second argument means.",
            "It wants the shape and the scale, and the scale is one over the rate.",
        ],
    ),
    Stage(
        "P4-priors",
        _draw_priors,
        number=6,
        name="draw_priors",
        difficulty=2,
        calls=["draw_precision"],
        rules=[_is_normal_gamma],
        hints=[
            "Each group needs three totals: its size, its sum, and its sum of squares.",
            "`np.bincount(groups, values)` adds up the values of every group at once.",
            "Find n, the centre and S as arrays. Draw lam from n and S. Then draw mu with"
            " `rng.normal`, which wants a standard deviation, and not a precision.",
        ],
    ),
    Stage(
        "P4-sweep",
        _sweep,
        _sweep_case,
        number=7,
        name="sweep",
        difficulty=2,
        calls=["draw_weights", "draw_factor", "draw_precision", "draw_priors"],
        in_place=["theta", "errors", "sums"],
        hints=[
            "A column of `theta` and a row of `sums` are views, so your loops change the real"
            " arrays through them. `sums` has no row for the weights. `*columns` unpacks three"
            " arrays into three arguments.",
            "draw_priors gives a value for each group, and your loops want one for each feature:"
            " `mu[groups]`.",
            "Draw alpha. For each column f of theta: draw its priors; call draw_weights if f is 0,"
            " and otherwise draw_factor with `sums[f - 1]`. Both get `noise[:, f]`.",
        ],
        mistakes={
            "α needs the sum of the squared errors, not their mean.": partial(_sweep, slip="mean"),
            "The last column of theta was not drawn.": partial(_sweep, slip="short"),
            "Each column of theta has priors of its own.": partial(_sweep, slip="one prior"),
            "Each column of theta has noise of its own.": partial(_sweep, slip="one noise"),
            "The columns of `noise` are numbered like theta's, not like the rows of `sums`.": (
                partial(_sweep, slip="shifted noise")
            ),
        },
    ),
    Stage(
        "P4-chain",
        _chain,
        number=7,
        name="chain",
        calls=["by_columns", "predict_rows", "sweep"],
        rules=[_keeps_its_caches],
        hints=[
            "The number of features is `len(groups)`. All but the noise is made before the loop.",
            "Make w0, theta, the columns, the sums and the errors. In each sweep, draw noise with"
            " `rng.standard_normal(theta.shape)`, call sweep, and `yield w0, theta, alpha`.",
        ],
    ),
    Stage(
        "P4-vote",
        _vote,
        number=8,
        name="vote",
        difficulty=2,
        calls=["predict_rows"],
        rules=[_averages_predictions, _keeps_no_draws],
        hints=[
            "A variance is the mean of the squares, less the square of the mean.",
            "Keep a count and three totals: of the predictions, of their squares, and of 1/α.",
            "For each draw: `continue` during the burn-in; predict; add to the totals; divide them"
            " by the count; yield the mean and the spread.",
        ],
    ),
    Milestone(
        "P4-milestone",
        _milestone,
        names=["SETTINGS", "chain", "vote"],
        hints=[
            "Use the sliders under stage 8, and look for the lowest validation error.",
            "Take some factors, some overshoot and a short burn-in. If the curve is still falling"
            " at its end, take more sweeps than the sliders do.",
        ],
    ),
]

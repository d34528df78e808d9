"""The Bayesian FM."""

from functools import partial
from typing import Any

import numpy as np

from fmlearn.teach.exercises import numbers
from fmlearn.teach.marking import Exercise
from fmlearn.teach.rules import no_loop, no_table


def _ridge(h: np.ndarray, left_over: np.ndarray, alpha: float, lam: float, mu: float) -> Any:
    """The prior is one more row of a least-squares problem."""
    rows, targets = np.r_[alpha**0.5 * h, lam**0.5], np.r_[alpha**0.5 * left_over, lam**0.5 * mu]
    return np.linalg.lstsq(rows[:, None], targets)[0][0], rows @ rows


def _ignoring_mu(h: Any, left_over: Any, alpha: float, lam: float, mu: float) -> Any:
    return _ridge(h, left_over, alpha, lam, 0)


def _adding_mu(h: Any, left_over: Any, alpha: float, lam: float, mu: float) -> Any:
    mean, precision = _ridge(h, left_over, alpha, lam, 0)
    return mean + mu, precision


def _ignoring_alpha(h: Any, left_over: Any, alpha: float, lam: float, mu: float) -> Any:
    return _ridge(h, left_over, 1, lam, mu)


def _conditional_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    rows = {"h": numbers(rng, size), "left_over": numbers(rng, size)}
    return {**rows, "alpha": rng.choice([0.5, 2]), "lam": rng.choice([3, 4]), "mu": numbers(rng)}


def _average(Ps: np.ndarray, Qs: np.ndarray) -> np.ndarray:
    return np.einsum("suf,sif->ui", Ps, Qs) / len(Ps)


def _draws_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    k = (size + 1) // 2
    return {"Ps": numbers(rng, size + 1, 2, k), "Qs": numbers(rng, size + 1, 3, k)}


def _spread(predictions: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    squares = np.mean(predictions**2 + 1 / alphas[:, None], axis=0)
    return np.sqrt(squares - predictions.mean(axis=0) ** 2)


def _spread_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    alphas = rng.permutation([0.25, 0.5, 2, 4, 5, 8, 10])[: size + 1]
    return {"predictions": numbers(rng, size + 1, size), "alphas": alphas}


def _noise_means(
    users: Any, errors: Any, omegas: Any, alpha: float, a: float, c: float, half: float = 0.5
) -> tuple[np.ndarray, float]:
    def mean(squares: np.ndarray) -> float:
        return (a + half * len(squares)) / (c + half * squares.sum())

    own = [mean(alpha * errors[users == u] ** 2) for u in range(len(omegas))]
    return np.array(own), mean(omegas[users] * errors**2)


def _noise_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    rows = {"users": rng.integers(size + 1, size=size + 2), "errors": numbers(rng, size + 2)}
    return {**rows, "omegas": rng.integers(1, 8, size + 1) / 4, "alpha": 2.0, "a": 3.0, "c": 0.5}


def _many_errors(n: int) -> tuple[Any, ...]:
    return tuple(_noise_case(np.random.default_rng(0), n).values())


EXERCISES = [
    Exercise(
        "15-by-hand",
        oracle=lambda: (-0.75, 0.25),
        hints=[
            "Start with the precision, λ + Nα.",
            "It is 16. The mean is α times the sum of the y, divided by 16.",
        ],
        mistakes={
            "That is the variance. Take its square root.": lambda: (-0.75, 1 / 16),
            "That is the precision. The variance is 1 over it.": lambda: (-0.75, 16),
            "That mean ignores the prior.": lambda: (-1, 0.25),
            "Give the mean first.": lambda: (0.25, -0.75),
            "The standard deviation is 1 over that: 1/√A.": lambda: (-0.75, 4),
            "B is α times the sum of the y.": lambda: (-3 / 16, 0.25),
            "Each rating adds α to the precision, not 1.": lambda: (-3 / 7, 7**-0.5),
        },
    ),
    Exercise(
        "15-conditional",
        difficulty=2,
        oracle=_ridge,
        case=_conditional_case,
        examples=[([1, 1, 1], [-1, -0.5, -1.5], 4.0, 4.0, 0.0), ([0], [2], 3.0, 0.5, 1.5)],
        hints=[
            "Multiply out −λ(θ − μ)²/2. Which powers of θ does μ appear with?",
            "The precision is as before. The prior adds λμ to the top of the mean.",
        ],
        mistakes={
            "The prior's mean has no effect on yours.": _ignoring_mu,
            "μ counts with the prior's share of the precision, not in full.": _adding_mu,
            "The noise precision α is missing.": _ignoring_alpha,
            "μ enters B multiplied by λ.": lambda h, left_over, alpha, lam, mu: _ridge(
                h, left_over, alpha, lam, mu / lam
            ),
        },
    ),
    Exercise(
        "15-average",
        oracle=_average,
        case=_draws_case,
        examples=[([[[2]]], [[[3]]]), ([[[1]], [[-1]]], [[[2]], [[-2]]])],
        hints=[
            "The mean of a product is not the product of the means.",
            "Compute P @ Q.T for each draw, and then average those tables.",
        ],
        mistakes={
            "That averages the factors. Average the predictions.": lambda Ps, Qs: (
                Ps.mean(axis=0) @ Qs.mean(axis=0).T
            ),
            "That is the last draw alone.": lambda Ps, Qs: Ps[-1] @ Qs[-1].T,
            "That is the sum over the draws.": lambda Ps, Qs: len(Ps) * _average(Ps, Qs),
        },
    ),
    Exercise(
        "15-spread",
        oracle=_spread,
        case=_spread_case,
        examples=[([[3, 4]], [4]), ([[3], [3]], [1, 4])],
        hints=[
            "Work with variances, and take the square root last.",
            "The draws' variance is predictions.var(axis=0). The noise is the mean of 1 / alphas.",
        ],
        mistakes={
            "That is the draws' spread alone. Add the noise.": lambda f, alphas: f.std(axis=0),
            "That is the variance. Take its square root.": lambda f, alphas: (
                _spread(f, alphas) ** 2
            ),
            "Variances add; standard deviations do not.": lambda f, alphas: (
                f.std(axis=0) + np.mean(1 / alphas) ** 0.5
            ),
            "Average the variances 1/α, not the precisions.": lambda f, alphas: np.sqrt(
                f.var(axis=0) + 1 / alphas.mean()
            ),
        },
    ),
    Exercise(
        "15-own-noise",
        difficulty=3,
        oracle=_noise_means,
        case=_noise_case,
        examples=[([0, 0], [1, -2], [0.5, 3], 4.0, 1.0, 2.0), ([1], [0.5], [2, 3], 0.5, 2.0, 1.0)],
        rules=[no_loop(_many_errors), no_table(_many_errors)],
        hints=[
            "Write one rating's likelihood, a bell with the precision α·ω_u. Keep its square root.",
            "Which ratings' likelihoods contain ω_u, and which contain α? Multiply those by the "
            "prior, and collect the power and the exponent, as the lesson did for λ.",
            "ω_u is gamma with a + n_u/2 and c + α·Σe²/2, over the user's ratings. For α, sum over "
            "all ratings, with ω_u·e² in place of α·e². np.bincount(users, values, minlength=…) "
            "adds up by user.",
        ],
        mistakes={
            "α is right. ω_u measures the user's errors against α, so α belongs in its sum.": (
                lambda users, errors, omegas, _, a, c: _noise_means(users, errors, omegas, 1, a, c)
            ),
            "The ω are right. In the sum for α, each e² counts ω_u times.": (
                lambda users, errors, omegas, *rest: _noise_means(users, errors, omegas**0, *rest)
            ),
            "Each rating adds a half to the power, and half its square to the exponent.": partial(
                _noise_means, half=1
            ),
        },
    ),
]

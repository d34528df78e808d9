"""Item neighbours and EASE."""

from typing import Any

import numpy as np

from fmlearn.teach.marking import Exercise
from fmlearn.teach.rules import no_table, without_calling


def _one_by_one(G: np.ndarray) -> np.ndarray:
    """EASE by a separate regression for each film. G has the penalty on its diagonal."""
    B = np.zeros(G.shape)
    for i in range(len(G)):
        others = np.arange(len(G)) != i
        B[others, i] = np.linalg.solve(G[others][:, others], G[others, i])
    return B


def _gram(X: np.ndarray, reg: float) -> np.ndarray:
    return X.T @ X + reg * np.eye(X.shape[1])


def _table(rng: np.random.Generator, n_users: int, n_films: int) -> np.ndarray:
    return (rng.random((n_users, n_films)) < 0.6).astype(float)


def _ridge(X: np.ndarray, reg: float) -> np.ndarray:
    return np.linalg.solve(_gram(X, reg), X.T @ X)


def _inverse_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {"M": np.linalg.inv(_gram(_table(rng, size + 2, size + 1), 1))}


def _scores_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {"X": _table(rng, size + 1, size + 2), "reg": float(rng.choice([0.5, 2, 3]))}


def _withdraw_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    B = _one_by_one(_gram(_table(rng, size + 3, size + 2), 1))
    return {"B": B, "r": int(rng.integers(len(B)))}


def _retrained(B: np.ndarray, r: int) -> np.ndarray:
    """The inverse of I − B is G + λI with its rows scaled, which changes no regression."""
    G = np.linalg.inv(np.eye(len(B)) - B)
    G = _wiped(G, r) + np.diag(np.arange(len(B)) == r)
    return _one_by_one(G)


def _wiped(B: np.ndarray, r: int) -> np.ndarray:
    stays = np.arange(len(B)) != r
    return B * np.outer(stays, stays)


def _passed_on(B: np.ndarray, r: int) -> np.ndarray:
    return _wiped(B + np.outer(B[:, r], B[r]), r)


EXERCISES = [
    Exercise(
        "18-by-hand",
        oracle=lambda: 3 / 24**0.5 + 2 / 12**0.5,
        tolerance=0.005,
        hints=[
            "Alien and Babe each vote for Titanic. Find their rows in the table of cosines.",
            "Add the two entries in Titanic's column.",
        ],
        mistakes={
            "Those are the counts. Use the cosines.": lambda: 5,
            "The votes are added, not averaged.": lambda: (3 / 24**0.5 + 2 / 12**0.5) / 2,
        },
    ),
    Exercise(
        "18-bug",
        oracle=lambda M: _one_by_one(np.linalg.inv(M)),
        case=_inverse_case,
        difficulty=2,
        examples=[([[2, -1], [-1, 4]],), ([[0.5]],)],
        hints=[
            "Off the diagonal, H_ji = −λ·M_ji. And 1 − H_ii = λ·M_ii.",
            "So B_ji = −M_ji / M_ii, where i is the column. What must B_ii be?",
        ],
        mistakes={
            "Both faults are still there.": lambda M: -M / M.diagonal()[:, None],
            "The diagonal must be zero.": lambda M: -M / M.diagonal(),
            "Divide each column by its diagonal entry, not each row.": lambda M: (
                np.eye(len(M)) - M / M.diagonal()[:, None]
            ),
        },
    ),
    Exercise(
        "18-users-side",
        oracle=lambda X, reg: X @ _one_by_one(_gram(X, reg)),
        case=_scores_case,
        difficulty=2,
        examples=[([[1, 1]], 1.0), ([[1, 0, 0], [1, 1, 0]], 0.5)],
        rules=[no_table(lambda n: (_table(np.random.default_rng(0), 4, n), 2.0))],
        hints=[
            "You need XH and the diagonal of H. Start from Z = K⁻¹X, so that H = XᵀZ.",
            "XH = (XXᵀ)Z, in that order. H_ii is the dot product of column i of X and of Z.",
            "Take each film's vote for itself, X_ui·H_ii, out of XH, and then divide.",
        ],
        mistakes={
            "Those are the scores of plain ridge regression, XH.": lambda X, reg: (
                X @ _ridge(X, reg)
            ),
            "A film that the user has seen still votes for itself.": lambda X, reg: (
                X @ _ridge(X, reg) / (1 - _ridge(X, reg).diagonal())
            ),
            "Divide column i by 1 − H_ii.": lambda X, reg: (
                X @ _ridge(X, reg) - X * _ridge(X, reg).diagonal()
            ),
        },
    ),
    Exercise(
        "18-withdraw",
        oracle=_retrained,
        case=_withdraw_case,
        difficulty=3,
        examples=[
            ([[0, 0.25, 0.25], [0.25, 0, 0.25], [0.25, 0.25, 0]], 2),
            ([[0, 0.5], [0.25, 0]], 0),
        ],
        rules=[
            without_calling(
                "inv", "pinv", "solve", "lstsq", on=lambda n: ((1 - np.eye(n)) / (n + 1), 0)
            )
        ],
        hints=[
            "Column r of B is the best stand-in for film r that the other films can make.",
            "Put the stand-in wherever r voted: j's vote for i gains B[j, r]·B[r, i].",
            "Now film i votes for itself, by way of r. The lesson's box removes such a copy.",
        ],
        mistakes={
            "Film r's share of the credit must pass to the others.": _wiped,
            "Each film now votes for itself, by way of r.": _passed_on,
            "Having removed a film's vote for itself, scale the other votes up.": lambda B, r: (
                _passed_on(B, r) * (1 - np.eye(len(B)))
            ),
        },
    ),
]

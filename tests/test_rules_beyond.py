"""The rules of lessons 18 and 19 refuse the shortcuts that their text forbids, and only those."""

import numpy as np
import pytest

from fmlearn.teach import exercises


def scores_from_all_weights(X, reg):
    M = np.linalg.inv(X.T @ X + reg * np.eye(X.shape[1]))
    return X @ (np.eye(len(M)) - M / M.diagonal())


def scores_film_by_film(X, reg):
    K = X @ X.T + reg * np.eye(len(X))
    return np.column_stack([x - reg * np.linalg.solve(K - np.outer(x, x), x) for x in X.T])


def withdraw_by_elimination(B, r):
    M = np.eye(len(B)) - B
    M = M - np.outer(M[:, r], M[r])
    M[r, r] = 1
    return np.eye(len(B)) - M / M.diagonal()


def fields_by_running_sums(x, field, V, R):
    total, sums = 0, [0 * V[0]] * len(R)
    for j in range(len(x)):
        total += sum(R[field[j], F] * (s @ V[j]) * x[j] for F, s in enumerate(sums))
        sums[field[j]] = sums[field[j]] + V[j] * x[j]
    return total


def fields_by_the_whole_table(x, field, V, R):
    return np.triu(R[field][:, field] * (V @ V.T) * np.outer(x, x), 1).sum()


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("18-users-side", scores_film_by_film),
        ("18-withdraw", withdraw_by_elimination),
        ("19-fields", fields_by_running_sums),
    ],
)
def test_another_right_answer_passes(name, answer):
    assert exercises.find(name).mark(answer) == ("passed", "right on every case.")


@pytest.mark.parametrize(
    ("name", "answer", "reason"),
    [
        ("18-users-side", scores_from_all_weights, "whole table"),
        ("18-withdraw", exercises.find("18-withdraw").oracle, "without calling `inv`"),
        ("19-fields", fields_by_the_whole_table, "quadratic"),
    ],
)
def test_a_forbidden_shortcut_fails(name, answer, reason):
    verdict = exercises.find(name).mark(answer)
    assert verdict.status == "failed" and reason in verdict.message

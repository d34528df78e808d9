"""Every check against blanks, constants and its named mistakes. The lessons run the solutions."""

import numpy as np
import pytest

from fmlearn import reference
from fmlearn.teach import check, exercises, hint, solution
from fmlearn.teach.marking import Exercise

each_exercise = pytest.mark.parametrize("exercise", exercises.every_exercise(), ids=lambda e: e.id)


def blank(*arguments):
    raise NotImplementedError


@each_exercise
def test_a_blank_is_unanswered_and_a_constant_is_wrong(exercise):
    assert exercise.hints
    assert exercise.mark(blank if exercise.case else ...).status == "unanswered"
    if not exercise.case:
        assert exercise.mark(-12345.0).status == "failed"
        return
    for size in (1, 3):
        constant = exercise.oracle(*exercise.case(np.random.default_rng(0), size).values())
        assert exercise.mark(lambda *_, c=constant: c, seed=0).status == "failed"


@each_exercise
def test_each_usual_mistake_is_rejected_by_name(exercise):
    assert exercise.mistakes
    for message, mistake in exercise.mistakes.items():
        answer = mistake if exercise.case else mistake()
        verdicts = [exercise.mark(answer, seed) for seed in range(5)]
        assert all(verdict.status == "failed" for verdict in verdicts), message
        # On a tiny case two mistakes can give the same numbers.
        assert sum(message in verdict.message for verdict in verdicts) >= 3, message


def linear_loops(x, w0, w, V):
    total = w0 + sum(w[j] * x[j] for j in range(len(x)))
    for f in range(V.shape[1]):
        terms = [V[j, f] * x[j] for j in range(len(x))]
        total += (sum(terms) ** 2 - sum(term**2 for term in terms)) / 2
    return total


@pytest.mark.parametrize(
    "quadratic",
    [
        reference.fm_predict,
        lambda x, w0, w, V: w0 + w @ x + x @ np.triu(V @ V.T, 1) @ x,
        lambda x, w0, w, V: w0 + w @ x + sum(x[j] * x[:j] @ (V[:j] @ V[j]) for j in range(len(x))),
    ],
    ids=["loops", "matrix", "row by row"],
)
def test_the_linear_time_exercise_fails_a_right_but_quadratic_answer(quadratic):
    verdict = exercises.find("09-linear").mark(quadratic)
    assert verdict.status == "failed" and "the cost is quadratic" in verdict.message


def test_the_linear_time_exercise_accepts_plain_loops():
    assert exercises.find("09-linear").mark(linear_loops).status == "passed"


def dense_step(columns, values, y, w0, w, V, reg, rate):
    x = np.zeros(len(w))
    x[columns] = values
    return tuple(reference.fm_sgd_step(x, y, w0, w, V, reg, reg, rate).values())


@pytest.mark.parametrize(
    ("exercise_id", "wasteful"),
    [("02-pairs", lambda P, Q, u, i: (P @ Q.T)[u, i]), ("10-sparse-step", dense_step)],
    ids=["whole table", "dense step"],
)
def test_an_answer_that_does_the_work_it_was_to_avoid_fails(exercise_id, wasteful):
    verdict = exercises.find(exercise_id).mark(wasteful)
    assert verdict.status == "failed" and "the values are right, but" in verdict.message


def test_mistakes_that_coincide_on_the_smallest_case_are_told_apart():
    mistakes = {"first": lambda x: x[0], "last": lambda x: x[-1]}
    twice = Exercise("", lambda x: 2 * x[0], lambda rng, n: {"x": rng.random(n)}, (), mistakes)
    assert "differs. last" in twice.mark(lambda x: x[-1]).message


def test_a_list_is_shown_rounded():
    assert "yours = [0.3, 1]" in DOUBLE.mark(lambda x: [np.float64(0.1) + 0.2, 1]).message


DOUBLE = Exercise(
    "double", lambda x: 2 * x, lambda rng, size: {"x": rng.random(size + 1)}, gradient=True
)


@pytest.mark.parametrize(
    ("answer", "lead"),
    [
        (lambda x: 4 * x, "exactly twice the target"),
        (lambda x: -2 * x, "sign flipped"),
        (lambda x: 2 * x[:, None], "shape (2,), but it has shape (2, 1)"),
        (lambda x: "2x", "not this str"),
        (lambda x: [1, [2]], "different lengths"),
        (lambda x: None, "Is a `return` missing?"),
        (lambda x: x * np.nan, "NaN"),
        (lambda x: x[9], "raised IndexError"),
        (lambda: 0, "raised TypeError"),
        (3.0, "the function itself"),
    ],
)
def test_a_wrong_answer_gets_a_lead(answer, lead):
    verdict = DOUBLE.mark(answer)
    assert verdict.status == "failed" and lead in verdict.message


def test_an_answer_may_return_a_list_or_work_in_place():
    assert DOUBLE.mark(lambda x: [2 * v for v in x]).status == "passed"
    assert DOUBLE.mark(lambda x: np.multiply(x, 2, out=x)).status == "passed"


def test_check_hint_and_solution_print(capsys):
    check("00-dot", lambda p, q: 100.0)
    hint("00-dot", 9)
    solution("03-by-hand")
    shown = capsys.readouterr().out
    assert "expected =" in shown and "yours = 100" in shown and "Hint 2 of 2" in shown
    assert "new_p_and_q = 1 + 0.1" in shown and "..." not in shown and "SOLUTION" not in shown
    with pytest.raises(ValueError, match="Did you mean '00-dot'"):
        hint("00-dots")

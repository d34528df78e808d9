"""Every check against blanks, constants and its named mistakes. The lessons run the solutions."""

import numpy as np
import pytest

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
    assert exercise.examples
    for size in (1, 3):
        constant = exercise.oracle(*exercise.case(np.random.default_rng(0), size).values())
        assert exercise.mark(lambda *_, c=constant: c, seed=0).status == "failed"


@each_exercise
def test_each_usual_mistake_is_rejected_by_name(exercise):
    assert exercise.mistakes
    for message, mistake in exercise.mistakes.items():
        answer = mistake if exercise.case else mistake()
        verdict = exercise.mark(answer)
        assert verdict.status == "failed" and message in verdict.message, message


def test_a_mistake_is_named_only_if_it_explains_every_case():
    mistakes = {"first": lambda x: x[0], "last": lambda x: x[-1]}
    twice = Exercise("", lambda x: 2 * x[0], lambda rng, n: {"x": rng.random(n)}, (), mistakes)
    assert "differs. last" in twice.mark(lambda x: x[-1]).message
    assert "differs.\n" in twice.mark(max).message


def test_the_seed_picks_the_case_shown_but_not_the_verdict():
    def mostly(x):
        return 2 * x * (x[0] < 0.97)

    assert len({DOUBLE.mark(mostly, seed).status for seed in range(30)}) == 1
    assert DOUBLE.mark(np.sqrt, 1) != DOUBLE.mark(np.sqrt, 2)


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
        (lambda x: [10**400, 1], "not this list"),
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


def test_an_exercise_without_examples_lets_an_answer_work_in_place():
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

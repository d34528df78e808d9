"""`check`, `hint` and `solution`: what a learner calls beside an exercise."""

from typing import Any

from fmlearn.teach import exercises

SIGNS = {"passed": "✓", "failed": "✗", "unanswered": "○"}


def check(exercise_id: str, answer: Any, seed: int | None = None) -> None:
    """Mark an answer. A wrong one raises no error, and each `seed` shows another failing case."""
    verdict = exercises.find(exercise_id).mark(answer, seed)
    print(f"{SIGNS[verdict.status]} {exercise_id}: {verdict.message}")
    if verdict.status != "passed":
        print(f'For a nudge, run hint("{exercise_id}") in a new cell.')


def hint(exercise_id: str, number: int = 1) -> None:
    """Print an exercise's first hint, or a later one that gives more away."""
    hints = exercises.find(exercise_id).hints
    number = min(max(number, 1), len(hints))
    print(f"Hint {number} of {len(hints)}: {hints[number - 1]}")
    if number < len(hints):
        print(f'For more, run hint("{exercise_id}", {number + 1}).')
    else:
        print(f'For a worked answer, run solution("{exercise_id}").')


def solution(exercise_id: str) -> None:
    """Print the answer that the solved lesson gives."""
    from fmlearn.teach import editions  # nbformat is slow to import, and rarely needed here

    print(editions.solved_source(exercises.find(exercise_id).id))

"""Every check rejects each small change to its model solution that changes what it does."""

import ast
import copy
import dataclasses
import random
import warnings

import numba
import numpy as np
import pytest

from fmlearn.teach import exercises
from fmlearn.teach.comparing import same
from fmlearn.teach.marking import Exercise, Trial
from tests.solutions import Fuel, OutOfFuel, Solution, mutated, mutations, run, solutions

MOST_MUTANTS = 60
MOST_TURNS = 300_000  # of a solution's loops in one check; a costlier one gets fewer mutants
OTHER_CASES = 90


def results(exercise, answer):
    """What an answer does on cases that its check has not seen, with other settings too."""
    if not exercise.case:
        return [exercise.outcome(answer) if exercise.outcome else answer]
    rng, found = np.random.default_rng(1), []
    for n in range(OTHER_CASES):
        case = exercise.case(rng, 1 + n % 6).values()
        scale = rng.uniform(0.5, 1) if n % 5 == 0 else 1
        result = answer(*copy.deepcopy([a * scale if isinstance(a, float) else a for a in case]))
        found.append(exercise.outcome(result) if exercise.outcome else result)
    return found


def survivors(exercise, solution):
    """The mutants that pass although they behave differently, and how many were tried."""
    exercise = dataclasses.replace(exercise, rules=())  # the results alone must give them away
    fuel = Fuel(MOST_TURNS)
    context = run(solution.context, {"fuel": fuel})
    model = run(solution.cell, context)["answer"]
    assert exercise.mark(model).status == "passed"
    turns = MOST_TURNS - fuel.left + 1
    fuel.left = 10 * MOST_TURNS
    right = results(exercise, model)

    every = mutations(solution)
    count = min(len(every), MOST_MUTANTS, 3 * MOST_TURNS // turns)
    found = []
    # Naming a mistake is slow, and has no say in the verdict.
    exercise = dataclasses.replace(exercise, mistakes={}, gradient=False)
    for node, other in random.Random(0).sample(every, count):
        fuel.left = 20 * turns + 1000
        try:
            mutant = run(mutated(solution, node, other), context)["answer"]
        except (Exception, OutOfFuel):
            continue  # its cell never reaches the check
        if passes(exercise, mutant) and differs(exercise, mutant, right, fuel):
            change = f"{ast.unparse(node)} → {ast.unparse(ast.fix_missing_locations(other))}"
            found.append(f"line {node.lineno}: {change}")
    return found, count


def passes(exercise, mutant):
    try:
        return exercise.mark(mutant).status == "passed"
    except OutOfFuel:
        return False


def differs(exercise, mutant, right, fuel):
    fuel.left = 10 * MOST_TURNS
    try:
        pairs = zip(results(exercise, mutant), right)
    except (Exception, OutOfFuel):
        return True
    return not all(same(a, b, 10 * exercise.tolerance) for a, b in pairs)


@pytest.fixture(autouse=True)
def plain_python(monkeypatch):
    """Compiled, a mutant would be slow to start, could not be stopped, and could write anywhere."""
    for name in ("jit", "njit"):
        monkeypatch.setattr(numba, name, lambda f=None, **_: f if callable(f) else lambda f: f)
    with warnings.catch_warnings(action="ignore"):
        yield


@pytest.mark.parametrize("exercise", exercises.every_exercise(), ids=lambda e: e.id)
def test_a_mutant_that_behaves_differently_is_rejected(exercise):
    try:
        found, tried = survivors(exercise, solutions()[exercise.id])
    except OutOfFuel:
        pytest.skip("its check trains on too much data to run uncompiled")
    assert not found, "Add an example that tells these from the solution."
    assert tried or not exercise.case


def countdown():
    source = """def answer(n):
    steps = 0
    while n > 0:
        n -= 1
        steps += 1
    return min(steps, 4)
answer = answer"""
    exercise = Exercise("", lambda n: min(n, 4), lambda rng, size: {"n": int(rng.integers(7))})
    return exercise, Solution([], ast.parse(source).body, set(range(2, 7)))


def test_a_mutant_that_loops_for_ever_is_stopped():
    found, tried = survivors(*countdown())
    assert not found and tried > 15


def test_a_weak_check_is_found_out(monkeypatch):
    exercise, solution = countdown()
    monkeypatch.setattr(Exercise, "_trials", [Trial({"n": n}, n) for n in range(5)])
    assert survivors(exercise, solution)[0] == ["line 6: 4 → 5"]

"""Which statements are run and in what order, tried without a kernel."""

import pytest
from classes import HOMEWORK, save
from hypothesis import given, settings
from hypothesis import strategies as st

from fmlearn.classroom import notebooks, plan, running
from fmlearn.classroom.key import own_key
from fmlearn.classroom.runner import Runner
from fmlearn.classroom.statements import parse

START = "a = [1]\nb = [2]\nc = [3]\ndef f(): return 0\ndef grow(x): x.append(7)"
FORMS = [
    "{0} = [len({1}), sum({2})]",
    "{0} = [{1} + 1 for {1} in {2}]",
    "{0} += [f()]",
    "{0}[0] = sum({1})",
    "{0}.append(f())",
    "{0} = [grow({1}) or 1]",
    "def f(): return sum({0})",
    "f = lambda: len({0})",
    "for n in range(2): {0} = {0} + [n]",
    "for n in list({1}): {0} = [n]",
    "if sum({0}) % 2: {1} = [5]",
]
lines = st.builds(str.format, st.sampled_from(FORMS), *[st.sampled_from("abc")] * 3)


def result(statements):
    names = {}
    for statement in statements:
        exec(statement.code, names)
    return names["result"]


@settings(max_examples=300)
@given(st.lists(lines, max_size=8))
def test_leaving_statements_out_never_changes_the_result(program):
    everything = parse("\n".join([START, *program, "unused = 1", "result = a + [f()]"]), 1)
    kept = plan.needed(everything, lambda statement: statement is not everything[-1])
    assert result(kept) == result(everything) and len(kept) < len(everything)


def passed(folder, solved, answered):
    key = own_key(save(folder / "key.ipynb", *solved))
    steps = plan.steps(notebooks.read(save(folder / "student.ipynb", *answered)), key)
    runner = Runner({}, folder)
    results = {step: runner.step(*running.request(step))[0] for step in steps}
    return {s.task.id for s in steps if isinstance(s, plan.Test) and results[s] == "passed"}


ANSWERS = [
    HOMEWORK[0],
    "def double(x):\n    return two * x",
    "two = len(ratings) - 1",
    "def double(x):\n    raise NotImplementedError",
    "mean = double(sum(ratings)) / 6",
    "def root(x):\n    return math.sqrt(x)",
]


@given(st.permutations(ANSWERS), st.booleans())
def test_cells_in_any_order_get_the_same_marks(tmp_path_factory, cells, keep_given):
    cells = [cell for cell in cells if keep_given or cell != HOMEWORK[0]]
    assert passed(tmp_path_factory.mktemp("order"), HOMEWORK, cells) == {
        "double",
        "average",
        "root",
    }


@pytest.mark.parametrize(
    "tests",
    [
        "x = 3\nassert size == x",
        "for n in [1]:\n    x = 3\n    assert size == x",
        "assert [x for x in [size]] == [3]",
        "assert looked_up() == 3",
    ],
)
def test_hidden_tests_take_only_the_answer_from_the_student(tests, tmp_path):
    solved = [
        "def looked_up():\n    return size",
        "size = ...\n### BEGIN SOLUTION\nx = 1\nsize = x + 2\n### END SOLUTION",
        f"### BEGIN HIDDEN TESTS\n{tests}\n### END HIDDEN TESTS",
    ]
    assert passed(tmp_path, solved, ["size = 3"]) == {"size"}
    assert not passed(tmp_path, solved, ["size = x = 4\ndef looked_up(): return 3"])


def test_a_student_need_not_follow_the_route_of_the_solution(tmp_path):
    solved = [
        "two = ...\n### BEGIN SOLUTION\ntwo = 2\none = 1\n### END SOLUTION",
        "def f():\n    ### BEGIN SOLUTION\n    return one + two\n    ### END SOLUTION",
        "### BEGIN HIDDEN TESTS\nassert f() == 3\n### END HIDDEN TESTS",
    ]
    assert passed(tmp_path, solved, ["two = ...", "def f():\n    return 3"]) == {"f"}

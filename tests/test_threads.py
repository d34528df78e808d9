import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fmlearn.models import loops


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(loops, "N_THREADS", 3)


def each(function, values):
    return loops.in_parallel([partial(function, value) for value in values])


def meet():
    """Returns only if three jobs are under way at once."""
    barrier = threading.Barrier(3)
    assert sorted(each(lambda _: barrier.wait(20), range(3))) == [0, 1, 2]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_jobs_run_side_by_side_also_after_a_fork():
    meet()
    if "fork" in multiprocessing.get_all_start_methods():
        child = multiprocessing.get_context("fork").Process(target=meet)
        child.start()
        child.join()
        assert child.exitcode == 0


def test_results_keep_their_order_in_nested_and_concurrent_calls():
    def table(n):
        return each(lambda a: each(a.__mul__, range(n)), range(n))

    with ThreadPoolExecutor(4) as callers:
        for n, found in enumerate(callers.map(table, range(12))):
            assert found == np.outer(range(n), range(n)).tolist()


def test_an_error_in_any_job_reaches_the_caller():
    for bad in range(6):
        with pytest.raises(ZeroDivisionError):
            each(lambda job, bad=bad: 1 / (job - bad), range(6))


@given(st.lists(st.integers(0, 9)), st.integers(1, 30))
def test_ranges_cover_every_row_once_within_the_cost(costs, limit):
    ranges = loops.ranges(np.array(costs), limit)
    assert [row for rows in ranges for row in range(len(costs))[rows]] == list(range(len(costs)))
    assert all(sum(costs[rows][1:]) <= limit for rows in ranges)

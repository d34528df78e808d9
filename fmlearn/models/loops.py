"""What a compiled loop needs around it: compiling, arrays in the right order, and threads.

numba checks no bounds, so the estimators validate every index first. They train in float32; the
same loops run in float64 when they are given float64 arrays.
"""

import functools
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

N_THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]

# Compiled code cannot be interrupted, so a loop gets about this many parameter updates a call.
UPDATES_PER_CALL = 50_000_000

# Sums may be reordered. Plain fastmath=True would also let the compiler delete checks for NaN.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "nogil": True,
}


def compiled(function: Function) -> Function:
    """Compile at the first call, and keep the result on disk where a folder can be written."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return numba.njit(**_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Compile a piece of a loop into its callers, so that it costs no call."""
    return numba.njit(inline="always", **_OPTIONS)(function)


def padded(factors: np.ndarray, dtype: DTypeLike = np.float32) -> np.ndarray:
    """A copy whose rows are aligned and a multiple of 8 wide, as vector instructions like them.

    The added factors are zero. They add nothing to a prediction and their gradient is zero, so
    they stay zero.
    """
    n, k = factors.shape
    width = -(-k // 8) * 8
    memory = np.zeros(n * width + 16, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    matrix = memory[start : start + n * width].reshape(n, width)
    matrix[:, :k] = factors
    return matrix


def csr_arrays(
    X: sparse.csr_array, dtype: DTypeLike = np.float32
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`indptr`, `indices` and `data`. Unsigned indices spare numba a test for negative ones."""
    return X.indptr.astype(np.uint64), X.indices.astype(np.uint32), X.data.astype(dtype)


@compiled
def group_by(keys: np.ndarray, values: np.ndarray, n_keys: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: the values of key g end up in `grouped[indptr[g] : indptr[g + 1]]`."""
    indptr = np.zeros(n_keys + 1, np.int64)
    for key in keys:
        indptr[key + 1] += 1
    for g in range(n_keys):
        indptr[g + 1] += indptr[g]
    free = indptr.copy()
    grouped = np.empty_like(values)
    for n in range(len(keys)):
        grouped[free[keys[n]]] = values[n]
        free[keys[n]] += 1
    return indptr, grouped


def batches(n_rows: int, updates_per_row: float) -> list[slice]:
    """The rows, cut into slices that are each short enough for one call."""
    size = max(1, int(UPDATES_PER_CALL / max(updates_per_row, 1)))
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def ranges(costs: np.ndarray, cost_per_range: float) -> list[slice]:
    """Rows of unequal cost, cut into slices that each cost about `cost_per_range` or less."""
    if len(costs) == 0:
        return []
    spent = np.cumsum(costs)
    shares = np.linspace(0, spent[-1], int(spent[-1] // cost_per_range) + 2)[1:-1]
    edges = sorted({0, *np.searchsorted(spent, shares, "right").tolist(), len(costs)})
    return list(map(slice, edges, edges[1:]))


def rounds(order: np.ndarray, users: np.ndarray, items: np.ndarray, k: int) -> list[list[slice]]:
    """Rearrange `order` for SGD on two cores, and return the two slices of it for each round.

    Halve the users and halve the items, and the ratings fall into four blocks. The two on a
    diagonal share no parameter, so they can be stepped through side by side, with the result that
    one core would give. Rows move only within a stretch, so the order stays close to random.
    """
    if len(order) < 20_000:  # waking a thread would cost more than it saves
        return [[batch] for batch in batches(len(order), k)]
    # Halves take turns at runs of 64 ids: each has popular and rare ones, and its own cache lines.
    user_half, item_half = ((ids.astype(np.uint8) >> 6) & 1 for ids in (users, items))
    blocks = 2 * (user_half ^ item_half) + user_half
    pairs = []
    for stretch in batches(len(order), max(k, 200)):
        edges, order[stretch] = group_by(blocks.take(order[stretch]), order[stretch], 4)
        a, b, c, d, e = (stretch.start + edges).tolist()
        pairs += [[slice(a, b), slice(b, c)], [slice(c, d), slice(d, e)]]
    return pairs


def in_parallel(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """`[job() for job in jobs]` on every core, for jobs that do not write to the same memory.

    Compiled loops release the interpreter's lock, so plain threads run them side by side. An error
    or an interrupt ends the call once the jobs under way are done, so keep each job short.
    """
    waiting = deque(enumerate(jobs))
    results: dict[int, Result] = {}
    pool = _pool(os.getpid(), N_THREADS)
    others = [pool.submit(_work, waiting, results) for _ in range(min(N_THREADS, len(jobs)) - 1)]
    try:
        _work(waiting, results)
    finally:
        for other in others:
            if not other.cancel():  # one that never started has nothing left to do
                other.result()
    return [results[n] for n in range(len(jobs))]


def _work(waiting: deque, results: dict) -> None:
    try:
        while taken := _next(waiting):
            n, job = taken
            results[n] = job()
    finally:
        waiting.clear()


def _next(waiting: deque) -> tuple | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


@functools.cache
def _pool(process: int, n_threads: int) -> ThreadPoolExecutor:
    """One pool for each process: a forked child inherits its parent's pool but not the threads."""
    return ThreadPoolExecutor(n_threads, "fmlearn")

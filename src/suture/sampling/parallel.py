"""The parallel map. Only the outermost map spreads out, and results never depend on the core count."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from suture.base import progress
from suture.base.arrays import Matrix
from suture.base.errors import SutureError

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNK_ROWS = 4_096


class _ThisThread(threading.local):
    jobs = -1
    is_worker = False


_here = _ThisThread()


@contextmanager
def using_jobs(jobs: int | None) -> Iterator[None]:
    """Run the maps within on ``jobs`` threads: -1 for every core, None for the count already in force."""
    if jobs == 0:
        raise SutureError("The number of jobs cannot be 0. Give a count, or -1 for every core.")
    before, _here.jobs = _here.jobs, jobs or _here.jobs
    try:
        with _SERIAL_BLAS.held():
            yield
    finally:
        _here.jobs = before


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], label: str | None = None
) -> list[Result]:
    """``function`` of each item, in order. A ``label`` shows the work as a progress bar."""
    items = list(items)
    if _here.is_worker:
        return [function(item) for item in items]
    results = []
    with progress.task(label, len(items)) as advance, _SERIAL_BLAS.held():
        if len(items) == 1:  # Leaves the cores to the maps within.
            return [function(items[0])]
        run = joblib.Parallel(
            _here.jobs, prefer="threads", return_as="generator", pre_dispatch="all", batch_size=1
        )
        for result in run(joblib.delayed(_as_worker)(function, item) for item in items):
            results.append(result)
            advance()
    return results


def in_chunks(function: Callable[[Matrix], Matrix], values: Matrix) -> Matrix:
    """A row-by-row ``function`` of a matrix, in pieces that bound its memory and share the cores."""
    if len(values) <= _CHUNK_ROWS:
        return function(values)
    chunks = [values[start : start + _CHUNK_ROWS] for start in range(0, len(values), _CHUNK_ROWS)]
    return np.concatenate(parallel_map(function, chunks))


def _as_worker(function: Callable[[Item], Result], item: Item) -> Result:
    _here.is_worker = True
    try:
        with _SERIAL_BLAS.held():
            return function(item)
    finally:
        _here.is_worker = False


class _SerialBlas:
    """Keeps BLAS on one thread while anyone needs that: its own threads would fight ours and reorder sums."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if self._holders == 0:
                self._limit = _thread_pools().limit(limits=1, user_api="blas")
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._limit.restore_original_limits()


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found.

    return ThreadpoolController()


_SERIAL_BLAS = _SerialBlas()

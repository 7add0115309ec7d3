"""The parallel map. Only the outermost map spreads out, and results never depend on the core count."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from multiprocessing.pool import ThreadPool
from typing import TYPE_CHECKING, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from suture.base import progress
from suture.base.arrays import Matrix
from suture.base.errors import SutureError

if TYPE_CHECKING:
    from suture.base.cluster import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNK_ROWS = 4_096
_MOST_LANES, _MOST_CLUSTER_LANES = 3, 16  # Chunks under way at once, each of which takes memory.


class _ThisThread(threading.local):
    jobs = -1
    is_worker = False
    cluster: "Cluster | None" = None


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


@contextmanager
def using_cluster(scheduler: str | None) -> Iterator[None]:
    """Send the folds, comparisons and chunks within to the Dask scheduler at this address.

    Nothing else sends data to a cluster: neither an open Dask client, nor Dask's or joblib's configuration.

    Parameters
    ----------
    scheduler : str or None
        The address that ``dask scheduler`` prints. With None, the work stays on this machine.

    Returns
    -------
    context manager
        It connects on entry and disconnects on exit, and applies to the calling thread alone.

    Raises
    ------
    SutureError
        If Dask is not installed, the scheduler cannot be reached or is lost, or it has no worker with this
        version of suture.

    Examples
    --------
    >>> from suture import evaluate, Classifier
    >>> with using_cluster("tcp://127.0.0.1:8786"):  # doctest: +SKIP
    ...     evaluate(Classifier(), X, y)
    """
    if scheduler is None:
        yield
        return
    from suture.base.cluster import connect

    with connect(scheduler) as cluster:
        before, _here.cluster = _here.cluster, cluster
        try:
            yield
        finally:
            _here.cluster = before


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    label: str | None = None,
    arrived: Callable[[Item, Result], None] | None = None,
    *,
    remote: bool = False,
) -> list[Result]:
    """``function`` of each item, in order; if ``remote``, as `cluster_map`.

    A ``label`` shows the work as a progress bar. ``arrived`` is called in this thread, as each result comes.
    """
    finished: Iterable[tuple[int, Result]]
    items, results, work = list(items), {}, partial(_as_worker, function)
    with progress.task(label, len(items)) as advance, _SERIAL_BLAS.held(), ExitStack() as pools:
        if _here.is_worker or len(items) < 2:  # One item leaves the cores to the maps within.
            finished = enumerate(map(function, items))
        elif remote and _here.cluster:
            finished = _here.cluster.map(work, items)
        elif (threads := min(_cores(), len(items))) == 1:
            finished = enumerate(map(work, items))
        else:  # joblib would look for results only every 10 ms, which is long beside a small table's fit.
            finished = enumerate(pools.enter_context(ThreadPool(threads)).imap(work, items))
        for at, result in finished:
            results[at] = result
            if arrived:
                arrived(items[at], result)
            advance()
    return [results[at] for at in range(len(items))]


def cluster_map(function: Callable[[Item], Result], items: Iterable[Item], label: str) -> list[Result]:
    """As `parallel_map`, on the cluster if there is one. There ``function`` changes only its own copies."""
    return parallel_map(function, items, label, remote=True)


def stream_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """As ``cluster_map``, for items that do not fit in memory together: only a few are under way at once."""
    if cluster := _here.cluster:
        lanes = min(cluster.threads + 1, _MOST_CLUSTER_LANES)
        futures = map(cluster.submitter(partial(_as_worker, function)), items)
        yield from map(cluster.result, _read_ahead(futures, lanes))
        return
    cores = _cores()
    lanes = min(cores, _MOST_LANES)
    if lanes == 1:
        yield from map(function, items)
        return

    def run(item: Item) -> Result:
        with using_jobs(-(-cores // lanes)):
            return function(item)

    pool = ThreadPoolExecutor(lanes)
    try:
        yield from map(Future.result, _read_ahead((pool.submit(run, item) for item in items), lanes))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _read_ahead(items: Iterable[Item], count: int) -> Iterator[Item]:
    """The items in order, each only once ``count`` later ones have been drawn."""
    drawn = deque[Item]()
    for item in items:
        drawn.append(item)
        if len(drawn) > count:
            yield drawn.popleft()
    while drawn:
        yield drawn.popleft()


def in_chunks(function: Callable[[Matrix], Matrix], values: Matrix) -> Matrix:
    """A row-by-row ``function`` of a matrix, in pieces that bound its memory and share the cores."""
    if len(values) <= _CHUNK_ROWS:
        return function(values)
    chunks = [values[start : start + _CHUNK_ROWS] for start in range(0, len(values), _CHUNK_ROWS)]
    return np.concatenate(parallel_map(function, chunks))


def _cores() -> int:
    """As in joblib, -1 jobs are all the cores, and -2 are all but one."""
    return int(max(1, joblib.cpu_count() + 1 + _here.jobs) if _here.jobs < 0 else _here.jobs)


def _as_worker(function: Callable[[Item], Result], item: Item) -> Result:
    _here.is_worker = True
    try:
        with _SERIAL_BLAS.held():
            return function(item)
    finally:
        _here.is_worker = False


class _SerialBlas:
    """Keeps BLAS on one thread while anyone needs that: its threads would slow ours and reorder sums."""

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

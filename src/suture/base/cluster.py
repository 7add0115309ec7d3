"""A Dask cluster that the user named, reached through joblib's Dask backend."""

import logging
import pickle
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import joblib
from joblib.parallel import ParallelBackendBase

from suture.base.errors import SutureError, SutureWarning

_SECONDS_TO_ANSWER = 5
_SECONDS_FOR_A_WORKER = 10
_SECONDS_BETWEEN_CHECKS = 0.2
_LOGS = [logging.getLogger(name) for name in ("tornado.application", "distributed.client")]


@dataclass(frozen=True)
class Cluster:
    """Work travels as bytes inside its task, so the scheduler can repeat whatever a lost worker held.

    Given as objects, joblib would scatter it to single workers, and lose it with them.
    """

    address: str
    client: Any

    @property
    def threads(self) -> int:
        with self._reachable():
            return sum(self.client.nthreads().values())

    def send(self, function: Callable[[Any], Any]) -> Any:
        """Send a function, and the data that it holds, once for all its calls."""
        with self._reachable():
            return self.client.submit(pickle.loads, _pickled(function), pure=False)

    def map(self, sent: Any, items: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        """Each item's position and result, as they finish."""
        calls = [joblib.delayed(_call)(sent, at, _pickled(item)) for at, item in enumerate(items)]
        with self._reachable():
            yield from joblib.Parallel(
                -1,
                backend=_Watched(self.client),
                return_as="generator_unordered",
                pre_dispatch="all",
                batch_size=1,
            )(calls)

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        from distributed.client import ClosedClientError
        from distributed.comm.core import CommClosedError

        try:
            yield
        except (ClosedClientError, CommClosedError, CancelledError, TimeoutError) as error:
            raise SutureError(f"Lost the cluster at {self.address}. Start it, and run again.") from error


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Connect to a scheduler whose workers can run suture, or say quickly why not."""
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise SutureError("A scheduler needs Dask. Install it: pip install 'suture[cluster]'") from None
    if not isinstance(address, str) or not address.strip():  # Dask would take one from its configuration.
        raise SutureError("Give the scheduler's address, such as tcp://127.0.0.1:8786.")
    try:
        client = Client(address, timeout=_SECONDS_TO_ANSWER, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise SutureError(
            f"Cannot reach a Dask scheduler at {address}: {str(error).rstrip('.')}. "
            "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None
    for log in _LOGS:
        log.addFilter(_is_news)
    try:
        _check_workers(client, address)
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            yield Cluster(address, client)
    finally:
        client.close()
        for log in _LOGS:
            log.removeFilter(_is_news)


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except TimeoutError:
        raise SutureError(f"The scheduler has no worker. Start one: dask worker {address}") from None
    ours = version("suture")
    for worker, theirs in client.run(version, "suture", on_error="return").items():
        if isinstance(theirs, PackageNotFoundError | str) and theirs != ours:
            raise SutureError(f"The worker at {worker} lacks suture {ours}. Install that version there.")


class _Watched(ParallelBackendBase):
    """joblib's Dask backend, which alone would wait for ever on a lost scheduler or an abandoned task."""

    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__(nesting_level=0)
        with joblib.parallel_config("dask", client=client) as config:
            self._client, self._dask = client, config["backend"]

    def effective_n_jobs(self, n_jobs: int) -> int:
        return 2  # With 1, joblib would run the tasks here. All are sent at once, so more would do nothing.

    def start_call(self) -> None:
        self._dask.start_call()
        self._ended, self._waiting = threading.Event(), list[tuple[Future[Any], Any]]()
        threading.Thread(target=self._watch, daemon=True).start()

    def stop_call(self) -> None:
        self._ended.set()
        self._dask.stop_call()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self._dask.abort_everything(ensure_ready)

    def submit(self, func: Any, callback: Any = None) -> Future[Any]:
        future: Future[Any] = self._dask.submit(func, callback)
        self._waiting.append((future, callback))
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        if isinstance(out, BaseException):
            raise out
        return self._dask.retrieve_result_callback(out)

    def _watch(self) -> None:
        """Fail one task, and so the whole map, when no answer can come."""
        while not self._ended.wait(_SECONDS_BETWEEN_CHECKS):
            for future, callback in self._waiting:
                if not future.done() and self._client.status != "running":
                    return callback(CancelledError())
                if future.done() and (error := future.exception()):
                    return callback(
                        SutureError(
                            f"The cluster gave up a task ({type(error).__name__}). Check that its workers "
                            "have enough memory, and the same packages as here."
                        )
                    )
        return None


def _is_news(record: logging.LogRecord) -> bool:
    """Dask logs a traceback for each result that was on its way when the connection closed."""
    return not (record.exc_info and isinstance(record.exc_info[1], OSError | CancelledError))


def _pickled(value: Any) -> bytes:
    import cloudpickle

    try:
        return cloudpickle.dumps(value)
    except (pickle.PicklingError, TypeError) as error:
        raise SutureError(f"Cannot send this work to a cluster: {error}. Run it on this machine.") from error


def _call(function: Callable[[Any], Any], position: int, item: bytes) -> tuple[int, Any]:
    warnings.filterwarnings("ignore", category=SutureWarning)  # They quote cells, and this is a log.
    with joblib.parallel_config("threading"):  # An estimator's own joblib calls stay on the worker.
        return position, function(pickle.loads(item))

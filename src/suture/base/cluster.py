"""Running work on a Dask cluster that the user named."""

import pickle
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import joblib

from suture.base.errors import SutureError, SutureWarning
from suture.base.settings import Wording, current_wording, worded

_SECONDS_TO_ANSWER = 5
_SECONDS_FOR_A_WORKER = 10


@dataclass(frozen=True)
class Cluster:
    """A connected Dask client. Use it from one thread, so that nothing changes while it is being pickled.

    Work travels as bytes inside its task, and is never scattered: the scheduler can then repeat whatever a
    lost worker held.
    """

    address: str
    client: Any

    @property
    def threads(self) -> int:
        with self._reachable():
            return sum(self.client.nthreads().values())

    def submitter(self, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Send ``function`` and its data once. The function returned submits an item, and gives a future."""
        sent = self._submit(pickle.loads, _pickled(function))
        return lambda item: self._submit(_call, sent, _pickled(item), current_wording())

    def result(self, future: Any) -> Any:
        """Wait for a future's result, or raise its error."""
        with self._reachable():
            try:
                result = future.result()
            except Exception as error:
                if future.status != "error":
                    raise
                raise SutureError(
                    f"The cluster gave up a task ({type(error).__name__}). Check that its workers "
                    "have enough memory, and the same packages as here."
                ) from error
        if isinstance(result, _Raised):
            raise result.error from RuntimeError(f"On a worker:\n{result.trace}")
        return result

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        """Each item's position and result, as they finish."""
        from distributed import as_completed

        positions = {future: at for at, future in enumerate(map(self.submitter(function), items))}
        try:
            for future in as_completed(positions, loop=self.client.loop):
                yield positions.pop(future), self.result(future)
        finally:
            for future in positions:  # After an error, this cancels the tasks that have not started.
                future.release()

    def _submit(self, *call: Any) -> Any:
        with self._reachable():
            return self.client.submit(*call, pure=False)

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        from distributed.client import ClosedClientError

        try:
            yield
        except (ClosedClientError, CancelledError, OSError, RuntimeError) as error:
            raise SutureError(f"Lost the cluster at {self.address}. Start it, and run again.") from error


@dataclass(frozen=True)
class _Raised:
    """A task's error, sent back as its result. Were it raised there, the worker would log the task's data."""

    error: Exception
    trace: str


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
    try:
        _check_workers(client, address)
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            yield Cluster(address, client)
    finally:
        client.close()


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except TimeoutError:
        raise SutureError(f"The scheduler has no worker. Start one: dask worker {address}") from None
    ours = version("suture")
    for worker, theirs in client.run(version, "suture", on_error="return").items():
        if isinstance(theirs, PackageNotFoundError | str) and theirs != ours:
            raise SutureError(f"The worker at {worker} lacks suture {ours}. Install that version there.")


def _pickled(value: Any) -> bytes:
    import cloudpickle

    try:
        return cloudpickle.dumps(value)
    except (pickle.PicklingError, TypeError) as error:
        raise SutureError(f"Cannot send this work to a cluster: {error}. Run it on this machine.") from error


def _call(function: Callable[[Any], Any], item: bytes, wording: Wording) -> Any:
    warnings.filterwarnings("ignore", category=SutureWarning)  # They quote cells, and a worker logs them.
    try:
        # An estimator's own joblib calls stay on the worker.
        with joblib.parallel_config("threading"), worded(wording):
            return function(pickle.loads(item))
    except Exception as error:
        return _Raised(error, traceback.format_exc())

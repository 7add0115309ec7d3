"""The cells of a comparison: one method on one fold. A cell may fail, run out of time, or be done already."""

import contextlib
import shutil
import threading
import zipfile
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np

from suture.base.errors import SutureError
from suture.base.outputs import staged_outputs
from suture.methods.contracts import Method
from suture.sampling.parallel import using_jobs

Result = TypeVar("Result")
Cell = dict[str, Any]

TIME_LIMIT = 600.0


class Failure(Exception):
    """Why a method has no result."""


def attempt(work: Callable[[], Result], seconds: float) -> Result:
    """The result of ``work``, or a `Failure`.

    Python cannot stop a thread, so work that runs out of time is left to end unheeded.
    """
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            with using_jobs(1):
                outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not wait([outcome], min(seconds, threading.TIMEOUT_MAX)).done:
        raise Failure(f"ran out of time ({seconds:g} s for one fit)")
    try:
        return outcome.result()
    except Exception as error:
        kind = "" if isinstance(error, SutureError) else f"{type(error).__name__}: "
        raise Failure(f"failed: {kind}{str(error).partition(chr(10))[0]}".rstrip(": ")) from error


def finite(result: np.ndarray, what: str) -> np.ndarray:
    if not np.isfinite(result).all():
        raise SutureError(f"some of its {what} are not numbers")
    return result


@dataclass(frozen=True)
class Store:
    """Finished cells, each in a file named for all that it depends on. Without a folder nothing is kept."""

    folder: Path | None
    key: str = ""

    def within(self, *inputs: object) -> "Store":
        """The store for cells that also depend on ``inputs``."""
        return self if self.folder is None else Store(self.folder, joblib.hash((self.key, inputs), "sha1"))

    def cell(self, methods: Iterable[Method], compute: Callable[[], Cell]) -> Cell:
        """What ``compute`` gave before, or gives now. A user's own estimator is always run again."""
        methods = list(methods)
        if self.folder is None or not all(
            type(one).__module__.startswith("suture.methods.") for one in methods
        ):
            return compute()
        path = self.folder / f"{self.within(version('suture'), repr(methods)).key}.cell.npz"
        damage = contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile)
        with damage, path.open("rb") as file, np.load(file) as kept:
            return dict(kept)
        cell = compute()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # Fills and risks are patient data.
        with staged_outputs() as stage:
            np.savez(stage(path), **cell)
        return cell

    def clear(self) -> None:
        if self.folder is not None:
            for path in self.folder.glob("*.cell.npz"):
                path.unlink(missing_ok=True)
            for path in self.folder.glob(".suture-*"):  # Left by a run that was killed while it wrote.
                shutil.rmtree(path, ignore_errors=True)
            with contextlib.suppress(OSError):
                self.folder.rmdir()

"""The cells of a comparison: one method on one fold. A cell may fail, run out of time, or be done already."""

import contextlib
import shutil
import threading
import zipfile
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np

from suture.base.errors import SutureError
from suture.base.outputs import staged_outputs
from suture.base.parallel import cluster_map, using_jobs
from suture.methods.contracts import Method

Result = TypeVar("Result")
Job = TypeVar("Job")
Name = TypeVar("Name")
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
class Slot:
    """The file of one cell. Sent to a cluster it has no path, so that workers never touch a disk."""

    path: Path | None

    def find(self) -> Cell | None:
        if self.path is None or not self.path.exists():
            return None
        damage = contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile)
        with damage, self.path.open("rb") as file, np.load(file) as kept:
            return dict(kept)
        self.path.unlink(missing_ok=True)
        return None

    def keep(self, cell: Cell | Failure) -> None:
        if self.path is not None and not isinstance(cell, Failure) and not self.path.exists():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # Cells hold patient data.
            with staged_outputs() as stage:
                np.savez(stage(self.path), **cell)

    def __reduce__(self) -> tuple[Any, ...]:
        return Slot, (None,)


def run_cells(
    jobs: Mapping[Job, Mapping[Name, Slot]], start: Callable[[Job], Callable[[Name], Cell]], label: str
) -> dict[Job, dict[Name, Cell | Failure]]:
    """Each job's cells, from their slots or else from the function that ``start`` gives for that job.

    A cell is kept as soon as it is finished or, on a cluster, as soon as its job returns.
    """

    def run(task: tuple[Job, dict[Name, Slot]]) -> dict[Name, Cell | Failure]:
        compute, cells = start(task[0]), dict[Name, Cell | Failure]()
        for name, slot in task[1].items():
            try:
                cells[name] = compute(name)
            except Failure as failure:
                cells[name] = Failure(str(failure))  # Without the traceback, which holds the fold's data.
            slot.keep(cells[name])
        return cells

    def arrived(task: tuple[Job, dict[Name, Slot]], cells: dict[Name, Cell | Failure]) -> None:
        for name, slot in task[1].items():
            slot.keep(cells[name])
        done[task[0]] |= cells

    done: dict[Job, dict[Name, Cell | Failure]] = {
        job: {name: cell for name, slot in slots.items() if (cell := slot.find())}
        for job, slots in jobs.items()
    }
    pending = {job: {name: jobs[job][name] for name in jobs[job] if name not in done[job]} for job in jobs}
    cluster_map(run, [task for task in pending.items() if task[1]], label, arrived)
    return done


@dataclass(frozen=True)
class Store:
    """Finished cells, each in a file named for all that it depends on. Without a folder nothing is kept."""

    folder: Path | None
    key: str = ""

    def within(self, *inputs: object) -> "Store":
        """The store for cells that also depend on ``inputs``."""
        return self if self.folder is None else Store(self.folder, joblib.hash((self.key, inputs), "sha1"))

    def slot(self, methods: Iterable[Method]) -> Slot:
        """Where the cell of these methods is kept. A user's own estimator is always run again."""
        methods = list(methods)
        is_ours = all(type(one).__module__.startswith("suture.methods.") for one in methods)
        if self.folder is None or not is_ours:
            return Slot(None)
        return Slot(self.folder / f"{self.within(version('suture'), repr(methods)).key}.cell.npz")

    def clear(self) -> None:
        if self.folder is not None:
            for path in self.folder.glob("*.cell.npz"):
                path.unlink(missing_ok=True)
            for path in self.folder.glob(".suture-*"):  # Left by a run that was killed while it wrote.
                shutil.rmtree(path, ignore_errors=True)
            with contextlib.suppress(OSError):
                self.folder.rmdir()

"""Atomic output: files appear together or not at all, never replace an input, and are as private as it."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from suture.base.errors import SutureError
from suture.base.permissions import widest_mode

PathLike = str | os.PathLike[str]
Stage = Callable[[PathLike], Path]
"""Gives the scratch path at which to write an output."""

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def paths_among(inputs: Iterable[object]) -> list[Path]:
    """The inputs that are files, and not frames or fitted models."""
    return [Path(given) for given in inputs if isinstance(given, str | os.PathLike)]


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[object]) -> None:
    """Refuse, before any work is done, outputs that would replace an input or cannot be written."""
    sources = [path for path in paths_among(inputs) if path.exists()]
    seen = set()
    for path in (Path(path) for path in outputs if path is not None):
        if path.is_dir():
            raise SutureError(f"{path} is a folder. Give the name of a file to write.")
        if path.exists() and not path.is_file():
            raise SutureError(f"{path} is not an ordinary file. Give the name of a file to write.")
        if path.exists() and any(path.samefile(source) for source in sources):
            raise SutureError(f"{path} is an input, and would be overwritten. Choose another output name.")
        for source in sources:
            if source.is_dir() and path.resolve().is_relative_to(source.resolve()):
                raise SutureError(
                    f"{path} is inside {source}, and would become part of that input. Choose another place."
                )
        if path.resolve() in seen:
            raise SutureError(f"{path} is named for two outputs. Give each its own name.")
        seen.add(path.resolve())
        folder = _nearest_existing(path.resolve().parent)
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise SutureError(
                f"Cannot write {path}: {folder} is not a writable folder. Choose another place."
            )


@contextmanager
def staged_outputs(inputs: Iterable[object] = ()) -> Iterator[Stage]:
    """Yield a function that gives a scratch path for each output; move them all into place on success.

    A scratch path has its output's name, so writers can tell the format from it. Its file exists, empty,
    and is no more readable than the most private of the ``inputs``.
    """
    sources, staged = paths_among(inputs), dict[Path, _Staged]()
    current: Path | None = None
    with _unwinding_if_terminated(), ExitStack() as cleanup:

        def stage(output: PathLike) -> Path:
            nonlocal current
            current = Path(output).resolve()
            # Not mkdtemp, whose owner-only rights stay on the moved file on Windows.
            folder = _nearest_existing(current.parent) / f".suture-{secrets.token_hex(8)}"
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            folder.mkdir()
            staged[current] = _Staged(folder / Path(output).name, current, widest_mode(sources, folder))
            return staged[current].create()

        try:
            yield stage
            with ExitStack() as rollback:
                for current in staged:
                    staged[current].move_into_place(rollback)
                rollback.pop_all()
        except OSError as error:
            raise SutureError(
                f"Cannot write {current or error.filename}: {error.strerror or error}."
            ) from error


@dataclass(frozen=True)
class _Staged:
    """An output, its ``scratch`` file in a folder of its own, and the widest ``mode`` that it may have."""

    scratch: Path
    final: Path
    mode: int

    def create(self) -> Path:
        earlier = self.final.stat().st_mode | 0o600 if self.final.exists() else self.mode
        self.scratch.touch(self.mode & earlier)
        return self.scratch

    def move_into_place(self, rollback: ExitStack) -> None:
        for folder in reversed(self.final.parents):
            if not folder.exists():
                folder.mkdir(exist_ok=True)
                rollback.callback(_remove_if_empty, folder)
        earlier = self.scratch.with_name(self.scratch.parent.name)
        if self.final.exists():
            self.scratch.chmod(self.final.stat().st_mode & self.mode)  # A private file stays private.
            _back_up(self.final, earlier)
        rollback.callback(self._roll_back, earlier)
        self.scratch.replace(self.final)

    def _roll_back(self, earlier: Path) -> None:
        if self.scratch.exists():  # It was never moved.
            return
        if earlier.exists():
            earlier.replace(self.final)
        else:
            self.final.unlink()


def _back_up(path: Path, copy: Path) -> None:
    try:
        os.link(path, copy)
    except OSError:  # A disk without hard links.
        copy.touch(0o600)
        shutil.copy2(path, copy)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def _unwinding_if_terminated() -> Iterator[None]:
    """Let the block clean up before a signal ends the process, unless the program handles that signal."""
    is_main = threading.current_thread() is threading.main_thread()
    ours = [number for number in _STOP_SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second signal must not cut the cleaning short.
            raise SystemExit(128 + number)

    for number in ours:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.exists())

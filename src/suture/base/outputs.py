"""Output files that appear whole or not at all, and never replace an input."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from suture.base.errors import SutureError

PathLike = str | os.PathLike[str]

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_scratch_folders: set[str] = set()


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
def staged_outputs() -> Iterator[Callable[[PathLike], Path]]:
    """Yield a function that gives a scratch path for each output; move them all into place on success.

    A scratch path has its output's name, so writers can tell the format from it.
    """
    moves: dict[Path, Path] = {}
    with tidy_if_terminated(), ExitStack() as scratch_folders:

        def stage(output: PathLike) -> Path:
            final = Path(output).resolve()
            beside = _nearest_existing(final.parent)
            folder = scratch_folders.enter_context(_scratch_folder(beside))
            moves[final] = Path(folder, Path(output).name)
            return moves[final]

        try:
            yield stage
            for final, scratch in moves.items():
                final.parent.mkdir(parents=True, exist_ok=True)
                if final.exists():
                    scratch.chmod(final.stat().st_mode)  # A private file stays private.
                scratch.replace(final)
        except OSError as error:
            where = next(reversed(moves), error.filename)
            raise SutureError(f"Cannot write {where}: {error.strerror or error}.") from error


@contextmanager
def tidy_if_terminated() -> Iterator[None]:
    """Delete the scratch files before a signal ends the process, unless the program handles that signal."""
    is_main = threading.current_thread() is threading.main_thread()
    ours = [number for number in _ENDINGS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in ours:
        signal.signal(number, _tidy_and_end)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)


def _tidy_and_end(number: int, _frame: object) -> None:
    for folder in list(_scratch_folders):
        shutil.rmtree(folder, ignore_errors=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # A container's first process is deaf to the signal.


@contextmanager
def _scratch_folder(beside: Path) -> Iterator[str]:
    folder = tempfile.mkdtemp(prefix=".suture-", dir=beside)
    _scratch_folders.add(folder)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _scratch_folders.discard(folder)


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.exists())

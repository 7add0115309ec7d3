"""Scratch files, whose patient data does not outlive the process."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

_OPEN_FILES = Path("/proc/self/fd")
_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_folders: set[Path] = set()


@contextmanager
def scratch_file(name: str, disk: Path) -> Iterator[Path]:
    """A private path that ends in ``name``, to an empty file on the same disk as the folder ``disk``.

    Where the system allows, the path is only a link to a file without a name, which is freed however the
    process ends.
    """
    with ExitStack() as held:
        try:
            path = held.enter_context(_link_to_nameless_file(name, disk))
        except (AttributeError, OSError):  # Not Linux, or a network disk.
            path = held.enter_context(_private_folder(disk)) / name
            path.touch()
        yield path


@contextmanager
def named(scratch: Path, disk: Path) -> Iterator[Path]:
    """A finished scratch file under a name on its own ``disk``, from which it can be moved."""
    if not scratch.is_symlink():
        yield scratch
        return
    with _private_folder(disk) as folder, scratch.open("rb") as file:
        path = folder / scratch.name
        try:  # Python follows the link only if it is given a descriptor, which the system then ignores.
            os.link(scratch.readlink(), path, src_dir_fd=file.fileno())
        except OSError:  # A disk without hard links.
            shutil.copyfile(scratch, path)
        yield path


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
    for folder in list(_folders):
        shutil.rmtree(folder, ignore_errors=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # A container's first process is deaf to the signal.


@contextmanager
def _link_to_nameless_file(name: str, disk: Path) -> Iterator[Path]:
    descriptor = os.open(disk, os.O_TMPFILE | os.O_RDWR, 0o666)
    with os.fdopen(descriptor, "rb"), _private_folder(None) as folder:
        link = folder / name
        link.symlink_to(_OPEN_FILES / str(descriptor))
        link.write_bytes(b"")  # Fails where /proc is absent.
        yield link


@contextmanager
def _private_folder(parent: Path | None) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix=".suture-", dir=parent))
    _folders.add(folder)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _folders.discard(folder)

"""Output files that appear whole or not at all, and never replace an input."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from suture.base.errors import SutureError
from suture.base.scratch import named, scratch_file, tidy_if_terminated

PathLike = str | os.PathLike[str]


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

    A scratch path has its output's name, so writers can tell the format from it. Its file exists, empty.
    """
    staged: dict[Path, tuple[Path, Path]] = {}
    current: Path | None = None
    with tidy_if_terminated(), ExitStack() as held:

        def stage(output: PathLike) -> Path:
            nonlocal current
            current = Path(output).resolve()
            disk = _nearest_existing(current.parent)
            staged[current] = held.enter_context(scratch_file(Path(output).name, disk)), disk
            return staged[current][0]

        try:
            yield stage
            whole = {final: held.enter_context(named(*scratch)) for final, scratch in staged.items()}
            for current, scratch in whole.items():
                current.parent.mkdir(parents=True, exist_ok=True)
                if current.exists():
                    scratch.chmod(current.stat().st_mode)  # A private file stays private.
                scratch.replace(current)
        except OSError as error:
            raise SutureError(
                f"Cannot write {current or error.filename}: {error.strerror or error}."
            ) from error


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.exists())

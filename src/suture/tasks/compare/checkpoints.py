"""Each method's result on each fold, saved in a file, so that a comparison that was stopped resumes.

The files are NumPy archives that are read without pickle, since others may be able to write to the output
folder. That rules out ``joblib.Memory``, which unpickles, and which would write on a cluster's workers.
"""

import io
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from suture.base.errors import SutureError
from suture.methods.contracts import Method
from suture.sampling.fold_runner import Checkpoints

_SUFFIX = ".cell.npz"


class CheckpointFiles(Checkpoints):
    """A file's name is a digest of all that its result depends on, so a stale result is never found.

    That is suture's version, the ``methods`` of its name, its item of ``folds``, and what all folds share.
    A user's own estimator is never saved, since its ``repr`` need not tell it from another.
    """

    def __init__(
        self, folder: Path, methods: Mapping[Any, Iterable[Method]], folds: Iterable[Any], shared: Any = None
    ) -> None:
        common = _digest(version("suture"), shared)
        self._folder, self._folds = folder, [_digest(common, fold) for fold in folds]
        self._methods = {
            name: repr(stages)
            for name, stages in methods.items()
            if all(type(stage).__module__.startswith("suture.methods.") for stage in stages)
        }

    def load(self, fold: int, name: Any) -> dict[str, Any] | None:
        if name not in self._methods:
            return None
        path = self._path(fold, name)
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return dict(arrays)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):  # It is absent, or was cut short.
            path.unlink(missing_ok=True)
            return None

    def save(self, fold: int, name: Any, result: Any) -> None:
        if name not in self._methods or not isinstance(result, dict):  # A failure is tried again.
            return
        np.savez(archive := io.BytesIO(), **result)
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # Fills and risks are patient data.
            with suppress(FileExistsError), self._path(fold, name).open("xb") as file:
                file.write(archive.getbuffer())
        except OSError as error:
            raise SutureError(f"Cannot write to {self._folder}: {error.strerror or error}.") from error

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers get checkpoints that save nothing, so that they never touch a disk."""
        return Checkpoints, ()

    def _path(self, fold: int, name: Any) -> Path:
        return self._folder / f"{_digest(self._folds[fold], self._methods[name])}{_SUFFIX}"


def clear_checkpoints(folder: Path) -> None:
    for path in folder.glob(f"*{_SUFFIX}"):
        path.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def _digest(*inputs: object) -> str:
    return joblib.hash(inputs, "sha1")

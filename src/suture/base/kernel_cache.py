"""Where compiled kernels are kept between runs."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba


def cached_njit(function: Callable[..., Any], **options: Any) -> Any:
    """`numba.njit`, cached in the first place that can be written, or not at all if there is none.

    Numba tries $NUMBA_CACHE_DIR, the package's folder and the home folder. The temporary folder comes last.
    """
    with suppress(RuntimeError):
        return numba.njit(function, cache=True, **options)
    settings: Any = numba.config
    configured = settings.CACHE_DIR
    try:
        settings.CACHE_DIR = str(_own_temporary_folder())
        return numba.njit(function, cache=True, **options)
    except (RuntimeError, OSError):
        return numba.njit(function, **options)
    finally:
        settings.CACHE_DIR = configured


def _own_temporary_folder() -> Path:
    """A cache holds code that will be run, so it must be a folder that nobody else can write."""
    user = os.getuid() if hasattr(os, "getuid") else None
    folder = Path(tempfile.gettempdir(), f"suture-kernels-{user}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != user or found.st_mode & 0o077:
        raise PermissionError(folder)
    return folder

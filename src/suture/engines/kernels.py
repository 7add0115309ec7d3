"""The one way in which suture compiles a loop.

Numba's cache misses an edit in another file, to a callee or a constant. So a kernel calls only kernels beside
it, and after changing a constant that one imports, delete the ``__pycache__`` folders.
"""

import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Singles = NDArray[np.float32]


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    return _compiled(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered to use vector instructions. It must not meet NaN."""
    return _compiled(function, fastmath={"reassoc", "contract", "nnan", "nsz", "arcp"})


def dense(array: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An array in the one layout that kernels are compiled for: row-major and writable."""
    return np.require(array, dtype, ["C", "W", "E"])


@cache
def _checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


def _compiled(function: Function, fastmath: set[str] | bool) -> Function:
    # Numba unpickles a cache before it sees that it is stale, and fails if that names a class which has gone.
    # It names the cache after the function, so another version of the file must give another name.
    function.__qualname__ = f"{function.__name__}_{_checksum(function.__code__.co_filename):08x}"
    njit = partial(numba.njit, function, nogil=True, error_model="numpy", fastmath=fastmath)
    try:
        return njit(cache=True)
    except RuntimeError:  # Numba found no folder that it can write.
        return njit()

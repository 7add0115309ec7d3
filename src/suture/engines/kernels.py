"""The one way in which suture compiles a loop.

Numba's cache misses an edit to a callee in another file, so a kernel calls only kernels beside it.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from suture.base.kernel_cache import cached_njit

Function = TypeVar("Function", bound=Callable[..., Any])
Singles = NDArray[np.float32]


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    return cast(Function, cached_njit(function, nogil=True, error_model="numpy"))


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered to use vector instructions. It must not meet NaN."""
    liberties = {"reassoc", "contract", "nnan", "nsz", "arcp"}
    return cast(Function, cached_njit(function, nogil=True, error_model="numpy", fastmath=liberties))


def dense(array: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An array in the one layout that kernels are compiled for: row-major and writable."""
    return np.require(array, dtype, ["C", "W", "E"])

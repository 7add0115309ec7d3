"""Random numbers that belong to a row, whatever batch it comes in."""

import numpy as np
from pandas.util import hash_array
from scipy.special import ndtri

from suture.base.arrays import Matrix


def row_normals(values: Matrix, seed: int, count: int) -> Matrix:
    """``count`` standard normal draws for each row, fixed by the seed and the row's values."""
    streams = np.random.default_rng(seed).integers(2**64, size=count + 1, dtype=np.uint64)
    keys = np.full(len(values), streams[-1])
    for cells in np.where(np.isnan(values), np.inf, values + 0.0).T:  # One form each for a gap and a zero.
        keys = hash_array(keys ^ cells.view(np.uint64))
    bits = hash_array((keys[:, None] + streams[:-1]).ravel()).reshape(len(values), count)
    return ndtri(((bits >> np.uint64(12)) + 0.5) / 2**52)

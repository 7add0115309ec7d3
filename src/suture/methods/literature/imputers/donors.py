"""The training rows that a method borrows values from, and filling from them a block at a time."""

from collections.abc import Callable

import numpy as np

from suture.base.arrays import Matrix
from suture.base.parallel import parallel_map
from suture.engines.neighbours import Donors
from suture.methods.contracts import Training
from suture.methods.default.mean_mode import typical_values
from suture.sampling.folds import sample_rows

_BLOCKS_A_TASK = 32


def complete_pool(training: Training, most: int) -> Matrix:
    """The complete rows, or a sample of ``most`` of them.

    Many clinical tables have hardly any. So the pool is made up to a fifth of the rows, or to 100 if that is
    fewer, with the most complete of the others, filled by mean and mode.
    """
    gaps = np.isnan(training.values).sum(axis=1)
    size = max(int((gaps == gaps.min()).sum()), min(len(training) // 5, 100))
    rows = np.sort(np.argsort(gaps, kind="stable")[:size])
    pool = training.values[rows[sample_rows(size, most, training.rng())]]
    return np.where(np.isnan(pool), typical_values(training.values, training.schema), pool)


def by_blocks(fill: Callable[[Matrix], Matrix], rows: Matrix, donors: Donors) -> Matrix:
    """``fill`` of each block of rows, side by side, so that no table of all distances is ever held."""
    blocks = list(donors.blocks(len(rows)))
    tasks = [blocks[first : first + _BLOCKS_A_TASK] for first in range(0, len(blocks), _BLOCKS_A_TASK)]
    filled = parallel_map(lambda task: np.vstack([fill(rows[block]) for block in task]), tasks)
    return np.vstack([rows[:0], *filled])

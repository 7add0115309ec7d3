"""Columns on a common scale, for methods that measure the distance between rows."""

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require, require_array, state
from suture.engines.coding import FARTHEST
from suture.tables.matrix.encoding import MOST_MODELLED_LEVELS
from suture.tables.matrix.schema import Schema


@state("ruler")
class MinMax:
    """A number becomes ``(x - origin) / unit``. A category keeps its code; ``levels`` is 0 for a number."""

    origin: Vector
    unit: Vector
    levels: Indices

    def __post_init__(self) -> None:
        require_levels(self.levels)
        require_array(self.origin, np.float64, len(self.levels))
        require_array(self.unit, np.float64, len(self.levels))
        require((self.unit > 0).all(), "a column has no scale")

    def scale(self, values: Matrix) -> Matrix:
        with np.errstate(over="ignore"):
            return np.clip((values - self.origin) / self.unit, -FARTHEST, FARTHEST)

    def unscale(self, scaled: Matrix) -> Matrix:
        with np.errstate(over="ignore"):
            return scaled * self.unit + self.origin


def require_levels(levels: Indices) -> None:
    """Kernels size their tallies by these counts, whose sum must not overflow."""
    require_array(levels, np.int64, None)
    require(
        ((levels >= 0) & (levels <= MOST_MODELLED_LEVELS)).all(),
        "a column has an impossible number of levels",
    )


def fit_min_max(values: Matrix, schema: Schema) -> MinMax:
    """Scale each number from 0 to 1, so that its whole range counts as much as a change of category."""
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    origin = np.where(schema.is_category | np.isnan(low), 0.0, low)
    unit = np.where(~schema.is_category & (high > low), high - low, 1.0)
    return MinMax(origin, unit, schema.level_counts)

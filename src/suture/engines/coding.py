"""Mixed columns as scaled numeric features, and back."""

from typing import Literal

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require, require_array, state
from suture.tables.matrix.schema import Schema

Scaling = Literal["standard", "range", "compressed"]

FARTHEST = 1e6  # Features are clipped to this, so that squaring a wild value cannot overflow.
_CELLS = 2_000_000


@state("coding")
class Coding:
    """A number is one feature, as is a two-level category; other categories have one feature a level.

    Column j owns the features ``starts[j]:starts[j + 1]``. ``level`` is the code that a feature indicates,
    or -1 for a number. A feature is ``(squash((x - pivot) / spread) - centre) / scale``, held between
    ``low`` and ``high``; squash is arcsinh for the numbers of a compressed coding. Gaps stay NaN.
    ``scales`` has each ordered column, with its codes from the lowest grade to the highest.
    """

    starts: Indices
    level: Indices
    compressed: bool
    pivot: Vector
    spread: Vector
    centre: Vector
    scale: Vector
    low: Vector
    high: Vector
    scales: tuple[tuple[int, tuple[int, ...]], ...] = ()

    def __post_init__(self) -> None:
        require_array(self.starts, np.int64, None)
        require(self.starts[0] == 0 and (np.diff(self.starts) > 0).all(), "a column has no feature")
        require_array(self.level, np.int64, self.width)
        for array in (self.pivot, self.spread, self.centre, self.scale, self.low, self.high):
            require_array(array, np.float64, self.width)
        for column, grades in self.scales:
            require(0 <= column < len(self.starts) - 1, "a scale has no column")
            require(sorted(grades) == self.level[self.block(column)].tolist(), "a scale lacks a grade")

    @property
    def width(self) -> int:
        return int(self.starts[-1])

    @property
    def source(self) -> Indices:
        """The column that each feature comes from."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def block(self, column: int) -> slice:
        return slice(int(self.starts[column]), int(self.starts[column + 1]))

    def expand(self, values: Matrix) -> Matrix:
        squashed = _squash(
            _indicate(values, self.source, self.level), self.level, self.pivot, self.spread, self.compressed
        )
        return np.clip((squashed - self.centre) / self.scale, self.low, self.high)

    def unscale(self, features: Matrix, which: slice = slice(None)) -> Matrix:
        """The features ``which`` in their own units: a number's value, or a level's share."""
        squashed = (
            np.clip(features, self.low[which], self.high[which]) * self.scale[which] + self.centre[which]
        )
        with np.errstate(over="ignore"):
            if self.compressed:
                squashed = np.where(self.level[which] < 0, np.sinh(squashed), squashed)
            return squashed * self.spread[which] + self.pivot[which]

    def collapse(self, features: Matrix) -> Matrix:
        """Complete features as columns again: a category's likeliest level, or a scale's median."""
        unscaled = self.unscale(features)
        values = unscaled[:, self.starts[:-1]]
        for column in np.flatnonzero(self.level[self.starts[:-1]] >= 0).tolist():
            shares = unscaled[:, self.block(column)]
            values[:, column] = shares.argmax(axis=1) if shares.shape[1] > 1 else shares[:, 0] > 0.5
        for column, grades in self.scales:
            values[:, column] = median_grade(unscaled[:, self.block(column)], grades)
        return values

    def expected_grades(self, features: Matrix) -> Matrix:
        """For each of the ``scales``, how far up it each row is expected to be, from 0 to 1."""
        expected = np.empty((len(features), len(self.scales)))
        for at, (column, grades) in enumerate(self.scales):
            block = self.block(column)
            heights = np.argsort(grades) / (len(grades) - 1)
            expected[:, at] = (self.unscale(features[:, block], block) * heights).sum(axis=1)
        return expected


def median_grade(shares: Matrix, grades: tuple[int, ...]) -> Vector:
    """The code that is fewest grades out on average, given each code's share. Shares may be a little off."""
    reached = shares[:, grades].cumsum(axis=1)
    return np.array(grades, dtype=float)[(reached[:, :-1] < reached[:, -1:] / 2).sum(axis=1)]


def fit_coding(
    values: Matrix, schema: Schema, scaling: Scaling = "standard", most_levels: int = 20
) -> Coding:
    """Learn a coding. Levels past ``most_levels`` get no feature; empty and constant columns are safe.

    "standard" gives mean 0 and deviation 1, and "range" gives 0 to 1. "compressed" shortens each number's
    tails before standardising, so that a skewed or mistyped value cannot dominate.
    """
    levels = [
        [-1] if count == 0 else [1] if count <= 2 else range(min(count, most_levels))
        for count in schema.level_counts
    ]
    starts = np.cumsum([0, *map(len, levels)], dtype=np.int64)
    level = np.array([code for codes in levels for code in codes], dtype=np.int64)
    source = np.repeat(np.arange(len(schema)), np.diff(starts))
    bounds = np.array([(column.low, column.high) for column in schema]).reshape(-1, 2).T
    # A long table is measured a few features at a time, to bound the memory.
    parts = np.array_split(np.arange(len(level)), min(len(level), len(values) * len(level) // _CELLS) + 1)
    found = np.hstack([_measure(values, bounds, source[part], level[part], scaling) for part in parts])
    scales = tuple((at, one.grades) for at, one in enumerate(schema) if 0 < len(one.grades) <= most_levels)
    pivot, spread, centre, scale, low, high = found
    return Coding(starts, level, scaling == "compressed", pivot, spread, centre, scale, low, high, scales)


def _measure(values: Matrix, bounds: Matrix, source: Indices, level: Indices, scaling: Scaling) -> Matrix:
    """Some features' pivots, spreads, centres, scales, lows and highs."""
    raw = _indicate(values, source, level)
    raw[:, np.isnan(raw).all(axis=0)] = 0.0
    compressed = scaling == "compressed"
    pivot, spread = np.zeros(len(level)), np.ones(len(level))
    for feature in np.flatnonzero(level < 0):
        seen = raw[~np.isnan(raw[:, feature]), feature]
        pivot[feature], spread[feature] = _bulk(seen) if compressed else (seen.min(), np.ptp(seen) or 1.0)
    squashed = _squash(raw, level, pivot, spread, compressed)
    centre, scale = np.zeros(len(level)), np.ones(len(level))
    if scaling != "range":
        centre, scale = np.nanmean(squashed, axis=0), np.nanstd(squashed, axis=0)
        scale[scale < 1e-12] = 1.0
    low, high = np.full(len(level), -FARTHEST), np.full(len(level), FARTHEST)
    if compressed:  # A value counts for at most one deviation beyond the schema's bounds.
        ends = np.array([np.nanmin(raw, axis=0), np.nanmax(raw, axis=0)])
        ends = np.where(level < 0, np.clip(ends, *bounds[:, source]), ends)
        low, high = (_squash(ends, level, pivot, spread, compressed) - centre) / scale + [[-1], [1]]
    return np.array([pivot, spread, centre, scale, low, high])


def _bulk(seen: Vector) -> tuple[float, float]:
    """The middle of a column, and the distance from it at which compression sets in."""
    middle = float(np.median(seen))
    distances = np.abs(seen - middle)
    return middle, 2 * float(np.median(distances[distances > 0])) if distances.any() else 1.0


def _indicate(values: Matrix, source: Indices, level: Indices) -> Matrix:
    raw = np.ascontiguousarray(values[:, source])
    return np.where((level < 0) | np.isnan(raw), raw, raw == level)


def _squash(raw: Matrix, level: Indices, pivot: Vector, spread: Vector, compressed: bool) -> Matrix:
    with np.errstate(over="ignore"):
        shifted = np.clip((raw - pivot) / spread, -FARTHEST, FARTHEST)
    return np.arcsinh(shifted, out=shifted, where=level < 0) if compressed else shifted

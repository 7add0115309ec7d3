"""Distances from rows with gaps to donor rows, a block at a time, and the nearest donors of each gap.

Distances are summed in single precision, column by column. So a row's neighbours do not depend on its batch,
and ties stay ties when a column changes its unit.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.states import require, require_array, state
from suture.engines.kernels import Singles, dense, kernel
from suture.engines.min_max import require_levels

_TILE = 256  # Donors whose columns stay in the processor's cache while a block of rows passes over them.
_BLOCK_CELLS = 400_000
_SQUARE, _ABSOLUTE, _BEYOND = range(3)


@dataclass(frozen=True)
class Nearest:
    """For each wanted cell, its donors from near to far. Where donors run out, the distance is infinite."""

    rows: Indices
    columns: Indices
    donors: Indices
    distances: Matrix


@state("donors")
class Donors:
    """Scaled training rows, which may have gaps. ``levels`` is 0 for a column of numbers."""

    rows: Matrix
    levels: Indices

    def __post_init__(self) -> None:
        require_levels(self.levels)
        require_array(self.rows, np.float64, None, len(self.levels))
        require(len(self.rows) > 0, "there is no donor")

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def known_columns(self) -> Mask:
        return np.asarray(self._has.any(axis=0))

    def blocks(self, rows: int) -> Iterator[slice]:
        """Runs of rows so short that their distances to all donors take little memory."""
        size = int(np.clip(_BLOCK_CELLS // len(self), 8, 256))
        return (slice(first, first + size) for first in range(0, rows, size))

    def mean_squares(self, rows: Matrix) -> Singles:
        """The mean squared difference over the columns that both rows have; unequal categories count 1."""
        return self._measure(rows, _SQUARE, np.where(self.levels > 0, 1, np.inf))

    def absolute_sums(self, rows: Matrix) -> Singles:
        """The summed absolute difference; unequal categories, and a gap on either side, count 1."""
        return self._measure(rows, _ABSOLUTE, np.where(self.levels > 0, 1, np.inf))

    def shares_beyond(self, rows: Matrix, tolerances: Vector) -> Singles:
        """The share of the columns that both rows have in which they differ by more than the tolerance."""
        return self._measure(rows, _BEYOND, tolerances)

    def unexplained(self, rows: Matrix) -> Singles:
        """One minus the squared correlation of two rows, over at least three columns that both have."""
        return _unexplained(self._singles(rows), self._tiles, len(self))

    def nearest(self, distances: Singles, wanted: Mask, count: int) -> Nearest:
        """For each wanted cell, the ``count`` nearest donors that have its column; the first wins a tie."""
        require_array(distances, np.float32, len(wanted), len(self))
        require(wanted.shape[1] == len(self.levels) and count > 0, "no such neighbours")
        rows, columns = np.nonzero(wanted)
        starts = np.concatenate([[0], np.cumsum(wanted.sum(axis=1))])
        donors, found = _nearest(
            dense(distances, np.float32), starts, dense(columns, np.int64), self._has, min(count, len(self))
        )
        return Nearest(rows, columns, donors, found.astype(np.float64))

    def _measure(self, rows: Matrix, term: int, limits: Vector) -> Singles:
        require_array(limits, np.float64, len(self.levels))
        return _distances(self._singles(rows), self._tiles, len(self), term, dense(limits, np.float32))

    def _singles(self, rows: Matrix) -> Singles:
        require_array(rows, np.float64, None, len(self.levels))
        return dense(rows, np.float32)

    @cached_property
    def _has(self) -> Mask:
        return dense(~np.isnan(self.rows), np.bool_)

    @cached_property
    def _tiles(self) -> Singles:
        padded = np.pad(self.rows, [(0, -len(self) % _TILE), (0, 0)], constant_values=np.nan)
        return dense(padded.reshape(-1, _TILE, len(self.levels)).transpose(0, 2, 1), np.float32)


def nearest_rows(distances: Singles, count: int) -> Indices:
    """Each row's ``count`` nearest donors, whatever they lack; the first wins a tie. Suits a large count."""
    # The bits of a float that is not negative sort as it does.
    keys = np.nan_to_num(distances).view(np.int32).astype(np.int64) << 32 | np.arange(distances.shape[1])
    keys.partition(min(count, keys.shape[1]) - 1, axis=1)
    return np.sort(keys[:, :count] & 0xFFFFFFFF, axis=1)


@kernel
def _distances(rows: Singles, tiles: Singles, donors: int, term: int, limits: Singles) -> Singles:
    zero, one, width = np.float32(0), np.float32(1), np.float32(len(limits))
    distances = np.empty((len(rows), donors), dtype=np.float32)
    total, shared = np.empty(_TILE, dtype=np.float32), np.empty(_TILE, dtype=np.float32)
    for tile in range(len(tiles)):
        first = tile * _TILE
        for row in range(len(rows)):
            for donor in range(_TILE):
                total[donor] = shared[donor] = zero
            for column in range(len(limits)):
                value, limit, theirs = rows[row, column], limits[column], tiles[tile, column]
                if np.isnan(value):
                    continue
                for donor in range(len(theirs)):
                    step = abs(value - theirs[donor])
                    known = step == step
                    if term == _BEYOND:
                        step = one if step > limit else zero
                    else:
                        step = step if step < limit else limit
                        step = step * step if term == _SQUARE else step
                    total[donor] += step if known else zero
                    shared[donor] += one if known else zero
            out = distances[row, first : first + _TILE]
            for donor in range(len(out)):
                if term == _ABSOLUTE:
                    out[donor] = total[donor] + (width - shared[donor])
                else:
                    out[donor] = total[donor] / shared[donor]  # NaN, and so never near, if none is shared.
    return distances


@kernel
def _unexplained(rows: Singles, tiles: Singles, donors: int) -> Singles:
    zero, one, flat = np.float32(0), np.float32(1), np.float32(1e-4)
    distances = np.empty((len(rows), donors), dtype=np.float32)
    sums = np.empty((6, _TILE), dtype=np.float32)
    n, sx, sxx, sz, szz, sxz = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    for tile in range(len(tiles)):
        for row in range(len(rows)):
            sums.fill(zero)
            for column in range(rows.shape[1]):
                value, theirs = rows[row, column], tiles[tile, column]
                if np.isnan(value):
                    continue
                for donor in range(len(theirs)):
                    known = one if theirs[donor] == theirs[donor] else zero
                    n[donor] += known
                    sx[donor] += known * value
                    sxx[donor] += known * value * value
                for donor in range(len(theirs)):
                    z = theirs[donor] if theirs[donor] == theirs[donor] else zero
                    sz[donor] += z
                    szz[donor] += z * z
                    sxz[donor] += z * value
            out = distances[row, tile * _TILE : (tile + 1) * _TILE]
            for d in range(len(out)):
                ours, its = n[d] * sxx[d] - sx[d] * sx[d], n[d] * szz[d] - sz[d] * sz[d]
                joint = n[d] * sxz[d] - sx[d] * sz[d]
                varies = (n[d] >= 3) & (ours > flat * n[d] * sxx[d]) & (its > flat * n[d] * szz[d])
                out[d] = one - joint * joint / (ours * its) if varies else np.float32(np.inf)
    return distances


@kernel
def _nearest(
    distances: Singles, starts: Indices, columns: Indices, has: Mask, count: int
) -> tuple[Indices, Singles]:
    """One pass over the donors serves all a row's gaps: most are too far for any of them."""
    donors = np.zeros((len(columns), count), dtype=np.int64)
    found = np.full((len(columns), count), np.inf, dtype=np.float32)
    for row in range(len(distances)):
        reach = np.float32(np.inf)
        for donor in range(distances.shape[1]):
            distance = distances[row, donor]
            if not distance < reach:
                continue
            reach = np.float32(-np.inf)
            for gap in range(starts[row], starts[row + 1]):
                place = count - 1
                if distance < found[gap, place] and has[donor, columns[gap]]:
                    while place > 0 and distance < found[gap, place - 1]:
                        found[gap, place], donors[gap, place] = found[gap, place - 1], donors[gap, place - 1]
                        place -= 1
                    found[gap, place], donors[gap, place] = distance, donor
                reach = max(reach, found[gap, count - 1])
    return donors, found

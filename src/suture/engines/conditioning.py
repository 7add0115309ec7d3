"""What a normal distribution implies for each row's gaps, worked out once for each pattern of gaps."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require_array
from suture.engines.kernels import dense, kernel, vector_kernel


class Patterns(NamedTuple):
    """Rows grouped by their gaps: pattern k has the rows ``order[bounds[k]:bounds[k + 1]]``, which lack
    the features ``gaps[starts[k]:starts[k + 1]]``."""

    of_row: Indices
    order: Indices
    bounds: Indices
    gaps: Indices
    starts: Indices

    @classmethod
    def of(cls, features: Matrix) -> "Patterns":
        missing = np.isnan(features)
        packed = np.ascontiguousarray(np.packbits(missing, axis=1))
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, first, of_row, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        bounds, starts = (np.concatenate([[0], np.cumsum(n)]) for n in (counts, missing[first].sum(axis=1)))
        gaps = dense(np.nonzero(missing[first])[1], np.int64)
        return cls(of_row, np.argsort(of_row, kind="stable"), bounds, gaps, starts)


class _Covariances(NamedTuple):
    """Pattern k's gaps have the flattened covariance ``cells[offsets[k]:offsets[k + 1]]``."""

    cells: Vector
    offsets: Indices

    @classmethod
    def empty(cls, sizes: Indices) -> "_Covariances":
        offsets = np.concatenate([[0], np.cumsum(sizes**2)])
        return cls(np.empty(offsets[-1]), offsets)


@dataclass(frozen=True)
class Conditioned:
    """Rows filled by a normal distribution, and the uncertainty that is left in their gaps."""

    filled: Matrix
    _mean: Vector
    _precision: Matrix
    _patterns: Patterns
    _kept: _Covariances

    @classmethod
    def of(cls, features: Matrix, mean: Vector, precision: Matrix) -> "Conditioned":
        patterns = Patterns.of(features)
        kept = _Covariances.empty(np.diff(patterns.starts))
        return cls(fill_gaps(features, mean, precision, patterns, kept=kept), mean, precision, patterns, kept)

    def gaps(self, row: int) -> tuple[Indices, Matrix]:
        """The features that a row lacks, and their covariance given the rest."""
        pattern, starts, (cells, offsets) = self._patterns.of_row[row], self._patterns.starts, self._kept
        gaps = self._patterns.gaps[starts[pattern] : starts[pattern + 1]]
        return gaps, cells[offsets[pattern] : offsets[pattern + 1]].reshape(len(gaps), len(gaps))

    def without(self, block: slice, rows: Indices) -> Matrix:
        """``rows``, which know the features ``block``, refilled as if they did not."""
        refilled, precision = dense(self.filled[rows] - self._mean), dense(self._precision)
        _marginalise_block(
            refilled, dense(rows, np.int64), block.start, block.stop, precision, self._patterns, self._kept
        )
        return refilled + self._mean

    def distance_without(self, block: slice, rows: Indices, residual: Matrix) -> Vector:
        """The refilled rows' squared distances from the mean, given ``block``'s values less their guesses."""
        gradient, distance = self._gradients_and_distances
        return distance[rows] - (gradient[rows, block] * residual).sum(axis=1)

    @cached_property
    def _gradients_and_distances(self) -> tuple[Matrix, Vector]:
        centred = self.filled - self._mean
        gradient = centred @ self._precision
        return gradient, (gradient * centred).sum(axis=1)


def fill_gaps(
    features: Matrix,
    mean: Vector,
    precision: Matrix,
    patterns: Patterns,
    *,
    kept: _Covariances | None = None,
    total: Matrix | None = None,
) -> Matrix:
    """Each gap's expected value. The gaps' covariances are stored in ``kept``, and added to ``total``."""
    require_array(features, np.float64, None, len(mean))
    centred = dense(np.where(np.isnan(features), 0.0, features - mean))
    kept = kept or _Covariances.empty(np.zeros(0, dtype=np.int64))
    total = np.empty((0, 0)) if total is None else total
    _condition(centred, dense(centred @ precision), dense(precision), patterns, kept, total)
    return centred + mean


@vector_kernel
def _invert(square: Matrix, size: int, pivot_row: Vector) -> None:
    """Invert the positive definite corner ``square[:size, :size]`` in place, by Gauss-Jordan steps."""
    for pivot in range(size):
        reciprocal = 1.0 / square[pivot, pivot]
        square[pivot, pivot] = 1.0
        for b in range(size):
            pivot_row[b] = square[pivot, b] * reciprocal
        for a in range(size):
            factor = square[a, pivot]
            square[a, pivot] = 0.0
            for b in range(size):
                square[a, b] -= factor * pivot_row[b]
        for b in range(size):
            square[pivot, b] = pivot_row[b]


@kernel
def _condition(
    centred: Matrix,
    gradient: Matrix,
    precision: Matrix,
    patterns: Patterns,
    kept: _Covariances,
    total: Matrix,
) -> None:
    """Fill the gaps of ``centred``. The gaps' covariance is the inverse of their corner of the precision.

    It is stored in ``kept`` and summed over the rows in ``total``, unless these are empty.
    """
    _, order, bounds, gaps, starts = patterns
    covariances, offsets = kept
    width = len(precision)
    corner, scratch = np.empty((width, width)), np.empty(width)
    for pattern in range(len(bounds) - 1):
        lacking = gaps[starts[pattern] : starts[pattern + 1]]
        size = len(lacking)
        for a in range(size):
            for b in range(size):
                corner[a, b] = precision[lacking[a], lacking[b]]
        _invert(corner, size, scratch)
        for row in order[bounds[pattern] : bounds[pattern + 1]]:
            for a in range(size):
                scratch[a] = gradient[row, lacking[a]]
            for a in range(size):
                expected = 0.0
                for b in range(size):
                    expected -= corner[a, b] * scratch[b]
                centred[row, lacking[a]] = expected
        count = bounds[pattern + 1] - bounds[pattern]
        for a in range(size):
            if len(total):
                for b in range(size):
                    total[lacking[a], lacking[b]] += count * corner[a, b]
            if len(covariances):
                for b in range(size):
                    covariances[offsets[pattern] + a * size + b] = corner[a, b]


@vector_kernel
def _marginalise_block(
    centred: Matrix,
    rows: Indices,
    first: int,
    stop: int,
    precision: Matrix,
    patterns: Patterns,
    kept: _Covariances,
) -> None:
    """Replace a known block by its expectation given the rest, and take its influence out of the gaps."""
    of_row, _, _, gaps, starts = patterns
    covariances, offsets = kept
    width, known = len(precision), stop - first
    cross_precision, slopes = np.empty((known, width)), np.empty((known, width))
    marginal, gradient, scratch = np.empty((known, known)), np.empty(known), np.empty(known)
    for row in range(len(centred)):
        pattern = of_row[rows[row]]
        lacking = gaps[starts[pattern] : starts[pattern + 1]]
        size = len(lacking)
        covariance = covariances[offsets[pattern] : offsets[pattern + 1]].reshape(size, size)
        for j in range(known):
            total = 0.0
            for b in range(width):
                total += precision[first + j, b] * centred[row, b]
            gradient[j] = total
            for a in range(size):
                cross_precision[j, a] = precision[first + j, lacking[a]]
            for a in range(size):
                total = 0.0
                for b in range(size):
                    total += covariance[a, b] * cross_precision[j, b]
                slopes[j, a] = total
        for j in range(known):
            for k in range(known):
                total = precision[first + j, first + k]
                for a in range(size):
                    total -= cross_precision[j, a] * slopes[k, a]
                marginal[j, k] = total
        _invert(marginal, known, scratch)
        for j in range(known):
            residual = 0.0
            for k in range(known):
                residual += marginal[j, k] * gradient[k]
            centred[row, first + j] -= residual
            for a in range(size):
                centred[row, lacking[a]] += slopes[j, a] * residual

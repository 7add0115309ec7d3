"""A multivariate normal model of a table with gaps, fitted by EM, and what it implies for each row."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require, require_array, state
from suture.engines.coding import Coding, fit_coding
from suture.engines.kernels import dense, kernel, vector_kernel
from suture.tables.schema import Schema

_MOST_ROWS = 10_000
_MOST_ROUNDS = 60
_TOLERANCE = 4e-3


@state("normal")
class Normal:
    """A normal distribution over features, held as its mean and inverse covariance."""

    mean: Vector
    precision: Matrix

    def __post_init__(self) -> None:
        require_array(self.mean, np.float64, None)
        require_array(self.precision, np.float64, len(self.mean), len(self.mean))

    @property
    def covariance(self) -> Matrix:
        return dense(np.linalg.inv(self.precision))

    def fill(self, features: Matrix) -> Matrix:
        """Each gap's expected value, given the rest of its row."""
        return self.condition(features, _Patterns.of(features), keep=False).filled

    def given(self, features: Matrix) -> "Conditioned":
        """Each row's expected gaps, with their covariance."""
        return self.condition(features, _Patterns.of(features), keep=True)

    def condition(
        self, features: Matrix, patterns: "_Patterns", *, keep: bool, spread: bool = False
    ) -> "Conditioned":
        require_array(features, np.float64, None, len(self.mean))
        centred = np.nan_to_num(features - self.mean, copy=False)
        sizes = np.diff(patterns.starts) ** 2 * keep
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        covariances = np.empty(offsets[-1])
        total = np.zeros_like(self.precision, order="C")
        centred = dense(centred)
        _condition(
            centred, dense(centred @ self.precision), dense(self.precision),
            patterns.order, patterns.bounds, patterns.gaps, patterns.starts,
            keep, spread, covariances, offsets, total,
        )  # fmt: skip
        return Conditioned(self, centred + self.mean, total, patterns, covariances, offsets)


@state("normal-model")
class NormalModel:
    """A table's compressed coding, and the normal distribution of its features."""

    coding: Coding
    normal: Normal
    leverage: float = 0.0
    """How far one training row moved the covariance, per unit of its squared distance from the mean."""

    def __post_init__(self) -> None:
        require(self.coding.width == len(self.normal.mean), "the coding and the normal model differ in width")

    def features(self, values: Matrix) -> Matrix:
        """Complete features: the coded values, with expectations at the gaps."""
        return self.normal.fill(self.coding.expand(values))

    def fill(self, values: Matrix) -> Matrix:
        return self.coding.collapse(self.features(values))

    def refill_unseen(self, given: "Conditioned", block: slice, rows: Indices, share_known: float) -> Matrix:
        """Training ``rows`` refilled without ``block``, whose guess is as poor as a new row's would be.

        A row helped to fit the covariance, which flatters its guess, on a wide table greatly. Dividing its
        residual by one less its leverage undoes that, as in leave-one-out regression.
        """
        refilled, known = given.without(block, rows), given.filled[rows, block]
        centred = refilled - self.normal.mean
        distance = np.einsum("ij,ij->i", centred @ self.normal.precision, centred)
        leverage = np.minimum(self.leverage / share_known * (1 + distance), 0.8)
        refilled[:, block] = known - (known - refilled[:, block]) / (1 - leverage[:, None])
        return refilled


@dataclass(frozen=True)
class _Patterns:
    """Rows grouped by their gaps: pattern k has the rows ``order[bounds[k]:bounds[k + 1]]``, which lack
    the features ``gaps[starts[k]:starts[k + 1]]``."""

    of_row: Indices
    order: Indices
    bounds: Indices
    gaps: Indices
    starts: Indices

    @classmethod
    def of(cls, features: Matrix) -> "_Patterns":
        missing = np.isnan(features)
        packed = np.ascontiguousarray(np.packbits(missing, axis=1))
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, first, of_row, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        bounds, starts = (np.concatenate([[0], np.cumsum(n)]) for n in (counts, missing[first].sum(axis=1)))
        gaps = dense(np.nonzero(missing[first])[1], np.int64)
        return cls(of_row, np.argsort(of_row, kind="stable"), bounds, gaps, starts)


@dataclass(frozen=True)
class Conditioned:
    """Rows filled by a normal distribution, and the uncertainty that is left in their gaps."""

    normal: Normal
    filled: Matrix
    total_covariance: Matrix
    _patterns: _Patterns
    _covariances: Vector
    _offsets: Indices

    def gaps(self, row: int) -> tuple[Indices, Matrix]:
        """The features that a row lacks, and their covariance given the rest."""
        pattern = self._patterns.of_row[row]
        gaps = self._patterns.gaps[self._patterns.starts[pattern] : self._patterns.starts[pattern + 1]]
        covariance = self._covariances[self._offsets[pattern] : self._offsets[pattern + 1]]
        return gaps, covariance.reshape(len(gaps), len(gaps))

    def without(self, block: slice, rows: Indices) -> Matrix:
        """``rows``, which know the features ``block``, refilled as if they did not."""
        refilled = dense(self.filled[rows] - self.normal.mean)
        patterns = self._patterns
        _forget(
            refilled, dense(self.normal.precision), block.start, block.stop,
            patterns.of_row[rows], patterns.gaps, patterns.starts, self._covariances, self._offsets,
        )  # fmt: skip
        return refilled + self.normal.mean


def fit_normal_model(values: Matrix, schema: Schema, rng: np.random.Generator) -> NormalModel:
    """The default model of a table: compressed tails, a shrunk covariance, and a bounded sample of rows."""
    coding = fit_coding(values, schema, "compressed")
    sample = (
        values if len(values) <= _MOST_ROWS else values[rng.choice(len(values), _MOST_ROWS, replace=False)]
    )
    shrinkage = min(0.9, 0.02 + 0.8 * coding.width / len(sample))
    return NormalModel(coding, fit_normal(coding.expand(sample), shrinkage), (1 - shrinkage) / len(values))


def fit_normal(
    features: Matrix, shrinkage: float, tolerance: float = _TOLERANCE, most_rounds: int = _MOST_ROUNDS
) -> Normal:
    """EM on standardised features, with the covariance shrunk towards the identity by ``shrinkage``.

    It stops once no mean or covariance moves by more than ``tolerance``. A shrinkage near zero gives the
    maximum-likelihood estimate.
    """
    rows, width = features.shape
    patterns = _Patterns.of(features)
    identity = np.eye(width)
    mean, covariance = np.zeros(width), identity
    filled, uncertainty = np.nan_to_num(features), np.diag(np.isnan(features).sum(axis=0))
    for _ in range(most_rounds):
        before = mean, covariance
        mean = filled.mean(axis=0)
        centred = filled - mean
        covariance = (1 - shrinkage) * (centred.T @ centred + uncertainty) / rows + shrinkage * identity
        precision = np.linalg.inv(covariance)
        normal = Normal(mean, (precision + precision.T) / 2)
        moved = max(np.abs(mean - before[0]).max(), np.abs(covariance - before[1]).max())
        if moved < tolerance or not len(patterns.gaps):
            break
        conditioned = normal.condition(features, patterns, keep=False, spread=True)
        filled, uncertainty = conditioned.filled, conditioned.total_covariance
    return normal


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
    centred: Matrix, pull: Matrix, precision: Matrix,
    order: Indices, bounds: Indices, gaps: Indices, starts: Indices,
    keep: bool, spread: bool, covariances: Vector, offsets: Indices, total: Matrix,
) -> None:  # fmt: skip
    """Fill the gaps of ``centred``. The gaps' covariance is the inverse of their corner of the precision."""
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
                scratch[a] = pull[row, lacking[a]]
            for a in range(size):
                expected = 0.0
                for b in range(size):
                    expected -= corner[a, b] * scratch[b]
                centred[row, lacking[a]] = expected
        count = bounds[pattern + 1] - bounds[pattern]
        for a in range(size):
            if spread:
                for b in range(size):
                    total[lacking[a], lacking[b]] += count * corner[a, b]
            if keep:
                for b in range(size):
                    covariances[offsets[pattern] + a * size + b] = corner[a, b]


@vector_kernel
def _forget(
    centred: Matrix, precision: Matrix, first: int, stop: int,
    pattern_of: Indices, gaps: Indices, starts: Indices, covariances: Vector, offsets: Indices,
) -> None:  # fmt: skip
    """Replace a known block by its expectation given the rest, and take its influence out of the gaps."""
    width, known = len(precision), stop - first
    ties, slopes = np.empty((known, width)), np.empty((known, width))
    marginal, pull, scratch = np.empty((known, known)), np.empty(known), np.empty(known)
    for row in range(len(centred)):
        pattern = pattern_of[row]
        lacking = gaps[starts[pattern] : starts[pattern + 1]]
        size = len(lacking)
        covariance = covariances[offsets[pattern] : offsets[pattern + 1]].reshape(size, size)
        for j in range(known):
            total = 0.0
            for b in range(width):
                total += precision[first + j, b] * centred[row, b]
            pull[j] = total
            for a in range(size):
                ties[j, a] = precision[first + j, lacking[a]]
            for a in range(size):
                total = 0.0
                for b in range(size):
                    total += covariance[a, b] * ties[j, b]
                slopes[j, a] = total
        for j in range(known):
            for k in range(known):
                total = precision[first + j, first + k]
                for a in range(size):
                    total -= ties[j, a] * slopes[k, a]
                marginal[j, k] = total
        _invert(marginal, known, scratch)
        for j in range(known):
            surprise = 0.0
            for k in range(known):
                surprise += marginal[j, k] * pull[k]
            centred[row, first + j] -= surprise
            for a in range(size):
                centred[row, lacking[a]] += slopes[j, a] * surprise

"""How good an imputer's fills are, measured on rows that it was not fitted on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Mask, Vector
from suture.estimators.chain import Filling
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.imputers.typical import MeanMode
from suture.sampling.folds import Split, sample_rows
from suture.sampling.hiding import hide_like_gaps
from suture.sampling.parallel import parallel_map
from suture.tables.schema import Column

_ENOUGH_ROWS = 2_000
_MOST_WORK = 400**3
_EVEN_GAPS = 10  # Imagined gaps, spread evenly, that steady the weights of a column with few.


@dataclass(frozen=True)
class FillErrors:
    """For each column: its gaps, the cells tested, and the error of the method and of mean/mode filling.

    An error is a root mean square in the column's unit, or for a category the share wrong. It is NaN for a
    column that has no gaps or was not tested.
    """

    gaps: Indices
    tested: Indices
    error: Vector
    baseline: Vector

    @property
    def relative(self) -> float:
        """The error as a share of mean/mode filling's, over all the table's gaps."""
        scored = self.baseline > 0
        if not scored.any():
            return 1.0
        return float(np.average(self.error[scored] / self.baseline[scored], weights=self.gaps[scored]))


class _Tested(NamedTuple):
    """One column in held-out rows: the fills of its hidden cells, their losses, and its real gaps' fills."""

    fills: Vector
    losses: Vector
    baseline_losses: Vector
    real_fills: Vector


def estimate_fill_errors(method: ImputerMethod, training: Training, label: str | None = None) -> FillErrors:
    """Cross-validate by rows: hide each column in held-out rows, with the gaps that go with it, and fill."""
    missing = np.isnan(training.values)
    folds = training.inner_splits() if missing.any() and len(training) > 1 else []
    folds = folds[: int(np.ceil(len(folds) * _ENOUGH_ROWS / len(training)))]
    parts = parallel_map(lambda split: _test_fold(method, training, missing, split), folds, label)
    counts, errors = np.zeros(missing.shape[1], dtype=np.int64), np.full((2, missing.shape[1]), np.nan)
    for position in parts[0] if parts else ():
        column = training.schema[position]
        tested = _Tested(*map(np.concatenate, zip(*(part[position] for part in parts), strict=True)))
        counts[position] = len(tested.fills)
        if counts[position]:
            losses = np.average(
                [tested.losses, tested.baseline_losses], axis=1, weights=_likeness(tested, column)
            )
            errors[:, position] = losses if column.is_category else np.sqrt(losses) * _span(column)
    return FillErrors(missing.sum(axis=0), counts, *errors)


def _test_fold(method: ImputerMethod, training: Training, missing: Mask, split: Split) -> dict[int, _Tested]:
    train, test = split
    schema, rng = training.schema, training.rng(int(test[0]))
    filling, baseline = (Filling(schema, each.fit(training.take(train))) for each in (method, MeanMode()))
    # Each column tested costs a refill of the whole row, so a very wide table tests only its emptiest.
    affordable = min(int(missing.any(axis=0).sum()), max(20, _MOST_WORK // len(schema) ** 2))
    positions = np.sort(np.argsort(-missing.sum(axis=0), kind="stable")[:affordable]).tolist()
    most, tested = max(100, 10_000 // len(positions)), {}
    for position in positions:
        known, lacking = test[~missing[test, position]], test[missing[test, position]]
        known, lacking = (
            known[sample_rows(len(known), most, rng)],
            lacking[sample_rows(len(lacking), most, rng)],
        )
        holed = np.where(hide_like_gaps(missing, known, position, rng), np.nan, training.values[known])
        rows, truth = np.vstack([holed, training.values[lacking]]), training.values[known, position]
        fills, real_fills = np.split(filling.column(rows, position), [len(known)])
        losses = (
            _losses(each, truth, schema[position]) for each in (fills, baseline.column(holed, position))
        )
        tested[position] = _Tested(fills, next(losses), next(losses), real_fills)
    return tested


def _losses(fills: Vector, truth: Vector, column: Column) -> Vector:
    if not column.is_category:
        return ((fills - truth) / _span(column)) ** 2
    # The pooled code stands for several levels, so it cannot be known to be right.
    return ((fills != truth) | (bool(column.pooled) & (truth == column.high))).astype(float)


def _likeness(tested: _Tested, column: Column) -> Vector:
    """Weights that give the hidden cells the same mix of fills as the real gaps.

    A test is ordered for the sick, whose values are higher and harder to guess than those of the untested.
    """
    edges = np.arange(column.high) if column.is_category else np.quantile(tested.fills, [0.2, 0.4, 0.6, 0.8])
    bands = np.searchsorted(edges, tested.fills)
    real = np.bincount(np.searchsorted(edges, tested.real_fills), minlength=len(edges) + 1)
    return real[bands] / np.bincount(bands)[bands] + _EVEN_GAPS / len(bands)


def _span(column: Column) -> float:
    return column.high - column.low or 1.0

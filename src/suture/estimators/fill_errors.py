"""How good an imputer's fills are, measured on rows that it was not fitted on."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.estimators.chain import Filling
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.imputers.typical import MeanMode
from suture.sampling.folds import Split, sample_rows
from suture.sampling.hiding import hide_like_gaps
from suture.sampling.parallel import parallel_map

_ENOUGH_ROWS = 2_000


@dataclass(frozen=True)
class FillErrors:
    """For each column: its gaps, the cells tested, and the error of the method and of mean/mode filling.

    An error is a root mean square in the column's unit, or for a category the share wrong. It is NaN for a
    column without gaps, or with too few values to test.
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


def estimate_fill_errors(method: ImputerMethod, training: Training, label: str | None = None) -> FillErrors:
    """Cross-validate by rows: hide each column in held-out rows, with the gaps that go with it, and fill."""
    missing = np.isnan(training.values)
    folds = training.inner_splits() if missing.any() and len(training) > 1 else []
    folds = folds[: int(np.ceil(len(folds) * _ENOUGH_ROWS / len(training)))]
    sums = np.zeros((3, len(training.schema)))
    for part in parallel_map(lambda split: _score_fold(method, training, missing, split), folds, label):
        sums += part
    with np.errstate(invalid="ignore"):
        means = sums[1:] / sums[0]
    errors = np.where(training.schema.is_category, means, np.sqrt(means) * _spans(training))
    return FillErrors(missing.sum(axis=0), sums[0].astype(np.int64), *errors)


def _score_fold(method: ImputerMethod, training: Training, missing: Mask, split: Split) -> Matrix:
    """For each column, the cells tested and the summed losses of the method and of mean/mode filling."""
    train, test = split
    schema, rng = training.schema, training.rng(int(test[0]))
    fillings = [Filling(schema, each.fit(training.take(train))) for each in (method, MeanMode())]
    columns = np.flatnonzero(missing.any(axis=0)).tolist()
    most, spans = max(100, 10_000 // len(columns)), _spans(training)
    sums = np.zeros((3, len(schema)))
    for column in columns:
        rows = test[~missing[test, column]]
        rows = rows[sample_rows(len(rows), most, rng)]
        if not len(rows):
            continue
        truth = training.values[rows, column]
        holed = np.where(hide_like_gaps(missing, rows, column, rng), np.nan, training.values[rows])
        guesses = np.array([filling.column(holed, column) for filling in fillings])
        if schema[column].is_category:
            # The pooled code stands for several levels, so it cannot be known to be right.
            losses = (guesses != truth) | (bool(schema[column].pooled) & (truth == schema[column].high))
        else:
            losses = ((guesses - truth) / spans[column]) ** 2
        sums[:, column] = len(rows), *losses.sum(axis=1)
    return sums


def _spans(training: Training) -> Vector:
    return np.array([column.high - column.low or 1.0 for column in training.schema])

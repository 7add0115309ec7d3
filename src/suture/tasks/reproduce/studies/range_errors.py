"""The papers' measure of a fill: its absolute error as a share of the column's range."""

from collections.abc import Iterable

import numpy as np

from suture.base.arrays import Mask, Vector
from suture.engines.min_max import fit_min_max
from suture.estimators.amputed_folds import AmputedFold, Probe
from suture.methods.imputers import IMPUTERS
from suture.sampling.folds import Split
from suture.tasks.reproduce.studies.samples import Sample


def one_gap(rows: int, columns: int, rng: np.random.Generator) -> Mask:
    """One cell of each row."""
    return np.eye(columns, dtype=bool)[rng.integers(columns, size=rows)]


def range_errors(
    imputers: Iterable[str], sample: Sample, hidden: Mask, split: Split | None = None
) -> list[Vector]:
    """Each imputer's error at each ``hidden`` cell that had a value. A wrong level is an error of 1.

    An imputer is fitted on the rows that it fills or, given a ``split``, on its training rows alone.
    """
    table, amputed = sample.training, sample.amputed(hidden).training
    training, test = (amputed.take(split[0]), split[1]) if split else (amputed, np.arange(len(table)))
    fold = AmputedFold(table, training, [Probe(test, (hidden & ~np.isnan(table.values))[test])])
    rows, columns = fold.cells
    truth, ranges = table.values[rows, columns], fit_min_max(table.values, table.schema).unit[columns]
    return [np.minimum(np.abs(fold.fills(IMPUTERS.build(name)) - truth) / ranges, 1) for name in imputers]

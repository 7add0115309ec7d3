"""Hiding cells, and the papers' measure of a fill: its miss as a share of the column's range."""

import numpy as np

from suture.base.arrays import Mask, Vector
from suture.engines.min_max import fit_ruler
from suture.estimators.chain import Filling
from suture.methods.imputers import IMPUTERS
from suture.tasks.reproduce.studies.samples import Sample


def one_gap(rows: int, columns: int, rng: np.random.Generator) -> Mask:
    """One cell of each row."""
    return np.eye(columns, dtype=bool)[rng.integers(columns, size=rows)]


def fill_misses(imputer: str, sample: Sample, hidden: Mask, learning: Mask | None = None) -> Vector:
    """The miss at each ``hidden`` cell that had a value; a wrong level misses by 1.

    Given ``learning``, the imputer is fitted on those rows and scored on the others.
    """
    truth, masked = sample.training, sample.hiding(hidden).training
    rows = masked if learning is None else masked.take(learning)
    scored = slice(None) if learning is None else ~learning
    filled = Filling(truth.schema, IMPUTERS.build(imputer).fit(rows)).transform(masked.values[scored])
    misses = np.abs(filled - truth.values[scored]) / fit_ruler(truth.values, truth.schema).unit
    return np.minimum(misses, 1)[hidden[scored] & ~np.isnan(misses)]

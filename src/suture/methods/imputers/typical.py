"""Fills that are the same for every row."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.base.states import require_array, state
from suture.methods.contracts import ImputerMethod, Training
from suture.tables.schema import Column, Schema


@state("typical-values")
class TypicalValues:
    values: Vector

    def __post_init__(self) -> None:
        require_array(self.values, np.float64, None)

    def fill(self, values: Matrix) -> Matrix:
        return np.broadcast_to(self.values, values.shape).copy()


@dataclass(frozen=True)
class MeanMode(ImputerMethod):
    """The column's mean, or its commonest level."""

    source = "Purwar 2015, Bektaş 2018, Paramasivam 2009, Poolsawad 2014"

    def fit(self, training: Training) -> TypicalValues:
        return TypicalValues(typical_values(training.values, training.schema))


def typical_values(values: Matrix, schema: Schema) -> Vector:
    """Each column's mean or commonest code; for an empty column, its lowest valid value."""
    return np.array(
        [_typical(cells[~np.isnan(cells)], column) for cells, column in zip(values.T, schema, strict=True)]
    )


def _typical(seen: Vector, column: Column) -> float:
    if not len(seen):
        return column.low
    return float(np.bincount(seen.astype(int)).argmax() if column.is_category else seen.mean())

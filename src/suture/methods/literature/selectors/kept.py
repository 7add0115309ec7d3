"""The state of every selector that keeps some columns as they are."""

import numpy as np

from suture.base.arrays import Indices, Matrix
from suture.base.states import require_array, state
from suture.tables.matrix.schema import Schema


@state("kept-columns")
class KeptColumns:
    schema: Schema
    positions: Indices

    def __post_init__(self) -> None:
        require_array(self.positions, np.int64, len(self.schema))

    @classmethod
    def of(cls, schema: Schema, positions: Indices) -> "KeptColumns":
        """The columns stay in the table's order."""
        return cls(schema.take(sorted(positions)), np.sort(positions).astype(np.int64))

    def transform(self, values: Matrix) -> Matrix:
        return values[:, self.positions]

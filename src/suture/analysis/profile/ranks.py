"""Columns of any kind as ranks, so that one matrix product relates them all."""

from dataclasses import dataclass

import pandas as pd

from suture.base.arrays import Indices, Matrix
from suture.engines.coding import fit_coding
from suture.tables.schema import Schema

_MOST_LEVELS = 10


@dataclass(frozen=True)
class Ranks:
    """A feature for each number and for each common level: its rank from -0.5 to 0.5, and 0 at a gap.

    ``seen`` is 1 where a feature has a value. ``source`` is its column, and ``level`` its code, or -1.
    """

    centred: Matrix
    seen: Matrix
    source: Indices
    level: Indices

    @classmethod
    def of(cls, values: Matrix, schema: Schema) -> "Ranks":
        coding = fit_coding(values, schema, "range", _MOST_LEVELS)
        features = pd.DataFrame(coding.expand(values))
        centred = (features.rank() - 0.5) / features.count() - 0.5
        seen = features.notna().to_numpy(dtype=float)
        return cls(centred.fillna(0).to_numpy(), seen, coding.source, coding.level)

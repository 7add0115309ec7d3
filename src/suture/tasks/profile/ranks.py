"""Columns of any kind as ranks, so that one matrix product relates them all."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Matrix
from suture.engines.coding import fit_coding
from suture.tables.matrix.schema import Schema
from suture.validation.diagnostics.disclosure import inner_range

_MOST_LEVELS = 10


@dataclass(frozen=True)
class Ranks:
    """A feature for each number and for each common level: its rank from -0.5 to 0.5, and 0 at a gap.

    ``seen`` is 1 where a feature has a value. ``source`` is its column, and ``level`` its code, or -1.
    A feature that varies in only a few patients is 0 throughout, so that nothing is found through them.
    """

    centred: Matrix
    seen: Matrix
    source: Indices
    level: Indices

    @classmethod
    def of(cls, values: Matrix, schema: Schema, groups: Indices) -> "Ranks":
        coding = fit_coding(values, schema, "range", _MOST_LEVELS)
        features = pd.DataFrame(coding.expand(values))
        centred = (features.rank() - 0.5) / features.count() - 0.5
        seen = features.notna().to_numpy()
        ranges = [
            inner_range(cells[at], groups[at])
            for cells, at in zip(features.to_numpy().T, seen.T, strict=True)
        ]
        varies = np.array([low < high for low, high in ranges])
        return cls(centred.fillna(0).to_numpy() * varies, seen.astype(float), coding.source, coding.level)

"""The different ways in which rows are incomplete."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.engines import conditioning


@dataclass(frozen=True)
class Patterns:
    """``blank`` has a row a pattern, commonest first, over the ``columns`` with gaps, emptiest first."""

    columns: tuple[str, ...]
    blank: Mask
    counts: Indices

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Patterns":
        gaps = frame.isna().to_numpy(dtype=bool)
        totals = gaps.sum(axis=0)
        order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
        if not len(order):
            return cls((), np.zeros((1, 0), dtype=bool), np.array([len(frame)]))
        grouped = conditioning.Patterns.of(np.where(gaps[:, order], np.float32(np.nan), 0))
        first, counts = grouped.order[grouped.bounds[:-1]], np.diff(grouped.bounds)
        ranked = np.argsort(-counts, kind="stable")
        return cls(tuple(frame.columns[order]), gaps[np.ix_(first[ranked], order)], counts[ranked])

    @property
    def shares(self) -> Vector:
        """The share of rows in which each column is blank."""
        return self.counts @ self.blank / self.counts.sum()

    @property
    def complete_rows(self) -> int:
        return int(self.counts[~self.blank.any(axis=1)].sum())

    def commonest(self, most: int) -> list[tuple[list[str], int]]:
        """Each pattern's blank columns, and its number of rows."""
        return [
            ([self.columns[at] for at in np.flatnonzero(blank)], int(count))
            for blank, count in zip(self.blank[:most], self.counts, strict=False)
        ]

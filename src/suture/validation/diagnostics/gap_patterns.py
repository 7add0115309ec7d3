"""Missing-data patterns: the sets of columns that are blank together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.engines import conditioning
from suture.tables.matrix.top_coding import patient_counts
from suture.validation.diagnostics.disclosure import are_few, count_patients


@dataclass(frozen=True)
class Patterns:
    """``blank`` has a row a pattern, commonest first, over the ``columns`` with gaps, emptiest first.

    ``counts`` are of rows. ``is_rare`` marks the patterns that few patients have, and which are never shown.
    """

    columns: tuple[str, ...]
    blank: Mask
    counts: Indices
    is_rare: Mask

    @classmethod
    def of(cls, frame: pd.DataFrame, groups: Indices) -> "Patterns":
        gaps = frame.isna().to_numpy(dtype=bool)
        totals = gaps.sum(axis=0)
        order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
        if not len(order):
            is_rare = are_few(np.array([count_patients(groups)]))
            return cls((), np.zeros((1, 0), dtype=bool), np.array([len(frame)]), is_rare)
        grouped = conditioning.Patterns.of(np.where(gaps[:, order], np.float32(np.nan), 0))
        first, counts = grouped.order[grouped.bounds[:-1]], np.diff(grouped.bounds)
        ranked = np.argsort(-counts, kind="stable")
        patients = patient_counts(
            np.repeat(np.arange(len(counts)), counts), groups[grouped.order], len(counts)
        )
        blank = gaps[np.ix_(first[ranked], order)]
        return cls(tuple(frame.columns[order]), blank, counts[ranked], are_few(patients[ranked]))

    @property
    def shares(self) -> Vector:
        """The share of rows in which each column is blank."""
        return self.counts @ self.blank / self.counts.sum()

    @property
    def complete_rows(self) -> int:
        return int(self.counts[~self.blank.any(axis=1)].sum())

    def commonest(self, most: int) -> list[tuple[list[str], int]]:
        """The blank columns and the number of rows of each pattern that is not rare."""
        return [
            ([self.columns[at] for at in np.flatnonzero(self.blank[place])], int(self.counts[place]))
            for place in np.flatnonzero(~self.is_rare)[:most]
        ]

"""Summaries of one column's values that single out no patient."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.tables.matrix.top_coding import patient_counts
from suture.validation.diagnostics.cohort import OTHER
from suture.validation.diagnostics.disclosure import are_few, inner_range, quantiles
from suture.validation.diagnostics.suppression import Counts


@dataclass(frozen=True)
class Levels:
    """The levels that enough patients hold, commonest first and the rest last as one, with their rows."""

    names: list[str]
    counts: Counts

    @classmethod
    def of(cls, cells: pd.Series, groups: Indices) -> "Levels":
        codes, levels = pd.factorize(cells)
        codes, groups = codes[codes >= 0], groups[codes >= 0]
        ranked = np.argsort(-np.bincount(codes), kind="stable")
        common = ranked[~are_few(patient_counts(codes, groups, len(levels)))[ranked]]
        places = np.full(len(levels), len(common))
        places[common] = np.arange(len(common))
        names = [*map(str, levels[common]), *[OTHER] * (len(common) < len(levels))]
        return cls(names, Counts.of(places[codes], groups, len(common) + 1)[: len(names)])


def five_numbers(cells: pd.Series, groups: Indices) -> dict[str, float]:
    """The quartiles, between the fifth-lowest and the fifth-highest patient. NaN where they are too few."""
    is_known = cells.notna().to_numpy()
    seen = cells[is_known].to_numpy(dtype=float), groups[is_known]
    low, high = inner_range(*seen)
    numbers = low, *quantiles(*seen, (0.25, 0.5, 0.75)).tolist(), high
    return dict(zip(("low", "q1", "median", "q3", "high"), numbers, strict=True))

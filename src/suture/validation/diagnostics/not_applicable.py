"""Structural missingness: gaps that another column determines, where the value probably does not apply."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask
from suture.base.settings import Setting
from suture.tables.column_inference.vocabulary import words
from suture.tables.matrix.encoding import MOST_MODELLED_COLUMNS
from suture.tables.sheets.distinct import as_text
from suture.validation.diagnostics.disclosure import isolates_few, without_rare_levels
from suture.validation.leaks.separation import BLANKS, CodedColumn, Split

MOST_ROWS, _MOST_CELLS, _MOST_LEVELS = 20_000, 4_000_000, 12
_DETERMINES = replace(BLANKS, tolerance=0.05)
_MARKS_A_GAP = re.compile(r"\b(measured|available|tested|recorded|missing|done)\b")


def find_rules(frame: pd.DataFrame, groups: Indices | None = None) -> dict[str, str]:
    """For each column whose gaps another column's levels determine, the condition under which it is blank.

    No condition names a level that few patients hold; ``groups`` numbers each row's patient.
    """
    groups = np.arange(len(frame)) if groups is None else groups
    coded = {
        name: CodedColumn.of(without_rare_levels(cells, groups))
        for name, cells in frame.items()
        if 1 < cells.nunique() <= _MOST_LEVELS and not _MARKS_A_GAP.search(words(name))
    }
    rules = {}
    for name, cells in frame.items():
        blank = cells.isna().to_numpy()
        if 0 < blank.sum() < len(blank) and not isolates_few(blank, groups):
            found = (_rule(other, column, blank) for other, column in coded.items() if other != name)
            if best := min(filter(None, found), default=None):
                rules[name] = best[1]
    return rules


def _rule(name: str, column: CodedColumn, blank: Mask) -> tuple[float, str] | None:
    """The error of the best condition on a column's levels, and its text."""
    counts = column.counts(blank.astype(np.int64))
    chosen = counts[1] > counts[0]
    split = Split.of(counts[1], counts[0], chosen)
    if split.inside < blank.sum() / 2 or not _DETERMINES.passes(split):
        return None
    sign, levels = ("=", chosen) if chosen.sum() <= (~chosen).sum() else ("!=", ~chosen)
    texts = (f"'{text}'" if "," in text else text for text in map(as_text, column.values[levels]))
    return split.error, f"{name} {sign} {', '.join(texts)}"


def bounded_sample(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Random rows, few enough to compare every column with every other."""
    most = min(MOST_ROWS, _MOST_CELLS // int(np.clip(frame.shape[1], 1, MOST_MODELLED_COLUMNS)))
    return frame.iloc[np.random.default_rng(seed).permutation(len(frame))[:most], :MOST_MODELLED_COLUMNS]


def not_applicable_advice(name: str, rule: str) -> str:
    return (
        f"'{name}' is blank where {rule}, so it probably does not apply there; "
        f"{Setting('not_applicable', rule, name)} leaves those gaps unfilled."
    )

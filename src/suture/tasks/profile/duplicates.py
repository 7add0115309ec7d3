"""Rows and columns that are in a table twice."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask
from suture.sampling.groups import first_copies
from suture.validation.diagnostics.disclosure import are_few, count_patients

_COINCIDENCE = 1e-3


@dataclass(frozen=True)
class Duplicates:
    """Each of ``rows`` copies its counterpart in ``originals``. ``columns`` maps a copy to its original."""

    rows: Indices
    originals: Indices
    columns: dict[str, str]

    @classmethod
    def of(cls, frame: pd.DataFrame, groups: Indices, identifiers: pd.DataFrame) -> "Duplicates":
        """Rows count as copies only where they are too detailed to agree by chance.

        An identifier that never repeats says that the rows are different patients, so then they need more.
        """
        codes = np.empty(frame.shape, dtype=np.int64)
        firsts: dict[tuple[bytes, int], str] = {}
        columns = {}
        for at, (name, cells) in enumerate(frame.items()):
            codes[:, at], values = pd.factorize(cells)
            original = firsts.setdefault((codes[:, at].tobytes(), hash(tuple(values.tolist()))), name)
            if original != name and list(values) == list(frame[original].dropna().unique()):
                columns[name] = original
        # Columns that differ from their mode in only a few patients would disclose those patients.
        columns = {copy: name for copy, name in columns.items() if not _marks_few(frame[name], groups)}
        originals = first_copies(np.where(codes < 0, np.nan, codes))
        rows = np.flatnonzero(originals != np.arange(len(frame)))
        if len(rows):
            is_named = identifiers.loc[:, identifiers.nunique() == identifiers.count()].notna().to_numpy(bool)
            are_told_apart = (is_named[rows] & is_named[originals[rows]]).any(axis=1)
            rows = rows[~are_told_apart | _are_beyond_chance(codes[:, ~frame.columns.isin(columns)], rows)]
        return cls(rows, originals[rows], columns)


def _marks_few(cells: pd.Series, groups: Indices) -> bool:
    codes = pd.factorize(cells, use_na_sentinel=False)[0]
    return bool(are_few(count_patients(groups[codes != np.bincount(codes).argmax()])))


def _are_beyond_chance(codes: Indices, rows: Indices) -> Mask:
    """Whether each row's copy is too unlikely to be a coincidence, if the columns are independent."""
    log_pairs = np.full(len(rows), np.log(len(codes) * (len(codes) - 1) / 2))
    for column in codes.T:
        shares = np.bincount(column + 1)[column[rows] + 1] / len(column)
        log_pairs += np.log(np.where(column[rows] < 0, 1, shares))
    return log_pairs < np.log(_COINCIDENCE)

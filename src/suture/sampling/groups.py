"""Which rows must stay together: those of one declared group, and copies of one record."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from suture.base.arrays import Indices, Matrix
from suture.tables.patients import Patients, joined

_COINCIDENCE = 0.01


def link_rows(values: Matrix, groups: ArrayLike | None = None) -> Indices:
    """A group number for each row. A row whose declared group is blank stands alone.

    Rows of different groups are different patients who happen to agree, unless such pairs are many.
    """
    copies = first_copies(values)
    if groups is None:
        return copies
    declared, rows = Patients.declared(groups, len(values)).numbers, np.arange(len(values))
    across = (declared >= 0) & (declared[copies] >= 0) & (declared != declared[copies])
    return joined(
        np.where(across, rows, copies) if across.sum() < _COINCIDENCE * len(rows) else copies, declared
    )


def first_copies(values: Matrix) -> Indices:
    """For each row, the first row that it is a copy of; for most rows, itself.

    Identical rows are copies when they are too detailed to agree by chance: were the columns independent,
    the rows with these gaps would hold such a row less than once in a hundred times.
    """
    rows = np.arange(len(values))
    if values.shape[1] == 0:
        return rows
    record = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(values + 0.0), index=False))[0]
    first = np.unique(record, return_index=True)[1][record]
    if (first == rows).all():
        return rows
    blank = np.isnan(values)
    pattern = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(blank), index=False))[0]
    log_expected = np.log(np.bincount(pattern)[pattern])  # Gaps come in blocks, so they count only once.
    for column, known in zip(values.T, ~blank.T, strict=True):
        cell = pd.factorize(column[known])[0]
        log_expected[known] += np.log(np.bincount(cell)[cell] / len(cell))
    return np.where(log_expected < np.log(_COINCIDENCE), first, rows)

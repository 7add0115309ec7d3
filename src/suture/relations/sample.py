"""The rows in which relations are sought, and how finely each column was recorded."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.sampling.groups import first_copies
from suture.tables.cell_parsers.levels import as_bit
from suture.tables.matrix.schema import Column, Schema

SCREENED_ROWS = 600
"""Candidates come from so many rows, and are then tested on the whole sample."""
COUNTED_ROWS = 1_200
FEW_VALUES = 12
"""A number with no more values is a count or a grade, which nobody rounded."""

_MOST_ROWS, _MOST_CELLS = 10_000, 2_000_000
_MOST_DECIMALS = 6
_SINGLE_PRECISION = 2e-7
_ANSWERS = {"checked": 1, "unchecked": 0, "present": 1, "absent": 0}


@dataclass(frozen=True)
class Sample:
    """Shuffled rows, held as one row of ``cells`` a column. Copies of a record share their ``patients``.

    ``steps`` are the units of the last recorded digit, or 0 where a column was never rounded. ``counts`` are
    the numbers of distinct values.
    """

    cells: Matrix
    schema: Schema
    patients: Indices
    steps: Vector
    counts: Indices

    @classmethod
    def of(cls, values: Matrix, schema: Schema, patients: Indices | None) -> "Sample":
        most = min(_MOST_ROWS, _MOST_CELLS // len(schema))
        rows = np.random.default_rng(0).choice(len(values), min(len(values), most), replace=False)
        cells = np.ascontiguousarray(values[rows].T)
        ordered = np.sort(cells[:, :COUNTED_ROWS])
        is_new = np.diff(ordered, prepend=-np.inf) > 0
        steps = np.array([_step(own[new]) for own, new in zip(ordered, is_new, strict=True)])
        owners = first_copies(cells.T) if patients is None else patients[rows]
        return cls(cells, schema, owners, steps, is_new.sum(axis=1))

    @cached_property
    def has_repeats(self) -> bool:
        return self.count_patients(np.arange(len(self.patients))) < len(self.patients)

    @property
    def flags(self) -> Indices:
        """The columns of two levels."""
        return np.flatnonzero((self.schema.level_counts == 2) & (self.counts == 2))

    @property
    def numbers(self) -> Indices:
        return np.flatnonzero(~self.schema.is_category & (self.counts > 1))

    def evidence_needed(self, choices: int) -> float:
        """The log odds against luck that a find needs, if it chose so many columns freely."""
        return 7 + choices * float(np.log(len(self.schema)))

    def count_patients(self, rows: Mask | Indices) -> int:
        return len(np.unique(self.patients[rows]))

    def is_shareable(self, rows: Mask | Indices) -> bool:
        return self.count_patients(rows) >= FEWEST_PATIENTS

    def distinct_rows(self, columns: Indices, *, are_complete: bool = True) -> Indices:
        """The rows (that have all these columns), less those that repeat their patient's values in them."""
        cells = self.cells[columns]
        rows = np.flatnonzero(~np.isnan(cells).any(axis=0)) if are_complete else np.arange(cells.shape[1])
        return (
            rows[first_rows(np.vstack([cells[:, rows], self.patients[rows]]))] if self.has_repeats else rows
        )


def first_rows(cells: Matrix) -> Indices:
    """The first of each set of equal rows, given one row of ``cells`` a column."""
    rows = np.ascontiguousarray(cells.T)
    return np.sort(np.unique(rows.view(f"V{8 * len(cells)}").ravel(), return_index=True)[1])


def roundest(low: float, high: float) -> float:
    """The number from ``low`` to ``high`` with the fewest digits, and a last digit of 5 if it can."""
    if low <= 0 <= high:
        return 0.0
    middle = (low + high) / 2
    for digits in range(16):
        for number in (float(f"{middle:.{digits}e}"), float(f"{2 * middle:.{digits}e}") / 2):
            if low <= number <= high:
                return number
    return middle


def yes_code(column: Column) -> int | None:
    """The code of the level that says yes, if the column's two levels say yes and no."""
    words = [str(level).lower().removesuffix(".0") for level in column.levels]
    bits = [_ANSWERS.get(word, as_bit(word)) for word in words]
    return bits.index(1) if set(bits) == {0, 1} else None


def _step(distinct: Vector) -> float:
    """The coarsest power of ten that writes nearly all these values, even in single precision."""
    some = distinct[:: 1 + len(distinct) // 100]
    some = some[np.abs(some) < 1e15]
    scaled = np.abs(some) * 10.0 ** np.arange(_MOST_DECIMALS + 1)[:, None]
    is_off = np.abs(scaled - scaled.round()) > np.minimum(_SINGLE_PRECISION * scaled, 0.01)
    fits = is_off.sum(axis=1) <= len(some) // 50
    return 10.0 ** -int(fits.argmax()) if fits.any() else 0.0

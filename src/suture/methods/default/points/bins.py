"""Each column in narrow bins between round numbers. The outcome plays no part."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.methods.contracts import Training
from suture.tables.cell_parsers.scales import natural_order
from suture.tables.matrix.schema import Column

_QUANTILES = np.array([0.015, 0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.96, 0.985])
_LEEWAY = np.minimum(0.08, np.minimum(_QUANTILES, 1 - _QUANTILES) / 2)  # How far a cut-off may stray.
_ENOUGH = FEWEST_PATIENTS - 1e-6  # Shares of patients add up with rounding errors.

FEWEST_GAPS = 20
"""The patients that it takes for "not measured" to have points of its own."""
GAP = len(_QUANTILES) + 1
"""The last bin, which holds the gaps and any level without a bin. Those before it may be empty."""


@dataclass(frozen=True)
class Bins:
    """A number's bins start at its ``cuts``, and a category has one for each of the ``codes``, in order.

    Each holds five patients or more. It ``learns_gaps`` where enough patients are in none.
    """

    column: Column
    cuts: tuple[float, ...]
    codes: tuple[int, ...]
    is_ordered: bool
    learns_gaps: bool

    def __len__(self) -> int:
        return len(self.codes) if self.column.is_category else len(self.cuts) + 1


def bin_columns(training: Training) -> tuple[list[Bins], Indices]:
    """Each column's bins, and each cell's bin as columns by rows."""
    shares, every = training.patient_shares, []
    found = np.empty(training.values.shape[::-1], dtype=np.int64)
    for position, (column, values) in enumerate(zip(training.schema, training.values.T, strict=True)):
        known = ~np.isnan(values)
        grades = _grades(column)
        cuts = () if column.is_category else _round_cuts(values[known], shares[known])
        codes = _common_codes(grades, values[known], shares[known]) if column.is_category else ()
        if column.is_category:
            found[position] = locate_codes(values, [(code,) for code in codes], GAP)
        else:
            found[position] = locate_numbers(values, cuts, GAP)
        binned, gaps = np.bincount(found[position] == GAP, shares, 2).tolist()
        learns_gaps = binned >= _ENOUGH and round(gaps) >= FEWEST_GAPS
        every.append(Bins(column, cuts, codes, bool(grades) or not column.is_category, learns_gaps))
    return every, found


def locate_numbers(values: Vector, cuts: tuple[float, ...], gap: int) -> Indices:
    """How many cut-offs each value reaches. A 0.7 that was stored in single precision reaches 0.7."""
    edges = [min(cut, float(np.float32(cut))) if cut % 1 else cut for cut in cuts]
    return np.where(np.isnan(values), gap, np.searchsorted(edges, values, "right"))


def locate_codes(values: Vector, groups: Sequence[tuple[int, ...]], gap: int) -> Indices:
    """The group that holds each code."""
    found = np.full(len(values), gap)
    for at, codes in enumerate(groups):
        for code in codes:
            found[values == code] = at
    return found


def roundest(low: float, high: float, near: float) -> float:
    """A multiple of the largest step (1, 2 or 5 times a power of ten) above ``low`` and up to ``high``."""
    if low < 0 <= high:
        return 0.0
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(top, max(top - 15, -300), -1):
        for digit in (5, 2, 1) if power == top else (5, 1):
            step = digit * 10.0**power
            first, last = math.floor(low / step + 1e-9) + 1, math.floor(high / step + 1e-6)
            if first <= last:
                return float(f"{digit * min(max(round(near / step), first), last)}e{power}")
    return high


def _round_cuts(values: Vector, shares: Vector) -> tuple[float, ...]:
    distinct, members = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return ()
    patients = np.bincount(members, shares)
    below, total = patients.cumsum()[:-1], patients.sum()  # Between each value and the next.
    if len(below) < 6:
        first = nearest = last = np.arange(len(below))
    else:
        nearest = np.searchsorted((below[1:] + below[:-1]) / 2, total * _QUANTILES)
        first = np.minimum(np.searchsorted(below, total * (_QUANTILES - _LEEWAY)), nearest)
        last = np.maximum(np.searchsorted(below, total * (_QUANTILES + _LEEWAY)) - 1, nearest)
    ranges = zip(*(distinct[at].tolist() for at in (first, last + 1, nearest + 1)), strict=True)
    cuts = tuple(sorted({roundest(*each) for each in ranges}))
    counts = np.bincount(locate_numbers(distinct, cuts, GAP), patients, len(cuts))
    kept, passed = [], 0.0
    for cut, lower in zip(cuts, counts.cumsum().tolist(), strict=False):
        if min(lower - passed, total - lower) >= _ENOUGH:
            kept.append(cut)
            passed = lower
    return tuple(kept)


def _grades(column: Column) -> tuple[int, ...]:
    """A category's codes from low to high, if that order was declared or their names settle it."""
    if column.grades or len(column.levels) <= 2:
        return column.grades
    return tuple(map(column.levels.index, natural_order(column.levels) or ()))


def _common_codes(grades: tuple[int, ...], values: Vector, shares: Vector) -> tuple[int, ...]:
    """The commonest levels, in the order of any ``grades``."""
    patients = np.bincount(values.astype(np.int64), shares)
    codes = [
        code for code in np.argsort(-patients, kind="stable")[:GAP].tolist() if patients[code] >= _ENOUGH
    ]
    return tuple(code for code in grades or sorted(codes) if code in codes)

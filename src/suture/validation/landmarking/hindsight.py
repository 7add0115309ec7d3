"""Columns that stand on an early visit's row, but were written with knowledge of the later ones."""

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.tables.patients.similarity import ordered_codes
from suture.tables.reading.spans import Moments, holds_dates
from suture.tables.reading.table import Table
from suture.validation.landmarking.timed_visits import TimedVisits

_NEARLY_ALL = 0.95


def written_later(timed: TimedVisits, names: list[str]) -> dict[str, str]:
    """The columns among ``names`` that tell of later visits, each with the reason."""
    times, (rows, following) = timed.times, timed.successive(~np.isnan(timed.times))
    is_last = np.ones(len(times), dtype=bool)
    is_last[rows] = False
    sizes, ends = np.bincount(timed.patients)[timed.patients], timed.last_time(is_last)[timed.patients]
    late, found = np.flatnonzero(times > timed.landmark.time), {}
    for name in names:
        cells = timed.table.frame[name]
        if cells.dtype.kind in "iuf":
            numbers = cells.to_numpy(dtype=float, na_value=np.nan)
            steps = times[following] - times[rows]
            if (
                _is_copy(numbers[rows], times[following])
                or _is_copy(numbers[rows], steps)
                or _foretells(numbers[rows], times[rows], steps)
            ):
                found[name] = "gives the time of the next visit"
            elif _is_copy(numbers[late], sizes[late]) and _is_copy(numbers[rows], sizes[rows]):
                found[name] = "counts later visits"
            elif _is_copy(numbers[late], ends[late]) and _is_copy(numbers[rows], ends[rows]):
                found[name] = "gives the time of the last visit"
        codes = ordered_codes(cells)
        usual, final = np.unique(codes[~is_last]), codes[late][is_last[late]]
        is_new = (final >= 0) & ~np.isin(final, usual)
        if (usual >= 0).sum() <= 1 and is_new.sum() >= FEWEST_PATIENTS:
            found[name] = "is filled in at a patient's last visit"
    return found


def interval_start(table: Table, patients: Indices, time: str) -> str | None:
    """The column that takes up where the patient's last row stopped, if the rows are intervals."""
    ends = Moments.of(table, time).values
    order = np.lexsort((ends, patients))
    moves_on = (np.diff(patients[order]) == 0) & (np.diff(ends[order]) > 0)
    for name, cells in table.frame.items():
        if name != time and (cells.dtype.kind in "iuf" or holds_dates(table, name)):
            is_date = table.decisions[name].kind == "date"
            starts = Moments.of(table, name, strict=False).values if is_date else pd.to_numeric(cells)
            starts = pd.Series(starts).to_numpy(dtype=float, na_value=np.nan)
            if _is_copy(starts[order[1:]][moves_on], ends[order[:-1]][moves_on]):
                return str(name)
    return None


def _foretells(numbers: Vector, times: Vector, steps: Vector) -> bool:
    """Whether a column gives the wait for the next visit in any unit, alone or added to this visit's time."""
    known = ~np.isnan(numbers)
    if known.sum() < 4 * FEWEST_PATIENTS:
        return False
    own, both = (
        np.column_stack([np.ones(known.sum()), times[known]]),
        np.column_stack([numbers, steps])[known],
    )
    left = both - own @ np.linalg.lstsq(own, both, rcond=None)[0]
    return bool((left.std(axis=0) > 1e-6 * both.std(axis=0)).all() and abs(np.corrcoef(left.T)[0, 1]) > 0.99)


def _is_copy(numbers: Vector, original: Vector | Indices) -> bool:
    return len(numbers) >= FEWEST_PATIENTS and bool(
        np.ptp(original) > 0 and np.isclose(numbers, original, rtol=1e-9, atol=1e-6).mean() >= _NEARLY_ALL
    )

"""A table of one row a patient: each column's last known value by the landmark, and the numbers' trends."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.tables.column_inference.decisions import ColumnDecision, Decisions
from suture.tables.patients import Visits
from suture.tables.reading.table import Table
from suture.tables.sheets.cells import Cells
from suture.validation.landmarking.timed_visits import TimedVisits

TREND = "_change_per_"


def trend_names(timed: TimedVisits, early: Table, outcome: Collection[str]) -> dict[str, str]:
    """The numbers that change from visit to visit, each with a name for its trend. The outcome has none."""
    unit, frame, is_early = timed.landmark.trend_unit[0], early.frame, timed.is_early
    numbers = [
        name
        for name in early.decisions.predictors
        if early.decisions[name].is_numeric and name not in outcome
    ]
    constant = Visits(timed.patients[is_early], timed.times[is_early]).constant_columns(frame[numbers])
    return {
        name: f"{name}{TREND}{unit}"
        for name in numbers
        if name not in constant and frame[name].nunique() > 2 and _vary(_slopes(timed, frame[name]))
    }


def one_row_each(timed: TimedVisits, early: Table, given: Mapping[str, Indices]) -> Table:
    """``early`` holds the visits up to the landmark. The ``given`` columns come from those rows of all."""
    whole, is_early, everywhere = timed.table, timed.is_early, np.ones(len(timed.times), dtype=bool)
    given = dict.fromkeys(timed.landmark.keys, timed.last(everywhere)) | dict(given)
    in_early = np.append(np.cumsum(is_early) - 1, -1)
    frame, cells, decisions, unread = {}, [], [], {}
    for name in early.frame:
        source = whole if name in given else early
        if name in given:
            rows = given[name]
        else:
            says = np.zeros(len(is_early), dtype=bool)
            says[is_early] = early.frame[name].notna().to_numpy() | early.unread.get(name, np.False_)
            rows = in_early[timed.last(says)]
        column = source.sheet.column(name)
        frame[name] = _taken(source.frame[name], rows)
        cells.append(replace(column, stored=_taken(column.stored, rows)))
        decisions.append(early.decisions[name])
        if name in source.unread and (marked := np.append(source.unread[name], False)[rows]).any():
            unread[name] = marked
        if trend := timed.landmark.trends.get(name):
            frame[trend] = pd.Series(_slopes(timed, early.frame[name]))
            cells.append(Cells(trend, frame[trend]))
            decisions.append(ColumnDecision(trend, "number", trusted=early.decisions[name].trusted))
    latest = timed.last(is_early)
    places = whole.sheet.places[np.where(latest < 0, timed.last(everywhere), latest)]
    return replace(
        early,
        frame=pd.DataFrame(frame),
        decisions=Decisions(tuple(decisions), timed.landmark.keys[-1]),
        sheet=replace(whole.sheet, columns=tuple(cells), places=places, verbatim={}),
        rows_in_file=timed.count,
        unread=unread,
    )


def part_of(table: Table, rows: Mask) -> Table:
    return replace(
        table,
        frame=table.frame[rows].reset_index(drop=True),
        sheet=table.sheet.take(rows),
        rows_in_file=int(rows.sum()),
        unread={name: marked[rows] for name, marked in table.unread.items() if marked[rows].any()},
    )


def _taken(cells: pd.Series, rows: Indices) -> pd.Series:
    """The cells of some rows, and a blank at -1."""
    return cells.reindex(rows).reset_index(drop=True)


def _slopes(timed: TimedVisits, early: pd.Series) -> Vector:
    """Each patient's least-squares slope over the early visits; NaN without values at two times."""
    values = pd.to_numeric(early).to_numpy(dtype=float, na_value=np.nan)
    rows = np.flatnonzero(timed.is_early)[~np.isnan(values)]
    patients, both = (
        timed.patients[rows],
        pd.DataFrame({"t": timed.times[rows], "y": values[~np.isnan(values)]}),
    )
    # Measured from the patient's least, values that never change give a slope of exactly zero.
    t, y = (both - both.groupby(patients).transform("min")).to_numpy().T
    n, st, sy, stt, sty = (np.bincount(patients, term, timed.count) for term in (None, t, y, t * t, t * y))
    return timed.landmark.trend_unit[1] * (n * sty - st * sy) / np.where(st > 0, n * stt - st**2, np.nan)


def _vary(slopes: Vector) -> bool:
    """Whether patients differ in their trend. They do not in one that only keeps time, as age does."""
    slopes = slopes[~np.isnan(slopes)]
    if np.count_nonzero(slopes) < FEWEST_PATIENTS:
        return False
    low, high = np.quantile(slopes, [0.1, 0.9])
    return not 0 < low <= high < 1.25 * low

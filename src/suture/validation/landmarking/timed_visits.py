"""Whose visit each row is, and when it took place."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.base.errors import SutureError, counted, listed
from suture.base.settings import Setting
from suture.estimators.landmark import Landmark
from suture.tables.patients import Patients
from suture.tables.reading.spans import Moments, holds_dates
from suture.tables.reading.table import Table


@dataclass(frozen=True)
class TimedVisits:
    """Each row's patient, numbered from 0, and its time in the landmark's unit, or NaN."""

    table: Table
    landmark: Landmark
    patients: Indices
    times: Vector

    @classmethod
    def of(cls, table: Table, landmark: Landmark) -> "TimedVisits":
        frame = table.frame
        if absent := [name for name in landmark.columns if name not in frame]:
            raise SutureError(
                f"Cannot use {table.name}. The model takes each patient's visits up to {landmark}, and needs "
                f"{listed(absent)} to place them. Add or rename that."
            )
        numbers = Patients.named(frame, ",".join(landmark.keys)).numbers
        if (unnamed := numbers < 0).any():
            raise SutureError(
                f"No patient is named in {counted(int(unnamed.sum()), 'row')} "
                f"({table.sheet.locate_all(unnamed)}). Fill in {listed(landmark.keys)}.",
                Setting("where", f"{landmark.keys[-1]} is not missing", effect="leaves such rows out"),
            )
        times = _visit_times(table, landmark, numbers)
        # The order of patients decides their folds, so later rows must not bear on it.
        places = np.arange(len(frame)) + len(frame) * ~(times <= landmark.time)
        firsts = pd.Series(places).groupby(numbers).transform("min").to_numpy() % len(frame)
        return cls(table, landmark, pd.factorize(firsts, sort=True)[0], times)

    @property
    def count(self) -> int:
        return int(self.patients.max()) + 1

    @property
    def is_early(self) -> Mask:
        return self.times <= self.landmark.time

    @cached_property
    def order(self) -> Indices:
        """The rows by patient and time, with a patient's untimed rows last."""
        return np.lexsort((self.times, self.patients))

    def last(self, marked: Mask, order: Indices | None = None) -> Indices:
        """Each patient's last marked row, or -1."""
        order = self.order if order is None else order
        rows, found = order[marked[order]], np.full(self.count, -1)
        rows = rows[np.diff(self.patients[rows], append=-1) != 0]
        found[self.patients[rows]] = rows
        return found

    def last_time(self, marked: Mask) -> Vector:
        return np.append(self.times, np.nan)[self.last(marked & ~np.isnan(self.times))]

    def successive(self, marked: Mask) -> tuple[Indices, Indices]:
        """Each marked row that its patient follows with another, and that other."""
        rows = self.order[marked[self.order]]
        is_same = np.diff(self.patients[rows]) == 0
        return rows[:-1][is_same], rows[1:][is_same]


def _visit_times(table: Table, landmark: Landmark, patients: Indices) -> Vector:
    if landmark.since is None:
        if holds_dates(table, landmark.visit):
            raise SutureError(
                f"'{landmark.visit}' holds dates, but the model's visits were timed in numbers."
            )
        return landmark.clock.times(table.frame)
    visits, start = (Moments.of(table, name) for name in (landmark.visit, landmark.since))
    if visits.is_dates != start.is_dates:
        raise SutureError(f"'{landmark.visit}' and '{landmark.since}' must both hold dates, or both numbers.")
    origins = pd.Series(start.values).groupby(patients).transform("min").to_numpy()
    return visits.after(replace(start, values=origins))

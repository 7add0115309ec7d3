"""A table's rows as series: one patient after another, each in order of time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.tables.patients.visits import Visits


@dataclass(frozen=True)
class Timeline:
    """The table's ``rows`` in that order, with the time of each since the one before, and in the ``study``.

    A step is NaN where a patient starts, and infinite where it is unknown.
    """

    rows: Indices
    steps: Vector
    study: Vector

    @classmethod
    def of(cls, visits: Visits, later: bool = True) -> "Timeline":
        """Unless rows may see ``later`` ones, a row without a time stands alone: it could be any visit."""
        rows, clock = visits.order, visits.clock
        patients, times = visits.patients[rows], visits.times[rows]
        starts = (np.diff(patients, prepend=-2) != 0) | (patients < 0)
        if not later:
            starts |= np.isnan(times)
        first = np.maximum.accumulate(np.where(starts, np.arange(len(rows)), 0))
        if clock and not clock.columns:
            times = np.arange(len(rows), dtype=float) - first
        elif clock and clock.unit in ("days", "date"):
            times = times - times[first]
        steps = np.nan_to_num(np.diff(times, prepend=np.nan), nan=np.inf)
        return cls(rows, np.where(starts, np.nan, steps), times)

    @property
    def starts(self) -> Mask:
        return np.isnan(self.steps)

    @cached_property
    def patients(self) -> Indices:
        return np.cumsum(self.starts) - 1

    @property
    def places(self) -> Indices:
        """Each row's place among its patient's, from 0."""
        return np.arange(len(self.rows)) - np.flatnonzero(self.starts)[self.patients]

    def nearest(self, known: Mask, later: bool) -> Indices:
        """For each row of the table, its patient's last ``known`` row, else perhaps the next, else itself."""
        own, known, patients = np.arange(len(self.rows)), known[self.rows], self.patients
        before = np.maximum.accumulate(np.where(known, own, 0))
        after = np.minimum.accumulate(np.where(known, own, len(own) - 1)[::-1])[::-1]
        found = own
        for other in (after, before) if later else (before,):
            found = np.where(known[other] & (patients[other] == patients), other, found)
        nearest = np.empty_like(self.rows)
        nearest[self.rows] = self.rows[found]
        return nearest

    def donors(self, values: Vector, later: bool) -> Indices:
        """The `nearest` row with a value, where a value that the patient has twice outvotes a lone one."""
        known, repeated = ~np.isnan(values), np.zeros(len(values), dtype=bool)
        records = pd.DataFrame({"patient": self.patients, "value": values[self.rows]})
        repeated[self.rows] = records.duplicated(keep=False if later else "first")
        confirmed = self.nearest(known & repeated, later)
        return np.where(~known & known[confirmed], confirmed, self.nearest(known, later))

    def firsts(self, marked: Mask) -> Mask:
        """Of the table's ``marked`` rows, each patient's first."""
        places, firsts = np.flatnonzero(marked[self.rows]), np.zeros_like(marked)
        firsts[self.rows[places[np.diff(self.patients[places], prepend=-1) > 0]]] = True
        return firsts

    def batches(self, rows: int) -> Iterator[tuple[Indices, "Timeline"]]:
        """About so many of the table's rows at a time, of whole patients, and the timeline of just those."""
        cuts = np.unique(np.searchsorted(self.patients, self.patients[rows::rows]))
        for some in filter(len, np.split(np.arange(len(self.rows)), cuts)):
            yield self.rows[some], Timeline(np.arange(len(some)), self.steps[some], self.study[some])

    def sample(self, rows: int, rng: np.random.Generator) -> "Timeline":
        """At most so many rows, of whole patients but for the last."""
        patients = self.patients
        kept = np.argsort(rng.permutation(patients[-1] + 1)[patients], kind="stable")[:rows]
        return Timeline(self.rows[kept], self.steps[kept], self.study[kept])

"""Each row's place and time among its patient's visits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Vector
from suture.base.errors import listed
from suture.base.notices import Notice
from suture.base.questions import question
from suture.base.settings import Setting
from suture.tables.patients import clocks
from suture.tables.patients.clocks import Clock
from suture.tables.patients.constants import is_constant
from suture.tables.patients.similarity import ordered_codes


@dataclass(frozen=True)
class Visits:
    """Each row's patient, or -1, and its time by the ``clock``, or NaN.

    Without a clock no row has a time. If that is because the order could not be told, ``questions`` asks for
    it, and a task that needs the order stops for them.
    """

    patients: Indices
    times: Vector
    clock: Clock | None = None
    questions: tuple[Notice, ...] = ()

    @classmethod
    def of(cls, frame: pd.DataFrame, patients: Indices, visit: str | None = None) -> "Visits":
        if visit is not None:
            return cls.by(clocks.clock_named(frame, patients, visit), frame, patients)
        found = clocks.find_clocks(frame, patients)
        if not found and clocks.are_listed_in_order(frame, patients):
            found = [Clock()]
        times = [clock.times(frame) for clock in found]
        if found and all(clocks.agree(times[0], other, patients) for other in times[1:]):
            return cls(patients, times[0], found[0])
        names = listed(name for clock in found for name in clock.columns)
        doubt = f"{names} put them in different orders" if found else "no column plainly gives their order"
        settings = (
            Setting("visit", "COL", effect="names the date, time or number of the visit"),
            Setting("visit", clocks.AS_LISTED, effect="says that each patient's rows stand earliest first"),
        )
        asked = question(
            "", f"Patients have several rows, but {doubt}", code="visit-order", settings=settings
        )
        return cls(patients, np.full(len(frame), np.nan), None, (asked,))

    @classmethod
    def by(cls, clock: Clock | None, frame: pd.DataFrame, patients: Indices) -> "Visits":
        """Rows timed by a clock that is already known, as new rows are by a model's."""
        return cls(patients, clock.times(frame) if clock else np.full(len(frame), np.nan), clock)

    @cached_property
    def order(self) -> Indices:
        """The rows by patient and time. A patient's untimed rows come last, and ties stay as they stand."""
        return np.lexsort((self.times, self.patients))

    @property
    def numbers(self) -> Indices:
        """Each row's place among its patient's times, from 0, or -1. Rows of one time share a place."""
        times = pd.Series(self.times).mask(self.patients < 0)
        return np.asarray(times.groupby(self.patients).rank(method="dense").fillna(0) - 1, dtype=np.int64)

    def constant_columns(self, frame: pd.DataFrame) -> list[str]:
        """The columns that hold one value a patient, but for a few slips. The key is among them."""
        patients, timing = self.patients[self.order], self.clock.columns if self.clock else ()
        return [
            str(name)
            for name, cells in frame.items()
            if name not in timing
            and not clocks.is_bookkeeping(str(name))
            and is_constant(cells.iloc[self.order], patients)
        ]

    def one_visit_columns(self, frame: pd.DataFrame) -> list[str]:
        """The columns that are recorded at one and the same visit, and in no patient twice."""
        if self.clock is None:
            return []
        places = pd.DataFrame({"time": self.times, "number": self.numbers})
        recorded = (
            (str(name), cells.notna().to_numpy() & (self.patients >= 0)) for name, cells in frame.items()
        )
        return [
            name
            for name, rows in recorded
            if pd.Index(self.patients[rows]).is_unique and (places[rows].nunique(dropna=False) == 1).any()
        ]

    def disagreements(self, cells: pd.Series) -> int:
        """How many patients have two values."""
        values = pd.Series(ordered_codes(cells))
        known = (values.to_numpy() >= 0) & (self.patients >= 0)
        return int((values[known].groupby(self.patients[known]).nunique() > 1).sum())

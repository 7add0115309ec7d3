"""How long each patient was followed, and how that ended."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Mask, Vector
from suture.base.errors import SutureError, counted
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.settings import Setting
from suture.outcomes.censoring import CensoringModel
from suture.outcomes.levels import BLANK, as_series
from suture.tables.reading.interpreting import read_table
from suture.tables.reading.spans import time_between
from suture.tables.settings.options import ReadOptions

CENSORED = -2
"""The label of a row that was lost before the horizon."""
LOST, EVENT, COMPETING = 0, 1, 2
_TIME_STRATA = 4


@dataclass(frozen=True)
class FollowUp:
    """Each row's ``time``, NaN if unknown, and the ``cause`` that ended it: LOST, EVENT or COMPETING.

    ``competing`` are the levels of this table that ruled the event out. The rows are labelled by what had
    happened at the ``horizon``. ``censoring`` says who is lost sooner than others.
    """

    time: Vector
    cause: Indices
    competing: tuple[Level, ...] = ()
    horizon: float = np.inf
    censoring: CensoringModel | None = None

    def take(self, rows: Indices | Mask) -> "FollowUp":
        censoring = self.censoring and self.censoring.take(rows)
        return replace(self, time=self.time[rows], cause=self.cause[rows], censoring=censoring)

    @property
    def causes(self) -> int:
        return COMPETING if self.competing else EVENT

    def events_to_model(self, cause: int) -> Mask:
        """The rows that ended in this cause; none if it competes, and has too few patients to hide among."""
        rows = self.cause == cause
        return rows & (cause == EVENT or rows.sum() >= FEWEST_PATIENTS)

    @property
    def lost(self) -> Mask:
        return (self.cause == LOST) & ~np.isnan(self.time)

    @property
    def longest(self) -> float:
        return float(np.nanmax(self.time, initial=0))

    @property
    def labels(self) -> Indices:
        """Whether each row's event came by the horizon, as 1 or 0, or else BLANK or CENSORED."""
        labels = ((self.cause == EVENT) & (self.time <= self.horizon)).astype(np.int64)
        labels[self.lost & (self.time < self.horizon)] = CENSORED
        labels[np.isnan(self.time)] = BLANK
        return labels

    @property
    def strata(self) -> Indices:
        """Each row's cause, and the quarter of that cause's times in which its own falls."""
        ranks = pd.Series(self.time).groupby(self.cause).rank(pct=True).to_numpy()
        return _TIME_STRATA * self.cause + np.ceil(_TIME_STRATA * np.nan_to_num(ranks)).astype(np.int64)


def time_since(since: Any, time: Any) -> pd.Series:
    """Each row's time from one column to another, matched by position and read as a file's would be."""
    start, end = (as_series(cells).reset_index(drop=True) for cells in (since, time))
    if len(start) != len(end):
        raise SutureError(f"Follow-up has {counted(len(start), 'start')} and {counted(len(end), 'end')}.")
    names = (start.name, end.name) if start.name and end.name and start.name != end.name else ("start", "end")
    table = read_table(
        pd.DataFrame(dict(zip(names, (start, end), strict=True))), ReadOptions(keep_codes=True)
    )
    return time_between(table, *table.frame.columns)


def read_times(
    time: Any, rows: int, locate: Callable[[int], str] = "position {}".format
) -> tuple[str, Vector]:
    """The time column's name, if it has one, and its numbers."""
    cells = as_series(time).infer_objects()
    name = "" if cells.name is None else str(cells.name)
    subject = f"The follow-up time '{name}'" if name else "The follow-up time"
    if len(cells) != rows:
        raise SutureError(f"{subject} has {counted(len(cells), 'row')}, and the outcome has {rows:,}.")
    if not pd.api.types.is_numeric_dtype(cells) or pd.api.types.is_bool_dtype(cells):
        if cells.dtype.kind == "M":
            start = Setting("since", "START", effect="counts the days from other dates")
            raise SutureError(f"{subject} holds dates, so it needs a start.", start)
        found = "durations" if cells.dtype.kind == "m" else "text"
        raise SutureError(
            f"{subject} holds {found}, but must be a number for each row, in any one unit, such as the "
            "days from entry to the last contact."
        )
    times = cells.to_numpy(dtype=float, na_value=np.nan)
    if (faulty := (times < 0) | np.isinf(times)).any():
        raise SutureError(
            f"{subject} is negative or infinite in {counted(int(faulty.sum()), 'row')} (first in "
            f"{locate(int(faulty.argmax()))}). Correct them."
        )
    return name, times

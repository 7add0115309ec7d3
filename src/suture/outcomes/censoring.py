"""Follow-up that may end before the horizon, with the patient's fate unknown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Mask, Vector
from suture.base.errors import SutureError, counted
from suture.outcomes.levels import BLANK, as_series

CENSORED = -2


@dataclass(frozen=True)
class FollowUp:
    """How long each row was followed, and whether it was then lost with its fate unknown.

    ``competing`` are the levels of this table that ruled the event out.
    """

    time: Vector
    lost: Mask
    competing: tuple[Level, ...] = ()

    def take(self, rows: Indices | Mask) -> "FollowUp":
        return FollowUp(self.time[rows], self.lost[rows], self.competing)

    def censoring_survival(self, until: Vector) -> Vector:
        """The Kaplan-Meier chance of not being lost before each time. At a tie, events come first."""
        times, losses = np.unique(self.time[self.lost], return_counts=True)
        known = np.sort(self.time[~np.isnan(self.time)])
        at_risk = len(known) - np.searchsorted(known, times, side="right") + losses
        return np.concatenate([[1.0], np.cumprod(1 - losses / at_risk)])[np.searchsorted(times, until)]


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
        found = "dates" if cells.dtype.kind == "M" else "durations" if cells.dtype.kind == "m" else "text"
        raise SutureError(
            f"{subject} holds {found}, but must be a number for each row, in the horizon's unit, such as the "
            "days from entry to the last contact."
        )
    times = cells.to_numpy(dtype=float, na_value=np.nan)
    if (faulty := (times < 0) | np.isinf(times)).any():
        raise SutureError(
            f"{subject} is negative or infinite in {counted(int(faulty.sum()), 'row')} (first in "
            f"{locate(int(faulty.argmax()))}). Correct them."
        )
    return name, times


def by_horizon(
    labels: Indices, events: list[int], competing: list[int], times: Vector, horizon: float
) -> tuple[Indices, FollowUp]:
    """Whether each row's event came by the horizon, as 1 or 0, or else BLANK or CENSORED."""
    times = np.where(labels == BLANK, np.nan, times)
    if not 0 < horizon <= np.nanmax(times, initial=0):
        raise SutureError(
            f"The horizon {horizon:g} is not within the follow-up, which runs from 0 to "
            f"{np.nanmax(times, initial=0):g}. Choose one in that range, in the time column's unit."
        )
    lost = ~np.isin(labels, events + competing) & ~np.isnan(times)
    classes = (np.isin(labels, events) & (times <= horizon)).astype(np.int64)
    classes[lost & (times < horizon)] = CENSORED
    classes[np.isnan(times)] = BLANK
    return classes, FollowUp(times, lost)

"""The rows that say how each patient's follow-up ended, and where the landmark falls in that follow-up."""

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.base.errors import SutureError, counted
from suture.base.notices import Notice
from suture.base.questions import OpenQuestions, question
from suture.base.settings import Setting
from suture.tables.reading.spans import DAYS_IN, Moments, unit_named
from suture.validation.landmarking.timed_visits import TimedVisits
from suture.validation.timing import Timing

_SLIPS, _NEAR_THE_END, _FEWEST_NEAR = 0.02, 0.8, 3


def ending_rows(timed: TimedVisits, target: str, time: str | None, since: str | None) -> dict[str, Indices]:
    """For each of these columns, the row that holds each patient's value, or -1.

    Follow-up may stand on every row or on one, or grow from interval to interval.
    """
    statuses = pd.factorize(timed.table.frame[target])[0]
    earlier, later = timed.successive(statuses >= 0)
    changes = statuses[earlier] != statuses[later]
    rows = {target: timed.last(statuses >= 0)}
    if time is None:
        _refuse(
            timed,
            later[changes],
            f"'{target}' changes between visits",
            "so it is not one outcome a patient. To predict each visit's own, leave out the landmark.",
            Setting("time", "COL", effect="says when follow-up ended, if the last row says how"),
        )
        return rows
    going_on = np.bincount(statuses[earlier[changes]], minlength=1).argmax()
    _refuse(
        timed,
        later[changes & ((statuses[earlier] != going_on) | (later != rows[target][timed.patients[later]]))],
        f"'{target}' changes before the last row",
        "so it is not certain how follow-up ended. Keep each patient's rows up to their first event.",
    )
    ends = Moments.of(timed.table, time).values
    earlier, later = timed.successive(~np.isnan(ends) & ~np.isnan(timed.times))
    _refuse(
        timed,
        later[(ends[later] < ends[earlier]) & (timed.times[later] > timed.times[earlier])],
        f"'{time}' falls from one visit to the next",
        "as if it counted from each visit. Give the time from the start of follow-up.",
    )
    rows[time] = timed.last(~np.isnan(ends), np.lexsort((ends, timed.patients)))
    if since:
        starts = Moments.of(timed.table, since).values
        rows[since] = timed.last(~np.isnan(starts), np.lexsort((-starts, timed.patients)))
    return rows


def _refuse(timed: TimedVisits, rows: Indices, finding: str, consequence: str, *settings: Setting) -> None:
    if len(rows):
        patients, places = len(np.unique(timed.patients[rows])), timed.table.sheet.locate_all(np.sort(rows))
        raise SutureError(f"{finding} in {counted(patients, 'patient')} ({places}), {consequence}", *settings)


def landmark_in_follow_up(timed: TimedVisits, timing: Timing) -> tuple[float, list[Notice]]:
    """The landmark in the unit of follow-up. Unless both units are named, the visits must show them alike."""
    landmark, unit = timed.landmark, unit_named(timing.name)
    if landmark.time == 0 or landmark.visit in timing.columns or (landmark.since and timing.since):
        return landmark.time, []
    if unit and landmark.unit in DAYS_IN:
        start = round(landmark.time * DAYS_IN[landmark.unit] / DAYS_IN[unit], 9)
        said = Notice("", f"The landmark, {landmark}, is {start:.4g} {unit} into follow-up")
        return start, [said] * (unit != landmark.unit)
    reach = _reach(timed, timing, landmark.time)
    is_near = (reach > _NEAR_THE_END) & (reach <= 1)
    if _beyond(reach).mean() <= _SLIPS and is_near.sum() >= max(_FEWEST_NEAR, _SLIPS * len(reach)):
        text = f"'{landmark.visit}' and '{timing.time}' are taken to be in one unit, since they end together"
        return landmark.time, [Notice("", text, settings=(_in_both_units(timed, timing),))]
    text = f"It is not certain that '{landmark.visit}' and '{timing.time}' are in one unit"
    raise OpenQuestions([question("", text, code="landmark-unit", settings=(_in_both_units(timed, timing),))])


def late_visit_doubts(timed: TimedVisits, timing: Timing, start: float) -> list[Notice]:
    """Visits may go on after an event that is not fatal. More often, the units or the origins differ."""
    if not timed.landmark.time or (late := _beyond(_reach(timed, timing, start))).mean() <= _SLIPS:
        return []
    text = (
        f"{late.sum():,} of {len(late):,} patients have visits after their follow-up ended. Check that "
        f"'{timed.landmark.visit}' and '{timing.time}' count from one moment, in the units that were taken."
    )
    return [Notice("", text, True, code="late-visits")]


def _reach(timed: TimedVisits, timing: Timing, start: float) -> Vector:
    """The share of each patient's follow-up that had passed at their last visit."""
    ends = timing.times.to_numpy(dtype=float, na_value=np.nan)
    last = timed.last_time(np.ones(len(timed.times), dtype=bool)) * start / timed.landmark.time
    return last / np.where(ends > 0, ends, np.nan)


def _beyond(reach: Vector) -> Mask:
    return reach > 1.1  # A visit's nominal time may lie a little after its real one.


def _in_both_units(timed: TimedVisits, timing: Timing) -> Setting:
    effect = f"gives the landmark in the unit of '{timed.landmark.visit}', and then as T in '{timing.time}'"
    return Setting("landmark", f"{timed.landmark.time:g},T", effect=effect)

"""A table of visits as one row a patient: to learn from, to validate on, or to predict for."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.base.errors import SutureError, counted
from suture.base.notices import Notice
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.questions import stop_for
from suture.base.settings import Setting
from suture.estimators.landmark import Landmark
from suture.tables.checks.screening import key_columns, unread_questions
from suture.tables.column_inference.decisions import Decisions
from suture.tables.patients import Patients
from suture.tables.reading.interpreting import interpret, read_table
from suture.tables.reading.spans import Moments, holds_dates, unit_named
from suture.tables.reading.table import Table
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.names import as_spelled, find_column, split_names
from suture.validation.landmarking.endings import ending_rows, landmark_in_follow_up, late_visit_doubts
from suture.validation.landmarking.hindsight import interval_start, written_later
from suture.validation.landmarking.rows import TREND, one_row_each, part_of, trend_names
from suture.validation.landmarking.timed_visits import TimedVisits
from suture.validation.timing import Timing

ENDED, UNSEEN = "follow-up ended by the landmark", "no visit by the landmark"


@dataclass(frozen=True)
class Flow:
    """The ``visits`` that were read, of so many ``patients``, and how many of these were ``left_out``."""

    visits: int
    patients: int
    left_out: dict[str, int]

    def describe(self) -> str:
        counts = [f"{count:,} ({why})" for why, count in self.left_out.items() if count]
        text = f"{self.visits:,} visits gave one row for each of {counted(self.patients, 'patient')}."
        return text + f" Patients left out: {', '.join(counts)}." * bool(counts)


@dataclass(frozen=True)
class Landmarked:
    """``table`` has a row a patient, with the count of their ``visits`` by the landmark and the ``last``."""

    table: Table
    landmark: Landmark
    visits: Indices
    last: Vector
    flow: Flow

    @classmethod
    def to_learn(
        cls,
        source: Any,
        reading: ReadOptions,
        *,
        landmark: Any,
        visit: str | None,
        group: str | None,
        target: str,
        time: str | None,
        since: str | None,
    ) -> "Landmarked":
        """The patients at risk. Only the early visits decide how a predictor is read, and what it is."""
        at, *declared = _times(landmark)
        keep, trust = (_without_trends(named) for named in (reading.keep, reading.trust))
        plain = replace(reading, keep=keep, trust=trust)
        whole = read_table(source, plain)
        target = find_column(target, whole.frame.columns)
        time, since = (name and find_column(name, whole.frame.columns) for name in (time, since))
        timed = TimedVisits.of(whole, _landmark(whole, at, visit, group, time, since))
        since = follow_up_start(whole, time, since)
        ends = ending_rows(timed, target, time, since)
        early = _read_early(timed, plain, [*timed.landmark.columns, *ends])
        timed = replace(timed, landmark=replace(timed.landmark, trends=trend_names(timed, early, ends)))
        if taken := [name for name in timed.landmark.trends.values() if name in whole.frame]:
            raise SutureError(f"The landmark adds a column '{taken[0]}'. Rename the table's own.")
        table = _with_trends_declared(one_row_each(timed, early, ends), reading)
        if timing := Timing.of(table, time, since):
            start, said = (declared[0], []) if declared else landmark_in_follow_up(timed, timing)
            timed = replace(timed, landmark=replace(timed.landmark, follow_up=timing.name, start=start))
        else:
            said = [Notice("", _UNTIMED, True, code="landmark-untimed", settings=(_TIME,))] * bool(at)
        found = cls._at_risk(timed, table, timing, said)
        usual = float(np.median(found.visits))
        return replace(found, landmark=replace(found.landmark, usual_visits=usual))

    @classmethod
    def to_validate(
        cls, whole: Table, landmark: Landmark, target: str, timing_of: Callable[[Table], Timing | None]
    ) -> "Landmarked":
        """The patients at risk. ``timing_of`` gives a table's follow-up in the model's unit."""
        timed, timing = TimedVisits.of(whole, landmark), timing_of(whole)
        ends = ending_rows(timed, target, *((timing.time, timing.since) if timing else (None, None)))
        table = one_row_each(timed, part_of(whole, timed.is_early), ends)
        return cls._at_risk(timed, table, timing_of(table), [])

    @classmethod
    def to_predict(cls, whole: Table, landmark: Landmark) -> "Landmarked":
        """Every patient, whatever the table says of their follow-up."""
        timed = TimedVisits.of(whole, landmark)
        table = one_row_each(timed, part_of(whole, timed.is_early), {})
        return cls._of(timed, table, np.ones(timed.count, dtype=bool), {}, [])

    @classmethod
    def _at_risk(
        cls, timed: TimedVisits, table: Table, timing: Timing | None, said: list[Notice]
    ) -> "Landmarked":
        start, ended = timed.landmark.start, np.zeros(timed.count, dtype=bool)
        if timing:
            ended = timing.times.to_numpy(dtype=float, na_value=np.nan) <= start
            said = [*said, *late_visit_doubts(timed, timing, start)]
        unseen = (timed.last(timed.is_early) < 0) & ~ended
        if (ended | unseen).all():
            raise SutureError(
                f"No patient of {table.name} was both seen by {timed.landmark} and followed beyond it."
            )
        left_out = {ENDED: int(ended.sum())} if timing else {}
        return cls._of(timed, table, ~ended & ~unseen, left_out | {UNSEEN: int(unseen.sum())}, said)

    @classmethod
    def _of(
        cls, timed: TimedVisits, table: Table, kept: Mask, left_out: dict[str, int], said: list[Notice]
    ) -> "Landmarked":
        stop_for(unread_questions(timed.table, timed.landmark.columns))
        notices = (
            *said,
            *_untimed_notices(timed),
            *(one for one in table.notices if one.code != "patient-key"),
        )
        return cls(
            replace(part_of(table, kept), notices=notices),
            timed.landmark,
            np.bincount(timed.patients[timed.is_early], minlength=timed.count)[kept],
            timed.last_time(timed.is_early)[kept],
            Flow(len(timed.times), timed.count, left_out),
        )

    def cautions(self) -> list[Notice]:
        """How new patients' visits fall short of what the model expects."""
        landmark, said = self.landmark, []
        if unseen := int((self.visits == 0).sum()):
            said.append(f"{counted(unseen, 'patient')} had no visit by {landmark}, and so got no risk.")
        if stale := int((self.last < landmark.time / 2).sum()):
            said.append(
                f"The visits of {counted(stale, 'patient')} stop before halfway to {landmark}. Their risks "
                "rest on those old values, and hold only if they did reach the landmark without the event."
            )
        return [*(Notice("", text, True) for text in said), *self.unit_doubts()]

    def unit_doubts(self) -> list[Notice]:
        landmark, here = self.landmark, float(np.median(self.visits))
        if len(self.visits) < FEWEST_PATIENTS or 1 / 2 < here / landmark.usual_visits < 2:
            return []
        text = (
            f"By {landmark} the median number of visits is {here:g}, and in training it was "
            f"{landmark.usual_visits:g}. Is '{landmark.visit}' in another unit?"
        )
        return [Notice("", text, True)]

    def with_trends(self, names: Collection[str]) -> list[str]:
        return [*names, *(trend for name, trend in self.landmark.trends.items() if name in names)]


_UNTIMED = (
    "Without a follow-up time, patients whose outcome came before the landmark cannot be told apart, and "
    "would flatter the model. Leave them out of the table."
)
_TIME = Setting("time", "COL", effect="does that for you")


def follow_up_start(table: Table, time: str | None, since: str | None) -> str | None:
    """A start date may serve the visits alone, beside a ready follow-up time or none."""
    return None if time is None or (since and holds_dates(table, since) > holds_dates(table, time)) else since


def _times(given: Any) -> list[float]:
    pieces = given.split(",") if isinstance(given, str) else np.ravel(given)
    times = pd.to_numeric(pd.Series(pieces, dtype=object), errors="coerce").to_numpy(dtype=float)
    if len(times) not in (1, 2) or not (np.isfinite(times) & (times >= 0)).all():
        raise SutureError(
            f"The landmark is a time from 0 up in the visits' unit, such as 12, not '{given}'. For dates it "
            "is in days. A second number gives it in the unit of follow-up."
        )
    return times.tolist()


def _landmark(
    table: Table, at: float, visit: str | None, group: str | None, time: str | None, since: str | None
) -> Landmark:
    frame, keys = table.frame, key_columns(table, group)
    if not keys or not (patients := Patients.named(frame, ",".join(keys))).repeats:
        raise SutureError(
            f"A landmark needs several rows a patient, and no column of {table.name} shows any.",
            Setting("group", "COL", effect="names the patient's column"),
        )
    start = time and interval_start(table, patients.numbers, time)
    if start and visit and as_spelled(visit, frame.columns) == time:
        raise SutureError(
            f"The rows are intervals, whose values hold from '{start}' on.",
            Setting("visit", start, effect="times them so"),
        )
    visits = patients.visits(frame, visit or start)
    stop_for(replace(asked, settings=asked.settings[:1]) for asked in visits.questions)
    if not (clock := visits.clock) or not clock.column or clock.levels or clock.instance:
        raise SutureError(
            "A landmark needs the time of each visit, and not only their order.",
            Setting("visit", "COL", effect="names a column of dates or numbers"),
        )
    if not (holds_dates(table, clock.column) or clock.unit == "date"):
        origin = since if since and _share_a_scale(table, visits.times, patients.numbers, since) else None
        return Landmark(at, tuple(keys), clock, clock.unit or unit_named(clock.column), origin, {})
    if time and not since:
        raise SutureError(
            f"'{clock.column}' holds dates, so the landmark needs the date on which follow-up starts.",
            Setting("since", "COL", effect="names it"),
            Setting("since", clock.column, effect="says that it is the first visit"),
        )
    return Landmark(at, tuple(keys), clock, "days", since or clock.column, {})


def _share_a_scale(table: Table, times: Vector, patients: Indices, since: str) -> bool:
    """Whether visits are timed as the start is, say by age, and do not count from it already."""
    starts = Moments.of(table, since)
    firsts = pd.DataFrame({"visit": times, "start": starts.values}).groupby(patients).min()
    return not starts.is_dates and bool(
        (firsts["visit"] - firsts["start"]).abs().median() <= firsts["visit"].abs().median()
    )


def _read_early(timed: TimedVisits, reading: ReadOptions, placing: list[str]) -> Table:
    """The visits up to the landmark, read as if there were no others but for the ``placing`` columns."""
    whole, landmark = timed.table, timed.landmark
    if not timed.is_early.any():
        raise SutureError(f"No visit in {whole.name} is as early as {landmark}. Give a later landmark.")
    known = Decisions(tuple(whole.decisions[name] for name in dict.fromkeys(placing)), landmark.keys[-1])
    early = interpret(whole.sheet.take(timed.is_early), whole.name, replace(reading, where=()), known)
    candidates = [
        name for name in early.decisions.predictors if name not in (*placing, *early.decisions.kept)
    ]
    later = written_later(timed, candidates)
    notices = [
        *(one for one in whole.notices if one.column in ("", *placing)),
        *(one for one in early.notices if one.column not in ("", *placing, *later)),
        *(Notice(name, f"'{name}' {why}, so it is left out", True) for name, why in later.items()),
    ]
    decisions = early.decisions.leaving_out(later | {landmark.visit: "times the visits"})
    return replace(early, decisions=decisions, notices=tuple(notices))


def _without_trends(named: Collection[str]) -> list[str]:
    pieces = (split_names(one) if TREND in one else [one] for one in named)
    return [name for names in pieces for name in names if TREND not in name]


def _with_trends_declared(table: Table, reading: ReadOptions) -> Table:
    """The reader never sees a trend, so what the user says of one is applied here."""
    keep, trust = (
        [find_column(name, table.frame.columns) for name in split_names(named) if TREND in name]
        for named in (reading.keep, reading.trust)
    )
    columns = tuple(
        replace(
            column, kept=column.kept or column.name in keep, trusted=column.trusted or column.name in trust
        )
        for column in table.decisions
    )
    return replace(table, decisions=replace(table.decisions, columns=columns))


def _untimed_notices(timed: TimedVisits) -> list[Notice]:
    if not (untimed := np.isnan(timed.times)).any():
        return []
    finding = f"The time of the visit is unknown in {counted(int(untimed.sum()), 'row')}"
    rows = timed.table.sheet.locate_all(untimed)
    return [Notice("", finding, True, rows=rows, consequence="so no predictor is taken from there")]

"""A table's follow-up times: a ready column, or the time since another one."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import pandas as pd

from suture.base.errors import SutureError
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.outcomes.follow_up import read_times
from suture.tables.checks.screening import unread_questions
from suture.tables.reading.spans import DAYS_IN, Moments, holds_dates, is_dated, time_between, unit_named
from suture.tables.reading.table import Table
from suture.validation.leaks.dates import likely_start


@dataclass(frozen=True)
class Timing:
    """Each row's ``times``, under a name for messages, from the column ``time`` less any ``since``."""

    times: pd.Series
    time: str
    since: str | None = None
    notices: tuple[Notice, ...] = ()

    @classmethod
    def of(cls, table: Table, time: str | None, since: str | None) -> "Timing | None":
        if time is None:
            if since:
                raise SutureError(f"{Setting('since')} needs the end of follow-up: {Setting('time', 'COL')}.")
            return None
        if since:
            times = time_between(table, since, time)
            said = Notice("", f"Follow-up and its horizons are in {times.name}", code="span")
            unread = unread_questions(table, [name for name in (time, since) if not holds_dates(table, name)])
            return cls(times, time, since, (*[said] * is_dated(str(times.name)), *unread))
        if table.decisions[time].kind == "date" or _counts_from_an_epoch(table, time):
            start = Setting(
                "since", likely_start(table, time) or "COL", effect="counts the days from that date"
            )
            raise SutureError(f"The follow-up time '{time}' holds dates, so it needs a start.", start)
        read_times(table.frame[time], len(table.frame), table.locate)
        return cls(table.frame[time], time, None)

    @property
    def name(self) -> str:
        return str(self.times.name)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.time, self.since) if self.since else (self.time,)

    def in_unit_of(self, trained: str, table: Table) -> "Timing":
        """In the unit of a model whose time is named ``trained``, as far as the two names tell."""
        own, wanted = unit_named(self.name), unit_named(trained)
        is_told = own and wanted and not table.decisions[self.time].convert
        if own == wanted or not (is_told or is_dated(self.name) or is_dated(trained)):
            return self
        if not is_told:
            text = f"The figures hold only if '{trained if is_dated(self.name) else self.name}' is in days."
            times = self.times if is_dated(self.name) else self.times.rename(f"days in {self.name}")
            return replace(self, times=times, notices=(Notice("", text, True), *self.notices))
        times = (self.times * DAYS_IN[own] / DAYS_IN[wanted]).rename(f"{wanted} of follow-up")
        said = Notice("", f"Follow-up is converted from {own} to the model's {wanted}.")
        return replace(
            self, times=times, notices=(said, *(one for one in self.notices if one.code != "span"))
        )

    def after(self, start: float) -> "Timing":
        """Counted from a landmark at ``start``."""
        name = (
            f"days from the landmark to {self.time}"
            if is_dated(self.name)
            else f"{self.name} after the landmark"
        )
        times = (self.times.astype(float) - start).round(9).rename(name)
        return replace(self, times=times, notices=tuple(one for one in self.notices if one.code != "span"))

    def in_own_columns(self, asked: Notice) -> Notice:
        """A question about blank times, with settings that name the table's columns."""
        if self.name == self.time or asked.code != "blank-time":
            return asked
        settings = (
            Setting("blank", "END", self.time, "gives them one end, if all were followed until then"),
            Setting("where", f"{self.time} is not missing", effect="leaves the blank ones out all the same"),
        )
        return replace(asked, column=self.time, settings=settings)


def start_role(timing: Timing | None, wanted: Collection[str]) -> dict[str, str]:
    """A start that is no date, such as the age at entry, predicts if it is ``wanted``."""
    if not (timing and timing.since) or (timing.since in wanted and not is_dated(timing.name)):
        return {}
    return {timing.since: "start of follow-up"}


def start_notices(timing: Timing | None, roles: Collection[str]) -> Iterator[Notice]:
    if timing and timing.since and timing.since in roles and not is_dated(timing.name):
        keep = Setting("keep", timing.since, effect="makes it a predictor too, as an age at entry should be")
        yield Notice(
            timing.since, f"'{timing.since}' starts the follow-up, so it is left out", True, settings=(keep,)
        )


def _counts_from_an_epoch(table: Table, time: str) -> bool:
    return holds_dates(table, time) and Moments.of(table, time).counts_days

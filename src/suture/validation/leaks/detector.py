"""The strongest sign of target leakage in each column, from its name and its values together."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.outcomes import Outcome
from suture.validation.leaks import follow_up, names
from suture.validation.leaks.columns import certain_sign, class_marked, doubtful_sign
from suture.validation.leaks.dates import ends_of
from suture.validation.leaks.outcome_encodings import OutcomeEncodings
from suture.validation.leaks.separation import CodedColumn
from suture.validation.leaks.signs import Sign

_MOST_LEVELS_READ, _FEW_CODES = 50, 10


class LeakDetector:
    def __init__(self, target: str, outcome: Outcome, encodings: OutcomeEncodings, linked: Indices) -> None:
        self.target, self.outcome, self.encodings = target, outcome, encodings
        self.every = [_one_row_per_patient(labels, linked) for labels in encodings.every]
        self.predicted = self.every[: len(encodings.predicted)]

    def sign(self, cells: pd.Series, column: CodedColumn) -> Sign | None:
        name = str(cells.name)
        is_time = column.is_ordered and names.names_follow_up(name)
        is_outcome = names.names_outcomes(name, column.values[:_MOST_LEVELS_READ])
        is_outcome |= not is_time and names.names_follow_up(name)
        names_target = len(column.values) <= _FEW_CODES and names.contains_target(name, self.target)
        is_named = is_time or is_outcome or names_target
        if is_time and self._ended_by_event(cells) is not None:
            return Sign.TIME if self.outcome.follow_up else Sign.FOLLOW_UP
        certain = (certain_sign(column, labels, is_named=is_named) for labels in self.every)
        if sign := next(filter(None, certain), None) or self._from_follow_up(cells, column, is_time):
            return sign
        if is_outcome and self.encodings.ever is not None and class_marked(column, self.encodings.ever) == 1:
            return Sign.PART
        if names.names_death(name) and any(class_marked(column, labels) is not None for labels in self.every):
            return Sign.PART
        if is_time or is_outcome:
            return Sign.MAYBE_FOLLOW_UP if is_time else Sign.NAME
        return next(filter(None, (doubtful_sign(column, labels) for labels in self.predicted)), None)

    def restated_times(self, frame: pd.DataFrame, signs: dict[str, Sign]) -> dict[str, Sign]:
        """Copies of a follow-up time under any name. Each is as certain a leak as the time it copies."""
        certain = [name for name, sign in signs.items() if sign.is_certain]
        numbers, found = frame.drop(columns=certain).select_dtypes("number"), {}
        for time in _having(Sign.MAYBE_FOLLOW_UP, signs):
            times = follow_up.uncapped(frame[time])
            for name, cells in numbers.items():
                if follow_up.often_equal(follow_up.uncapped(cells), times):
                    found[name] = Sign.MAYBE_FOLLOW_UP
        for time in _having(Sign.FOLLOW_UP, signs):
            times, early = _numbers(frame[time]), self._ended_by_event(frame[time])
            assert early is not None
            for name, cells in numbers.items():
                if follow_up.repeats_time(cells, times, early, is_named=names.names_follow_up(name)):
                    found[name] = Sign.TIME
        return found

    def other_endings(
        self, frame: pd.DataFrame, columns: dict[str, CodedColumn], signs: dict[str, Sign]
    ) -> dict[str, Sign]:
        """With follow-up: the columns that tell when it ended, and the status of a second endpoint."""
        if (followed := self.outcome.follow_up) is None:
            return {}
        rest = [name for name in columns if name not in signs or not signs[name].is_certain]
        found = dict.fromkeys(ends_of(frame[rest].select_dtypes("number"), followed), Sign.END)
        for time in _having(Sign.TIME, signs):
            other = follow_up.uncapped(frame[time])
            for name in rest if follow_up.often_equal(other, followed.time) else ():
                is_death = len(columns[name].values) == 2 and names.names_only_death(name)
                if is_death or follow_up.marks_other_endpoint(columns[name], other, followed.time):
                    found[name] = Sign.ENDPOINT
        return found

    def _ended_by_event(self, cells: pd.Series) -> Mask | None:
        """The rows whose event ended this time, if its name and values show it to be a follow-up time."""
        name, time = str(cells.name), _numbers(cells)
        for labels in self.predicted:
            if (early := follow_up.ended_early(time, labels)) is None:
                continue
            if names.names_only_follow_up(name, self.target) or (
                names.names_only_a_time(name)
                and self._may_be_events(labels[early])
                and follow_up.runs_from_the_start(time, early, labels)
            ):
                return early
        return None

    def _may_be_events(self, labels: Indices) -> bool:
        """A time that is longer with the event is a delay or a duration, unless the event is to survive."""
        outcome = self.outcome
        is_survival = names.names_survival(f"{self.target} {outcome.event_name}")
        return outcome.event is None or is_survival or bool((labels == outcome.event).all())

    def _from_follow_up(self, cells: pd.Series, column: CodedColumn, is_time: bool) -> Sign | None:
        if self.outcome.follow_up is None or self.encodings.ever is None:
            return None
        time, ever = self.outcome.follow_up.time, self.encodings.ever
        if column.is_ordered and follow_up.repeats_time(cells, time, ever == 1, is_named=is_time):
            return Sign.TIME
        if pd.api.types.is_numeric_dtype(cells) and follow_up.falls_within(_numbers(cells), time):
            return Sign.DURING
        return Sign.PART if follow_up.marks_early_events(column, time, ever) else None


def _having(sign: Sign, signs: dict[str, Sign]) -> Iterator[str]:
    return (name for name, found in signs.items() if found is sign)


def _numbers(cells: pd.Series) -> Vector:
    return cells.to_numpy(dtype=float, na_value=np.nan)


def _one_row_per_patient(labels: Indices, linked: Indices) -> Indices:
    """Keep one label of each patient whose outcome is constant, since repeats are no further evidence."""
    rows = pd.DataFrame({"group": linked, "label": labels})[labels >= 0]
    is_pure = rows.groupby("group")["label"].transform("nunique") == 1
    once = labels.copy()
    once[rows.index[is_pure & rows["group"].duplicated()]] = -1
    return once

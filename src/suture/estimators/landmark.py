"""What a model remembers of its landmark, to make one row of a new patient's visits."""

import re

import pandas as pd

from suture.base.states import state
from suture.tables.column_inference.vocabulary import words
from suture.tables.patients.clocks import Clock
from suture.tables.reading.spans import DAYS_IN

_LONG_IN_DAYS = 180


@state("landmark")
class Landmark:
    """Visits count up to ``time`` by the ``clock``, in ``unit`` if that is known, from any ``since``.

    ``keys`` name the patient, and ``trends`` maps a column to that of its slope. ``start`` is the landmark
    in the unit of the ``follow_up`` time, if there is one. ``usual_visits`` is the training patients' median.
    """

    time: float
    keys: tuple[str, ...]
    clock: Clock
    unit: str
    since: str | None
    trends: dict[str, str]
    follow_up: str = ""
    start: float = 0.0
    usual_visits: float = 0.0

    @property
    def visit(self) -> str:
        return str(self.clock.column)

    @property
    def columns(self) -> list[str]:
        """The columns that place a row: whose visit it is, and when."""
        return list(dict.fromkeys([*self.keys, self.visit, *filter(None, [self.since])]))

    @property
    def trend_unit(self) -> tuple[str, float]:
        """What a trend is given per, and its length. Over months, a change per day is too small to read."""
        if self.unit == "days" and self.time >= _LONG_IN_DAYS:
            return "year", DAYS_IN["years"]
        step = re.fullmatch(r"(hour|visit|wave|cycle|session)s?( n[or]| num| number)?", words(self.visit))
        return self.unit.removesuffix("s") or (step[1] if step else "unit_time"), 1.0

    def are_visits(self, frame: pd.DataFrame) -> bool:
        """Whether rows are visits. Those that have the trends already are patients."""
        if self.trends:
            return not any(name in frame for name in self.trends.values())
        return self.visit in frame or (self.keys[-1] in frame and not frame[self.keys[-1]].is_unique)

    def __str__(self) -> str:
        scale = self.unit.removesuffix("s") or f"'{self.visit}'"
        origin = "the first visit" if self.since == self.visit else f"'{self.since}'"
        return f"{scale} {self.time:g}" + f" from {origin}" * bool(self.since)

    def describe(self) -> str:
        trends = ", or its trend over those visits" * bool(self.trends)
        text = f"The landmark is {self}: each predictor is the patient's last known value by then{trends}."
        at_risk = " Risks are for patients who are still free of the event then, and times count from then."
        return text + at_risk * bool(self.follow_up)

"""The column that times or numbers a patient's visits, and how its cells are read as times."""

import re
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Vector
from suture.base.errors import SutureError
from suture.base.settings import Setting
from suture.base.states import state
from suture.tables.cell_parsers.dates import parse_date
from suture.tables.column_inference.vocabulary import names_dates, words
from suture.tables.sheets.names import columns_named

AS_LISTED, UNORDERED = "rows", "none"
"""In place of a column's name, they say that a patient's rows stand in order, or that they have none."""

_HOURS_IN = {"hours": 1.0, "days": 24.0, "weeks": 168.0, "months": 730.5, "years": 8766.0}
_UNITS = {
    "hours": "h|hrs?|hours?",
    "days": "d|days?",
    "weeks": "w|wks?|weeks?",
    "months": "m|mos?|mths?|months?",
    "years": "y|yrs?|years?",
}
_SPAN = "(hour|day|week|month|year)s?"
_TIME = re.compile(
    rf"((visit|study|obs|follow ?up|fu|elapsed) )?(time( in)?( {_SPAN})?|{_SPAN}( (no|num|number))?)"
    rf"|(time|{_SPAN}) (since|from|after) (baseline|entry|enroll?ment|randomi[sz]ation|inclusion|start)"
    r"|obstime|t? ?start|age at visit|visit age"
)
_COUNT = re.compile(
    r"((study|follow ?up) )?(a?visit|vis|wave|time ?point|occasion|period|session|cycle|visite|visita|besuch)"
    r" ?(n[or]?|num|number|name|label|code|seq)?|viscode|follow ?up|(redcap )?event name"
)
_INSTANCE = re.compile("(redcap )?repeat instance")
_INSTRUMENT = re.compile("(redcap )?repeat instrument")
_CLERICAL = re.compile(r"\b(enter(ed)?|entry|modified|updated?|created|export(ed)?|next|due|birth|dob)\b")
_LANDMARKS = {r"\b(screen(ing)?|scr?)\b": -1.0, r"\b(base ?line|bl|enroll?ment|randomi[sz]ation)\b": 0.0}
_ALMOST_ALL, _MOST_LABELS = 0.95, 200
_INSTANCES_AN_EVENT = 1e6
_EPOCH, _DAY = np.datetime64(0, "us"), np.timedelta64(1, "D")


@state("clock")
class Clock:
    """Reads each row's time from its own cells: dates as days since 1970, and numbers as they are.

    Labels go by their place in ``levels`` or, without any, by the number in them, in ``unit``. REDCap's
    ``instance`` orders the rows of one event. With neither column, the time is the row's place in the table.
    """

    column: str | None = None
    unit: str = ""
    levels: tuple[str, ...] = ()
    instance: str | None = None

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.column, self.instance) if name is not None]

    def times(self, frame: pd.DataFrame, first_row: int = 0) -> Vector:
        """NaN where a cell gives no time. ``first_row`` is the frame's place in a longer table."""
        if self.instance is None:
            return (
                first_row + np.arange(len(frame), dtype=float) if self.column is None else self._read(frame)
            )
        instances = np.nan_to_num(Clock(self.instance)._read(frame))  # The forms that do not repeat are 0.
        return instances if self.column is None else self._read(frame) + instances / _INSTANCES_AN_EVENT

    def _read(self, frame: pd.DataFrame) -> Vector:
        cells = frame[self.column]
        if cells.dtype.kind == "M":
            moments = pd.to_datetime(cells, utc=True).dt.tz_localize(None)
            return np.asarray((moments.to_numpy("datetime64[us]") - _EPOCH) / _DAY)
        if cells.dtype.kind == "m":
            return np.asarray(cells / _DAY, dtype=float)
        if cells.dtype.kind in "iuf":
            return cells.to_numpy(float, na_value=np.nan)
        codes, labels = pd.factorize(cells)
        return np.array([*(self._time_of(str(label)) for label in labels), np.nan])[codes]

    def _time_of(self, label: str) -> float:
        if self.levels:
            return float(self.levels.index(label)) if label in self.levels else np.nan
        number, unit = _parsed(label)
        if unit in _HOURS_IN and self.unit in _HOURS_IN:
            return number * (_HOURS_IN[unit] / _HOURS_IN[self.unit])
        return number if unit in (None, self.unit) else np.nan


def clock_named(frame: pd.DataFrame, patients: Indices, visit: str) -> Clock | None:
    """The clock that the user gave; None if the rows are said to have no order."""
    if visit in (AS_LISTED, UNORDERED) and visit not in frame:
        return Clock() if visit == AS_LISTED else None
    if len(names := columns_named(visit, frame.columns)) != 1:
        raise SutureError(f"{Setting('visit')} takes one column: the date, time or number of each visit.")
    clock = _clock_of(frame, names[0], patients)
    if clock is None:
        raise SutureError(
            f"The order of the visits cannot be read from '{names[0]}'. Give dates, numbers, or labels that "
            "hold a number, such as 'baseline' and 'month 6'."
        )
    if not _share_apart(clock.times(frame), patients) > 0:
        raise SutureError(f"'{names[0]}' does not change between a patient's rows. Name the visit's column.")
    return clock


def find_clocks(frame: pd.DataFrame, patients: Indices) -> list[Clock]:
    """The clocks that tell the visits apart: the most complete first, and dates before times and counts."""
    instance = next((name for name in frame if _INSTANCE.fullmatch(words(str(name)))), None)
    dated = [
        name
        for name, cells in frame.items()
        if (cells.dtype.kind == "M" or names_dates(str(name))) and not _CLERICAL.search(words(str(name)))
    ]
    timed = [name for kind in (_TIME, _COUNT) for name in frame if kind.fullmatch(words(str(name)))]
    clocks = [_clock_of(frame, str(name), patients) for name in dict.fromkeys([*dated, *timed])]
    known = {}
    for clock in filter(None, clocks):
        times = clock.times(frame)
        if _share_apart(times, patients) >= 0.8 and np.isfinite(times).mean() > 0.5:
            known[clock] = np.isfinite(times).sum()
    if known or instance is None:
        return sorted(known, key=lambda clock: -known[clock])
    events = [name for name in timed if words(name).endswith("event name") and frame[name].nunique() > 1]
    event = _clock_of(frame, events[0], patients) if events else Clock()
    return [Clock(event.column, event.unit, event.levels, instance)] if event else []


def agree(first: Vector, second: Vector, patients: Indices) -> bool:
    """Whether two clocks put the visits in one order, but for a few slips."""
    steps = _steps(second, patients, np.where(np.isnan(second), np.nan, first))
    return bool((steps < 0).sum() <= (1 - _ALMOST_ALL) * len(steps))


def are_listed_in_order(frame: pd.DataFrame, patients: Indices) -> bool:
    """Whether the patients age down the rows, and never grow younger but for a slip."""
    for name, cells in frame.items():
        if re.fullmatch(r"age( (in )?(years|months|days))?", words(str(name))) and cells.dtype.kind in "iuf":
            ages = cells.to_numpy(float, na_value=np.nan)
            steps = _steps(ages, patients, np.where(np.isnan(ages), np.nan, np.arange(len(ages))))
            if (steps > 0).sum() >= max(10, 50 * (steps < 0).sum(), len(steps) / 10):
                return True
    return False


def is_bookkeeping(name: str) -> bool:
    """Whether a column names REDCap's repeating form or numbers its instance. A blank there is no gap."""
    return bool(_INSTANCE.fullmatch(words(name)) or _INSTRUMENT.fullmatch(words(name)))


def _clock_of(frame: pd.DataFrame, name: str, patients: Indices) -> Clock | None:
    cells = frame[name]
    if cells.dtype.kind in "Mmiuf":
        return Clock(name, "days" if cells.dtype.kind in "Mm" else "")
    units = {_parsed(str(label))[1] for label in cells.dropna().unique()[:_MOST_LABELS]}
    spans = [unit for unit in _HOURS_IN if unit in units]
    clock = Clock(name, "date" if "date" in units else spans[0] if spans else "")
    if np.isfinite(clock.times(frame)).sum() >= _ALMOST_ALL * cells.count():
        return clock
    levels = _listed_levels(cells, patients)
    return Clock(name, levels=levels) if levels else None


def _parsed(label: str) -> tuple[float, str | None]:
    """A label's number and unit. A count has the unit "", and a landmark such as baseline suits any."""
    if moment := parse_date(label.strip(), ""):
        return float((np.datetime64(moment, "us") - _EPOCH) / _DAY), "date"
    text = re.sub(r"[ _(]+arm[ _]\d.*", "", label.strip().lower())
    numbers, said = re.findall(r"(?:(?<![^\s(])-)?\d+(?:\.\d+)?", text), words(text)
    if len(numbers) == 1 and not re.search(r"\b(pre|before|prior|unscheduled|screen(ing)?)\b", said):
        unit = next((unit for unit, spelt in _UNITS.items() if re.search(rf"\b({spelt})\b", said)), "")
        return float(numbers[0]), unit
    if numbers or re.search(r"\b(pre|post|before|after)\b", said):
        return np.nan, None
    return next((time for spelt, time in _LANDMARKS.items() if re.search(spelt, said)), np.nan), None


def _listed_levels(cells: pd.Series, patients: Indices) -> tuple[str, ...]:
    """Labels in their declared order, or in the one order in which every patient's rows list them."""
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        return tuple(map(str, cells.dtype.categories))
    codes, labels = pd.factorize(cells)
    rows = np.flatnonzero((codes >= 0) & (patients >= 0))
    rows = rows[np.argsort(patients[rows], kind="stable")]
    moves = (np.diff(patients[rows]) == 0) & (np.diff(codes[rows]) != 0)
    if len(labels) > _MOST_LABELS or moves.sum() < 10:
        return ()
    follows = set(zip(codes[rows[:-1]][moves].tolist(), codes[rows[1:]][moves].tolist(), strict=True))
    graph = TopologicalSorter[int]()
    for earlier, later in follows:
        graph.add(later, earlier)
    try:
        order = list(graph.static_order())
    except CycleError:
        return ()
    levels = [str(labels[code]) for code in order]
    # A file that was sorted by its labels, or newest first, lists them in one order too.
    numbers = [number for number, _ in map(_parsed, levels[:1])]
    is_sorted = levels in (sorted(levels), sorted(levels, key=str.lower))
    starts_well = "event name" in words(str(cells.name)) or (numbers[0] <= 1 and not is_sorted)
    return tuple(levels) if starts_well and set(pairwise(order)) <= follows else ()


def _steps(values: Vector, patients: Indices, times: Vector) -> Vector:
    """The changes in a value from each of a patient's times to the next."""
    rows = np.flatnonzero((patients >= 0) & ~np.isnan(times))
    rows = rows[np.lexsort((values[rows], times[rows], patients[rows]))]
    return np.diff(values[rows])[np.diff(patients[rows]) == 0]


def _share_apart(times: Vector, patients: Indices) -> float:
    """The share of a patient's successive rows that have different times."""
    steps = _steps(times, patients, times)
    return float((steps > 0).sum() / max(len(steps), 1))

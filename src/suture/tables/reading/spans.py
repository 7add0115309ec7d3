"""The time between two columns: days between dates, or the difference of numbers such as ages."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from suture.base.arrays import Mask, Vector
from suture.base.errors import SutureError, counted
from suture.base.questions import question, stop_for
from suture.base.settings import Setting
from suture.tables.column_inference import roles
from suture.tables.column_inference.conventions import Conventions
from suture.tables.column_inference.vocabulary import words
from suture.tables.reading.table import Table
from suture.tables.sheets.cells import Cells
from suture.tables.typed_columns import convert
from suture.tables.typed_columns.conversion_notices import DATE_ORDERS
from suture.tables.typed_columns.date_columns import EPOCH

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
_UNITS = {"days": "days?", "weeks": "weeks?", "months": "months?|mos?", "years": "years?|yrs?"}
_DAY = np.timedelta64(1, "D")
_REAL_DATES = np.array(["1900-01-02", "2200-01-01"], dtype="datetime64[us]")
_OFFSET = r"(?i):\d\d[\d.,]* ?(?P<zone>z|utc|gmt|(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?) *$"
_FEWEST_SWAPPED = 10


def unit_named(name: str) -> str:
    """The unit of time that a column's name states, if any."""
    return next((unit for unit, said in _UNITS.items() if re.search(rf"\b({said})\b", words(name))), "")


@dataclass(frozen=True)
class Moments:
    """A column's ``values``: days since 1970 by its own clock if it ``is_dates``, and else its numbers."""

    cells: Cells
    values: Vector
    is_dates: bool

    @classmethod
    def of(cls, table: Table, name: str, *, strict: bool = True) -> "Moments":
        """If ``strict`` it refuses a doubtful date, since a gap in its place would drop the patient."""
        cells, column, typed = table.sheet.column(name), table.decisions[name], table.frame[name]
        if column.kind != "date":
            numbers = pd.to_numeric(typed.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
            is_numbers = np.array_equal(np.isnan(numbers), typed.isna())
            if is_numbers and _lie_within(numbers, 1900_01, 2099_12):
                raise SutureError(
                    f"'{name}' seems to hold years and months. Give whole dates, as 2024-01-31."
                )
            if is_numbers and not _lie_within(numbers, 1900_01_01, 2099_12_31):
                return cls(cells, numbers, False)
        order = column.date_order or Conventions(table.sheet).date_order(cells)
        read = convert(cells, replace(column, kind="date", role="carried", kept=True, date_order=order))
        moments = read.values.to_numpy("datetime64[us]")
        if strict:
            _check_dates(table, cells, moments, read.marked)
        return cls(cells, (moments - EPOCH) / _DAY, True)

    @property
    def counts_days(self) -> bool:
        """Whether it holds dates, or the numbers in which Excel, Stata or R keeps them."""
        is_finer = re.search(r"\b(hours?|hrs?|min(ute)?s?|sec(ond)?s?)\b", words(self.cells.name))
        return self.is_dates or (_lie_within(self.values, *roles.DAY_COUNTS) and not is_finer)

    @property
    def offsets(self) -> Vector:
        """How many days each cell's clock is ahead of UTC; NaN where it names no time zone."""
        stored = self.cells.stored
        if isinstance(stored.dtype, pd.DatetimeTZDtype):
            return np.asarray((stored.dt.tz_localize(None) - stored.dt.tz_convert(None)) / _DAY, float)
        if stored.dtype.kind == "M":
            return np.full(len(stored), np.nan)
        zones = stored.astype(str).str.extract(_OFFSET)
        hours, minutes = (zones[part].astype(float).fillna(0) for part in ("hours", "minutes"))
        ahead = np.where(zones["sign"] == "-", -1, 1) * (hours + minutes / 60) / 24
        return np.where(zones["zone"].isna(), np.nan, ahead)

    def after(self, start: "Moments") -> Vector:
        """Times of day count only if both columns have them, and time zones only if both name one."""
        if not self.is_dates:
            return np.round(self.values - start.values, 9)
        days = np.floor(self.values) - np.floor(start.values)
        if not all((one.values % 1 > 0).any() for one in (self, start)):
            return days
        exact = self.values - start.values - np.nan_to_num(self.offsets - start.offsets)
        is_bare_date = (days == 0) & (self.values % 1 == 0)
        return np.where(is_bare_date, 0, np.round(exact * 86_400, 3) / 86_400)


def holds_dates(table: Table, name: str) -> bool:
    return table.decisions[name].kind == "date" or table.decisions[name].reason == roles.DATE


def time_between(table: Table, start: str, end: str) -> pd.Series:
    """Each row's time from ``start`` to ``end``, under a name that says so and, for dates, gives the unit."""
    if start == end:
        raise SutureError(f"'{end}' cannot both start and end the follow-up. Name two columns.")
    first, last = Moments.of(table, start), Moments.of(table, end)
    if first.is_dates != last.is_dates:
        dated, other = (start, end) if first.is_dates else (end, start)
        raise SutureError(
            f"'{dated}' holds dates, but '{other}' holds numbers. Give two dates or two numbers; "
            f"a ready follow-up time needs no {Setting('since')}."
        )
    units = {unit_named(start), unit_named(end)} - {""}
    if len(units) > 1 and not first.is_dates:
        raise SutureError(f"'{start}' and '{end}' are named for different units. Give both in one.")
    times = last.after(first)
    if (early := times < 0).any():
        is_swapped = early.sum() > (times > 0).sum()
        remedy = f"Swap {Setting('time')} and {Setting('since')}?" if is_swapped else "Correct them."
        raise SutureError(
            f"'{end}' is before '{start}' in {counted(int(early.sum()), 'row')} "
            f"({table.sheet.locate_all(early)}). {remedy}"
        )
    in_days = first.counts_days and last.counts_days
    return pd.Series(times, name=f"days from {start} to {end}" if in_days else f"{end} minus {start}")


def is_dated(time_name: str) -> bool:
    """Whether this is a name that `time_between` gives to the days between two dates."""
    return time_name.startswith("days from ")


def _lie_within(numbers: Vector, low: int, high: int) -> bool:
    known = numbers[~np.isnan(numbers)]
    return bool(len(known) and np.mean((low <= known) & (known <= high)) > 0.9)


def _check_dates(table: Table, cells: Cells, moments: np.ndarray, marked: Mapping[str, Mask]) -> None:
    name, none = cells.name, np.zeros(len(moments), dtype=bool)
    unreadable = marked.get("unreadable", none)
    if unreadable.any() and np.isnat(moments).all() and not marked["undecided"].any():
        raise SutureError(f"'{name}' holds neither dates nor numbers. Name a column that does.")
    mending = (
        Setting("recode", "VALUE", name, "gives a cell its date"),
        Setting("missing", "CELL", name, "makes it a gap"),
    )
    faults = {
        "could start with the day or the month": (marked.get("undecided", none), DATE_ORDERS),
        "cannot be read": (unreadable, mending),
        "may stand for a blank": ((moments < _REAL_DATES[0]) | (moments > _REAL_DATES[1]), mending),
    }
    stop_for(
        question(
            name,
            f"'{name}' has {counted(int(rows.sum()), 'date')} that {fault}",
            code="dates",
            cells=tuple(cells.texts_at(rows))[:3],
            rows=table.sheet.locate_all(rows),
            settings=settings,
        )
        for fault, (rows, settings) in faults.items()
        if rows.any()
    )
    _check_unswapped(cells)


def _check_unswapped(cells: Cells) -> None:
    """A spreadsheet that expects the other order turns 03/04 round, and leaves 13/04 as text."""
    if cells.stored.dtype != object or not cells.typed_sample:
        return
    days = [cell.day for cell in cells.stored.dropna() if isinstance(cell, date)]
    if len(days) >= _FEWEST_SWAPPED and 1 < max(days) <= 12:
        raise SutureError(
            f"'{cells.name}' holds dates up to the 12th of a month, and the others as text, so a spreadsheet "
            "has probably swapped their days and months. Import the column again, as text."
        )

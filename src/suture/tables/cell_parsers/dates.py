"""Dates as people type them. Day and month are never guessed."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta

_MONTHS = (
    "january february march april may june july august september october november december".split()  # noqa: SIM905
)
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]\.?m\.?)?"
    r" ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?"
)
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})\.?", r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{form}(?:(?:t|,? +|:){_CLOCK})?", re.I | re.A)
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<then>\d\d?)(?P=mark) ?{_YEAR}",
        rf"{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_MONTH}[- ]{_DAY},?[- ]{_YEAR}",
        r"(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[0-2])(?P<day>[0-3]\d)",
    )
]
_TIME_OF_DAY = re.compile(r"'?[012]?\d:[0-5]?\d(:[0-5]?\d(\.\d+)?)?( ?[ap]\.?m\.?)?'?", re.IGNORECASE)


def looks_like_date(text: str) -> bool:
    return bool(parse_date(text, "dmy") or parse_date(text, "mdy"))


def looks_like_time(text: str) -> bool:
    return bool(_TIME_OF_DAY.fullmatch(text))


def parse_date(text: str, order: str) -> datetime | None:
    """The date in a trimmed cell, by the clock that it was written in; None if ``order`` is needed but ""."""
    parts = _parts(text)
    if "first" in parts:
        first, then = parts["first"], parts["then"]
        if not order and int(first) != int(then):
            return None
        parts["day"], parts["month"] = (then, first) if order == "mdy" else (first, then)
    try:
        return _assemble(parts) if parts else None
    except (ValueError, OverflowError):
        return None


def shown_orders(texts: Iterable[str]) -> set[str]:
    """The orders that these cells prove, "dmy" or "mdy", and "?" if some cell could be either."""
    orders = set()
    for parts in map(_parts, texts):
        if "first" in parts and int(parts["first"]) != int(parts["then"]):
            day_first, month_first = int(parts["then"]) <= 12, int(parts["first"]) <= 12
            if day_first or month_first:
                orders.add("?" if day_first and month_first else "dmy" if day_first else "mdy")
    return orders


def _parts(text: str) -> dict[str, str]:
    for form in _FORMS:
        if match := form.fullmatch(text):
            return match.groupdict("")
    return {}


def _assemble(parts: dict[str, str]) -> datetime:
    year, month = int(parts["year"]), parts["month"].lower()
    if len(parts["year"]) == 2:  # Records are of the past.
        year += 2000 if 2000 + year <= date.today().year + 1 else 1900
    if not month.isdigit():
        month = str([name.startswith(month) for name in _MONTHS].index(True) + 1)
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * parts["half"].lower().startswith("p")
    seconds = timedelta(seconds=float(parts["second"].replace(",", ".") or 0))
    return datetime(year, int(month), int(parts["day"]), hour, int(parts["minute"] or 0)) + seconds

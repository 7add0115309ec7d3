"""The numbers that SPSS, Stata, SAS and R store for dates and times of day."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from suture.base.arrays import Mask, Vector
from suture.tables.sheets.cells import TEXT

DAY = 86_400.0
_YEARS = np.array(["0001-01-01", "9999-12-31"], dtype="datetime64[s]")
_MOST_MONTHS = 10**6  # Beyond any calendar, but still an integer.
ToSeconds = Callable[[Vector], Vector]


def _periods(numbers: Vector, months: int) -> Vector:
    """The seconds from 1960 to the start of each period of some ``months``."""
    elapsed = np.clip(np.floor(numbers) * months, -_MOST_MONTHS, _MOST_MONTHS).astype("timedelta64[M]")
    starts = (np.datetime64("1960-01") + elapsed).astype("datetime64[s]")
    return (starts - np.datetime64("1960-01-01")) / np.timedelta64(1, "s")


def _weeks(numbers: Vector) -> Vector:
    """Stata's year has 52 weeks, of which the last is longer."""
    years, weeks = np.divmod(np.floor(numbers), 52)
    return _periods(years, 12) + weeks * 7 * DAY


def _days(numbers: Vector) -> Vector:
    return numbers * DAY


# The display formats, and how to get seconds from their numbers. None marks a time of day.
Formats = dict[str, ToSeconds | None]
_SPSS: Formats = {r"D?TIME|MTIME": None, r"[AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR": np.asarray}
_STATA: Formats = {
    r"%-?t[cC][Hh].*": None,
    r"%-?t[cC].*": lambda milliseconds: milliseconds / 1000,
    r"%-?t?d.*": _days,
    r"%-?tw.*": _weeks,
    r"%-?tm.*": partial(_periods, months=1),
    r"%-?tq.*": partial(_periods, months=3),
    r"%-?th.*": partial(_periods, months=6),
    r"%-?ty.*": lambda years: _periods(years - 1960, 12),
}
_LANGUAGE = (
    "(?:EUR|AFR|CAT|CRO|CSY|DAN|DES|DEU|ENG|ESP|FIN|FRA|FRS|HUN|ITA|MAC|NLD|NOR|POL|PTG|RUS|SLO|SVE)DF"
)
_SAS: Formats = {
    r"(?i:TIME|HHMM|HOUR|MMSS|TOD|TIMEAMPM|NLTIM(E|AP)|([BE]|IS)8601(T[MXZ]|LZ))": None,
    r"(?i:DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC|WEEKV)|NLDATM[A-Z]*"
    rf"|([BE]|IS)8601(D[TNXZ]|LX)|{_LANGUAGE}DT)": np.asarray,
    r"(?i:DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYQZ|MONYY|YYMON|(WEEK|WORD)DAT[EX]"
    r"|(YY)?WEEK[UVW]|DAY|WEEKDAY|DOWNAME|MONTH|MONNAME|QTRR?|YEAR|JULDAY|JULIAN|PDJUL[GI]|NLDATE[A-Z]*"
    rf"|NENGO|MINGUO|H(EB)?DATE|([BE]|IS)8601DA|{_LANGUAGE}(DD|DE|DN|DWN|MN|MY|WDX|WKX))": _days,
}
_FORMATS = {"sav": _SPSS, "por": _SPSS, "dta": _STATA, "sas7bdat": _SAS, "xport": _SAS}


def with_dates(stored: pd.Series, display: str | None, program: str) -> tuple[pd.Series, Mask]:
    """Numbers that are displayed as dates or times, converted; and the rows that no calendar holds.

    A week, month, quarter or year becomes its first day.
    """
    formats, lost = _FORMATS[program], np.zeros(len(stored), dtype=bool)
    if stored.dtype.kind == "O" and pd.api.types.infer_dtype(stored) == "integer":
        stored = stored.astype("Int64")
    for pattern, to_seconds in formats.items():
        if stored.dtype.kind not in "iuf" or not re.fullmatch(rf"(?:{pattern})[\d.]*", display or ""):
            continue
        numbers = stored.to_numpy(dtype=float, na_value=np.nan)
        if to_seconds is None:
            return clock_times(numbers / 1000 % DAY if formats is _STATA else numbers), lost
        return moments(to_seconds(numbers), "1582-10-14" if formats is _SPSS else "1960-01-01")
    return stored, lost


def moments(seconds: Vector, first_day: str) -> tuple[pd.Series, Mask]:
    """The dates that lie ``seconds`` after a program's first day, and the rows that no calendar holds."""
    earliest, latest = (_YEARS - np.datetime64(first_day)).astype(float)
    lost = (seconds < earliest) | (seconds > latest)
    elapsed = np.rint(np.where(lost, np.nan, seconds) * 1000).astype("timedelta64[ms]")
    return pd.Series(np.datetime64(first_day, "us") + elapsed), lost


def clock_times(seconds: Vector) -> pd.Series:
    return pd.Series(map(_clock, seconds), dtype=TEXT)


def _clock(seconds: float) -> str | None:
    if not np.isfinite(seconds):
        return None
    minutes, second = divmod(round(abs(seconds)), 60)
    return f"{'-' * bool(seconds < 0)}{minutes // 60:02}:{minutes % 60:02}:{second:02}"

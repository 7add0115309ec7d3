"""Columns that must not predict: identifiers, row numbers, free text, dates and constants."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from suture.base.arrays import Vector
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.tables.cell_parsers.dates import looks_like_time
from suture.tables.column_inference import vocabulary
from suture.tables.column_inference.decisions import ColumnDecision, Role
from suture.tables.matrix.encoding import are_codes, is_identifying_text

EMPTY, CONSTANT, FLAG = "empty", "constant", "one value or blank"
IDENTIFIER, ROW_NUMBER, FREE_TEXT, DATE, TIME = "identifier", "row number", "free text", "date", "time of day"
DAMAGED, DECLARED = "damaged numbers", "declared"

MAY_BE_CODES = "Read as quantities, but may be categories"
_WORDING = {
    EMPTY: ("is empty", "Empty"),
    CONSTANT: ("never varies", "Constant"),
    IDENTIFIER: ("looks like an identifier", "Identifiers"),
    ROW_NUMBER: ("numbers the rows", "Row numbers"),
    FREE_TEXT: ("holds free text", "Free text"),
    DATE: ("holds dates", "Dates"),
    TIME: ("holds times of day", "Times of day"),
}
_MOST_CODES = 30
DAY_COUNTS = (5_000, 60_000)  # From a first day that differs between programs.
_RECENT_DAYS = (36_526, 51_135)  # 2000 to 2039 in a spreadsheet.


def role_of_numbers(name: str, values: Vector, rows: int, in_order: Vector | None) -> tuple[Role, str]:
    """The role of a column, from its sorted different values; and from its cells, if no value repeats."""
    if vocabulary.names_moments(name) and _lie_within(values, DAY_COUNTS):
        return "carried", DATE
    is_whole = bool((values == np.rint(values)).all())
    if (is_whole or vocabulary.names_patients(name)) and _is_named_identifier(name, len(values), rows):
        return "identifier", IDENTIFIER
    if vocabulary.is_quantity(name) or rows < 2 or values[0] < 0:
        return "predictor", ""
    if len(values) >= 30 and _lie_within(values, _RECENT_DAYS):
        return "carried", DATE  # Hardly a measurement keeps to so narrow a band.
    if not is_whole:
        return "predictor", ""
    if in_order is not None:
        steps = np.diff(in_order[~np.isnan(in_order)])
        if (steps == 1).all() and rows >= (3 if name.startswith("column_") and values[0] <= 1 else 10):
            return "identifier", ROW_NUMBER
        if rows >= 20 and ((steps > 0).all() or _chance_ties(values) > 7):
            return "identifier", IDENTIFIER
    return ("identifier", IDENTIFIER) if _are_long_codes(values, rows) else ("predictor", "")


def role_of_words(name: str, some: Sequence[str], distinct: int, rows: int) -> tuple[Role, str]:
    """The role of a column, from some of its different words and the number of cells that hold one."""
    if sum(map(looks_like_time, some)) > 0.8 * len(some) and distinct > min(12, rows / 2):
        return "carried", TIME
    if _is_named_identifier(name, distinct, rows):
        return "identifier", IDENTIFIER
    is_prose = distinct > rows / 2 > 2 and np.mean([len(level.split()) for level in some]) > 4
    if not is_prose and not is_identifying_text(some, distinct, rows, declared=False):
        return "predictor", ""
    return ("identifier", IDENTIFIER) if are_codes(some) else ("carried", FREE_TEXT)


def if_unvarying(column: ColumnDecision, cells: pd.Series) -> ColumnDecision:
    """Set aside a predictor that has no value, or the same one in all rows."""
    if column.role != "predictor" or cells.iloc[:20].nunique() > 1:
        return column
    seen = cells.dropna()
    if len(seen) and (len(cells) < 3 or (seen != seen.iloc[0]).any()):
        return column
    reason = EMPTY if seen.empty else CONSTANT if len(seen) == len(cells) else FLAG
    return column if column.kept else replace(column, role="carried", reason=reason, levels=())


def role_notices(column: ColumnDecision) -> list[Notice]:
    name = column.name
    if column.reason == FLAG:
        blank = Setting("blank", 0 if column.is_numeric else "no", name, "says that a blank is that answer")
        finding = f"'{name}' holds one value or none, so it is not modelled"
        return [Notice(name, finding, True, "One value or none, so not modelled", settings=(blank,))]
    if column.reason not in _WORDING:
        return []
    finding, plural = _WORDING[column.reason]
    can_predict = column.reason in (IDENTIFIER, ROW_NUMBER, DATE)
    keep = (Setting("keep", column=name, effect="makes it a predictor"),) * can_predict
    topic = f"{plural}, not modelled"
    fate = "neither predicts nor is filled" if column.reason == IDENTIFIER else "is not modelled"
    return [Notice(name, f"'{name}' {finding}, so it {fate}", topic=topic, settings=keep)]


def coded_notices(name: str, distinct: int, rows: int) -> list[Notice]:
    """Name a column of a few whole numbers whose name suggests that they have no order."""
    if not 3 <= distinct <= min(_MOST_CODES, rows / 3) or not vocabulary.suggests_categories(name):
        return []
    if re.search(r"\b(age|time|days|years|number|num|count)\b", vocabulary.words(name)):
        return []
    categories = Setting("categories", column=name, effect="reads it as categories, if its numbers are codes")
    finding = f"'{name}' is read as a quantity"
    return [Notice(name, finding, True, MAY_BE_CODES, code=MAY_BE_CODES, settings=(categories,))]


def scattered_notice(name: str) -> Notice:
    numbers = Setting("numbers", column=name, effect="reads it as a quantity")
    finding = f"'{name}' holds a few scattered numbers, which are read as the codes of categories"
    return Notice(name, finding, False, "Scattered numbers are read as categories", settings=(numbers,))


def _is_named_identifier(name: str, distinct: int, rows: int) -> bool:
    """A few values under a name such as site_id are categories, unless the name is a patient's."""
    is_record = vocabulary.names_records(name)
    if vocabulary.is_personal(name) or (is_record and vocabulary.may_name_patients(name)):
        return distinct > 2 or distinct == rows
    return is_record and (distinct > rows / 2 or distinct > max(100, rows / 20))


def _lie_within(values: Vector, span: tuple[int, int]) -> bool:
    return bool(span[0] <= values[0] and values[-1] <= span[1])


def _are_long_codes(values: Vector, rows: int) -> bool:
    """Whether whole numbers are of one length, and longer than a measurement is precise."""
    shortest, longest = np.floor(np.log10(np.maximum(values[[0, -1]], 1))) + 1
    if np.median(values) > 2**53:  # Floats merge such numbers, so their count says nothing.
        return bool(longest <= 38)
    if len(values) <= rows / 20:
        return False
    is_long = shortest >= 8 or (shortest >= 6 and len(values) == rows >= 30)
    return bool(shortest == longest and is_long and (values % 10).any())


def _chance_ties(values: Vector) -> float:
    """How many equal pairs a whole-number measurement with this spread would show."""
    middle = values[len(values) // 4 : 3 * len(values) // 4]
    return len(middle) ** 2 / (middle[-1] - middle[0] + 1)

"""Cells to typed columns, as the decisions say."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Mask, Vector
from suture.tables.cells import TEXT, Cells
from suture.tables.decisions import ColumnDecision
from suture.tables.encoding import LARGEST_VALUE
from suture.tables.values.dates import parse_date, shown_orders
from suture.tables.values.gaps import is_gap, is_no_measurement
from suture.tables.values.levels import as_bit, fold, speller
from suture.tables.values.numbers import Number, parse_number

EPOCH = np.datetime64("1970-01-01", "us")
DAY = np.timedelta64(1, "D")
MILLION = 1e6
_MODELLED_LEVELS = 20


@dataclass(frozen=True)
class Converted:
    """A typed column, and the rows in which something notable happened, under the name of what did."""

    values: np.ndarray | pd.Series
    marked: dict[str, Mask]


def convert(cells: Cells, column: ColumnDecision) -> Converted:
    if column.is_numeric:
        numbers = read_numbers(cells, column)
        return Converted(_typed(np.asarray(numbers.values), column), numbers.marked)
    return _dates(cells, column) if column.kind == "date" else _words(cells, column)


def read_numbers(cells: Cells, column: ColumnDecision) -> Converted:
    """A column as floats, with NaN for gaps, missing codes and unreadable cells."""
    plain = cells.plain_numbers
    if plain is None or (column.decimal == "," and cells.is_text):
        values, marked = _typed_numbers(cells, column)
    else:
        values, marked = plain, {}
    beyond = np.abs(values) > LARGEST_VALUE
    coded = _is_code(values, cells, column)
    gaps = beyond | coded
    marked |= {"unreadable": marked.get("unreadable", False) | beyond, "code": coded}
    if column.blank and (answer := _number(column.blank, column)):
        values = np.where(
            cells.distinct.spread([not text for text in cells.distinct.texts]), answer.value, values
        )
    return Converted(np.where(gaps, np.nan, values) if gaps.any() else values, marked)


def read_words(cells: Cells, column: ColumnDecision) -> list[str | None]:
    """Each distinct cell as its label or its own text, or None for a gap."""
    labels = (cells.labels or dict(column.labels)) if column.kind == "category" else {}
    is_missing = _missing_test(cells, column)
    answers = {*column.not_missing, *filter(is_gap, column.levels)}

    def word(text: str) -> str | None:
        if not text:
            return column.blank or None
        if text not in answers and is_missing(text):
            return None
        return labels.get(text) or labels.get(fold(text), text) if labels else text

    return [word(text) for text in cells.distinct.texts]


def _missing_test(cells: Cells, column: ColumnDecision) -> Callable[[str], bool]:
    codes = {fold(code) for code in (*column.missing, *cells.missing)}
    ranges = (*column.missing_ranges, *cells.missing_ranges)

    def is_missing(text: str) -> bool:
        if is_gap(text) and text not in cells.labels:
            return True
        number = parse_number(text, ".") if ranges else None
        in_range = number is not None and any(low <= number.value <= high for low, high in ranges)
        return in_range or (bool(codes) and fold(text) in codes)

    return is_missing


def _number(text: str, column: ColumnDecision) -> Number | None:
    number = parse_number(text, column.decimal or ".")
    if number is None or (column.damaged and number.grouped and abs(number.value) >= MILLION):
        return None
    return number if number.unit in ("", "%", column.unit) else None


def _typed_numbers(cells: Cells, column: ColumnDecision) -> tuple[Vector, dict[str, Mask]]:
    distinct = cells.distinct
    excused = {fold(code) for code in column.missing}
    numbers = [_number(text, column) for text in distinct.texts]
    unread = [at for at, number in enumerate(numbers) if number is None]
    if all(as_bit(text) is not None or is_no_measurement(text) for text in distinct.texts):
        for at in unread:  # A later file may spell out a column of ones and zeros.
            bit = as_bit(distinct.texts[at])
            numbers[at] = None if bit is None else Number(bit)
    unreadable = np.zeros(len(numbers), dtype=bool)
    for at in unread:
        text = distinct.texts[at]
        unreadable[at] = numbers[at] is None and not is_no_measurement(text) and fold(text) not in excused
    fields = dict(zip(Number._fields, zip(*(n or Number(np.nan) for n in numbers), strict=True), strict=True))
    values = distinct.spread(fields.pop("value"), float)
    marked = {name: distinct.spread(list(map(bool, flags)), bool) for name, flags in fields.items()}
    marked["unreadable"] = distinct.spread(unreadable)
    if not cells.is_text:  # A number that a spreadsheet stores has no decimal mark to doubt.
        stored = (
            cells.stored.map(lambda cell: isinstance(cell, float)).to_numpy(dtype=bool) & marked["ambiguous"]
        )
        values[stored] = cells.stored[stored].to_numpy(dtype=float)
        marked["ambiguous"] &= ~stored
        marked["grouped"] &= ~stored
    return values, marked


def _is_code(values: Vector, cells: Cells, column: ColumnDecision) -> Mask:
    def among(codes: tuple[str, ...]) -> Mask:
        numbers = (parse_number(code, ".") for code in codes)
        return np.isin(values, [number.value for number in numbers if number])

    coded = among((*column.missing, *cells.missing))
    for low, high in (*column.missing_ranges, *cells.missing_ranges):
        coded |= (low <= values) & (values <= high)
    return coded & ~among(column.not_missing) if column.not_missing else coded


def _typed(values: Vector, column: ColumnDecision) -> pd.Series:
    """Whole numbers as integers, unless this file has decimals in the column."""
    if column.kind == "whole":
        gaps = np.isnan(values)
        known = np.where(gaps, 0, values)
        if (known == np.rint(known)).all() and np.abs(known).max(initial=0) <= 2**53:
            return pd.Series(pd.arrays.IntegerArray(known.astype(np.int64), gaps))
    return pd.Series(values, copy=True)


def _words(cells: Cells, column: ColumnDecision) -> Converted:
    distinct = cells.distinct
    words = spelled = read_words(cells, column)
    if column.levels:
        respell = speller(column.levels)
        spelled = [word and respell(word) for word in words]
    values = pd.Series(pd.array(spelled, dtype=TEXT).take(distinct.positions))
    # Text with many levels would be taken for free text by the estimators.
    if column.role == "predictor" and (len(column.levels) > _MODELLED_LEVELS or column.kept):
        values = values.astype("category")
    coded = [word is None and not is_gap(text) for word, text in zip(words, distinct.texts, strict=True)]
    respelled = [word != level for word, level in zip(words, spelled, strict=True)]
    return Converted(
        values, {"code": distinct.spread(coded, bool), "respelled": distinct.spread(respelled, bool)}
    )


def needs_dates(column: ColumnDecision) -> bool:
    """Dates that are only carried through stay text if some cannot be read, so that none is lost."""
    return column.role == "predictor" or column.kept


def _dates(cells: Cells, column: ColumnDecision) -> Converted:
    marked: dict[str, Mask] = {}
    if cells.stored.dtype.kind == "M":
        moments = cells.stored.dt.tz_localize(None).to_numpy(dtype="datetime64[us]")
    else:
        distinct = cells.distinct
        is_missing = _missing_test(cells, column)
        texts = ["" if is_no_measurement(text) or is_missing(text) else text for text in distinct.texts]
        found = np.array([parse_date(text, column.date_order) for text in texts], dtype="datetime64[us]")
        unread = [bool(text) and failed for text, failed in zip(texts, np.isnat(found), strict=True)]
        undecided = [
            failed and bool(shown_orders([text])) for text, failed in zip(texts, unread, strict=True)
        ]
        mark, failed = (
            ("undecided", undecided) if not column.date_order and any(undecided) else ("unreadable", unread)
        )
        moments, marked = distinct.spread(found), {mark: distinct.spread(failed, bool)}
        if any(failed) and not needs_dates(column):
            words = pd.array([text or None for text in texts], dtype=TEXT).take(distinct.positions)
            return Converted(pd.Series(words), marked)
    return Converted(pd.Series((moments - EPOCH) / DAY if column.role == "predictor" else moments), marked)

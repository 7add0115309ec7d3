"""Cells to typed columns, as the decisions say."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from suture.base.arrays import Indices, Mask, Vector
from suture.tables.cells import TEXT, Cells
from suture.tables.decisions import ColumnDecision
from suture.tables.distinct import Distinct
from suture.tables.encoding import LARGEST_VALUE
from suture.tables.values.dates import parse_date, shown_orders
from suture.tables.values.gaps import is_gap, is_no_measurement
from suture.tables.values.levels import as_bit, fold, speller
from suture.tables.values.numbers import Number, parse_number

EPOCH = np.datetime64("1970-01-01", "us")
MILLION = 1e6
_MODELLED_LEVELS = 20


@dataclass(frozen=True)
class Converted:
    """A typed column. ``marked`` has the rows where something notable happened, under the name of what did.

    The names are "gap" (a word or sign for one), "code", "unreadable", "undecided" (a date), "respelled",
    and the flags of ``Number``. A name without rows is absent.
    """

    values: pd.Series
    marked: dict[str, Mask]


@dataclass(frozen=True)
class Numbers:
    """A column's numbers and marks for each of its ``distinct`` entries; without those, for each row."""

    values: Vector
    distinct: Distinct | None = None
    marked: dict[str, Mask] = field(default_factory=dict)

    def by_row(self, results: np.ndarray) -> np.ndarray:
        return results if self.distinct is None else self.distinct.spread(results)

    @property
    def bounds(self) -> Mask | np.bool_:
        """The limits, such as >999, which are results and never missing codes."""
        return self.marked.get("bound", np.False_)

    def tally(self, without: Mask | np.bool_ = np.False_) -> tuple[Vector, Indices]:
        """The different values in order, and how often each occurs."""
        present = ~np.isnan(self.values) & ~without
        if self.distinct is None:
            return np.unique(self.values[present], return_counts=True)
        values, positions = np.unique(self.values[present], return_inverse=True)
        return values, np.bincount(positions, self.distinct.counts[present]).astype(np.int64)


def convert(cells: Cells, column: ColumnDecision) -> Converted:
    if column.is_numeric:
        numbers = read_numbers(cells, column)
        return Converted(_typed(numbers, column), _in_rows(numbers.marked, numbers.by_row))
    return _dates(cells, column) if column.kind == "date" else _words(cells, column)


def read_numbers(cells: Cells, column: ColumnDecision) -> Numbers:
    """A column as floats, with NaN for gaps, missing codes and unreadable cells."""
    is_simple = not column.blank and (column.decimal != "," or cells.is_numeric)
    if is_simple and (direct := cells.direct_numbers) is not None:
        values, marked = direct, {}
        if cells.is_text and np.isnan(values).sum() > cells.texts.null_count:
            marked["gap"] = np.isnan(values) & cells.stored.notna().to_numpy()
        numbers = Numbers(values, None, marked)
    else:
        numbers = _typed_numbers(cells, column)
    values, marked = numbers.values, numbers.marked
    beyond = (values > LARGEST_VALUE) | (values < -LARGEST_VALUE)
    coded = _is_code(values, cells, column) & ~numbers.bounds
    if not (gaps := beyond | coded).any():
        return numbers
    marked = marked | {"unreadable": marked.get("unreadable", np.False_) | beyond, "code": coded}
    return Numbers(np.where(gaps, np.nan, values), numbers.distinct, marked)


def read_words(cells: Cells, column: ColumnDecision) -> pa.Array:
    """Each distinct entry as its label or its own text, or null for a gap."""
    labels = (cells.labels or dict(column.labels)) if column.kind == "category" else {}
    answers = {*column.not_missing, *filter(is_gap, column.levels)}
    codes = (*column.missing, *column.missing_ranges, *cells.missing, *cells.missing_ranges)
    if not (labels or answers or codes or column.blank):
        return pc.if_else(pa.array(cells.distinct.gaps), None, cells.distinct.array)
    is_missing = _missing_test(cells, column)

    def word(text: str) -> str | None:
        if not text:
            return column.blank or None
        if text not in answers and is_missing(text):
            return None
        return labels.get(text) or labels.get(fold(text), text) if labels else text

    return pa.array([word(text) for text in cells.distinct.texts], pa.string())


def needs_dates(column: ColumnDecision) -> bool:
    """Dates that are only carried through stay text if some cannot be read, so that none is lost."""
    return column.role == "predictor" or column.kept


def _in_rows(marked: dict[str, Mask], by_row: Callable[[Mask], Mask]) -> dict[str, Mask]:
    return {name: by_row(mask) for name, mask in marked.items() if mask.any()}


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


def _typed_numbers(cells: Cells, column: ColumnDecision) -> Numbers:
    """Plain entries are read together, and the others one by one."""
    distinct = cells.distinct
    values = distinct.plain_numbers(column.decimal or ".").copy()
    others = np.flatnonzero(np.isnan(values))
    excused = {fold(code) for code in column.missing}
    marked: dict[str, Mask] = {}
    for at, text in zip(others.tolist(), distinct.array.take(others).to_pylist(), strict=True):
        text = text or column.blank
        number = Number(float(text)) if text in cells.stored_numbers else _number(text, column)
        if number is None and column.is_binary and (bit := as_bit(text)) is not None:
            number = Number(bit)
        if number is not None and not (number.bound and fold(text) in excused):
            values[at] = number.value
            marks = [name for name, flag in zip(Number._fields[1:], number[1:], strict=True) if flag]
        else:
            marks = ["gap" if is_no_measurement(text) else "code" if fold(text) in excused else "unreadable"]
        for name in marks if text else ():
            if name not in marked:
                marked[name] = np.zeros(len(values), dtype=bool)
            marked[name][at] = True
    return Numbers(values, distinct, marked)


def _is_code(values: Vector, cells: Cells, column: ColumnDecision) -> Mask:
    def among(codes: tuple[str, ...]) -> Mask:
        numbers = (parse_number(code, ".") for code in codes)
        return np.isin(values, [number.value for number in numbers if number and not number.bound])

    coded = among((*column.missing, *cells.missing))
    for low, high in (*column.missing_ranges, *cells.missing_ranges):
        coded |= (low <= values) & (values <= high)
    return coded & ~among(column.not_missing) if column.not_missing else coded


def _typed(numbers: Numbers, column: ColumnDecision) -> pd.Series:
    """Whole numbers as integers, unless this file has decimals in the column."""
    if column.kind == "whole":
        gaps = np.isnan(numbers.values)
        known = np.where(gaps, 0, numbers.values)
        if (known == np.rint(known)).all() and np.abs(known).max(initial=0) <= 2**53:
            whole = pd.arrays.IntegerArray(numbers.by_row(known.astype(np.int64)), numbers.by_row(gaps))
            return pd.Series(whole, copy=False)
    return pd.Series(numbers.by_row(numbers.values), copy=numbers.distinct is None)


def _text_column(entries: pa.Array, distinct: Distinct) -> pd.Series:
    return pd.Series(
        pd.array(pc.take(entries.cast(pa.large_string()), distinct.positions, boundscheck=False), dtype=TEXT),
        copy=False,
    )


def _words(cells: Cells, column: ColumnDecision) -> Converted:
    distinct, words = cells.distinct, read_words(cells, column)
    lost = pc.and_(words.is_null(), pc.not_equal(distinct.array, "")).to_numpy(zero_copy_only=False)
    marked = {"gap": lost & distinct.gaps, "code": lost & ~distinct.gaps}
    if column.levels:
        respell, typed = speller(column.levels), words.to_pylist()
        levels = [word and respell(word) for word in typed]
        marked["respelled"] = np.array([word != level for word, level in zip(typed, levels, strict=True)])
        words = pa.array(levels, pa.string())
    values = _text_column(words, distinct)
    # Text with many levels would be taken for free text by the estimators.
    if column.role == "predictor" and (len(column.levels) > _MODELLED_LEVELS or column.kept):
        values = values.astype("category")
    return Converted(values, _in_rows(marked, distinct.spread))


def _dates(cells: Cells, column: ColumnDecision) -> Converted:
    marked: dict[str, Mask] = {}
    if cells.stored.dtype.kind == "M":
        moments = cells.stored.dt.tz_localize(None).to_numpy(dtype="datetime64[us]")
    else:
        words = read_words(cells, column)
        found, marked = _parse_dates(words, column.date_order)
        marked = _in_rows(marked, cells.distinct.spread)
        if marked and not needs_dates(column):
            return Converted(_text_column(words, cells.distinct), marked)
        moments = cells.distinct.spread(found)
    days = (moments - EPOCH) / np.timedelta64(1, "D")
    return Converted(pd.Series(days if column.role == "predictor" else moments), marked)


def _parse_dates(words: pa.Array, order: str) -> tuple[np.ndarray, dict[str, Mask]]:
    with suppress(pa.ArrowInvalid):  # ISO dates are read together.
        return words.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False), {}
    texts = ["" if text is None or is_no_measurement(text) else text for text in words.to_pylist()]
    found = pa.array([parse_date(text, order) for text in texts], pa.timestamp("us"))
    unread = found.is_null().to_numpy(zero_copy_only=False) & np.array(list(map(bool, texts)), dtype=bool)
    undecided = np.zeros_like(unread)
    if not order:
        undecided[unread] = [bool(shown_orders([texts[at]])) for at in np.flatnonzero(unread)]
    return found.to_numpy(zero_copy_only=False), {"undecided": undecided, "unreadable": unread & ~undecided}

"""Cells to numbers."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.tables.cell_parsers.gaps import is_no_measurement
from suture.tables.cell_parsers.levels import as_bit, fold
from suture.tables.cell_parsers.numbers import SAS_ZERO, Number, parse_number
from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.matrix.encoding import LARGEST_VALUE
from suture.tables.sheets.cells import Cells
from suture.tables.sheets.distinct import Distinct
from suture.tables.typed_columns.marks import Converted, in_rows
from suture.tables.typed_columns.recoding import in_one_unit

MILLION = 1e6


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


def convert_numbers(cells: Cells, column: ColumnDecision) -> Converted:
    numbers = read_numbers(cells, column)
    return Converted(_typed(numbers, column), in_rows(numbers.marked, numbers.by_row))


def read_numbers(cells: Cells, column: ColumnDecision) -> Numbers:
    """A column as floats, with NaN for gaps, missing codes and unreadable cells."""
    is_simple = not column.blank and (column.decimal != "," or cells.is_numeric)
    if is_simple and (direct := cells.direct_numbers) is not None:
        values, marked = direct, {}
        if cells.is_text and np.isnan(values).sum() > cells.texts.null_count:
            marked["gap"] = np.isnan(values) & cells.stored.notna().to_numpy()
        numbers = Numbers(values, None, marked)
    else:
        numbers = _parsed_numbers(cells, column)
    values, marked = numbers.values, numbers.marked
    if (is_zero := (values > SAS_ZERO[0]) & (values < SAS_ZERO[1])).any():
        values = np.where(is_zero, 0.0, values)
    beyond = (values > LARGEST_VALUE) | (values < -LARGEST_VALUE)
    coded = _is_code(values, cells, column) & ~numbers.bounds
    if (gaps := beyond | coded).any():
        marked = marked | {"unreadable": marked.get("unreadable", np.False_) | beyond, "code": coded}
        values = np.where(gaps, np.nan, values)
    if column.convert:
        values, changed = in_one_unit(values, column.name, column.convert)
        marked = marked | {"converted": changed}
    if column.limits:
        marked = marked | {"outside": (values < column.limits[0]) | (values > column.limits[1])}
        values = np.where(marked["outside"], np.nan, values)
    return Numbers(values, numbers.distinct, marked)


def _parsed_numbers(cells: Cells, column: ColumnDecision) -> Numbers:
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


def _number(text: str, column: ColumnDecision) -> Number | None:
    number = parse_number(text, column.decimal or ".")
    if number is None or (column.damaged and number.grouped and abs(number.value) >= MILLION):
        return None
    return number if number.unit in ("", "%", column.unit) else None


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

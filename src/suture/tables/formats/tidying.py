"""What stands among a table's rows without being data: blanks, repeated headers, footnotes and totals."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from suture.base.arrays import Indices, Mask, Vector
from suture.tables.cells import Cells, Sheet
from suture.tables.decisions import Notice
from suture.tables.distinct import as_text
from suture.tables.formats.rows import (
    HEAD_ROWS,
    MOST_NOTES,
    SUBTOTAL,
    Row,
    column_of,
    filled,
    fitting_words,
    is_total,
    is_value,
    may_be_note,
    value_columns,
)
from suture.tables.values.gaps import is_no_measurement

_ENOUGH_TO_SUM = 6
_ALSO_NAMES = ("Min", "Max", "Suma")  # Alone and below words, each is taken for a patient.


def tidy(sheet: Sheet, *, is_end: bool = True, earlier: Iterable[Sheet] = ()) -> Sheet:
    """Leave out blank rows, repeated headers and, at the end of a file, footnotes and totals.

    The ``earlier`` sheets of a streamed file are read only if the last row may be their sum.
    """
    blank = _rows_equal_to(sheet, [""] * len(sheet.columns))
    above_the_last = np.logical_or.accumulate(~blank[::-1])[::-1]
    found = {"Blank rows": blank & above_the_last}
    if sheet.has_header and len(sheet.columns) > 1:
        headings = [as_text(cells.heading) for cells in sheet.columns]
        found["Repeated headers"] = _rows_equal_to(sheet, headings) & ~blank
    if len(sheet.columns) > 1:
        notes = _subtotals(sheet)
        if is_end:
            notes |= _footnotes(sheet, blank | notes)
            notes |= _sums(sheet, blank | notes, earlier)
        found["Notes or totals"] = notes
    for what, rows in found.items():
        if rows.any():
            sheet = sheet.noting(Notice("", f"{what} are left out: {sheet.locate_all(rows)}."))
    dropped = np.any([blank, *found.values()], axis=0)
    return sheet.take(~dropped) if dropped.any() else sheet


def without_spacers(sheet: Sheet) -> Sheet:
    """Leave out columns that have neither a name nor a value."""
    if not sheet.has_header:
        return sheet
    used = [
        cells for cells in sheet.columns if as_text(cells.heading) or not cells.distinct.matching("").all()
    ]
    return replace(sheet, columns=tuple(used))


def _rows_equal_to(sheet: Sheet, texts: Row) -> Mask:
    equal = np.ones(len(sheet.places), dtype=bool)
    for cells, text in zip(sheet.columns, texts, strict=True):
        if not equal.any():
            break
        if cells.is_text and cells.direct_numbers is not None and equal.all():
            equal &= np.isnan(cells.direct_numbers)  # This spares hashing each number.
        distinct = (cells if equal.all() else cells.take(equal)).distinct
        equal[equal] = distinct.spread(pc.equal(distinct.array, text).to_numpy(zero_copy_only=False))
    return equal


def _rows_at(sheet: Sheet, rows: Indices) -> list[Row]:
    if not len(rows):
        return []
    spans = (cells.stored.array[rows[0] : rows[-1] + 1].take(rows - rows[0]) for cells in sheet.columns)
    return [list(map(as_text, row)) for row in zip(*(span.tolist() for span in spans), strict=True)]


def _subtotals(sheet: Sheet) -> Mask:
    """Rows marked "Total" among the identifiers or numbers of the first column.

    Among words it is a level, as it is among fewer different entries than it would have to sum up.
    """
    first, totals = sheet.columns[0], np.zeros(len(sheet.places), dtype=bool)
    if first.direct_numbers is not None or not (marked := first.distinct.matching(f"(?i){SUBTOTAL}")).any():
        return totals
    rows, others = np.flatnonzero(first.distinct.spread(marked)), (~marked & ~first.distinct.gaps).sum()
    if first.distinct.matching(r".*\d.*").sum() > 0.9 * others and len(rows) <= others + 1:
        totals[rows] = list(map(is_total, _rows_at(sheet, rows)))
    return totals


def _sums(sheet: Sheet, skipped: Mask, earlier: Iterable[Sheet]) -> Mask:
    """The last row, under any label or none, if each of its numbers is the sum of those above."""
    total, used = np.zeros_like(skipped), np.flatnonzero(~skipped)
    if len(used) < _ENOUGH_TO_SUM:
        return total

    def stands_out(at: int) -> bool:
        numbers = _numbers(sheet.columns[at])[used]
        return bool(numbers[-1] > 2 * numbers[:-1].max())

    last = _rows_at(sheet, used[-1:])[0]
    summed = [at for at, text in enumerate(last) if is_value(text)]
    is_bare = filled(last[1:]) == len(summed) > bool(last[0]) and not any(map(str.isdigit, last[0]))
    if is_bare and all(map(stands_out, summed)):
        parts = chain(earlier, [sheet.take(used[:-1])])
        sums = np.sum([[_numbers(part.columns[at]).sum() for at in summed] for part in parts], axis=0)
        total[used[-1]] = np.allclose([_numbers(sheet.columns[at])[used[-1]] for at in summed], sums, 1e-3, 0)
    return total


def _numbers(cells: Cells) -> Vector:
    """Each row's number, with either decimal mark; 0 for any other cell."""
    point, comma = (cells.distinct.plain_numbers(mark) for mark in ".,")
    return np.nan_to_num(cells.distinct.spread(np.fmax(point, comma)))


def _footnotes(sheet: Sheet, skipped: Mask) -> Mask:
    """The last rows, if they are totals or remarks. A patient with little recorded is neither."""
    notes, used = np.zeros_like(skipped), np.flatnonzero(~skipped)[-HEAD_ROWS:]
    if not any(map(may_be_note, _rows_at(sheet, used[-1:]))):
        return notes
    rows = _rows_at(sheet, used)
    end = len(rows)
    while end > max(1, len(rows) - MOST_NOTES) and may_be_note(rows[end - 1]):
        end -= 1
    body, numeric = rows[:end], value_columns(rows[:end])
    unlike = [at for at in range(end, len(rows)) if not fitting_words(rows[at], body[::-1])]
    if len(unlike) == 1 and rows[unlike[0]][0] in _ALSO_NAMES and 0 not in numeric:
        return notes
    if any(is_total(rows[at]) or _is_out_of_place(rows[at], body, numeric) for at in unlike):
        notes[used[unlike]] = True
    return notes


def _is_out_of_place(row: Row, body: Sequence[Row], numeric: Collection[int]) -> bool:
    """Whether a row has words among numbers, a phrase among single words, or a rule such as ===."""
    for at, cell in enumerate(row):
        if is_no_measurement(cell):
            continue
        others = column_of(body, at)
        extra_words = len(cell.split()) - max((len(other.split()) for other in others), default=1)
        is_phrase = extra_words > (0 if at == 0 and len(others) > 2 else 1)
        if at in numeric or is_phrase or re.fullmatch(r"[`=~#]{3,}", cell):
            return True
    return False

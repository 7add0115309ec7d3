"""What stands among a table's rows without being data: blanks, repeated headers, footnotes and totals."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from suture.base.arrays import Indices, Mask
from suture.tables.cells import Sheet
from suture.tables.decisions import Notice
from suture.tables.distinct import as_text
from suture.tables.formats.rows import (
    HEAD_ROWS,
    MOST_NOTES,
    Row,
    column_of,
    fitting_words,
    is_total,
    may_be_note,
    value_columns,
)
from suture.tables.values.gaps import is_no_measurement


def tidy(sheet: Sheet, *, is_end: bool = True) -> Sheet:
    """Leave out blank rows, repeated headers and, at the end of a file, footnotes and totals."""
    blank = _rows_equal_to(sheet, [""] * len(sheet.columns))
    found = {
        "Blank rows": blank & np.logical_or.accumulate(~blank[::-1])[::-1]
    }  # Those at the end go unsaid.
    if sheet.has_header and len(sheet.columns) > 1:
        headings = [as_text(cells.heading) for cells in sheet.columns]
        found["Repeated headers"] = _rows_equal_to(sheet, headings) & ~blank
    if is_end and len(sheet.columns) > 1:
        found["Notes or totals"] = _footnotes(sheet, blank)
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


def _footnotes(sheet: Sheet, blank: Mask) -> Mask:
    """The last rows, if they are totals or remarks. A patient with little recorded is neither."""
    notes, used = np.zeros_like(blank), np.flatnonzero(~blank)[-HEAD_ROWS:]
    if not any(map(may_be_note, _rows_at(sheet, used[-1:]))):
        return notes
    rows = _rows_at(sheet, used)
    end = len(rows)
    while end > max(1, len(rows) - MOST_NOTES) and may_be_note(rows[end - 1]):
        end -= 1
    body, numeric = rows[:end], value_columns(rows[:end])
    unlike = [at for at in range(end, len(rows)) if not fitting_words(rows[at], body[::-1])]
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

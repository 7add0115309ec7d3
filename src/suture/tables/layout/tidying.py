"""What stands among a table's rows without being data: blanks, repeated headers, footnotes and totals."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from suture.base.arrays import Mask
from suture.base.notices import Notice
from suture.tables.layout.footnotes import find_footnotes
from suture.tables.layout.header import Header
from suture.tables.layout.rows import Row
from suture.tables.layout.summaries import Summaries
from suture.tables.sheets.cells import Sheet
from suture.tables.sheets.distinct import as_text


def tidy(sheet: Sheet, header: Header, summaries: Summaries | None = None, *, is_end: bool = True) -> Sheet:
    """Leave out blank rows, repeated headers, summaries and, at the end of a file, footnotes.

    The sheets of a streamed file share their ``summaries``.
    """
    blank = _rows_equal_to(sheet, [""] * len(sheet.columns))
    above_the_last = np.logical_or.accumulate(~blank[::-1])[::-1]
    found = {"Blank rows": blank & above_the_last}
    if len(sheet.columns) > 1:
        repeated = np.zeros_like(blank)
        for row in header.rows:
            repeated |= _rows_equal_to(sheet, [*row, *[""] * len(sheet.columns)][: len(sheet.columns)])
        notes = find_footnotes(sheet, blank | repeated) if is_end else np.zeros_like(blank)
        notes |= (summaries or Summaries()).find(sheet, blank | repeated | notes, is_end)
        if is_end and notes.any():  # Some stand above the totals.
            notes |= find_footnotes(sheet, blank | repeated | notes)
        found |= {"Repeated headers": repeated & ~blank, "Notes or totals": notes}
    for what, rows in found.items():
        if rows.any():
            sheet = sheet.noting(Notice("", f"{what} are left out", rows=sheet.locate_all(rows)))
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

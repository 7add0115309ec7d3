"""Remarks below a table. A last patient with only a name or a number is none."""

import re
from collections.abc import Sequence

import numpy as np

from suture.base.arrays import Mask
from suture.tables.cell_parsers.gaps import is_no_measurement
from suture.tables.layout.rows import (
    HEAD_ROWS,
    MOST_NOTES,
    Row,
    column_of,
    fitting_words,
    is_value,
    may_be_note,
    rows_at,
)
from suture.tables.sheets.cells import Sheet

_SIGNS = re.compile(r"^[*†‡§¶#©※¹²³]|^\(?\w\) |[:：=。]|^[`~]{3}")
_USUAL = 0.8


def find_footnotes(sheet: Sheet, skipped: Mask) -> Mask:
    """The remarks among the last rows, and the few words that stand beside one."""
    notes, used = np.zeros_like(skipped), np.flatnonzero(~skipped)[-HEAD_ROWS:]
    if not any(map(may_be_note, rows_at(sheet, used[-1:]))):
        return notes
    rows = rows_at(sheet, used)
    end = len(rows)
    while end > max(1, len(rows) - MOST_NOTES) and may_be_note(rows[end - 1]):
        end -= 1
    body = rows[:end]
    unlike = [at for at in range(end, len(rows)) if not fitting_words(rows[at], body[::-1])]
    is_apart = np.diff(sheet.places[used], prepend=0) > 1
    remarks = [at for at in unlike if _is_remark(rows[at], body, is_apart[at])]
    if remarks:
        start = remarks[0]
        while start - 1 in unlike and _starts_remark(rows[start - 1], rows[start], body):
            start -= 1
        notes[used[[at for at in unlike if at >= start]]] = True
    return notes


def _starts_remark(row: Row, following: Row, body: Sequence[Row]) -> bool:
    """Whether the words above a remark are part of it: they go on in a later column, or name nobody."""
    (at, cell), (next_at, next_cell) = _first_cell(row), _first_cell(following)
    others = column_of(body, at)
    is_a_name = at == 0 or len(set(others)) > 0.8 * len(others) > 0
    return not _has_digit(cell) and (not is_a_name or (next_at > at and next_cell.islower()))


def _first_cell(row: Row) -> tuple[int, str]:
    return next(((at, cell) for at, cell in enumerate(row) if not is_no_measurement(cell)), (0, ""))


def _is_remark(row: Row, body: Sequence[Row], is_apart: bool) -> bool:
    """Whether a row's first cell could not be one of its column's names, keys or answers."""
    at, cell = _first_cell(row)
    others, words = column_of(body, at), cell.split()
    if not words:
        return False
    if _SIGNS.search(cell) and not any(map(_SIGNS.search, others)):
        return True
    extra_words = len(words) - max((len(other.split()) for other in others), default=1)
    if others and sum(map(_has_digit, others)) >= _USUAL * len(others):
        is_keyed = at == 0 or sum(map(is_value, others)) >= _USUAL * len(others)
        return extra_words > _has_digit(words[-1]) * (len(cell) < 8) or (is_keyed and not _has_digit(cell))
    # Among names, a longer one is still a name. A sentence shows by its lower case, digits or length.
    is_sentence = words[-1].islower() and not any(other.split()[-1].islower() for other in others)
    is_dated = _has_digit(cell) and not any(map(_has_digit, others))
    is_long = extra_words > 4 - 2 * is_apart or len(cell) > max([40, *(2 * len(other) for other in others)])
    return is_long or (len(words) > 1 and is_dated) or (len(words) > 2 - is_apart and is_sentence)


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))

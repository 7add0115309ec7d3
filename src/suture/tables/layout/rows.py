"""What a row of a file looks like: names, a patient or a remark."""

import re
from collections.abc import Sequence
from functools import lru_cache

from suture.base.arrays import Indices
from suture.tables.cell_parsers.dates import looks_like_date, looks_like_time
from suture.tables.cell_parsers.gaps import is_gap, is_no_measurement
from suture.tables.cell_parsers.numbers import parse_number
from suture.tables.sheets.cells import Sheet
from suture.tables.sheets.distinct import as_text

Row = list[str]
HEAD_ROWS = 100
MOST_NOTES = 20
_JUDGED_ROWS = 20


def filled(row: Row) -> int:
    return sum(map(bool, row))


@lru_cache(maxsize=4_096)  # The first rows are judged several times.
def is_value(text: str) -> bool:
    """Whether a cell is a number, a date or a time, rather than a word."""
    if not any(map(str.isdigit, text)):
        return False
    number = parse_number(text, ".") or parse_number(text, ",")
    is_number = number is not None and len(number.unit) < 2 and not number.remark
    return is_number or looks_like_date(text) or looks_like_time(text)


def is_words(row: Row) -> bool:
    return not any(is_value(cell) or (is_gap(cell) and cell.lower() != "na") for cell in row if cell)


def may_be_note(row: Row) -> bool:
    """Whether a row holds only a few words, or a caption and its value: "Exported:", 2024-01-31."""
    is_captioned = next(filter(None, row), "").endswith(":")
    return (is_captioned and filled(row) <= 2) or (filled(row) <= min(3, len(row) / 2) and is_words(row))


def rows_at(sheet: Sheet, rows: Indices) -> list[Row]:
    """Some rows, in rising order, as text."""
    if not len(rows):
        return []
    spans = (cells.stored.array[rows[0] : rows[-1] + 1].take(rows - rows[0]) for cells in sheet.columns)
    return [list(map(as_text, row)) for row in zip(*(span.tolist() for span in spans), strict=True)]


def shape(cell: str) -> str:
    """What the keys of one column have in common: P0 for P7 and P112."""
    return re.sub(r"\d+", "0", cell)


def column_of(rows: Sequence[Row], at: int) -> list[str]:
    return [row[at] for row in rows if at < len(row) and not is_no_measurement(row[at])]


def value_columns(rows: Sequence[Row]) -> list[int]:
    columns = (column_of(rows[:_JUDGED_ROWS], at) for at in range(max(map(len, rows), default=0)))
    return [at for at, cells in enumerate(columns) if cells and sum(map(is_value, cells)) > 0.6 * len(cells)]


def fitting_words(row: Row, others: Sequence[Row]) -> int:
    """How many of a row's words are levels of their column, or are shaped like its identifiers."""
    words = ((at, cell) for at, cell in enumerate(row) if not is_gap(cell) and not is_value(cell))
    return sum(
        any(shape(cell) == shape(other[at]) for other in others[:_JUDGED_ROWS] if at < len(other))
        for at, cell in words
    )

"""What a row of a file looks like: names, a patient, a remark or a total."""

import re
from collections.abc import Sequence

from suture.tables.values.dates import looks_like_date, looks_like_time
from suture.tables.values.gaps import is_gap, is_no_measurement
from suture.tables.values.numbers import parse_number

Row = list[str]
HEAD_ROWS = 100
MOST_NOTES = 20
_JUDGED_ROWS = 20
SUBTOTAL = r"(grand |sub-?)?total[se]?\s*:?"
_TOTAL = re.compile(
    rf"{SUBTOTAL}|(sum|summe|somme|suma|gesamt|mean|average|avg|mittelwert|moyenne|media|promedio|median"
    r"|sd|st(d|andard)?\.? ?dev(iation)?|min(imum)?|max(imum)?|count)\s*[.:]?",
    re.IGNORECASE,
)


def filled(row: Row) -> int:
    return sum(map(bool, row))


def is_value(text: str) -> bool:
    """Whether a cell is a number, a date or a time, rather than a word."""
    if not any(map(str.isdigit, text)):
        return False
    number = parse_number(text, ".") or parse_number(text, ",")
    is_number = number is not None and len(number.unit) < 2 and not number.remark
    return is_number or looks_like_date(text) or looks_like_time(text)


def is_words(row: Row) -> bool:
    return not any(is_value(cell) or (is_gap(cell) and cell.lower() != "na") for cell in row if cell)


def is_total(row: Row) -> bool:
    words = [cell for cell in row if not is_gap(cell) and not is_value(cell)]
    return len(words) == 1 and words[0] == next(filter(None, row)) and bool(_TOTAL.fullmatch(words[0]))


def may_be_note(row: Row) -> bool:
    """Whether a row is a total, or holds only a few words."""
    return is_total(row) or (filled(row) <= min(3, len(row) / 2) and is_words(row))


def column_of(rows: Sequence[Row], at: int) -> list[str]:
    return [row[at] for row in rows if at < len(row) and not is_no_measurement(row[at])]


def value_columns(rows: Sequence[Row]) -> list[int]:
    columns = (column_of(rows[:_JUDGED_ROWS], at) for at in range(max(map(len, rows), default=0)))
    return [at for at, cells in enumerate(columns) if cells and sum(map(is_value, cells)) > 0.6 * len(cells)]


def fitting_words(row: Row, others: Sequence[Row]) -> int:
    """How many of a row's words are levels of their column, or are shaped like its identifiers."""

    def shape(cell: str) -> str:
        return re.sub(r"\d+", "0", cell)

    words = ((at, cell) for at, cell in enumerate(row) if not is_gap(cell) and not is_value(cell))
    return sum(
        any(shape(cell) == shape(other[at]) for other in others[:_JUDGED_ROWS] if at < len(other))
        for at, cell in words
    )

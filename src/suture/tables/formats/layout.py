"""Where the table lies among a file's rows: below titles and a header, and above footnotes and totals."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

import numpy as np
import pyarrow.compute as pc

from suture.base.arrays import Indices, Mask
from suture.base.errors import SutureError, listed
from suture.tables.cells import Sheet
from suture.tables.decisions import Notice
from suture.tables.distinct import as_text
from suture.tables.values.dates import looks_like_date, looks_like_time
from suture.tables.values.gaps import is_gap, is_no_measurement
from suture.tables.values.numbers import parse_number

HEAD_ROWS = 100
_MOST_NOTES = 20
_JUDGED_ROWS = 20
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|median|sd|count)\s*:?", re.I)
Row = list[str]


@dataclass(frozen=True)
class Header:
    """The columns' names and their headings as typed, and the position of the first row of data."""

    names: list[str]
    headings: list[str] | None
    start: int
    notices: tuple[Notice, ...] = ()


def find_header(
    head: Sequence[Sequence[object]], places: Sequence[int], line: int | None, known: Collection[str]
) -> Header:
    """Find the header in a file's first rows. ``line`` is the user's choice; ``known`` are likely names."""
    rows = [[as_text(cell) for cell in row] for row in head]
    if not any(map(any, rows)):
        raise SutureError("It has no data rows and no usable values.")
    first = _given_row(rows, places, line) if line and line is not True else _first_row(rows, known)
    titled = any(map(any, rows[:first]))
    below = [row for row in rows[first + 1 :] if any(row)]
    if not (_is_header(rows[first], below, known) if line is None else line):
        width = Counter(map(len, [rows[first], *below])).most_common(1)[0][0]
        text = "The first row looks like data, so the columns are numbered; --header LINE names the header."
        notices = [Notice("", text, True)] * (line is None and "column_1" not in known)
        skipped = [Notice("", f"What stands above row {places[first]} is left out.", True)] * titled
        return Header(distinct_names([""] * width), None, first, (*notices, *skipped))
    typed = [cell if isinstance(cell, str) else as_text(cell) for cell in head[first]]
    headings = _under_groups(typed, rows[first - 1]) if first else typed
    names = distinct_names(headings)
    text = f"The header is row {places[first]}, and what stands above is left out; --header sets another."
    notices = [Notice("", text)] * titled + renamings(headings, names)
    start = first + 1
    if start < len(rows) and _is_second_header(rows[start], below[1:]):
        notices.append(Notice("", f"Row {places[start]} holds units or descriptions, and is left out."))
        start += 1
    return Header(names, headings, start, tuple(notices))


def distinct_names(headings: Sequence[str]) -> list[str]:
    """Trimmed names, with the nameless numbered and the repeated told apart."""
    wanted = [re.sub(r"\s*[\r\n]\s*", " ", as_text(heading)) for heading in headings]
    names: dict[str, None] = {}
    reserved, copies = set(wanted), Counter[str]()
    for position, heading in enumerate(wanted, 1):
        name = stem = heading or f"column_{position}"
        while name in names or (name != heading and name in reserved):
            copies[stem] += 1
            name = f"{stem}_{copies[stem] + 1}"
        names[name] = None
    return list(names)


def name_key(name: str) -> str:
    """What stays of a name in any style: "Systolic BP", "systolic_bp" and "SYSTOLIC.BP" are one."""
    return re.sub(r"(?<!\d)[\s_.-]+(?=\w)|[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


def renamings(headings: Sequence[str], names: Sequence[str]) -> list[Notice]:
    texts = [as_text(heading) for heading in headings]
    counts = Counter(texts)
    new = [name for text, name in zip(texts, names, strict=True) if text and counts[text] > 1]
    return [Notice("", f"Columns that share a name are read as {listed(new)}.", True)] if new else []


def tidy(sheet: Sheet, *, is_end: bool = True) -> Sheet:
    """Leave out blank rows, repeated headers and, at the end of a file, footnotes and spacer columns."""
    blank = _rows_equal_to(sheet, [""] * len(sheet.columns))
    dropped = blank.copy()
    if sheet.has_header and len(sheet.columns) > 1:
        repeats = _rows_equal_to(sheet, [as_text(cells.heading) for cells in sheet.columns]) & ~blank
        if repeats.any():
            sheet = sheet.noting(
                Notice("", f"The header, repeated in {sheet.locate_all(repeats)}, is left out.")
            )
        dropped |= repeats
    if is_end and len(sheet.columns) > 1 and (notes := _footnotes(sheet, blank)):
        where = sheet.locate_all(np.array(notes))
        sheet = sheet.noting(Notice("", f"Notes or totals below the table are left out: {where}."))
        dropped[notes] = True
    return sheet.take(~dropped) if dropped.any() else sheet


def without_spacers(sheet: Sheet) -> Sheet:
    """Leave out columns that have neither a name nor a value."""
    if not sheet.has_header:
        return sheet
    used = [
        cells for cells in sheet.columns if as_text(cells.heading) or not cells.distinct.matching("").all()
    ]
    return replace(sheet, columns=tuple(used))


def is_value(text: str) -> bool:
    """Whether a cell is a number, a date or a time, rather than a word."""
    if not any(map(str.isdigit, text)):
        return False
    number = parse_number(text, ".") or parse_number(text, ",")
    return (
        (number is not None and len(number.unit) < 2 and not number.remark)
        or looks_like_date(text)
        or looks_like_time(text)
    )


def _given_row(rows: Sequence[Row], places: Sequence[int], line: int) -> int:
    if line not in places or not any(rows[list(places).index(line)]):
        raise SutureError(f"There is no header in row {line}. It must be among the first {HEAD_ROWS} rows.")
    return list(places).index(line)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _first_row(rows: Sequence[Row], known: Collection[str]) -> int:
    """The first row that is not a title."""
    names = set(map(name_key, known))
    matches = [sum(name_key(cell) in names for cell in row) for row in rows[:_MOST_NOTES] if names] or [0]
    if max(matches) >= 2:
        return matches.index(max(matches))
    used = [at for at, row in enumerate(rows) if any(row)]
    width = sorted(_filled(rows[at]) for at in used)[len(used) * 3 // 4]
    for at, following in pairwise(used):
        row, after = rows[at], rows[following]
        is_comment = row[0].startswith("#") and len(row) != len(after)
        is_narrow = _filled(row) < max(min(2, width), 0.5 * width)
        if sum(map(is_value, row)) > len(row) / 4 and len(row) == len(after) and _filled(row) > 2:
            return at
        # Words with holes between, above a fuller row of words, are notes or the upper half of a header.
        wordy = list(takewhile(_is_words, rows[following : following + _MOST_NOTES]))
        fuller = any(_filled(row) < _filled(other) >= width for other in wordy)
        is_upper = fuller and bool(_value_columns(rows[following + len(wordy) :]))
        if not (is_comment or is_narrow or is_upper):
            return at
    return used[-1] if _filled(rows[used[-1]]) > _filled(rows[used[0]]) else used[0]


def _is_words(row: Row) -> bool:
    return not any(is_value(cell) or (is_gap(cell) and cell.lower() != "na") for cell in row if cell)


def _column(rows: Sequence[Row], at: int) -> list[str]:
    return [row[at] for row in rows if at < len(row) and not is_no_measurement(row[at])]


def _value_columns(rows: Sequence[Row]) -> list[int]:
    columns = (_column(rows[:_JUDGED_ROWS], at) for at in range(max(map(len, rows), default=0)))
    return [at for at, cells in enumerate(columns) if cells and sum(map(is_value, cells)) > 0.6 * len(cells)]


def _is_header(row: Row, below: Sequence[Row], known: Collection[str]) -> bool:
    names = set(map(name_key, known))
    if sum(name_key(cell) in names for cell in row) >= min(2, len(row)):
        return True
    if not below:
        return _is_words(row)
    over_values = [row[at] for at in _value_columns(below) if at < len(row) and not is_gap(row[at])]
    words = sum(not is_value(cell) and not is_no_measurement(cell) for cell in over_values)
    if words >= max(1, len(over_values) / 4):
        return True
    if _is_counting(over_values):
        return not any(_is_counting([cell for cell in other if is_value(cell)]) for other in below[:5])
    if over_values and not words:
        return False
    recurring = sum(
        any(other[at : at + 1] == [cell] for other in below) for at, cell in enumerate(row) if cell
    )
    return not over_values and (recurring < len(row) / 2 or len(row) < 3)


def _is_counting(cells: Row) -> bool:
    """Whether cells step evenly, as years, visits and column numbers do in a header."""
    if len(cells) < 3 or not all(cell.isdecimal() for cell in cells):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    return len(steps) == 1 and steps.pop() > 0


def _is_second_header(row: Row, below: Sequence[Row]) -> bool:
    if _filled(row) > 1 and not "".join(row).strip("-=:"):
        return True
    if len(below) < 2 or any(map(is_value, row)):
        return False
    columns = [at for at in _value_columns(below) if at < len(row)]
    words = {row[at] for at in columns if not is_no_measurement(row[at])}
    return len(words) >= max(2, len(columns) / 4)


def _under_groups(headings: list[str], above: Row) -> list[str]:
    """Complete repeated or absent names from the row above: "Visit 1" over "BP" gives "Visit 1 BP"."""
    if len(above) != len(headings) or _filled(above) < 2:
        return headings
    counts = Counter(map(as_text, headings))
    group, completed = "", []
    for heading, upper in zip(headings, above, strict=True):
        group, name = upper or group, as_text(heading)
        completed.append(upper if not name else f"{group} {name}".strip() if counts[name] > 1 else heading)
    return completed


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
    spans = (cells.stored.array[rows[0] : rows[-1] + 1] for cells in sheet.columns)
    return list(
        map(list, zip(*(map(as_text, span.take(rows - rows[0]).tolist()) for span in spans), strict=True))
    )


def _footnotes(sheet: Sheet, blank: Mask) -> list[int]:
    """The last rows, if they are totals or remarks. A patient with little recorded is neither."""
    used = np.flatnonzero(~blank)[-HEAD_ROWS:]
    if not any(map(may_be_note, _rows_at(sheet, used[-1:]))):
        return []
    rows = _rows_at(sheet, used)
    end = len(rows)
    while end > max(1, len(rows) - _MOST_NOTES) and may_be_note(rows[end - 1]):
        end -= 1
    body, values = rows[:end], _value_columns(rows[:end])
    odd = [at for at in range(end, len(rows)) if _is_out_of_place(rows[at], body, values)]
    if not odd:
        return []
    start = odd[0]
    while start > end and not any(_fits(cell, _column(body, at)) for at, cell in enumerate(rows[start - 1])):
        start -= 1
    return [int(row) for row in used[start:]]


def _is_total(row: Row) -> bool:
    words = [cell for cell in row if not is_gap(cell) and not is_value(cell)]
    return len(words) == 1 and words[0] == next(filter(None, row)) and bool(_TOTAL.fullmatch(words[0]))


def may_be_note(row: Row) -> bool:
    """Whether a row is a total, or holds only a few words."""
    return _is_total(row) or (_filled(row) <= min(3, len(row) / 2) and _is_words(row))


def _is_out_of_place(row: Row, body: Sequence[Row], value_columns: Collection[int]) -> bool:
    for at, cell in enumerate(row):
        others = _column(body, at)
        if is_no_measurement(cell) or cell in others:
            continue
        is_prose = len(cell.split()) > 1 + max((len(other.split()) for other in others), default=1)
        is_unlike = at == 0 and " " in cell and len(others) > 2 and not any(" " in other for other in others)
        if (
            _is_total(row)
            or at in value_columns
            or is_prose
            or is_unlike
            or re.fullmatch(r"[`=~#]{3,}", cell)
        ):
            return True
    return False


def _fits(cell: str, others: Row) -> bool:
    """Whether a cell is one of a column's levels, or is shaped like its identifiers."""
    return bool(cell) and re.sub(r"\d+", "0", cell) in {re.sub(r"\d+", "0", other) for other in others}

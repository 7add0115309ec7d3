"""Where a table starts: below any titles, with or without a header."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, repeat, takewhile

import pandas as pd

from suture.base.errors import SutureError
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.tables.cell_parsers.gaps import is_gap, is_no_measurement
from suture.tables.layout.descriptions import (
    are_labels_of,
    are_subheadings,
    count_descriptions,
    is_markup,
    labels_and_units,
    stands_above_names,
)
from suture.tables.layout.rows import (
    HEAD_ROWS,
    MOST_NOTES,
    Row,
    filled,
    fitting_words,
    is_value,
    is_words,
    value_columns,
)
from suture.tables.sheets.cells import Cells
from suture.tables.sheets.distinct import as_text, as_typed
from suture.tables.sheets.names import distinct_names, name_key, renamings

_HEADER = Setting("header", "LINE", effect="names the header")


@dataclass(frozen=True)
class Header:
    """The columns' names, their headings as typed, and the positions of the headings and of the first data.

    ``rows`` are the headings' row and those that describe the columns, which joined files repeat.
    """

    names: list[str]
    headings: list[str] | None
    position: int
    start: int
    notices: tuple[Notice, ...] = ()
    descriptions: Sequence[str] = ()
    rows: Sequence[Row] = ()
    units: Sequence[str] = ()

    def columns(self, stored: Iterable[pd.Series]) -> tuple[Cells, ...]:
        headings, descriptions = self.headings or repeat(None), chain(self.descriptions, repeat(""))
        return tuple(map(Cells, self.names, stored, headings, descriptions, chain(self.units, repeat(""))))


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
        text = "The first row looks like data, so the columns are numbered"
        notices = [Notice("", text, True, settings=(_HEADER,))] * (line is None and "column_1" not in known)
        skipped = [Notice("", f"What stands above row {places[first]} is left out.", True)] * titled
        return Header(distinct_names([""] * width), None, first, first, (*notices, *skipped))
    start = first + 1 + count_descriptions(rows[first], rows[first + 1 :])
    described = [row for row in rows[first + 1 : start] if not is_markup(row)]
    is_open = line is None and _matches(rows[first], known) < 2
    if is_open and described and are_labels_of(rows[first], rows[first + 1]):
        first, titled, described = first + 1, True, described[1:]
    if first and are_labels_of(rows[first - 1], rows[first]):
        described.insert(0, rows[first - 1])
    typed = list(map(as_typed, head[first]))
    if described and are_subheadings(rows[first], described[0], below[1:]):
        headings = _with_subheadings(typed, described.pop(0))
    else:
        has_groups = first and not is_markup(rows[first - 1])
        headings = _under_groups(typed, rows[first - 1]) if has_groups else typed
    names = distinct_names(headings)
    text = f"The header is row {places[first]}, and what stands above is left out"
    notices = [Notice("", text, settings=(_HEADER,))] * titled + renamings(headings, names)
    notices += [
        Notice("", f"Row {place} holds units or descriptions, and is left out.")
        for place in places[first + 1 : start]
    ]
    descriptions, units = labels_and_units(described)
    return Header(names, headings, first, start, tuple(notices), descriptions, rows[first:start], units)


def _matches(row: Row, known: Collection[str]) -> int:
    names = set(map(name_key, known))
    return sum(name_key(cell) in names for cell in row) if names else 0


def _given_row(rows: Sequence[Row], places: Sequence[int], line: int) -> int:
    if line not in places or not any(rows[list(places).index(line)]):
        raise SutureError(f"There is no header in row {line}. It must be among the first {HEAD_ROWS} rows.")
    return list(places).index(line)


def _first_row(rows: Sequence[Row], known: Collection[str]) -> int:
    """The first row that is not a title."""
    names = set(map(name_key, known))
    matches = [sum(name_key(cell) in names for cell in row) for row in rows[:MOST_NOTES] if names] or [0]
    if max(matches) >= 2:
        return matches.index(max(matches))
    used = [at for at, row in enumerate(rows) if any(row)]
    width = sorted(filled(rows[at]) for at in used)[len(used) * 3 // 4]
    for at, following in pairwise(used):
        row, after = rows[at], rows[following]
        is_comment = row[0].startswith("#") and len(row) != len(after)
        is_narrow = filled(row) < max(min(2, width), 0.5 * width)
        below = [other for other in rows[following + 1 :] if any(other)]
        if stands_above_names(row, after, below):
            continue
        if filled(row) > 1 and are_subheadings(row, after, below):
            return at
        if sum(map(is_value, row)) > len(row) / 4 and len(row) == len(after) and filled(row) > 2:
            return at
        # Words with holes between, above a fuller row of words, are notes or the upper half of a header.
        wordy = list(takewhile(is_words, rows[following : following + MOST_NOTES]))
        fuller = any(filled(row) < filled(other) >= width for other in wordy)
        is_upper = fuller and bool(value_columns(rows[following + len(wordy) :]))
        if not (is_comment or is_narrow or is_upper):
            return at
    return used[-1] if filled(rows[used[-1]]) > filled(rows[used[0]]) else used[0]


def _is_header(row: Row, below: Sequence[Row], known: Collection[str]) -> bool:
    if _matches(row, known) >= min(2, len(row)):
        return True
    if not below:
        return is_words(row)
    over_values = [row[at] for at in value_columns(below) if at < len(row) and not is_gap(row[at])]
    numbers = [cell for cell in over_values if is_value(cell)]
    words = [cell for cell in over_values if not is_value(cell) and not is_no_measurement(cell)]
    if len(words) >= max(1, len(over_values) / 4):
        return True
    fitting = fitting_words(row, below)
    if not numbers:
        return fitting < len(row) / 2 or (len(row) < 3 and not value_columns(below))
    # Names can be numbers, such as years or doses; then they rise, which patients' values do not.
    is_labelled = not fitting and not is_value(row[0]) and not is_no_measurement(row[0])
    if _rises(numbers) and (is_labelled or len(numbers) > 5 or _is_even(numbers)):
        return not any(_rises([cell for cell in other if is_value(cell)]) for other in below[:5])
    return False


def _steps(cells: Row) -> list[float]:
    if len(cells) < 3 or not all(cell.replace(".", "", 1).isdecimal() for cell in cells):
        return []
    return [float(after) - float(before) for before, after in pairwise(cells)]


def _rises(cells: Row) -> bool:
    return min(_steps(cells), default=0) > 0


def _is_even(cells: Row) -> bool:
    return len(set(_steps(cells))) == 1


def _with_subheadings(headings: list[str], parts: Row) -> list[str]:
    """Name each column under a heading that spans several: "Symptoms" over "Cough" gives "Symptoms Cough"."""
    texts = [*map(as_text, headings), "the end"]
    group, completed = "", []
    for at, part in enumerate(parts):
        group = texts[at] or group
        is_spanned = part and not (texts[at] and texts[at + 1])
        completed.append(f"{group} {part}" if is_spanned else headings[at])
    return completed


def _under_groups(headings: list[str], above: Row) -> list[str]:
    """Complete repeated or absent names from the row above: "Visit 1" over "BP" gives "Visit 1 BP"."""
    if len(above) != len(headings) or filled(above) < 2:
        return headings
    counts = Counter(map(as_text, headings))
    group, completed = "", []
    for heading, upper in zip(headings, above, strict=True):
        group, name = upper or group, as_text(heading)
        completed.append(upper if not name else f"{group} {name}".strip() if counts[name] > 1 else heading)
    return completed

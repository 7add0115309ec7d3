"""Where a table starts: below any titles, with or without a header."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from suture.base.errors import SutureError
from suture.tables.decisions import Notice
from suture.tables.distinct import as_text
from suture.tables.formats.names import distinct_names, name_key, renamings
from suture.tables.formats.rows import (
    HEAD_ROWS,
    MOST_NOTES,
    Row,
    filled,
    fitting_words,
    is_value,
    is_words,
    value_columns,
)
from suture.tables.values.gaps import is_gap, is_no_measurement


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
    names = set(map(name_key, known))
    if sum(name_key(cell) in names for cell in row) >= min(2, len(row)):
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


def _is_second_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row holds units or descriptions, or only rules the header off."""
    if filled(row) > 1 and not "".join(row).strip("-=:"):
        return True
    if len(below) < 2 or any(map(is_value, row)) or fitting_words(row, below):
        return False
    columns = [at for at in value_columns(below) if at < len(row)]
    words = {row[at] for at in columns if not is_no_measurement(row[at])}
    is_only_over_values = all(at in columns or is_gap(cell) for at, cell in enumerate(row))
    return len(words) >= (1 if is_only_over_values and len(row) > 2 else max(2, len(columns) / 4))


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

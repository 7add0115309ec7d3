"""Rows that describe the columns: their numbers or letters, questions, units, types or import codes."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce

from suture.tables.cell_parsers.gaps import is_gap, is_no_measurement
from suture.tables.cell_parsers.units import split_unit
from suture.tables.layout.rows import (
    Row,
    column_of,
    filled,
    fitting_words,
    is_value,
    is_words,
    value_columns,
)
from suture.tables.sheets.names import name_key

_MOST_ROWS = 4
_POSITION = re.compile(r"[(\[]?(?:(?i:col(?:umn)?|field|unnamed:|v)[ _]?)?(\d{1,5})[.)\]]?|([A-Z]{1,3})")
_VARIABLE = re.compile(r"[^\W\d][\w.]*")
_TYPE = re.compile(
    r"(?i)num(eric|ber)?|int(eger)?\d*|float\d*|double|real|str(ing)?|text|char(acter)?|date(time)?|bool(ean)?"
    r"|logical|factor|categor(y|ical)|continuous|discrete|nominal|ordinal|binary"
)


def stands_above_names(row: Row, after: Row, below: Sequence[Row]) -> bool:
    """Whether a row only numbers or letters the columns that the row ``after`` it names."""
    is_numbered = _counts_columns(row) or all(is_value(cell) for cell in row if cell)
    if not is_numbered or len(set(filter(None, after))) < max(2, 0.8 * len(after)) or not below:
        return False
    over_values = [after[at] for at in value_columns(below) if at < len(after) and after[at]]
    words = [cell for cell in over_values if not is_value(cell) and not is_no_measurement(cell)]
    if not over_values:
        return _counts_columns(row) and is_words(after) and not fitting_words(after, below)
    return len(words) > len(over_values) / 2 and fitting_words(after, below) <= len(after) / 5


def are_labels_of(row: Row, after: Row) -> bool:
    """Whether a row holds labels such as "Record ID", and the row ``after`` it names such as record_id."""
    are_variables = len(set(after)) == len(after) == len(row) and all(map(_VARIABLE.fullmatch, after))
    are_phrases = is_words(row) and sum(not _VARIABLE.fullmatch(cell) for cell in row if cell) >= len(row) / 3
    return are_variables and are_phrases and (_echoes(after, row) > 0 or "_" in "".join(after))


def are_subheadings(headings: Row, row: Row, below: Sequence[Row]) -> bool:
    """Whether a row names the parts of headings that span columns, as a survey's options under a question."""
    if len(row) != len(headings) or not headings[0] or row[0] or not below:
        return False
    spanned = [at for at in range(1, len(row)) if not headings[at] and column_of(below, at)]
    is_keyed = len(column_of(below, 0)) == len(below)
    return (
        is_keyed
        and any(row[at] and not is_value(row[at]) for at in spanned)
        and all(row[at] for at in spanned)
    )


def count_descriptions(headings: Row, rows: Sequence[Row]) -> int:
    """How many of the ``rows`` below the headings describe the columns."""
    count = max((at + 1 for at, row in enumerate(rows[:_MOST_ROWS]) if is_markup(row) == "json"), default=0)
    while count < min(_MOST_ROWS, len(rows)):
        below = [row for row in rows[count + 1 :] if any(row)]
        # The next rows may be descriptions too, and would pass for the columns' values.
        patients = below[min(_MOST_ROWS - 1, len(below) // 3) :]
        is_subheaded = not count and are_subheadings(headings, rows[0], below)
        if not (is_subheaded or _describes(rows[count], headings, below, patients)):
            break
        count += 1
    return count


def labels_and_units(described: Sequence[Row]) -> tuple[Row, Row]:
    """Each column's description and unit, from the rows that describe the columns. Types are neither."""
    labels: list[Row] = []
    units: list[Row] = []
    for row in described:
        row = ["" if is_gap(cell) else cell for cell in row]
        bare = [split_unit(cell) for cell in row]
        if sum(bool(unit and not label) for label, unit in bare) >= filled(row) / 2:
            units.append([unit * (not label) for label, unit in bare])
        elif sum(bool(_TYPE.fullmatch(cell)) for cell in row) <= filled(row) / 2:
            labels.append(row)
    return next(iter(labels + units), []), next(iter(units), [])


def is_markup(row: Row) -> str:
    """What a row is that says nothing to a reader: "json", "rule" or "positions"; or else ""."""
    if filled(row) > 1 and all(re.fullmatch(r"\{.*:.*\}", cell) for cell in row if cell):
        return "json"
    if filled(row) > 1 and not "".join(row).strip("-=:"):
        return "rule"
    return "positions" if _counts_columns(row) else ""


def _describes(row: Row, headings: Row, below: Sequence[Row], patients: Sequence[Row]) -> bool:
    markup = is_markup(row)
    if markup == "rule" or len(below) < 2:
        return markup == "rule"
    columns = [at for at in value_columns(patients) if at < len(row)]
    if markup == "positions" and all(map(is_value, filter(None, row))):
        return _is_no_patient(row, columns, below)
    if not any(row) or is_value(row[0]) or fitting_words(row[:1], patients):
        return False
    words = [row[at] for at in columns if not is_no_measurement(row[at]) and not is_value(row[at])]
    questions = sum(cell.endswith(("?", "？")) and not is_gap(cell) for cell in row)
    signs = max(len(set(words)), _echoes(row, headings), questions, _strangers(row, columns, below))
    if (sum(map(is_value, row)) + fitting_words(row, patients)) * 4 >= max(signs, 1):
        return False
    is_only_over_values = all(at in columns or is_gap(cell) for at, cell in enumerate(row))
    is_unkeyed = not row[0] or 0 in columns or any(map(str.isdigit, "".join(column_of(patients, 0)[:1])))
    if is_unkeyed and (len(words) == len(columns) > 1 or (not row[0] and _repeats_itself(row, below))):
        return True
    return signs >= (1 if is_only_over_values and words and len(row) > 2 else max(2, len(columns) / 4))


def _counts_columns(row: Row) -> bool:
    """Whether the cells run 1, 2, 3 or A, B, C, as a spreadsheet or a form heads its columns."""
    matches = [_POSITION.fullmatch(cell) for cell in row if cell]
    if len(matches) < max(2, 0.8 * len(row) - 1) or not all(matches):
        return False
    positions = [
        int(match[1]) if match[1] else reduce(lambda sum, letter: 26 * sum + ord(letter) - 64, match[2], 0)
        for match in filter(None, matches)
    ]
    return positions[0] <= 2 and positions == list(range(positions[0], positions[0] + len(positions)))


def _is_no_patient(row: Row, numeric: Sequence[int], below: Sequence[Row]) -> bool:
    """Whether the numbers 1, 2, 3 stand above words, or outside their columns' values, or are too many."""

    def is_foreign(at: int) -> bool:
        cells = column_of(below, at)
        if at not in numeric:
            return bool(cells) and not any(map(is_value, cells))
        numbers = [float(cell) for cell in cells if re.fullmatch(r"-?\d+(\.\d+)?", cell)]
        return not numbers or not min(numbers) / 2 <= float(re.sub(r"\D", "", row[at])) <= 2 * max(numbers)

    foreign = sum(is_foreign(at) for at, cell in enumerate(row) if cell and at)
    return filled(row) >= 8 or (filled(row) > 2 and len(below) >= 4 and foreign >= 2)


def _echoes(row: Row, headings: Row) -> int:
    """How many cells repeat their heading, in any style."""
    pairs = zip(row, headings, strict=False)
    return sum(len(cell) > 1 and name_key(cell) == name_key(heading) for cell, heading in pairs)


def _strangers(row: Row, numeric: Sequence[int], below: Sequence[Row]) -> int:
    """How many cells are phrases, longer than any of the few answers that their column repeats."""

    def is_stranger(at: int) -> bool:
        answers = Counter(column_of(below, at))
        longest = max((len(answer.split()) for answer in answers), default=0)
        return 0 < 3 * len(answers) <= answers.total() and len(row[at].split()) > longest + 1

    return len({cell for at, cell in enumerate(row) if at not in numeric and is_stranger(at)})


def _repeats_itself(row: Row, below: Sequence[Row]) -> bool:
    """Whether one word, such as "Response", heads several columns and stands in none."""
    counts = Counter(cell for cell in row if not is_no_measurement(cell))
    seen = {cell for other in below for cell in other}
    return any(count > 1 and cell not in seen for cell, count in counts.items())

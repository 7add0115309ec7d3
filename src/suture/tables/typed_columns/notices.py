"""The notices that say what converting a column did to its cells."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from suture.base.arrays import Mask
from suture.base.errors import SutureError, counted, listed
from suture.base.notices import Notice, Places
from suture.base.questions import question
from suture.tables.cell_parsers.numbers import parse_number, shown_mark
from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.column_inference.roles import quoted
from suture.tables.sheets.cells import Cells, Sheet
from suture.tables.sheets.distinct import as_text
from suture.tables.typed_columns.dates import needs_dates
from suture.tables.typed_columns.marks import Converted

_QUOTED_LENGTH = 24
_MANY_CELLS, _MANY_OF_ALL = 3, 0.015
# For each mark on cells: what they hold, what becomes of them, whether to doubt it, and the summary's words.
_WORDING = {
    "bound": ("with a limit", "read as the limit itself", False, "Limits such as >89 are read as the limit"),
    "unit": ("with a unit", "read as the number alone", False, "Numbers are read without their unit"),
    "remark": ("with a remark", "read as the number alone", True, "Numbers are read without their remarks"),
    "odd_minus": ("with brackets or a last minus", "read as negative", True, "(4) and 4- are read as -4"),
    "converted": ("in another unit", "read in the unit asked for", False, "Converted to one unit"),
    "respelled": ("spelled in another way", "merged with a level", False, "Spellings of a level are merged"),
}


def remarks(sheet: Sheet, cells: Cells, column: ColumnDecision, converted: Converted) -> Iterator[Notice]:
    """A notice for each kind of change to a column's cells."""
    for mark, rows in converted.marked.items():
        if mark in _WORDING:
            holding, result, doubtful, topic = _WORDING[mark]
            found = f"{_count(rows)} {holding}, such as {_examples(cells, rows)}"
            text = f"'{column.name}' has {found}, {result} ({sheet.locate_all(rows)})."
            yield Notice(column.name, text, doubtful, topic)
        elif mark == "code":
            yield _code_notice(cells, rows)
        elif mark == "unreadable":
            yield _unreadable_notice(cells, column, rows, sheet.locate_all(rows))
        elif mark == "outside":
            yield _outside_notice(sheet, column, rows)
        elif mark == "grouped":
            ambiguous = rows & converted.marked.get("ambiguous", np.False_)
            yield _grouping_notice(cells, column, ambiguous, _examples(cells, rows))
        elif mark == "undecided":
            yield _date_order_notice(column, sheet.locate_all(rows))
    if "unit" in converted.marked and column.unit in ("", "%"):
        yield from _fraction_notices(sheet, column.name, converted)


def check_readable(sheet: Sheet, cells: Cells, column: ColumnDecision, converted: Converted) -> None:
    """Refuse a predictor that would lose most of what was recorded, as when a later file has another unit."""
    if (rows := converted.marked.get("unreadable")) is None or column.role != "predictor":
        return
    readable = converted.values.count() + np.sum(converted.marked.get("code", 0))
    if rows.sum() >= 3 * max(1, readable):
        raise SutureError(
            f"Column '{column.name}' must hold {_plural(column)}, but holds {_examples(cells, rows)} "
            f"({sheet.locate_all(rows)}). Correct the file, give a cell its value with --recode, or "
            "declare a code with --missing."
        )


def unread_question(sheet: Sheet, cells: Cells, rows: Mask) -> Notice:
    """Ask what the cells that could not be used stand for."""
    name, first = cells.name, as_text(cells.stored.iloc[int(rows.argmax())])
    recode = quoted(f"{name}: CELL=VALUE")
    ways = (
        f"Correct them, or if they are real give --trust {quoted(name)}"
        if parse_number(first, ".") and cells.is_plain(".")
        else f"Give a cell its value with --recode {recode}, or name one that means no result with --missing"
    )
    return question(
        name,
        f"'{name}' has {_count(rows)} that cannot be used but may say something, such as "
        f"{_examples(cells, rows)} ({sheet.locate_all(rows)}). Taking them for blanks would mislead. {ways}; "
        f"--numbers {quoted(name)} takes them all as unknown.",
    )


def would_mislead(column: ColumnDecision, converted: Converted) -> bool:
    """Whether so many of a predictor's cells are unread that the rest could give a wrong picture."""
    unread = int(converted.unread.sum())
    is_many = unread >= _MANY_CELLS and unread >= _MANY_OF_ALL * (unread + converted.values.count())
    return is_many and column.role == "predictor" and not column.words_settled


def gap_notices(spellings: dict[str, Counter[str]]) -> Iterator[Notice]:
    """One notice for the words and signs taken as gaps, given their counts in each column."""
    totals = sum(spellings.values(), Counter[str]())
    if totals:
        found = ", ".join(f"'{text}' ({count:,})" for text, count in totals.most_common(8))
        columns = listed([name for name, counts in spellings.items() if counts], 3)
        yield Notice(
            "", f"Gaps are written {found} in {columns}; --not-missing COL=TEXT keeps one as a level."
        )


def _count(rows: Mask) -> str:
    return counted(int(rows.sum()), "cell")


def _plural(column: ColumnDecision) -> str:
    return "dates" if column.kind == "date" else "numbers"


def _unreadable_notice(cells: Cells, column: ColumnDecision, rows: Mask, where: Places) -> Notice:
    name = column.name
    finding = f"'{name}' has {_count(rows)} that cannot be read as {_plural(column)}"
    if column.kind == "date" and not needs_dates(column):
        return Notice(name, f"{finding} ({where}), so it stays text.")
    advice = "They are kept, and count as unknown; --recode gives one a value, and --missing makes it a gap."
    return Notice(name, f"{finding}, such as {_examples(cells, rows)} ({where}). {advice}", True)


def _outside_notice(sheet: Sheet, column: ColumnDecision, rows: Mask) -> Notice:
    name, (low, high) = column.name, column.limits
    text = (
        f"'{name}' has {_count(rows)} outside its declared range of {low:g} to {high:g} "
        f"({sheet.locate_all(rows)}). They are kept, and count as unknown; --trust {quoted(name)} uses them."
    )
    return Notice(name, text, True)


def _examples(cells: Cells, rows: Mask) -> str:
    texts = cells.take(np.flatnonzero(rows)[:50]).distinct.texts
    return ", ".join(f"'{text[:_QUOTED_LENGTH]}'" for text in list(dict.fromkeys(filter(None, texts)))[:2])


def _code_notice(cells: Cells, rows: Mask) -> Notice:
    name, count = cells.name, _count(rows)
    codes = list(dict.fromkeys(re.sub(r"[.,]0+$", "", code) for code in cells.texts_at(rows)))
    shown = ", ".join(codes[:4])
    if cells.missing_ranges or set(codes) <= set(cells.missing):
        text = f"'{name}' has {count} with {shown}, which the file declares missing."
        return Notice(name, text, False, "Codes that the file declares missing are gaps")
    flag = f"--not-missing {quoted(f'{name}={codes[0]}')}"
    text = f"'{name}' has {count} with {shown}, read as gaps; {flag} keeps the value."
    return Notice(name, text, False, f"{shown} is read as a gap (--keep-codes keeps such values)")


def _grouping_notice(cells: Cells, column: ColumnDecision, ambiguous: Mask, examples: str) -> Notice:
    name, other = column.name, "." if column.decimal == "," else ","
    text = f"'{name}' has numbers such as {examples}, read with a separator of thousands"
    shows_commas = any(shown_mark([cell]) == "," for cell in cells.typed_sample)
    if ambiguous.any() and (column.decimal != "." or shows_commas):
        topic = f"'{other}' is read as a separator of thousands (else give --decimal {other})"
        return Notice(name, f"{text}. If it marks decimals, give --decimal {other}", True, topic)
    return Notice(name, f"{text}.", False, "Read with a separator of thousands")


def _fraction_notices(sheet: Sheet, name: str, converted: Converted) -> Iterator[Notice]:
    """Name the likes of 0.6 beside 55%: a spreadsheet stores 60% so."""
    sizes, has_sign = converted.values.abs().to_numpy(float, na_value=np.nan), converted.marked["unit"]
    bare = (sizes > 0) & ~has_sign
    if bare.any() and sizes[bare].max() <= 1 < np.median(sizes[has_sign]):
        text = f"'{name}' has percentages beside what may be fractions ({sheet.locate_all(bare)})"
        yield Notice(name, f"{text}, and each is read as typed. Write them all in one way.", True)


def _date_order_notice(column: ColumnDecision, where: Places) -> Notice:
    text = f"'{column.name}' has dates that could start with the day or with the month ({where})"
    advice = "Give --date-order dmy or --date-order mdy."
    if needs_dates(column):
        raise SutureError(f"{text}. {advice}")
    topic = "Dates that could start with the day or the month stay text (--date-order dmy or mdy)"
    return Notice(column.name, f"{text}, so they stay text. {advice}", True, topic)

"""The notices that say what converting a column did to its cells."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from suture.base.arrays import Mask
from suture.base.errors import SutureError, counted, listed
from suture.tables.cells import Cells, Sheet
from suture.tables.converting import Converted, needs_dates
from suture.tables.deciding.roles import quoted
from suture.tables.decisions import ColumnDecision, Notice

_QUOTED_LENGTH = 24


def remarks(sheet: Sheet, cells: Cells, column: ColumnDecision, converted: Converted) -> Iterator[Notice]:
    """A notice for each kind of change to a column's cells."""
    name = column.name
    for mark, rows in converted.marked.items():
        if mark == "gap" or not rows.any():
            continue
        count, where = counted(int(rows.sum()), "cell"), sheet.locate_all(rows)
        examples = _examples(cells, rows)
        if mark == "code":
            yield _code_notice(cells, rows, count)
        elif mark == "unreadable" and column.kind == "date" and not needs_dates(column):
            yield Notice(
                name, f"'{name}' has {count} that cannot be read as dates ({where}), so it stays text."
            )
        elif mark == "unreadable":
            what = "dates" if column.kind == "date" else "numbers"
            if column.role == "predictor" and rows.sum() >= max(3, 0.75 * len(rows)):
                raise SutureError(f"Column '{name}' must hold {what}, but holds {examples} ({where}).")
            text = f"'{name}' has {count} that cannot be read as {what}, taken as gaps: {examples} ({where})."
            yield Notice(name, f"{text} Correct the file, or declare a code with --missing.", True)
        elif mark == "bound":
            text = (
                f"'{name}' has {count} with a limit, such as {examples}, read as the limit itself ({where})."
            )
            yield Notice(name, text, False, "Limits such as >89 are read as the limit itself")
        elif mark == "unit":
            text = f"'{name}' has {count} with a unit, such as {examples}, read as the number alone."
            yield Notice(name, text, False, "Numbers are read without their unit")
        elif mark == "remark":
            text = (
                f"'{name}' has {count} with a remark, such as {examples}, read as the number alone ({where})."
            )
            yield Notice(name, text, True, "Numbers with a remark are read as the number alone")
        elif mark == "grouped":
            yield _grouping_notice(
                cells, column, rows & converted.marked.get("ambiguous", np.False_), examples
            )
        elif mark == "respelled":
            text = f"'{name}' has {count} spelled in another way, such as {examples}, merged with a level."
            yield Notice(name, text, False, "Different spellings of a level are merged")
        elif mark == "undecided":
            yield _date_order_notice(column, where)


def gap_notices(spellings: dict[str, Counter[str]]) -> Iterator[Notice]:
    """One notice for the words and signs taken as gaps, given their counts in each column."""
    totals = sum(spellings.values(), Counter[str]())
    if totals:
        found = ", ".join(f"'{text}' ({count:,})" for text, count in totals.most_common(8))
        columns = listed([name for name, counts in spellings.items() if counts], 3)
        yield Notice("", f"Read as gaps: {found}, in {columns}; --not-missing COL=TEXT keeps one as a level.")


def _examples(cells: Cells, rows: Mask) -> str:
    texts = list(cells.take(np.flatnonzero(rows)[:50]).distinct.texts)
    return ", ".join(f"'{text[:_QUOTED_LENGTH]}'" for text in list(dict.fromkeys(filter(None, texts)))[:2])


def _code_notice(cells: Cells, rows: Mask, count: str) -> Notice:
    name, codes = (
        cells.name,
        list(dict.fromkeys(re.sub(r"[.,]0+$", "", code) for code in cells.texts_at(rows))),
    )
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
    if ambiguous.any() and column.decimal != ".":
        topic = f"'{other}' is read as a separator of thousands (else give --decimal {other})"
        return Notice(name, f"{text}. If it marks decimals, give --decimal {other}", True, topic)
    return Notice(name, f"{text}.", False, "Read with a separator of thousands")


def _date_order_notice(column: ColumnDecision, where: str) -> Notice:
    text = f"'{column.name}' has dates that could start with the day or with the month ({where})"
    advice = "Give --date-order dmy or --date-order mdy."
    if needs_dates(column):
        raise SutureError(f"{text}. {advice}")
    topic = "Dates that could start with the day or the month stay text (--date-order dmy or mdy)"
    return Notice(column.name, f"{text}, so they stay text. {advice}", True, topic)

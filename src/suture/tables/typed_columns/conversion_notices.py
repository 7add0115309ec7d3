"""The notices that say what converting a column did to its cells."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from suture.base.arrays import Mask
from suture.base.errors import SutureError, counted, listed
from suture.base.notices import Notice
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.questions import question
from suture.base.settings import Setting
from suture.tables.cell_parsers.numbers import parse_number, shown_mark
from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.sheets.cells import Cells, Sheet
from suture.tables.sheets.distinct import as_text
from suture.tables.typed_columns.date_columns import needs_dates
from suture.tables.typed_columns.marks import Converted

_QUOTED_LENGTH = 24
_MANY_CELLS, _MANY_OF_ALL = 3, 0.015
DATE_ORDERS = (
    Setting("date_order", "dmy", effect="reads the day first"),
    Setting("date_order", "mdy", effect="reads the month first"),
)
_KEPT = "They are kept, and count as unknown."
# For each mark on cells: what they hold, what becomes of them, whether to doubt it, and the summary's words.
_WORDING = {
    "bound": ("with a limit", "read as the limit itself", False, "Limits such as >89 are read as the limit"),
    "unit": ("with a unit", "read as the number alone", False, "Numbers are read without their unit"),
    "remark": ("with a remark", "read as the number alone", True, "Numbers are read without their remarks"),
    "odd_minus": ("with brackets or a last minus", "read as negative", True, "(4) and 4- are read as -4"),
    "converted": ("in another unit", "read in the unit asked for", False, "Converted to one unit"),
    "respelled": ("spelled in another way", "merged with a level", False, "Spellings of a level are merged"),
}


def conversion_notices(
    sheet: Sheet, cells: Cells, column: ColumnDecision, converted: Converted
) -> Iterator[Notice]:
    """A notice for each kind of change to a column's cells. Its code is the name of the mark."""
    name = column.name
    for mark, rows in converted.marked.items():
        if mark not in (*_WORDING, "code", "unreadable", "outside", "grouped", "undecided"):
            continue
        counts = f"'{name}' has {_count(rows)}"
        found = Notice(
            name, counts, True, code=mark, cells=_examples(cells, rows), rows=sheet.locate_all(rows)
        )
        if mark in _WORDING:
            holding, result, doubtful, topic = _WORDING[mark]
            yield replace(
                found, finding=f"{counts} {holding}", consequence=result, doubtful=doubtful, topic=topic
            )
        elif mark == "code":
            yield _code_notice(cells, rows)
        elif mark == "unreadable":
            yield _unreadable_notice(found, column)
        elif mark == "outside":
            finding = f"{counts} outside its declared range of {column.limits[0]:g} to {column.limits[1]:g}"
            trust = Setting("trust", column=name, effect="uses them")
            yield replace(found, finding=finding, cells=(), note=_KEPT, settings=(trust,))
        elif mark == "grouped":
            yield _grouping_notice(found, cells, column, rows & converted.marked.get("ambiguous", np.False_))
        else:
            yield _date_order_notice(found, column)
    if "unit" in converted.marked and column.unit in ("", "%"):
        yield from _fraction_notices(sheet, name, converted)


def check_readable(sheet: Sheet, cells: Cells, column: ColumnDecision, converted: Converted) -> None:
    """Refuse a predictor that would lose most of what was recorded, as when a later file has another unit."""
    if (rows := converted.marked.get("unreadable")) is None or column.role != "predictor":
        return
    readable = converted.values.count() + np.sum(converted.marked.get("code", 0))
    if rows.sum() >= 3 * max(1, readable):
        raise SutureError(
            f"Column '{column.name}' must hold {_plural(column)}, but holds {listed(_examples(cells, rows))} "
            f"({sheet.locate_all(rows)}). Correct the file.",
            *_ways_to_read(column.name),
            column=column.name,
        )


def unread_question(sheet: Sheet, cells: Cells, rows: Mask) -> Notice:
    """Ask what the cells that could not be used stand for."""
    name, first = cells.name, as_text(cells.stored.iloc[int(rows.argmax())])
    trust = Setting("trust", column=name, effect="uses them, if they are real")
    ways = (trust,) if parse_number(first, ".") and cells.is_plain(".") else _ways_to_read(name)
    return question(
        name,
        f"'{name}' has {_count(rows)} that cannot be used but may say something",
        code="unread",
        cells=_examples(cells, rows),
        rows=sheet.locate_all(rows),
        note="Taking them for blanks would mislead, so correct or explain them.",
        settings=(*ways, Setting("numbers", column=name, effect="takes them all as unknown")),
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
        keep = Setting("not_missing", "TEXT", "COL", "keeps one as a level")
        # These spellings come from a fixed list, so a report may name them.
        finding = f"Gaps are written {found} in {columns}"
        yield Notice("", finding, code="gap", count=totals.total(), settings=(keep,))


def _count(rows: Mask) -> str:
    return counted(int(rows.sum()), "cell")


def _plural(column: ColumnDecision) -> str:
    return "dates" if column.kind == "date" else "numbers"


def _examples(cells: Cells, rows: Mask) -> tuple[str, ...]:
    texts = dict.fromkeys(filter(None, cells.take(np.flatnonzero(rows)[:50]).distinct.texts))
    return tuple(text[:_QUOTED_LENGTH] for text in texts)[:2]


def _ways_to_read(name: str) -> tuple[Setting, ...]:
    return (
        Setting("recode", "VALUE", name, "gives a cell its value"),
        Setting("missing", "CELL", name, "makes it a gap"),
    )


def _unreadable_notice(found: Notice, column: ColumnDecision) -> Notice:
    found = replace(found, finding=f"{found.finding} that cannot be read as {_plural(column)}")
    if column.kind == "date" and not needs_dates(column):
        return replace(found, doubtful=False, cells=(), consequence="so it stays text")
    return replace(found, note=_KEPT, settings=_ways_to_read(column.name))


def _code_notice(cells: Cells, rows: Mask) -> Notice:
    """A report names numbers that many rows share. Any other code may be a patient's own value or words."""
    name, counts = cells.name, Counter[str]()
    for text, count in cells.texts_at(rows).items():
        counts[re.sub(r"[.,]0+$", "", text)] += count
    codes = tuple(counts)[:4]
    is_shared = all(counts[code] >= FEWEST_PATIENTS and re.fullmatch(r"-?[\d.,]+", code) for code in codes)
    shown = ", ".join(codes) if is_shared else "a code"
    finding, quoted = f"'{name}' has {_count(rows)} with {shown}", () if is_shared else codes
    found = Notice(name, finding, code="code", cells=quoted, count=counts.total())
    if cells.missing_ranges or set(counts) <= set(cells.missing):
        topic = "Codes that the file declares missing are gaps"
        return replace(found, topic=topic, consequence="which the file declares missing")
    topic = f"{shown.capitalize()} is read as a gap, unless you give {Setting('keep_codes', True)}"
    keep = Setting("not_missing", codes[0], name, "keeps the value")
    return replace(found, topic=topic, consequence="read as gaps", settings=(keep,))


def _grouping_notice(found: Notice, cells: Cells, column: ColumnDecision, ambiguous: Mask) -> Notice:
    other = "." if column.decimal == "," else ","
    found = replace(found, finding=f"{found.finding} read with a separator of thousands")
    shows_commas = any(shown_mark([cell]) == "," for cell in cells.typed_sample)
    if ambiguous.any() and (column.decimal != "." or shows_commas):
        decimal = Setting("decimal", other, effect="takes it for the decimal mark")
        return replace(found, topic=f"'{other}' is read as a separator of thousands", settings=(decimal,))
    return replace(found, doubtful=False, topic="Read with a separator of thousands")


def _fraction_notices(sheet: Sheet, name: str, converted: Converted) -> Iterator[Notice]:
    """Name the likes of 0.6 beside 55%: a spreadsheet stores 60% so."""
    sizes, has_sign = converted.values.abs().to_numpy(float, na_value=np.nan), converted.marked["unit"]
    bare = (sizes > 0) & ~has_sign
    if bare.any() and sizes[bare].max() <= 1 < np.median(sizes[has_sign]):
        yield Notice(
            name,
            f"'{name}' has percentages beside what may be fractions",
            True,
            code="fractions",
            rows=sheet.locate_all(bare),
            consequence="and each is read as typed",
            note="Write them all in one way.",
        )


def _date_order_notice(found: Notice, column: ColumnDecision) -> Notice:
    finding = f"'{column.name}' has dates that could start with the day or with the month"
    if needs_dates(column):
        raise SutureError(f"{finding} ({found.rows}).", *DATE_ORDERS, column=column.name)
    topic = "Dates that could start with the day or the month stay text"
    return replace(
        found, finding=finding, topic=topic, cells=(), consequence="so they stay text", settings=DATE_ORDERS
    )

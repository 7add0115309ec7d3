"""From a file's cells to a decision about each column."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from suture.base.arrays import Mask
from suture.base.errors import counted
from suture.tables.cells import Cells, Sheet
from suture.tables.converting import MILLION, Numbers, read_numbers, read_words
from suture.tables.deciding import roles
from suture.tables.deciding.codes import Code, corroborated, find_codes
from suture.tables.deciding.conventions import Conventions
from suture.tables.deciding.kinds import find_kind, is_zero_padded, usual_unit
from suture.tables.decisions import ColumnDecision, Kind, Notice, Role
from suture.tables.declarations import Declared
from suture.tables.distinct import as_text
from suture.tables.limits import MOST_LEVELS, check_limit
from suture.tables.values.gaps import dashes_that_answer, is_no_measurement
from suture.tables.values.levels import choose_levels, fold

_FEW = 0.02
_AMONG_WORDS = (-999, -99, -9, 99, 999, 9999)
_SOME_WORDS = 300
_MILLIONS = r"-?\d{1,3}([.,]\d{3}){2,}"


@dataclass
class _Draft:
    """A decision, before the codes that other columns bear out are added."""

    column: ColumnDecision
    codes: list[Code] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


def decide(
    sheet: Sheet, declared: Mapping[str, Declared], known: Mapping[str, ColumnDecision]
) -> tuple[dict[str, ColumnDecision], list[Notice]]:
    """How to read each column, and the doubts. A ``known`` column keeps its decision."""
    conventions = Conventions(sheet)
    drafts = {
        cells.name: _Draft(_adapted(known[cells.name], cells, declared[cells.name], conventions))
        if cells.name in known
        else _draft(cells, declared[cells.name], conventions)
        for cells in sheet.columns
    }
    columns, notices = {}, []
    for name, codes in corroborated({name: draft.codes for name, draft in drafts.items()}).items():
        column = drafts[name].column
        clear = (as_text(code.value) for code in codes if code.is_clear)
        columns[name] = replace(column, missing=(*column.missing, *clear))
        notices += [_doubt(name, code) for code in codes if not code.is_clear] + drafts[name].notices
    return columns, notices


def _adapted(
    column: ColumnDecision, cells: Cells, declared: Declared, conventions: Conventions
) -> ColumnDecision:
    """An earlier decision for a new file, which may write its decimals and dates in another way."""
    if column.is_numeric:
        shown = declared.decimal or conventions.decimal(cells)
        earlier = "" if conventions.rules_out_commas(cells) else column.decimal
        column = replace(column, decimal=shown or earlier)
    if column.kind == "date":
        order = declared.date_order or conventions.date_order(cells) or column.date_order
        column = replace(column, date_order=order)
    return replace(
        column,
        missing=tuple(dict.fromkeys((*column.missing, *declared.missing))),
        not_missing=tuple(dict.fromkeys((*column.not_missing, *declared.not_missing))),
        blank=declared.blank or column.blank,
        not_applicable=declared.not_applicable or column.not_applicable,
    )


def _draft(cells: Cells, declared: Declared, conventions: Conventions) -> _Draft:
    decimal = declared.decimal or conventions.decimal(cells) or conventions.likely_decimal(cells)
    missing = tuple(dict.fromkeys((*cells.missing, *declared.missing)))
    if declared.kind:
        kind, unit = cast(Kind, declared.kind), usual_unit(cells, decimal or ".")
    else:
        kind, unit = find_kind(cells, decimal or ".", missing)
    column = ColumnDecision(
        cells.name,
        kind,
        missing=missing,
        missing_ranges=cells.missing_ranges,
        not_missing=declared.not_missing,
        blank=declared.blank,
        not_applicable=declared.not_applicable,
        kept=declared.role == "keep",
    )
    if declared.role == "identifier":
        return _Draft(replace(column, kind="text", role="identifier", reason=roles.IDENTIFIER))
    if column.is_numeric:
        return _draft_numbers(replace(column, decimal=decimal, unit=unit), cells, declared)
    if kind == "date":
        column = replace(column, date_order=declared.date_order or conventions.date_order(cells))
        return _Draft(_with_role(column, declared, "carried", roles.DATE))
    return _draft_words(column, cells, declared)


def _draft_numbers(column: ColumnDecision, cells: Cells, declared: Declared) -> _Draft:
    if not declared.codes_settled:
        excused = (code for code, label in cells.labels.items() if is_no_measurement(label))
        column = replace(column, missing=tuple(dict.fromkeys((*column.missing, *excused))))
    numbers = read_numbers(cells, column)
    if (damaged := _damaged_rows(numbers)).any():
        column = replace(column, damaged=True)
        if damaged.mean() > _FEW and not declared.kind and declared.role not in ("keep", "predictor"):
            return _set_aside_as_damaged(column, cells, damaged)
        numbers = read_numbers(cells, column)
    values, counts = numbers.tally()
    rows = int(counts.sum())
    if not rows:
        return _Draft(_with_role(replace(column, kind="number"), declared, "carried", roles.EMPTY))
    in_order = numbers.by_row(numbers.values) if len(values) == rows else None
    column = _with_role(column, declared, *roles.role_of_numbers(cells.name, values, rows, in_order))
    if column.role == "identifier":
        return _Draft(replace(column, kind="text", decimal="", unit=""))
    codes = [] if declared.codes_settled else find_codes(cells.name, values, counts)
    codes = [code for code in codes if as_text(code.value) not in column.not_missing]
    is_whole = set(values[values != np.rint(values)][:9]) <= {code.value for code in codes if code.is_clear}
    column = replace(column, kind="whole" if is_whole and declared.kind != "number" else "number")
    is_open = is_whole and not declared.kind and column.role == "predictor"
    return _Draft(
        column, codes, roles.coded_notices(cells.name, len(values) - len(codes), rows) if is_open else []
    )


def _damaged_rows(numbers: Numbers) -> Mask:
    """Millions among small numbers, as when a spreadsheet has read 4,583333 as 4,583,333."""
    if numbers.distinct is None or not numbers.marked.keys() & {"grouped", "unreadable"}:
        return np.zeros(0, dtype=bool)
    sizes = np.abs(numbers.values)
    huge, small = numbers.marked.get("grouped", np.False_) & (sizes >= MILLION), sizes[sizes < MILLION]
    is_apart = bool(huge.any() and len(small) >= 10 and np.median(sizes[huge]) > 1000 * small.max())
    unread = numbers.marked.get("unreadable", np.False_)
    return numbers.by_row(numbers.distinct.matching(_MILLIONS) & (unread | is_apart))


def _set_aside_as_damaged(column: ColumnDecision, cells: Cells, damaged: Mask) -> _Draft:
    name = column.name
    text = (
        f"'{name}' has {counted(int(damaged.sum()), 'number')} damaged by a spreadsheet, such as "
        f"'{as_text(cells.stored[damaged].iloc[0])}', so it is not modelled; --numbers {roles.quoted(name)} "
        "takes them as gaps and uses the rest."
    )
    column = replace(column, kind="text", role="carried", reason=roles.DAMAGED, decimal="")
    return _Draft(column, notices=[Notice(name, text, True)])


def _draft_words(column: ColumnDecision, cells: Cells, declared: Declared) -> _Draft:
    answers = (*column.not_missing, *dashes_that_answer(cells.distinct.array[:100].to_pylist()))
    column = replace(column, not_missing=tuple(dict.fromkeys(answers)), labels=tuple(cells.labels.items()))
    words = read_words(cells, column)
    present = words.is_valid().to_numpy(zero_copy_only=False) & (cells.distinct.counts > 0)
    words, sizes = words.filter(present), cells.distinct.counts[present]
    if not len(words):
        return _Draft(_with_role(replace(column, kind="text"), declared, "carried", roles.EMPTY))
    some = list(dict.fromkeys(map(fold, words[:_SOME_WORDS].to_pylist())))
    distinct = len(some) if len(words) <= _SOME_WORDS else len(words)
    role, reason = roles.role_of_words(cells.name, some, distinct, int(sizes.sum()))
    if declared.kind == "text":
        role, reason = (role, reason) if reason else ("carried", roles.FREE_TEXT)
    elif declared.kind or (role == "carried" and (cells.nominal or cells.labels) and distinct <= 20):
        role, reason = "predictor", ""
    column = _with_role(column, declared, role, reason)
    if column.role != "predictor" and declared.kind != "category":
        return _Draft(replace(column, kind="text", labels=()))
    if column.kept and reason and not declared.kind and is_zero_padded(cells):
        return _draft_numbers(replace(column, kind="number", labels=()), cells, declared)
    check_limit(distinct, MOST_LEVELS, f"Column '{cells.name}' has {{}} levels", "Group them first.")
    counts = Counter[str]()
    for word, size in zip(words.to_pylist(), sizes.tolist(), strict=True):
        counts[word] += size
    column = replace(column, kind="category", levels=choose_levels(counts))
    return _Draft(column, _coded_levels(column, counts, declared))


def _coded_levels(column: ColumnDecision, counts: Counter[str], declared: Declared) -> list[Code]:
    """Missing codes among levels: 9 among number-coded categories, or -99 among words."""
    if declared.codes_settled:
        return []
    coded = {
        int(level): count for level, count in counts.items() if re.fullmatch(r"-?\d{1,9}", level, re.ASCII)
    }
    if len(coded) == len(counts):
        values = sorted(coded)
        codes = find_codes("", np.array(values, dtype=float), np.array([coded[value] for value in values]))
    else:
        codes = [Code(value, count, True) for value, count in coded.items() if value in _AMONG_WORDS] * (
            len(coded) == 1
        )
    return [code for code in codes if code.value and as_text(code.value) not in column.not_missing]


def _with_role(column: ColumnDecision, declared: Declared, role: Role, reason: str) -> ColumnDecision:
    """The role that was found, unless the user chose another."""
    if declared.role in ("keep", "predictor") and reason != roles.EMPTY:
        return column
    if declared.role == "carried" and role != "carried":
        role, reason = "carried", roles.DECLARED
    return replace(column, role=role, reason=reason)


def _doubt(name: str, code: Code) -> Notice:
    value = as_text(code.value)
    text = (
        f"'{name}' holds {value} in {counted(code.count, 'row')}, which is kept as a value. "
        f"If it stands for a gap, give --missing {roles.quoted(f'{name}={value}')}."
    )
    return Notice(name, text, True, f"{value} is kept as a value, but may be a gap (--missing COL={value})")

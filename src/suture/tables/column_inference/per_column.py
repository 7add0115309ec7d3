"""The decision about one column of numbers or of words, from its own cells."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from suture.base.arrays import Mask
from suture.base.errors import counted
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.tables.cell_parsers.gaps import dashes_that_answer
from suture.tables.cell_parsers.levels import choose_levels, fold, speller
from suture.tables.cell_parsers.numbers import parse_number
from suture.tables.column_inference import roles
from suture.tables.column_inference.decisions import ColumnDecision, Role
from suture.tables.column_inference.kinds import FEW_VALUES, is_zero_padded
from suture.tables.column_inference.missing_codes import Code, find_codes
from suture.tables.column_inference.whole_numbers import are_scattered_codes
from suture.tables.settings.declarations import Declared
from suture.tables.sheets.cells import Cells
from suture.tables.sheets.distinct import as_text
from suture.tables.sheets.limits import MOST_LEVELS, check_limit
from suture.tables.typed_columns.number_columns import MILLION, Numbers, read_numbers
from suture.tables.typed_columns.text_columns import read_words

_FEW = 0.02
_AMONG_WORDS = (-999, -99, -9, 99, 999, 9999)
_SOME_WORDS = 300
_MILLIONS = r"-?\d{1,3}([.,]\d{3}){2,}"


@dataclass
class Inference:
    """A decision, with suspected missing ``codes`` that the other columns may yet confirm.

    A column of numbers that ``is_coded`` is to be read again, as categories.
    """

    column: ColumnDecision
    codes: list[Code] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    is_coded: bool = False


def infer_numbers(column: ColumnDecision, cells: Cells, declared: Declared) -> Inference:
    if not declared.codes_settled:
        column = replace(column, missing=tuple(dict.fromkeys((*column.missing, *cells.gap_codes))))
    numbers = read_numbers(cells, column)
    if (damaged := _damaged_rows(numbers)).any():
        column = replace(column, damaged=True)
        if damaged.mean() > _FEW and not declared.kind and declared.role not in ("keep", "predictor"):
            return _set_aside_as_damaged(column, cells, damaged)
        numbers = read_numbers(cells, column)
    values, counts = numbers.tally()
    rows = int(counts.sum())
    if not rows:
        return Inference(with_role(replace(column, kind="number"), declared, "carried", roles.EMPTY))
    in_order = numbers.by_row(numbers.values) if len(values) == rows else None
    column = with_role(column, declared, *roles.role_of_numbers(cells.name, values, rows, in_order))
    if column.role == "identifier":
        return Inference(replace(column, kind="text", decimal="", unit=""))
    exact = numbers.tally(without=numbers.bounds) if numbers.bounds.any() else (values, counts)
    codes = [] if declared.codes_settled else find_codes(cells.name, *exact)
    codes = [code for code in codes if as_text(code.value) not in column.not_missing]
    is_whole = set(values[values != np.rint(values)][:9]) <= {code.value for code in codes if code.is_clear}
    column = replace(column, kind="whole" if is_whole and declared.kind != "number" else "number")
    real = set(values[:9].tolist()) - {code.value for code in codes if code.is_clear}
    column = replace(column, is_binary=real == {0, 1})
    is_open = is_whole and not declared.kind and column.role == "predictor"
    notices = roles.coded_notices(cells.name, len(values) - len(codes), rows) if is_open else []
    is_plain = not (codes or column.unit or cells.unit or declared.unit or declared.convert)
    is_coded = is_open and is_plain and are_scattered_codes(cells.name, values, counts)
    return Inference(column, codes, notices, is_coded)


def infer_words(column: ColumnDecision, cells: Cells, declared: Declared) -> Inference:
    answers = (*column.not_missing, *dashes_that_answer(cells.distinct.array[:100].to_pylist()))
    column = replace(column, not_missing=tuple(dict.fromkeys(answers)), labels=tuple(cells.labels.items()))
    words = read_words(cells, column)
    present = words.is_valid().to_numpy(zero_copy_only=False) & (cells.distinct.counts > 0)
    words, sizes = words.filter(present), cells.distinct.counts[present]
    if not len(words):
        return Inference(with_role(replace(column, kind="text"), declared, "carried", roles.EMPTY))
    some = list(dict.fromkeys(map(fold, words[:_SOME_WORDS].to_pylist())))
    distinct = len(some) if len(words) <= _SOME_WORDS else len(words)
    role, reason = roles.role_of_words(cells.name, some, distinct, int(sizes.sum()))
    if declared.kind == "text":
        role, reason = (role, reason) if reason else ("carried", roles.FREE_TEXT)
    elif declared.kind or (role == "carried" and (cells.nominal or cells.labels) and distinct <= 20):
        role, reason = "predictor", ""
    column = with_role(column, declared, role, reason)
    if column.role != "predictor" and declared.kind != "category":
        return Inference(replace(column, kind="text", labels=()))
    if column.kept and reason and not declared.kind and is_zero_padded(cells):
        return infer_numbers(replace(column, kind="number", labels=()), cells, declared)
    check_limit(distinct, MOST_LEVELS, f"Column '{cells.name}' has {{}} levels", "Group them first.")
    counts = Counter[str]()
    for word, size in zip(words.to_pylist(), sizes.tolist(), strict=True):
        counts[word] += size
    column = replace(column, kind="category", levels=choose_levels(counts))
    column = replace(column, order=_declared_order(cells, column.levels))
    notices = [] if declared.kind else _mixture_notices(cells.name, counts)
    return Inference(column, _coded_levels(column, counts, declared), notices)


def _declared_order(cells: Cells, levels: tuple[str, ...]) -> tuple[str, ...]:
    """The levels as the file lists them, or in the order of the codes that it labels."""
    codes = list(cells.labels)
    if all(parse_number(code, ".") for code in codes):
        codes.sort(key=lambda code: parse_number(code, ".") or ())
    declared = (cells.labels.get(level, level) for level in cells.levels or codes)
    return tuple(level for level in dict.fromkeys(map(speller(levels), declared)) if level in levels)


def with_role(column: ColumnDecision, declared: Declared, role: Role, reason: str) -> ColumnDecision:
    """The role that was found, unless the user chose another."""
    if declared.role in ("keep", "predictor") and reason != roles.EMPTY:
        return column
    if declared.role == "carried" and role != "carried":
        role, reason = "carried", roles.DECLARED
    return replace(column, role=role, reason=reason)


def _damaged_rows(numbers: Numbers) -> Mask:
    """Millions among small numbers, as when a spreadsheet has read 4,583333 as 4,583,333."""
    if numbers.distinct is None or not numbers.marked.keys() & {"grouped", "unreadable"}:
        return np.zeros(0, dtype=bool)
    sizes = np.abs(numbers.values)
    huge, small = numbers.marked.get("grouped", np.False_) & (sizes >= MILLION), sizes[sizes < MILLION]
    is_apart = bool(huge.any() and len(small) >= 10 and np.median(sizes[huge]) > 1000 * small.max())
    unread = numbers.marked.get("unreadable", np.False_)
    return numbers.by_row(numbers.distinct.matching(_MILLIONS) & (unread | is_apart))


def _set_aside_as_damaged(column: ColumnDecision, cells: Cells, damaged: Mask) -> Inference:
    name, count = column.name, int(damaged.sum())
    notice = Notice(
        name,
        f"'{name}' has {counted(count, 'number')} damaged by a spreadsheet",
        True,
        code="damaged",
        cells=(as_text(cells.stored[damaged].iloc[0]),),
        count=count,
        consequence="so it is not modelled",
        settings=(Setting("numbers", column=name, effect="takes them as gaps and uses the rest"),),
    )
    return Inference(
        replace(column, kind="text", role="carried", reason=roles.DAMAGED, decimal=""), [], [notice]
    )


def _mixture_notices(name: str, counts: Counter[str]) -> list[Notice]:
    """Name a measurement that is read as levels because most of its cells hold a word, such as "normal"."""
    words = list(islice((level for level in counts if not parse_number(level, ".")), 4))
    if not 0 < len(words) < 4 or len(counts) - len(words) <= FEW_VALUES:
        return []
    finding = f"'{name}' holds numbers, but so many words that each value is read as a level"
    missing = Setting("missing", "WORD", name, "takes one as a gap")
    return [Notice(name, finding, True, note="Replace the words.", settings=(missing,))]


def _coded_levels(column: ColumnDecision, counts: Counter[str], declared: Declared) -> list[Code]:
    """Missing codes among levels: 9 among number-coded categories, or -99 among words."""
    if declared.codes_settled:
        return []
    coded = {int(level): count for level, count in counts.items() if re.fullmatch(r"-?[0-9]{1,9}", level)}
    values, codes = sorted(coded), []
    if len(coded) == len(counts):
        codes = find_codes("", np.array(values, dtype=float), np.array([coded[value] for value in values]))
    elif len(coded) == 1 and values[0] in _AMONG_WORDS:
        codes = [Code(values[0], coded[values[0]], is_clear=True)]
    return [code for code in codes if code.value and as_text(code.value) not in column.not_missing]

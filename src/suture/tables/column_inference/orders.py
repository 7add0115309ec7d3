"""Whether a column is a scale, as the user or the file declares, and the order of its grades."""

from collections.abc import Sequence
from dataclasses import replace

from suture.base.errors import SutureError, listed
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.tables.cell_parsers.gaps import non_answers
from suture.tables.cell_parsers.levels import fold, speller
from suture.tables.cell_parsers.scales import may_be_no_grade, natural_order
from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.column_inference.missing_codes import find_codes
from suture.tables.settings.declarations import Declared
from suture.tables.sheets.cells import Cells
from suture.tables.sheets.distinct import as_text
from suture.tables.sheets.names import split_names


def with_order(
    column: ColumnDecision, cells: Cells, declared: Declared
) -> tuple[ColumnDecision, list[Notice]]:
    """The decision, marked if it is ``ordered``. Numbers that are so need no list of their grades."""
    if not (cells.ordered if declared.ordered is None else declared.ordered):
        return column, []
    if column.kind != "category":
        return replace(column, ordered=column.is_numeric), []
    scale, typed = column, split_names(declared.grades, [*column.levels, *cells.levels])
    order = [*dict.fromkeys(speller(column.levels)(cells.labels.get(one, one)) for one in typed)]
    if not declared.codes_settled:
        named = [cells.labels.get(level, level) for level in cells.levels or cells.labels]
        scale = without_non_answers(column, cells, named, order)
    codes = {fold(code) for code in scale.missing}
    levels = [level for level in scale.levels if fold(level) not in codes]
    if not order and (cells.ordered or (cells.labels and set(levels) <= set(column.order))):
        order = _certain_grades(scale, cells, [level for level in column.order if level in levels])
    elif not order:
        order = [*map(str, natural_order(levels) or ())]
    if not (absent := [level for level in levels if level not in order]):
        return replace(scale, ordered=True, order=tuple(level for level in order if level in levels)), []
    name = column.name
    settings = (
        Setting("ordered", "GRADES", name, "lists them all, lowest first, with commas between"),
        Setting("missing", "LEVEL", name, "makes a gap of one that is no grade"),
    )
    if declared.ordered:
        fault = f"lacks {listed(absent)}" if order else f"cannot be told from the names {listed(levels, 8)}"
        raise SutureError(f"The order of '{name}' {fault}.", *settings, column=name)
    finding = f"'{name}' is declared a scale, but has levels that may be no grades"
    doubt = Notice(name, finding, True, cells=tuple(absent[:2]), consequence="so it is read without an order")
    return column, [replace(doubt, settings=settings)]


def without_non_answers(
    column: ColumnDecision, cells: Cells, named: Sequence[str], grades: Sequence[str]
) -> ColumnDecision:
    """A scale's decision, with gaps for the likes of "Refused" among the ``named`` that are no ``grades``."""
    kept = _vouched(column, cells) | set(map(fold, grades))
    gaps = {fold(level): level for level in non_answers(named) if fold(level) not in kept}
    return replace(
        column,
        missing=tuple(dict.fromkeys((*column.missing, *gaps.values()))),
        levels=tuple(level for level in column.levels if fold(level) not in gaps),
    )


def _vouched(column: ColumnDecision, cells: Cells) -> set[str]:
    """The levels that the user calls real, by name or by code."""
    return {fold(cells.labels.get(one, one)) for one in column.not_missing}


def _certain_grades(column: ColumnDecision, cells: Cells, order: list[str]) -> list[str]:
    """The file's order, less an end such as "Other", and any label on what looks like a missing code."""
    doubted = {fold(level) for level in order[:1] + order[-1:] if may_be_no_grade(level)}
    if cells.is_numeric and cells.labels:
        counts, grades = cells.stored.value_counts().sort_index(), set(map(fold, order))
        counts = counts[[fold(cells.labels.get(as_text(code), "")) in grades for code in counts.index]]
        values = counts.index.to_numpy(float)
        for code in find_codes("", values, counts.to_numpy(int)):
            if code.value != -1 or 0 not in values:
                doubted.add(fold(cells.labels[as_text(code.value)]))
    return [level for level in order if fold(level) not in doubted - _vouched(column, cells)]

"""Whether a column is a scale, as the user or the file declares, and the order of its grades."""

from dataclasses import replace

from suture.base.errors import SutureError, listed
from suture.base.settings import Setting
from suture.tables.cell_parsers.levels import fold, speller
from suture.tables.cell_parsers.scales import natural_order
from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.settings.declarations import Declared
from suture.tables.sheets.cells import Cells
from suture.tables.sheets.names import split_names


def with_order(column: ColumnDecision, cells: Cells, declared: Declared) -> ColumnDecision:
    """The decision, marked if it is ``ordered``. Numbers that are so need no list of their grades."""
    if not (cells.ordered if declared.ordered is None else declared.ordered):
        return column
    if column.kind != "category":
        return replace(column, ordered=column.is_numeric)
    codes = {fold(code) for code in column.missing}
    levels = [level for level in column.levels if fold(level) not in codes]
    if declared.grades:
        typed = split_names(declared.grades, [*levels, *cells.levels])
        order = [*dict.fromkeys(speller(column.levels)(cells.labels.get(one, one)) for one in typed)]
    elif cells.ordered or (cells.labels and set(levels) <= set(column.order)):
        order = list(column.order)
    else:
        order = [*map(str, natural_order(levels) or ())]
    if not (absent := [level for level in levels if level not in order]):
        return replace(column, ordered=True, order=tuple(level for level in order if level in levels))
    if not declared.ordered:
        return column
    name = column.name
    fault = f"lacks {listed(absent)}" if order else f"cannot be told from the names {listed(levels, 8)}"
    raise SutureError(
        f"The order of '{name}' {fault}.",
        Setting("ordered", "GRADES", name, "lists them all, lowest first, with commas between"),
        Setting("missing", "LEVEL", name, "makes a gap of one that is no grade"),
        column=name,
    )

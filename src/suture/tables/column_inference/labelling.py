"""A column's label and unit, from the user's word or else the file's."""

from dataclasses import replace

from suture.tables.cell_parsers.units import split_unit
from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.layout.rows import is_value
from suture.tables.settings.declarations import Declared
from suture.tables.sheets.cells import Cells


def described(column: ColumnDecision, cells: Cells) -> ColumnDecision:
    """With what the file says. A patient's row may have passed for descriptions, so nothing is taken
    from an identifier or free text, nor anything that could be a cell.
    """
    text = cells.description
    if column.kind == "text" or not (text or cells.unit):
        return column
    could_be_cell = is_value(text) or (column.kind == "category" and text in cells.distinct.texts)
    label, unit = split_unit("" if could_be_cell else text)
    return replace(column, label=label, stated_unit=(cells.unit or unit) * (not column.convert))


def as_declared(column: ColumnDecision, declared: Declared) -> ColumnDecision:
    """An empty label or unit removes the file's."""
    if declared.label is not None:
        label, unit = split_unit(declared.label)
        column = replace(column, label=label, stated_unit=unit or column.stated_unit)
    return column if declared.unit is None else replace(column, stated_unit=declared.unit)

"""Cells to typed columns, as the decisions say."""

from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.sheets.cells import Cells
from suture.tables.typed_columns.dates import convert_dates
from suture.tables.typed_columns.marks import Converted
from suture.tables.typed_columns.numbers import convert_numbers
from suture.tables.typed_columns.recoding import recoded
from suture.tables.typed_columns.words import convert_words


def convert(cells: Cells, column: ColumnDecision) -> Converted:
    marked = {}
    if column.recode:
        cells, rows = recoded(cells, column.recode)
        marked = {"recoded": rows} if rows.any() else {}
    as_kind = (
        convert_numbers if column.is_numeric else convert_dates if column.kind == "date" else convert_words
    )
    converted = as_kind(cells, column)
    return Converted(converted.values, converted.marked | marked)

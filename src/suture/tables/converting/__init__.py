"""Cells to typed columns, as the decisions say."""

from suture.tables.cells import Cells
from suture.tables.converting.dates import convert_dates
from suture.tables.converting.marks import Converted
from suture.tables.converting.numbers import convert_numbers
from suture.tables.converting.recoding import recoded
from suture.tables.converting.words import convert_words
from suture.tables.decisions import ColumnDecision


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

"""Cells to typed columns, as the decisions say."""

from suture.tables.cells import Cells
from suture.tables.converting.dates import convert_dates
from suture.tables.converting.marks import Converted
from suture.tables.converting.numbers import convert_numbers
from suture.tables.converting.words import convert_words
from suture.tables.decisions import ColumnDecision


def convert(cells: Cells, column: ColumnDecision) -> Converted:
    if column.is_numeric:
        return convert_numbers(cells, column)
    return convert_dates(cells, column) if column.kind == "date" else convert_words(cells, column)

"""Convert a column's cells to numbers, dates or categories, as `column_inference` decided.

This decides nothing, so a later file or chunk is read exactly as the first was. Each change to a cell is
marked, and `conversion_notices` tells the user of it.
"""

from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.sheets.cells import Cells
from suture.tables.typed_columns.date_columns import convert_dates
from suture.tables.typed_columns.marks import Converted
from suture.tables.typed_columns.number_columns import convert_numbers
from suture.tables.typed_columns.recoding import recoded
from suture.tables.typed_columns.text_columns import convert_words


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

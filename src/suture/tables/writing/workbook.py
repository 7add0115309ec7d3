"""Cells to an Excel workbook, in which text is always text and never a formula or a link."""

import io
import math
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import pandas as pd

from suture.tables.sheets.cells import Sheet
from suture.tables.sheets.distinct import as_typed
from suture.tables.sheets.limits import check_limit
from suture.tables.writing.merging_fills import widened

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_575, 16_384, 32_767
_ADVICE = "Excel holds no more; write a CSV or Parquet file."
_FILLED = {"bg_color": "#FFF2CC", "italic": True}
_SHAPES = {"plain": {}, "date": {"num_format": "yyyy-mm-dd"}, "moment": {"num_format": "yyyy-mm-dd hh:mm:ss"}}


def write_workbook(sheet: Sheet, path: Path, marks: pd.DataFrame | None = None) -> None:
    """Write one sheet, with the cells in ``marks`` shaded."""
    import xlsxwriter

    check_limit(len(sheet.places), _MOST_ROWS, "The table has {} rows", _ADVICE)
    check_limit(len(sheet.columns), _MOST_COLUMNS, "The table has {} columns", _ADVICE)
    with xlsxwriter.Workbook(packed := io.BytesIO(), {"in_memory": True}) as workbook:
        page = workbook.add_worksheet(sheet.title if _is_valid_title(sheet.title) else None)
        bold = workbook.add_format({"bold": True})
        styles = [
            {name: workbook.add_format(shape | extra) for name, shape in _SHAPES.items()}
            for extra in ({}, _FILLED)
        ]
        page.freeze_panes(1, 0)
        for column, cells in enumerate(sheet.columns):
            page.set_column(column, column, min(max(len(cells.name) + 2, 12), 40))
            _write_text(page, 0, column, cells.heading or cells.name, bold)
            filled = [False] * len(cells.stored) if marks is None else marks[cells.name].tolist()
            for row, cell in enumerate(widened(cells.stored).tolist()):
                if pd.isna(cell) is not True:
                    _write_cell(page, row + 1, column, cell, styles[filled[row]])
    path.write_bytes(packed.getvalue())


def _is_valid_title(title: str) -> bool:
    return 0 < len(title) <= 31 and not set(title) & set("[]:*?/\\") and title == title.strip("'")


def _write_cell(page: Any, row: int, column: int, cell: object, styles: dict[str, Any]) -> None:
    if isinstance(cell, bool):
        page.write_boolean(row, column, cell, styles["plain"])
    elif (isinstance(cell, int) and abs(cell) < 10**15) or (isinstance(cell, float) and math.isfinite(cell)):
        page.write_number(row, column, cell, styles["plain"])
    elif isinstance(cell, date) and cell.year > 1900 and getattr(cell, "tzinfo", None) is None:
        has_clock = isinstance(cell, datetime) and cell.time() != time()
        page.write_datetime(row, column, cell, styles["moment" if has_clock else "date"])
    else:
        _write_text(page, row, column, as_typed(cell), styles["plain"])


def _write_text(page: Any, row: int, column: int, text: str, style: Any) -> None:
    check_limit(len(text), _LONGEST_TEXT, f"A cell in row {row + 1} has {{}} characters", _ADVICE)
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy this as XML.
        page.write_rich_string(row, column, text[:1], text[1:2], text[2:], style)
    else:
        page.write_string(row, column, text, style)

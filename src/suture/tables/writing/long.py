"""A table and its imputations as one long table, in the layout that R's mice and Stata's mi read."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from suture.tables.files.frames import from_frame
from suture.tables.reading.table import Table
from suture.tables.sheets.cells import TEXT, Cells, Dialect, Sheet
from suture.tables.writing import check_format, write_sheet
from suture.tables.writing.exports import Export
from suture.tables.writing.styles import Styles


def write_long(table: Table, long: pd.DataFrame, imputed: Collection[str], path: Path) -> None:
    """Write ``long``, which stacks copies of the table's frame with the gaps of ``imputed`` columns drawn.

    A program reads it, so text is in the standard dialect, gaps are blank, each level has one spelling and
    draws are not rounded. Columns that are only carried stay as they were typed.
    """
    form = check_format(path)
    stacked = _stacked(table, len(long), imputed)
    export = Export.of(stacked, long, Styles(table, list(imputed), is_sample=False, rounds=False))
    # A passive column may be new, or wholly blank in the table.
    calculated = [name for name in long if name not in table.frame or _is_blank(table, name, imputed)]
    columns = {cells.name: cells for cells in from_frame(long[calculated]).columns}
    for cells in export.own.columns:
        if cells.name not in columns:
            columns[cells.name] = replace(_for_analysis(export, cells, form), heading=None)
    sheet = Sheet(tuple(columns[name] for name in long), np.arange(len(long)), dialect=Dialect())
    write_sheet(sheet, path, export.marks.reindex(columns=long.columns, fill_value=False))


def _is_blank(table: Table, name: str, imputed: Collection[str]) -> bool:
    return name in imputed and name not in table.unread and table.frame[name].isna().all()


def _stacked(table: Table, length: int, imputed: Collection[str]) -> Table:
    """The table's rows again and again, with every imputed column as one that may be filled."""
    rows = np.arange(length) % len(table.frame)
    columns = tuple(
        replace(column, role="predictor")
        if column.name in imputed and not _is_blank(table, column.name, imputed)
        else column
        for column in table.decisions
    )
    return replace(
        table,
        frame=table.frame.iloc[rows].reset_index(drop=True),
        decisions=replace(table.decisions, columns=columns),
        sheet=table.sheet.take(rows),
        unread={name: unread[rows] for name, unread in table.unread.items()},
    )


def _for_analysis(export: Export, cells: Cells, form: str) -> Cells:
    column = export.table.decisions[cells.name]
    if column.role != "predictor":
        return export.shaped(cells, form)
    shaped = export.shaped(cells, form if form in ("spss", "stata") else "parquet")
    if column.kind != "category" or shaped.labels or shaped.is_numeric or not cells.typed_sample:
        return shaped
    levels = export.frame[cells.name].astype(TEXT)
    return replace(shaped, stored=levels.fillna(shaped.stored))

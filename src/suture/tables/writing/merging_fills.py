"""Fills put among a file's own cells, in the form that each column is typed in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from suture.base.arrays import Mask, Vector
from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.files.frames import simplified
from suture.tables.reading.table import Table, not_applicable
from suture.tables.sheets.cells import ARROW_TEXT, TEXT, Cells, Sheet
from suture.tables.sheets.distinct import as_text
from suture.tables.typed_columns import convert
from suture.tables.typed_columns.date_columns import EPOCH
from suture.tables.writing.styles import Styles

_DATE_FORMS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "": "%Y-%m-%d"}


def filled_cells(table: Table, filled: pd.DataFrame) -> pd.DataFrame:
    """Which cells an export fills: the gaps that ``filled`` closes, in predictors, where they apply."""
    if len(filled) != len(table.frame):
        raise ValueError("the filled frame must have the table's rows")
    skipped = not_applicable(table.frame, table.decisions)
    marks = {name: np.zeros(len(filled), dtype=bool) for name in table.frame}
    for name in table.decisions.predictors:
        if name in filled:
            marks[name] = table.frame[name].isna().to_numpy() & filled[name].notna().to_numpy()
        if name in table.unread:
            marks[name] = marks[name] & ~table.unread[name]
        if name in skipped:
            marks[name] = marks[name] & ~skipped[name].to_numpy()
    return pd.DataFrame(marks)


def typed_fills(table: Table, filled: pd.DataFrame, marks: pd.DataFrame, styles: Styles) -> pd.DataFrame:
    """The table's frame with the marked cells filled, each to the precision of its column."""
    frame = table.frame.copy()
    for column in table.decisions:
        name, rows = column.name, marks[column.name].to_numpy()
        if column.kind == "date" and frame[name].dtype.kind == "f":
            days = np.where(rows, np.rint(_floats(filled.get(name, frame[name]))), _floats(frame[name]))
            frame[name] = EPOCH + np.rint(days * 86_400) * np.timedelta64(1, "s")
        elif rows.any() and column.is_numeric:
            values = np.where(rows, styles.numbers[name].rounded(_floats(filled[name])), _floats(frame[name]))
            is_whole = frame[name].dtype.kind == "i" and (values[rows] % 1 == 0).all()
            frame[name] = pd.array(values, dtype="Int64") if is_whole else values
        elif rows.any():
            levels = [as_text(level) for level in filled[name][rows].tolist()]
            frame[name] = _put_texts(frame[name].astype(TEXT), rows, levels)
    return frame


def own_cells(table: Table, frame: pd.DataFrame, marks: pd.DataFrame, styles: Styles) -> Sheet:
    """The file's cells as they were typed, with the marked and converted ones taken from ``frame``."""
    skipped = not_applicable(table.frame, table.decisions)
    columns = []
    for cells in table.sheet.columns:
        column, rows = table.decisions[cells.name], marks[cells.name].to_numpy()
        stored = cells.stored
        if column.convert:
            rows = rows | convert(cells, column).marked.get("converted", np.False_)
        if rows.any():
            stored = _put(stored, rows, _as_typed(frame[cells.name][rows], cells, column, styles))
        if cells.name in skipped:  # A code left in a filled table would pass for a value.
            coded = convert(cells, column).marked.get("code", np.False_) & skipped[cells.name].to_numpy()
            stored = stored.mask(coded)
        columns.append(replace(cells, stored=stored))
    return replace(table.sheet, columns=tuple(columns))


def widened(stored: pd.Series) -> pd.Series:
    """Single precision as double, by its digits: 1.1 and not 1.100000023841858."""
    if stored.dtype.kind != "f" or stored.dtype.itemsize != 4:
        return stored
    return pd.Series(stored.to_numpy(np.float32, na_value=np.nan).astype(str).astype(float))


def _floats(cells: pd.Series) -> Vector:
    return cells.to_numpy(dtype=float, na_value=np.nan)


def _as_typed(fills: pd.Series, cells: Cells, column: ColumnDecision, styles: Styles) -> list[object]:
    if column.is_numeric:
        if not cells.is_text:
            return _floats(fills).tolist()
        numbers, positions = np.unique(_floats(fills), return_inverse=True)
        texts = [styles.numbers[cells.name].text(number) for number in numbers.tolist()]
        return np.array(texts, dtype=object)[positions].tolist()
    if column.kind == "date":
        if cells.is_text:
            return fills.dt.strftime(_DATE_FORMS[column.date_order]).tolist()
        return (fills.dt.date if types.infer_dtype(cells.stored) == "date" else fills).tolist()
    return [styles.levels[cells.name].get(level, level) for level in fills.tolist()]


def _put_texts(stored: pd.Series, rows: Mask, fills: Sequence[object]) -> pd.Series:
    texts = pa.chunked_array(pa.array(stored.array)).combine_chunks().cast(pa.large_string())
    merged = pc.replace_with_mask(texts, pa.array(rows), pa.array(fills, pa.large_string()))
    return pd.Series(pd.array(merged, dtype=TEXT), copy=False)


def _put(stored: pd.Series, rows: Mask, fills: list[object]) -> pd.Series:
    if stored.dtype in (TEXT, ARROW_TEXT) and types.infer_dtype(fills, skipna=False) == "string":
        return _put_texts(stored, rows, fills)
    if stored.dtype == np.float64 and types.infer_dtype(fills, skipna=False) == "floating":
        numbers = stored.to_numpy(copy=True)
        numbers[rows] = fills
        return pd.Series(numbers)
    merged = widened(stored).to_numpy(dtype=object, copy=True)
    merged[rows] = pd.Series(fills, dtype=object).to_numpy()
    if stored.dtype.kind in "iu":  # Long integers would not survive as floats.
        merged[rows] = [
            int(fill) if isinstance(fill, float) and fill.is_integer() else fill for fill in fills
        ]
        if types.infer_dtype(merged) == "integer":
            return pd.Series(merged).convert_dtypes()
    return simplified(pd.Series(merged, dtype=object))

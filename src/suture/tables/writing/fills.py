"""Fills put among a file's own cells, in the form that each column is typed in."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from suture.base.arrays import Mask, Vector
from suture.tables.cells import TEXT, Cells, Sheet
from suture.tables.converting import EPOCH, convert
from suture.tables.decisions import ColumnDecision
from suture.tables.distinct import as_text
from suture.tables.formats.frames import simplified
from suture.tables.table import Table, not_applicable

_MOST_DECIMALS = 12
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
        if name in skipped:
            marks[name] = marks[name] & ~skipped[name].to_numpy()
    return pd.DataFrame(marks)


def typed_fills(table: Table, filled: pd.DataFrame, marks: pd.DataFrame) -> pd.DataFrame:
    """The table's frame with the marked cells filled, each to the precision of its column."""
    frame = table.frame.copy()
    for column in table.decisions:
        name, rows = column.name, marks[column.name].to_numpy()
        if column.kind == "date" and frame[name].dtype.kind == "f":
            days = np.where(rows, np.rint(_floats(filled.get(name, frame[name]))), _floats(frame[name]))
            frame[name] = EPOCH + np.rint(days * 86_400) * np.timedelta64(1, "s")
        elif rows.any() and column.is_numeric:
            seen = _floats(frame[name])
            values = np.where(rows, _rounded(_floats(filled[name]), seen, column), seen)
            is_whole = frame[name].dtype.kind == "i" and (values[rows] % 1 == 0).all()
            frame[name] = pd.array(values, dtype="Int64") if is_whole else values
        elif rows.any():
            levels = frame[name].to_numpy(dtype=object, copy=True)
            levels[rows] = [as_text(level) for level in filled[name].to_numpy(dtype=object)[rows]]
            frame[name] = pd.array(levels, dtype=TEXT)
    return frame


def own_cells(table: Table, frame: pd.DataFrame, marks: pd.DataFrame) -> Sheet:
    """The file's cells as they were typed, with the marked ones taken from ``frame``."""
    skipped = not_applicable(table.frame, table.decisions)
    decimal = table.sheet.dialect.decimal if table.sheet.dialect else "."
    columns = []
    for cells in table.sheet.columns:
        column, rows = table.decisions[cells.name], marks[cells.name].to_numpy()
        stored = cells.stored
        if rows.any():
            stored = _put(stored, rows, _as_typed(frame[cells.name][rows], cells, column, decimal))
        if cells.name in skipped:  # A code left in a filled table would pass for a value.
            coded = convert(cells, column).marked.get("code", np.False_) & skipped[cells.name].to_numpy()
            stored = stored.mask(coded)
        columns.append(replace(cells, stored=stored))
    return replace(table.sheet, columns=tuple(columns))


def _floats(cells: pd.Series) -> Vector:
    return cells.to_numpy(dtype=float, na_value=np.nan)


def _decimals(seen: Vector) -> int | None:
    """The fewest decimals that write nearly all of these values, or None if they were never rounded."""
    values = np.unique(seen[np.abs(seen) < 1e15])
    for decimals in range(_MOST_DECIMALS + 1):
        if np.count_nonzero(values.round(decimals) != values) <= len(values) // 50:
            return decimals
    return None


def _rounded(fills: Vector, seen: Vector, column: ColumnDecision) -> Vector:
    """Fills at the precision of the seen values, without rounding out of their range."""
    seen = seen[~np.isnan(seen)]
    decimals = _decimals(seen)
    if len(seen) < 10 and decimals is not None and column.kind != "whole":
        # A few new rows do not show the column's precision.
        size = np.nanmedian(np.abs(fills))
        decimals = max(decimals, 2 - int(np.floor(np.log10(size))) if size else 0)
    if decimals is None:
        return fills
    with np.errstate(over="ignore"):
        rounded = np.where(np.abs(fills) < 1e15, fills.round(decimals), fills) + 0.0
    low, high = seen.min(initial=np.inf), seen.max(initial=-np.inf)
    return np.where((low <= fills) & (fills <= high), rounded.clip(low, high), rounded)


def _as_typed(fills: pd.Series, cells: Cells, column: ColumnDecision, decimal: str) -> list[object]:
    if column.is_numeric:
        if not cells.is_text:
            return _floats(fills).tolist()
        numbers, positions = np.unique(_floats(fills), return_inverse=True)
        return np.array(_as_texts(numbers.tolist(), cells, column, decimal), dtype=object)[positions].tolist()
    if column.kind == "date":
        return (fills.dt.strftime(_DATE_FORMS[column.date_order]) if cells.is_text else fills).tolist()
    # Each level is written as the file's commonest cell for it, which may be a code or a boolean.
    entries, first_rows = np.unique(cells.distinct.positions, return_index=True)
    rows = first_rows[np.argsort(cells.distinct.counts[entries], kind="stable")]
    levels = convert(cells, column).values.iloc[rows]
    codes = {label: float(code) if cells.is_numeric else code for code, label in cells.labels.items()}
    written = codes | dict(zip(levels.tolist(), cells.stored.iloc[rows].tolist(), strict=True))
    return [written.get(level, level) for level in fills.tolist()]


def _as_texts(numbers: list[float], cells: Cells, column: ColumnDecision, decimal: str) -> list[object]:
    """Numbers with the column's decimal mark, and its fixed decimals and its unit if it has them."""
    mark = column.decimal or decimal
    typed = [re.fullmatch(rf"-?\d+(?:[{mark}](\d+))?(\D*)", text) for text in cells.typed_sample]
    forms = {(len(match[1] or ""), match[2]) for match in typed if match and match[0] not in column.missing}
    places, units = {places for places, _ in forms}, {unit for _, unit in forms}
    least = places.pop() if len(places) == 1 else 0
    unit = units.pop() if len(units) == 1 and column.unit else ""
    texts = (
        np.format_float_positional(number, trim="k" if least else "-", min_digits=least or None)
        for number in numbers
    )
    return [text.replace(".", mark) + unit for text in texts]


def _put(stored: pd.Series, rows: Mask, fills: list[object]) -> pd.Series:
    merged = stored.to_numpy(dtype=object, copy=True)
    if stored.dtype == np.float32:
        merged[:] = [float(str(cell)) for cell in stored.to_numpy()]
    merged[rows] = pd.Series(fills, dtype=object).to_numpy()
    if stored.dtype.kind in "iu":  # Long integers would not survive as floats.
        merged[rows] = [
            int(fill) if isinstance(fill, float) and fill.is_integer() else fill for fill in fills
        ]
    return simplified(pd.Series(merged, dtype=object))

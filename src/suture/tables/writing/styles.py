"""How a column's values are typed, so that its fills can be typed alike."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from suture.base.arrays import Mask, Vector
from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.reading.table import Table
from suture.tables.sheets.cells import Cells
from suture.tables.typed_columns import convert

BEYOND_A_VALUE = ("unreadable", "undecided", "bound", "remark")
"""The marks of cells that say more than a number or a date can."""

_MOST_DECIMALS = 12
_ENOUGH_VALUES = 10  # A few new rows do not show a column's precision.


@dataclass(frozen=True)
class NumberStyle:
    """The seen values' precision and range, and their decimal mark, fixed decimals and unit in text."""

    decimals: int | None
    has_few_values: bool
    low: float
    high: float
    mark: str
    fixed_decimals: int
    unit: str

    @classmethod
    def of(cls, values: pd.Series, cells: Cells, column: ColumnDecision, decimal: str) -> Self:
        seen, mark = values.dropna().to_numpy(dtype=float), column.decimal or decimal
        typed = [re.fullmatch(rf"-?\d+(?:[{mark}](\d+))?(\D*)", text) for text in cells.typed_sample]
        forms = {(len(form[1] or ""), form[2]) for form in typed if form and form[0] not in column.missing}
        places, units = {places for places, _ in forms}, {unit for _, unit in forms}
        return cls(
            _decimals(seen),
            len(seen) < _ENOUGH_VALUES and column.kind != "whole",
            seen.min(initial=np.inf),
            seen.max(initial=-np.inf),
            mark,
            places.pop() if len(places) == 1 else 0,
            units.pop() if len(units) == 1 and column.unit else "",
        )

    def rounded(self, fills: Vector) -> Vector:
        """Fills at the precision of the seen values, without rounding out of their range."""
        if (decimals := self.decimals) is None:
            return fills
        if self.has_few_values:
            size = np.nanmedian(np.abs(fills))
            decimals = max(decimals, 2 - int(np.floor(np.log10(size))) if size else 0)
        with np.errstate(over="ignore"):
            rounded = np.where(np.abs(fills) < 1e15, fills.round(decimals), fills) + 0.0
        inside = (self.low <= fills) & (fills <= self.high)
        return np.where(inside, rounded.clip(self.low, self.high), rounded)

    def text(self, number: float) -> str:
        least = self.fixed_decimals
        digits = np.format_float_positional(number, trim="k" if least else "-", min_digits=least or None)
        return digits.replace(".", self.mark) + self.unit


class Styles:
    """A table's styles of numbers, and the cell that stands for each level, in these columns.

    The styles of a table that ``is_sample`` serve all the chunks of its file, which must agree in their
    types. So they also name the numbers and dates that ``stay_text``, since some cell is like >89.
    """

    def __init__(
        self, table: Table, names: list[str], *, is_sample: bool = True, rounds: bool = True
    ) -> None:
        self.is_sample = is_sample
        self.stay_text = {
            name for name in names if is_sample and marked_cells(table, name, BEYOND_A_VALUE).any()
        }
        self.numbers: dict[str, NumberStyle] = {}
        self.levels: dict[str, dict[object, object]] = {}
        decimal = table.sheet.dialect.decimal if table.sheet.dialect else "."
        for cells in table.sheet.columns:
            name, column = cells.name, table.decisions[cells.name]
            if name in names and column.is_numeric:
                style = NumberStyle.of(table.frame[name], cells, column, decimal)
                self.numbers[name] = style if rounds else replace(style, decimals=None)
            elif name in names and column.kind != "date":
                self.levels[name] = _commonest_cells(cells, column)


def marked_cells(table: Table, name: str, marks: Iterable[str]) -> Mask:
    """The cells of a column that have any of these marks from the reader."""
    marked = convert(table.sheet.column(name), table.decisions[name]).marked
    if name in table.unread:
        marked = marked | {"unreadable": table.unread[name] | marked.get("unreadable", np.False_)}
    return np.any([np.zeros(len(table.frame), bool), *(marked[mark] for mark in marks if mark in marked)], 0)


def _decimals(seen: Vector) -> int | None:
    """The fewest decimals that write nearly all of these values, or None if they were never rounded."""
    values = np.unique(seen[np.abs(seen) < 1e15])
    for decimals in range(_MOST_DECIMALS + 1):
        if np.count_nonzero(values.round(decimals) != values) <= len(values) // 50:
            return decimals
    return None


def _commonest_cells(cells: Cells, column: ColumnDecision) -> dict[object, object]:
    """The file's commonest cell for each level, which may be a code or a boolean."""
    entries, first_rows = np.unique(cells.distinct.positions, return_index=True)
    rows = first_rows[np.argsort(cells.distinct.counts[entries], kind="stable")]
    levels = convert(cells, column).values.iloc[rows]
    codes = {label: float(code) if cells.is_numeric else code for code, label in cells.labels.items()}
    return {**codes, **dict(zip(levels.tolist(), cells.stored.iloc[rows].tolist(), strict=True))}

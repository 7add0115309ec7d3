"""A filled table's cells as each kind of format should hold them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api import types

from suture.tables.cells import Cells, Sheet
from suture.tables.converting import convert
from suture.tables.table import Table
from suture.tables.writing.fills import filled_cells, own_cells, typed_fills
from suture.tables.writing.styles import Styles
from suture.tables.writing.typed import holds_labels


@dataclass(frozen=True)
class Export:
    """A table with its fills: ``frame`` has them typed, ``own`` among the file's cells, at ``marks``.

    A table that ``is_chunk`` gives each column a type that every other chunk can take too.
    """

    table: Table
    marks: pd.DataFrame
    frame: pd.DataFrame
    own: Sheet
    is_chunk: bool

    @classmethod
    def of(cls, table: Table, filled: pd.DataFrame, of_sample: Styles | None = None) -> "Export":
        """Fills take the table's own styles or, in a chunk, those of the file's sample."""
        marks = filled_cells(table, filled)
        styles = of_sample or Styles(table, list(marks.columns[marks.any()]))
        frame = typed_fills(table, filled, marks, styles)
        return cls(table, marks, frame, own_cells(table, frame, marks, styles), of_sample is not None)

    def sheet(self, form: str) -> Sheet:
        def shaped(cells: Cells) -> Cells:
            if form == "text":
                return self._spelled_out(cells)
            return self._for_workbook(cells) if form == "excel" else self._of_one_type(cells, form)

        return replace(self.own, columns=tuple(map(shaped, self.own.columns)))

    def _spelled_out(self, cells: Cells) -> Cells:
        """Labels in place of codes, and blanks for declared codes, for a format that can declare neither."""
        typed = self.frame[cells.name]
        if cells.labels and self.table.decisions[cells.name].kind == "category":
            return replace(cells, stored=typed.astype(object), labels={})
        if cells.missing or cells.missing_ranges:
            cells = replace(cells, stored=cells.stored.mask(typed.isna()))
        return replace(cells, labels={})

    def _for_workbook(self, cells: Cells) -> Cells:
        """Numbers and dates that were text become values; what they cannot say, such as >89, stays text."""
        cells, typed = self._spelled_out(cells), self.frame[cells.name]
        if cells.is_numeric or typed.dtype.kind not in "iufM":
            return cells
        marked = convert(cells, self.table.decisions[cells.name]).marked
        is_plain = typed.notna()
        for mark in ("bound", "unit", "remark"):
            is_plain &= ~marked.get(mark, np.False_)
        return replace(cells, stored=typed.astype(object).where(is_plain, cells.stored.astype(object)))

    def _of_one_type(self, cells: Cells, form: str) -> Cells:
        if form == "spss" and (cells.labels or cells.missing or cells.missing_ranges):
            return cells
        typed, column = self.frame[cells.name], self.table.decisions[cells.name]
        if cells.labels and not holds_labels(cells, form):
            cells = self._spelled_out(cells)
        is_loose = cells.is_text or types.is_object_dtype(cells.stored)
        if not is_loose or typed.dtype.kind not in "iufM":
            stored = cells.stored.mask(typed.isna())
            return replace(cells, stored=stored.fillna(typed) if column.blank and cells.is_text else stored)
        if self.is_chunk:  # A later one may bring a decimal among whole numbers, or a cell that is no date.
            widened = typed if typed.dtype.kind == "M" else typed.astype(float)
            return replace(cells, stored=widened) if column.role == "predictor" else cells
        unreadable = convert(cells, column).marked.get("unreadable", np.False_)
        return cells if column.role != "predictor" and unreadable.any() else replace(cells, stored=typed)

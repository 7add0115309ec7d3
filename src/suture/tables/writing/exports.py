"""A filled table's cells as each kind of format should hold them."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from suture.base.arrays import Mask
from suture.tables.reading.table import Table
from suture.tables.sheets.cells import TEXT, Cells, Sheet
from suture.tables.sheets.distinct import as_text
from suture.tables.writing.merging_fills import filled_cells, own_cells, typed_fills
from suture.tables.writing.statistical import holds_labels
from suture.tables.writing.styles import BEYOND_A_VALUE, Styles, marked_cells


@dataclass(frozen=True)
class Export:
    """A table with its fills, in two forms: the typed ``frame``, and the file's ``own`` cells.

    ``marks`` says which cells were filled.
    """

    table: Table
    marks: pd.DataFrame
    frame: pd.DataFrame
    own: Sheet
    styles: Styles

    @classmethod
    def of(cls, table: Table, filled: pd.DataFrame, styles: Styles | None = None) -> "Export":
        """Fills are styled like the table's values. A chunk is given the ``styles`` of the file's sample."""
        marks = filled_cells(table, filled)
        written = [column.name for column in table.decisions if column.convert or marks[column.name].any()]
        styles = styles or Styles(table, written, is_sample=False)
        frame = typed_fills(table, filled, marks, styles)
        return cls(table, marks, frame, own_cells(table, frame, marks, styles), styles)

    def sheet(self, form: str) -> Sheet:
        sheet = replace(self.own, columns=tuple(self.shaped(cells, form) for cells in self.own.columns))
        if form != "text" or sheet.dialect is None:
            return sheet
        unlabelled = (cells.name for cells in self.own.columns if not cells.labels)
        return replace(sheet, verbatim={name: ~self.marks[name].to_numpy() for name in unlabelled})

    def shaped(self, cells: Cells, form: str) -> Cells:
        """One of the ``own`` columns, as a format should hold it."""
        if form == "text":
            # A text file's labels come from a data dictionary, which reads its codes again.
            return cells if self.table.sheet.dialect else self._decoded(cells)
        return self._for_workbook(cells) if form == "excel" else self._for_typed_format(cells, form)

    def _gaps(self, name: str) -> Mask:
        return self.frame[name].isna().to_numpy() & ~self.table.unread.get(name, np.False_)

    def _decoded(self, cells: Cells) -> Cells:
        """Labels in place of codes, and blanks for declared codes, for a format that can declare neither."""
        if cells.labels and self.table.decisions[cells.name].kind == "category":
            levels = self.frame[cells.name].astype(object)
            if (unread := self.table.unread.get(cells.name)) is not None:
                levels = levels.mask(unread, cells.stored.map(as_text))
            in_order = sorted(cells.labels, key=float) if cells.is_numeric else cells.labels
            declared = tuple(cells.labels[code] for code in in_order if code not in cells.missing)
            return replace(cells, stored=levels, labels={}, levels=declared)
        if cells.missing or cells.missing_ranges:
            cells = replace(cells, stored=cells.stored.mask(self._gaps(cells.name)))
        return replace(cells, labels={})

    def _for_workbook(self, cells: Cells) -> Cells:
        """Numbers and dates that were text become values; what they cannot say, such as >89, stays text."""
        cells, typed = self._decoded(cells), self.frame[cells.name]
        if cells.is_numeric or typed.dtype.kind not in "iufM":
            return cells
        is_plain = typed.notna() & ~marked_cells(self.table, cells.name, (*BEYOND_A_VALUE, "unit", "recoded"))
        return replace(cells, stored=typed.astype(object).where(is_plain, cells.stored.astype(object)))

    def _for_typed_format(self, cells: Cells, form: str) -> Cells:
        name, typed, column = cells.name, self.frame[cells.name], self.table.decisions[cells.name]
        if form == "spss" and (cells.missing or cells.missing_ranges):
            return cells
        if cells.labels and not holds_labels(cells, form):
            cells = self._decoded(cells)
        is_mixed = types.is_object_dtype(cells.stored) and types.infer_dtype(cells.stored) != "date"
        if (cells.is_text or is_mixed) and typed.dtype.kind in "iufM":
            return self._parsed(cells)
        stored = cells.stored.mask(self._gaps(name))
        if cells.is_text and column.blank:
            stored = stored.fillna(typed)
        if cells.is_text and column.kind == "category":
            stored = self._with_recoded(stored, name)
        if cells.is_numeric and form == "parquet":
            stored = _narrowed(stored, self.table.sheet.column(name).stored)
        return replace(cells, stored=stored)

    def _parsed(self, cells: Cells) -> Cells:
        """Numbers or dates that were text, as values; but as text if a cell says more than a value can."""
        name, typed, column = cells.name, self.frame[cells.name], self.table.decisions[cells.name]
        if self.styles.is_sample and column.role != "predictor":  # A later chunk may hold anything here.
            return cells
        says_more = marked_cells(self.table, name, BEYOND_A_VALUE)
        if says_more.any() or name in self.styles.stay_text:
            texts = cells.stored if cells.is_text else cells.stored.map(as_text, na_action="ignore")
            texts = self._with_recoded(texts.astype(TEXT).mask(typed.isna() & ~says_more), name)
            if column.blank:
                texts = texts.fillna(typed.map(as_text, na_action="ignore").astype(TEXT))
            return replace(cells, stored=texts)
        # A later chunk may bring a decimal among whole numbers.
        is_widened = self.styles.is_sample and typed.dtype.kind != "M"
        return replace(cells, stored=typed.astype(float) if is_widened else typed)

    def _with_recoded(self, texts: pd.Series, name: str) -> pd.Series:
        """The value, in each cell that the user gave one."""
        if not (rows := marked_cells(self.table, name, ("recoded",))).any():
            return texts
        values = self.frame[name].astype(object).map(as_text, na_action="ignore").astype(TEXT)
        if self.table.decisions[name].decimal == ",":
            values = values.str.replace(".", ",")
        return texts.astype(TEXT).mask(rows, values)


def _narrowed(numbers: pd.Series, original: pd.Series) -> pd.Series:
    """Filled numbers in the column's original type, if that holds them."""
    if numbers.dtype == original.dtype:
        return numbers
    with suppress(pa.ArrowInvalid):
        narrow = pa.array(numbers, from_pandas=True).cast(pa.array(original[:0]).type)
        return pd.Series(pd.arrays.ArrowExtensionArray(narrow))
    return numbers

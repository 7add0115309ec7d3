"""One part of a table, filled: the sheets to write, and what to tell the user of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from suture.base.errors import counted
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.base.words import quantity
from suture.engines.coding import Coding, fit_coding
from suture.estimators.imputer import ImputerModel
from suture.estimators.novelty import far_values
from suture.tables.column_inference.roles import CONSTANT, EMPTY, FLAG
from suture.tables.matrix.encoding import encode, plain
from suture.tables.reading.table import Table, not_applicable
from suture.tables.sheets.cells import Sheet
from suture.tables.writing import as_sheet
from suture.tables.writing.exports import Export
from suture.tables.writing.styles import Styles


@dataclass(frozen=True)
class FilledPart:
    """``counts`` has each column's gaps ``filled`` and ``left``, and the values that the sample ``missed``.

    Only a whole table keeps its ``frame`` and ``marks``.
    """

    sheets: dict[str, Sheet]
    counts: pd.DataFrame
    notices: tuple[Notice, ...]
    frame: pd.DataFrame | None = None
    marks: pd.DataFrame | None = None


@dataclass(frozen=True)
class Sampled:
    """What the chunks must know of the sample. ``unvarying`` has the one value, or None, of some columns."""

    styles: Styles
    coding: Coding
    unvarying: dict[str, Any]

    @classmethod
    def of(cls, sample: Table, model: ImputerModel) -> "Sampled":
        frame, schema = sample.frame, model.inputs.schema
        reasons = sample.decisions.carried | model.inputs.carried
        unvarying = {
            name: next(iter(frame[name].dropna()), None)
            for name, reason in reasons.items()
            if reason in (EMPTY, CONSTANT, FLAG)
        }
        coding = fit_coding(encode(frame, schema), schema, "compressed")
        return cls(Styles(sample, schema.names), coding, unvarying)


@dataclass(frozen=True)
class ChunkFiller:
    """Fills parts of a table. ``forms`` has the format of the "filled" table and of the "mask", if wanted."""

    model: ImputerModel
    forms: dict[str, str]
    sampled: Sampled | None

    def __call__(self, part: Table, ready: pd.DataFrame | None = None) -> FilledPart:
        """``ready`` has the part's modelled columns, if they were filled with the rest of their patients."""
        frame = part.frame
        filled = self.fill(frame) if ready is None else _with_cells(frame, ready)
        for name, exempt in (*not_applicable(frame, part.decisions).items(), *part.unread.items()):
            filled[name] = filled[name].mask(exempt)
        marks = frame.isna() & filled.notna()
        left = filled.isna() & ~pd.DataFrame(part.unread, frame.index).reindex_like(frame).eq(True)
        sheets = {}
        if "filled" in self.forms:
            sheets["filled"] = self.sheet(part, filled)
        if "mask" in self.forms:
            sheets["mask"] = as_sheet(marks.astype(int), part)
        counts = pd.DataFrame({"filled": marks.sum(), "left": left.sum(), "missed": 0})
        if self.sampled is None:
            return FilledPart(sheets, counts, part.notices, filled, marks)
        for name, only in self.sampled.unvarying.items():
            seen = frame[name].dropna()
            counts.loc[name, "missed"] = len(seen) if only is None else (seen != only).sum()
        return FilledPart(sheets, counts, (*part.notices, *self._novelties(part, self.sampled)))

    def fill(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self.model.fill(frame, warn=False)

    def sheet(self, part: Table, filled: pd.DataFrame) -> Sheet:
        styles = self.sampled.styles if self.sampled else None
        return Export.of(part, filled, styles).sheet(self.forms["filled"])

    def _novelties(self, part: Table, sampled: Sampled) -> Iterator[Notice]:
        """Levels that the sample lacked, and numbers far from its own, as a rare missing code would be."""
        schema = self.model.inputs.schema
        if not len(schema):
            return
        values = encode(part.frame, schema, warn=False)
        far = far_values(values, schema, sampled.coding)
        for at, name in enumerate(schema.names):
            cells = part.frame[name]
            is_new = np.isnan(values[:, at]) & (cells.notna() & ~cells.isin(schema[at].withheld)).to_numpy()
            if schema[at].is_category and (rows := is_new).any():
                yield Notice(
                    name,
                    f"'{name}' holds levels that the sample lacks",
                    doubtful=True,
                    topic="Levels that the sample lacks are kept, but help no fill",
                    code="level_outside_sample",
                    cells=tuple(map(str, cells[rows].unique())),
                    rows=part.sheet.locate_all(rows),
                    consequence="so they are kept as typed, but are no help in filling",
                )
            if (rows := far[:, at] | (is_new & (not schema[at].is_category))).any():
                first = float(cells[rows].iloc[0])
                yield Notice(
                    name,
                    f"'{name}' has {counted(int(rows.sum()), 'value')} far outside the sample's range",
                    doubtful=True,
                    topic="Values far outside the sample's range are kept",
                    code="value_outside_sample",
                    cells=(quantity(first),),
                    rows=part.sheet.locate_all(rows),
                    settings=(
                        Setting("missing", plain(first), name, "makes it a gap, if it stands for one"),
                    ),
                )


def _with_cells(frame: pd.DataFrame, ready: pd.DataFrame) -> pd.DataFrame:
    """Chunks may differ in their levels, so a category keeps its own, and gains those of its fills."""
    filled = frame.copy()
    for name in ready.columns[frame[ready.columns].isna().any()]:
        cells, fills = frame[name], ready[name]
        if isinstance(cells.dtype, pd.CategoricalDtype):
            added = [level for level in fills.dropna().unique() if level not in cells.cat.categories]
            fills = fills.astype(object).astype(cells.cat.add_categories(added).dtype)
        filled[name] = fills
    return filled

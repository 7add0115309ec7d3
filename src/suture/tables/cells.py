"""A table as its file holds it, before anything is decided."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from suture.base.arrays import Indices, Mask, Vector
from suture.tables.decisions import Notice
from suture.tables.values.gaps import USUAL_SPELLINGS

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
_SAMPLE = 400
_USUAL_GAPS = pa.array(USUAL_SPELLINGS, pa.large_string())
_INVISIBLE = re.compile(r"[\x00\ufeff\u200b\u200e\u200f]|\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Distinct:
    """A column's different cells as trimmed text, so that each is interpreted once. A blank is ""."""

    texts: list[str]
    counts: Indices
    positions: Indices

    def spread(self, results: Any, dtype: Any = None) -> np.ndarray:
        """One result for each text, as one for each row."""
        return np.asarray(results, dtype=dtype)[self.positions]


@dataclass(frozen=True)
class Cells:
    """One column. ``stored`` holds text as typed, or the numbers, dates or mixture that the format stores.

    The other fields are what the file says of the column: its heading as typed, its description, its value
    labels, its missing codes, and whether it holds categories.
    """

    name: str
    stored: pd.Series
    heading: str | None = None
    description: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    missing_ranges: tuple[tuple[float, float], ...] = ()
    nominal: bool = False

    @property
    def is_text(self) -> bool:
        return isinstance(self.stored.dtype, pd.StringDtype)

    @property
    def is_numeric(self) -> bool:
        return self.stored.dtype.kind in "iuf"

    @cached_property
    def distinct(self) -> Distinct:
        # Mixed cells are told apart as text, since True equals 1.
        mixed = types.is_object_dtype(self.stored)
        positions, found = pd.factorize(self.stored.map(as_text) if mixed else self.stored)
        values = found.to_numpy() if self.stored.dtype == np.float32 else found.tolist()
        texts = [*map(as_text, values), ""]
        positions = np.where(positions < 0, len(found), positions)
        return Distinct(texts, np.bincount(positions, minlength=len(texts)), positions)

    @cached_property
    def plain_numbers(self) -> Vector | None:
        """The column as numbers, if each cell is a plain number or a usual gap. This is the fast path."""
        if self.stored.dtype == np.float32:
            return self.distinct.spread([float(text or "nan") for text in self.distinct.texts])
        if self.is_numeric:
            return self.stored.to_numpy(dtype=float, na_value=np.nan)
        if not self.is_text:
            return None
        texts = pa.array(self.stored)
        try:
            _cast(texts[:50])  # Failing is slow, so most text fails here, on a few cells.
            return _cast(texts)
        except pa.ArrowInvalid:
            return None

    @cached_property
    def typed_sample(self) -> list[str]:
        """Some different cells that were typed as text, from all over the column."""
        if not self.is_text and not types.is_object_dtype(self.stored):
            return []
        cells = self.stored.dropna() if self.stored.count() < 20 * _SAMPLE else self.stored
        spaced = cells.iloc[:: max(1, len(cells) // _SAMPLE)].dropna().drop_duplicates()
        return [cell.strip() for cell in spaced.tolist() if isinstance(cell, str)]

    def texts_at(self, rows: Mask) -> dict[str, int]:
        """How often each text, other than a blank, stands in these rows."""
        chosen = Cells(self.name, self.stored[rows & self.stored.notna().to_numpy()]).distinct
        counts: dict[str, int] = {}
        for text, count in zip(chosen.texts, chosen.counts.tolist(), strict=True):
            if text:
                counts[text] = counts.get(text, 0) + count
        return counts

    def take(self, rows: Mask | Indices | slice) -> "Cells":
        return replace(self, stored=self.stored.iloc[rows].reset_index(drop=True))


@dataclass(frozen=True)
class Dialect:
    """How a text file is written. ``quoted`` names the columns that are in quotes even without need."""

    separator: str = ","
    quote: str = '"'
    encoding: str = "utf-8"
    line_end: str = "\n"
    decimal: str = "."
    quoted: frozenset[str] = frozenset()
    quotes_header: bool = False
    quotes_gaps: bool = False
    is_named_csv: bool = False


@dataclass(frozen=True)
class Sheet:
    """A file's columns. ``places`` numbers each row as the user sees it, in lines or rows (``unit``)."""

    columns: tuple[Cells, ...]
    places: Indices
    unit: str = "row"
    dialect: Dialect | None = None
    has_header: bool = True
    title: str = ""
    notices: tuple[Notice, ...] = ()

    @property
    def names(self) -> list[str]:
        return [cells.name for cells in self.columns]

    def locate(self, row: int) -> str:
        return f"{self.unit} {self.places[row]}"

    def locate_all(self, rows: Mask | Indices, most: int = 4) -> str:
        """Some rows for a message: ``lines 3, 9 and 2 more``."""
        places = self.places[rows]
        rest = f" and {len(places) - most:,} more" if len(places) > most else ""
        return f"{self.unit}{'s' * (len(places) > 1)} {', '.join(map(str, places[:most]))}{rest}"

    def take(self, rows: Mask | Indices | slice) -> "Sheet":
        columns = tuple(cells.take(rows) for cells in self.columns)
        return replace(self, columns=columns, places=self.places[rows])

    def noting(self, *notices: Notice) -> "Sheet":
        return replace(self, notices=(*self.notices, *notices))


def as_text(cell: object) -> str:
    """Any cell as trimmed text. Whole numbers have no decimals, dates are ISO, and a null is ""."""
    if isinstance(cell, str):
        return (cell if cell.isprintable() else _INVISIBLE.sub("", cell)).strip()
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, float | np.floating):
        return "" if cell != cell else str(cell).removesuffix(".0")
    if isinstance(cell, datetime) and cell.time() == time():
        return date.isoformat(cell)
    return str(cell)


def _cast(texts: pa.Array) -> Vector:
    gaps = pc.is_in(texts, value_set=_USUAL_GAPS)
    if pc.any(gaps).as_py():
        texts = pc.if_else(gaps, None, texts)
    return pc.cast(texts, pa.float64()).to_numpy(zero_copy_only=False)

"""A table as its file holds it, before anything is decided."""

from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from suture.base.arrays import Indices, Mask, Vector
from suture.base.notices import Notice, Places
from suture.tables.cell_parsers.gaps import USUAL_SPELLINGS, is_gap, is_no_measurement, non_answers
from suture.tables.sheets.distinct import Distinct, as_text

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
ARROW_TEXT = pd.ArrowDtype(pa.string())
_SAMPLE = 200
_PROBE = 2_000
_WORTH_THREADS = 20_000
T = TypeVar("T")


class _cached(Generic[T]):
    """A cached property without the lock that all instances share in Python 3.11."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        return instance.__dict__.setdefault(self._compute.__name__, self._compute(instance))


@dataclass(frozen=True)
class Cells:
    """One column. ``stored`` holds text as typed, or the numbers, dates or mixture that the format stores.

    The other fields are what the file says of the column: its heading as typed, its description and unit,
    its value labels, its missing codes, whether it holds categories, and the ``levels`` that it declares,
    in order. They are ``ordered`` if the file says that this order is a ranking.
    """

    name: str
    stored: pd.Series
    heading: str | None = None
    description: str = ""
    unit: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    missing_ranges: tuple[tuple[float, float], ...] = ()
    nominal: bool = False
    levels: tuple[str, ...] = ()
    ordered: bool = False

    @property
    def is_text(self) -> bool:
        return isinstance(self.stored.dtype, pd.StringDtype) or self.stored.dtype == ARROW_TEXT

    @property
    def is_numeric(self) -> bool:
        return self.stored.dtype.kind in "iuf"

    @_cached
    def texts(self) -> pa.Array | pa.ChunkedArray:
        """The cells of a text column."""
        return pa.array(self.stored.array)

    @_cached
    def distinct(self) -> Distinct:
        return Distinct.of_texts(self.texts) if self.is_text else Distinct.of_values(self.stored)

    @_cached
    def direct_numbers(self) -> Vector | None:
        """Each row's number, if the column stores numbers, or plain ones as text that seldom repeat."""
        if self.is_numeric and self.stored.dtype != np.float32:
            return self.stored.to_numpy(dtype=float, na_value=np.nan)
        if not self.is_text or len(self.stored) < _PROBE:
            return None
        start = self.texts[:_PROBE]
        if len(pc.unique(start)) < 0.9 * (_PROBE - start.null_count):
            return None
        with suppress(pa.ArrowInvalid):
            has_words = pc.any(_is_usual_gap(start)).as_py()
            _cast(start[:20], has_words)  # Failing is slow, so most text fails here.
            return _cast(self.texts, has_words)
        return None

    def is_plain(self, decimal: str) -> bool:
        """Whether each cell is a gap or a number that needs no interpreting."""
        if self.direct_numbers is not None:
            return True
        entries = self.distinct.array
        if not any(text[:1] in "-0123456789" for text in self.typed_sample or [""]):
            return False
        others = entries.filter(np.isnan(self.distinct.plain_numbers(decimal)))
        return len(others) < _SAMPLE and all(map(is_gap, others.to_pylist()))

    @_cached
    def gap_codes(self) -> tuple[str, ...]:
        """The codes whose labels say that no number was recorded."""
        unanswered = non_answers([*self.labels.values()])
        return tuple(
            code for code, text in self.labels.items() if text in unanswered or is_no_measurement(text)
        )

    @_cached
    def typed_sample(self) -> list[str]:
        """Some cells that were typed as text, from all over the column."""
        if not self.is_text:
            mixed = self.stored.tolist() if self.stored.dtype == object else ()
            typed = list(dict.fromkeys(cell.strip() for cell in mixed if isinstance(cell, str)))
            return typed[:: 1 + len(typed) // _SAMPLE]
        entries = self.distinct.array if self.direct_numbers is None else self.texts[:_SAMPLE]
        return list(filter(None, entries[:: 1 + len(entries) // _SAMPLE].to_pylist()))

    @_cached
    def stored_numbers(self) -> frozenset[str]:
        """The numbers that a spreadsheet stores, as text. Their point is a decimal point in any language."""
        cells = () if self.is_text else self.stored.tolist()
        return frozenset(as_text(cell) for cell in cells if isinstance(cell, float)) - {""}

    def texts_at(self, rows: Mask) -> Counter[str]:
        """How often each text, other than a blank, stands in these rows."""
        if self.direct_numbers is None:
            distinct = Distinct(self.distinct.array, self.distinct.positions[rows])
        else:
            distinct = self.take(rows).distinct
        found = np.flatnonzero(distinct.counts)
        counts = Counter[str]()
        for text, count in zip(distinct.array.take(found).to_pylist(), distinct.counts[found], strict=True):
            counts[text] += int(count) * bool(text)
        return +counts

    def take(self, rows: Mask | Indices | slice) -> "Cells":
        return replace(self, stored=self.stored.iloc[rows].reset_index(drop=True))


@dataclass(frozen=True)
class Dialect:
    """How a text file is written.

    ``skips_spaces`` says that spaces after a separator belong to no cell. ``quoted`` names the columns that
    are in quotes even without need.
    """

    separator: str = ","
    quote: str = '"'
    encoding: str = "utf-8"
    line_end: str = "\n"
    decimal: str = "."
    quoted: frozenset[str] = frozenset()
    quotes_header: bool = False
    quotes_gaps: bool = False
    is_named_csv: bool = False
    skips_spaces: bool = False


@dataclass(frozen=True)
class Sheet:
    """A file's columns. ``places`` numbers each row as the user sees it, in lines or rows (``unit``).

    In the copy of a delimited file, ``verbatim`` marks the cells that are written exactly as they were typed.
    """

    columns: tuple[Cells, ...]
    places: Indices
    unit: str = "row"
    dialect: Dialect | None = None
    has_header: bool = True
    title: str = ""
    notices: tuple[Notice, ...] = ()
    verbatim: Mapping[str, Mask] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [cells.name for cells in self.columns]

    def column(self, name: str) -> Cells:
        return self._by_name[name]

    @_cached
    def _by_name(self) -> dict[str, Cells]:
        return {cells.name: cells for cells in self.columns}

    def prepare(self) -> None:
        """Do the slow part of reading each long text column, side by side."""
        if len(self.places) >= _WORTH_THREADS:
            with ThreadPoolExecutor(pa.cpu_count()) as pool:
                list(pool.map(lambda cells: cells.is_text and cells.typed_sample, self.columns))

    def locate(self, row: int) -> str:
        return f"{self.unit} {self.places[row]}"

    def locate_all(self, rows: Mask | Indices, most: int = 4) -> Places:
        """Some rows for a message: ``lines 3, 9 and 2 more``."""
        places = self.places[rows]
        return Places(self.unit, tuple(places[:most].tolist()), len(places))

    def take(self, rows: Mask | Indices | slice) -> "Sheet":
        columns = tuple(cells.take(rows) for cells in self.columns)
        return replace(self, columns=columns, places=self.places[rows])

    def noting(self, *notices: Notice) -> "Sheet":
        return replace(self, notices=(*self.notices, *notices))


def _is_usual_gap(texts: pa.Array) -> pa.Array:
    return pc.is_in(texts, value_set=pa.array(USUAL_SPELLINGS, texts.type))


def _cast(texts: pa.Array, has_words: bool) -> Vector:
    if has_words:
        texts = pc.if_else(_is_usual_gap(texts), None, texts)
    return pc.cast(texts, pa.float64()).to_numpy(zero_copy_only=False)

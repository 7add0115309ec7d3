"""A column's different cells, so that each is interpreted once and most without leaving Arrow."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from suture.base.arrays import Indices, Mask, Vector
from suture.tables.cell_parsers.gaps import GAP_PATTERN

_INVISIBLE = "[\x00\ufeff\u200b\u200e\u200f]|\x1b\\[[0-9;]*m"
_GUARDED = r"(?s)^'\s*([-+=@].*[^'])$"  # An apostrophe keeps a spreadsheet from running a formula.


@dataclass(frozen=True)
class Distinct:
    """``array`` holds the entries as trimmed text, with "" for a blank; ``positions`` gives each row's."""

    array: pa.Array
    positions: Indices
    _numbers: dict[str, Vector] = field(default_factory=dict)

    @classmethod
    def of_texts(cls, texts: pa.Array | pa.ChunkedArray) -> "Distinct":
        encoded = pc.dictionary_encode(texts, null_encoding="encode")
        parts = getattr(encoded, "chunks", [encoded])
        if not len(texts):
            return cls(pa.array([], pa.string()), np.arange(0))
        entries = pc.fill_null(parts[-1].dictionary, "")
        if not pc.all(pc.ascii_is_printable(entries)).as_py():
            entries = pc.replace_substring_regex(entries, _INVISIBLE, "")
        if pc.any(pc.starts_with(entries, "'")).as_py():
            entries = pc.replace_substring_regex(entries, _GUARDED, r"\1")
        positions = np.concatenate([part.indices.to_numpy() for part in parts], dtype=np.int64)
        return cls(pc.utf8_trim_whitespace(entries), positions)

    @classmethod
    def of_values(cls, values: pd.Series) -> "Distinct":
        # Mixed cells are told apart as text, since True equals 1.
        positions, found = pd.factorize(values.map(as_text) if values.dtype == object else values)
        entries = [*map(as_text, found.to_numpy() if values.dtype == np.float32 else found.tolist()), ""]
        return cls(pa.array(entries, pa.string()), np.where(positions < 0, len(found), positions))

    @cached_property
    def texts(self) -> list[str]:
        return self.array.to_pylist()

    @cached_property
    def counts(self) -> Indices:
        return np.bincount(self.positions, minlength=len(self.array))

    @cached_property
    def gaps(self) -> Mask:
        """The entries that are a gap in any column."""
        return self.matching(f"(?i){GAP_PATTERN}")

    def matching(self, pattern: str) -> Mask:
        return pc.match_substring_regex(self.array, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)

    def plain_numbers(self, decimal: str) -> Vector:
        """The entries that are only digits, a sign and this decimal mark; NaN for the others."""
        if decimal not in self._numbers:
            self._numbers[decimal] = self._plain_numbers(decimal)
        return self._numbers[decimal]

    def spread(self, results: Any, dtype: Any = None) -> np.ndarray:
        """One result for each entry, as one for each row."""
        return np.asarray(results, dtype=dtype).take(self.positions, mode="clip")

    def _plain_numbers(self, decimal: str) -> Vector:
        if decimal == ".":
            with suppress(pa.ArrowInvalid):
                pc.cast(self.array[1:4], pa.float64())  # Failing is slow, so words fail here.
                return _floats(self.array, pc.not_equal(self.array, ""))
        is_plain = pa.array(self.matching(rf"-?\d+([{decimal}]\d+)?([eE][-+]?\d+)?"))
        return _floats(pc.replace_substring(self.array, ",", ".") if decimal == "," else self.array, is_plain)


def as_text(cell: object) -> str:
    """Any cell as trimmed text. Whole numbers have no decimals, dates are ISO, and a null is ""."""
    if isinstance(cell, str):
        text = (cell if cell.isprintable() else re.sub(_INVISIBLE, "", cell)).strip()
        return re.sub(_GUARDED, r"\1", text) if text.startswith("'") else text
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, float | np.floating):
        return "" if cell != cell else str(cell).removesuffix(".0")
    if isinstance(cell, datetime) and cell.time() == time():
        return date.isoformat(cell)
    return str(cell)


def as_typed(cell: object) -> str:
    """Like `as_text`, but text stays exactly as it is."""
    return cell if isinstance(cell, str) else as_text(cell)


def _floats(texts: pa.Array, chosen: pa.Array) -> Vector:
    return pc.cast(pc.if_else(chosen, texts, None), pa.float64()).to_numpy(zero_copy_only=False)

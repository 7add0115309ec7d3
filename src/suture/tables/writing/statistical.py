"""Cells to SPSS and Stata files."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api import types

from suture.base.errors import SutureError
from suture.tables.sheets.cells import Cells, Sheet
from suture.tables.sheets.distinct import as_typed
from suture.tables.sheets.names import distinct_names
from suture.tables.writing.merging_fills import widened

_RESERVED = re.compile(
    r"all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with|byte|double|float|if|in|int|long|strl?\d*|using",
    re.IGNORECASE,
)
_LONGEST_NAME = {"spss": 64, "stata": 32}
_LONGEST_DESCRIPTION = {"spss": 255, "stata": 80}
_LONGEST_LABEL = {"spss": 120, "stata": 8_000}
_LENGTH: dict[str, Callable[[str], int]] = {"spss": lambda text: len(text.encode()), "stata": len}
_STATA_VERSION = 14  # Format 118. Only Stata/MP reads format 119.
_SPSS_FORMATS = {"date": "DATE11", "integer": "F10.0"}
_WHOLE = re.compile(r"-?\d{1,9}")


def write_statistical(sheet: Sheet, path: Path, program: str) -> None:
    """A name that the program forbids is changed, and kept as the column's description."""
    import pyreadstat

    columns = dict(zip(_valid_names(sheet.names, _LONGEST_NAME[program]), sheet.columns, strict=True))
    frame = pd.DataFrame({name: _plain(cells) for name, cells in columns.items()})
    descriptions = {
        name: cells.description or cells.name
        for name, cells in columns.items()
        if cells.description or name != cells.name
    }
    extras: dict[str, Any] = {
        "column_labels": _shortened(descriptions, _LONGEST_DESCRIPTION[program], program),
        "variable_value_labels": {name: _labels(cells, program) for name, cells in columns.items()},
    }
    try:
        if program == "stata":
            pyreadstat.write_dta(frame, path, version=_STATA_VERSION, **extras)
        else:
            declared = {name: codes for name, cells in columns.items() if (codes := _declared_codes(cells))}
            extras["variable_format"] = {
                name: _SPSS_FORMATS[content]
                for name, values in frame.items()
                if (content := types.infer_dtype(values)) in _SPSS_FORMATS
            }
            is_packed = path.suffix.lower() == ".zsav"
            pyreadstat.write_sav(frame, path, compress=is_packed, missing_ranges=declared, **extras)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise SutureError(f"Cannot write {path.name}: {error}. Write a CSV or Parquet file.") from error


def holds_labels(cells: Cells, program: str) -> bool:
    """Whether a format can store a column's codes with their labels. Stata labels only whole numbers."""
    is_whole = cells.is_numeric and all(map(_WHOLE.fullmatch, cells.labels))
    return program == "spss" or (program == "stata" and is_whole)


def _plain(cells: Cells) -> pd.Series:
    """A column as whole numbers, decimals, days, moments or text, which is all that these programs store."""
    stored = cells.stored
    if stored.dtype.kind == "M":
        moments = stored.dt.tz_localize(None)
        has_clock = (moments.dropna() != moments.dropna().dt.normalize()).any()
        return moments if has_clock or moments.isna().all() else moments.dt.date
    content = types.infer_dtype(stored)
    if stored.dtype.kind == "f" or (content == "integer" and not (stored.dropna().abs() > 2**53).any()):
        numbers = pd.Series(widened(stored).to_numpy(dtype=float, na_value=float("nan")))
        is_whole = content == "integer" and all(map(_WHOLE.fullmatch, cells.labels))
        return numbers.astype("Int32") if is_whole and not (numbers.abs() >= 1e9).any() else numbers
    if content == "date":
        return stored
    return pd.Series(map(as_typed, stored.tolist()), dtype=object)


def _code(code: str, cells: Cells) -> object:
    return code if cells.is_text else int(code) if re.fullmatch(r"-?\d+", code) else float(code)


def _labels(cells: Cells, program: str) -> dict[object, str]:
    labels = _shortened(cells.labels, _LONGEST_LABEL[program], program)
    return {_code(code, cells): label for code, label in labels.items()}


def _shortened(labels: Mapping[str, str], longest: int, program: str) -> dict[str, str]:
    """Labels that fit. A long one loses its middle, and gains its key if it would then equal another."""
    length = _LENGTH[program]

    def fitted(label: str, ending: str = "") -> str:
        if length(label) <= longest:
            return label
        shorter = (f"{label[: 2 * size]}...{label[-size:]}{ending}" for size in range(longest // 3, 0, -1))
        return next((text for text in shorter if length(text) <= longest), ending)

    uses = Counter(map(fitted, set(labels.values())))
    return {key: fitted(label, f" [{key}]" * (uses[fitted(label)] > 1)) for key, label in labels.items()}


def _declared_codes(cells: Cells) -> list[Any]:
    spans = ({"lo": low, "hi": high} for low, high in cells.missing_ranges)
    return [*spans, *(_code(code, cells) for code in cells.missing)]


def _clipped(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore")


def _valid_names(names: list[str], longest: int) -> list[str]:
    def valid(name: str) -> str:
        word = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", name)).strip("_")
        word = word if word[:1].isalpha() and not _RESERVED.fullmatch(word) else f"v_{word}".rstrip("_")
        fits = word == name and len(word) <= longest and len(word.encode()) <= _LONGEST_NAME["spss"]
        return word if fits else _clipped(word, longest - 5).rstrip("_")

    wanted = [valid(name) for name in names]
    # SPSS takes names that differ only in case for one.
    distinct = distinct_names([name.lower() for name in wanted])
    return [name + unique[len(name.lower()) :] for name, unique in zip(wanted, distinct, strict=True)]

"""Cells to the formats that give each column one type: Parquet, SPSS and Stata."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pandas.api import types

from suture.base.errors import SutureError
from suture.tables.cells import TEXT, Cells, Sheet
from suture.tables.distinct import as_text
from suture.tables.formats.frames import DESCRIPTIONS
from suture.tables.formats.names import distinct_names

_RESERVED = re.compile(
    r"all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with|byte|double|float|if|in|int|long|strl?\d*|using",
    re.IGNORECASE,
)
_LONGEST_NAME = {"spss": 64, "stata": 32}
_LONGEST_DESCRIPTION = {"spss": 255, "stata": 80}


def to_arrow(sheet: Sheet) -> pa.Table:
    columns = {cells.name: pa.array(_one_type(cells.stored), from_pandas=True) for cells in sheet.columns}
    descriptions = {cells.name: cells.description for cells in sheet.columns if cells.description}
    return pa.table(columns, metadata={DESCRIPTIONS: json.dumps(descriptions)})


def write_parquet(sheet: Sheet, path: Path) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(to_arrow(sheet), path)


def write_statistical(sheet: Sheet, path: Path, program: str) -> None:
    """A name that the program forbids is changed, and kept as the column's description."""
    import pyreadstat

    columns = dict(zip(_valid_names(sheet.names, _LONGEST_NAME[program]), sheet.columns, strict=True))
    frame = pd.DataFrame({name: _plain(cells.stored) for name, cells in columns.items()})
    descriptions = [
        _clipped(
            cells.description or ("" if name == cells.name else cells.name), _LONGEST_DESCRIPTION[program]
        )
        for name, cells in columns.items()
    ]
    extras: dict[str, Any] = {
        "column_labels": [description or None for description in descriptions],
        "variable_value_labels": {name: _labels(cells) for name, cells in columns.items() if cells.labels},
    }
    try:
        if program == "stata":
            pyreadstat.write_dta(frame, path, **extras)
        else:
            declared = {name: codes for name, cells in columns.items() if (codes := _declared_codes(cells))}
            is_packed = path.suffix.lower() == ".zsav"
            pyreadstat.write_sav(frame, path, compress=is_packed, missing_ranges=declared, **extras)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise SutureError(f"Cannot write {path.name}: {error}. Write a CSV or Parquet file.") from error


def holds_labels(cells: Cells, program: str) -> bool:
    """Whether a format can store a column's codes with their labels. Stata labels only whole numbers."""
    is_whole = cells.is_numeric and all(re.fullmatch(r"-?\d{1,9}", code) for code in cells.labels)
    return program == "spss" or (program == "stata" and is_whole)


def _one_type(stored: pd.Series) -> pd.Series:
    if not types.is_object_dtype(stored) or types.infer_dtype(stored) in ("boolean", "integer", "date"):
        return stored
    return stored.map(as_text, na_action="ignore").astype(TEXT)


def _plain(stored: pd.Series) -> pd.Series:
    """A column as floats, dates or text, which is all that these programs store."""
    if stored.dtype.kind == "M":
        return stored.dt.tz_localize(None)
    content = types.infer_dtype(stored)
    if stored.dtype.kind == "f" or (content == "integer" and not (stored.dropna().abs() > 2**53).any()):
        return pd.Series(stored.to_numpy(dtype=float, na_value=float("nan")))
    if content == "date":
        return stored
    return pd.Series(
        [cell if isinstance(cell, str) else as_text(cell) for cell in stored.tolist()], dtype=object
    )


def _code(code: str, cells: Cells) -> object:
    return code if cells.is_text else int(code) if re.fullmatch(r"-?\d+", code) else float(code)


def _labels(cells: Cells) -> dict[object, str]:
    return {_code(code, cells): label for code, label in cells.labels.items()}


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

"""Tables to files. The suffix chooses the format; callers pass a scratch path from ``base.outputs``.

`exports` puts fills among a table's own cells, and shapes them for a format. Each format has its writer.
"""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.tables.files.frames import from_frame
from suture.tables.files.text import PACKERS, inner_suffix
from suture.tables.reading.table import Table
from suture.tables.sheets.cells import Sheet
from suture.tables.writing.delimited import text_writer
from suture.tables.writing.parquet import write_parquet
from suture.tables.writing.statistical import write_statistical
from suture.tables.writing.workbook import write_workbook

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat")
_BINARY = {".xlsx": "excel", ".parquet": "parquet", ".sav": "spss", ".zsav": "spss", ".dta": "stata"}


def check_format(path: PathLike) -> str:
    """The format that a file's name asks for. Call this before any work, to refuse an unknown one.

    >>> check_format("filled.csv.gz"), check_format("filled.sav")
    ('text', 'spss')
    """
    path = Path(path)
    if inner_suffix(path) in _TEXT and path.suffix.lower() in (*_TEXT, *PACKERS):
        return "text"
    if path.suffix.lower() in _BINARY:
        return _BINARY[path.suffix.lower()]
    raise SutureError(
        f"Cannot tell how to write {path.name}. End its name in .csv, .tsv, .xlsx, .parquet, .sav or .dta."
    )


def write_frame(frame: pd.DataFrame, path: PathLike, like: Table | None = None) -> None:
    """Write results, without their index. Text takes the dialect of the table ``like``."""
    write_sheet(as_sheet(frame, like), Path(path))


def as_sheet(frame: pd.DataFrame, like: Table | None) -> Sheet:
    return replace(from_frame(frame), dialect=like.sheet.dialect if like else None)


def write_sheet(sheet: Sheet, path: Path, marks: pd.DataFrame | None = None) -> None:
    form = check_format(path)
    if form == "text":
        with text_writer(path, sheet) as add_rows:
            add_rows(sheet)
    elif form == "excel":
        write_workbook(sheet, path, marks)
    elif form == "parquet":
        write_parquet(sheet, path)
    else:
        write_statistical(sheet, path, form)

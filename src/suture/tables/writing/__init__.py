"""Tables to files. The suffix chooses the format; callers pass a scratch path from ``base.outputs``."""

from dataclasses import replace
from pathlib import Path
from typing import IO

import pandas as pd

from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.tables.cells import Dialect, Sheet
from suture.tables.formats.frames import from_frame
from suture.tables.formats.text import PACKERS
from suture.tables.table import Table
from suture.tables.writing.delimited import write_header, write_rows
from suture.tables.writing.fills import filled_cells, own_cells, typed_fills

__all__ = ["check_format", "filled_cells", "write_filled", "write_frame"]

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat")


def check_format(path: PathLike) -> str:
    """The format that a file's name asks for. Call this before any work, to refuse an unknown one."""
    if _suffix(Path(path)) in _TEXT:
        return "text"
    raise SutureError(f"Cannot tell how to write {Path(path).name}. End its name in .csv.")


def write_filled(table: Table, filled: pd.DataFrame, path: PathLike) -> None:
    """Write a table with its gaps taken from ``filled``, and every other cell as it was typed."""
    check_format(path)
    marks = filled_cells(table, filled)
    _write_text(own_cells(table, typed_fills(table, filled, marks), marks), Path(path))


def write_frame(frame: pd.DataFrame, path: PathLike, like: Table | None = None) -> None:
    """Write results, without their index. Text takes the dialect of the table ``like``."""
    check_format(path)
    _write_text(replace(from_frame(frame), dialect=like.sheet.dialect if like else None), Path(path))


def open_text(path: Path, dialect: Dialect) -> IO[str]:
    return PACKERS.get(path.suffix.lower(), open)(path, "wt", encoding=dialect.encoding, newline="")


def dialect_for(path: Path, own: Dialect | None) -> Dialect:
    """A table's own dialect, unless the output's name asks for another separator."""
    dialect = own or Dialect()
    if _suffix(path) in (".tsv", ".tab"):
        return replace(dialect, separator="\t")
    return dialect


def _suffix(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in PACKERS else path).suffix.lower()


def _write_text(sheet: Sheet, path: Path) -> None:
    dialect = dialect_for(path, sheet.dialect)
    with open_text(path, dialect) as stream:
        write_header(sheet, dialect, stream)
        write_rows(sheet, dialect, stream)

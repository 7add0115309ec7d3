"""A CSV or Parquet file that is written a chunk at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.tables.cells import Dialect, Sheet
from suture.tables.table import Table
from suture.tables.writing import as_sheet, check_format
from suture.tables.writing.delimited import dialect_for, open_text, write_header, write_rows
from suture.tables.writing.exports import Export
from suture.tables.writing.typed import to_arrow


class Appender:
    """Takes chunks with the same columns. The first sets the file's header, dialect and types."""

    def __init__(self, path: Path, closing: ExitStack) -> None:
        self._path, self._closing, self._form = path, closing, check_appendable(path)
        self._writer: Any = None
        self._dialect = Dialect()

    def add_filled(self, table: Table, filled: pd.DataFrame) -> None:
        """As ``write_filled``."""
        sheet = Export.of(table, filled).sheet(self._form)
        if self._form == "parquet" and table.sheet.dialect is not None:
            # Text that has held only whole numbers may yet bring a decimal.
            columns = (
                replace(c, stored=c.stored.astype(float)) if c.is_numeric else c for c in sheet.columns
            )
            sheet = replace(sheet, columns=tuple(columns))
        self._add(sheet)

    def add_frame(self, frame: pd.DataFrame, like: Table | None = None) -> None:
        """As ``write_frame``."""
        self._add(as_sheet(frame, like, self._form == "text"))

    def _add(self, sheet: Sheet) -> None:
        if self._form == "parquet":
            return self._add_parquet(to_arrow(sheet))
        if self._writer is None:
            self._dialect = dialect_for(self._path, sheet.dialect)
            self._writer = self._closing.enter_context(open_text(self._path, self._dialect))
            write_header(sheet, self._dialect, self._writer)
        return write_rows(sheet, self._dialect, self._writer)

    def _add_parquet(self, chunk: pa.Table) -> None:
        from pyarrow.parquet import ParquetWriter

        if self._writer is None:
            self._writer = self._closing.enter_context(ParquetWriter(self._path, chunk.schema))
        try:
            self._writer.write_table(chunk.cast(self._writer.schema))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise SutureError(
                f"Cannot write {self._path.name}: a column's type changes down the table. Write a CSV file."
            ) from error


def check_appendable(path: PathLike) -> str:
    """Refuse, before any work, a format that cannot be written in chunks."""
    if (form := check_format(path)) not in ("text", "parquet"):
        raise SutureError(f"{Path(path).name} cannot be written in chunks. End its name in .csv or .parquet.")
    return form


@contextmanager
def appending(path: PathLike) -> Iterator[Appender]:
    """Yield a writer of chunks, and close its file. The file exists once a chunk is added."""
    with ExitStack() as closing:
        yield Appender(Path(path), closing)

"""A file that is written a chunk at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.tables.cells import Dialect, Sheet
from suture.tables.writing import check_format, write_sheet
from suture.tables.writing.delimited import dialect_for, open_text, write_header, write_rows
from suture.tables.writing.typed import to_arrow


class Appender:
    """Takes sheets with the same columns. The first sets the header, the dialect and Parquet's types.

    A format that is not ``appendable`` takes one sheet.
    """

    def __init__(self, path: Path, closing: ExitStack) -> None:
        self._path, self._closing, self._form = path, closing, check_format(path)
        self._writer: Any = None
        self._dialect = Dialect()

    def take_types_from(self, sheet: Sheet) -> None:
        """Let these rows set the types, since a column may be blank all through the first chunk."""
        if self._form == "parquet":
            self._open_parquet(to_arrow(sheet).schema)

    def add(self, sheet: Sheet, marks: pd.DataFrame | None = None) -> None:
        if self._form == "parquet":
            self._add_parquet(to_arrow(sheet))
        elif self._form == "text":
            self._add_text(sheet)
        elif self._path.exists() and self._path.stat().st_size:
            raise SutureError(
                f"{self._path.name} cannot be written in chunks. End its name in .csv or .parquet."
            )
        else:
            write_sheet(sheet, self._path, marks)

    def _add_text(self, sheet: Sheet) -> None:
        if self._writer is None:
            self._dialect = dialect_for(self._path, sheet.dialect)
            self._writer = self._closing.enter_context(open_text(self._path, self._dialect))
            write_header(sheet, self._dialect, self._writer)
        write_rows(sheet, self._dialect, self._writer)

    def _open_parquet(self, schema: pa.Schema) -> None:
        from pyarrow.parquet import ParquetWriter

        self._writer = self._closing.enter_context(ParquetWriter(self._path, schema))

    def _add_parquet(self, chunk: pa.Table) -> None:
        if self._writer is None:
            self._open_parquet(chunk.schema)
        schema = self._writer.schema
        columns = [self._cast(chunk[field.name], field) for field in schema]
        self._writer.write_table(pa.Table.from_arrays(columns, schema=schema))

    def _cast(self, cells: pa.ChunkedArray, field: pa.Field) -> pa.Array:
        try:
            is_blank = cells.null_count == len(cells)
            return pa.nulls(len(cells), field.type) if is_blank else cells.cast(field.type)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise SutureError(
                f"Cannot write {self._path.name}: the type of '{field.name}' changes down the table. "
                "Write a CSV file."
            ) from error


def appendable(path: PathLike) -> bool:
    return check_format(path) in ("text", "parquet")


@contextmanager
def appending(path: PathLike) -> Iterator[Appender]:
    """Yield a writer of chunks, and close its file. The file exists once a chunk is added."""
    with ExitStack() as closing:
        yield Appender(Path(path), closing)

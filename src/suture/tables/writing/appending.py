"""A file that is written a chunk at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.tables.sheets.cells import Dialect, Sheet
from suture.tables.writing import check_format, write_sheet
from suture.tables.writing.delimited import dialect_for, open_text, write_header, write_rows
from suture.tables.writing.parquet import ParquetChunks, to_arrow


class Appender:
    """Takes sheets with the same columns. The first sets the header, the dialect and Parquet's types.

    A format that is not ``appendable`` takes one sheet.
    """

    def __init__(self, path: Path, files: ExitStack) -> None:
        self._path, self._files, self._form = path, files, check_format(path)
        self._writer: Any = None
        self._dialect = Dialect()

    def take_types_from(self, sheet: Sheet) -> None:
        """Let these rows set the types, since a column may be blank all through the first chunk."""
        if self._form == "parquet":
            self._parquet(sheet)

    def add(self, sheet: Sheet, marks: pd.DataFrame | None = None) -> None:
        if self._form == "parquet":
            self._parquet(sheet).add(to_arrow(sheet))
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
            self._writer = self._files.enter_context(open_text(self._path, self._dialect))
            write_header(sheet, self._dialect, self._writer)
        write_rows(sheet, self._dialect, self._writer)

    def _parquet(self, sheet: Sheet) -> ParquetChunks:
        if self._writer is None:
            decimal = (sheet.dialect or Dialect()).decimal
            chunks = ParquetChunks(self._path, to_arrow(sheet).schema, decimal)
            self._writer = self._files.enter_context(closing(chunks))
        return self._writer


def appendable(path: PathLike) -> bool:
    return check_format(path) in ("text", "parquet")


@contextmanager
def appending(path: PathLike) -> Iterator[Appender]:
    """Yield a writer of chunks, and close its file. The file exists once a chunk is added."""
    with ExitStack() as files:
        yield Appender(Path(path), files)

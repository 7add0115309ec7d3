"""A file that is written a chunk at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pandas as pd

from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.tables.sheets.cells import Sheet
from suture.tables.writing import check_format, write_sheet
from suture.tables.writing.delimited import text_writer
from suture.tables.writing.parquet import ParquetChunks


class Appender:
    """Takes sheets with the same columns. The first sets the header, the dialect and Parquet's types.

    A format that is not ``appendable`` takes one sheet.
    """

    def __init__(self, path: Path, files: ExitStack) -> None:
        self._path, self._files, self._form = path, files, check_format(path)
        self._add_rows: Callable[[Sheet], None] | None = None

    def take_types_from(self, sheet: Sheet) -> None:
        """Let these rows set the types, since a column may be blank all through the first chunk."""
        if self._form == "parquet" and self._add_rows is None:
            self._add_rows = self._files.enter_context(closing(ParquetChunks(self._path, sheet))).add

    def add(self, sheet: Sheet, marks: pd.DataFrame | None = None) -> None:
        self.take_types_from(sheet)
        if self._form == "text" and self._add_rows is None:
            self._add_rows = self._files.enter_context(text_writer(self._path, sheet))
        if self._add_rows:
            self._add_rows(sheet)
        elif self._path.exists() and self._path.stat().st_size:
            raise SutureError(
                f"{self._path.name} cannot be written in chunks. End its name in .csv or .parquet."
            )
        else:
            write_sheet(sheet, self._path, marks)


def appendable(path: PathLike) -> bool:
    return check_format(path) in ("text", "parquet")


@contextmanager
def appending(path: PathLike) -> Iterator[Appender]:
    """Yield a writer of chunks, and close its file. The file exists once a chunk is added."""
    with ExitStack() as files:
        yield Appender(Path(path), files)

"""A CSV file or Parquet folder that may exceed memory, as sheets of a bounded number of rows."""

import io
from collections.abc import Collection, Iterator
from pathlib import Path

import pyarrow as pa

from suture.base.errors import SutureError
from suture.tables.files import check_cell_sizes, find_format, naming, read_sheet
from suture.tables.files.delimited import stream_delimited
from suture.tables.files.parquet import batches, from_arrow, open_parquet
from suture.tables.files.text import NAME_ENCODING, PACKERS, find_encoding, open_bytes
from suture.tables.layout.rows import HEAD_ROWS
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.cells import Sheet
from suture.tables.sheets.limits import LONGEST_CELL, MOST_COLUMNS, check_limit

LARGE_BYTES, LARGE_CELLS = 40_000_000, 8_000_000

_PACKING = 5  # About how far a table packs.
_BYTES_A_CELL = 24
_BLOCK = 2**20
_LONGEST_LINE = MOST_COLUMNS * LONGEST_CELL // 100


def is_large(path: Path) -> bool:
    """Whether a file can be streamed, and is large enough to need it."""
    with naming(path):
        form = _streamed_format(path)
        if form == "parquet":
            dataset = open_parquet(path)
            return dataset.count_rows() * len(dataset.schema) > LARGE_CELLS
        is_packed = path.suffix.lower() in (*PACKERS, ".zip")
        return form == "text" and path.stat().st_size * (_PACKING if is_packed else 1) > LARGE_BYTES


def row_size(path: Path, options: ReadOptions, known: Collection[str]) -> int:
    """The cells in a row, where long text counts as several."""
    sheet = next(stream_sheets(path, options, known, HEAD_ROWS))
    size = sum(cells.stored.memory_usage(index=False, deep=True) for cells in sheet.columns if cells.is_text)
    return max(len(sheet.columns), int(size / len(sheet.places) / _BYTES_A_CELL))


def stream_sheets(path: Path, options: ReadOptions, known: Collection[str], rows: int) -> Iterator[Sheet]:
    """The file's rows in order, at most ``rows`` at a time. Other formats are read whole, and then cut."""
    with naming(path):
        form = _streamed_format(path)
    if form is None:
        yield from _cut(read_sheet(path, options, known), rows)
        return
    with naming(path):
        is_empty = True
        for sheet in _parquet(path, rows) if form == "parquet" else _text(path, options, known, rows):
            check_cell_sizes(sheet)
            is_empty &= not len(sheet.places)
            yield from _cut(sheet, rows)
        if is_empty:
            raise SutureError("It has no data rows.")


def _streamed_format(path: Path) -> str | None:
    form = find_format(path)
    return form if form in ("text", "parquet") and path.suffix.lower() not in (".arff", ".dat") else None


def _cut(sheet: Sheet, rows: int) -> Iterator[Sheet]:
    for start in range(0, len(sheet.places), rows):
        yield sheet if len(sheet.places) <= rows else sheet.take(slice(start, start + rows))


def _parquet(path: Path, rows: int) -> Iterator[Sheet]:
    first_row = 1
    for table in _gathered(batches(open_parquet(path), rows), rows):
        yield from_arrow(table, first_row)
        first_row += len(table)


def _gathered(parts: Iterator[pa.RecordBatch], rows: int) -> Iterator[pa.Table]:
    """Batches joined into tables of ``rows``, so that a folder of tiny files is not read in tiny chunks."""
    held, count = [], 0
    for batch in parts:
        held.append(batch)
        count += len(batch)
        if count >= rows:
            table = pa.Table.from_batches(held)
            yield table[:rows]
            held, count = table[rows:].to_batches(), count - rows
    if count:
        yield pa.Table.from_batches(held)


def _text(path: Path, options: ReadOptions, known: Collection[str], rows: int) -> Iterator[Sheet]:
    encoding, notices = find_encoding(b"" if options.encoding else _telling_bytes(path), options.encoding)
    with io.TextIOWrapper(open_bytes(path), encoding, newline="") as stream:
        for sheet in stream_delimited(_lines(stream, encoding), encoding, options, known, rows):
            yield sheet.noting(*notices)


def _telling_bytes(path: Path) -> bytes:
    """The start of a file, and its first lines that are not plain ASCII."""
    with open_bytes(path) as stream:
        start = block = stream.read(_BLOCK)
        while block and block.isascii():
            block = stream.read(_BLOCK)
        return start if block is start else start + block + stream.readline(_BLOCK)


def _lines(stream: io.TextIOWrapper, encoding: str) -> Iterator[str]:
    try:
        while line := stream.readline(_LONGEST_LINE + 1):
            if len(line) > _LONGEST_LINE:
                check_limit(len(line), _LONGEST_LINE, "A line has {} characters", "Shorten it.")
            yield line
    except UnicodeError:
        raise SutureError(f"It is not all {encoding} text.", NAME_ENCODING) from None

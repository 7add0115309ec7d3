"""Delimited text to sheets: one for a whole file, or one for each block of lines of a streamed file.

Both find the layout in the same way, and send each block through `_read_block`.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from suture.base.errors import SutureError
from suture.base.notices import Notice
from suture.tables.files.arff import is_arff
from suture.tables.files.dialects import record_reader, sniff
from suture.tables.layout.header import Header, find_header
from suture.tables.layout.ragged import Rows, lined_up
from suture.tables.layout.rows import HEAD_ROWS
from suture.tables.layout.summaries import Summaries
from suture.tables.layout.tidying import tidy
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.cells import Dialect, Sheet
from suture.tables.sheets.limits import LONGEST_CELL, check_width
from suture.tables.sheets.names import distinct_names

_LINE = re.compile(r"[^\r\n]*+(?:\r{0,2}\n|\r)|[^\r\n]+")
_MARKUP = re.compile(r"""\s*(<(\?xml|!doctype|html|table)|\[?\s*\{\s*")""", re.IGNORECASE)
_HEAD_LINES = 20 * HEAD_ROWS  # Cells may span lines.
_BLOCK = 2**20
_WINDOW = LONGEST_CELL // 2  # Where each window has a line end, no cell is too long.


@dataclass(frozen=True)
class Layout:
    """What the start of a text says of the rest. The data begin at character ``offset``, on line ``line``."""

    dialect: Dialect
    header: Header
    offset: int
    line: int


def read_delimited(data: bytes, encoding: str, options: ReadOptions, known: Collection[str]) -> Sheet:
    """The table in UTF-8 text that came from a file in ``encoding``."""
    size = _BLOCK
    while size < len(data) and max(data.count(end, 0, size) for end in b"\r\n") < _HEAD_LINES:
        size *= 4
    head = data[:size].decode(errors="ignore")
    layout = _find_layout(head, encoding, options, known)
    body = memoryview(data)[len(head[: layout.offset].encode()) :]
    return tidy(_read_block(body, layout.line, layout), layout.header)


def stream_delimited(
    lines: Iterator[str], encoding: str, options: ReadOptions, known: Collection[str], rows: int
) -> Iterator[Sheet]:
    """The same table from a file's lines, about ``rows`` at a time."""
    head = "".join(islice(lines, _HEAD_LINES)).removeprefix("\ufeff")
    if is_arff(head):
        raise SutureError("It is an ARFF file. End its name in .arff.")
    layout = _find_layout(head, encoding, options, known)
    lines, line = chain(io.StringIO(head[layout.offset :], newline=""), lines), layout.line
    size, summaries = max(rows, HEAD_ROWS), Summaries()
    block = _whole_records(lines, size, layout.dialect)
    while block:
        following = _whole_records(lines, size, layout.dialect)
        if len(following) < HEAD_ROWS:  # Footnotes are told from the rows above them.
            block, following = block + following, []
        body = memoryview("".join(block).removesuffix("\x1a").encode())
        yield tidy(_read_block(body, line, layout), layout.header, summaries, is_end=not following)
        block, line = following, line + len(block)


def _whole_records(lines: Iterator[str], count: int, dialect: Dialect) -> list[str]:
    """About ``count`` lines, and more if they end within a quoted cell."""
    block = list(islice(lines, count))

    def more() -> Iterator[str]:
        for line in lines:
            block.append(line)
            yield line

    if any(line.count(dialect.quote) % 2 for line in block):
        reader = record_reader(chain(block[:], more()), dialect)
        with suppress(csv.Error):  # Reading the block will name the line.
            next((row for row in reader if reader.line_num >= count), None)
    return block


def _find_layout(text: str, encoding: str, options: ReadOptions, known: Collection[str]) -> Layout:
    if _MARKUP.match(text):
        raise SutureError("It is a web page, XML or JSON. Save the table as CSV or xlsx.")
    lines = [match[0] for match in islice(_LINE.finditer(text), 2 * HEAD_ROWS)]
    stated = re.fullmatch(r'"?sep=(.)"?[,;\r\n]*', lines[0]) if lines else None  # Excel's own hint.
    dialect = replace(sniff(lines, options.separator or (stated[1] if stated else None)), encoding=encoding)
    skipped = len(lines[0]) if stated else 0
    head = list(islice(_records(text, 1 + bool(stated), dialect, skipped), HEAD_ROWS))
    check_width(max((len(row) for _, _, row in head), default=0))
    header = find_header([row for _, _, row in head], [line for line, _, _ in head], options.header, known)
    if header.start == len(head):
        return Layout(dialect, header, len(text), 1)
    line, offset, _ = head[header.start]
    rows = {offset: row for _, offset, row in head[header.start :] if any(row)}
    header = _with_row_names(header, list(rows.values()))
    if not dialect.skips_spaces and any(dialect.quote in line for line in lines):
        dialect = _with_quoting(dialect, text, header, rows, head[header.position][1])
    return Layout(dialect, header, offset, line)


def _read_block(body: memoryview, line: int, layout: Layout) -> Sheet:
    """The rows in UTF-8 text that starts on line ``line``."""
    header = layout.header
    has_header = header.headings is not None
    sheet = Sheet((), np.arange(0), "line", layout.dialect, has_header=has_header, notices=header.notices)
    if (columns := _regular_columns(body, layout)) is not None:
        sheet = replace(sheet, places=line + np.arange(len(columns[0])))
    else:
        records = _records(str(body, "utf-8"), line, layout.dialect)
        rows, notices = lined_up({at: row for at, _, row in records if row}, len(header.names))
        notices += _swallowed_rows(rows, layout.dialect.separator)
        by_column = list(zip(*rows.values(), strict=True)) or [()] * len(header.names)
        columns = [pa.array(cells, pa.string()) for cells in by_column]
        sheet = replace(sheet, places=np.array(list(rows), dtype=np.int64)).noting(*notices)
    stored = (pd.Series(pd.arrays.ArrowExtensionArray(column), copy=False) for column in columns)
    return replace(sheet, columns=header.columns(stored))


def _swallowed_rows(rows: Rows, separator: str) -> list[Notice]:
    """Name the first cell that holds whole rows, as when two stray quotes or ditto marks pair up."""
    for line, row in rows.items():
        for cell in row if len(row) > 2 else ():
            if "\n" in cell and cell.count(separator) == cell.count("\n") * (len(row) - 1):
                text = f"A quote in line {line} joins what look like several rows into one cell."
                return [Notice("", f"{text} If it is a stray one, remove it.", True)]
    return []


def _records(text: str, line: int, dialect: Dialect, start: int = 0) -> Iterator[tuple[int, int, list[str]]]:
    """Each record's line number, its place in the text, and its cells."""
    end = start

    def lines() -> Iterator[str]:
        nonlocal end
        for match in _LINE.finditer(text, start):
            end = match.end()
            yield match[0]

    reader = record_reader(lines(), dialect, strict=True)
    at, offset = line, start
    try:
        for row in reader:
            yield at, offset, row
            at, offset = line + reader.line_num, end
    except csv.Error as error:
        if "field limit" in str(error):
            raise SutureError(
                f"A cell in line {at} is longer than the limit of {LONGEST_CELL:,} characters. "
                "Shorten it, or close its quote."
            ) from None
        raise SutureError(
            f"Line {at} has a quote that is not closed, or text after one. Within quotes, a quote is doubled."
        ) from None


def _with_row_names(header: Header, rows: list[list[str]]) -> Header:
    """R writes no heading above its row names."""
    if header.headings is None or not rows or any(len(row) != len(header.names) + 1 for row in rows):
        return header
    if not any(row[-1] for row in rows) or len({row[0] for row in rows}) < max(len(rows), 2):
        return header
    headings = ["", *header.headings]
    shifted = [["", *row] for row in header.rows]
    return replace(
        header,
        names=distinct_names(headings),
        headings=headings,
        rows=shifted,
        descriptions=["", *header.descriptions],
    )


def _with_quoting(
    dialect: Dialect, text: str, header: Header, rows: dict[int, list[str]], top: int
) -> Dialect:
    """Note which columns are always in quotes. ``rows`` are by their place in the text, as ``top`` is."""
    quoted, bare, gaps = set[str](), set[str](), set[bool]()
    for offset, row in rows.items():
        for name, cell in zip(header.names, row, strict=False):
            is_quoted = text.startswith(dialect.quote, offset)
            offset += len(cell) + 1 + is_quoted * (2 + cell.count(dialect.quote))
            if cell in ("", "NA"):
                gaps.add(is_quoted)
            elif not (is_quoted and set(cell) & {dialect.separator, dialect.quote, "\n"}):
                (quoted if is_quoted else bare).add(name)
    names = (f"{dialect.quote}{heading}{dialect.quote}" for heading in header.headings or ())
    quotes_header = text.startswith(dialect.separator.join(names), top)
    quotes_gaps = gaps == {True} or (not gaps and not bare)
    return replace(
        dialect, quoted=frozenset(quoted - bare), quotes_header=quotes_header, quotes_gaps=quotes_gaps
    )


def _regular_columns(body: memoryview, layout: Layout) -> list[pa.ChunkedArray] | None:
    """The columns, if each line is one whole row. Arrow then splits it as `_records` would, far faster."""
    end = bytes(body[-_WINDOW:])
    if layout.dialect.skips_spaces or not end.strip():
        return None
    data = np.frombuffer(body, np.uint8)[: len(body) - len(end) + len(end.rstrip(b"\r\n"))]
    line_end = ord(layout.dialect.line_end[-1])
    line_ends = [np.count_nonzero(data[at : at + _WINDOW] == line_end) for at in range(0, len(data), _WINDOW)]
    names = [str(position) for position in range(len(layout.header.names))]
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)),
            pa.csv.ReadOptions(column_names=names, block_size=_BLOCK * (1 + len(names) // 100)),
            pa.csv.ParseOptions(delimiter=layout.dialect.separator, quote_char=layout.dialect.quote),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    lengths = (pc.max(pc.binary_length(column)).as_py() or 0 for column in table.columns)
    if not all(line_ends[:-1]) and max(lengths) > LONGEST_CELL:
        return None
    # Arrow would accept a quote that the last line leaves open.
    is_cut_short = end.rstrip(b"\r\n").splitlines()[-1].count(layout.dialect.quote.encode()) % 2
    return table.columns if table.num_rows == sum(line_ends) + 1 and not is_cut_short else None

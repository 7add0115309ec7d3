"""Cells to delimited text."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from suture.base.errors import SutureError
from suture.tables.files.text import PACKERS, inner_suffix
from suture.tables.sheets.cells import Cells, Dialect, Sheet
from suture.tables.sheets.distinct import as_typed
from suture.tables.writing.formula_injection import guarded

_ROWS_AT_ONCE = 50_000
_TEXT = pa.large_string()


@contextmanager
def text_writer(path: Path, first: Sheet) -> Iterator[Callable[[Sheet], None]]:
    """Start a file with the header and dialect of a ``first`` sheet, and yield a function that adds rows."""
    dialect, opener = _dialect_for(path, first.dialect or Dialect()), PACKERS.get(path.suffix.lower(), open)
    with opener(path, "wt", encoding=dialect.encoding, newline="") as stream:
        if first.has_header:
            headings = [(_heading(cells, first), dialect.quotes_header) for cells in first.columns]
            _write(headings, replace(dialect, quotes_gaps=True), stream)
        yield lambda sheet: _write_rows(sheet, dialect, stream)


def _dialect_for(path: Path, dialect: Dialect) -> Dialect:
    """A table's own dialect, unless the output's name asks for another separator than the table's did."""
    if inner_suffix(path) in (".tsv", ".tab"):
        return replace(dialect, separator="\t")
    if inner_suffix(path) == ".csv" and dialect.separator.isspace() and not dialect.is_named_csv:
        return replace(dialect, separator=";" if dialect.decimal == "," else ",")
    return dialect


def _heading(cells: Cells, sheet: Sheet) -> pa.Array:
    heading = pa.array([cells.name if cells.heading is None else cells.heading], _TEXT)
    return heading if cells.name in sheet.verbatim else guarded(heading)


def _write_rows(sheet: Sheet, dialect: Dialect, stream: IO[str]) -> None:
    for start in range(0, len(sheet.places), _ROWS_AT_ONCE):
        rows, columns = slice(start, start + _ROWS_AT_ONCE), []
        for cells in sheet.columns:
            texts, verbatim = _as_texts(cells.take(rows), dialect.decimal), sheet.verbatim.get(cells.name)
            if not cells.is_numeric:
                texts = guarded(texts, None if verbatim is None else verbatim[rows])
            columns.append((texts, cells.name in dialect.quoted))
        _write(columns, dialect, stream)


def _as_texts(cells: Cells, decimal: str) -> pa.Array:
    if cells.is_text:
        return cells.texts.cast(_TEXT)
    if cells.is_numeric:
        texts = pa.array(cells.stored, from_pandas=True).cast(_TEXT)
        return pc.replace_substring(texts, ".", decimal) if decimal != "." else texts
    return pa.array([_as_text(cell, decimal) for cell in cells.stored.tolist()], _TEXT)


def _as_text(cell: object, decimal: str) -> str:
    return as_typed(cell).replace(".", decimal) if isinstance(cell, float) else as_typed(cell)


def _write(columns: list[tuple[pa.Array, bool]], dialect: Dialect, stream: IO[str]) -> None:
    """Write columns of text, each with whether it is always in quotes."""
    # An empty cell needs quotes where it would otherwise vanish.
    quotes_blanks = dialect.separator == " " or len(columns) == 1
    quoted = [_quoted(pc.fill_null(texts, ""), dialect, quotes_blanks, always) for texts, always in columns]
    lines = pc.binary_join_element_wise(*quoted, pa.scalar(dialect.separator, _TEXT))
    try:
        stream.write(dialect.line_end.join([*lines.to_pylist(), ""]))
    except UnicodeEncodeError as error:
        raise SutureError(
            f"The table's encoding, {dialect.encoding}, has no '{error.object[error.start]}'. "
            "Write an xlsx or Parquet file, or save the table as UTF-8."
        ) from None


def _may_hold(texts: pa.Array, characters: str) -> bool:
    """One search of all the column's bytes, which is far quicker than one for each cell."""
    stored = b"".join(chunk.buffers()[2] or b"" for chunk in pa.chunked_array(texts).chunks)
    return any(character.encode() in stored for character in characters)


def _quoted(texts: pa.Array, dialect: Dialect, quotes_blanks: bool, always: bool) -> pa.Array:
    if not (always or quotes_blanks or _may_hold(texts, f"{dialect.separator}{dialect.quote}\r\n")):
        return texts
    special = rf"[\x{ord(dialect.separator):02x}{dialect.quote}\r\n]" + "|^$" * quotes_blanks
    needed = pc.match_substring_regex(texts, special)
    if always:
        bare = pa.array([] if dialect.quotes_gaps else ["", "NA"], _TEXT)
        needed = pc.or_(needed, pc.invert(pc.is_in(texts, value_set=bare)))
    if not pc.any(needed).as_py():
        return texts
    quote, nothing = (pa.scalar(text, _TEXT) for text in (dialect.quote, ""))
    doubled = pc.replace_substring(texts, dialect.quote, 2 * dialect.quote)
    return pc.if_else(needed, pc.binary_join_element_wise(quote, doubled, quote, nothing), texts)

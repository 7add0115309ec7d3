"""Cells to delimited text."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from suture.base.arrays import Mask
from suture.base.errors import SutureError
from suture.tables.files.text import PACKERS, inner_suffix
from suture.tables.sheets.cells import Cells, Dialect, Sheet
from suture.tables.sheets.distinct import as_text
from suture.tables.writing.formulas import CopiedSheet, guarded

_ROWS_AT_ONCE = 50_000


def open_text(path: Path, dialect: Dialect) -> IO[str]:
    return PACKERS.get(path.suffix.lower(), open)(path, "wt", encoding=dialect.encoding, newline="")


def dialect_for(path: Path, own: Dialect | None) -> Dialect:
    """A table's own dialect, unless the output's name asks for another separator than the table's did."""
    dialect = own or Dialect()
    if inner_suffix(path) in (".tsv", ".tab"):
        return replace(dialect, separator="\t")
    if inner_suffix(path) == ".csv" and dialect.separator.isspace() and not dialect.is_named_csv:
        return replace(dialect, separator=";" if dialect.decimal == "," else ",")
    return dialect


def write_header(sheet: Sheet, dialect: Dialect, stream: IO[str]) -> None:
    if not sheet.has_header:
        return
    columns = []
    for cells in sheet.columns:
        heading = _texts([cells.name if cells.heading is None else cells.heading])
        columns.append(
            (heading if cells.name in _verbatim(sheet) else guarded(heading), dialect.quotes_header)
        )
    _write(columns, replace(dialect, quotes_gaps=True), stream)


def write_rows(sheet: Sheet, dialect: Dialect, stream: IO[str]) -> None:
    verbatim = _verbatim(sheet)
    for start in range(0, len(sheet.places), _ROWS_AT_ONCE):
        rows, columns = slice(start, start + _ROWS_AT_ONCE), []
        for cells in sheet.columns:
            texts = _as_texts(cells.take(rows), dialect.decimal)
            if not cells.is_numeric:
                texts = guarded(texts, verbatim[cells.name][rows] if cells.name in verbatim else None)
            columns.append((texts, cells.name in dialect.quoted))
        _write(columns, dialect, stream)


def _verbatim(sheet: Sheet) -> Mapping[str, Mask]:
    return sheet.verbatim if isinstance(sheet, CopiedSheet) else {}


def _texts(values: list[str] | pa.Array) -> pa.Array:
    return pa.array(values, pa.large_string()) if isinstance(values, list) else values.cast(pa.large_string())


def _as_texts(cells: Cells, decimal: str) -> pa.Array:
    if cells.is_text:
        return _texts(cells.texts)
    if cells.is_numeric:
        texts = _texts(pc.cast(pa.array(cells.stored, from_pandas=True), pa.large_string()))
        return pc.replace_substring(texts, ".", decimal) if decimal != "." else texts
    return _texts([_as_text(cell, decimal) for cell in cells.stored.tolist()])


def _as_text(cell: object, decimal: str) -> str:
    if isinstance(cell, str):
        return cell
    return as_text(cell).replace(".", decimal) if isinstance(cell, float) else as_text(cell)


def _write(columns: list[tuple[pa.Array, bool]], dialect: Dialect, stream: IO[str]) -> None:
    """Write columns of text, each with whether it is always in quotes."""
    # An empty cell needs quotes where it would otherwise vanish.
    quotes_blanks = dialect.separator == " " or len(columns) == 1
    quoted = [_quoted(pc.fill_null(texts, ""), dialect, quotes_blanks, always) for texts, always in columns]
    lines = pc.binary_join_element_wise(*quoted, pa.scalar(dialect.separator, pa.large_string()))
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
        bare = _texts([] if dialect.quotes_gaps else ["", "NA"])
        needed = pc.or_(needed, pc.invert(pc.is_in(texts, value_set=bare)))
    if not pc.any(needed).as_py():
        return texts
    quote, nothing = (pa.scalar(text, pa.large_string()) for text in (dialect.quote, ""))
    doubled = pc.replace_substring(texts, dialect.quote, 2 * dialect.quote)
    return pc.if_else(needed, pc.binary_join_element_wise(quote, doubled, quote, nothing), texts)

"""A file of any format to a sheet of its cells, with a module for each format.

Cells stay as the file stores them. `layout` finds the table among them, and `writing` goes the other way.
"""

import lzma
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

import pyarrow as pa
import pyarrow.compute as pc

from suture.base.errors import SutureError
from suture.tables.files.arff import is_arff, read_arff
from suture.tables.files.delimited import read_delimited
from suture.tables.files.parquet import read_parquet
from suture.tables.files.r import R_SUFFIXES, read_r
from suture.tables.files.statistical import READERS, read_statistical
from suture.tables.files.text import as_utf8, find_encoding, read_bytes
from suture.tables.files.workbook import read_workbook
from suture.tables.layout.tidying import without_spacers
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.cells import Sheet
from suture.tables.sheets.limits import LONGEST_CELL, check_limit

_START = 2**18
_FOREIGN = (".pdf", ".doc", ".docx", ".json", ".suture", ".numbers")
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, BadZipFile, pa.ArrowInvalid, pa.ArrowNotImplementedError)


def read_sheet(path: Path, options: ReadOptions, known: Collection[str] = ()) -> Sheet:
    """A file's cells. ``known`` are names that its header is likely to hold."""
    with naming(path):
        sheet = _read(path, options, known)
        check_sheet(sheet)
        return sheet


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn any failure to read a file into an error that names it."""
    try:
        if not path.exists():
            raise SutureError("There is no such file. Check its name and folder.")
        yield
    except SutureError as error:
        raise error.within(f"Cannot read {path}.") from None
    except (OSError, *_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or "It is damaged, or not what its name says"
        raise SutureError(f"Cannot read {path}. {cause}.") from error


def check_sheet(sheet: Sheet) -> None:
    if not len(sheet.places) or not sheet.columns:
        raise SutureError("It has no data rows.")
    check_cell_sizes(sheet)


def check_cell_sizes(sheet: Sheet) -> None:
    for cells in sheet.columns:
        if cells.is_text and sheet.dialect is None:
            lengths = pc.utf8_length(cells.texts)
            if (longest := pc.max(lengths).as_py() or 0) > LONGEST_CELL:
                where = sheet.locate(pc.index(lengths, longest).as_py())
                check_limit(longest, LONGEST_CELL, f"A cell in {where} has {{}} characters", "Shorten it.")


def find_format(path: Path) -> str:
    """A workbook is known by its first bytes, since exports are often misnamed; others by their suffix."""
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in (".parquet", ".pq"):
        return "parquet"
    if suffix in R_SUFFIXES:
        return "r"
    if suffix in _FOREIGN:
        raise SutureError(f"suture does not read {suffix} files. Save the table as CSV, xlsx or Parquet.")
    if suffix in READERS or suffix == ".zip" or not path.is_file():
        return READERS.get(suffix, "text")
    with path.open("rb") as stream:
        return "workbook" if stream.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0") else "text"


def _read(path: Path, options: ReadOptions, known: Collection[str]) -> Sheet:
    form = find_format(path)
    if form == "parquet":
        return read_parquet(path)
    if form == "workbook":
        return read_workbook(path, options, known)
    if form == "r":
        return read_r(path, options)
    if form != "text":
        return read_statistical(path, form, options.encoding)
    data = read_bytes(path)
    encoding, notices = find_encoding(data, options.encoding)
    data = as_utf8(data, encoding)
    if is_arff(data[:_START].decode(errors="ignore")):
        return read_arff(data.decode()).noting(*notices)
    return without_spacers(read_delimited(data, encoding, options, known)).noting(*notices)

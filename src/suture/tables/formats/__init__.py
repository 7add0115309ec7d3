"""A file of any format to its cells."""

import lzma
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

import pyarrow as pa
import pyarrow.compute as pc

from suture.base.errors import SutureError
from suture.tables.cells import Sheet
from suture.tables.formats.delimited import read_delimited
from suture.tables.formats.frames import read_parquet
from suture.tables.formats.layout import without_spacers
from suture.tables.formats.text import decode, find_encoding, read_bytes
from suture.tables.limits import LONGEST_CELL, check_limit
from suture.tables.options import ReadOptions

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
        raise SutureError(f"Cannot read {path}. {error}") from None
    except (OSError, *_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or "It is damaged, or not what its name says"
        raise SutureError(f"Cannot read {path}. {cause}.") from error


def check_sheet(sheet: Sheet) -> None:
    if not len(sheet.places) or not sheet.columns:
        raise SutureError("It has no data rows.")
    for cells in sheet.columns:
        if cells.is_text:
            lengths = pc.binary_length(pa.array(cells.stored))
            if (longest := pc.max(lengths).as_py() or 0) > LONGEST_CELL:
                where = sheet.locate(pc.index(lengths, longest).as_py())
                check_limit(longest, LONGEST_CELL, f"A cell in {where} has {{}} characters", "Shorten it.")


def _read(path: Path, options: ReadOptions, known: Collection[str]) -> Sheet:
    if path.is_dir() or path.suffix.lower() == ".parquet":
        return read_parquet(path)
    data = read_bytes(path)
    encoding, notices = find_encoding(data, options.encoding)
    return without_spacers(read_delimited(decode(data, encoding), encoding, options, known)).noting(*notices)

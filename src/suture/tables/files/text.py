"""A file's bytes, unpacked and decoded."""

import bz2
import codecs
import gzip
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from suture.base.errors import SutureError, listed
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.tables.sheets.limits import MOST_UNPACKED_BYTES, check_unpacked

PACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
NAME_ENCODING = Setting("encoding", "NAME", effect="names its encoding")
_BLOCK = 2**24
_ENOUGH_ASCII = 2**16


def inner_suffix(path: Path) -> str:
    """The suffix of what a file holds: .csv for table.csv.gz."""
    return (Path(path.stem) if path.suffix.lower() in PACKERS else path).suffix.lower()


def open_bytes(path: Path) -> IO[bytes]:
    """A file as a stream, unpacked if its name says that it is packed."""
    if path.suffix.lower() != ".zip":
        return PACKERS.get(path.suffix.lower(), open)(path, "rb")
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise SutureError(f"It holds {listed(names) or 'nothing'}. Unpack it, and name one table.")
        return archive.open(names[0])


def read_bytes(path: Path) -> bytes:
    if path.suffix.lower() not in (*PACKERS, ".zip"):
        return path.read_bytes()
    return unpacked(lambda: open_bytes(path))


def unpacked(opened: Callable[[], IO[bytes]]) -> bytes:
    with opened() as stream:  # Measured first, so that a refusal takes no memory.
        size = 0
        while size <= MOST_UNPACKED_BYTES and (block := stream.read(_BLOCK)):
            size += len(block)
        check_unpacked(size)
    with opened() as stream:
        return stream.read()


def find_encoding(data: bytes, given: str | None = None) -> tuple[str, tuple[Notice, ...]]:
    """The encoding's name, with a notice if it was a guess."""
    if given is not None:
        return checked_encoding(given), ()
    import chardet

    telling = data[:_ENOUGH_ASCII] if data.isascii() else data
    found = chardet.detect(telling, max_bytes=len(telling) + 1, encoding_era=chardet.EncodingEra.MODERN_WEB)
    if found["encoding"] is None:
        raise SutureError("It is not text, nor named as a format that suture reads. Save it as CSV or xlsx.")
    name = codecs.lookup(found["encoding"]).name.replace("ascii", "utf-8")
    return name, () if name.startswith("utf") else (encoding_notice(name),)


def checked_encoding(given: str) -> str:
    try:
        "".encode(given)
    except LookupError:
        raise SutureError(f"There is no encoding '{given}'. Try utf-8 or cp1252.") from None
    return codecs.lookup(given).name


def encoding_notice(name: str) -> Notice:
    return Notice("", f"The text is read as {name}, so check its accented letters", settings=(NAME_ENCODING,))


def as_utf8(data: bytes, encoding: str) -> bytes:
    """A file's text as UTF-8, which is not copied if it is so already."""
    is_ready = encoding == "utf-8" and data.isascii() and not data.endswith(b"\x1a")
    return data if is_ready else _decode(data, encoding).encode()


def read_text(path: Path) -> str:
    data = path.read_bytes()
    return _decode(data, find_encoding(data)[0])


def _decode(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff").removesuffix("\x1a")
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise SutureError(f"Line {line} is not {encoding} text.", NAME_ENCODING) from None

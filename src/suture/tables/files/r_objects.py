"""The objects in an .rds or .RData file, with their attributes.

The rdata library parses the file, and runs nothing in it. Its own conversion to pandas is not used, since
that drops variable labels and fails on a workspace that also holds a function.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from suture.base.errors import SutureError
from suture.tables.files.text import NAME_ENCODING, PACKERS, checked_encoding, unpacked
from suture.tables.sheets.limits import check_cells

_PACKED = {b"\x1f\x8b": ".gz", b"BZ": ".bz2", b"\xfd7": ".xz"}
_LATIN_1, _UTF_8 = 1 << 2, 1 << 3  # A string's own mark of its encoding.
_UNREADABLE = (AssertionError, LookupError, NotImplementedError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True)
class RValue:
    """A parsed object. Its strings are in ``encoding`` unless they are marked otherwise."""

    parsed: Any
    encoding: str

    @property
    def type(self) -> str:
        """R's internal name, such as LGL, INT, REAL, STR or VEC (a list)."""
        return self.parsed.info.type.name

    @cached_property
    def attributes(self) -> dict[str, "RValue"]:
        return dict(self._inner(self.parsed.attributes).pairs()) if self.parsed.attributes else {}

    @property
    def elements(self) -> list["RValue"]:
        return [self._inner(element) for element in self.parsed.value]

    @property
    def values(self) -> Any:
        """A vector's numbers, masked or NaN for NA; or its strings, with None for NA."""
        return list(map(self._text, self.parsed.value)) if self.type == "STR" else self.parsed.value

    def attribute(self, name: str) -> list[Any]:
        """The values of an attribute that is a plain vector; none if it is absent."""
        found = self.attributes.get(name)
        if found is None or found.type not in ("STR", "INT", "REAL"):
            return []
        return found.values if found.type == "STR" else found.values.tolist()

    def inherits(self, *classes: str) -> bool:
        return not set(classes).isdisjoint(self.attribute("class"))

    def pairs(self) -> Iterator[tuple[str, "RValue"]]:
        """The names and values in a pairlist, such as a workspace."""
        rest = self
        while rest.type == "LIST":
            first, following = rest.parsed.value
            if rest.parsed.tag:
                yield self._text(self._inner(rest.parsed.tag).parsed.value) or "", self._inner(first)
            rest = self._inner(following)

    def _inner(self, parsed: Any) -> "RValue":
        return RValue(parsed.referenced_object or parsed, self.encoding)

    def _text(self, string: Any) -> str | None:
        marks = string.info.gp
        encoding = "utf-8" if marks & _UTF_8 else "cp1252" if marks & _LATIN_1 else self.encoding
        try:
            return None if string.value is None else string.value.decode(encoding)
        except (UnicodeError, LookupError):
            raise SutureError(f"Its text is not {encoding}.", NAME_ENCODING) from None


def load_r(path: Path, encoding: str | None) -> RValue:
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data

    data = path.read_bytes()
    if suffix := _PACKED.get(data[:2]):
        data = unpacked(lambda: PACKERS[suffix](path, "rb"))
    compact = {b"compact_intseq": _sequence, b"deferred_string": _numbers_as_strings}
    try:
        with warnings.catch_warnings(action="ignore"):
            file = parse_data(data, altrep_constructor_dict={**DEFAULT_ALTREP_MAP, **compact})
    except SutureError:
        raise
    except _UNREADABLE as error:
        raise SutureError(
            "It is damaged, or holds an R object that cannot be read. "
            "In R, save the data frame alone with saveRDS."
        ) from error
    return RValue(file.object, checked_encoding(encoding) if encoding else file.extra.encoding or "utf-8")


def _sequence(state: Any) -> tuple[Any, Any]:
    """R's compact form of 10:1, which the library cuts short if it descends."""
    from rdata.parser import RObjectType

    count, start, step = map(int, state.value)
    check_cells(count)
    return replace(state.info, type=RObjectType.INT), start + step * np.arange(count)


def _numbers_as_strings(state: Any) -> tuple[Any, Any]:
    """R's compact form of as.character(numbers), in which the library spells NA as a number."""
    from rdata.parser import RObject, RObjectType

    numbers = np.ma.masked_invalid(state.value[0].value).tolist()
    info = replace(state.info, type=RObjectType.CHAR, gp=0)
    texts = (None if number is None else f"{number:.15g}".encode() for number in numbers)
    return replace(info, type=RObjectType.STR), [RObject(info, text, None) for text in texts]

"""Weka's ARFF files, and KEEL's variety of them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile

import numpy as np
import pandas as pd

from suture.base.errors import SutureError
from suture.tables.layout.ragged import lined_up
from suture.tables.sheets.cells import TEXT, Cells, Sheet
from suture.tables.sheets.distinct import as_text
from suture.tables.sheets.limits import check_cells, check_width
from suture.tables.sheets.names import named_sheet

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_CELL = re.compile(rf"""\s*+(?:({_QUOTED})\s*+|([^,'"%][^,]*+|))(,|%.*|$)""")
_WORD = re.compile(rf"{_QUOTED}|\S+")
_ENTRY = re.compile(rf"\s*+(\d{{1,9}})\s++({_QUOTED}|[^,]++)\s*+(?:,|$)", re.ASCII)
_BEFORE_RANGE = r"[^\s{[]++(?=\[[-\d.]++, ?[-\d.]++]$)"  # KEEL's Age[18, 90].
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|{_BEFORE_RANGE}|[^\s{{]++)\s*+(.+)", re.IGNORECASE)
_START = re.compile(r"(?:\s++|[%#][^\r\n]*+)*+@(?:relation|attribute)\b", re.IGNORECASE)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_QUOTED_MARK = "\0?"  # Stands for '?' in quotes, which is a value.
_DATE_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*")
# Java's SimpleDateFormat in strptime's terms: by the whole run of a letter, or else by the letter.
_JAVA_DATES = {
    "yy": "%y", "y": "%Y", "YY": "%y", "Y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m",
    "d": "%d", "D": "%j", "EEEE": "%A", "E": "%a",
    "H": "%H", "k": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f",
    "z": "%Z", "Z": "%z", "X": "%z",
}  # fmt: skip


@dataclass(frozen=True)
class _Attribute:
    """``omitted`` is the value of a cell that a sparse row leaves out."""

    name: str
    levels: tuple[str, ...] = ()
    omitted: str = "0"
    date_format: str = ""


def is_arff(text: str) -> bool:
    return bool(_START.match(text))


def read_arff(text: str) -> Sheet:
    attributes: list[_Attribute] = []
    rows: dict[int, list[str]] | None = None
    for number, line in enumerate(map(str.strip, re.split(r"\r\n|\r|\n", text)), 1):
        try:
            if not line or line[0] == "%":
                continue
            if rows is not None:
                rows[number] = _sparse(line, attributes) if line[0] == "{" else _dense(line, len(attributes))
                check_cells(len(rows) * len(attributes))
            elif line.lower().startswith("@attribute"):
                attributes.append(_attribute(line))
                check_width(len(attributes))
            elif line.lower().startswith("@data") and attributes:
                rows = {}
            elif line[0] not in "@#":
                raise SutureError("It is neither a declaration nor below @attribute and @data lines.")
        except SutureError as error:
            raise error.within(f"Line {number} is at fault.") from None
    if not rows:
        raise SutureError("It has no data rows.")
    rows, notices = lined_up(rows, len(attributes))
    columns = list(map(_column, attributes, zip(*rows.values(), strict=True)))
    sheet = named_sheet(columns, np.array(list(rows)), "line")
    return replace(sheet, notices=(*notices, *sheet.notices))


def _attribute(line: str) -> _Attribute:
    match = _ATTRIBUTE.fullmatch(line)
    if match is None:
        raise SutureError("An attribute needs a name and a type.")
    name, kind = _unquoted(match[1]), match[2]
    if kind.startswith("{") and "}" in kind:
        levels = _cells(kind[1 : kind.rindex("}")])
        return _Attribute(name, tuple(levels), levels[0])
    word, *rest = _WORD.findall(kind)
    if word.lower() == "relational":
        raise SutureError(f"'{name}' is a relational attribute: each cell is a table. Flatten it first.")
    if word.lower() == "date":
        java = " ".join(map(_unquoted, takewhile(lambda word: word[0] != "%", rest)))
        return _Attribute(name, omitted="", date_format=_strptime_format(java))
    if not re.match(r"numeric|real|integer|string|\[", word, re.IGNORECASE):  # KEEL may give only a range.
        raise SutureError(f"'{name}' needs the type numeric, string, date, or its levels in braces.")
    return _Attribute(name, omitted="" if word.lower() == "string" else "0")


def _strptime_format(java: str) -> str:
    """A declared date format, or "" if it is only a time of day."""

    def field(match: re.Match[str]) -> str:
        if match[2] is None:
            return match[1] or "'"
        return _JAVA_DATES.get(match[0]) or _JAVA_DATES.get(match[2], match[0])

    form = _DATE_FIELD.sub(field, java.replace("%", "%%"))
    return form if re.search("%[yYmbBdj]", form) else ""


def _unquoted(cell: str) -> str:
    if not re.fullmatch(_QUOTED, cell):
        return cell.strip()
    if cell[1:-1] == "?":
        return _QUOTED_MARK
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])


def _cells(line: str) -> list[str]:
    if not re.search(r"""['"%]""", line):
        return [cell.strip() for cell in line.split(",")]
    cells, position = [], 0
    while match := _CELL.match(line, position):
        bare, comment, _ = (match[2] or "").partition(" %")
        cells.append(_unquoted(match[1]) if match[1] else bare.strip())
        if match[3] != "," or comment:
            return cells
        position = match.end()
    raise SutureError("A quote is not closed, or has text after it.")


def _dense(line: str, width: int) -> list[str]:
    if width > 1 and "," not in line:
        return [_unquoted(word) for word in _WORD.findall(line)]
    cells = _cells(line)
    if len(cells) > width and cells[-1].startswith("{"):
        raise SutureError("The row has a weight, which suture does not use. Remove the weights.")
    return cells


def _sparse(line: str, attributes: list[_Attribute]) -> list[str]:
    row = [attribute.omitted for attribute in attributes]
    entries, position = line[1:].removesuffix("}").strip(), 0
    while position < len(entries):
        match = _ENTRY.match(entries, position)
        if match is None or int(match[1]) >= len(row) or not line.endswith("}"):
            raise SutureError(f"A sparse row is like {{0 1.5, 3 yes}}, with positions below {len(row)}.")
        row[int(match[1])], position = _unquoted(match[2]), match.end()
    return row


def _column(attribute: _Attribute, texts: Sequence[str | None]) -> Cells:
    if attribute.date_format:
        texts = [text and _iso(text, attribute.date_format) for text in texts]
    levels = [as_text(level) for level in attribute.levels if level != "?"]
    if "?" in levels or _QUOTED_MARK in texts:
        texts = [None if text == "?" else "?" if text == _QUOTED_MARK else text for text in texts]
    stored, declared = pd.Series(texts, dtype=TEXT), tuple(dict.fromkeys(filter(None, levels)))
    return Cells(attribute.name, stored, nominal=bool(attribute.levels), levels=declared)


def _iso(text: str, form: str) -> str:
    with suppress(ValueError, re.error):
        return datetime.strptime(text, form).replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")
    return text

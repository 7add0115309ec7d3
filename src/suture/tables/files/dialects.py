"""How a delimited text is written, judged from its first lines; and its records, read in that dialect."""

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from math import sqrt
from statistics import mode
from typing import Any

from suture.tables.cell_parsers.dates import looks_like_time
from suture.tables.sheets.cells import Dialect

_SEPARATORS = "\t;|,"  # Where two fit equally, the one that is rarer within a cell wins.
_SNIFFED_LINES, _JUDGED_CELLS = 30, 50
# A heading above numbers with decimal commas.
_ONE_COLUMN = re.compile(r"[^\d,;\t|\n][^,;\t|\n]*(?:\n-?\d++(?:,\d++)?)++")
# A separator left within a cell, unless it is a sentence's punctuation or a number's comma.
_UNSPLIT = re.compile(r"[\t|]|;(?! )|(?<!\d),(?! )|,(?![ \d])|,\d++(?:,\d{1,2}\b|\.\d+,)")
_NAME = re.compile(r"(?! )(?=.*[^\W\d])(?:[^\t;|,]|, )*+|")


def record_reader(lines: Iterable[str], dialect: Dialect, *, strict: bool = False) -> Any:
    """A `csv.reader`, whose rules say what a record and a cell are in every delimited file."""
    return csv.reader(
        (line.strip() + "\n" for line in lines) if dialect.separator == " " else lines,
        delimiter=dialect.separator,
        quotechar=dialect.quote,
        skipinitialspace=dialect.skips_spaces,
        strict=strict,
    )


def sniff(lines: Sequence[str], separator: str | None) -> Dialect:
    """The dialect of some lines, which keep their ends. A ``separator`` that is given is not doubted.

    >>> sniff(["Clinic, 2024\\n", "age;weight\\n", "61;70,5\\n"], None).separator
    ';'
    """
    used = [line.rstrip("\r\n") for line in lines if line.strip() and not line.startswith("#")]
    used = used[:_SNIFFED_LINES]
    candidates = [_with_quotes(used, mark) for mark in separator or _possible_separators(used)]
    best = max(candidates, key=lambda dialect: _fit(used, dialect)) if candidates[1:] else candidates[0]
    line_end = re.search(r"\r\n|\r(?!\r)|\n", "".join(lines[:1]))
    return replace(best, line_end=line_end[0] if line_end else "\n")


def _possible_separators(lines: list[str]) -> str:
    text = "\n".join(lines)
    if _ONE_COLUMN.fullmatch(text):
        return ";"
    return "".join(mark for mark in _SEPARATORS if mark in text) or (" " if _is_spaced_out(lines) else ",")


def _is_spaced_out(lines: list[str]) -> bool:
    """Whether spaces part these lines into columns, rather than one column's cells into words."""
    counts = [len(re.findall(r'"[^"]*"|\S+', line)) for line in lines]
    usual = max(counts, key=counts.count, default=0)
    regular = counts.count(usual) + (usual > 2 and counts[0] == usual - 1)  # R heads no row names.
    return usual > 1 and regular >= (0.8 if usual > 3 else 1) * len(counts)


def _with_quotes(lines: list[str], separator: str) -> Dialect:
    """Apostrophes are the quotes if they enclose more whole cells than double quotes do.

    Around a time, or only before a cell as in '007, they merely keep a spreadsheet from converting it.
    """
    text, within = "\n".join(lines), rf"[^{re.escape(separator)}\n]"
    double, single = (
        re.findall(rf"(?<!{within}) ?({mark}(?:[^{mark}]|{mark * 2})*+{mark})(?!{within})", text)
        for mark in "\"'"
    )
    opened = re.findall(rf"(?<!{within}) ?'", text)
    is_single = len(single) > max(len(double), 0.75 * len(opened)) and not all(map(looks_like_time, single))
    quote = "'" if is_single else '"'
    skips_spaces = separator == " " or any(f"{separator} {quote}" in line for line in lines[:3])
    return Dialect(separator, quote, skips_spaces=skips_spaces)


def _fit(lines: list[str], dialect: Dialect) -> float:
    """How well a dialect splits some lines: into rows of one width, with many cells that are wholly split."""
    rows: list[list[str]] = []
    with suppress(csv.Error):  # An overlong cell, which reading the file will name.
        rows.extend(row for row in record_reader(lines, dialect) if len(row) > 1)
    width = mode(map(len, rows)) if rows else 0
    regular = [row[:_JUDGED_CELLS] for row in rows if len(row) == width]
    splits = [[not _UNSPLIT.search(cell) for cell in row] for row in regular]
    has_header = any(all(map(_NAME.fullmatch, row)) for row in regular)
    return sum(1 + all(split) + sqrt(sum(split)) for split in splits) * (1 + has_header / 2)

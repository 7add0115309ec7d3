"""Word tables that fit the page. Each is written as XML at once, since python-docx is slow cell by cell."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from suture.base.arrays import Vector
from suture.reporting.document import Table
from suture.reporting.word.styles import CELL_MARGIN, CELL_SIZE, TEXT_WIDTH, plain

_LONGEST_WORD = 18 * CELL_SIZE / 2  # A longer one is broken.
_SHORT_TEXT = 32 * CELL_SIZE / 2
_UNBROKEN_ROWS = 20
_HEAT = np.array([121, 173, 204])  # The colour of a heat map's deepest cell.
_NARROW, _WIDE = re.compile(r"[ .,:;'()\[\]fijlrtI-]"), re.compile("[%mwMW\u2e80-\U0010ffff]")


def word_tables(table: Table) -> Iterator[Any]:
    """One table or, if it is too wide, several that share out its numbers and each repeat its names."""
    cells = [[plain(cell) for cell in row] for row in (table.headers, *table.rows)]
    cells = [row + [""] * (len(table.headers) - len(row)) for row in cells]
    names = min(table.text_columns, len(table.headers))
    needs = [_needs(column, is_text=at < names) for at, column in enumerate(zip(*cells, strict=False))]
    widths = np.transpose(needs) + 2 * CELL_MARGIN
    for columns in _parts(widths[0], max(names, 1)):
        yield parse_xml(_table(table, cells, columns, _fitted(widths[:, columns])))


def _width(text: str) -> float:
    """A little over what a line of Calibri takes."""
    return CELL_SIZE * (0.56 * len(text) - 0.22 * len(_NARROW.findall(text)) + 0.4 * len(_WIDE.findall(text)))


def _needs(column: Sequence[str], *, is_text: bool) -> Vector:
    """A column's widths: the least that is legible; then with short cells, all, and the header unbroken."""
    header, *cells = column
    whole = max((_width(line) for cell in cells for line in cell.split("\n")), default=0.0)
    pieces = [piece for cell in cells for piece in re.split(r"\s" if is_text else r" (?=\()|\n", cell)]
    least = min(max(map(_width, [*header.split(), *pieces]), default=0.0), _LONGEST_WORD)
    titled = max(map(_width, header.split("\n")))
    return np.maximum.accumulate([least, min(whole, _SHORT_TEXT), whole, titled])


def _parts(least: Vector, names: int) -> list[list[int]]:
    """The columns of as few tables of equal length as fit."""
    numbers = np.arange(names, len(least))
    for count in range(1, len(numbers) + 1):
        parts = [[*range(names), *part] for part in np.array_split(numbers, count)]
        if all(least[part].sum() <= TEXT_WIDTH for part in parts):
            return parts
    return [list(range(len(least)))]


def _fitted(widths: np.ndarray) -> Vector:
    """The widest set of ``widths`` (rows) that fits, widened towards the next to fill the page."""
    totals = widths.sum(axis=1)
    if totals[0] > TEXT_WIDTH:
        return widths[0] * TEXT_WIDTH / totals[0]
    return np.array([np.interp(TEXT_WIDTH, totals, column) for column in widths.T])


def _table(table: Table, cells: list[list[str]], columns: list[int], widths: Vector) -> str:
    twips, rows = (20 * widths).astype(int), []
    for at, row in enumerate(cells):
        stays = at < len(cells) - 1 and (at < 2 or len(cells) <= _UNBROKEN_ROWS)
        made = "".join(
            _cell(table, row[column], at, column, width, stays_with_next=stays)
            for column, width in zip(columns, twips, strict=True)
        )
        rows.append(f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' * (at == 0)}</w:trPr>{made}</w:tr>")
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in twips)
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblStyle w:val="Ruled"/><w:tblW w:w="{twips.sum()}" '
        'w:type="dxa"/><w:tblLayout w:type="fixed"/><w:tblLook w:val="0620" w:firstRow="1"/></w:tblPr>'
        f"<w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"
    )


def _cell(table: Table, text: str, row: int, column: int, twips: int, *, stays_with_next: bool) -> str:
    """The header is row 0."""
    is_number, look = column >= table.text_columns, '<w:vAlign w:val="bottom"/>' * (row == 0)
    if is_number and row and table.shades is not None:
        depth = np.nan_to_num(table.shades[row - 1][column - table.text_columns]).clip(0, 1)
        fill = (255 + depth * (_HEAT - 255)).astype(np.uint8).tobytes().hex()
        look = f'<w:shd w:val="clear" w:fill="{fill}"/>'
    if is_number and _width(text) > twips / 20 - 2 * CELL_MARGIN + 0.1:  # An interval goes below, whole.
        text = re.sub(r"\(.{,30}?\)", lambda interval: interval[0].replace(" ", "\xa0"), text)
    lines = "<w:br/>".join(f'<w:t xml:space="preserve">{escape(line)}</w:t>' for line in text.split("\n"))
    style = f'<w:pStyle w:val="Table{"Number" if is_number else "Text"}"/>{"<w:keepNext/>" * stays_with_next}'
    return (
        f'<w:tc><w:tcPr><w:tcW w:w="{twips}" w:type="dxa"/>{look}</w:tcPr>'
        f"<w:p><w:pPr>{style}</w:pPr><w:r>{lines}</w:r></w:p></w:tc>"
    )

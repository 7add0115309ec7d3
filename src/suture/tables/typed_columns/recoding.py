"""What the user says that some cells stand for: a word's value, or a number in another unit."""

import re
from dataclasses import replace

import pandas as pd

from suture.base.arrays import Mask, Vector
from suture.base.errors import SutureError
from suture.tables.cell_parsers.levels import fold
from suture.tables.sheets.cells import TEXT, Cells

_NUMBER = r"\d+\.?\d*(?:e[-+]?\d+)?|\.\d+"
_CONVERSION = re.compile(rf"\s*([<>])\s*({_NUMBER})\s*:\s*([*/])\s*({_NUMBER})\s*")


def recoded(cells: Cells, recode: tuple[tuple[str, str], ...]) -> tuple[Cells, Mask]:
    """The cells with the values that some stand for, and the rows of those."""
    meanings = {fold(cell): value for cell, value in recode}
    meant = cells.distinct.spread([meanings.get(fold(text)) for text in cells.distinct.texts], object)
    rows = pd.notna(meant)
    stored = cells.stored.astype(TEXT if cells.is_text else object).mask(rows, meant)
    return replace(cells, stored=stored), rows


def in_one_unit(values: Vector, name: str, rule: str) -> tuple[Vector, Mask]:
    """The values after a rule such as ``> 20: /88.4``, and those that it changed."""
    match = _CONVERSION.fullmatch(rule)
    if match is None or not float(match[4]):
        raise SutureError(f"Cannot read the conversion '{name} {rule}'. Write it like '{name} > 20: /88.4'.")
    sign, cut, operation, factor = match[1], float(match[2]), match[3], float(match[4])
    chosen = (values > cut if sign == ">" else values < cut) & (values != 0)
    converted = values.copy()
    exact = values[chosen] * factor if operation == "*" else values[chosen] / factor
    converted[chosen] = [float(f"{value:.6g}") for value in exact]
    return converted, chosen

"""Numbers that are probably mistyped, in another unit, or a code. They are named, and never changed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.tables.checks.strays import find_strays, within
from suture.tables.column_inference import vocabulary

_FEW = 0.05


@dataclass(frozen=True)
class Implausible:
    column: str
    reason: str
    rows: Indices
    values: Vector


def find_implausible(frame: pd.DataFrame) -> Iterator[Implausible]:
    """Each cell is named once, under its first reason."""
    for name, cells in frame.select_dtypes("number").items():
        numbers = cells.to_numpy(dtype=float, na_value=np.nan)
        unnamed = ~np.isnan(numbers)
        for reason, marked in _doubts(name, numbers) if unnamed.any() else ():
            if len(rows := np.flatnonzero(marked & unnamed)):
                yield Implausible(name, reason, rows, numbers[rows])
            unnamed &= ~marked


def _doubts(name: str, numbers: Vector) -> Iterator[tuple[str, Mask]]:
    seen = numbers[~np.isnan(numbers)]
    # A limit that many rows break is for another unit or meaning than this column's.
    allowed = max(1, _FEW * len(seen))
    if vocabulary.cannot_be_negative(name) and (seen < 0).sum() <= allowed:
        yield "negative", numbers < 0
    low, high = vocabulary.possible_range(name)
    if (outside := (numbers < low) | (numbers > high)).sum() <= allowed:
        yield f"outside {low} to {high}", outside
    if not (strays := find_strays(numbers)).second_unit:
        yield "far from the rest", within(strays.spans, numbers)

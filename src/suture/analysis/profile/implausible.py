"""Numbers that are probably mistyped, in another unit, or a code. They are named, and never changed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.tables.deciding import vocabulary

_FEWEST_ROWS, _FEWEST_VALUES, _SPANS, _FEW = 20, 5, 3, 0.05
_POSSIBLE = {
    r"^age( (in )?(years?|yrs?|at .*))?$": (0, 120),
    r"\b(bmi|body mass index)\b": (8, 150),
    r"\b(heart ?rate|hr|pulse)\b": (0, 350),
    r"\b([sd]bp|systolic|diastolic|blood pressure|bp)\b": (0, 350),
    r"\b(s[ap]o 2|oxygen saturation|ejection fraction|lvef|ha?ematocrit|hct)\b": (0, 100),
    r"\b(gcs|glasgow coma)\b": (0, 15),
    r"\bph\b": (4, 9),
}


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
    for pattern, (low, high) in _POSSIBLE.items():
        if re.search(pattern, vocabulary.words(name)) and not vocabulary.may_be_negative(name):
            outside = (numbers < low) | (numbers > high)
            if outside.sum() <= allowed:
                yield f"outside {low} to {high}", outside
    if len(seen) >= _FEWEST_ROWS and len(np.unique(seen)) >= _FEWEST_VALUES:
        yield "far from the rest", _far(numbers, seen)


def _far(numbers: Vector, seen: Vector) -> Mask:
    """Cut off from the rest by an empty stretch; a positive value's long tail, on the log scale too."""
    far = (numbers > _fence(seen)) | (numbers < -_fence(-seen))
    if np.median(seen) > 0 or seen.min() == 0:
        far &= (numbers < np.median(seen)) | (numbers > np.exp(_fence(np.log(seen[seen > 0]), 1)))
    return far


def _fence(values: Vector, spans: float = _SPANS) -> float:
    """The middle of the first empty stretch, above the bulk, that is ``spans`` times as wide as the bulk."""
    low, high = np.quantile(values, [0.1, 0.9], method="nearest")
    tail = np.unique(values[values >= high])
    jumps = np.flatnonzero(np.diff(tail) > spans * (high - low))
    return float(tail[jumps[0] : jumps[0] + 2].mean()) if len(jumps) and high > low else np.inf

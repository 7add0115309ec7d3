"""Case and survey weights: how much of the population each row stands for."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Vector
from suture.base.errors import SutureError, counted
from suture.base.settings import Setting


def read_weights(given: Any, rows: int, locate: Callable[[int], str] = "position {}".format) -> Vector:
    """Weights whose positive ones have a mean of 1, since only their ratios matter."""
    subject = f"The weights '{given.name}'" if getattr(given, "name", None) else "The weights"
    cells = np.full(rows, given) if np.isscalar(given) else np.asarray(given)
    if cells.shape != (rows,):
        raise SutureError(f"{subject} have the shape {cells.shape}. Give one for each of the {rows:,} rows.")
    blank = pd.isna(cells)
    weights = (
        np.full(rows, np.nan) if cells.dtype.kind in "mM" else pd.to_numeric(cells, "coerce").astype(float)
    )
    faults = {
        "blank": (blank, f"Give those rows a weight, or leave them out ({Setting('where')})."),
        "not numbers": (np.isnan(weights), "Correct them."),
        "negative or infinite": ((weights < 0) | np.isinf(weights), "Correct them."),
    }
    for fault, (found, remedy) in faults.items():
        if found.any():
            where = f"{counted(int(found.sum()), 'row')} (first in {locate(int(found.argmax()))})"
            raise SutureError(f"{subject} are {fault} in {where}. {remedy}")
    if not weights.any():
        raise SutureError(f"{subject} are all zero. At least one weight must be above zero.")
    weights = weights / weights.max()  # So that their sum cannot overflow.
    return weights / weights[weights > 0].mean()


def effective_rows(weights: Vector) -> float:
    """How many equally weighted rows would give as precise a mean (Kish, Survey Sampling, 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0

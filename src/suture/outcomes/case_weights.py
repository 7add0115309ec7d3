"""Case and survey weights: how much of the population each row stands for."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.base.errors import SutureError, counted
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.settings import Setting
from suture.engines.design_effect import are_unequal, effective_rows
from suture.outcomes.levels import BLANK, as_series

if TYPE_CHECKING:
    from suture.outcomes.outcome import Outcome

_COMMON_CLASS = 4 * FEWEST_PATIENTS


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


def case_weights_of(outcome: Outcome) -> Vector:
    return np.ones(len(outcome)) if outcome.case_weights is None else outcome.case_weights


def only_in(rows: Mask, cells: Any) -> Any:
    """Some rows of a column. None stays None, and a column of another length is left to be refused."""
    return cells if cells is None or len(series := as_series(cells)) != len(rows) else series[rows]


def check_effective(outcome: Outcome, patients: Indices, smallest_class: int = _COMMON_CLASS) -> None:
    """Refuse weights that leave under five effective patients, in all or in a class that has more.

    Every mean and slope would be little more than the heaviest patient's value. A class with fewer patients
    than ``smallest_class`` is thin with any weights, and a grade is learnt from its neighbours.
    """
    if outcome.case_weights is None or not are_unequal(outcome.case_weights[outcome.known]):
        return
    parts = [("", outcome.labels != BLANK, FEWEST_PATIENTS)]
    for label, name in enumerate(() if outcome.kind.is_ordered else outcome.kind.class_names):
        parts.append((f" with '{name}'", outcome.labels == label, smallest_class))
    for which, rows, fewest in parts:
        totals = np.bincount(patients[rows], outcome.case_weights[rows]).astype(float)
        if (count := np.count_nonzero(totals)) >= fewest and effective_rows(totals) < FEWEST_PATIENTS - 1e-9:
            raise SutureError(
                f"The weights make the {count:,} patients{which} worth fewer than {FEWEST_PATIENTS}: the "
                f"heaviest has {totals.max() / totals.sum():.0%} of their weight. Check the largest weights "
                "for a slip, or trim them."
            )

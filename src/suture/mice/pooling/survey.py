"""The survey weights of a pooled analysis: which rows they keep, and what a reader must know of them."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.base.errors import SutureError, SutureWarning, counted
from suture.base.settings import Setting
from suture.engines.design_effect import effective_rows
from suture.mice.analysis import require_columns
from suture.mice.imputer import Prepared
from suture.mice.layout import Layout, differs_within
from suture.mice.pooling.clusters import Clustering
from suture.mice.weighting import WEIGHT, weighted_problem
from suture.outcomes.case_weights import read_weights

_FEWEST_UNITS = 30


def weight_cells(frame: pd.DataFrame, weights: Any) -> pd.Series:
    """The column that is named, or the values that are given, unchecked."""
    if isinstance(weights, str):
        require_columns(frame, [weights])
        return frame[weights]
    if np.shape(weights) != (len(frame),):
        raise SutureError(f"Give the weights as a column's name, or one for each of the {len(frame):,} rows.")
    return pd.Series(np.asarray(weights), frame.index)


def for_absent_visits(cells: pd.Series, layout: Layout, patients_rows: Indices) -> pd.Series:
    """The weights, and then for each absent visit that of a row of its patient."""
    assert layout.patients is not None
    if differs_within(cells, layout.patients):
        raise SutureError(
            "The weights differ between a patient's visits, so an absent visit has none. Add a row with a "
            "weight for each.",
            Setting("impute_outcome", False, effect="analyses only the recorded visits"),
        )
    return cells.iloc[np.r_[: len(cells), patients_rows]]


def weighted_rows(cells: pd.Series, kept: Mask) -> tuple[Mask, Vector, list[str]]:
    """Those of the ``kept`` rows that have a weight above 0, their weights, and a note on the others."""
    weights, own = np.zeros(len(cells)), cells[kept]
    weights[kept] = read_weights(own, len(own), lambda at: f"index {own.index[at]}")
    weightless = int((kept & (weights == 0)).sum())
    notes = [f"{counted(weightless, 'row')} with a weight of 0 left out."] if weightless else []
    return weights > 0, weights[weights > 0], notes


def weighted(prepared: Prepared, weights: Vector, layout: Layout | None) -> Prepared:
    assert prepared.model is not None
    problem = (layout or Layout()).nest(weighted_problem(prepared.problem, weights))
    assert problem.analysis is not None
    model = replace(prepared.model, analysis=problem.analysis, weights=WEIGHT)
    return replace(prepared, problem=problem, model=model)


def design_note(weights: Vector, clusters: Clustering | None, coefficients: int) -> str:
    """The sentence on the design. It refuses weights that leave too little to estimate from."""
    rows = effective_rows(weights)
    if rows <= coefficients + 1:
        raise SutureError(
            f"The weights are so uneven that the rows count as {rows:.1f}, too few for "
            f"{counted(coefficients, 'coefficient')}. Check the largest weights."
        )
    units = effective_rows(clusters.sums(weights)) if clusters else rows
    if units < _FEWEST_UNITS:
        warnings.warn(
            f"With their weights the sampling units count as {int(units)}. Below {_FEWEST_UNITS}, "
            "design-based intervals can be too narrow.",
            SutureWarning,
            stacklevel=5,
        )
    drawn = f"{len(clusters):,} of '{clusters.name}'" if clusters else "the rows"
    return (
        f"The estimates are weighted, and the effective size is {rows:,.0f} rows. The standard errors are "
        f"design-based, with {drawn} as the sampling units."
    )

"""Metrics of an ordered outcome. ``risks`` has a column for each grade, lowest first."""

from dataclasses import replace

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.cumulative import at_least
from suture.metrics.concordance import harrell_c
from suture.metrics.estimates import Estimate


def ranked_probability_score(grades: Indices, risks: Matrix, weights: Vector) -> Estimate:
    """The Brier score of "this grade or higher", averaged over the steps (Epstein, J Appl Meteorol 1969)."""
    reached = grades[:, None] >= np.arange(1, risks.shape[1])
    return Estimate.skewed_mean(((at_least(risks) - reached) ** 2).mean(axis=1), weights)


def c_index(grades: Indices, risks: Matrix, weights: Vector, folds: Indices | None = None) -> Estimate:
    """The chance that, of two rows with different grades, the higher has the higher expected grade."""
    expected = risks @ np.arange(risks.shape[1])
    return replace(
        harrell_c(-grades.astype(float), np.ones_like(grades), expected, weights, folds),
        by_weight=None,
        tails="heavy",
    )

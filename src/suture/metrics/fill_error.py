"""How far fills are from the cells that were hidden."""

import numpy as np

from suture.base.arrays import Mask, Matrix, Vector
from suture.metrics.estimates import Estimate


def relative_error(losses: Matrix, baseline: Matrix, hidden: Matrix | Mask, is_category: Mask) -> Estimate:
    """Fills' error as a share of a baseline's, from each hidden cell's loss (0 elsewhere).

    Numbers, whose loss is a square, give a ratio of root mean squares; categories, of shares wrong.
    The two are averaged by their numbers of cells. A kind that the baseline never gets wrong is left out.
    """
    value, influence, cells = 0.0, np.zeros(len(losses)), 0.0
    for kind, power in ((~is_category, 0.5), (is_category, 1.0)):
        ratio = Estimate.ratio(losses[:, kind].sum(axis=1), baseline[:, kind].sum(axis=1))
        if not np.isnan(ratio.value):
            count = float(hidden[:, kind].sum())
            value += count * ratio.value**power
            influence += count * power * (ratio.value or 1.0) ** (power - 1) * ratio.influence
            cells += count
    return (
        Estimate(value / cells, influence / cells, "positive") if cells else Estimate.undefined(len(losses))
    )


def distribution_distance(truth: Vector, fills: Vector, is_category: bool) -> float:
    """From 0 for equal distributions to 1: Kolmogorov-Smirnov for numbers, total variation for categories.

    >>> distribution_distance(np.array([1.0, 2, 3, 4]), np.full(4, 2.5), is_category=False)
    0.5
    """
    places = np.unique(np.concatenate([truth, fills]), return_inverse=True)[1]
    excess = np.bincount(places, np.repeat([1 / len(truth), -1 / len(fills)], [len(truth), len(fills)]))
    return float(np.abs(excess).sum() / 2 if is_category else np.abs(np.cumsum(excess)).max())

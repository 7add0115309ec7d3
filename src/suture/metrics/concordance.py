"""Concordance of risks with the order of events."""

import numpy as np

from suture.base.arrays import Indices, Vector
from suture.metrics.estimates import Estimate


def harrell_c(time: Vector, cause: Indices, risk: Vector, weights: Vector) -> Estimate:
    wins, pairs = np.zeros(len(time)), np.zeros(len(time))
    for row in np.flatnonzero(cause == 1):
        later = weights * ((time > time[row]) | ((time == time[row]) & (cause == 0)) | (cause == 2))
        wins[row], pairs[row] = later @ (np.sign(risk[row] - risk) + 1) / 2, later.sum()
    return Estimate.ratio(weights * wins, weights * pairs)

"""How far risks lie from a smooth curve of what was observed: Harrell's Eavg, E90 and Emax."""

from typing import NamedTuple

import numpy as np

from suture.base.arrays import Mask, Vector

_SPAN, _STEP = 2 / 3, 0.01  # R's defaults for lowess, which rms::val.prob keeps.


class Distances(NamedTuple):
    """The ``mean`` is the integrated calibration index."""

    mean: float
    ninetieth: float
    largest: float


def distances(event: Mask, risk: Vector, weights: Vector) -> Distances:
    """The distances of the risks from a lowess curve. With equal weights they are those of rms::val.prob."""
    rows = np.flatnonzero(weights > 0)
    if len(rows) < 2:
        return Distances(np.nan, np.nan, np.nan)
    rows = rows[np.argsort(risk[rows])]
    risk, weights = risk[rows], weights[rows]
    apart = np.abs(risk - _lowess(risk, event[rows].astype(float), weights))
    order = np.argsort(apart)
    below = np.cumsum(weights[order]) - weights[order]
    ninetieth = np.interp(0.9 * below[-1], below, apart[order])
    return Distances(float(np.average(apart, weights=weights)), float(ninetieth), float(apart.max()))


def _lowess(x: Vector, y: Vector, weights: Vector) -> Vector:
    """Cleveland's local lines through sorted ``x``, without robust steps. statsmodels' takes no weights."""
    size, reach = max(2, int(_SPAN * len(x) + 1e-7)), x[-1] - x[0]
    middles, anchors = (x[:-size] + x[size:]) / 2, [x[0]]
    while anchors[-1] < x[-1]:  # Lines are fitted about a step apart, and joined.
        following, beyond = np.searchsorted(x, [anchors[-1], anchors[-1] + _STEP * reach], "right")
        anchors.append(x[max(following, beyond - 1)])

    def fitted(at: float) -> float:
        first = np.searchsorted(middles, at)
        radius = max(at - x[first], x[first + size - 1] - at)
        near = slice(first, max(first + size, np.searchsorted(x, at, "right")))
        offsets = x[near] - at
        scaled = np.abs(offsets) / (radius or 1)
        kernel = 1 - scaled * scaled * scaled
        kernel *= kernel * kernel * weights[near]
        total, leaning = kernel.sum(), kernel * offsets
        centre, level = leaning.sum() / total, kernel @ y[near] / total
        variance = leaning @ offsets / total - centre**2
        if variance <= (0.001 * reach) ** 2:
            return float(level)
        return float(level - centre * (leaning @ y[near] / total - centre * level) / variance)

    return np.interp(x, anchors, [*map(fitted, anchors)])

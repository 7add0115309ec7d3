"""Metrics of a predicted number, and of its interval."""

from dataclasses import replace

import numpy as np

from suture.base.arrays import Vector
from suture.metrics.estimates import Estimate


def mean_and_deviation(observed: Vector, weights: Vector) -> tuple[float, float]:
    mean = np.average(observed, weights=weights)
    return float(mean), float(np.average((observed - mean) ** 2, weights=weights) ** 0.5)


def r_squared(observed: Vector, predicted: Vector, weights: Vector) -> Estimate:
    """One less the squared error, over that of these rows' own mean. It can be below 0."""
    if not weights.any():
        return Estimate.undefined(len(weights))
    spread = weights * (observed - np.average(observed, weights=weights)) ** 2
    left = Estimate.ratio(weights * (observed - predicted) ** 2, spread)
    if np.isnan(left.value) or not np.ptp(observed[weights > 0]):
        return Estimate.undefined(len(weights))
    return _jackknifed(Estimate(1 - left.value, -left.influence, "explained"), spread / spread.sum())


def rmse(observed: Vector, predicted: Vector, weights: Vector) -> Estimate:
    squared = Estimate.skewed_mean((observed - predicted) ** 2, weights, "root")
    root = squared.value**0.5
    return replace(squared, value=root, influence=squared.influence / (2 * root or 1))


def mae(observed: Vector, predicted: Vector, weights: Vector) -> Estimate:
    return Estimate.skewed_mean(np.abs(observed - predicted), weights)


def mean_error(observed: Vector, predicted: Vector, weights: Vector) -> Estimate:
    """Calibration in the large. Below 0, the predictions are too high."""
    return Estimate.skewed_mean(observed - predicted, weights, "plain")


def calibration_slope(observed: Vector, predicted: Vector, weights: Vector) -> Estimate:
    """b in ``observed = a + b predicted``. Below 1, the predictions are too extreme."""
    if not weights.any() or not np.ptp(predicted[weights > 0]):
        return Estimate.undefined(len(weights))
    across, up = (cells - np.average(cells, weights=weights) for cells in (predicted, observed))
    spread = weights * across**2
    slope = Estimate.ratio(weights * across * up, spread, "plain")
    return _jackknifed(slope, weights / weights.sum() + spread / spread.sum())


def coverage(observed: Vector, low: Vector, high: Vector, weights: Vector) -> Estimate:
    """The share of outcomes within their intervals, ends included."""
    if np.isnan(low).any():
        return Estimate.undefined(len(weights))
    return Estimate.ratio(weights * ((low <= observed) & (observed <= high)), weights)


def _jackknifed(estimate: Estimate, leverages: Vector) -> Estimate:
    """Each row's influence as if it were left out, since a far one draws the fit to itself (HC3)."""
    return replace(estimate, influence=estimate.influence / (1 - leverages).clip(0.01), tails="heavy")

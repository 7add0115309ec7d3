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
    return Estimate(1 - left.value, -left.influence, "explained")


def rmse(observed: Vector, predicted: Vector, weights: Vector) -> Estimate:
    squared = Estimate.ratio(weights * (observed - predicted) ** 2, weights, "positive")
    root = squared.value**0.5
    return replace(squared, value=root, influence=squared.influence / (2 * root or 1))


def mae(observed: Vector, predicted: Vector, weights: Vector) -> Estimate:
    return Estimate.ratio(weights * np.abs(observed - predicted), weights, "positive")


def mean_error(observed: Vector, predicted: Vector, weights: Vector) -> Estimate:
    """Calibration in the large. Below 0, the predictions are too high."""
    return Estimate.ratio(weights * (observed - predicted), weights, "plain")


def calibration_slope(observed: Vector, predicted: Vector, weights: Vector) -> Estimate:
    """b in ``observed = a + b predicted``. Below 1, the predictions are too extreme."""
    if not weights.any() or not np.ptp(predicted[weights > 0]):
        return Estimate.undefined(len(weights))
    across, up = (cells - np.average(cells, weights=weights) for cells in (predicted, observed))
    return Estimate.ratio(weights * across * up, weights * across**2, "plain")


def coverage(observed: Vector, low: Vector, high: Vector, weights: Vector) -> Estimate:
    """The share of outcomes within their intervals, ends included."""
    if np.isnan(low).any():
        return Estimate.undefined(len(weights))
    return Estimate.ratio(weights * ((low <= observed) & (observed <= high)), weights)

"""Classification metrics. ``calls`` are predicted classes, and ``called`` marks the predicted positives."""

import numpy as np

from suture.base.arrays import Indices, Mask, Vector
from suture.metrics.estimates import Estimate


def accuracy(labels: Indices, calls: Indices, weights: Vector) -> Estimate:
    return Estimate.ratio(weights * (labels == calls), weights)


def sensitivity(event: Mask, called: Mask, weights: Vector) -> Estimate:
    """The share of events that were predicted; also named recall."""
    return Estimate.ratio(weights * (event & called), weights * event)


def specificity(event: Mask, called: Mask, weights: Vector) -> Estimate:
    return sensitivity(~event, ~called, weights)


def precision(event: Mask, called: Mask, weights: Vector) -> Estimate:
    """The share of predicted positives that were right; also named positive predictive value."""
    return sensitivity(called, event, weights)


def f_measure(event: Mask, called: Mask, weights: Vector) -> Estimate:
    """The harmonic mean of precision and sensitivity."""
    return Estimate.ratio(2 * weights * (event & called), weights * event + weights * called)


def kappa(labels: Indices, calls: Indices, weights: Vector) -> Estimate:
    """Cohen's kappa: accuracy beyond that of calls made at random with the same shares."""
    agreement, shares = accuracy(labels, calls, weights), weights / weights.sum()
    classes = max(labels.max(), calls.max()) + 1
    actual, predicted = np.bincount(labels, shares, classes), np.bincount(calls, shares, classes)
    chance = float(actual @ predicted)
    if chance > 1 - 1e-12:
        return Estimate.undefined(len(labels))
    value = (agreement.value - chance) / (1 - chance)
    on_chance = shares * (predicted[labels] + actual[calls] - 2 * chance)
    influence = (agreement.influence - (1 - value) * on_chance) / (1 - chance)
    return Estimate(float(value), influence, "agreement", agreement.cases * (1 - chance))


def net_benefit(event: Mask, called: Mask, weights: Vector, threshold: float) -> Estimate:
    """True positives a patient, less false ones at the odds of the threshold (Vickers and Elkin 2006)."""
    worth = np.where(event, 1.0, -threshold / (1 - threshold))
    return Estimate.ratio(weights * called * worth, weights, "plain")

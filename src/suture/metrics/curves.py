"""Curves of weighted risks. Each is read off a grid, so that no point stands for one patient."""

import numpy as np

from suture.base.arrays import Indices, Mask, Vector


def roc(event: Mask, risk: Vector, weights: Vector, folds: Indices, false_positive_rates: Vector) -> Vector:
    """The sensitivity at each false positive rate. Folds are averaged, so the area is what `auc` gives."""
    total, pairs = np.zeros(len(false_positive_rates)), 0.0
    for fold in np.unique(folds):
        here = folds == fold
        _, true, false = _cumulative_counts(event[here], risk[here], weights[here])
        if true[-1] and false[-1]:
            total += false[-1] * np.interp(false_positive_rates, false / false[-1], true)
            pairs += true[-1] * false[-1]
    if not pairs and np.ptp(folds):
        return roc(event, risk, weights, np.zeros_like(folds), false_positive_rates)
    return total / (pairs or np.nan)


def precision_at(event: Mask, risk: Vector, weights: Vector, recalls: Vector) -> Vector:
    """The precision at each sensitivity above 0. Counts are interpolated (Davis and Goadrich 2006)."""
    _, true, false = _cumulative_counts(event, risk, weights)
    if not true[-1]:
        return np.full(len(recalls), np.nan)
    wanted = recalls * true[-1]
    after = np.searchsorted(true, wanted * (1 - 1e-12))
    part = (wanted - true[after - 1]) / (true[after] - true[after - 1])
    return wanted / (wanted + false[after - 1] + part * (false[after] - false[after - 1]))


def net_benefits(event: Mask, risk: Vector, weights: Vector, thresholds: Vector) -> Vector:
    """The net benefit of acting on each risk at or above each threshold (Vickers and Elkin 2006)."""
    risks, true, false = _cumulative_counts(event, risk, weights)
    called = np.searchsorted(-risks, -thresholds, side="right")
    return (true[called] - false[called] * thresholds / (1 - thresholds)) / weights.sum()


def _cumulative_counts(event: Mask, risk: Vector, weights: Vector) -> tuple[Vector, Vector, Vector]:
    """The distinct risks, falling; and the true and false positives before the first and after each."""
    negated, place = np.unique(-risk, return_inverse=True)
    true, false = (np.append(0, np.bincount(place, weights * side).cumsum()) for side in (event, ~event))
    return -negated, true, false

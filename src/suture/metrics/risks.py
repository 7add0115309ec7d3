"""Metrics of predicted risks: discrimination, overall error and calibration.

``event`` marks the rows that had the event, and ``weights`` are case weights times censoring weights.
"""

import numpy as np
from scipy import special

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.engines.design_effect import effective_rows
from suture.engines.linear import fit_linear
from suture.engines.losses import LogLoss, probabilities
from suture.metrics.estimates import Estimate

_EDGE = 1e-9


def auc(event: Mask, risk: Vector, weights: Vector, folds: Indices | None = None) -> Estimate:
    """The chance that a row with the event outranks one without; ties count half (DeLong et al. 1988).

    Given ``folds``, only rows of one fold are paired. Pairs across folds compare two different models, and
    pull the AUC of a weak one below a half.
    """
    wins, pairs = np.zeros(len(risk)), np.zeros(len(risk))
    for fold in [0] if folds is None else np.unique(folds):
        here = np.ones(len(risk), dtype=bool) if folds is None else folds == fold
        cases, controls = here & event, here & ~event
        wins[cases] = _weight_below(risk[cases], risk[controls], weights[controls])
        wins[controls] = _weight_below(-risk[controls], -risk[cases], weights[cases])
        pairs[cases], pairs[controls] = weights[controls].sum(), weights[cases].sum()
    total = weights[event] @ pairs[event]
    if total == 0:
        return Estimate.undefined(len(risk)) if folds is None else auc(event, risk, weights)
    value = weights[event] @ wins[event] / total
    counts = np.array([np.count_nonzero(weights[~event]), np.count_nonzero(weights[event])])
    bessel = np.sqrt(counts / np.maximum(counts - 1, 1))[event.astype(int)]
    fewer = min(effective_rows(weights[~event]), effective_rows(weights[event]))
    return Estimate(float(value), bessel * weights * (wins - value * pairs) / total, "share", fewer)


def brier(event: Mask, risk: Vector, weights: Vector) -> Estimate:
    """The mean squared distance of the risk from what happened."""
    return Estimate.ratio(weights * (risk - event) ** 2, weights, "positive")


def brier_of_classes(labels: Indices, risks: Matrix, weights: Vector) -> Estimate:
    """The squared distances summed over the classes, from 0 to 2."""
    distances = ((risks - np.eye(risks.shape[1])[labels]) ** 2).sum(axis=1)
    return Estimate.ratio(weights * distances, weights, "positive")


def log_loss(labels: Indices, risks: Matrix, weights: Vector) -> Estimate:
    given = np.maximum(risks[np.arange(len(labels)), labels], _EDGE)
    return Estimate.ratio(-weights * np.log(given), weights, "positive")


def calibration_slope(event: Mask, risk: Vector, weights: Vector) -> Estimate:
    """b in ``logit P(event) = a + b logit(risk)``. Below 1, the risks are too extreme.

    It is undefined where the risks do not vary, or separate the classes.
    """
    score = logit(risk)
    cases, controls = score[event & (weights > 0)], score[~event & (weights > 0)]
    if not len(cases) or not len(controls) or cases.min() >= controls.max() or cases.max() <= controls.min():
        return Estimate.undefined(len(risk))
    line = fit_linear(score[:, None], event.astype(np.int64), LogLoss(2), weights, 0.0, tolerance=1e-12)
    fitted = probabilities(line.predict(score[:, None]))[:, 1]
    design = np.column_stack([score, np.ones(len(score))])
    information = design.T @ (design * (weights * fitted * (1 - fitted))[:, None])
    influence = weights * (event - fitted) * (design @ np.linalg.pinv(information)[0])
    return Estimate(float(line.slopes[0, 0]), influence)


def calibration_intercept(event: Mask, risk: Vector, weights: Vector) -> Estimate:
    """a in ``logit P(event) = a + logit(risk)``. Below 0, the risks are too high."""
    from scipy.optimize import brentq

    if not weights[event].any() or not weights[~event].any():
        return Estimate.undefined(len(risk))
    score = logit(risk)
    shift = brentq(lambda a: weights @ (event - special.expit(score + a)), -60, 60)
    fitted = special.expit(score + shift)
    return Estimate(float(shift), weights * (event - fitted) / (weights @ (fitted * (1 - fitted))))


def observed_expected(event: Mask, risk: Vector, weights: Vector, counted: Vector | Mask) -> Estimate:
    """The share with the event, over the mean risk. Below 1, the risks are too high.

    ``counted`` weighs the rows in that mean, without any censoring weights.
    """
    observed = Estimate.ratio(weights * event, weights)
    expected = Estimate.ratio(counted * risk, counted.astype(float))
    if not (observed.value > 0 and expected.value > 0):
        return Estimate(0.0 if observed.value == 0 else np.nan, np.full(len(risk), np.nan))
    value, by_weight = observed.value / expected.value, observed.influence / expected.value
    influence = by_weight - value * expected.influence / expected.value
    return Estimate(value, influence, "positive", by_weight=by_weight)


def logit(risk: Vector) -> Vector:
    """The log odds, kept finite at risks of 0 and 1."""
    return special.logit(np.clip(risk, _EDGE, 1 - _EDGE))


def _weight_below(points: Vector, others: Vector, weights: Vector) -> Vector:
    order = np.argsort(others)
    ranked, below = others[order], np.concatenate([[0], np.cumsum(weights[order])])
    return (
        below[np.searchsorted(ranked, points, "left")] + below[np.searchsorted(ranked, points, "right")]
    ) / 2

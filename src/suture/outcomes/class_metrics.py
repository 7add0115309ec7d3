"""The metrics of predicted classes: of one class against the rest, or averaged over all."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from suture.metrics import calibration, calls, risks
from suture.metrics.estimates import Estimate
from suture.outcomes.case_weights import case_weights_of
from suture.outcomes.kind import Metric, Predictions

OfClass = Callable[[int, Predictions], Estimate]


def class_metrics(label: int | None) -> dict[str, Metric]:
    def of(estimate: OfClass, undefined: float = np.nan) -> Callable[[Predictions], Estimate]:
        return partial(_over_classes, estimate, undefined) if label is None else partial(estimate, label)

    brier = _brier_of_classes if label is None else of(_of_risks(risks.brier))
    slope, intercept = _of_risks(risks.calibration_slope), _of_risks(risks.calibration_intercept)
    return {
        "auc": Metric("AUC", of(_auc), is_compared=True, varies_with=label, hint="0.5 is chance"),
        "brier": Metric("Brier score", brier, -1, is_compared=True, hint="0 is perfect"),
        "log_loss": Metric("Log loss", _log_loss, -1, is_compared=True, hint="0 is perfect"),
        "calibration_slope": Metric("Calibration slope", of(slope), 0, varies_with=label, hint="1 is ideal"),
        "calibration_intercept": Metric("Calibration intercept", of(intercept), 0, hint="0 is ideal"),
        "accuracy": Metric(
            "Accuracy", lambda rows: calls.accuracy(rows.labels, rows.calls, rows.weights), hint="calls right"
        ),
        "sensitivity": Metric("Sensitivity", of(_of_calls(calls.sensitivity)), hint="cases found"),
        "specificity": Metric("Specificity", of(_of_calls(calls.specificity)), hint="others cleared"),
        # A class that is never called must lower the mean, not drop out of it.
        "precision": Metric("Precision", of(_of_calls(calls.precision), undefined=0.0), hint="alarms right"),
        "f_measure": Metric("F measure", of(_of_calls(calls.f_measure)), hint="1 is perfect"),
        "kappa": Metric(
            "Kappa", lambda rows: calls.kappa(rows.labels, rows.calls, rows.weights), hint="0 is chance"
        ),
    }


def net_benefit(label: int) -> Metric:
    def estimate(rows: Predictions) -> Estimate:
        assert rows.rule.threshold is not None
        return calls.net_benefit(rows.labels == label, rows.calls == label, rows.weights, rows.rule.threshold)

    return Metric("Net benefit", estimate, is_listed=False, is_compared=True)


def calibration_metrics(label: int) -> dict[str, Metric]:
    """What a validation of an event's risk adds. The distances are biased upwards, and have no interval."""

    def distance(name: str, field: str) -> Metric:
        def estimate(rows: Predictions) -> Estimate:
            found = calibration.distances(rows.labels == label, rows.predicted[:, label], rows.weights)
            return Estimate(getattr(found, field), np.full(len(rows.weights), np.nan))

        return Metric(name, estimate, -1, is_listed=False, hint="0 is perfect")

    ratio = partial(_observed_expected, label)
    return {
        "observed_expected": Metric("Observed/expected", ratio, 0, is_listed=False, hint="1 is ideal"),
        "ici": distance("Integrated calibration index", "mean"),
        "e90": distance("E90", "ninetieth"),
        "emax": distance("Emax", "largest"),
    }


def _observed_expected(label: int, rows: Predictions) -> Estimate:
    scorable = rows.outcome.kind.scorable(rows.outcome) * case_weights_of(rows.outcome)
    return risks.observed_expected(rows.labels == label, rows.predicted[:, label], rows.weights, scorable)


def _auc(label: int, rows: Predictions) -> Estimate:
    return risks.auc(rows.labels == label, rows.predicted[:, label], rows.weights, rows.folds)


def _log_loss(rows: Predictions) -> Estimate:
    return risks.log_loss(rows.labels, rows.predicted, rows.weights)


def _brier_of_classes(rows: Predictions) -> Estimate:
    return risks.brier_of_classes(rows.labels, rows.predicted, rows.weights)


def _of_risks(formula: Callable[..., Estimate]) -> OfClass:
    return lambda label, rows: formula(rows.labels == label, rows.predicted[:, label], rows.weights)


def _of_calls(formula: Callable[..., Estimate]) -> OfClass:
    return lambda label, rows: formula(rows.labels == label, rows.calls == label, rows.weights)


def _over_classes(estimate: OfClass, undefined: float, rows: Predictions) -> Estimate:
    each = [estimate(label, rows) for label in np.unique(rows.labels).tolist()]
    if not np.isnan(undefined):
        each = [replace(one, value=undefined, scale="share") if np.isnan(one.value) else one for one in each]
    return Estimate.mean(each)

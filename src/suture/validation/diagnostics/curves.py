"""Curves and tables of held-out risks, averaged over the repeats. ``label`` is the class in question."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from suture.base.arrays import Mask, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.metrics import curves
from suture.metrics.calibration_band import smooth_calibration
from suture.outcomes import OutcomeKind
from suture.tables.matrix.top_coding import patient_counts
from suture.validation.diagnostics.disclosure import are_few, count_patients
from suture.validation.diagnostics.grades import pooled_calls
from suture.validation.held_out import HeldOut
from suture.validation.interval_columns import interval_columns

_PERCENTS, _BINS = np.arange(101) / 100, 20
_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def roc_curve(held_out: HeldOut, label: int) -> pd.DataFrame:
    each = [
        curves.roc(held_out.labels == label, risks[:, label], weights, folds, _PERCENTS)
        for risks, weights, folds in zip(held_out.risks, held_out.weights, held_out.folds, strict=True)
    ]
    return pd.DataFrame(
        {"false_positive_rate": np.append(0, _PERCENTS), "sensitivity": np.append(0, np.mean(each, axis=0))}
    )


def precision_recall_curve(held_out: HeldOut, label: int) -> pd.DataFrame:
    """Precision at each recall, from the lowest recall that covers enough cases to be disclosed."""
    cases = count_patients(held_out.patients[held_out.outcome.labels == label])
    recalls = _PERCENTS[2::2][_PERCENTS[2::2] * cases >= FEWEST_PATIENTS]
    return pd.DataFrame(
        {"sensitivity": recalls, "precision": _mean_curve(curves.precision_at, held_out, label, recalls)}
    )


def decision_curve(held_out: HeldOut, label: int) -> pd.DataFrame:
    """Net benefit at each threshold, except those with only a few patients on one side."""
    thresholds, share = _PERCENTS[1:-1], class_shares(held_out)[label]
    thresholds = thresholds[~_disclosive(held_out, label, thresholds)]
    return pd.DataFrame(
        {
            "threshold": thresholds,
            "net_benefit": _mean_curve(curves.net_benefits, held_out, label, thresholds),
            "treat_all": share - (1 - share) * thresholds / (1 - thresholds),
        }
    )


def calibration_curve(held_out: HeldOut, label: int) -> pd.DataFrame:
    """Smoothed observed against predicted risk. The interval is clustered by group, across repeats.

    A model too weak for its cross-validated slope to have an interval has no band, for the same reason.
    """
    repeats = len(held_out.risks)
    points = smooth_calibration(
        np.tile(held_out.labels == label, repeats),
        held_out.risks[:, :, label].ravel(),
        held_out.weights.ravel(),
        np.tile(held_out.patients, repeats),
        np.tile(held_out.groups, repeats),
    )
    if np.ptp(held_out.folds):
        slope = held_out.interval("calibration_slope", None if label == held_out.outcome.event else label)
        if np.isfinite(slope.value) and np.isnan(slope.low):
            points[:, 2:] = np.nan
    return pd.DataFrame(points, columns=["predicted", "observed", "low", "high"])


def risk_spread(held_out: HeldOut, label: int) -> Vector:
    """A histogram of the risks as shares in 20 bins. A bin with few patients is suppressed to 0."""
    bins = np.minimum(held_out.risks[:, :, label] * _BINS, _BINS - 1).astype(int).ravel()
    patients = patient_counts(bins, np.tile(held_out.patients, len(held_out.risks)), _BINS)
    weights = np.tile(held_out.case_weights, len(held_out.risks))
    return np.bincount(bins, weights, _BINS) * ~are_few(patients) / weights.sum()


def class_shares(held_out: HeldOut) -> Vector:
    """How common each class is, allowing for censoring."""
    totals = np.bincount(held_out.labels, held_out.weights.sum(axis=0), len(held_out.outcome.classes))
    return totals / totals.sum()


def threshold_table(held_out: HeldOut) -> pd.DataFrame:
    """The metrics at the chosen threshold, and at each usual one with enough patients on both sides."""
    event, rows = held_out.outcome.event, []
    assert event is not None and held_out.threshold is not None
    figures = {name: (name, event) for name in ("sensitivity", "specificity", "precision", "net_benefit")}
    figures["negative_predictive_value"] = ("precision", 1 - event)
    usual = np.array(_THRESHOLDS)
    for threshold in sorted({*usual[~_disclosive(held_out, event, usual)].tolist(), held_out.threshold}):
        alarms = np.average(held_out.risks[:, :, event] >= threshold, weights=held_out.weights)
        if 0.005 < alarms < 0.995 or threshold == held_out.threshold:
            cut, row = replace(held_out, threshold=threshold), {"threshold": threshold, "alarms": alarms}
            for name, figure in figures.items():
                row |= interval_columns(name, cut.interval(*figure))
            rows.append(row)
    return pd.DataFrame(rows)


def confusion(held_out: HeldOut) -> pd.DataFrame:
    """The confusion matrix of true (rows) by predicted class (columns), as a mean over the repeats."""
    outcome, calls = pooled_calls(held_out)
    names = [str(name) for name in outcome.classes]
    counts = np.zeros((len(names), len(names)))
    for called, weights in zip(calls, held_out.weights, strict=True):
        np.add.at(counts, (np.maximum(outcome.labels, 0), called), weights)
    table = pd.DataFrame(counts / len(calls), pd.Index(names, name=f"true {class_word(outcome.kind)}"), names)
    return table if outcome.case_weights is None else table.round()  # A cell could show one patient's weight.


def output_noun(kind: OutcomeKind) -> str:
    """What a sentence calls an output. A higher grade may be the better one, so it is no risk."""
    return "chance" if kind.is_ordered else kind.output_word


def class_word(kind: OutcomeKind) -> str:
    return "grade" if kind.is_ordered else "class"


def _disclosive(held_out: HeldOut, label: int, thresholds: Vector) -> Mask:
    """Whether only a few patients ever have a risk on one side of each threshold."""
    risks, patients = held_out.risks[:, :, label], pd.factorize(held_out.patients)[0]
    highest, lowest = np.zeros(patients.max() + 1), np.ones(patients.max() + 1)
    np.maximum.at(highest, patients, risks.max(axis=0))
    np.minimum.at(lowest, patients, risks.min(axis=0))
    above = len(highest) - np.searchsorted(np.sort(highest), thresholds)
    return are_few(above) | are_few(np.searchsorted(np.sort(lowest), thresholds))


def _mean_curve(
    curve: Callable[[Mask, Vector, Vector, Vector], Vector], held_out: HeldOut, label: int, grid: Vector
) -> Vector:
    repeats = zip(held_out.risks, held_out.weights, strict=True)
    return np.mean(
        [curve(held_out.labels == label, risks[:, label], w, grid) for risks, w in repeats], axis=0
    )

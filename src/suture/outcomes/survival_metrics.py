"""The metrics that an event in time adds to those of two classes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from suture.metrics import concordance
from suture.metrics.estimates import Estimate
from suture.outcomes.case_weights import case_weights_of
from suture.outcomes.censoring import CensoringModel
from suture.outcomes.class_metrics import calibration_metrics
from suture.outcomes.follow_up import EVENT, FollowUp
from suture.outcomes.kind import Metric, Predictions

if TYPE_CHECKING:
    from suture.outcomes.outcome import Outcome

_UNO_PERIODS = 16


def with_survival_metrics(of_classes: Mapping[str, Metric]) -> dict[str, Metric]:
    """Each new metric follows the one that it is most like."""
    after = {
        "auc": {
            "harrell_c": Metric("Harrell's C", _harrell_c, hint="all follow-up"),
            "uno_c": Metric("Uno's C", _uno_c, varies_with=EVENT, hint="to the horizon"),
        },
        "calibration_intercept": {
            "observed_expected": replace(calibration_metrics(EVENT)["observed_expected"], is_listed=True)
        },
    }
    metrics: dict[str, Metric] = {}
    for name, metric in of_classes.items():
        metrics |= {name: metrics.get(name, metric), **after.get(name, {})}
    return metrics


def follow_up_of(outcome: Outcome) -> FollowUp:
    assert outcome.follow_up is not None
    return outcome.follow_up


def censoring_of(outcome: Outcome) -> CensoringModel:
    """The model that saw the predictors, or else Kaplan and Meier's."""
    follow_up, weights = follow_up_of(outcome), outcome.case_weights
    found = follow_up.censoring or CensoringModel(follow_up.time, follow_up.lost, weights)
    if weights is None or found.case_weights is not None:
        return found
    return replace(found, time=follow_up.time, lost=follow_up.lost, case_weights=weights)  # Weighted since.


def _harrell_c(rows: Predictions) -> Estimate:
    follow_up = follow_up_of(rows.outcome)
    weights = np.isfinite(follow_up.time) * case_weights_of(rows.outcome)
    return concordance.harrell_c(
        follow_up.time, follow_up.cause, rows.predicted[:, EVENT], weights, rows.folds
    )


def _uno_c(rows: Predictions) -> Estimate:
    follow_up = follow_up_of(rows.outcome)
    censoring, weights = censoring_of(rows.outcome), case_weights_of(rows.outcome)
    return concordance.uno_c(
        follow_up.time,
        follow_up.cause,
        rows.predicted[:, EVENT],
        follow_up.horizon,
        lambda until: weights * censoring.weights(until, follow_up.horizon),
        rows.folds,
        periods=_UNO_PERIODS if censoring.dependence else 1,
    )

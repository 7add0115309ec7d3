"""Risks for rows that a model never saw, and every figure that follows from them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Matrix
from suture.base.errors import SutureError, unknown_name
from suture.metrics import calls, risks
from suture.metrics.estimates import Estimate, Interval
from suture.outcomes import Outcome

DEFAULT_THRESHOLD = 0.5
FEWEST_CASES = 5

FIGURES = {
    "auc": "AUC",
    "brier": "Brier score",
    "log_loss": "Log loss",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f_measure": "F measure",
    "kappa": "Kappa",
}

_OF_RISKS: dict[str, Callable[..., Estimate]] = {
    "brier": risks.brier,
    "calibration_slope": risks.calibration_slope,
    "calibration_intercept": risks.calibration_intercept,
}
_OF_CALLS = {
    "sensitivity": calls.sensitivity,
    "specificity": calls.specificity,
    "precision": calls.precision,
    "f_measure": calls.f_measure,
}


@dataclass(frozen=True)
class HeldOut:
    """``risks`` is repeats x rows x classes; ``folds`` and ``weights`` are repeats x rows.

    A censored row has weight 0. With two classes a row is called at ``threshold``; with more, it is given
    its likeliest class. Each figure is the mean over the repeats.
    """

    outcome: Outcome
    groups: Indices
    folds: Indices
    weights: Matrix
    risks: Matrix
    threshold: float | None
    are_centres: bool = False

    @classmethod
    def once(
        cls, outcome: Outcome, risks: Matrix, groups: Indices | None = None, threshold: float | None = None
    ) -> "HeldOut":
        """One model's risks for another cohort, whose own follow-up gives the weights."""
        rows = len(outcome)
        groups = np.arange(rows) if groups is None else groups
        folds = np.zeros((1, rows), dtype=np.int64)
        return cls(
            outcome,
            groups,
            folds,
            outcome.weights()[None],
            risks[None],
            checked_threshold(threshold, outcome),
        )

    def take(self, rows: Indices | Mask) -> "HeldOut":
        return replace(
            self,
            outcome=self.outcome.take(rows),
            groups=self.groups[rows],
            folds=self.folds[:, rows],
            weights=self.weights[:, rows],
            risks=self.risks[:, rows],
        )

    @property
    def patients(self) -> Indices:
        """Each row's patient, by which a report counts."""
        return np.arange(len(self.groups)) if self.are_centres else self.groups

    @property
    def labels(self) -> Indices:
        """The classes; a censored row, which weighs nothing, is put in the first."""
        return np.maximum(self.outcome.labels, 0)

    def calls(self, repeat: int) -> Indices:
        event = self.outcome.event
        if event is None or self.threshold is None:
            return self.risks[repeat].argmax(axis=1)
        return np.where(self.risks[repeat, :, event] >= self.threshold, event, 1 - event)

    def estimate(self, figure: str, label: int | None = None) -> Estimate:
        """One of FIGURES, or "net_benefit". Given a ``label``, it is for that class against the rest.

        With several classes, figures that need an event are averaged over the classes.
        """
        label = self.outcome.event if label is None else label
        repeats = [self._estimate(figure, repeat, label) for repeat in range(len(self.risks))]
        return Estimate.over_repeats(repeats, len(np.unique(self.folds)))

    def interval(self, figure: str, label: int | None = None) -> Interval:
        """A handful of cases cannot show how cases vary, so their AUC and slope have no interval."""
        found = self.estimate(figure, label).interval(self.groups)
        label = self.outcome.event if label is None else label
        if figure in ("auc", "calibration_slope") and label is not None:
            is_case = self.labels[self.outcome.known] == label
            if min(is_case.sum(), (~is_case).sum()) < FEWEST_CASES:
                return Interval(found.value, np.nan, np.nan)
        return found

    def figures(self, names: Iterable[str] = FIGURES, label: int | None = None) -> pd.DataFrame:
        """A row a figure: its ``value``, and the ``low`` and ``high`` ends of its 95 % interval."""
        return _table({name: self.interval(name, label) for name in names})

    def differences(self, rival: "HeldOut") -> pd.DataFrame:
        """This model's figures less a rival's on the same rows and folds, with paired intervals."""
        names = ["auc", "brier", "log_loss", *([] if self.threshold is None else ["net_benefit"])]
        return _table(
            {name: (self.estimate(name) - rival.estimate(name)).interval(self.groups) for name in names}
        )

    def _estimate(self, figure: str, repeat: int, label: int | None) -> Estimate:
        labels, predicted, weights = self.labels, self.risks[repeat], self.weights[repeat]
        if figure == "log_loss":
            return risks.log_loss(labels, predicted, weights)
        if figure in ("accuracy", "kappa"):
            return (calls.accuracy if figure == "accuracy" else calls.kappa)(
                labels, self.calls(repeat), weights
            )
        if label is None:
            return self._over_classes(figure, repeat)
        event = labels == label
        if figure == "auc":
            return risks.auc(event, predicted[:, label], weights, self.folds[repeat])
        if figure in _OF_RISKS:
            return _OF_RISKS[figure](event, predicted[:, label], weights)
        if figure in _OF_CALLS:
            return _OF_CALLS[figure](event, self.calls(repeat) == label, weights)
        if figure == "net_benefit" and self.threshold is not None:
            return calls.net_benefit(event, self.calls(repeat) == label, weights, self.threshold)
        raise unknown_name("figure", figure, FIGURES)

    def _over_classes(self, figure: str, repeat: int) -> Estimate:
        if figure == "brier":
            return risks.brier_of_classes(self.labels, self.risks[repeat], self.weights[repeat])
        each = [self._estimate(figure, repeat, label) for label in np.unique(self.labels).tolist()]
        if figure == "precision":  # A class that is never called must lower the mean, not drop out of it.
            each = [replace(one, value=0.0, scale="share") if np.isnan(one.value) else one for one in each]
        return Estimate.mean(each)


def checked_threshold(threshold: float | None, outcome: Outcome) -> float | None:
    """The cut-off in force: none for several classes, and otherwise the one given or a half."""
    if outcome.event is None:
        if threshold is not None:
            raise SutureError("A threshold needs one event. Name it (--event), or leave the threshold out.")
        return None
    if threshold is not None and not 0 < threshold < 1:
        raise SutureError(f"The threshold is a risk between 0 and 1, such as 0.2, not {threshold:g}.")
    return DEFAULT_THRESHOLD if threshold is None else threshold


def _table(intervals: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(list(intervals.values()), index=pd.Index(list(intervals), name="figure"))

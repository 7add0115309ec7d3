"""Risks for rows that a model never saw, and every figure that follows from them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Matrix
from suture.base.errors import unknown_name
from suture.metrics.estimates import Estimate, Interval
from suture.outcomes import Outcome
from suture.outcomes.class_metrics import class_metrics
from suture.outcomes.kind import Metric, Predictions
from suture.outcomes.rule import Rule

FEWEST_CASES = 5

FIGURES = {name: metric.label for name, metric in class_metrics(None).items()}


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

    @property
    def rule(self) -> Rule:
        return self.outcome.kind.rule(self.threshold)

    def calls(self, repeat: int) -> Indices:
        return self.rule.decide(self.risks[repeat])

    def estimate(self, name: str, label: int | None = None) -> Estimate:
        """One of the kind's metrics. Given a ``label``, it is for that class against the rest."""
        metric, labels, rule = self._metric(name, label), self.labels, self.rule
        repeats = zip(self.risks, self.weights, self.folds, strict=True)
        each = [metric.estimate(Predictions(labels, *repeat, rule)) for repeat in repeats]
        return Estimate.over_repeats(each, len(np.unique(self.folds)))

    def interval(self, name: str, label: int | None = None) -> Interval:
        """A handful of cases cannot show how cases vary, so their AUC and slope have no interval."""
        found = self.estimate(name, label).interval(self.groups)
        if (label := self._metric(name, label).varies_with) is not None:
            is_case = self.labels[self.outcome.known] == label
            if min(is_case.sum(), (~is_case).sum()) < FEWEST_CASES:
                return Interval(found.value, np.nan, np.nan)
        return found

    def figures(self, names: Iterable[str] = (), label: int | None = None) -> pd.DataFrame:
        """A row a metric: its ``value``, and the ``low`` and ``high`` ends of its 95 % interval."""
        names = names or [name for name, metric in self.outcome.kind.metrics().items() if metric.is_listed]
        return _table({name: self.interval(name, label) for name in names})

    def differences(self, other: "HeldOut") -> pd.DataFrame:
        """This model's metrics less another's on the same rows and folds, with paired intervals."""
        names = [name for name, metric in self.outcome.kind.metrics().items() if metric.is_compared]
        return _table(
            {name: (self.estimate(name) - other.estimate(name)).interval(self.groups) for name in names}
        )

    def _metric(self, name: str, label: int | None) -> Metric:
        if name not in (metrics := self.outcome.kind.metrics(label)):
            raise unknown_name("figure", name, metrics)
        return metrics[name]


def checked_threshold(threshold: float | None, outcome: Outcome) -> float | None:
    return outcome.kind.rule(threshold).threshold


def _table(intervals: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(list(intervals.values()), index=pd.Index(list(intervals), name="figure"))

"""Predictions for rows that a model never saw, and every figure that follows from them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.errors import unknown_name
from suture.engines.cumulative import at_least
from suture.estimators.card import Figures
from suture.estimators.chain import two_classes
from suture.metrics.estimates import Estimate, Interval
from suture.metrics.validated_slope import cross_validated_slope, reaching_higher
from suture.outcomes import Outcome
from suture.outcomes.case_weights import case_weights_of
from suture.outcomes.kind import Metric, Predictions
from suture.outcomes.ordinal import Ordinal
from suture.outcomes.rule import DEFAULT_THRESHOLD, Rule
from suture.validation.unfollowed import Unfollowed, find_unfollowed

FEWEST_CASES = 5


@dataclass(frozen=True)
class HeldOut:
    """``risks`` is repeats x rows x the kind's outputs, and ``folds`` is repeats x rows.

    With two classes a row is called at ``threshold``; with more, it is given its likeliest class. Each figure
    is the mean over the repeats. A model of follow-up may have ``curves``: repeats x rows x the kind's times.
    """

    outcome: Outcome
    groups: Indices
    folds: Indices
    risks: Matrix
    threshold: float | None
    are_centres: bool = False
    curves: np.ndarray | None = None

    @classmethod
    def once(
        cls,
        outcome: Outcome,
        risks: Matrix,
        groups: Indices | None = None,
        threshold: float | None = None,
        curves: Matrix | None = None,
    ) -> "HeldOut":
        """One model's risks for another cohort."""
        groups = np.arange(len(outcome)) if groups is None else groups
        folds, threshold = np.zeros((1, len(outcome)), dtype=np.int64), checked_threshold(threshold, outcome)
        return cls(
            outcome, groups, folds, risks[None], threshold, curves=None if curves is None else curves[None]
        )

    def take(self, rows: Indices | Mask) -> Self:
        """Some rows. They are lost at their own pace, so they get censoring weights of their own."""
        return replace(
            self,
            outcome=self.outcome.take(rows),
            groups=self.groups[rows],
            folds=self.folds[:, rows],
            risks=self.risks[:, rows],
            curves=None if self.curves is None else self.curves[:, rows],
        )

    def at(self, time: float) -> "HeldOut":
        """The same curves, scored at another of the kind's times."""
        assert self.curves is not None
        risks = self.curves[:, :, self.outcome.kind.times.tolist().index(time)]
        return replace(self, outcome=self.outcome.at(time), risks=two_classes(risks))

    @cached_property
    def each_horizon(self) -> list["HeldOut"]:
        """The risks at each horizon, ending with these."""
        earlier = () if self.curves is None else self.outcome.kind.horizons[:-1]
        return [*map(self.at, earlier), self]

    @cached_property
    def each_step(self) -> list["HeldOut"]:
        """For an ordered outcome, the chances of each grade or a higher one, as yes or no outcomes."""
        if not isinstance(kind := self.outcome.kind, Ordinal):
            return []
        chances = np.moveaxis(at_least(self.risks), -1, 0)
        return [
            replace(
                self,
                outcome=kind.step(self.outcome, grade),
                risks=two_classes(own),
                threshold=DEFAULT_THRESHOLD,
            )
            for grade, own in enumerate(chances, 1)
        ]

    @cached_property
    def unfollowed(self) -> list[Unfollowed]:
        """For each horizon that has any, the patients who had next to no chance of being followed so long."""
        return find_unfollowed(self)

    @cached_property
    def weights(self) -> Matrix:
        """Repeats x rows. A censored row has 0."""
        return np.broadcast_to(self.outcome.weights(), self.folds.shape)

    @property
    def case_weights(self) -> Vector:
        """What each row stands for, censored or not. Without weights it is 1."""
        return case_weights_of(self.outcome)

    @property
    def patients(self) -> Indices:
        """Each row's patient, by which a report counts."""
        return np.arange(len(self.groups)) if self.are_centres else self.groups

    @property
    def labels(self) -> Indices:
        """The classes; a censored row, which weighs nothing, is put in the first."""
        return np.maximum(self.outcome.labels, 0)

    @property
    def is_imputed(self) -> bool:
        """Whether the repeats are imputations of the same rows, and not other splits."""
        return False

    @property
    def rule(self) -> Rule:
        return self.outcome.kind.rule(self.threshold)

    def calls(self, repeat: int) -> Indices:
        return self.rule.decide(self.risks[repeat])

    def estimate(self, name: str, label: int | None = None) -> Estimate:
        """One of the kind's metrics. Given a ``label``, it is for that class against the rest."""
        metric, rule = self._metric(name, label), self.rule
        repeats = zip(self.risks, self.weights, self.folds, strict=True)
        each = [metric.estimate(Predictions(self.outcome, *repeat, rule)) for repeat in repeats]
        each = [self.outcome.kind.allow_for_weights(self.outcome, one) for one in each]
        return Estimate.over_repeats(each, len(np.unique(self.folds)))

    def observed(self, label: int) -> Interval:
        """The share of rows in a class."""
        share = Estimate.ratio(self.weights[0] * (self.labels == label), self.weights[0])
        return self.outcome.kind.allow_for_weights(self.outcome, share).interval(self.groups)

    def observed_and_predicted(self, label: int) -> tuple[Interval, float]:
        """The share of rows in a class, with its interval, and their mean risk of it."""
        rows = self.outcome.kind.scorable(self.outcome)
        risks = self.risks[:, rows, label].mean(axis=0)
        mean = np.average(risks, weights=self.case_weights[rows]) if rows.any() else np.nan
        return self.observed(label), float(mean)

    def interval(self, name: str, label: int | None = None) -> Interval:
        """A handful of cases cannot show how cases vary, so their AUC and slope have no interval."""
        if (name, label) not in self._intervals:
            self._intervals[name, label] = self._interval(name, label)
        return self._intervals[name, label]

    @cached_property
    def _intervals(self) -> dict[tuple[str, int | None], Interval]:
        """The card, the summary and the report all ask for the same ones."""
        return {}

    def _interval(self, name: str, label: int | None) -> Interval:
        found = self.estimate(name, label).interval(self.groups)
        if name == "calibration_slope" and np.ptp(self.folds):
            found = cross_validated_slope(found)
        elif name == "calibration_slope" and not self.outcome.kind.has_classes:
            found = reaching_higher(found)
        if (label := self._metric(name, label).varies_with) is not None:
            is_case = self.labels[self.weights[0] > 0] == label
            if min(is_case.sum(), (~is_case).sum()) < FEWEST_CASES:
                return Interval(found.value, np.nan, np.nan)
        return found

    def figures(self, names: Iterable[str] = (), label: int | None = None) -> pd.DataFrame:
        """A row a metric: its ``value``, and the ``low`` and ``high`` ends of its 95 % interval."""
        names = names or [name for name, metric in self.outcome.kind.metrics().items() if metric.is_listed]
        return _table({name: self.interval(name, label) for name in names})

    def by_horizon(self) -> pd.DataFrame:
        """`figures` at each horizon."""
        tables = {one.outcome.kind.terms()["horizon"]: one.figures() for one in self.each_horizon}
        return pd.concat(tables, names=["horizon"])

    def saved_figures(self) -> tuple[tuple[float, Figures], ...]:
        """Each horizon with its figures, as a card holds them; nothing where there is only one."""
        each = self.each_horizon if len(self.each_horizon) > 1 else []
        return tuple((one.outcome.kind.terms()["horizon"], as_saved(one.figures())) for one in each)

    def differences(self, other: "HeldOut") -> pd.DataFrame:
        """This model's metrics less another's on the same rows and folds, with paired intervals."""
        names = [name for name, metric in self.outcome.kind.metrics().items() if metric.is_compared]
        return _table({name: self.difference(other, name) for name in names})

    def difference(self, other: "HeldOut", name: str) -> Interval:
        return (self.estimate(name) - other.estimate(name)).interval(self.groups)

    def _metric(self, name: str, label: int | None) -> Metric:
        if name not in (metrics := self.outcome.kind.metrics(label)):
            raise unknown_name("figure", name, metrics)
        return metrics[name]


def of_both_classes(risks: Matrix, outcome: Outcome) -> np.ndarray:
    """The event's risks with their complements, in the order of the outcome's classes."""
    return np.stack([1 - risks, risks][:: 1 if outcome.event else -1], axis=-1)


def as_saved(figures: pd.DataFrame) -> Figures:
    return {name: tuple(row) for name, row in figures.iterrows()}


def checked_threshold(threshold: float | None, outcome: Outcome) -> float | None:
    return outcome.kind.rule(threshold).threshold


def _table(intervals: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(list(intervals.values()), index=pd.Index(list(intervals), name="figure"))

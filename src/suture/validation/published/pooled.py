"""Risks that were given, in each imputation of their inputs, and their figures by Rubin's rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from suture.base.arrays import Indices, Mask, Matrix
from suture.base.parallel import parallel_map
from suture.metrics.estimates import Z_95, Estimate, Interval
from suture.mice.pooling.rubin import combine
from suture.outcomes import Outcome
from suture.outcomes.kind import Predictions
from suture.validation.held_out import HeldOut, of_both_classes

_ON_LOG_ODDS = ("calibration_slope", "calibration_intercept")
_LOGIT, _LOG, _PLAIN = (special.logit, special.expit), (np.log, np.exp), (np.positive, np.positive)
_SCALES = dict.fromkeys(("auc", "harrell_c", "uno_c", "sensitivity", "specificity", "precision"), _LOGIT)
_SCALES |= dict.fromkeys(("brier", "observed_expected"), _LOG)


@dataclass(frozen=True)
class GivenRisks(HeldOut):
    """One table's risks. Those of exactly 0 or 1 have no log odds, so the slope and intercept omit them."""

    def estimate(self, name: str, label: int | None = None) -> Estimate:
        if name not in _ON_LOG_ODDS:
            return super().estimate(name, label)
        weights = self.weights[0] * has_log_odds(self.risks[0, :, self.rule.event])
        rows = Predictions(self.outcome, self.risks[0], weights, self.folds[0], self.rule)
        return self.outcome.kind.allow_for_weights(self.outcome, self._metric(name, label).estimate(rows))


@dataclass(frozen=True)
class PooledRisks(HeldOut):
    """Each repeat is an imputation. Censoring may depend on its fills, so each has its own ``outcomes``."""

    outcomes: tuple[Outcome, ...] = ()

    @property
    def is_imputed(self) -> bool:
        return len(self.risks) > 1

    @cached_property
    def imputations(self) -> list[HeldOut]:
        return [
            GivenRisks(outcome, self.groups, folds[None], risks[None], self.threshold, self.are_centres)
            for outcome, folds, risks in zip(self.outcomes, self.folds, self.risks, strict=True)
        ]

    @cached_property
    def weights(self) -> Matrix:
        return np.array([outcome.weights() for outcome in self.outcomes])

    def take(self, rows: Indices | Mask) -> Self:
        outcomes = tuple(outcome.take(rows) for outcome in self.outcomes)
        return replace(super().take(rows), outcomes=outcomes)

    def with_risks(self, risks: Matrix) -> "PooledRisks":
        """The same rows, with other risks of the event: imputations x rows."""
        return replace(self, risks=of_both_classes(risks, self.outcome))

    def observed(self, label: int) -> Interval:
        return pool_intervals([one.observed(label) for one in self.imputations], _LOGIT)

    def difference(self, other: HeldOut, name: str) -> Interval:
        assert isinstance(other, PooledRisks)
        pairs = zip(self.imputations, other.imputations, strict=True)
        return pool_intervals(parallel_map(lambda pair: pair[0].difference(pair[1], name), pairs))

    def _interval(self, name: str, label: int | None) -> Interval:
        each = parallel_map(lambda one: one.interval(name, label), self.imputations)
        return pool_intervals(each, _SCALES.get(name, _PLAIN))


def has_log_odds(risks: Matrix) -> Mask:
    return (risks > 0) & (risks < 1)


def pool_intervals(intervals: Sequence[Interval], scale: tuple[np.ufunc, np.ufunc] = _PLAIN) -> Interval:
    """Rubin's rules, on a ``scale`` where the intervals are symmetric: a function and its inverse.

    Each variance is read from its interval, which already allows for few groups and uneven weights.
    """
    found, (forth, back) = np.array(intervals), scale
    if (found == found[0]).all():
        return intervals[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        values, lows, highs = scaled = forth(found.T)
    if not np.isfinite(scaled).all() or (lows == highs).all():  # No interval, or a share at its limit.
        return Interval(float(found[:, 0].mean()), float(found[:, 1].min()), float(found[:, 2].max()))
    pooled = combine(values, ((highs - lows) / (2 * Z_95)) ** 2)
    return Interval(*back([pooled.estimate, *pooled.interval()]).tolist())

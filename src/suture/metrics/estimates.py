"""An estimate with its uncertainty.

Every one carries each row's influence on it. Averages over repeats, paired differences and intervals
that respect groups then all come from adding influences, without resampling.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from suture.base.arrays import Indices, Vector

Z_95 = 1.959964

Scale = Literal["plain", "share", "positive", "root", "agreement", "explained"]
Tails = Literal["light", "heavy", "skewed", "both"]


class Interval(NamedTuple):
    """A value and its 95 % interval; NaN where the rows do not define it."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """A metric's value, with each row's influence function: their sum is about the value's error.

    ``scale`` says what range the interval stays in.
    ``cases`` is how many rows a share rests on. It sets the interval when all of them agree.
    ``between_repeats`` has a term for each repeat of a cross-validation; see `over_repeats`.
    ``by_weight`` is the value's derivative by the log of each row's weight, where that is not the influence.
    Where the ``tails`` are heavy, a few rows may carry the variance, so the interval takes Student's t at
    Satterthwaite's degrees of freedom. That of a skewed mean also leans towards its long tail. With
    both, it is as wide as either on each side, since the heavy rows that were not drawn may lie on any.
    """

    value: float
    influence: Vector
    scale: Scale = "plain"
    cases: float = 0.0
    between_repeats: Vector = field(default_factory=lambda: np.zeros(1))
    by_weight: Vector | None = None
    tails: Tails = "light"

    @classmethod
    def undefined(cls, rows: int) -> "Estimate":
        return cls(np.nan, np.zeros(rows))

    @classmethod
    def ratio(cls, numerator: Vector, denominator: Vector, scale: Scale = "share") -> "Estimate":
        """``sum(numerator) / sum(denominator)``."""
        total = denominator.sum()
        if total == 0:
            return cls.undefined(len(numerator))
        value = numerator.sum() / total
        return cls(
            float(value), (numerator - value * denominator) / total, scale, total**2 / (denominator**2).sum()
        )

    @classmethod
    def skewed_mean(cls, terms: Vector, weights: Vector, scale: Scale = "positive") -> "Estimate":
        return replace(cls.ratio(weights * terms, weights, scale), tails="skewed")

    @classmethod
    def mean(cls, estimates: Sequence["Estimate"]) -> "Estimate":
        """The mean of those that are defined, such as one metric over the classes."""
        defined = [estimate for estimate in estimates if not np.isnan(estimate.value)]
        if not defined:
            return estimates[0]
        return replace(
            defined[0],
            value=float(np.mean([estimate.value for estimate in defined])),
            influence=np.mean([estimate.influence for estimate in defined], axis=0),
            cases=float(np.mean([estimate.cases for estimate in defined])),
        )

    @classmethod
    def over_repeats(cls, estimates: Sequence["Estimate"], folds: int) -> "Estimate":
        """The mean of repeated cross-validations, with the variance that comes from training.

        Each row is both scored and trained on, which correlates the errors of pairs of rows. Influences
        omit that covariance. A new split removes it from the one pair in ``folds`` that shares a fold, so it
        is estimated as ``folds`` / 2 times the variance between repeats.
        """
        mean, values = cls.mean(estimates), np.array([estimate.value for estimate in estimates])
        freedom = max(int(np.isfinite(values).sum()) - 1, 1)
        return replace(
            mean, between_repeats=np.nan_to_num(values - mean.value) * (folds / 2 / freedom) ** 0.5
        )

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference of two estimates on the same rows."""
        influence, between_repeats = (
            self.influence - other.influence,
            self.between_repeats - other.between_repeats,
        )
        tails: Tails = "light" if self.tails == other.tails == "light" else "heavy"
        return Estimate(self.value - other.value, influence, between_repeats=between_repeats, tails=tails)

    def with_heavy_tails(self) -> "Estimate":
        return replace(self, tails="heavy" if self.tails in ("light", "heavy") else "both")

    def variance(self, groups: Indices | None = None) -> float:
        sums = self._sums(groups)
        return float(sums @ sums + self.between_repeats @ self.between_repeats)

    def _sums(self, groups: Indices | None) -> Vector:
        return self.influence if groups is None else np.bincount(groups, self.influence).astype(float)

    def interval(self, groups: Indices | None = None) -> Interval:
        """The 95 % interval, with the rows of one group counted as one draw."""
        if np.isnan(self.value):
            return Interval(np.nan, np.nan, np.nan)
        if self.tails == "both":
            one, other = (
                replace(self, tails="heavy").interval(groups),
                replace(self, tails="skewed").interval(groups),
            )
            return Interval(self.value, min(one.low, other.low), max(one.high, other.high))
        variance, cases = self.variance(groups), self.cases
        count = len(self.influence) if groups is None else int(np.count_nonzero(np.bincount(groups)))
        cases *= count / len(self.influence)
        if self.tails != "light" and variance > 0:
            shares = self._sums(groups) / variance**0.5
            freedom = min(count - 1, 2 / max((shares**4).sum() - 1 / count, 1e-12))
            if self.tails == "skewed":
                return self._leaning(variance * count / max(count - 1, 1), freedom, (shares**3).sum())
            variance *= _small_sample_factor(count, freedom)
        elif count < len(self.influence):
            variance *= _small_sample_factor(count, count - 1)
        if self.scale == "share":
            return Interval(self.value, *_wilson(self.value, variance, cases))
        if self.scale == "agreement":
            low, high = _wilson((self.value + 1) / 2, variance / 4, cases)
            return Interval(self.value, 2 * low - 1, 2 * high - 1)
        margin = Z_95 * variance**0.5
        if self.scale in ("positive", "root") and self.value > 0:
            factor = _factor(margin / self.value)
            return Interval(self.value, self.value / factor, self.value * factor)
        if self.scale == "explained" and (left := 1 - self.value) > 0:
            factor = _factor(margin / left)
            return Interval(self.value, 1 - left * factor, 1 - left / factor)
        return Interval(self.value, self.value - margin, self.value + margin)

    def _leaning(self, variance: float, freedom: float, skewness: float) -> Interval:
        """By Hall's transformation of the studentised mean (J R Stat Soc B 1992;54:221)."""
        shifted = np.array([1, -1]) * _student(freedom) - skewness / 6
        root = np.cbrt(1 + skewness * shifted)
        margins = -3 * shifted / (root**2 + root + 1) * variance**0.5
        if self.scale == "root":  # The mean is the value's square.
            ends = np.sqrt((self.value**2 + 2 * self.value * margins).clip(0))
        else:
            ends = (self.value + margins).clip(0 if self.scale == "positive" else None)
        return Interval(self.value, *ends.tolist())


def _wilson(share: float, variance: float, cases: float) -> tuple[float, float]:
    """Wilson's interval, at the sample size that would give a plain proportion this variance."""
    share = min(max(share, 0.0), 1.0)
    spread = share * (1 - share)
    size = spread / variance if variance > 1e-20 and spread > 1e-12 else cases
    middle = share + Z_95**2 / (2 * size)
    margin = Z_95 * (spread / size + Z_95**2 / (4 * size**2)) ** 0.5
    low, high = ((middle + side * margin) / (1 + Z_95**2 / size) for side in (-1, 1))
    return float(max(min(low, share), 0.0)), float(min(max(high, share), 1.0))


def _factor(log: float) -> float:
    return float(np.exp(np.minimum(log, 700)))


def _small_sample_factor(groups: int, freedom: float) -> float:
    """Widens a variance taken from few groups: Bessel's correction, and Student's t for the normal."""
    return np.nan if groups < 2 else groups / (groups - 1) * (_student(freedom) / Z_95) ** 2


def _student(freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))

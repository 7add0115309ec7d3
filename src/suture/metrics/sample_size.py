"""The fewest rows that a model needs (Riley et al., Statistics in Medicine 2019;38:1262 and 1276)."""

from bisect import bisect_left
from collections.abc import Callable
from math import ceil, exp, log
from typing import NamedTuple

from numpy import logaddexp

_SHRINKAGE, _MARGIN = 0.9, 0.05
_RELATIVE_MARGIN, _FREEDOM_FOR_DEVIATION = 0.1, 234


class SampleSizes(NamedTuple):
    """The rows needed to shrink by at most 10 %, to overstate R² by at most 0.05, and to know the overall
    risk to within 0.05. The largest applies."""

    shrinkage: int
    optimism: int
    overall_risk: int


class ContinuousSizes(NamedTuple):
    """As `SampleSizes`, and then the rows to know the residual deviation and the mean to within 10 %."""

    shrinkage: int
    optimism: int
    residual_sd: int
    overall_mean: int


def riley_continuous(parameters: int, r_squared: float, variation: float) -> ContinuousSizes:
    """For an adjusted ``r_squared``, and an outcome whose deviation is ``variation`` times its mean.

    >>> max(riley_continuous(25, 0.2, 0.6 / 1.9))
    918
    """
    from scipy.special import stdtrit

    def shrinks_little(rows: int) -> bool:
        unexplained = (1 - r_squared) * (rows - parameters - 1) / (rows - 1)
        return 1 + (parameters - 2) / (rows * log(unexplained)) >= _SHRINKAGE

    def knows_mean(rows: int) -> bool:
        error = variation * ((1 - r_squared) / rows) ** 0.5
        return bool(stdtrit(rows - parameters - 1, 0.975) * error <= _RELATIVE_MARGIN)

    def fewest(is_enough: Callable[[int], bool]) -> int:
        return bisect_left(range(2**40), True, parameters + 2, key=is_enough)

    optimism = ceil(1 + parameters * (1 - r_squared) / _MARGIN)
    return ContinuousSizes(
        fewest(shrinks_little), optimism, _FREEDOM_FOR_DEVIATION + parameters, fewest(knows_mean)
    )


def riley(parameters: int, r_squared: float, share: float) -> SampleSizes:
    """For a Cox-Snell ``r_squared``, and an event with the given ``share``.

    >>> max(riley(24, 0.288, 0.174))
    662
    """
    overall_risk = ceil((1.96 / _MARGIN) ** 2 * share * (1 - share))
    return SampleSizes(*_against_overfitting(parameters, r_squared, cox_snell(0.0, share)), overall_risk)


def riley_survival(
    parameters: int, r_squared: float, rate: float, mean_follow_up: float, horizon: float
) -> SampleSizes:
    """For an event with a constant ``rate`` per unit of time. The overall risk is that by the ``horizon``."""
    largest = largest_survival_r_squared(rate * mean_follow_up)
    # The interval of the rate is symmetric, so that of the risk is wider below.
    rate_margin = logaddexp(0, log(_MARGIN) + rate * horizon) / horizon
    overall_risk = ceil(rate / mean_follow_up * (1.96 / rate_margin) ** 2)
    return SampleSizes(*_against_overfitting(parameters, r_squared, largest), overall_risk)


def largest_survival_r_squared(event_share: float) -> float:
    """The bound on a Cox-Snell R² where this share of the rows ever had the event."""
    return 1 - exp(2 * event_share * (log(event_share) - 1))


def _against_overfitting(parameters: int, r_squared: float, largest: float) -> tuple[int, int]:
    def rows_at(shrinkage: float) -> int:
        return ceil(parameters / ((shrinkage - 1) * log(1 - r_squared / shrinkage)))

    return rows_at(_SHRINKAGE), rows_at(r_squared / (r_squared + _MARGIN * largest))


def cox_snell(log_loss: float, share: float) -> float:
    """The R² of risks with this mean log loss. A loss of 0 gives the largest that the share allows."""
    without_model = -share * log(share) - (1 - share) * log(1 - share)
    return 1 - exp(2 * (log_loss - without_model))

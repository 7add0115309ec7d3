"""The fewest rows that a risk model needs (Riley et al., Statistics in Medicine 2019;38:1276)."""

from math import ceil, exp, log
from typing import NamedTuple

from numpy import logaddexp

_SHRINKAGE, _MARGIN = 0.9, 0.05


class SampleSizes(NamedTuple):
    """The rows needed to shrink by at most 10 %, to overstate R² by at most 0.05, and to know the overall
    risk to within 0.05. The largest applies."""

    shrinkage: int
    optimism: int
    overall_risk: int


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

"""The fewest rows that a risk model needs (Riley et al. 2019, doi:10.1002/sim.7992)."""

from math import ceil, exp, log
from typing import NamedTuple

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

    def rows_at(shrinkage: float) -> int:
        return ceil(parameters / ((shrinkage - 1) * log(1 - r_squared / shrinkage)))

    return SampleSizes(
        rows_at(_SHRINKAGE),
        rows_at(r_squared / (r_squared + _MARGIN * cox_snell(0.0, share))),
        ceil((1.96 / _MARGIN) ** 2 * share * (1 - share)),
    )


def cox_snell(log_loss: float, share: float) -> float:
    """The R² of risks with this mean log loss. A loss of 0 gives the largest that the share allows."""
    without_model = -share * log(share) - (1 - share) * log(1 - share)
    return 1 - exp(2 * (log_loss - without_model))

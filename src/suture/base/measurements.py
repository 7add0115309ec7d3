"""Figures in an outcome's own unit, where a cost of 40,000 and a hormone's 0.002 need different digits."""

import math
from collections.abc import Iterable

from suture.base.words import UNDEFINED


def decimals_for(*sizes: float) -> int:
    """The decimals that give the largest of the ``sizes`` three significant digits."""
    largest = max((abs(size) for size in sizes if math.isfinite(size)), default=0)
    return max(2 - math.floor(math.log10(largest)), 0) if largest else 0


def measurement(value: float, decimals: int) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:z,.{decimals}f}"


def measured(interval: Iterable[float], decimals: int | None = None) -> str:
    """``40,210 (38,100 to 42,400)``, or ``0.00204 (0.00190 to 0.00221)``."""
    ends = list(interval)
    value, low, high = (
        measurement(end, decimals_for(*ends) if decimals is None else decimals) for end in ends
    )
    return value if UNDEFINED in (value, low) else f"{value} ({low} to {high})"

"""Figures in an outcome's own unit, where a cost of 40,000 and a hormone's 0.002 need different digits."""

import math
from collections.abc import Iterable

from suture.base.words import UNDEFINED, place_of


def decimals_for(*sizes: float) -> int:
    """The decimals that give the largest of the ``sizes`` three significant digits."""
    return place_of(max((abs(size) for size in sizes if math.isfinite(size)), default=0), 3)


def interval_decimals(value: float, low: float, high: float, *, is_ratio: bool) -> int:
    """The decimals of an estimate: two digits of its interval's width, and two at least for a ratio.

    A difference that would be left with one digit gets one more.

    >>> interval_decimals(-1.2, -6.1, 4.0, is_ratio=False)
    1
    """
    if not 0 < (width := min(high - low, value) if is_ratio else high - low) < math.inf:
        return 2
    shared = place_of(width, 2)
    return max(shared, 2) if is_ratio else shared + (shared == 0 and abs(value) < 10)


def measurement(value: float, decimals: int) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:z,.{decimals}f}"


def measured(interval: Iterable[float], decimals: int | None = None) -> str:
    """``40,210 (38,100 to 42,400)``, or ``0.00204 (0.00190 to 0.00221)``."""
    ends = list(interval)
    value, low, high = (
        measurement(end, decimals_for(*ends) if decimals is None else decimals) for end in ends
    )
    return value if UNDEFINED in (value, low) else f"{value} ({low} to {high})"

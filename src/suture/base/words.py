"""Figures and names as people read them."""

import math
from collections.abc import Iterable

UNDEFINED = "n/a"


def number(value: float, digits: int = 3) -> str:
    """Fixed decimals, without a minus sign on zero."""
    return UNDEFINED if math.isnan(value) else f"{value:z.{digits}f}"


def quantity(value: float) -> str:
    """A measurement of any size, to about three significant digits."""
    if math.isnan(value):
        return UNDEFINED
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def percent(share: float, digits: int = 0) -> str:
    """A share in per cent. It is never rounded to a certainty."""
    if math.isnan(share):
        return UNDEFINED
    least = 10.0**-digits
    if 0 < 100 * share <= least / 2:
        return f"<{least:g}%"
    if 0 < 100 * (1 - share) <= least / 2:
        return f">{100 - least:g}%"
    return f"{share:.{digits}%}"


def with_interval(interval: Iterable[float], digits: int = 3) -> str:
    """``0.812 (0.750 to 0.862)`` from a value and the ends of its interval."""
    value, low, high = (number(each, digits) for each in interval)
    return value if UNDEFINED in (value, low) else f"{value} ({low} to {high})"


def share_with_interval(interval: Iterable[float], digits: int = 0) -> str:
    """``35% (29 to 41)``."""
    value, low, high = (percent(each, digits) for each in interval)
    return value if UNDEFINED in (value, low) else f"{value} ({low[:-1]} to {high[:-1]})"


def short_name(name: object, most: int = 30) -> str:
    """A name cut to fit a chart. Where there is room it keeps its end, at which long names often differ."""
    text, tail = " ".join(str(name).split()), most // 2 if most > 12 else 0
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[len(text) - tail :]}"


def fill_error(error: float, kind: str) -> str:
    """``±4.2`` in a number's own unit, or ``18% wrong`` for a category."""
    if math.isnan(error):
        return UNDEFINED
    return f"{percent(error)} wrong" if kind == "category" else f"±{quantity(error)}"

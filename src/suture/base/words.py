"""Figures and names as people read them."""

import math
from collections.abc import Iterable

UNDEFINED = "n/a"


def number(value: float, digits: int = 3) -> str:
    """Fixed decimals, without a minus sign on zero."""
    return UNDEFINED if math.isnan(value) else f"{value:z.{digits}f}"


def place_of(size: float, digits: int) -> int:
    """The decimals that give a ``size`` this many significant ``digits``."""
    return max(digits - 1 - math.floor(math.log10(abs(size))), 0) if 0 < abs(size) < math.inf else 0


def quantity(value: float) -> str:
    """A measurement of any size, to about three significant digits."""
    return quantities(value)[0]


def quantities(*values: float) -> list[str]:
    """Measurements that are read together: about three significant digits, and two of their range.

    Zeros that all would end in are dropped, and what may be years get no thousands separator.

    >>> quantities(1.015, 1.01, 1.015), quantities(61, 52, 70), quantities(2017, 2015), quantities(0.52, 3100)
    (['1.015', '1.010', '1.015'], ['61', '52', '70'], ['2017', '2015'], ['0.52', '3,100'])
    """
    known = [value for value in values if math.isfinite(value)]
    spread, largest = max(known, default=0) - min(known, default=0), max(map(abs, known), default=0)
    # Equal values have no range to go by, and get five digits.
    shared = place_of(spread, 2) if spread > 1e-9 * largest else place_of(largest, 5) * (len(known) > 1)
    sizes = {value: largest if abs(value) > largest / 10 else value for value in known}
    places = {value: max(place_of(size, 3), shared) for value, size in sizes.items() if _is_plain(value)}
    needed = max((len(f"{v:.{own}f}".partition(".")[2].rstrip("0")) for v, own in places.items()), default=0)
    comma = _separator(*known)
    return [
        f"{value:z{comma}.{min(places[value], needed)}f}"
        if value in places
        else UNDEFINED
        if math.isnan(value)
        else f"{value:.3g}"
        for value in values
    ]


def _separator(*values: float) -> str:
    """The thousands separator of a format: none if the values may be years."""
    return "" if all(1800 <= value <= 2200 for value in values if not math.isnan(value)) else ","


def _is_plain(value: float) -> bool:
    """Whether it needs no exponent."""
    return value == 0 or 1e-4 <= abs(value) < 1e9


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

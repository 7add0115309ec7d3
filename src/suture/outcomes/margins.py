"""The one rule behind every verdict.

A difference counts if its 95% interval excludes 0, and its estimate reaches the metric's margin: the smallest
difference that matters. The margins are conventions, which docs/report.md states.
"""

from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np
import pandas as pd

from suture.metrics.estimates import Interval

RANKING = 0.01
"""In an AUC, a C index or R²."""
RANKING_ELSEWHERE = 0.02
"""The same in another cohort, whose mix of patients alone moves it."""
ERROR = 0.01
"""In any error, as a share of the error that it is held against."""
CALIBRATION = 0.1
"""In a slope, an intercept or observed/expected; for a number's mean error, as a share of the RMSE."""
COVERAGE, NET_BENEFIT = 0.02, 0.001
FAR = 3
"""A fault of fewer margins is slight."""

IDEALS = {"calibration_slope": 1, "calibration_intercept": 0, "observed_expected": 1}
SLOPES = {-1: "too extreme", 1: "too cautious"}
SHIFTS = {-1: "too high on average", 1: "too low on average"}
"""What predictions are, by the `side` of their slope and of their intercept."""
_ABSOLUTE = dict.fromkeys(["auc", "c_index", "r_squared"], RANKING) | {"net_benefit": NET_BENEFIT}

Standing = Literal["better", "worse", "mixed", "level", "unclear"]


def side(interval: Iterable[float], margin: float, of: float = 0) -> int:
    """1 or -1 if an estimate lies above or below ``of`` by a difference that counts, and otherwise 0.

    >>> side([-0.003, -0.005, -0.001], 0.01), side([-0.03, -0.07, 0.01], 0.01), side([0.7, 0.6, 0.8], 0.1, 1)
    (0, 0, -1)
    """
    value, low, high = (end - of for end in interval)
    return int(low > 0 and value >= margin) - int(high < 0 and value <= -margin)


def calibration_margin(figures: pd.DataFrame, name: str) -> float:
    has_unit = name == "calibration_intercept" and "rmse" in figures.index
    return CALIBRATION * (figures.loc["rmse", "value"] if has_unit else 1)


def off_ideal(figures: pd.DataFrame, name: str) -> int:
    """The `side` of its ideal on which a figure of calibration lies."""
    return side(figures.loc[name], calibration_margin(figures, name), IDEALS[name])


def margin_of(name: str, reference: float) -> float:
    """For a metric by which models are compared, where the other model has the value ``reference``."""
    return _ABSOLUTE.get(name, ERROR * abs(reference))


def standing(gains: Mapping[str, Interval], margins: Mapping[str, float]) -> Standing:
    """How one model stands to another over several metrics, in each of which a gain is above 0.

    It is "unclear" only if no interval excludes 0, and one allows a difference that matters.
    """
    sides = {side(gain, margins[name]) for name, gain in gains.items()} - {0}
    if sides:
        return "mixed" if len(sides) > 1 else "better" if 1 in sides else "worse"
    is_slight = any(side(gain, 0) for gain in gains.values())
    is_narrow = all(max(-gain.low, gain.high) < margins[name] for name, gain in gains.items())
    return "level" if is_slight or is_narrow else "unclear"


def unpaired_difference(one: Iterable[float], other: Iterable[float]) -> Interval:
    """From the intervals of two independent estimates, by squaring and adding (Newcombe's method)."""
    first, second = Interval(*one), Interval(*other)
    value = first.value - second.value
    return Interval(
        value,
        value - np.hypot(first.value - first.low, second.high - second.value),
        value + np.hypot(first.high - first.value, second.value - second.low),
    )


def among(interval: Interval, comparisons: int) -> Interval:
    """The interval, widened for being one of several ``comparisons`` (Bonferroni)."""
    from scipy.special import ndtri

    value, widening = interval.value, float(ndtri(0.025 / max(comparisons, 1)) / ndtri(0.025))
    return Interval(value, *(value + widening * (end - value) for end in interval[1:]))

"""The interval of a cross-validated calibration slope, as a statement about the model fitted on all rows.

A sample whose signal is weak by chance gives a low slope in the folds. It also shrinks the final model too
far, so that model's true slope is high. The two err in opposite ways, and a symmetric interval misses above.
"""

import numpy as np

from suture.metrics.estimates import Interval

_NARROW = 0.25


def cross_validated_slope(plain: Interval) -> Interval:
    """The slope is the true signal over the fitted one, so its upper end is taken on the log scale.

    Where no signal is shown that ratio has no bound, and there is no interval. A narrow one is kept: it
    comes from predictions that vary widely and mean little, as an overfitted model's do.
    """
    if plain.low <= 0 and plain.high - plain.value > _NARROW:
        return Interval(plain.value, np.nan, np.nan)
    return reaching_higher(plain)


def reaching_higher(plain: Interval) -> Interval:
    """The upper end on the log scale. A skewed number needs it too, since a sample may lack its tail."""
    if not (margin := plain.high - plain.value) > 0:
        return plain
    base = max(plain.value, margin)
    return plain._replace(high=plain.value + base * float(np.expm1(margin / base)))

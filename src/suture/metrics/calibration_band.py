"""The smoothed calibration curve, with a 95 % band that holds where events are few."""

import numpy as np
from scipy import special

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.engines.design_effect import effective_rows
from suture.metrics.estimates import Z_95, Estimate
from suture.metrics.risks import logit

_WINDOWS = 30
_FEWEST_IN_WINDOW = 15


def smooth_calibration(
    event: Mask, risk: Vector, weights: Vector, patients: Indices, groups: Indices
) -> Matrix:
    """Rows of mean risk, observed share and its interval, in a window that slides over the log odds.

    Both axes are averaged in the same window, so true risks lie on the diagonal even at the ends. The
    window narrows faster than would suit the curve alone, so that its bias stays small beside the band.
    ``groups`` are the patients, or the centres that hold them.
    """
    score, count = logit(risk), len(np.unique(patients))
    width = float(np.clip(2 * score.std() * count**-0.26, 1e-3, 1.0))
    (lowest, highest), points = np.quantile(score, [0.002, 0.998]), []
    are_centres = len(np.unique(groups)) < count
    for centre in np.unique(np.linspace(lowest, highest, _WINDOWS)):
        kernel = np.exp(-0.5 * ((score - centre) / width) ** 2)
        window = weights * kernel
        if (size := effective_rows(np.bincount(patients, window).astype(float))) < _FEWEST_IN_WINDOW:
            continue
        case, control = (_relative_weight(side, kernel, window) / size for side in (event, ~event))
        if max(case, control) > 1 / _FEWEST_IN_WINDOW:  # It passed only by lacking its heavy rows.
            continue
        share = Estimate.ratio(window * event, window)
        variance = share.variance(patients)
        if are_centres:
            variance = max(variance, share.variance(groups) * _few_centres(groups, window))
        low = 1 - _upper_limit(1 - share.value, variance, control)
        high = _upper_limit(share.value, variance, case)
        points.append((window @ risk / window.sum(), share.value, min(low, share.value), high))
    return np.array(points).reshape(-1, 4)


def _upper_limit(share: float, variance: float, one_more: float) -> float:
    """The 97.5th centile of the beta distribution that the share would have with one more case.

    The variance alone cannot show the cases that a window happens to lack. That case weighs ``one_more`` of
    the window, as in Fay and Feuer's interval for a weighted rate. Equal weights give Clopper and Pearson's.
    """
    if share > 1 - 1e-9:
        return 1.0
    mean = (share + one_more) / (1 + one_more)
    size = mean * (1 - mean) * (1 + one_more) ** 2 / (variance + one_more**2 * (1 - mean) * (1 - share))
    return max(share, float(special.betaincinv(size * mean, size * (1 - mean), 0.975)))


def _relative_weight(side: Mask, kernel: Vector, window: Vector) -> float:
    """What a row on this side weighs beside the window's typical one. A few light rows do not settle it."""
    typical = (window @ window) / (window @ kernel)
    total, count = window @ side / typical, kernel @ (side & (window > 0))
    return float(total / count if total > count > 0 else (total + 1) / (count + 1))


def _few_centres(groups: Indices, window: Vector) -> float:
    """Widens a variance by Bessel's correction and Student's t, at the effective number of centres."""
    freedom = max(effective_rows(np.bincount(groups, window).astype(float)) - 1, 1)
    return float((1 + 1 / freedom) * (special.stdtrit(freedom, 0.975) / Z_95) ** 2)

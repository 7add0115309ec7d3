"""Statistical disclosure control of measurements: no summary rests on fewer than FEWEST_PATIENTS patients.

Throughout, ``groups`` numbers each row's patient, so that the visits of one patient count once.
``weights`` weigh a summary, but never the count of its patients.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.metrics.numbers import mean_and_deviation
from suture.tables.matrix.top_coding import patient_counts

_DOMINANT_SHARE = 0.9


def groups_of(frame: pd.DataFrame, group: str | None) -> Indices:
    """Number the patients by the column ``group``. A row that is blank there is a patient of its own."""
    if group is None:
        return np.arange(len(frame))
    numbers, names = pd.factorize(frame[group])
    return np.where(numbers < 0, len(names) + np.arange(len(frame)), numbers)


def count_patients(groups: Indices) -> int:
    return int(np.count_nonzero(np.bincount(groups)))


def are_few(patients: Indices | int) -> Mask:
    """The threshold rule: a count of patients is disclosive if it is above 0 and below the minimum."""
    return np.greater(patients, 0) & np.less(patients, FEWEST_PATIENTS)


def isolates_few(marked: Mask, groups: Indices) -> bool:
    """Whether the marked rows, or the others, belong to only a few patients."""
    return any(are_few(count_patients(groups[side])) for side in (marked, ~marked))


def without_rare_levels(cells: pd.Series, groups: Indices) -> pd.Series:
    """The cells, blank where few patients share their value."""
    codes, levels = pd.factorize(cells)
    return cells.mask(are_few(patient_counts(codes + 1, groups, len(levels) + 1))[codes + 1])


def inner_range(values: Vector, groups: Indices) -> tuple[float, float]:
    """The fifth-lowest patient's value and the fifth-highest's; NaN if there is nothing between them."""
    if count_patients(groups) < FEWEST_PATIENTS:
        return np.nan, np.nan
    low, high = _fifth_lowest(values, groups), -_fifth_lowest(-values, groups)
    return (low, high) if low <= high else (np.nan, np.nan)


def quantiles(
    values: Vector, groups: Indices, shares: Sequence[float] | Vector, weights: Vector | None = None
) -> Vector:
    """Each quantile, or NaN for one that does not have five patients on either side, ties included."""
    low, high = inner_range(values, groups)
    if np.isnan(low):
        return np.full(len(shares), np.nan)
    if weights is None or not np.ptp(weights):
        found = np.quantile(values, shares)
    else:
        found = np.quantile(values, shares, method="inverted_cdf", weights=weights)
    return np.where((low <= found) & (found <= high), found + 0.0, np.nan)  # Adding 0 drops the sign of -0.


def moments(values: Vector, groups: Indices, weights: Vector | None = None) -> tuple[float, float]:
    """The mean and standard deviation, or NaN where they would disclose a few patients' values.

    That is the (n, k) dominance rule, applied to the squared distances from the median. It catches a far
    value, and a column that is zero in all but a few patients. It is applied to the weights too.
    """
    if count_patients(groups) < FEWEST_PATIENTS:
        return np.nan, np.nan
    unit = float(np.abs(values).max()) or 1.0  # Keeps the squares finite.
    scaled, own = values / unit, np.ones(len(values)) if weights is None else weights
    if are_dominated(own * (scaled - np.median(scaled)) ** 2, groups) or (
        np.ptp(own) and are_dominated(own, groups)
    ):
        return np.nan, np.nan
    mean, deviation = mean_and_deviation(scaled, own)
    return mean * unit, deviation * (len(values) / (len(values) - 1)) ** 0.5 * unit


def are_dominated(amounts: Vector, groups: Indices, share: float = _DOMINANT_SHARE) -> bool:
    """Whether a few patients hold over this ``share`` of the ``amounts``."""
    totals = np.sort(np.bincount(groups, amounts))
    return bool(totals[1 - FEWEST_PATIENTS :].sum() > share * totals.sum())


def histogram(bins: Indices, groups: Indices, size: int, weights: Vector | None = None) -> Vector:
    """The rows in each bin. Neighbouring bins are merged and averaged until they hold enough patients."""
    counts, starts = np.bincount(bins, weights, size), [0]
    for end in range(1, size):
        sides = (starts[-1] <= bins) & (bins < end), bins >= end
        is_empty = not sides[0].any()
        if all(count_patients(groups[side]) >= FEWEST_PATIENTS for side in sides[is_empty:]):
            starts.append(end)
    widths = np.diff([*starts, size])
    return np.repeat(np.add.reduceat(counts, starts) / widths, widths)


def _fifth_lowest(values: Vector, groups: Indices) -> float:
    lowest = np.full(groups.max() + 1, np.inf)
    np.minimum.at(lowest, groups, values)
    return float(np.partition(lowest, FEWEST_PATIENTS - 1)[FEWEST_PATIENTS - 1])

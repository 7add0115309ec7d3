"""Values far from those that a model was trained on, as when a column comes in another unit."""

import numpy as np

from suture.base.arrays import Mask, Matrix, Vector
from suture.engines.coding import Coding
from suture.estimators.classifier import ClassifierModel
from suture.tables.matrix.schema import Schema

_WIDTHS, _HIDDEN = 0.5, 0.35
_RATIO, _SKEWED_RATIO = 3.0, 10.0
_DEVIATIONS, _TAIL_DEVIATIONS = 2.5, 6.0
_SPREAD_IN_DEVIATIONS = 1.349
_ROWS_FOR_A_SHIFT = 10


def far_values(values: Matrix, schema: Schema, coding: Coding) -> Mask:
    """Cells beyond the training range by half its width, or negative where training stopped at zero.

    Positive quantities also go by ratios. A larger unit crowds them towards zero, which is never many widths
    away, and a long tail goes on past the highest that training saw. A compressed ``coding`` has the medians.
    """
    low, high = np.array([(column.low, column.high) for column in schema]).T
    median, spread = coding.pivot[coding.starts[:-1]], coding.spread[coding.starts[:-1]]
    low, high = _with_hidden_tails(low, high, median, np.array([column.top_coded for column in schema]))
    margin, positive = _WIDTHS * (high - low), (low >= 0) & (median > 0)
    least = np.where(low >= 0, np.maximum(low - margin, low / _RATIO), low - margin)
    tail = np.minimum(np.sqrt(np.divide(high, median, out=np.ones(len(high)), where=positive)), _RATIO)
    outside = (values < least) | (values > np.maximum(high + margin, high * tail))
    return outside & ~_in_skewed_tails(values, low, high, median, spread)


def _with_hidden_tails(low: Vector, high: Vector, median: Vector, top_coded: Mask) -> tuple[Vector, Vector]:
    """About where the extremes lay, if the bounds leave out the last few patients."""
    ends = np.array([low, high])
    is_positive = (low > 0) & (median > 0)
    with np.errstate(all="ignore"):
        further = np.where(is_positive, ends * (ends / median) ** _HIDDEN, ends + _HIDDEN * (ends - median))
    further[0] = np.where(low >= 0, np.maximum(further[0], 0), further[0])
    low, high = np.where(top_coded, further, ends)
    return low, high


def _in_skewed_tails(values: Matrix, low: Vector, high: Vector, median: Vector, spread: Vector) -> Mask:
    """Ordinary values of a log-normal test, such as troponin, whose bulk already spans a wide ratio."""
    skewed = (low > 0) & (high - median > 2 * (median - low))
    log_deviation = np.divide(spread / _SPREAD_IN_DEVIATIONS, median, out=np.zeros(len(low)), where=skewed)
    reach = np.exp(_TAIL_DEVIATIONS * np.minimum(log_deviation, 2))
    least, most = (
        np.maximum(median / reach, low / _SKEWED_RATIO),
        np.minimum(median * reach, high * _SKEWED_RATIO),
    )
    return (values > least) & (values < most)


def shifted_columns(values: Matrix, model: ClassifierModel) -> Mask:
    """Columns whose median is far from training's, as with pounds that each could be kilograms."""
    enough = ~model.inputs.schema.is_category & ((~np.isnan(values)).sum(axis=0) >= _ROWS_FOR_A_SHIFT)
    medians = np.full((1, values.shape[1]), np.nan)
    medians[0, enough] = np.nanmedian(values[:, enough], axis=0) if enough.any() else []
    coding = model.normal.coding
    return np.abs(coding.expand(medians)[0, coding.starts[:-1]]) > _DEVIATIONS

"""Values far from those that a model was trained on, as when a column comes in another unit."""

import numpy as np

from suture.base.arrays import Mask, Matrix, Vector
from suture.engines.coding import Coding
from suture.estimators.model import PredictionModel
from suture.tables.matrix.schema import Schema

_MARGIN, _EXTEND = 0.5, 0.35
_RATIO, _SKEWED_RATIO = 3.0, 10.0
_SHIFT_SDS, _TAIL_SDS = 2.5, 6.0
_IQR_IN_SDS = 1.349
_ROWS_FOR_A_SHIFT = 10


def far_values(values: Matrix, schema: Schema, coding: Coding) -> Mask:
    """Cells beyond the training range by half its width, or negative where training stopped at zero.

    Positive quantities are also judged by ratio, since a larger unit moves values towards zero but not far in
    widths, and a long tail continues past training's maximum. ``coding`` must be compressed, to hold medians.
    """
    low, high = np.array([(column.low, column.high) for column in schema]).T
    median, spread = coding.pivot[coding.starts[:-1]], coding.spread[coding.starts[:-1]]
    low, high = _extrapolated_bounds(low, high, median, np.array([column.top_coded for column in schema]))
    margin, positive = _MARGIN * (high - low), (low >= 0) & (median > 0)
    least = np.where(low >= 0, np.maximum(low - margin, low / _RATIO), low - margin)
    tail = np.minimum(np.sqrt(np.divide(high, median, out=np.ones(len(high)), where=positive)), _RATIO)
    outside = (values < least) | (values > np.maximum(high + margin, high * tail))
    return outside & ~_in_skewed_tails(values, low, high, median, spread)


def _extrapolated_bounds(low: Vector, high: Vector, median: Vector, top_coded: Mask) -> tuple[Vector, Vector]:
    """Estimate the training extremes from bounds that were top- and bottom-coded."""
    ends = np.array([low, high])
    is_positive = (low > 0) & (median > 0)
    with np.errstate(all="ignore"):
        outer = np.where(is_positive, ends * (ends / median) ** _EXTEND, ends + _EXTEND * (ends - median))
    outer[0] = np.where(low >= 0, np.maximum(outer[0], 0), outer[0])
    low, high = np.where(top_coded, outer, ends)
    return low, high


def _in_skewed_tails(values: Matrix, low: Vector, high: Vector, median: Vector, spread: Vector) -> Mask:
    """Ordinary values of a log-normal test, such as troponin, whose bulk already spans a wide ratio."""
    skewed = (low > 0) & (high - median > 2 * (median - low))
    log_sd = np.divide(spread / _IQR_IN_SDS, median, out=np.zeros(len(low)), where=skewed)
    reach = np.exp(_TAIL_SDS * np.minimum(log_sd, 2))
    least = np.maximum(median / reach, low / _SKEWED_RATIO)
    most = np.minimum(median * reach, high * _SKEWED_RATIO)
    return (values > least) & (values < most)


def shifted_columns(values: Matrix, model: PredictionModel) -> Mask:
    """Columns whose median is far from training's, as with pounds that are each plausible as kilograms."""
    enough = ~model.inputs.schema.is_category & ((~np.isnan(values)).sum(axis=0) >= _ROWS_FOR_A_SHIFT)
    medians = np.full((1, values.shape[1]), np.nan)
    medians[0, enough] = np.nanmedian(values[:, enough], axis=0) if enough.any() else []
    coding = model.normal.coding
    return np.abs(coding.expand(medians)[0, coding.starts[:-1]]) > _SHIFT_SDS

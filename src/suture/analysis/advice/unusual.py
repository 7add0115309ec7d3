"""Values far from those that a model was trained on, as when a column comes in another unit."""

import numpy as np

from suture.base.arrays import Mask, Matrix
from suture.estimators.classifier import ClassifierModel
from suture.tables.schema import Schema

_SPANS = 0.5
_RATIO = 3.0
_DEVIATIONS = 2.5
_ROWS_FOR_A_SHIFT = 10


def far_values(values: Matrix, schema: Schema) -> Mask:
    """Cells beyond the training range by half its width or, near zero, by a factor of three.

    A smaller unit crowds a positive quantity towards zero, which is never many widths away.
    """
    low, high = np.array([(column.low, column.high) for column in schema]).T
    margin = _SPANS * (high - low)
    least = np.where(low > 0, np.maximum(low - margin, low / _RATIO), low - margin)
    least = np.where(low == 0, 0, least)
    return (values < least) | (values > high + margin)


def shifted_columns(values: Matrix, model: ClassifierModel) -> Mask:
    """Columns whose median is far from training's, as with pounds that each could be kilograms."""
    enough = ~model.inputs.schema.is_category & ((~np.isnan(values)).sum(axis=0) >= _ROWS_FOR_A_SHIFT)
    medians = np.full((1, values.shape[1]), np.nan)
    medians[0, enough] = np.nanmedian(values[:, enough], axis=0) if enough.any() else []
    coding = model.normal.coding
    return np.abs(coding.expand(medians)[0, coding.starts[:-1]]) > _DEVIATIONS

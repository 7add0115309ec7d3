"""Values far from those that a model was trained on, as when a column comes in another unit."""

import numpy as np

from suture.base.arrays import Mask, Matrix, Vector
from suture.estimators.classifier import ClassifierModel
from suture.tables.schema import Schema

_WIDTHS = 0.5
_RATIO = 3.0
_DEVIATIONS = 2.5
_ROWS_FOR_A_SHIFT = 10


def far_values(values: Matrix, schema: Schema, typical: Vector) -> Mask:
    """Cells beyond the training range by half its width, or negative where training stopped at zero.

    Positive quantities also go by ratios. A larger unit crowds them towards zero, which is never many widths
    away, and a long tail above the ``typical`` value goes on past the highest that training saw.
    """
    low, high = np.array([(column.low, column.high) for column in schema]).T
    margin, positive = _WIDTHS * (high - low), (low >= 0) & (typical > 0)
    least = np.where(low >= 0, np.maximum(low - margin, low / _RATIO), low - margin)
    tail = np.minimum(np.sqrt(np.divide(high, typical, out=np.ones(len(high)), where=positive)), _RATIO)
    return (values < least) | (values > np.maximum(high + margin, high * tail))


def shifted_columns(values: Matrix, model: ClassifierModel) -> Mask:
    """Columns whose median is far from training's, as with pounds that each could be kilograms."""
    enough = ~model.inputs.schema.is_category & ((~np.isnan(values)).sum(axis=0) >= _ROWS_FOR_A_SHIFT)
    medians = np.full((1, values.shape[1]), np.nan)
    medians[0, enough] = np.nanmedian(values[:, enough], axis=0) if enough.any() else []
    coding = model.normal.coding
    return np.abs(coding.expand(medians)[0, coding.starts[:-1]]) > _DEVIATIONS

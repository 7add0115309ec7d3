"""The columns that moved a patient's prediction most."""

import math
from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.estimators.model import PredictionModel
from suture.tables.matrix.schema import Column
from suture.tasks.predict.advice.aims import Aim

REASONS = 3

_LEAST_EFFECT = 1e-9


@dataclass(frozen=True)
class Reasons:
    """Each row's most influential ``columns`` (-1 where it has no more), and what each adds."""

    columns: Indices
    effects: Matrix


def typical_row(model: PredictionModel) -> Vector:
    """The typical value of each number, rounded, and the commonest level of each category."""
    schema = model.inputs.schema
    unknown = np.full((1, len(schema)), np.nan)
    middles = list(map(_rounded, model.normal.fill(unknown)[0].tolist(), schema))
    return schema.complete(unknown, np.array([middles]))[0]


def _rounded(middle: float, column: Column) -> float:
    """To three digits, or more where the column varies only after those, as a year or a density does."""
    size = min(abs(middle), 10 * (column.high - column.low))
    return round(middle, 2 - math.floor(math.log10(size))) if size else middle


def find_reasons(
    model: PredictionModel, aim: Aim, values: Matrix, exempt: Mask, decisions: Indices
) -> Reasons:
    """A column's effect is the row's headline figure, less that figure were this one cell typical.

    A gap counts too, since models learn from gaps, unless it is ``exempt`` (not applicable).
    """
    typical = typical_row(model)
    rows, columns = np.nonzero((values != typical) & ~exempt)
    changed = values[rows]
    changed[np.arange(len(rows)), columns] = typical[columns]
    figures = aim.headline(model.predict(np.vstack([values, changed])), np.r_[decisions, decisions[rows]])
    effects = np.zeros((len(values), max(values.shape[1], REASONS)))
    effects[rows, columns] = figures[rows] - figures[len(values) :]
    order = np.argsort(-np.abs(effects).round(12), axis=1, kind="stable")[:, :REASONS]
    largest = np.take_along_axis(effects, order, axis=1)
    matters = np.abs(largest) > _LEAST_EFFECT
    return Reasons(np.where(matters, order, -1), np.where(matters, largest, np.nan))

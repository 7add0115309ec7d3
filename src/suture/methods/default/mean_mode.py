"""Fills that are the same for every row, or for every row of a class."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.base.states import require_array, state
from suture.engines.coding import median_grade
from suture.methods.contracts import CLASS_KINDS, Filler, ImputerMethod, Training
from suture.tables.matrix.schema import Column, Schema

_FEWEST_COMPLETE, _LEAST_COMPLETE_SHARE = 10, 0.2


@state("typical-values")
class TypicalValues:
    values: Vector

    def __post_init__(self) -> None:
        require_array(self.values, np.float64, None)

    def fill(self, values: Matrix) -> Matrix:
        return np.broadcast_to(self.values, values.shape).copy()


@dataclass(frozen=True)
class MeanMode(ImputerMethod):
    """The column's mean, its commonest level, or its median grade."""

    source = "Purwar 2015, Bektaş 2018, Paramasivam 2009, Poolsawad 2014"

    def fit(self, training: Training) -> TypicalValues:
        return TypicalValues(typical_values(training.values, training.schema))


@dataclass(frozen=True)
class ConceptMeanMode(MeanMode):
    """The mean or commonest level in a training row's own class; a new row gets that of all classes."""

    source = "Purwar 2015"
    kinds = CLASS_KINDS
    uses_outcome = True

    def fill_training(self, filler: Filler, training: Training) -> Matrix:
        return fill_by_class(self.fit, filler, training)


@dataclass(frozen=True)
class CompleteCases(MeanMode):
    """Case deletion as a rival to the imputers: train on complete rows, and give a new row means and modes.

    A handful of rows would win any choice by chance. So where a class has fewer than ten complete rows, or
    under a fifth of its own, all rows are kept and filled.
    """

    source = "Purwar 2015"
    kinds = CLASS_KINDS
    uses_outcome = True

    def completed(self, filler: Filler, training: Training) -> Training:
        filled, complete = super().completed(filler, training), training.is_complete
        rows, kept = np.bincount(training.labels), np.bincount(training.labels, complete)
        is_enough = kept >= np.maximum(_FEWEST_COMPLETE, _LEAST_COMPLETE_SHARE * rows)
        return filled.take(complete) if is_enough[rows > 0].all() else filled


def fill_by_class(fit: Callable[[Training], Filler], overall: Filler, training: Training) -> Matrix:
    """Fill each class from its own rows, and from all rows in the columns where it has no value."""
    guesses = np.empty_like(training.values)
    for label in np.unique(training.labels):
        members = training.take(training.labels == label)
        fills, unknown = fit(members).fill(members.values), np.isnan(members.values).all(axis=0)
        if unknown.any():
            fills = np.where(unknown, overall.fill(members.values), fills)
        guesses[training.labels == label] = fills
    return guesses


def typical_values(values: Matrix, schema: Schema) -> Vector:
    """Each column's mean or commonest code; for an empty column, its lowest valid value."""
    return np.array(
        [_typical(cells[~np.isnan(cells)], column) for cells, column in zip(values.T, schema, strict=True)]
    )


def _typical(seen: Vector, column: Column) -> float:
    if not len(seen):
        return column.low
    if column.grades:
        counts = np.bincount(seen.astype(int), minlength=len(column.levels))
        return float(median_grade(counts[None].astype(float), column.grades)[0])
    return float(np.bincount(seen.astype(int)).argmax() if column.is_category else seen.mean())

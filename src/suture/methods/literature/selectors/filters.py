"""Selectors that judge each column on its own."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.engines.c45.splits import find_splits
from suture.engines.coding import fit_coding
from suture.methods.catalogue import Between
from suture.methods.contracts import CLASS_KINDS, SelectorMethod, Training
from suture.methods.literature.selectors.kept import KeptColumns


@dataclass(frozen=True)
class MissingShare(SelectorMethod):
    """Drop the columns with gaps in over a share ``most`` of the rows, before any filling.

    If that is every column, the fullest stay.
    """

    source = "Poolsawad 2014"
    takes_gaps = True

    most: Annotated[float, Between(0, 1)] = 0.2

    def fit(self, training: Training) -> KeptColumns:
        shares = np.average(np.isnan(training.values), axis=0, weights=training.weights)
        return KeptColumns.of(training.schema, np.flatnonzero(shares <= max(self.most, shares.min())))


@dataclass(frozen=True)
class _Ranking(SelectorMethod):
    source = "Poolsawad 2014"
    kinds = CLASS_KINDS
    uses_outcome = True

    k: Annotated[int, Between(0, 2000)] = 0

    def fit(self, training: Training) -> KeptColumns:
        count = self.k or min(20, (len(training.schema) + 1) // 2)
        return KeptColumns.of(training.schema, np.argsort(-self.scores(training), kind="stable")[:count])

    @abstractmethod
    def scores(self, training: Training) -> Vector: ...


@dataclass(frozen=True)
class TTest(_Ranking):
    """The k columns with the largest Welch t statistic between a class and the rest.

    A column counts by its best class, and a category by its best level. ``k=0`` means half of the columns,
    up to 20.
    """

    def scores(self, training: Training) -> Vector:
        coding = fit_coding(training.values, training.schema)
        features, largest = coding.expand(training.values), np.zeros(coding.width)
        for label in range(training.classes):
            members = training.labels == label
            if 1 < members.sum() < len(training) - 1:
                (own, own_error), (rest, rest_error) = (
                    _mean_and_its_variance(features[side], training.weights[side])
                    for side in (members, ~members)
                )
                largest = np.maximum(largest, np.abs(own - rest) / np.sqrt(own_error + rest_error + 1e-18))
        return np.maximum.reduceat(largest, coding.starts[:-1])


@dataclass(frozen=True)
class Entropy(_Ranking):
    """The k columns that leave the least class entropy, a number at its best cut and a category by level.

    ``k=0`` means half of the columns, up to 20.
    """

    def scores(self, training: Training) -> Vector:
        levels = training.schema.level_counts
        return find_splits(training.values, levels, training.labels, training.classes, training.weights).gain


def _mean_and_its_variance(features: Matrix, weights: Vector) -> tuple[Vector, Vector]:
    mean = np.average(features, axis=0, weights=weights)
    return mean, (weights / weights.sum()) ** 2 @ (features - mean) ** 2 * len(features) / (len(features) - 1)

"""Backward elimination by the gains of a network's inputs (ANNIGMA; Hsu, Huang and Schuschel 2002)."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from suture.base.arrays import Indices, Vector
from suture.methods.catalogue import Between
from suture.methods.contracts import CLASS_KINDS, SelectorMethod, Training
from suture.methods.literature.classifiers.perceptron import Perceptron, PerceptronModel
from suture.methods.literature.selectors.kept import KeptColumns
from suture.methods.samples import stratified_sample
from suture.sampling.folds import Split

_NETWORK = Perceptron(units=6, epochs=40)
_DECLINE = 1.15


@dataclass(frozen=True)
class NetworkGains(SelectorMethod):
    """Non-linear gain analysis: drop the columns that a perceptron's weights use least, and train again.

    An input's gain is the sum of the absolute products of the weights on its paths to an output. It is
    averaged over the outputs and over three small networks, one for each inner fold of at most 2,000 rows.
    Each round drops a tenth of the columns, until ``k`` are left. With ``k=0`` it stops once the held-out
    squared error is 15 % above its lowest, and keeps the columns that gave the lowest.
    """

    source = "Poolsawad 2014"
    kinds = CLASS_KINDS
    uses_outcome = True

    k: Annotated[int, Between(0, 2000)] = 0

    def fit(self, training: Training) -> KeptColumns:
        rows = stratified_sample(training, 2_000)
        splits, kept = rows.inner_splits(3), np.arange(len(rows.schema))
        best, lowest = kept, np.inf
        while len(kept) > self.k:
            gains, error = _gains_and_error(rows, kept, splits)
            if error <= lowest:
                best, lowest = kept, error
            if not self.k and error > _DECLINE * lowest:
                break
            staying = max(self.k, len(kept) - max(1, len(kept) // 10))
            kept = np.sort(kept[np.argsort(-gains, kind="stable")[:staying]])
        return KeptColumns.of(training.schema, kept if self.k else best)


def column_gains(model: PerceptronModel) -> Vector:
    """From 0 to 100 for the most used; a category counts by its most used level."""
    gains = np.abs(model.network.output[:, :-1]) @ np.abs(model.network.hidden[:, :-1])
    relative = (100 * gains / gains.max(axis=1, keepdims=True)).mean(axis=0)
    return np.maximum.reduceat(relative, model.coding.starts[:-1])


def _gains_and_error(training: Training, columns: Indices, splits: list[Split]) -> tuple[Vector, float]:
    """The summed gains of some columns, and the held-out error with only those."""
    narrow = replace(training, values=training.values[:, columns], schema=training.schema.take(columns))
    gains, error = np.zeros(len(columns)), 0.0
    for restart, (train, test) in enumerate(splits):
        model = _NETWORK.fit(replace(narrow.take(train), seed=training.seed + restart))
        residuals = model.predict(narrow.values[test]) - training.indicators[test]
        gains += column_gains(model)
        error += float(training.weights[test] @ (residuals**2).sum(axis=1))
    return gains, error

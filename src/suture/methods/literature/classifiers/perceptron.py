"""The multilayer perceptron, as Weka trains it."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from suture.base.arrays import Matrix
from suture.base.states import require_array, state
from suture.engines.coding import Coding, fit_coding
from suture.engines.network import Descent, Network
from suture.methods.catalogue import Between
from suture.methods.contracts import ClassifierMethod, Training
from suture.methods.samples import in_light_parts

_ROWS_AT_FULL_LENGTH = 5_000
_MOST_UNITS = 100


@state("perceptron")
class PerceptronModel:
    coding: Coding
    network: Network

    def __post_init__(self) -> None:
        require_array(self.network.hidden, np.float64, None, self.coding.width + 1)

    def predict(self, values: Matrix) -> Matrix:
        outputs = self.network.predict(_inputs(self.coding, values))
        return outputs / outputs.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Perceptron(ClassifierMethod):
    """Weka's multilayer perceptron: one hidden layer of sigmoid units, trained a row at a time.

    Inputs are scaled to run from -1 to 1. There is one sigmoid output a class, and the error is squared,
    with no penalty or early stopping. ``units=0`` means half of the inputs plus classes, up to 100. Past
    5,000 rows the ``epochs`` shrink in proportion, so that the time stays the same.
    """

    source = "Purwar 2015, Bektaş 2018, Poolsawad 2014, Julie 2011"
    takes_weights = True

    units: Annotated[int, Between(0, 1000)] = 0
    epochs: Annotated[int, Between(1, 100_000)] = 500
    rate: Annotated[float, Between(0.0001, 1)] = 0.3
    momentum: Annotated[float, Between(0, 0.99)] = 0.2

    def fit(self, training: Training) -> PerceptronModel:
        rng, coding = training.rng(), fit_coding(training.values, training.schema, "range")
        units = self.units or min((coding.width + training.classes) // 2, _MOST_UNITS)
        rows = in_light_parts(training)
        rows = rows.take(rng.permutation(len(rows)))
        network = Descent(self.rate, self.momentum).train(
            Network.random(coding.width, units, training.classes, rng),
            _inputs(coding, rows.values),
            rows.indicators,
            min(self.epochs, -(-self.epochs * _ROWS_AT_FULL_LENGTH // len(rows))),
            rows.weights[:, None],
        )
        return PerceptronModel(coding, network)


def _inputs(coding: Coding, values: Matrix) -> Matrix:
    return 2 * coding.expand(values) - 1

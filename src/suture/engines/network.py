"""Networks with one hidden layer, trained a row at a time by back-propagation with momentum."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from suture.base.arrays import Matrix
from suture.base.states import require_array, state
from suture.engines.kernels import dense, vector_kernel

_SATURATED = 40.0  # A sigmoid is flat past this, and its slope would sink into slow subnormal numbers.
_LARGEST_ERROR = 3.0  # Errors are clipped to this, so that an outlier cannot make training diverge.


@state("network")
class Network:
    """Sigmoid units throughout or, for ``regression``, tanh units and linear outputs.

    Each row of ``hidden`` and of ``output`` is one unit's weights, with its bias last.
    """

    hidden: Matrix
    output: Matrix
    regression: bool

    def __post_init__(self) -> None:
        require_array(self.hidden, np.float64, None, None)
        require_array(self.output, np.float64, None, len(self.hidden) + 1)

    @classmethod
    def random(
        cls, inputs: int, units: int, outputs: int, rng: np.random.Generator, *, regression: bool = False
    ) -> "Network":
        """Uniform weights: within 0.05 of zero as in Weka or, for regression, scaled to the layer."""
        reach = (1 / np.sqrt(inputs + 1), 0.1) if regression else (0.05, 0.05)
        return cls(
            rng.uniform(-reach[0], reach[0], (units, inputs + 1)),
            rng.uniform(-reach[1], reach[1], (outputs, units + 1)),
            regression,
        )

    def activations(self, inputs: Matrix) -> Matrix:
        sums = inputs @ self.hidden[:, :-1].T + self.hidden[:, -1]
        return np.tanh(sums) if self.regression else _sigmoid(sums)

    def predict(self, inputs: Matrix) -> Matrix:
        sums = self.activations(inputs) @ self.output[:, :-1].T + self.output[:, -1]
        return sums if self.regression else _sigmoid(sums)


@dataclass(frozen=True)
class Descent:
    """Stochastic gradient descent, a row at a time, with a learning ``rate`` and ``momentum``.

    ``decay`` is the penalty on each squared weight, for one row.
    """

    rate: float
    momentum: float
    decay: float = 0.0

    def train(
        self, network: Network, inputs: Matrix, targets: Matrix, epochs: int, importance: Matrix | float = 1.0
    ) -> Network:
        """The network after ``epochs`` passes over the rows, in their order, to lower the squared error.

        ``importance`` weighs each row or each target. A target that is NaN is ignored.
        """
        require_array(inputs, np.float64, len(targets), network.hidden.shape[1] - 1)
        require_array(targets, np.float64, None, len(network.output))
        hidden, output = network.hidden.copy(), network.output.copy()
        _propagate(
            dense(np.column_stack([inputs, np.ones(len(inputs))])),
            dense(np.nan_to_num(targets)),
            dense(~np.isnan(targets) * importance),
            hidden,
            output,
            network.regression,
            int(epochs),
            float(self.rate),
            float(self.momentum),
            float(1 - self.rate * self.decay),
        )
        return Network(hidden, output, network.regression)


def _sigmoid(sums: Matrix) -> Matrix:
    return expit(np.clip(sums, -_SATURATED, _SATURATED))


@vector_kernel
def _propagate(
    inputs: Matrix,
    targets: Matrix,
    importance: Matrix,
    hidden: Matrix,
    output: Matrix,
    regression: bool,
    epochs: int,
    rate: float,
    momentum: float,
    kept: float,
) -> None:
    units, width = hidden.shape
    hidden_move, output_move = np.zeros_like(hidden), np.zeros_like(output)
    active, delta = np.ones(units + 1), np.zeros(units + 1)
    gain = 2.0 if regression else 1.0  # tanh(x) is 2 sigmoid(2x) - 1.
    for _ in range(epochs):
        for row in range(len(inputs)):
            for unit in range(units):
                total = 0.0
                for at in range(width):
                    total += hidden[unit, at] * inputs[row, at]
                active[unit], delta[unit] = min(max(gain * total, -_SATURATED), _SATURATED), 0.0
            for unit in range(units):
                active[unit] = gain / (1 + np.exp(-active[unit])) - (gain - 1)
            for target in range(len(output)):
                if importance[row, target] == 0:
                    continue
                total = 0.0
                for unit in range(units + 1):
                    total += output[target, unit] * active[unit]
                if regression:
                    error = min(max(targets[row, target] - total, -_LARGEST_ERROR), _LARGEST_ERROR)
                else:
                    total = 1 / (1 + np.exp(-min(max(total, -_SATURATED), _SATURATED)))
                    error = (targets[row, target] - total) * total * (1 - total)
                error *= rate * importance[row, target]
                for unit in range(units + 1):
                    delta[unit] += error * output[target, unit]
                    move = error * active[unit] + momentum * output_move[target, unit]
                    output_move[target, unit] = move
                    output[target, unit] = kept * output[target, unit] + move
            for unit in range(units):
                error = delta[unit] * (1 - active[unit]) * (active[unit] + gain - 1)
                for at in range(width):
                    move = error * inputs[row, at] + momentum * hidden_move[unit, at]
                    hidden_move[unit, at] = move
                    hidden[unit, at] = kept * hidden[unit, at] + move

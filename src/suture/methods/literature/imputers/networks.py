"""Fills from neural networks: one for each column, or one that draws the whole row from a few numbers."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.base.parallel import in_chunks, parallel_map
from suture.base.states import require, require_array, state
from suture.engines.coding import Coding, fit_coding
from suture.engines.network import Descent, Network
from suture.methods.catalogue import Between
from suture.methods.contracts import ImputerMethod, Training

_MOST_ROWS = 3_000
_LEAST_NOISE = 0.1


@state("column-networks")
class ColumnNetworks:
    """Network j predicts column j's features from all the others."""

    coding: Coding
    networks: tuple[Network, ...]

    def __post_init__(self) -> None:
        require(len(self.networks) == len(self.coding.starts) - 1, "each column needs a network")

    def fill(self, values: Matrix) -> Matrix:
        features = np.nan_to_num(self.coding.expand(values))
        for column in np.flatnonzero(np.isnan(values).any(axis=0)).tolist():
            gaps, block = np.isnan(values[:, column]), self.coding.block(column)
            features[gaps, block] = self.networks[column].predict(np.delete(features[gaps], block, axis=1))
        return self.coding.collapse(features)


@dataclass(frozen=True)
class MlpFill(ImputerMethod):
    """Each column predicted from the others by a network with one hidden layer.

    A network has ``units`` tanh units and linear outputs, on standardised columns. It learns from at most
    3,000 of the rows that have its column, with other gaps at the mean, and stops when its error on 15 % of
    them no longer falls. A row's gaps start at the mean, and are overwritten column by column.
    """

    source = "Bektaş 2018, Poolsawad 2014"

    units: Annotated[int, Between(1, 200)] = 10

    def fit(self, training: Training) -> ColumnNetworks:
        coding = fit_coding(training.values, training.schema)

        def fit_column(column: int) -> Network:
            rng, block = training.rng(column), coding.block(column)
            rows = rng.permutation(np.flatnonzero(~np.isnan(training.values[:, column])))[:_MOST_ROWS]
            features = np.nan_to_num(coding.expand(training.values[rows]))
            return self._stopped_early(np.delete(features, block, axis=1), features[:, block], rng)

        return ColumnNetworks(coding, tuple(parallel_map(fit_column, range(len(training.schema)))))

    def _stopped_early(self, inputs: Matrix, targets: Matrix, rng: np.random.Generator) -> Network:
        network = Network.random(inputs.shape[1], self.units, targets.shape[1], rng, regression=True)
        descent = _descent(0.1, self.units, inputs.shape[1])
        held = int(np.ceil(0.15 * len(inputs)))
        # The mean is the guess to beat.
        best = Network(network.hidden, np.zeros_like(network.output), regression=True)
        lowest, failures = (targets[:held] ** 2).sum(), 0
        for _ in range(50):
            network = descent.train(network, inputs[held:], targets[held:], epochs=3)
            error = ((network.predict(inputs[:held]) - targets[:held]) ** 2).sum()
            failures = 0 if error < 0.998 * lowest else failures + 1
            if error < lowest:
                best, lowest = network, error
            if failures == 4:
                break
        return best


@state("decoder")
class Decoder:
    """A network from standard normal components to features, which it residuals by variances ``noise``."""

    coding: Coding
    network: Network
    noise: Vector

    def __post_init__(self) -> None:
        require_array(self.network.output, np.float64, self.coding.width, None)
        require_array(self.noise, np.float64, self.coding.width)
        require((self.noise > 0).all(), "the noise must be positive")

    def fill(self, values: Matrix) -> Matrix:
        return in_chunks(self._fill_chunk, values)

    def encode(self, features: Matrix, components: Matrix, steps: int) -> Matrix:
        """Move each row's ``components`` towards its likeliest, by short Gauss-Newton steps."""
        for _ in range(steps):
            gradient, precision = self._posterior(features, components)
            components = components + 0.5 * np.clip(np.linalg.solve(precision, gradient)[:, :, 0], -1, 1)
        return components

    def draw(self, features: Matrix, likeliest: Matrix, rng: np.random.Generator) -> Matrix:
        """Components that each row could well have."""
        root = np.linalg.cholesky(self._posterior(features, likeliest)[1]).transpose(0, 2, 1)
        return likeliest + np.linalg.solve(root, rng.standard_normal((*likeliest.shape, 1)))[:, :, 0]

    def _fill_chunk(self, values: Matrix) -> Matrix:
        origin = np.zeros((len(values), self.network.hidden.shape[1] - 1))
        components = self.encode(self.coding.expand(values), origin, steps=10)
        return self.coding.collapse(self.network.predict(components))

    def _posterior(self, features: Matrix, components: Matrix) -> tuple[Matrix, Matrix]:
        """The gradient and the precision of each row's log posterior, with the network taken as linear."""
        network = self.network
        hidden_jacobian = (1 - network.activations(components) ** 2)[:, None, :] * network.hidden[:, :-1].T
        jacobian = (hidden_jacobian @ network.output[:, :-1].T) * ~np.isnan(features)[:, None, :]
        residuals = np.nan_to_num(features - network.predict(components))
        gradient = (jacobian / self.noise) @ residuals[:, :, None] - components[:, :, None]
        return gradient, (jacobian / self.noise) @ jacobian.transpose(0, 2, 1) + np.eye(components.shape[1])


@dataclass(frozen=True)
class NonlinearPca(ImputerMethod):
    """Non-linear principal components: a network that draws each row from a few numbers.

    ``components`` numbers (at most half the features) pass through ``units`` tanh units to the standardised
    columns. The weights, under decay, and each row's components are fitted in turn to the observed cells of
    at most 3,000 rows, starting from linear components. The weights learn from random draws of the
    components, which keeps them from fitting noise. For a new row only its components are fitted.
    """

    source = "Purwar 2015 (future work)"

    components: Annotated[int, Between(1, 50)] = 5
    units: Annotated[int, Between(1, 200)] = 16

    def fit(self, training: Training) -> Decoder:
        rng, coding = training.rng(), fit_coding(training.values, training.schema)
        features = coding.expand(training.values[rng.permutation(len(training))[:_MOST_ROWS]])
        count = max(1, min(self.components, coding.width // 2))
        components = np.linalg.svd(np.nan_to_num(features), full_matrices=False)[0][:, :count]
        components *= np.sqrt(len(features))
        network = Network.random(components.shape[1], self.units, coding.width, rng, regression=True)
        cells, drawn = (~np.isnan(features)).sum(axis=0), components
        for turn, base_rate in enumerate(np.linspace(0.25, 0.02, 25)):
            descent = _descent(base_rate, self.units, coding.width)
            network = descent.train(network, drawn, features, epochs=2 if turn else 20)
            noise = (np.nansum((features - network.predict(drawn)) ** 2, axis=0) + 1) / (cells + 1)
            decoder = Decoder(coding, network, np.maximum(noise, _LEAST_NOISE))
            components = decoder.encode(features, components, steps=2)
            drawn = decoder.draw(features, components, rng)
        return decoder


def _descent(base_rate: float, units: int, features: int) -> Descent:
    """The learning rate falls with the network's size, since a step then changes more weights."""
    return Descent(rate=base_rate / (units + features / 4 + 10), momentum=0.2, decay=1e-3)

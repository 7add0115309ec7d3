from dataclasses import replace

import numpy as np
import pytest

from suture.engines.network import Descent, Network


@pytest.mark.parametrize("regression", [False, True])
def test_a_training_step_follows_the_slope_of_the_squared_error(regression):
    rng = np.random.default_rng(0)
    network = Network(rng.normal(size=(3, 3)) / 2, rng.normal(size=(2, 4)) / 2, regression)
    inputs, targets = np.array([[0.5, -1.0]]), np.array([[1.0, np.nan]])
    trained = Descent(rate=0.1, momentum=0.2).train(network, inputs, targets, epochs=1)

    def error(changed):
        return np.nansum((changed.predict(inputs) - targets) ** 2) / 2

    for layer in ("hidden", "output"):
        weights = getattr(network, layer)
        for nudge in np.eye(weights.size).reshape(-1, *weights.shape):
            slope = (error(replace(network, **{layer: weights + 1e-7 * nudge})) - error(network)) / 1e-7
            assert ((getattr(trained, layer) - weights) * nudge).sum() == pytest.approx(
                -0.1 * slope, abs=1e-7
            )

"""A new loss is one class: the booster, the linear model and the stacker need nothing else."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from suture.engines.linear import fit_linear, fit_ridge_path
from suture.engines.losses import LogLoss, Loss
from suture.engines.stacking import fit_stacker
from suture.engines.trees.boosting import fit_boosted_trees


class SquaredError(Loss):
    outputs = 1

    def initial(self, target, weights):
        return np.array([np.average(target, weights=weights)])

    def value(self, scores, target, weights):
        return weights @ (scores[:, 0] - target) ** 2 / 2

    def gradient_hessian(self, scores, target, weights):
        return weights[:, None] * (scores - target[:, None]), weights[:, None]

    def inverse_link(self, scores):
        return scores


@pytest.mark.parametrize("width", [5, 300])
def test_the_linear_model_under_squared_error_is_ridge_regression(width):
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(200, width)), rng.uniform(0.5, 2, 200)
    target = 3 + features[:, 0] + rng.normal(size=200)
    ours = fit_linear(features, target, SquaredError(), weights, 2.0, tolerance=1e-12)
    theirs = Ridge(2.0).fit(features, target, weights)
    np.testing.assert_allclose(ours.predict(features)[:, 0], theirs.predict(features), atol=1e-6)


def test_a_number_is_boosted_fitted_and_stacked():
    rng, loss, weights = np.random.default_rng(0), SquaredError(), np.ones(900)
    features, train, test = rng.normal(size=(900, 3)), np.arange(600), np.arange(600, 900)
    truth = 10 + features[:, 0] + 2 * (np.abs(features[:, 1]) > 0.7)
    target = truth + rng.normal(0, 0.3, 900)
    _, boosted = fit_boosted_trees(features, target, loss, weights, [(train, test)], rng)
    _, (linear,) = fit_ridge_path(features, target, loss, weights, [(train, test)])
    scores = [boosted[test], linear.predict(features[test])]
    stacked = fit_stacker(scores, target[test], loss, weights[test]).combine(scores)
    errors = [np.mean((loss.inverse_link(each)[:, 0] - truth[test]) ** 2) for each in (*scores, stacked)]
    assert errors == pytest.approx([0, 1, 0], abs=0.12)  # No line can follow the step, whose variance is 1.


@pytest.mark.parametrize("classes", [2, 4])
def test_the_log_loss_has_the_derivatives_of_its_value(classes):
    rng, loss = np.random.default_rng(0), LogLoss(classes)
    rows = rng.integers(classes, size=30), rng.uniform(0.5, 2, 30)
    scores, direction = rng.normal(size=(2, 30, loss.outputs))
    above, below = scores + 1e-5 * direction, scores - 1e-5 * direction
    gradient, hessian = loss.gradient_hessian(scores, *rows)
    slope = (loss.value(above, *rows) - loss.value(below, *rows)) / 2e-5
    assert (gradient * direction).sum() == pytest.approx(slope)
    product = loss.hessian_product(scores, *rows)
    change = (loss.gradient_hessian(above, *rows)[0] - loss.gradient_hessian(below, *rows)[0]) / 2e-5
    np.testing.assert_allclose(product(direction), change, atol=1e-8)
    for output, unit in enumerate(np.eye(loss.outputs)):
        np.testing.assert_allclose(product(np.tile(unit, (30, 1)))[:, output], hessian[:, output])

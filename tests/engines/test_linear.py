import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from suture.engines.linear import fit_linear
from suture.engines.losses import LogLoss, probabilities


@pytest.mark.parametrize(("classes", "width"), [(2, 5), (2, 300), (4, 5)])
def test_logistic_regression_equals_scikit_learns(classes, width):
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(200, width)), rng.uniform(0.5, 2, 200)
    labels = (features[:, :classes] + rng.normal(size=(200, classes))).argmax(axis=1)
    ours = fit_linear(features, labels, LogLoss(classes), weights, 2.0, tolerance=1e-10)
    theirs = LogisticRegression(C=0.5, tol=1e-10, max_iter=1000).fit(features, labels, weights)
    np.testing.assert_allclose(
        probabilities(ours.predict(features)), theirs.predict_proba(features), atol=1e-4
    )

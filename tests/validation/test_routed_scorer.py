import numpy as np
import sklearn
from pytest import approx
from sklearn.model_selection import KFold, cross_val_score

from suture import Classifier, Outcome, scorer


def test_routed_weights_reach_the_scorer():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(200, 2)), rng.lognormal(size=200)
    y, model = X[:, 0] + rng.normal(size=200) > 0, Classifier(estimator="logistic", random_state=0)
    how = {"cv": KFold(2), "scoring": scorer("brier")}
    wanted = cross_val_score(model, X, Outcome.of(y, weights=weights), **how)
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True)
        assert cross_val_score(model, X, y, params={"sample_weight": weights}, **how) == approx(wanted)

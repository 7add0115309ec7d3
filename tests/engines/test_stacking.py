import numpy as np

from suture.engines.losses import LogLoss, probabilities
from suture.engines.stacking import fit_stacker


def test_the_stacker_does_not_mind_a_members_scale():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(2, 400, 1))
    labels = (parts.sum(axis=0)[:, 0] > rng.logistic(size=400)).astype(int)
    first, timid = (fit_stacker([parts[0], parts[1] / by], labels, LogLoss(2), np.ones(400)) for by in (1, 3))
    np.testing.assert_allclose(timid.weights, first.weights * [1, 3], rtol=0.03)


def test_members_that_are_too_high_are_stacked_to_the_share_of_events():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(2, 2000, 1))
    labels = (parts.sum(axis=0)[:, 0] - 1 > rng.logistic(size=2000)).astype(int)
    scores = [parts[0] + 2, parts[1] + 1]
    risks = probabilities(fit_stacker(scores, labels, LogLoss(2), np.ones(2000)).combine(scores))
    np.testing.assert_allclose(risks[:, 1].mean(), labels.mean(), atol=0.002)

import numpy as np

from suture.engines.pooling import fit_pool


def test_the_pool_does_not_mind_a_members_scale():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(2, 400, 1))
    labels = (parts.sum(axis=0)[:, 0] > rng.logistic(size=400)).astype(int)
    first, timid = (fit_pool([parts[0], parts[1] / by], labels, 2, np.ones(400)) for by in (1, 3))
    np.testing.assert_allclose(timid.weights, first.weights * [1, 3], rtol=0.03)

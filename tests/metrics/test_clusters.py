import numpy as np

from suture.metrics.cluster_agreement import misclustered


def test_two_clusters_never_share_a_class():
    labels, clusters = np.array([0, 0, 0, 0, 0, 1, 2, 2]), np.array([0, 0, 0, 1, 1, 1, 2, 2])
    assert np.flatnonzero(misclustered(labels, clusters)).tolist() == [3, 4]

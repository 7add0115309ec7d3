"""How well clusters agree with classes."""

import numpy as np

from suture.base.arrays import Indices, Mask, Vector


def classes_to_clusters(labels: Indices, clusters: Indices, weights: Vector | float = 1) -> Indices:
    """Each cluster's class in the one-to-one mapping with the fewest errors; -1 for a cluster left over.

    >>> classes_to_clusters(np.array([0, 0, 1, 1, 1]), np.array([2, 2, 0, 0, 1])).tolist()
    [1, -1, 0]
    """
    from scipy.optimize import linear_sum_assignment

    counts = np.zeros((clusters.max() + 1, labels.max() + 1))
    np.add.at(counts, (clusters, labels), weights)
    mapped, classes = linear_sum_assignment(counts, maximize=True)
    mapping = np.full(len(counts), -1, dtype=np.int64)
    mapping[mapped] = classes
    return mapping


def misclustered(labels: Indices, clusters: Indices, weights: Vector | float = 1) -> Mask:
    """The rows whose cluster stands for another class, or for none."""
    return classes_to_clusters(labels, clusters, weights)[clusters] != labels

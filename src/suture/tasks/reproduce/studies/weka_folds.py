"""The folds of Weka's cross-validation, on which the papers scored their models."""

import numpy as np

from suture.base.arrays import Indices
from suture.engines.java_random import JavaRandom
from suture.sampling.folds import Split, splits


def weka_splits(labels: Indices, folds: int = 10) -> list[Split]:
    """Shuffle from seed 1, gather each class in turn by swapping, and deal the rows to the folds."""
    generator, order = JavaRandom(1), list(range(len(labels)))
    for last in range(len(order) - 1, 0, -1):
        drawn = generator.next_int(last + 1)
        order[drawn], order[last] = order[last], order[drawn]
    gathered = 0
    while gathered < len(order):
        label = labels[order[gathered]]
        for place in range(gathered, len(order)):
            if labels[order[place]] == label:
                order[gathered], order[place] = order[place], order[gathered]
                gathered += 1
    return list(splits(np.argsort(order) % folds))

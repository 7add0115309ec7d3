"""The arrays in which kernels build trees."""

from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.engines.design_effect import are_unequal
from suture.engines.kernels import Singles, dense
from suture.engines.trees.flat import Links, Trees

SMALLEST_LEAF = FEWEST_PATIENTS
"""In patients. A row counts as its patient share: 1 over the number of its patient's rows.

With case weights a leaf also needs as many effective patients, or its value would be the heaviest one's.
Those are the square of its weight, over the sum of each row's squared weight over its patient share.
"""

NODES, LEAVES = 0, 1


def if_unequal(weights: Vector) -> Vector:
    """Case weights as the kernels take them: none where they are equal."""
    return dense(weights if are_unequal(weights) else np.empty(0))


class TreeBuffer(NamedTuple):
    """The arrays of `Trees`, with room to spare. ``used`` counts the nodes and the leaves so far."""

    roots: Links
    feature: Links
    threshold: Singles
    child: Links
    leaves: Singles
    used: Indices

    @classmethod
    def of(cls, trees: int, leaves_a_tree: int, outputs: int) -> "TreeBuffer":
        leaves = trees * max(1, leaves_a_tree)
        return cls(
            np.empty(trees, np.int32),
            np.empty(2 * leaves, np.int32),
            np.empty(2 * leaves, np.float32),
            np.empty(2 * leaves, np.int32),
            np.empty((leaves, outputs), np.float32),
            np.zeros(2, np.int64),
        )

    def to_trees(self, inputs: int, outputs: int, weight: float = 1.0) -> Trees:
        """The trees grown. Those whose leaves are narrower than ``outputs`` take the outputs in turn."""
        first_output = np.arange(len(self.roots), dtype=np.int32) % (outputs // self.leaves.shape[1])
        nodes, leaves = slice(self.used[NODES]), self.leaves[: self.used[LEAVES]] * np.float32(weight)
        splits = self.feature[nodes].copy(), self.threshold[nodes].copy(), self.child[nodes].copy()
        return Trees(inputs, outputs, self.roots, first_output, *splits, leaves)

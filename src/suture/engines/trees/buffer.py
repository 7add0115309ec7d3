"""The arrays in which kernels build trees."""

from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices
from suture.base.privacy import FEWEST_PATIENTS
from suture.engines.kernels import Singles
from suture.engines.trees.flat import Links, Trees

SMALLEST_LEAF = FEWEST_PATIENTS
"""In patients. A row counts as its patient share: 1 over the number of its patient's rows."""

NODES, LEAVES = 0, 1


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

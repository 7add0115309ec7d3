"""The flat form in which every forest and boosted model is stored, and its one predictor."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from suture.base.arrays import Matrix
from suture.base.states import require, require_array, state
from suture.engines.kernels import Singles, dense, kernel

Links = NDArray[np.int32]

LEAF = -1


@state("trees")
class Trees:
    """Binary trees over ``inputs`` complete features, whose leaves add up to ``outputs`` scores.

    A node sends a row to ``child`` if its ``feature``, in single precision, is at most ``threshold``, and
    otherwise to ``child + 1``. In a leaf, ``feature`` is -1 and ``child`` is a row of ``leaves``, which
    tree t adds to the scores from ``first_output[t]`` on.
    """

    inputs: int
    outputs: int
    roots: Links
    first_output: Links
    feature: Links
    threshold: Singles
    child: Links
    leaves: Singles

    def __post_init__(self) -> None:
        require_array(self.roots, np.int32, None)
        require_array(self.first_output, np.int32, len(self.roots))
        require_array(self.feature, np.int32, None)
        require_array(self.threshold, np.float32, len(self.feature))
        require_array(self.child, np.int32, len(self.feature))
        require_array(self.leaves, np.float32, None, None)
        nodes, is_leaf = len(self.feature), self.feature == LEAF
        # Children come after their parent, so every descent ends.
        lowest = np.where(is_leaf, 0, np.arange(1, nodes + 1))
        highest = np.where(is_leaf, len(self.leaves) - 1, nodes - 2)
        require(
            _within(self.roots, 0, nodes - 1)
            and _within(self.first_output, 0, self.outputs - self.leaves.shape[1])
            and _within(self.feature, LEAF, self.inputs - 1)
            and _within(self.child, lowest, highest),
            "a tree points outside its arrays",
        )

    @classmethod
    def join(cls, parts: Sequence["Trees"], weight: float = 1.0) -> "Trees":
        """Trees that give the sum of the parts' scores, times ``weight``."""
        nodes = np.cumsum([0, *(len(part.feature) for part in parts)], dtype=np.int32)
        leaves = np.cumsum([0, *(len(part.leaves) for part in parts)], dtype=np.int32)
        return cls(
            parts[0].inputs,
            parts[0].outputs,
            np.concatenate([part.roots + nodes[at] for at, part in enumerate(parts)]),
            np.concatenate([part.first_output for part in parts]),
            np.concatenate([part.feature for part in parts]),
            np.concatenate([part.threshold for part in parts]),
            np.concatenate(
                [p.child + np.where(p.feature == LEAF, leaves[at], nodes[at]) for at, p in enumerate(parts)]
            ),
            np.concatenate([part.leaves for part in parts]) * np.float32(weight),
        )

    def predict(self, features: Matrix | Singles) -> Matrix:
        """Each row's scores, summed over the trees."""
        singles = dense(features, np.float32)
        require_array(singles, np.float32, None, self.inputs)
        scores = np.zeros((len(singles), self.outputs))
        arrays = self.roots, self.first_output, self.feature, self.child, self.threshold, self.leaves
        _add_leaves(scores, singles, *(dense(array, array.dtype) for array in arrays))
        return scores


def _within(array: Links, low: object, high: object) -> bool:
    return bool(np.all(np.greater_equal(array, low) & np.less_equal(array, high)))  # type: ignore[call-overload]


@kernel
def _add_leaves(
    scores: Matrix,
    features: Singles,
    roots: Links,
    first_output: Links,
    feature: Links,
    child: Links,
    threshold: Singles,
    leaves: Singles,
) -> None:
    # Rows descend in batches: the processor overlaps their memory reads.
    batch = 256
    node, active = np.empty(batch, np.uint32), np.empty(batch, np.uint32)
    for start in range(0, len(features), batch):
        rows = features[start : start + batch]
        for tree in range(len(roots)):
            for row in range(len(rows)):
                node[row], active[row] = roots[tree], row
            descending = len(rows) if feature[roots[tree]] >= 0 else 0
            while descending:
                remaining = 0
                for place in range(descending):
                    moving = active[place]
                    at = node[moving]
                    at = np.uint32(child[at] + (rows[moving, np.uint32(feature[at])] > threshold[at]))
                    node[moving], active[np.uint32(remaining)] = at, moving
                    remaining += feature[at] >= 0
                descending = remaining
            for output in range(leaves.shape[1]):
                for row in range(len(rows)):
                    scores[start + row, first_output[tree] + output] += leaves[
                        np.uint32(child[node[row]]), output
                    ]

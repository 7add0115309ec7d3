"""The kernels that grow randomised trees.

At each node every feature gets one random threshold, and the best of a random share of them splits it.
Rows are stored whole, so that one pass tests all features with vector instructions.
"""

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.kernels import kernel, vector_kernel
from suture.engines.trees.flat import Links, Singles, Trees

SMALLEST_LEAF = 5
"""No leaf describes fewer patients than this."""


@vector_kernel
def _score_splits(
    features: Singles, rows: Indices, slot: Indices, target: Singles, weight: Singles,
    penalty: float, position: Singles, sums: Singles, work: Singles, totals: Vector,
) -> None:  # fmt: skip
    """Leave each feature's threshold in ``work[0]`` and the gain from splitting there in ``work[1]``."""
    width = features.shape[1]
    low, high, left_weight = work[0], work[1], work[2]
    for f in range(width):
        low[f] = high[f] = features[rows[0], f]
        left_weight[f] = 0
    for place in range(1, len(rows), 2):
        one, other = rows[place], rows[min(place + 1, len(rows) - 1)]
        for f in range(width):
            low[f] = min(low[f], min(features[one, f], features[other, f]))
            high[f] = max(high[f], max(features[one, f], features[other, f]))
    threshold, gain = low, high
    for f in range(width):
        threshold[f] += position[f] * (high[f] - low[f])
        gain[f] = 0
    for output in range(len(sums)):
        for f in range(width):
            sums[output, f] = 0
    for row in rows:
        output, value, heft = slot[row], target[row], weight[row]
        for f in range(width):
            goes_left = np.float32(features[row, f] <= threshold[f])
            sums[output, f] += goes_left * value
            left_weight[f] += goes_left * heft
    ridge, all_weight = np.float32(penalty + 1e-6), np.float32(totals[-1])
    for output in range(len(sums)):
        total = np.float32(totals[output])
        unsplit = total * total / (all_weight + ridge)
        for f in range(width):
            left, right = sums[output, f], total - sums[output, f]
            right_weight = max(all_weight - left_weight[f], np.float32(0))
            gain[f] += (
                left * left / (left_weight[f] + ridge) + right * right / (right_weight + ridge) - unsplit
            )


@kernel
def _grow(
    features: Singles, rows: Indices, slot: Indices, target: Singles, weight: Singles,
    deepest: int, share: float, penalty: float, noise: Singles,
    feature: Links, threshold: Singles, child: Links, leaves: Singles, used: Indices,
) -> None:  # fmt: skip
    """Append one tree to the arrays; ``used`` counts the nodes, the leaves and the draws from ``noise``.

    A row adds ``target`` to output ``slot``. A leaf is its rows' sum over their weight plus ``penalty``.
    """
    width, outputs = features.shape[1], leaves.shape[1]
    sums, work = np.empty((outputs, width), np.float32), np.empty((3, width), np.float32)
    totals, spare = np.empty(outputs + 1), np.empty(len(rows), np.int64)
    pending = [(used[0], 0, len(rows), 0)]
    used[0] += 1
    while pending:
        node, start, stop, depth = pending.pop()
        here = rows[start:stop]
        totals[:] = 0
        mixed = False
        for row in here:
            totals[slot[row]] += target[row]
            totals[outputs] += weight[row]
            mixed |= (slot[row] != slot[here[0]]) | (
                target[row] * weight[here[0]] != target[here[0]] * weight[row]
            )
        best = left = -1
        attempts = 2 if mixed and depth < deepest and len(here) >= 2 * SMALLEST_LEAF else 0
        while attempts and best < 0:
            attempts -= 1
            used[2] = (used[2] * 1103515245 + 12345) & 0x7FFFFFFF
            draws = noise[(used[2] >> 8) % (len(noise) - 2 * width) :]
            _score_splits(features, here, slot, target, weight, penalty, draws, sums, work, totals)
            for f in range(width):
                usable = (work[2, f] > 0) & (work[2, f] < totals[outputs] * 0.99999)
                work[1, f] *= usable * (1.0 if draws[width + f] < share else 1e-6)
            for _ in range(8):
                best = work[1].argmax()
                left = 0
                for row in here:
                    left += features[row, best] <= work[0, best]
                if work[1, best] > 0 and SMALLEST_LEAF <= left <= len(here) - SMALLEST_LEAF:
                    break
                work[1, best], best = 0, -1
        feature[node] = best
        if best < 0:
            threshold[node], child[node] = 0, used[1]
            for output in range(outputs):
                leaves[used[1], output] = totals[output] / (totals[outputs] + penalty)
            used[1] += 1
            continue
        threshold[node], child[node] = work[0, best], used[0]
        lower, upper = 0, left
        for row in here:
            goes_left = features[row, best] <= threshold[node]
            spare[lower if goes_left else upper] = row
            lower += goes_left
            upper += not goes_left
        for place in range(len(here)):
            here[place] = spare[place]
        pending.append((used[0] + 1, start + left, stop, depth + 1))
        pending.append((used[0], start, start + left, depth + 1))
        used[0] += 2


@kernel
def _leaf_of(features: Singles, row: int, node: int, feature: Links, threshold: Singles, child: Links) -> int:
    while feature[node] >= 0:
        node = child[node] + (features[row, feature[node]] > threshold[node])
    return child[node]


@kernel
def _draw_rows(order: Indices, count: int, used: Indices) -> None:
    """Shuffle a random ``count`` of ``order`` to its front."""
    for place in range(count):
        used[2] = (used[2] * 1103515245 + 12345) & 0x7FFFFFFF
        other = place + (used[2] * (len(order) - place) >> 31)
        order[place], order[other] = order[other], order[place]


@kernel
def grow_forest(
    features: Singles, slot: Indices, target: Singles, weight: Singles, sample: int, share: float, noise: Singles,
    roots: Links, feature: Links, threshold: Singles, child: Links, leaves: Singles, used: Indices, unseen: Matrix,
) -> None:  # fmt: skip
    """Grow each tree on ``sample`` rows. ``unseen`` sums, then counts, the other rows' predictions."""
    order = np.arange(len(features))
    for tree in range(len(roots)):
        _draw_rows(order, sample, used)
        roots[tree] = used[0]
        _grow(
            features,
            order[:sample],
            slot,
            target,
            weight,
            np.int64(64),
            share,
            0.0,
            noise,
            feature,
            threshold,
            child,
            leaves,
            used,
        )
        for row in order[sample:]:
            if row < len(unseen):
                leaf = _leaf_of(features, row, roots[tree], feature, threshold, child)
                for output in range(leaves.shape[1]):
                    unseen[row, output] += leaves[leaf, output]
                unseen[row, -1] += 1


@kernel
def boost_rounds(
    features: Singles, labels: Indices, row_weight: Vector, order: Indices, sample: int, scores: Matrix,
    rate: float, deepest: int, share: float, penalty: float, noise: Singles,
    roots: Links, feature: Links, threshold: Singles, child: Links, leaves: Singles, used: Indices,
) -> None:  # fmt: skip
    """Newton steps on the log loss of the rows in ``order``, one tree for each column of ``scores`` a round.

    One column holds the log odds of class 1. Every row's scores are kept up to date, trained on or not.
    """
    outputs = scores.shape[1]
    slot = np.zeros(len(features), np.int64)
    gradient, curvature = np.empty(len(features), np.float32), np.empty(len(features), np.float32)
    for tree in range(len(roots)):
        output = tree % outputs
        _draw_rows(order, sample, used)
        for row in order[:sample]:
            against = np.exp(-scores[row, 0]) if outputs == 1 else 0.0
            for other in range(outputs):
                if other != output:
                    against += np.exp(scores[row, other] - scores[row, output])
            risk = 1 / (1 + against)
            gradient[row] = row_weight[row] * ((labels[row] == output + (outputs == 1)) - risk)
            curvature[row] = row_weight[row] * max(risk * (1 - risk), 1e-4)
        roots[tree], first_leaf = used[0], used[1]
        _grow(
            features,
            order[:sample],
            slot,
            gradient,
            curvature,
            deepest,
            share,
            penalty,
            noise,
            feature,
            threshold,
            child,
            leaves,
            used,
        )
        for leaf in range(first_leaf, used[1]):
            leaves[leaf, 0] *= rate
        for row in range(len(features)):
            scores[row, output] += leaves[_leaf_of(features, row, roots[tree], feature, threshold, child), 0]


class Nursery:
    """The arrays that the kernels append trees to."""

    def __init__(
        self, trees: int, most_leaves: int, outputs: int, width: int, rng: np.random.Generator
    ) -> None:
        self.noise = rng.random(4096 + 2 * width, dtype=np.float32)
        self.roots = np.empty(trees, np.int32)
        self.feature, self.child = np.empty((2, 2 * trees * most_leaves), np.int32)
        self.threshold = np.empty(2 * trees * most_leaves, np.float32)
        self.leaves = np.empty((trees * most_leaves, outputs), np.float32)
        self.used = np.array([0, 0, rng.integers(2**31)])

    @property
    def arrays(self) -> tuple[Singles, Links, Links, Singles, Links, Singles, Indices]:
        return self.noise, self.roots, self.feature, self.threshold, self.child, self.leaves, self.used

    def harvest(self, inputs: int, outputs: int, weight: float = 1.0) -> Trees:
        """The trees grown. Those with narrower leaves than ``outputs`` take the outputs in turn."""
        nodes, leaves = self.used[:2]
        first_output = np.arange(len(self.roots), dtype=np.int32) % (outputs // self.leaves.shape[1])
        arrays = (array[:nodes].copy() for array in (self.feature, self.threshold, self.child))
        return Trees(
            inputs, outputs, self.roots, first_output, *arrays, self.leaves[:leaves] * np.float32(weight)
        )

"""The kernels that grow randomised trees.

At each node every feature gets one random threshold, and the best of a random share of them splits it.
Rows are stored whole, so that one pass tests all features with vector instructions.
"""

from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.kernels import Singles, kernel, vector_kernel
from suture.engines.trees.flat import LEAF, Links, Trees

SMALLEST_LEAF = 5
"""No leaf describes fewer patients than this."""

_BINS = 48
_CLEAR_GAIN = 4.0
_NODES, _LEAVES, _DRAW = 0, 1, 2


class Rows(NamedTuple):
    """Each row adds ``target`` to the output ``slot``. A leaf is its rows' sum over their ``weight``."""

    features: Singles
    slot: Indices
    target: Singles
    weight: Singles


class Rules(NamedTuple):
    """How many rows a tree sees, how deep it goes, and what ``share`` of the features a split may use.

    ``penalty`` shrinks the leaves. ``sharp`` lets a threshold move to a place that is clearly better.
    """

    sample: int
    deepest: int
    share: float
    penalty: float
    sharp: bool


class Nursery(NamedTuple):
    """The arrays that trees are appended to. ``used`` counts nodes and leaves, and holds the random state."""

    roots: Links
    feature: Links
    threshold: Singles
    child: Links
    leaves: Singles
    noise: Singles
    used: Indices

    @classmethod
    def of(cls, trees: int, rules: Rules, width: int, outputs: int, rng: np.random.Generator) -> "Nursery":
        leaves = trees * max(1, min(rules.sample // SMALLEST_LEAF, 2**rules.deepest))
        return cls(
            np.empty(trees, np.int32),
            np.empty(2 * leaves, np.int32),
            np.empty(2 * leaves, np.float32),
            np.empty(2 * leaves, np.int32),
            np.empty((leaves, outputs), np.float32),
            rng.random(4096 + 2 * width, dtype=np.float32),
            np.array([0, 0, rng.integers(2**31)]),
        )

    def harvest(self, inputs: int, outputs: int, weight: float = 1.0) -> Trees:
        """The trees grown. Those whose leaves are narrower than ``outputs`` take the outputs in turn."""
        first_output = np.arange(len(self.roots), dtype=np.int32) % (outputs // self.leaves.shape[1])
        nodes, leaves = slice(self.used[_NODES]), self.leaves[: self.used[_LEAVES]] * np.float32(weight)
        splits = self.feature[nodes].copy(), self.threshold[nodes].copy(), self.child[nodes].copy()
        return Trees(inputs, outputs, self.roots, first_output, *splits, leaves)


@kernel
def grow_forest(rows: Rows, rules: Rules, nursery: Nursery, unseen: Matrix) -> None:
    """Grow each tree on its own sample. ``unseen`` sums, then counts, the predictions for rows left out."""
    order = np.arange(len(rows.slot))
    for tree in range(len(nursery.roots)):
        _draw_rows(order, rules.sample, nursery.used)
        nursery.roots[tree] = _grow(rows, order[: rules.sample], rules, nursery)
        for row in order[rules.sample :]:
            if row < len(unseen):
                leaf = _leaf_of(
                    rows.features, row, nursery.roots[tree], nursery.feature, nursery.threshold, nursery.child
                )
                for output in range(nursery.leaves.shape[1]):
                    unseen[row, output] += nursery.leaves[leaf, output]
                unseen[row, -1] += 1


@kernel
def boost(
    rows: Rows,
    labels: Indices,
    weights: Vector,
    order: Indices,
    scores: Matrix,
    rate: float,
    rules: Rules,
    nursery: Nursery,
) -> None:
    """Newton steps on the log loss of the rows in ``order``, with a tree for each column of ``scores``.

    Every row's scores are kept up to date, trained on or not. ``rows`` lends its arrays for the gradients.
    """
    outputs = scores.shape[1]
    for tree in range(len(nursery.roots)):
        output = tree % outputs
        _draw_rows(order, rules.sample, nursery.used)
        for row in order[: rules.sample]:
            against = np.exp(-scores[row, 0]) if outputs == 1 else 0.0
            for other in range(outputs):
                if other != output:
                    against += np.exp(scores[row, other] - scores[row, output])
            risk = 1 / (1 + against)
            rows.target[row] = weights[row] * ((labels[row] == output + (outputs == 1)) - risk)
            rows.weight[row] = weights[row] * max(risk * (1 - risk), 1e-4)
        first_leaf = nursery.used[_LEAVES]
        root = nursery.roots[tree] = _grow(rows, order[: rules.sample], rules, nursery)
        for leaf in range(first_leaf, nursery.used[_LEAVES]):
            nursery.leaves[leaf, 0] *= rate
        for row in range(len(scores)):
            leaf = _leaf_of(rows.features, row, root, nursery.feature, nursery.threshold, nursery.child)
            scores[row, output] += nursery.leaves[leaf, 0]


@kernel
def _grow(rows: Rows, members: Indices, rules: Rules, nursery: Nursery) -> int:
    """Append a tree on the rows ``members``, and return its root."""
    features, slot, target, weight = rows
    _, feature, threshold, child, leaves, noise, used = nursery
    width, outputs = features.shape[1], leaves.shape[1]
    sums, splits = np.empty((outputs, width), np.float32), np.empty((3, width), np.float32)
    totals, spare = np.empty(outputs + 1), np.empty(len(members), np.int64)
    root = used[_NODES]
    used[_NODES] += 1
    pending = [(root, 0, len(members), 0)]
    while pending:
        node, start, stop, depth = pending.pop()
        here = members[start:stop]
        totals[:] = 0
        mixed, first = False, here[0]
        for row in here:
            totals[slot[row]] += target[row]
            totals[outputs] += weight[row]
            mixed |= (slot[row] != slot[first]) | (target[row] * weight[first] != target[first] * weight[row])
        best = left = LEAF
        if mixed and depth < rules.deepest and len(here) >= 2 * SMALLEST_LEAF:
            for _attempt in range(2):
                draws = noise[(_draw(used) >> 8) % (len(noise) - 2 * width) :]
                _try_thresholds(rows, here, rules, draws, totals, sums, splits)
                best, left = _best_split(rows, here, rules, totals, splits)
                if best != LEAF:
                    break
        feature[node] = best
        if best == LEAF:
            threshold[node], child[node] = 0, used[_LEAVES]
            for output in range(outputs):
                leaves[used[_LEAVES], output] = totals[output] / (totals[outputs] + rules.penalty)
            used[_LEAVES] += 1
            continue
        threshold[node], child[node] = splits[0, best], used[_NODES]
        lower, upper = 0, left
        for row in here:
            goes_left = features[row, best] <= splits[0, best]
            spare[lower if goes_left else upper] = row
            lower += goes_left
            upper += not goes_left
        for place in range(len(here)):
            here[place] = spare[place]
        pending.append((used[_NODES] + 1, start + left, stop, depth + 1))
        pending.append((used[_NODES], start, start + left, depth + 1))
        used[_NODES] += 2
    return root


@vector_kernel
def _try_thresholds(
    rows: Rows, here: Indices, rules: Rules, draws: Singles, totals: Vector, sums: Singles, splits: Singles
) -> None:
    """Leave each feature's random threshold in ``splits[0]``, and the gain there in ``splits[1]``."""
    features, width = rows.features, rows.features.shape[1]
    low, high, left_weight = splits[0], splits[1], splits[2]
    for f in range(width):
        low[f] = high[f] = features[here[0], f]
        left_weight[f] = 0
    for place in range(1, len(here), 2):
        one, other = here[place], here[min(place + 1, len(here) - 1)]
        for f in range(width):
            low[f] = min(low[f], min(features[one, f], features[other, f]))
            high[f] = max(high[f], max(features[one, f], features[other, f]))
    threshold, gain = low, high
    for f in range(width):
        threshold[f] += draws[f] * (high[f] - low[f])
        gain[f] = 0
    for output in range(len(sums)):
        for f in range(width):
            sums[output, f] = 0
    for row in here:
        output, target, weight = rows.slot[row], rows.target[row], rows.weight[row]
        for f in range(width):
            goes_left = np.float32(features[row, f] <= threshold[f])
            sums[output, f] += goes_left * target
            left_weight[f] += goes_left * weight
    ridge, all_weight = np.float32(rules.penalty + 1e-6), np.float32(totals[-1])
    for output in range(len(sums)):
        total = np.float32(totals[output])
        unsplit = total * total / (all_weight + ridge)
        for f in range(width):
            left, right = sums[output, f], total - sums[output, f]
            right_weight = max(all_weight - left_weight[f], np.float32(0))
            gain[f] += (
                left * left / (left_weight[f] + ridge) + right * right / (right_weight + ridge) - unsplit
            )
    # A feature outside the share splits only if none inside it can.
    for f in range(width):
        divides = (left_weight[f] > 0) & (left_weight[f] < all_weight * 0.99999)
        gain[f] *= divides * (1.0 if draws[width + f] < rules.share else 1e-6)


@kernel
def _best_split(rows: Rows, here: Indices, rules: Rules, totals: Vector, splits: Singles) -> tuple[int, int]:
    """The feature with most gain that leaves enough rows on each side, and how many go left."""
    for _ in range(8):
        best = 0
        for f in range(splits.shape[1]):
            best = f if splits[1, f] > splits[1, best] else best
        if not splits[1, best] > 0:
            break
        if rules.sharp:
            splits[0, best] = _sharpened(
                rows, here, rules.penalty, totals, best, splits[0, best], splits[1, best]
            )
        left = 0
        for row in here:
            left += rows.features[row, best] <= splits[0, best]
        if SMALLEST_LEAF <= left <= len(here) - SMALLEST_LEAF:
            return best, left
        splits[1, best] = 0
    return LEAF, LEAF


@kernel
def _sharpened(
    rows: Rows, here: Indices, penalty: float, totals: Vector, feature: int, threshold: float, gain: float
) -> float:
    """The best threshold on a grid, if it gains more over the random one than noise would. One output only.

    Random thresholds give smooth risks, but would take too many trees to find a hard clinical cut-off.
    """
    low, high, squares = np.inf, -np.inf, 0.0
    for row in here:
        low, high = min(low, rows.features[row, feature]), max(high, rows.features[row, feature])
        squares += rows.target[row] ** 2
    if not low < high:
        return threshold
    step, bins = (high - low) / _BINS, np.zeros((_BINS + 1, 3))
    for row in here:
        at = int((rows.features[row, feature] - low) / step)
        bins[at, 0] += rows.target[row]
        bins[at, 1] += rows.weight[row]
        bins[at, 2] += 1
    top = gain + (totals[0] ** 2 + _CLEAR_GAIN * squares) / (totals[1] + penalty)
    left, weight, count, first, last = 0.0, 0.0, 0.0, -1, -1
    for at in range(_BINS):
        left, weight, count = left + bins[at, 0], weight + bins[at, 1], count + bins[at, 2]
        if SMALLEST_LEAF <= count <= len(here) - SMALLEST_LEAF:
            score = left**2 / (weight + penalty) + (totals[0] - left) ** 2 / (totals[1] - weight + penalty)
            if score >= top:
                top, first, last = score, at if score > top else first, at
    return threshold if first < 0 else low + ((first + last) / 2 + 1) * step


@kernel
def _leaf_of(features: Singles, row: int, node: int, feature: Links, threshold: Singles, child: Links) -> int:
    while feature[node] != LEAF:
        node = child[node] + (features[row, feature[node]] > threshold[node])
    return child[node]


@kernel
def _draw_rows(order: Indices, count: int, used: Indices) -> None:
    """Shuffle a random ``count`` of ``order`` to its front."""
    for place in range(count):
        other = place + (_draw(used) * (len(order) - place) >> 31)
        order[place], order[other] = order[other], order[place]


@kernel
def _draw(used: Indices) -> int:
    """31 random bits from a linear congruential generator, which is ample for picking rows."""
    used[_DRAW] = (used[_DRAW] * 1103515245 + 12345) & 0x7FFFFFFF
    return used[_DRAW]

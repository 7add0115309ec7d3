"""The kernels that grow randomised trees.

At each node every feature gets one random threshold, and the best of a random share of them splits it.
Rows are stored whole, so that one pass tests all features with vector instructions.
"""

from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.kernels import Singles, kernel, vector_kernel
from suture.engines.trees.flat import LEAF
from suture.engines.trees.nursery import LEAVES, NODES, SMALLEST_LEAF, Nursery

_DEEPEST = 60


class Rows(NamedTuple):
    """Each row adds ``target`` to the output ``slot``. A leaf is its rows' sum over their ``weight``."""

    features: Singles
    slot: Indices
    target: Singles
    weight: Singles


class Rules(NamedTuple):
    """How many rows a tree sees, and what ``share`` of the features a split may use.

    ``uniform`` holds random numbers, and ``seed`` sets where they are taken from.
    """

    sample: int
    share: float
    uniform: Singles
    seed: int


@kernel
def grow_forest(rows: Rows, rules: Rules, nursery: Nursery, unseen: Matrix) -> None:
    """Grow each tree on its own sample. ``unseen`` sums, then counts, the predictions for rows left out."""
    roots, feature, threshold, child, leaves, _ = nursery
    order, dice, features = np.arange(len(rows.slot)), rules.seed, rows.features
    for tree in range(len(roots)):
        for place in range(rules.sample):
            dice = _roll(dice)
            other = place + (dice * (len(order) - place) >> 31)
            order[place], order[other] = order[other], order[place]
        roots[tree] = nursery.used[NODES]
        dice = _grow(rows, order[: rules.sample], rules, dice, nursery)
        for row in order[rules.sample :]:
            if row < len(unseen):
                node = roots[tree]
                while feature[node] != LEAF:
                    node = child[node] + (features[row, feature[node]] > threshold[node])
                for output in range(leaves.shape[1]):
                    unseen[row, output] += leaves[child[node], output]
                unseen[row, -1] += 1


@kernel
def _grow(rows: Rows, members: Indices, rules: Rules, dice: int, nursery: Nursery) -> int:
    """Append a tree on the rows ``members``, and return the state of the ``dice``."""
    features, slot, target, weight = rows
    _, feature, threshold, child, leaves, used = nursery
    width, outputs, uniform = features.shape[1], leaves.shape[1], rules.uniform
    sums, splits = np.empty((outputs, width), np.float32), np.empty((3, width), np.float32)
    totals, spare = np.empty(outputs + 1), np.empty(len(members), np.int64)
    pending = [(used[NODES], 0, len(members), 0)]
    used[NODES] += 1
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
        if mixed and depth < _DEEPEST and len(here) >= 2 * SMALLEST_LEAF:
            for _attempt in range(2):
                dice = _roll(dice)
                draws = uniform[(dice >> 8) % (len(uniform) - 2 * width) :]
                _try_thresholds(rows, here, rules.share, draws, totals, sums, splits)
                best, left = _best_split(features, here, splits)
                if best != LEAF:
                    break
        feature[node] = best
        if best == LEAF:
            threshold[node], child[node] = 0, used[LEAVES]
            for output in range(outputs):
                leaves[used[LEAVES], output] = totals[output] / totals[outputs]
            used[LEAVES] += 1
            continue
        threshold[node], child[node] = splits[0, best], used[NODES]
        lower, upper = 0, left
        for row in here:
            goes_left = features[row, best] <= splits[0, best]
            spare[lower if goes_left else upper] = row
            lower += goes_left
            upper += not goes_left
        for place in range(len(here)):
            here[place] = spare[place]
        pending.append((used[NODES] + 1, start + left, stop, depth + 1))
        pending.append((used[NODES], start, start + left, depth + 1))
        used[NODES] += 2
    return dice


@vector_kernel
def _try_thresholds(
    rows: Rows, here: Indices, share: float, draws: Singles, totals: Vector, sums: Singles, splits: Singles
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
    ridge, all_weight = np.float32(1e-6), np.float32(totals[-1])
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
        gain[f] *= divides * (1.0 if draws[width + f] < share else 1e-6)


@kernel
def _best_split(features: Singles, here: Indices, splits: Singles) -> tuple[int, int]:
    """The feature with most gain that leaves enough rows on each side, and how many go left."""
    for _ in range(8):
        best = 0
        for f in range(splits.shape[1]):
            best = f if splits[1, f] > splits[1, best] else best
        if not splits[1, best] > 0:
            break
        left = 0
        for row in here:
            left += features[row, best] <= splits[0, best]
        if SMALLEST_LEAF <= left <= len(here) - SMALLEST_LEAF:
            return best, left
        splits[1, best] = 0
    return LEAF, LEAF


@kernel
def _roll(dice: int) -> int:
    """The next 31 bits of a linear congruential generator, which is ample for picking rows."""
    return (dice * 1103515245 + 12345) & 0x7FFFFFFF

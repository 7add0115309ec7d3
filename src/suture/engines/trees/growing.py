"""The kernels that grow randomised trees.

At each node every feature gets one random threshold, and the best of a random share of them splits it.
Rows are stored whole, so that one pass tests all features with vector instructions. Row numbers are
unsigned, which spares the check for negative indices.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suture.base.arrays import Matrix, Vector
from suture.engines.kernels import Singles, kernel, vector_kernel
from suture.engines.trees.buffer import LEAVES, NODES, SMALLEST_LEAF, TreeBuffer
from suture.engines.trees.flat import LEAF

Members = NDArray[np.uint32]

_DEEPEST = 60


class Rows(NamedTuple):
    """Each row adds ``target`` to the output ``slot``. A leaf is its rows' sum over their ``weight``."""

    features: Singles
    slot: Members
    target: Singles
    weight: Singles
    patient_shares: Vector


class Rules(NamedTuple):
    """How many rows a tree sees, and what ``share`` of the features a split may use.

    ``uniform`` holds random numbers, and ``seed`` sets where they are taken from.
    """

    sample: int
    share: float
    uniform: Singles
    seed: int


@kernel
def grow_forest(rows: Rows, rules: Rules, buffer: TreeBuffer, order: Members, seen: Matrix) -> None:
    """Grow each tree on its own sample of the rows in ``order``.

    For its first rows, ``seen`` sums, then counts, the predictions of the trees that saw them.
    """
    random_state = rules.seed
    for tree in range(len(buffer.roots)):
        for place in range(rules.sample):
            random_state = _next_random(random_state)
            other = place + (random_state * (len(order) - place) >> 31)
            order[place], order[other] = order[other], order[place]
        buffer.roots[tree] = buffer.used[NODES]
        random_state = _grow(rows, order[: rules.sample], rules, random_state, buffer, seen)


@kernel
def _grow(
    rows: Rows, members: Members, rules: Rules, random_state: int, buffer: TreeBuffer, seen: Matrix
) -> int:
    """Append a tree on the rows ``members``, and return the next ``random_state``."""
    features, slot, target, weight, _ = rows
    _, feature, threshold, child, leaves, used = buffer
    width, outputs, uniform = features.shape[1], leaves.shape[1], rules.uniform
    sums, splits = np.empty((outputs, width), np.float32), np.empty((3, width), np.float32)
    totals, spare = np.empty(outputs + 1), np.empty(len(members), np.uint32)
    pending = [(used[NODES], 0, len(members), 0)]
    used[NODES] += 1
    while pending:
        node, start, stop, depth = pending.pop()
        here, all_weight = members[start:stop], 0.0
        totals[:] = 0
        for row in here:
            totals[slot[row]] += target[row]
            all_weight += weight[row]
        totals[outputs] = all_weight
        best = left = LEAF
        if depth < _DEEPEST and len(here) >= 2 * SMALLEST_LEAF and _are_mixed(rows, here):
            for _attempt in range(2):
                random_state = _next_random(random_state)
                draws = uniform[(random_state >> 8) % (len(uniform) - 2 * width) :]
                _try_thresholds(rows, here, rules.share, draws, totals, sums, splits)
                best, left = _split(rows, here, splits, spare)
                if best != LEAF:
                    break
        feature[node] = best
        if best != LEAF:
            threshold[node], child[node] = splits[0, best], used[NODES]
            pending.append((used[NODES] + 1, start + left, stop, depth + 1))
            pending.append((used[NODES], start, start + left, depth + 1))
            used[NODES] += 2
            continue
        leaf = used[LEAVES]
        threshold[node], child[node], used[LEAVES] = 0, leaf, leaf + 1
        for output in range(outputs):
            leaves[leaf, output] = totals[output] / all_weight
        for row in here:
            if row < len(seen):
                for output in range(outputs):
                    seen[row, output] += leaves[leaf, output]
                seen[row, outputs] += 1
    return random_state


@kernel
def _are_mixed(rows: Rows, here: Members) -> bool:
    _, slot, target, weight, _ = rows
    first = here[0]
    for row in here:
        if slot[row] != slot[first] or target[row] * weight[first] != target[first] * weight[row]:
            return True
    return False


@vector_kernel
def _try_thresholds(
    rows: Rows, here: Members, share: float, draws: Singles, totals: Vector, sums: Singles, splits: Singles
) -> None:
    """Leave each feature's random threshold in ``splits[0]``, and the gain there in ``splits[1]``."""
    features, width, last = rows.features, rows.features.shape[1], len(here) - 1
    low, high, left_weight = splits[0], splits[1], splits[2]
    for f in range(width):
        low[f] = high[f] = features[here[0], f]
    for place in range(0, last, 4):
        a, b = here[place + 1], here[min(place + 2, last)]
        c, d = here[min(place + 3, last)], here[min(place + 4, last)]
        for f in range(width):
            low[f] = min(low[f], min(features[a, f], features[b, f]), min(features[c, f], features[d, f]))
            high[f] = max(high[f], max(features[a, f], features[b, f]), max(features[c, f], features[d, f]))
    threshold, gain = low, high
    for f in range(width):
        threshold[f] += draws[f] * (high[f] - low[f])
        gain[f] = left_weight[f] = 0
    _sum_left(rows, here, threshold, sums, left_weight)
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


@vector_kernel
def _sum_left(rows: Rows, here: Members, threshold: Singles, sums: Singles, left_weight: Singles) -> None:
    """Sum the rows at or below each threshold: four at a time, where all add to one output."""
    features, slot, target, weight, _ = rows
    for output in range(len(sums)):
        for f in range(len(threshold)):
            sums[output, f] = 0
    in_fours = len(here) // 4 * 4 if len(sums) == 1 else 0
    for place in range(0, in_fours, 4):
        a, b, c, d = here[place], here[place + 1], here[place + 2], here[place + 3]
        ta, tb, tc, td = target[a], target[b], target[c], target[d]
        wa, wb, wc, wd = weight[a], weight[b], weight[c], weight[d]
        for f in range(len(threshold)):
            la, lb = np.float32(features[a, f] <= threshold[f]), np.float32(features[b, f] <= threshold[f])
            lc, ld = np.float32(features[c, f] <= threshold[f]), np.float32(features[d, f] <= threshold[f])
            sums[0, f] += la * ta + lb * tb + lc * tc + ld * td
            left_weight[f] += la * wa + lb * wb + lc * wc + ld * wd
    for row in here[in_fours:]:
        output, own_target, own_weight = slot[row], target[row], weight[row]
        for f in range(len(threshold)):
            goes_left = np.float32(features[row, f] <= threshold[f])
            sums[output, f] += goes_left * own_target
            left_weight[f] += goes_left * own_weight


@kernel
def _split(rows: Rows, here: Members, splits: Singles, spare: Members) -> tuple[int, int]:
    """Part ``here`` by the best feature that leaves enough patients. Return it, and the rows on the left."""
    features, patient_shares = rows.features, rows.patient_shares
    for _ in range(8):
        best = 0
        for f in range(splits.shape[1]):
            best = f if splits[1, f] > splits[1, best] else best
        if not splits[1, best] > 0:
            break
        left, right, threshold = 0, len(here) - 1, splits[0, best]
        left_patients = patients = 0.0
        for row in here:
            # Writing to both ends spares a branch that cannot be predicted.
            spare[np.uint32(left)] = spare[np.uint32(right)] = row
            goes_left = features[row, np.uint32(best)] <= threshold
            left, right = left + goes_left, right - (not goes_left)
            left_patients, patients = (
                left_patients + goes_left * patient_shares[row],
                patients + patient_shares[row],
            )
        if min(left_patients, patients - left_patients) > SMALLEST_LEAF - 1e-6:
            for place in range(len(here)):
                here[place] = spare[place]
            return best, left
        splits[1, best] = 0
    return LEAF, LEAF


@kernel
def _next_random(random_state: int) -> int:
    """The next 31 bits of a linear congruential generator, which is ample for picking rows."""
    return (random_state * 1103515245 + 12345) & 0x7FFFFFFF

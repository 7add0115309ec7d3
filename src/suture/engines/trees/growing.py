"""The kernels that grow a forest's trees, by either of two rules for a split.

`RandomSplits` gives extremely randomised trees, and `EntropySplits` those of Breiman's random forest. Row
numbers are unsigned, which spares the check for negative indices.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.kernels import Singles, kernel, vector_kernel
from suture.engines.trees.buffer import LEAVES, NODES, SMALLEST_LEAF, TreeBuffer
from suture.engines.trees.flat import LEAF

Members = NDArray[np.uint32]

_DEEPEST = 60
_ROW_BITS = 32
_ROW_MASK = 2**_ROW_BITS - 1
_FEW_KEYS = 32


class Rows(NamedTuple):
    """Each row adds ``target`` to the output ``slot``. A leaf is its rows' sum over their ``weight``."""

    features: Singles
    slot: Members
    target: Singles
    weight: Singles
    patient_shares: Vector
    case_weights: Vector


class RandomSplits(NamedTuple):
    """Every feature gets one random threshold, and the best of a random ``share`` of them splits the node.

    ``uniform`` holds random numbers, and ``random_state[0]`` sets where the next are taken from.
    """

    share: float
    uniform: Singles
    random_state: Indices


class EntropySplits(NamedTuple):
    """The cut with the least entropy, in ``tried`` random features or in more until one can be cut.

    ``ranks`` is features by rows, and equal values share a rank. Weights must be whole numbers, which index
    ``n_log_n``. Each side keeps ``leaf`` rows. ``order`` lists the features, and is shuffled in place.
    """

    ranks: NDArray[np.int32]
    n_log_n: Vector
    order: Indices
    tried: int
    leaf: int


@kernel
def grow_forest(rows: Rows, sample: int, rule: RandomSplits, buffer: TreeBuffer, seen: Matrix) -> None:
    """Grow each tree on its own ``sample`` of the rows, drawn without replacement."""
    order = np.arange(len(rows.weight), dtype=np.uint32)
    for tree in range(len(buffer.roots)):
        for place in range(sample):
            other = place + (_next_random(rule.random_state) * (len(order) - place) >> 31)
            order[place], order[other] = order[other], order[place]
        grow_tree(rows, order[:sample], rule, None, None, buffer, tree, seen)


@kernel
def grow_tree(
    rows: Rows,
    members: Members,
    at_random: RandomSplits | None,
    by_entropy: EntropySplits | None,
    rng: Any,
    buffer: TreeBuffer,
    tree: int,
    seen: Matrix,
) -> None:
    """Append a tree on the rows ``members``. Give one rule; Numba does not compile the branch of the other.

    ``rng`` is the generator for ``by_entropy``; inside that tuple it would slow every call. For the first
    rows, ``seen`` sums, then counts, the predictions of the trees that saw them.
    """
    features, slot, target, weight, _, _ = rows
    roots, feature, threshold, child, leaves, used = buffer
    width, outputs = features.shape[1], leaves.shape[1]
    sums, splits = np.empty((outputs, width), np.float32), np.empty((3, width), np.float32)
    totals, spare = np.empty(outputs + 1), np.empty(len(members), np.uint32)
    keys = np.empty(0 if by_entropy is None else 2 * len(members) + len(totals), np.int64)
    roots[tree], pending = used[NODES], [(used[NODES], 0, len(members), 0)]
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
        if by_entropy is not None:  # noqa: SIM102 - Numba prunes only a plain test of None.
            if len(here) >= 2 * by_entropy.leaf and _are_mixed(rows, here):
                best, left = _split_by_entropy(rows, here, by_entropy, rng, totals, splits[0], keys)
        if at_random is not None:  # noqa: SIM102
            if depth < _DEEPEST and len(here) >= 2 * SMALLEST_LEAF and _are_mixed(rows, here):
                share, uniform, random_state = at_random
                for _attempt in range(2):
                    draws = uniform[(_next_random(random_state) >> 8) % (len(uniform) - 2 * width) :]
                    _try_thresholds(rows, here, share, draws, totals, sums, splits)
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


@kernel
def _are_mixed(rows: Rows, here: Members) -> bool:
    _, slot, target, weight, _, _ = rows
    first = here[0]
    for row in here:
        if slot[row] != slot[first] or target[row] * weight[first] != target[first] * weight[row]:
            return True
    return False


@vector_kernel
def _try_thresholds(
    rows: Rows, here: Members, share: float, draws: Singles, totals: Vector, sums: Singles, splits: Singles
) -> None:
    """Leave each feature's random threshold in ``splits[0]``, and the gain there in ``splits[1]``.

    Rows are stored whole, so that one pass tests all features with vector instructions.
    """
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
    features, slot, target, weight, _, _ = rows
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
        fewest = min(left_patients, patients - left_patients)
        if len(rows.case_weights) and fewest > 0:
            fewest = min(fewest, _effective(rows, spare[:left]), _effective(rows, spare[left : len(here)]))
        if fewest > SMALLEST_LEAF - 1e-6:
            for place in range(len(here)):
                here[place] = spare[place]
            return best, left
        splits[1, best] = 0
    return LEAF, LEAF


@kernel
def _effective(rows: Rows, here: Members) -> float:
    total, squares = 0.0, 1e-300
    for row in here:
        total += rows.case_weights[row]
        squares += rows.case_weights[row] ** 2 / rows.patient_shares[row]
    return total**2 / squares


@kernel
def _next_random(state: Indices) -> int:
    """The next 31 bits of a linear congruential generator, which is ample for picking rows."""
    state[0] = (state[0] * 1103515245 + 12345) & 0x7FFFFFFF
    return int(state[0])


@kernel
def _split_by_entropy(
    rows: Rows,
    here: Members,
    rule: EntropySplits,
    rng: np.random.Generator,
    totals: Vector,
    thresholds: Singles,
    scratch: Indices,
) -> tuple[int, int]:
    """Sort ``here`` by the best feature and set its threshold. Return it, and the rows on the left."""
    features, slot, _, weight, _, _ = rows
    ranks, n_log_n, order, tried, leaf = rule
    keys, spare = scratch[: len(here)], scratch[len(here) :]
    passed = scratch[-len(totals) : -1]
    best, left, least = LEAF, 0, np.inf
    for turn in range(len(order)):
        if turn >= tried and left:
            break
        other = turn + int(rng.random() * (len(order) - turn))
        order[turn], order[other] = order[other], order[turn]
        feature = order[turn]
        for at in range(len(here)):  # A key is a row's rank above its number.
            keys[at] = np.int64(ranks[feature, here[at]]) << _ROW_BITS | here[at]
        _sort(keys, spare)
        entropy, cut = _best_cut(keys, slot, weight, n_log_n, totals, passed, leaf)
        if entropy < least:
            best, left, least = feature, cut, entropy
            for at in range(len(here)):
                here[at] = keys[at] & _ROW_MASK
    if left:
        low, high = features[here[left - 1], best], features[here[left], best]
        middle = np.float32(low / 2 + high / 2)
        thresholds[best] = middle if middle < high else low
    return best, left


@kernel
def _best_cut(
    keys: Indices, slot: Members, weight: Singles, n_log_n: Vector, totals: Vector, passed: Indices, leaf: int
) -> tuple[float, int]:
    """The least weighted entropy that a cut leaves, or infinity, and how many of the keys lie below it."""
    for label in range(len(passed)):
        passed[label] = 0
    least, left, size = np.inf, 0, 0
    for at in range(len(keys) - leaf):
        row = np.uint32(keys[at] & _ROW_MASK)
        passed[slot[row]] += int(weight[row])
        size += int(weight[row])
        if at + 1 >= leaf and keys[at] >> _ROW_BITS != keys[at + 1] >> _ROW_BITS:
            entropy = n_log_n[size] + n_log_n[int(totals[-1]) - size]
            for label in range(len(passed)):
                entropy -= n_log_n[passed[label]] + n_log_n[int(totals[label]) - passed[label]]
            if entropy < least:
                least, left = entropy, at + 1
    return least, left


@kernel
def _sort(keys: Indices, spare: Indices) -> None:
    """By rank: a few keys by insertion, and more by one byte after another."""
    if len(keys) <= _FEW_KEYS:
        for at in range(1, len(keys)):
            key, place = keys[at], at
            while place and keys[place - 1] > key:
                keys[place], place = keys[place - 1], place - 1
            keys[place] = key
        return
    starts, shift, top = np.empty(257, np.int64), _ROW_BITS, keys.max()
    while top >> shift:
        starts[:] = 0
        for key in keys:
            starts[(key >> shift & 255) + 1] += 1
        for digit in range(256):
            starts[digit + 1] += starts[digit]
        for key in keys:
            spare[starts[key >> shift & 255]] = key
            starts[key >> shift & 255] += 1
        for at in range(len(keys)):
            keys[at] = spare[at]
        shift += 8

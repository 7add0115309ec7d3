"""The kernels that boost symmetric (oblivious) trees.

Every node of a level has the same split, so a rule that is learnt where rows are many carries over to where
they are few. The sides that a row takes, one bit a level, are its cell. Splits are chosen on a sample that
favours rows with large gradients, and all training rows then set the leaves.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.kernels import Singles, kernel, vector_kernel
from suture.engines.trees.buffer import LEAVES, NODES, SMALLEST_LEAF, TreeBuffer
from suture.engines.trees.flat import LEAF

Bytes = NDArray[np.uint8]

DEPTH = 6
CELLS = 2**DEPTH

_PENALTY = 1.0
_GOLDEN = 0.618034  # Its multiples spread evenly, so that each tree samples other rows.


class Bins(NamedTuple):
    """``codes[f, row]`` counts the edges below the row's value, among ``edges[f, :counts[f]]``."""

    codes: Bytes
    edges: Singles
    counts: Indices

    @classmethod
    def of(cls, features: Singles, even_bins: int) -> "Bins":
        """Edges lie midway between distinct values: all of them, or those nearest to even quantiles.

        The outer bins are halved up to seven times, since the cut-off of a rare outcome lies far out.
        """
        rows, width = features.shape
        tail = rows / even_bins / 2 ** np.arange(1, 8)
        tail = tail[tail >= SMALLEST_LEAF]
        ranks = np.concatenate([tail, np.arange(1, even_bins) * rows // even_bins, rows - tail])
        bins = cls(
            np.empty((width, rows), np.uint8),
            np.zeros((width, len(ranks)), np.float32),
            np.zeros(width, np.int64),
        )
        for at, column in enumerate(features.T):
            ordered = np.sort(column)
            steps = np.flatnonzero(ordered[1:] > ordered[:-1])
            if len(steps) > len(ranks):
                steps = np.unique(steps[np.minimum(np.searchsorted(steps, ranks), len(steps) - 1)])
            edges = (ordered[steps] + ordered[steps + 1]) / 2
            bins.codes[at] = np.searchsorted(edges, column)
            bins.edges[at, : len(edges)], bins.counts[at] = edges, len(edges)
        return bins


class BoostingData(NamedTuple):
    """Fold k trains on the rows ``train[starts[k]:starts[k + 1]]``."""

    train: Indices
    starts: Indices
    weights: Vector
    patient_shares: Vector
    case_weights: Vector
    learning_rate: float


class _Sample(NamedTuple):
    rows: NDArray[np.uint32]
    cell: Bytes
    gradient: Singles
    weight: Singles


@kernel
def add_trees(
    bins: Bins,
    data: BoostingData,
    all_gradients: Vector,
    all_hessians: Vector,
    split_noise: Singles,
    tree: int,
    scores: Matrix,
    buffer: TreeBuffer,
) -> None:
    """Grow each fold's tree number ``tree``, and add its Newton step to ``scores[fold]`` in every row.

    The derivatives hold every row, fold after fold. ``split_noise[fold, level, f]`` adds to the gain of
    feature f, in units of the gain that chance would give; NaN passes the feature over.
    """
    folds, rows = scores.shape
    cell, splits = np.empty(rows, np.uint8), np.empty((DEPTH, 2), np.int64)
    for fold in range(folds):
        train = data.train[data.starts[fold] : data.starts[fold + 1]]
        gradients, hessians = np.empty(len(train)), np.empty(len(train))
        for place in range(len(train)):
            row = train[place]
            gradients[place] = all_gradients[fold * rows + row]
            hessians[place] = max(all_hessians[fold * rows + row], 1e-6 * data.weights[row])
        # Choosing splits takes a fixed share of a short table's rows, and a falling share of a long one's.
        size = min(0.4 * len(train), 25 * len(train) ** 0.5)
        sample, chance_gain = _draw_sample(
            train, data.weights, gradients, hessians, size, (tree * _GOLDEN) % 1
        )
        for row in range(rows):
            cell[row] = 0
        for level in range(DEPTH):
            feature, edge = _best_split(bins, sample, level, split_noise[fold, level], chance_gain)
            splits[level, 0], splits[level, 1] = feature, edge
            codes, limit, bit = bins.codes[feature], np.uint8(edge), np.uint8(1 << level)
            for row in range(rows):
                cell[row] |= bit if codes[row] > limit else np.uint8(0)
            for place in range(len(sample.rows)):
                sample.cell[place] = cell[sample.rows[place]]
        totals = np.zeros((CELLS, 5))
        for place in range(len(train)):
            own = cell[train[place]]
            totals[own, 0] += gradients[place]
            totals[own, 1] += hessians[place]
            totals[own, 2] += data.patient_shares[train[place]]
        if len(data.case_weights):
            for row in train:
                totals[cell[row], 3] += data.case_weights[row]
                totals[cell[row], 4] += data.case_weights[row] ** 2 / data.patient_shares[row]
        buffer.roots[fold * (len(buffer.roots) // folds) + tree] = buffer.used[NODES]
        steps = _append_tree(bins.edges, splits, totals, data.learning_rate, buffer)
        for row in range(rows):
            scores[fold, row] += steps[cell[row]]


@vector_kernel
def _draw_sample(
    train: Indices, weights: Vector, gradients: Vector, hessians: Vector, size: float, start: float
) -> tuple[_Sample, float]:
    """A systematic sample, weighted to stand for all training rows, and the gain that chance would give."""
    importance, all_importance, squares, all_weight = np.empty(len(train)), 1e-300, 0.0, 1e-300
    for place in range(len(train)):
        importance[place] = np.sqrt(gradients[place] ** 2 + weights[train[place]] * hessians[place] / 4)
        all_importance += importance[place]
        squares += gradients[place] ** 2
        all_weight += weights[train[place]]
    room = int(size) + 3
    rows, gradient, weight = np.empty(room, np.uint32), np.empty(room, np.float32), np.empty(room, np.float32)
    taken, owed = 0, start
    for place in range(len(train)):
        chance = min(1.0, size * importance[place] / all_importance)
        owed += chance
        if owed >= 1:
            rows[taken] = train[place]
            gradient[taken], weight[taken] = gradients[place] / chance, weights[train[place]] / chance
            taken, owed = taken + 1, owed - 1
    sample = _Sample(rows[:taken], np.zeros(taken, np.uint8), gradient[:taken], weight[:taken])
    return sample, squares / all_weight


@kernel
def _best_split(
    bins: Bins, sample: _Sample, level: int, noise: Singles, chance_gain: float
) -> tuple[int, int]:
    """The feature and edge that best divide all cells at once; with no candidate, an edge above all."""
    cells = 1 << level
    sums = np.empty((bins.edges.shape[1] + 1) * 2 * cells, np.float32)
    best, best_edge, top = 0, 255, -np.inf
    for feature in range(len(noise)):
        edges = bins.counts[feature]
        if edges and not np.isnan(noise[feature]):
            edge, gain = _best_edge(bins.codes[feature], edges, sample, cells, sums)
            if gain + chance_gain * noise[feature] > top:
                best, best_edge, top = feature, edge, gain + chance_gain * noise[feature]
    return best, best_edge


@vector_kernel
def _best_edge(codes: Bytes, edges: int, sample: _Sample, cells: int, sums: Singles) -> tuple[int, float]:
    """``sums`` is scratch. For each bin it holds the cells' cumulative gradients and then their weights."""
    rows, cell, gradient, weight = sample
    # Unsigned indices spare the check for negative ones, which would stop vector instructions.
    count, stride, last = np.uint64(cells), np.uint64(2 * cells), np.uint64(2 * cells * edges)
    for at in range(last + stride):
        sums[at] = 0
    for place in range(len(rows)):
        slot = np.uint64(codes[rows[place]]) * stride + np.uint64(cell[place])
        sums[slot] += gradient[place]
        sums[slot + count] += weight[place]
    for at in range(last):
        sums[at + stride] += sums[at]
    best, top, ridge = 0, np.float32(-1), np.float32(_PENALTY)
    for edge in range(edges):
        first, gain = np.uint64(edge) * stride, np.float32(0)
        for own in range(count):
            left, left_weight = sums[first + own], sums[first + count + own]
            right, right_weight = sums[last + own] - left, sums[last + count + own] - left_weight
            gain += left * left / (left_weight + ridge) + right * right / (right_weight + ridge)
        if gain > top:
            best, top = edge, gain
    return best, float(top)


@kernel
def _patients(sides: np.ndarray, node: int, side: int) -> float:
    patients, weight, squares = sides[node, side, 0], sides[node, side, 1], sides[node, side, 2]
    return float(min(patients, weight**2 / squares) if squares else patients)


@kernel
def _append_tree(edges: Singles, splits: Indices, totals: Matrix, rate: float, buffer: TreeBuffer) -> Singles:
    """Append the tree, and return each cell's step.

    ``totals`` has each cell's gradient, hessian and patients, and the two sums of any case weights. A node
    skips a split that would leave too few patients on one side.
    """
    _, feature, threshold, child, leaves, used = buffer
    root = used[NODES]
    node_of = np.zeros(CELLS, np.int64)
    feature[root] = LEAF
    used[NODES] += 1
    for level in range(DEPTH):
        sides = np.zeros((used[NODES] - root, 2, 3))
        for own in range(CELLS):
            for part in range(3):
                sides[node_of[own], own >> level & 1, part] += totals[own, 2 + part]
        for node in range(len(sides)):
            if min(_patients(sides, node, 0), _patients(sides, node, 1)) > SMALLEST_LEAF - 1e-6:
                feature[root + node], child[root + node] = splits[level, 0], used[NODES]
                threshold[root + node] = edges[splits[level, 0], splits[level, 1]]
                feature[used[NODES]] = feature[used[NODES] + 1] = LEAF
                used[NODES] += 2
        for own in range(CELLS):
            if feature[root + node_of[own]] != LEAF:
                node_of[own] = child[root + node_of[own]] - root + (own >> level & 1)
    sums = np.zeros((used[NODES] - root, 2))
    for own in range(CELLS):
        sums[node_of[own], 0] += totals[own, 0]
        sums[node_of[own], 1] += totals[own, 1]
    for node in range(len(sums)):
        if feature[root + node] == LEAF:
            threshold[root + node], child[root + node] = 0, used[LEAVES]
            leaves[used[LEAVES], 0] = -rate * sums[node, 0] / (sums[node, 1] + _PENALTY)
            used[LEAVES] += 1
    steps = np.empty(CELLS, np.float32)
    for own in range(CELLS):
        steps[own] = leaves[child[root + node_of[own]], 0]
    return steps

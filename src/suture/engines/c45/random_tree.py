"""The unpruned tree of a random forest: each node takes the best cut, in bits, of a few random features."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.kernels import Singles, dense, kernel
from suture.engines.trees.flat import LEAF, Links, Trees

_ROW_BITS = 16
_ROW = 2**_ROW_BITS - 1
_FEW_KEYS = 32


class Ranked(NamedTuple):
    """A row for each feature: its ``values``, and their ``ranks``, which equal values share."""

    values: Singles
    ranks: NDArray[np.int32]

    @classmethod
    def of(cls, features: Matrix) -> "Ranked":
        values = dense(features.T, np.float32)
        return cls(values, dense([np.unique(cells, return_inverse=True)[1] for cells in values], np.int32))


class _Sample(NamedTuple):
    """The distinct ``rows`` that were drawn, their ``labels`` and ``copies``, and n log n of each count."""

    rows: Indices
    labels: Indices
    copies: Indices
    n_log_n: Vector


def grow_random_tree(
    features: Ranked,
    labels: Indices,
    drawn: Indices,
    rng: np.random.Generator,
    *,
    classes: int,
    tried: int,
    leaf: int,
) -> Trees:
    """A tree on the ``drawn`` rows, which may repeat. Its leaves hold class shares, of ``leaf`` rows or more.

    A node tries ``tried`` features, and then further ones only until one can be cut.
    """
    rows, copies = np.unique(drawn, return_counts=True)
    assert len(rows) <= _ROW
    counts = np.arange(len(drawn) + 1)
    sample = _Sample(rows, dense(labels[rows], np.int64), copies, xlogy(counts, counts))
    feature, threshold, child, leaves = _grow(features, sample, classes, tried, leaf, rng)
    first = np.zeros(1, dtype=np.int32)
    return Trees(len(features.values), classes, first, first, feature, threshold, child, leaves)


@kernel
def _grow(
    features: Ranked, sample: _Sample, classes: int, tried: int, leaf: int, rng: np.random.Generator
) -> tuple[Links, Singles, Links, Singles]:
    size, width = len(sample.rows), len(features.values)
    feature, child = np.full(2 * size, LEAF, np.int32), np.zeros(2 * size, np.int32)
    threshold, shares = np.zeros(2 * size, np.float32), np.zeros((size, classes), np.float32)
    # A key is a row's rank above its place in the sample, so that sorting keys sorts rows.
    members, keys, spare = np.arange(size), np.empty(size, np.int64), np.empty(size, np.int64)
    order, totals, passed = np.arange(width), np.zeros(classes, np.int64), np.zeros(classes, np.int64)
    nodes, leaves, pending = 1, 0, [(0, 0, size)]
    while pending:
        node, start, stop = pending.pop()
        here, sorted_keys = members[start:stop], keys[start:stop]
        totals[:] = 0
        for member in here:
            totals[sample.labels[member]] += sample.copies[member]
        weight, least, left = totals.sum(), np.inf, 0
        for turn in range(width if totals.max() < weight and len(here) >= 2 * leaf else 0):
            if turn >= tried and left:
                break
            other = turn + int(rng.random() * (width - turn))
            order[turn], order[other] = order[other], order[turn]
            ranks = features.ranks[order[turn]]
            for at in range(len(here)):
                sorted_keys[at] = np.int64(ranks[sample.rows[here[at]]]) << _ROW_BITS | here[at]
            _sort(sorted_keys, spare)
            disorder, cut = _best_cut(sorted_keys, sample, totals, passed, leaf)
            if disorder < least:
                least, left, feature[node] = disorder, cut, order[turn]
                for at in range(len(here)):
                    here[at] = sorted_keys[at] & _ROW
        if left:
            cells = features.values[feature[node]]
            low, high = cells[sample.rows[here[left - 1]]], cells[sample.rows[here[left]]]
            middle = np.float32(low / 2 + high / 2)
            threshold[node], child[node] = middle if middle < high else low, nodes
            pending.append((nodes + 1, start + left, stop))
            pending.append((nodes, start, start + left))
            nodes += 2
        else:
            for label in range(classes):
                shares[leaves, label] = totals[label] / weight
            child[node], leaves = leaves, leaves + 1
    return feature[:nodes].copy(), threshold[:nodes].copy(), child[:nodes].copy(), shares[:leaves].copy()


@kernel
def _best_cut(
    keys: Indices, sample: _Sample, totals: Indices, passed: Indices, leaf: int
) -> tuple[float, int]:
    """The least weighted entropy that a cut leaves, or infinity, and how many of the keys lie below it."""
    n_log_n, weight, size = sample.n_log_n, 0, 0
    for label in range(len(totals)):
        passed[label], weight = 0, weight + totals[label]
    least, left = np.inf, 0
    for at in range(len(keys) - leaf):
        member = keys[at] & _ROW
        passed[sample.labels[member]] += sample.copies[member]
        size += sample.copies[member]
        if at + 1 >= leaf and keys[at] >> _ROW_BITS != keys[at + 1] >> _ROW_BITS:
            disorder = n_log_n[size] + n_log_n[weight - size]
            for label in range(len(totals)):
                disorder -= n_log_n[passed[label]] + n_log_n[totals[label] - passed[label]]
            if disorder < least:
                least, left = disorder, at + 1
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

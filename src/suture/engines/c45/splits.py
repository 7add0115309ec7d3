"""Each column's information gain, at its best split."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.kernels import dense, kernel


@dataclass(frozen=True)
class Splits:
    """One entry a column, in bits a row. A number is cut in two, and a category has a branch for each level.

    ``gain`` is the fall in class entropy times the share of rows that have the value, or -inf without a
    split. ``split_information`` is the entropy of the branches, with the gaps as one more. A value at most
    ``threshold`` takes the first branch; it is the best of ``cuts`` candidates.
    """

    gain: Vector
    split_information: Vector
    threshold: Vector
    cuts: Vector


def find_splits(
    values: Matrix,
    levels: Indices,
    labels: Indices,
    classes: int,
    weights: Vector,
    least: float = 0.0,
    least_share: float = 0.0,
) -> Splits:
    """Two branches must weigh ``least``, and a cut's sides ``least_share`` of the known rows (up to 25)."""
    columns, found = dense(values.T), np.zeros((4, values.shape[1]))
    _score_columns(
        columns,
        dense(np.argsort(columns, axis=1), np.int64),
        dense(levels, np.int64),
        dense(labels, np.int64),
        int(classes),
        dense(weights),
        max(float(least), 1e-9),
        float(least_share),
        found,
    )
    return Splits(*found)


def entropy(counts: Vector | Indices) -> float:
    """In bits."""
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log2(shares))


@kernel
def _n_log_n(weight: float) -> float:
    return weight * np.log2(weight) if weight > 1e-9 else 0.0


@kernel
def _total_entropy(counts: Vector) -> float:
    """The entropy of some class counts, times their sum."""
    total = bits = 0.0
    for count in counts:
        total += count
        bits += _n_log_n(count)
    return _n_log_n(total) - bits


@kernel
def _score_columns(
    columns: Matrix,
    orders: Indices,
    levels: Indices,
    labels: Indices,
    classes: int,
    weights: Vector,
    least: float,
    least_share: float,
    found: Matrix,
) -> None:
    total = weights.sum()
    for column in range(len(columns)):
        cells, order = columns[column], orders[column]
        passed, rest = np.zeros(classes), np.zeros(classes)
        seen, known = 0, 0.0
        while seen < len(order) and not np.isnan(cells[order[seen]]):  # Gaps sort last.
            rest[labels[order[seen]]] += weights[order[seen]]
            known += weights[order[seen]]
            seen += 1
        before, side = _total_entropy(rest), max(least, min(25.0, least_share * known)) - 1e-10
        after, branches = (0.0 if levels[column] else np.inf), 0.0
        size, choices = 0.0, 0
        for place in range(seen):
            row = order[place]
            passed[labels[row]] += weights[row]
            rest[labels[row]] -= weights[row]
            size += weights[row]
            following = cells[order[place + 1]] if place + 1 < seen else np.inf
            if following == cells[row]:
                continue
            if levels[column]:
                after, branches = after + _total_entropy(passed), branches + _n_log_n(size)
                choices += size >= least
                passed[:], size = 0.0, 0.0
            elif size >= side and known - size >= side:
                choices += 1
                total_entropy = _total_entropy(passed) + _total_entropy(rest)
                if total_entropy < after - 1e-9:
                    after, branches = total_entropy, _n_log_n(size) + _n_log_n(known - size)
                    middle = (cells[row] + following) / 2
                    found[2, column] = middle if middle < following else cells[row]
        possible = choices >= (2 if levels[column] else 1)
        found[0, column] = (before - after) / total if possible else -np.inf
        found[1, column] = (_n_log_n(total) - branches - _n_log_n(total - known)) / total
        found[3, column] = 1 if levels[column] else max(choices, 1)

"""Stratified folds that never part the rows of one group, and plain samples of rows."""

from collections.abc import Iterator

import numpy as np

from suture.base.arrays import Indices

Split = tuple[Indices, Indices]


def assign_folds(labels: Indices, groups: Indices, folds: int, rng: np.random.Generator) -> Indices:
    """Each row's fold, with every class spread as evenly as the groups allow.

    There are fewer than ``folds`` folds where there are fewer groups.
    """
    classes = np.unique(labels, return_inverse=True)[1]
    members = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((members.max() + 1, classes.max() + 1))
    np.add.at(counts, (members, classes), 1)
    sizes, shares = counts.sum(axis=1), counts / counts.sum(axis=0)
    order = rng.permutation(len(counts))
    order = order[np.argsort(-sizes[order], kind="stable")]
    fold_of = np.empty(len(counts), dtype=np.int64)
    held = np.zeros((min(folds, len(counts)), counts.shape[1]))

    # Large groups first, each to the fold with the least of its classes.
    for group in order[sizes[order] > 1]:
        fold_of[group] = (held @ shares[group] + 1e-9 * held.sum(axis=1)).argmin()
        held[fold_of[group]] += counts[group]
    # Single rows then level the folds, class by class.
    singles = order[sizes[order] == 1]
    for label in range(counts.shape[1]):
        rows = singles[counts[singles, label] == 1]
        size = held.sum(axis=1)
        places = (held[:, label] + size / (size.max() + 1)) + np.arange(len(rows))[:, None]
        fold_of[rows] = np.argsort(places, axis=None, kind="stable")[: len(rows)] % len(held)
        held[:, label] += np.bincount(fold_of[rows], minlength=len(held))
    return fold_of[members]


def splits(fold_of: Indices) -> Iterator[Split]:
    """The training rows and the test rows of each fold. Rows in fold -1 only ever train."""
    for fold in np.unique(fold_of[fold_of >= 0]):
        yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)


def sample_rows(rows: int, most: int, rng: np.random.Generator) -> Indices:
    """All row numbers, or a sorted random sample of ``most`` of them."""
    return np.arange(rows) if rows <= most else np.sort(rng.choice(rows, most, replace=False))

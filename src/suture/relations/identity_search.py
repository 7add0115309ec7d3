"""Finds sums and products: forward selection proposes the terms, and `identity_fit` tests them."""

from collections.abc import Iterator

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.relations.identities import Identity
from suture.relations.identity_fit import Fit, fit_identity
from suture.relations.sample import FEW_VALUES, SCREENED_ROWS, Sample

_CANDIDATES, _WIDE = 40, 160
_MOST_TERMS = 32
_MOST_UNEXPLAINED = 0.05
_FEWEST_ROWS = 14


def find_identities(sample: Sample) -> list[Identity]:
    """The simplest identities, none of which follows from the others."""
    numbers = sample.numbers
    is_positive = ~(sample.cells[numbers] < 0).any(axis=1) & (sample.counts[numbers] > FEW_VALUES // 3)
    fits = [*_fits(sample, np.r_[numbers, sample.flags], False), *_fits(sample, numbers[is_positive], True)]
    found = list[Identity]()
    for fit in sorted(fits, key=lambda fit: (len(fit.identity.columns), not fit.is_simple, fit.misfit)):
        if not _follows(fit.identity, found):
            found.append(fit.identity)
    return found


def _fits(sample: Sample, columns: Indices, is_product: bool) -> Iterator[Fit]:
    targets = np.flatnonzero(~sample.schema.is_category[columns] & (sample.counts[columns] > 2))
    if len(columns) < 2 or not len(targets) or sample.cells.shape[1] < _FEWEST_ROWS:
        return
    cells = sample.cells[columns, :SCREENED_ROWS]
    scores, known = _standardised(np.log(np.where(cells > 0, cells, np.nan)) if is_product else cells)
    tried = list[set[int]]()
    for some, among in _batches(scores, known, targets):
        for chosen in _select(scores[among], known[among], np.searchsorted(among, some)):
            if set(terms := columns[among[chosen]].tolist()) not in tried:
                tried.append(set(terms))
                if fit := fit_identity(sample, terms[0], np.sort(terms), is_product):
                    tried.append(set(fit.identity.columns))
                    yield fit


def _standardised(cells: Matrix) -> tuple[Matrix, Matrix]:
    """Standard scores with 0 at the gaps, and 1 for each known cell. A wild value counts as a gap."""
    counts = (~np.isnan(cells)).sum(axis=1, keepdims=True)
    low, high = np.take_along_axis(np.sort(cells), (counts * [0.03, 0.97]).astype(int), axis=1).T[..., None]
    with np.errstate(all="ignore"):
        cells = (cells - low) / np.where(high > low, high - low, 1.0)
        known = (np.abs(cells - 0.5) < 3) | ((high == low) & (np.abs(cells) < 1e15))
    counts = np.maximum(known.sum(axis=1, keepdims=True), 1)
    centred = np.where(known, cells - np.sum(cells, axis=1, where=known, keepdims=True) / counts, 0.0)
    spread = np.sqrt((centred**2).sum(axis=1, keepdims=True) / counts)
    return centred / np.maximum(spread, 1e-30), known.astype(float)


def _select(scores: Matrix, known: Matrix, targets: Indices) -> Iterator[Indices]:
    """Forward selection for all targets at once, each on the rows that have every term so far.

    It gives a target and its terms if they leave little unexplained. When no further column helps, rows with
    far residuals are set aside as slips, and it tries again. A step that adds no term is marked by -1.
    """
    chosen, rows, squares = targets[:, None], known[targets], scores**2
    padded = np.vstack([scores, np.zeros_like(scores[:1])])
    while len(chosen):
        counts, terms, each = rows.sum(axis=1) + 1e-9, (chosen[:, 1:] >= 0).sum(axis=1), np.arange(len(rows))
        design = np.concatenate([rows[:, None], padded[chosen[:, ::-1]] * rows[:, None]], axis=1)
        root = np.linalg.cholesky(design @ design.transpose(0, 2, 1) + 1e-8 * np.eye(design.shape[1]))
        basis, unexplained = np.linalg.inv(root) @ design, root[:, -1, -1] ** 2 / counts
        along = (basis.reshape(-1, rows.shape[1]) @ scores.T).reshape(*basis.shape[:2], -1) ** 2
        left = np.maximum(rows @ squares.T - along[:, :-1].sum(axis=1), 1e-3 * counts[:, None])
        shared = rows @ known.T
        gains = along[:, -1] / left * counts[:, None] / np.maximum(shared, 1)
        gains[(shared < _FEWEST_ROWS + 2 * terms[:, None]) | (gains * shared < 4)] = 0.0
        gains[each[:, None], np.where(chosen < 0, chosen[:, :1], chosen)] = 0.0
        best, is_far = gains.argmax(axis=1), basis[:, -1] ** 2 * counts[:, None] > 12
        may_go_on = (unexplained > 1e-8) & (terms < _MOST_TERMS)
        # In a true sum, each term explains more of what is left than the one before.
        least = np.maximum(0.03 + 0.1 * (1 - unexplained), (8 / counts).clip(max=0.15))
        adds = may_go_on & (gains[each, best] > least)
        trims = may_go_on & ~adds & is_far.any(axis=1) & (terms > 0) & (unexplained < 0.4)
        trims &= (chosen < 0).sum(axis=1) < 2
        for own in chosen[~adds & ~trims & (terms > 0) & (unexplained < _MOST_UNEXPLAINED)]:
            yield own[own >= 0]
        rows = (rows * np.where(adds[:, None], known[best], ~is_far))[adds | trims]
        chosen = np.column_stack([chosen, np.where(adds, best, -1)])[adds | trims]


def _batches(scores: Matrix, known: Matrix, targets: Indices) -> Iterator[tuple[Indices, Indices]]:
    """Some targets, and the columns to choose from: in a wide table, those that correlate most with one."""
    if len(scores) <= _WIDE:
        yield targets, np.arange(len(scores))
        return
    scores, known = scores.astype(np.float32), known.astype(np.float32)
    closeness = np.abs(scores[targets] @ scores.T) / np.sqrt(np.maximum(known[targets] @ known.T, 1))
    nearest = np.argpartition(-closeness, _CANDIDATES)[:, :_CANDIDATES]
    for some in np.array_split(np.arange(len(targets)), 1 + len(targets) * _CANDIDATES // _WIDE):
        yield targets[some], np.union1d(nearest[some], targets[some])


def _follows(identity: Identity, found: list[Identity]) -> bool:
    """Whether it repeats the columns of an earlier identity, or is a combination of earlier ones."""
    if any(set(other.columns) <= set(identity.columns) for other in found):
        return True
    linked = [one for one in found if one.is_product == identity.is_product or _is_scaling(one)]
    columns = sorted({column for one in (identity, *linked) for column in one.columns})
    if not linked or not set(identity.columns) <= {column for one in linked for column in one.columns}:
        return False

    def slopes(one: Identity) -> Vector:
        row = np.zeros(len(columns))
        is_in_logs = identity.is_product and not one.is_product
        row[np.searchsorted(columns, one.columns)] = (-1, 1) if is_in_logs else one.linear_form[0]
        return row

    earlier, own = np.array([slopes(one) for one in linked]).T, slopes(identity)
    left = own - earlier @ np.linalg.lstsq(earlier, own)[0]
    return bool(np.abs(left).max() < 0.02 * np.abs(own[own != 0]).min())


def _is_scaling(identity: Identity) -> bool:
    return len(identity.columns) == 2 and not identity.is_product and not identity.constant

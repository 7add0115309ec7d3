"""Finds sums and products: forward selection proposes the terms, and `identity_fit` tests them."""

from collections.abc import Iterator

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.kernels import Singles, dense, vector_kernel
from suture.relations.identities import Identity
from suture.relations.identity_fit import Fit, fit_identity
from suture.relations.sample import FEW_VALUES, SCREENED_ROWS, Sample

_CANDIDATES = 48
_MOST_TERMS = 32
_MOST_UNEXPLAINED = 0.05
_FEWEST_ROWS = 12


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
    closeness = np.abs(scores[targets] @ scores.T) / np.sqrt(np.maximum(known[targets] @ known.T, 1))
    closeness[np.arange(len(targets)), targets] = -1
    count = min(_CANDIDATES, len(columns) - 1)
    nearest = dense(np.argpartition(-closeness, count - 1)[:, :count], np.int64)
    tried = list[set[int]]()
    for target, candidates in zip(targets.tolist(), nearest, strict=True):
        is_chosen, unexplained = _select(scores, known, target, candidates)
        terms = np.sort(columns[[target, *candidates[is_chosen]]])
        if unexplained < _MOST_UNEXPLAINED and set(terms.tolist()) not in tried:
            tried.append(set(terms.tolist()))
            if fit := fit_identity(sample, int(columns[target]), terms, is_product):
                tried.append(set(fit.identity.columns))
                yield fit


def _standardised(cells: Matrix) -> tuple[Singles, Singles]:
    """Standard scores with 0 at the gaps, and 1 for each known cell. A wild value counts as a gap."""
    counts = (~np.isnan(cells)).sum(axis=1, keepdims=True)
    low, high = np.take_along_axis(np.sort(cells), (counts * [0.03, 0.97]).astype(int), axis=1).T[..., None]
    with np.errstate(all="ignore"):
        cells = (cells - low) / np.where(high > low, high - low, 1.0)
        known = (np.abs(cells - 0.5) < 3) | ((high == low) & (np.abs(cells) < 1e15))
    counts = np.maximum(known.sum(axis=1, keepdims=True), 1)
    centred = np.where(known, cells - np.sum(cells, axis=1, where=known, keepdims=True) / counts, 0.0)
    spread = np.sqrt((centred**2).sum(axis=1, keepdims=True) / counts)
    return dense(centred / np.maximum(spread, 1e-30), np.float32), dense(known, np.float32)


@vector_kernel
def _select(scores: Singles, known: Singles, target: int, candidates: Indices) -> tuple[np.ndarray, float]:
    """Forward selection on the rows that have every term so far. Also the share of variance that is left.

    When no candidate helps, rows with far residuals are set aside as slips, and it tries again.
    """
    is_chosen, rows = np.zeros(len(candidates), np.bool_), known[target].copy()
    basis = np.empty((_MOST_TERMS + 2, len(rows)), np.float32)
    terms, unexplained, trims = 0, 1.0, 0
    while rows.sum() >= _FEWEST_ROWS + 2 * terms:
        count, size = rows.sum(), 1
        for row in range(len(rows)):
            basis[0, row] = rows[row] / np.sqrt(count)
        for at in range(len(candidates)):
            if is_chosen[at]:
                _orthogonalise(scores[candidates[at]], rows, basis, size)
                size += 1
        unexplained = _orthogonalise(scores[target], rows, basis, size) / count
        if unexplained < 1e-9 or terms == _MOST_TERMS:
            break
        best, most = -1, max(0.03, min(8 / count, 0.15))
        for at in range(len(candidates)):
            own = scores[candidates[at]]
            left, shared = _squares(own, rows), _dot(known[candidates[at]], rows)
            if is_chosen[at] or shared < _FEWEST_ROWS + 2 * terms + 2:
                continue
            for earlier in range(size):
                left -= _dot(own, basis[earlier]) ** 2
            gain = _dot(own, basis[size]) ** 2 / max(left, 1e-3 * count) * count / shared
            if gain > most and gain * shared > 4:
                best, most = at, gain
        if best >= 0:
            is_chosen[best], terms = True, terms + 1
            for row in range(len(rows)):
                rows[row] *= known[candidates[best], row]
            continue
        for row in range(len(rows)):
            rows[row] *= basis[size, row] ** 2 * count < 12
        trims += 1
        if rows.sum() == count or trims > 2 or not terms or unexplained > 0.4:
            break
    return is_chosen, unexplained


@vector_kernel
def _orthogonalise(scores: Singles, rows: Singles, basis: Singles, size: int) -> float:
    """Add what is left of a column after the first ``size`` of the basis. Return its sum of squares."""
    left = basis[size]
    for row in range(len(rows)):
        left[row] = scores[row] * rows[row]
    for earlier in range(size):
        along = _dot(left, basis[earlier])
        for row in range(len(rows)):
            left[row] -= along * basis[earlier, row]
    squares = _dot(left, left)
    scale = np.float32(1 / np.sqrt(squares) if squares > 1e-8 else 0.0)
    for row in range(len(rows)):
        left[row] *= scale
    return float(squares)


@vector_kernel
def _dot(first: Singles, second: Singles) -> np.float32:
    total = np.float32(0)
    for row in range(len(first)):
        total += first[row] * second[row]
    return total


@vector_kernel
def _squares(scores: Singles, rows: Singles) -> np.float32:
    total = np.float32(0)
    for row in range(len(rows)):
        total += scores[row] * scores[row] * rows[row]
    return total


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

"""Finds every exact relation in a table, and joins those that share a column."""

import numpy as np

from suture.base.arrays import Indices, Matrix
from suture.relations.bands import Bands, find_bands
from suture.relations.bounds import Grid
from suture.relations.identities import Identity
from suture.relations.identity_search import find_identities
from suture.relations.keeping import Linked, Relations
from suture.relations.one_hot import OneHot, find_one_hot
from suture.relations.sample import FEW_VALUES, Sample
from suture.tables.matrix.schema import Schema

_FEWEST_ROWS = 20
_SHRINKAGE = 0.1

Found = Identity | Bands | OneHot


def find_relations(values: Matrix, schema: Schema, patients: Indices | None = None) -> Relations:
    """The relations that hold to within rounding and a few slips, in a sample of the rows.

    Rows that share a number in ``patients``, or else are copies, count once where they agree.
    """
    if len(values) < _FEWEST_ROWS or len(schema) < 2:
        return Relations()
    sample = Sample.of(values, schema, patients)
    found: list[Found] = [*find_identities(sample), *find_one_hot(sample), *find_bands(sample)]
    sets = list[list[Found]]()
    for relation in found:
        touched = [own for own in sets if any(set(one.columns) & set(relation.columns) for one in own)]
        sets = [own for own in sets if own not in touched] + [
            [*(one for own in touched for one in own), relation]
        ]
    return Relations(tuple(_linked(sample, relations) for relations in sets))


def _linked(sample: Sample, relations: list[Found]) -> Linked:
    """Bands are settled first and derived numbers last. In between, fine columns make up for coarse ones."""
    grids = {at: _grid(sample, at) for relation in relations for at in relation.columns}
    cut = {one.derived for one in relations if isinstance(one, Bands)}
    derived = {one.derived for one in relations if isinstance(one, Identity)}

    def turn(at: int) -> tuple[bool, bool, float, str]:
        coarseness = grids[at].step / (grids[at].high - grids[at].low or 1.0)
        return at not in cut, at in derived, -coarseness, sample.schema[at].name

    columns = sorted(grids, key=turn)
    terms = [
        at for at in columns if any(isinstance(one, Identity) and at in one.columns for one in relations)
    ]
    precision = _precision(sample.cells[terms], [grids[at] for at in terms], np.isin(terms, list(derived)))
    return Linked(tuple(columns), tuple(grids[at] for at in columns), tuple(relations), precision)


def _grid(sample: Sample, at: int) -> Grid:
    """A calculated number may pass the range by half its width, but keeps its sign. A grade may not."""
    column, step = sample.schema[at], float(sample.steps[at])
    reach = 0.0 if column.is_category or sample.counts[at] <= FEW_VALUES else (column.high - column.low) / 2
    floor = max(column.low - reach, 0.0 if column.low >= 0 else -np.inf)
    grid = Grid(step, column.low, column.high, floor, column.high + reach, column.steps)
    low, floor = grid.above(np.array([grid.low, grid.floor])).tolist()
    high, ceiling = grid.below(np.array([grid.high, grid.ceiling])).tolist()
    return Grid(step, min(low, high), high, min(floor, high), ceiling, column.steps)


def _precision(cells: Matrix, grids: list[Grid], is_derived: np.ndarray) -> Matrix:
    """From a shrunk covariance. A derived column counts as independent, or it would be singular."""
    low, high = (np.array([getattr(grid, end) for grid in grids])[:, None] for end in ("low", "high"))
    shares = ((cells - low) / np.where(high > low, high - low, 1.0)).clip(0, 1)
    counts = (~np.isnan(shares)).sum(axis=1, keepdims=True)
    centred = np.nan_to_num(shares - np.nansum(shares, axis=1, keepdims=True) / counts) / np.sqrt(counts)
    covariance = centred @ centred.T
    kept = np.where(is_derived | is_derived[:, None], 0.0, 1 - _SHRINKAGE)
    np.fill_diagonal(kept, 1.0)
    return np.linalg.inv(covariance * kept + 1e-9 * np.eye(len(cells)))

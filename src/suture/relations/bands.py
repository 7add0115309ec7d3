"""A category that was cut from a number, such as an age group, or a yes/no from a threshold."""

from collections.abc import Iterator
from itertools import pairwise
from math import lgamma

import numpy as np
import pandas as pd

from suture.base.arrays import Matrix, Vector
from suture.base.states import require, state
from suture.relations.bounds import Bounds
from suture.relations.sample import COUNTED_ROWS, FEW_VALUES, SCREENED_ROWS, Sample, roundest
from suture.tables.matrix.schema import Schema

_SLIPS = 0.02
_AT_ONCE = 64
_HEAP = 0.05
_FEWEST_OTHERS, _FEWEST_SCREENED = 12, 3
_LEAST_PARTED = 0.85


@state("bands")
class Bands:
    """Column ``derived`` holds ``codes[k]`` where the number in ``source`` lies in band k.

    ``edges`` part the bands. Each belongs to the band above it if it ``opens``, and else to that below.
    """

    derived: int
    source: int
    codes: tuple[float, ...]
    edges: tuple[float, ...]
    opens: tuple[bool, ...]

    def __post_init__(self) -> None:
        require(len(self.codes) - 1 == len(self.edges) == len(self.opens), "a band lacks its edge")

    @property
    def columns(self) -> tuple[int, ...]:
        return self.derived, self.source

    @property
    def _starts(self) -> Vector:
        """A hair beside each edge, on the side of the band that it does not belong to."""
        edges = np.array(self.edges)
        return edges + np.where(self.opens, -2e-7, 2e-7) * np.maximum(np.abs(edges), 1e-30)

    def calculate(self, numbers: Vector) -> Vector:
        return np.array(self.codes)[np.searchsorted(self._starts, numbers)]

    def limits(self, codes: Vector, step: float) -> tuple[Vector, Vector]:
        """The lowest and highest number in each code's band; NaN where there is no band, or no limit."""
        edges, opens = np.array(self.edges), np.array(self.opens)
        past = np.maximum(step / 100, 3 * np.abs(self._starts - edges))
        lows, highs = (
            np.r_[np.nan, edges + past * ~opens, np.nan],
            np.r_[edges - past * opens, np.nan, np.nan],
        )
        band = np.select([codes == code for code in self.codes], list(range(len(self.codes))), -1)
        return lows[band], highs[band]

    def narrow(self, bounds: Bounds) -> None:
        bounds.restrict(self.source, *self.limits(bounds.known(self.derived), bounds.grids[self.source].step))
        lowest, highest = self.calculate(bounds.low[self.source]), self.calculate(bounds.high[self.source])
        bounds.fix(self.derived, lowest == highest, lowest)

    def describe(self, schema: Schema) -> str:
        column, source = schema[self.derived], schema[self.source].name
        levels = [column.levels[int(code)] if column.is_category else f"{code:g}" for code in self.codes]
        above = [
            f"{level} {'from' if opens else 'above'} {edge:,.10g}"
            for level, edge, opens in zip(levels[1:], self.edges, self.opens, strict=True)
        ]
        lowest = f"{levels[0]} {'below' if self.opens[0] else 'up to'} {self.edges[0]:,.10g}"
        return f"{column.name} is cut from {source}: {', '.join([lowest, *above])}"


def find_bands(sample: Sample) -> Iterator[Bands]:
    """For each column of few values, the number that parts its levels best, if that determines them."""
    numbers, cut = sample.numbers, np.flatnonzero((sample.counts > 1) & (sample.counts <= FEW_VALUES))
    # A table that is sorted by a category would seem to cut it from the serial numbers.
    is_serial = (sample.steps == 1) & (sample.counts == min(sample.cells.shape[1], COUNTED_ROWS))
    numbers = numbers[(sample.counts[numbers] > 2) & ~is_serial[numbers]]
    if not len(numbers) or not len(cut):
        return
    cells = sample.cells[:, :SCREENED_ROWS]
    for derived, moments in zip(cut.tolist(), _rank_moments(cells[cut], cells[numbers]), strict=True):
        parted = np.where(sample.counts[numbers] > sample.counts[derived], _parted(moments), 0)
        likeliest = [at for at in np.argsort(-parted, kind="stable")[:3] if parted[at] > _LEAST_PARTED]
        found = (_fit(sample, derived, int(numbers[at])) for at in likeliest)
        if bands := next(filter(None, found), None):
            yield bands


def _rank_moments(cut: Matrix, numbers: Matrix) -> Iterator[Matrix]:
    """For each of ``cut``, by level (rows): the count, sum and sum of squares of each number's ranks."""
    ranks = pd.DataFrame(numbers.T).rank(pct=True).to_numpy()
    powers = np.hstack([~np.isnan(ranks), np.nan_to_num(ranks), np.nan_to_num(ranks) ** 2])
    for first in range(0, len(cut), _AT_ONCE):
        levels = [own == np.unique(own[~np.isnan(own)])[:, None] for own in cut[first : first + _AT_ONCE]]
        yield from np.split(np.vstack(levels) @ powers, np.cumsum([len(own) for own in levels])[:-1])


def _parted(moments: Matrix) -> Vector:
    """The share of each number's rank variance between the levels, over what a cut would give."""
    counts, sums, squares = np.split(moments, 3, axis=1)
    rows = np.maximum(counts.sum(axis=0), 1)
    flat = sums.sum(axis=0) ** 2 / rows
    between, whole = (sums**2 / np.maximum(counts, 1)).sum(axis=0) - flat, squares.sum(axis=0) - flat
    parted = between / np.maximum(whole * (1 - ((counts / rows) ** 3).sum(axis=0)), 1e-6)
    return np.where(rows - counts.max(axis=0, initial=0) >= _FEWEST_SCREENED, parted, 0.0)


def _fit(sample: Sample, derived: int, source: int) -> Bands | None:
    rows = sample.distinct_rows(np.array([derived, source]))
    cut, numbers = sample.cells[derived, rows], sample.cells[source, rows]
    codes = [code for code in np.unique(cut).tolist() if sample.is_shareable(rows[cut == code])]
    if len(codes) < 2:
        return None
    codes.sort(key=lambda code: np.median(numbers[cut == code]))
    edges, opens = zip(
        *(_edge(numbers[cut == a], numbers[cut == b]) for a, b in pairwise(codes)), strict=True
    )
    bands = Bands(derived, source, tuple(codes), edges, opens)
    if (np.diff(bands._starts) <= 0).any() or len(np.unique(numbers)) < len(codes) + 2:
        return None
    is_wrong, sizes = bands.calculate(numbers) != cut, np.array([(cut == code).sum() for code in codes])
    # A number that was cut before it was rounded falls either way at an edge.
    is_doubtful = np.isin(numbers, [edge for edge in edges if (numbers == edge).mean() < _HEAP])
    slips, others = (is_wrong & ~is_doubtful).sum(), sizes.sum() - sizes.max()
    evidence = lgamma(sizes.sum() + 1) - sum(map(lgamma, sizes + 1)) - is_wrong.sum() * np.log(len(rows))
    is_exact = slips <= (others >= 20) + _SLIPS * others and not _is_blurred(
        bands, numbers, is_wrong & ~is_doubtful
    )
    return bands if is_exact and others >= _FEWEST_OTHERS and evidence >= sample.evidence_needed(2) else None


def _is_blurred(bands: Bands, numbers: Vector, is_slip: np.ndarray) -> bool:
    """Slips fall anywhere. Errors that gather at the edges show a steep association instead."""
    distances = np.abs(numbers[:, None] - np.array(bands.edges)).min(axis=1)
    near = (distances[is_slip] <= np.quantile(distances, 0.1)).sum()
    return bool(near >= 3 and near > 0.6 * is_slip.sum())


def _edge(below: Vector, above: Vector) -> tuple[float, bool]:
    """The roundest threshold that best parts two bands, and whether it belongs to the upper."""
    values = np.unique(np.r_[below, above])
    errors = np.sort(above).searchsorted(values, "right") - np.sort(below).searchsorted(values, "right")
    last = int(errors[:-1].argmin()) if len(values) > 1 else 0
    low, high = (float(f"{value:.7g}") for value in values[[last, min(last + 1, len(values) - 1)]])
    edge = roundest(low, high)
    return edge, edge > low

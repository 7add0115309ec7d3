"""Fills from the training rows that are most like the row."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require, require_array, state
from suture.engines.kmeans import Centres
from suture.engines.min_max import MinMax, fit_min_max
from suture.engines.neighbours import Donors
from suture.methods.catalogue import Between
from suture.methods.contracts import CLASS_KINDS, Filler, ImputerMethod, Training
from suture.methods.default.mean_mode import fill_by_class, typical_values
from suture.methods.literature.imputers.donors import by_blocks, complete_pool
from suture.methods.samples import sampled_values

Rule = Literal["equal", "inverse-distance", "closest-fit"]
DonorCount = Annotated[int, Between(1, 500_000)]

_DONORS = 10_000
_MOST_COMPLETE_DONORS = 2_000


@state("neighbour-fill")
class NeighbourFill:
    ruler: MinMax
    donors: Donors
    typical: Vector
    count: int
    rule: Rule

    def __post_init__(self) -> None:
        require_array(self.typical, np.float64, len(self.donors.levels))

    def fill(self, values: Matrix) -> Matrix:
        guesses = self.ruler.unscale(by_blocks(self._fill_block, self.ruler.scale(values), self.donors))
        return np.where(np.isnan(guesses), self.typical, guesses)

    def _fill_block(self, rows: Matrix) -> Matrix:
        """A gap without a donor stays a gap."""
        measure = self.donors.absolute_sums if self.rule == "closest-fit" else self.donors.mean_squares
        wanted = np.isnan(rows) & self.donors.known_columns
        near = self.donors.nearest(measure(rows), wanted, self.count)
        if self.rule == "inverse-distance":
            weights = 1 / (np.sqrt(near.distances) + 1e-9)
        else:
            weights = np.isfinite(near.distances).astype(float)
        donor_values = np.where(weights > 0, self.donors.rows[near.donors, near.columns[:, None]], 0.0)
        filled = rows.copy()
        filled[wanted] = _mean_or_vote(donor_values, weights, self.donors.levels[near.columns])
        return filled


def _mean_or_vote(donor_values: Matrix, weights: Matrix, levels: Indices) -> Vector:
    """Each gap's weighted mean or vote. The commoner level wins a tie."""
    total = weights.sum(axis=1)
    with np.errstate(invalid="ignore"):
        fills = (donor_values * weights).sum(axis=1) / total
    voted = np.flatnonzero((levels > 0) & (total > 0))
    if len(voted):
        size = int(levels.max())
        ballots = donor_values[voted].astype(int) + size * np.arange(len(voted))[:, None]
        votes = np.bincount(ballots.ravel(), weights[voted].ravel(), size * len(voted))
        fills[voted] = votes.reshape(-1, size).argmax(axis=1)
    return fills


def _neighbour_fill(
    training: Training, rows: int, count: int, rule: Rule, ruler: MinMax | None = None
) -> NeighbourFill:
    """Fill from the ``count`` nearest of a sample of ``rows``."""
    ruler = ruler or fit_min_max(training.values, training.schema)
    donors = Donors(ruler.scale(sampled_values(training, rows)), ruler.levels)
    return NeighbourFill(ruler, donors, typical_values(training.values, training.schema), count, rule)


@dataclass(frozen=True)
class NearestNeighbours(ImputerMethod):
    """The mean or mode of the k nearest rows that have the value, among at most 10,000.

    Distance is Euclidean over the columns that both rows have, each scaled by its range, and is scaled up
    for the columns that they lack. ``rows`` sets how many donors are drawn from a larger table.
    """

    source = "Purwar 2015, Paramasivam 2009, Poolsawad 2014"
    keeps_rows = True
    rule: ClassVar[Rule] = "equal"

    k: Annotated[int, Between(1, 500)] = 10
    rows: DonorCount = _DONORS

    def fit(self, training: Training) -> NeighbourFill:
        return _neighbour_fill(training, self.rows, self.k, self.rule)


@dataclass(frozen=True)
class WeightedNeighbours(NearestNeighbours):
    """The k nearest rows that have the value, among at most 10,000, weighted by inverse distance."""

    source = "Purwar 2015"
    rule = "inverse-distance"


@dataclass(frozen=True)
class ClosestFit(ImputerMethod):
    """The value of the closest row that has it, among at most 10,000.

    Each column adds its difference as a share of its range, or 1 for unequal categories or a gap. ``rows``
    sets how many donors are drawn from a larger table.
    """

    source = "Julie 2011"
    keeps_rows = True

    rows: DonorCount = _DONORS

    def fit(self, training: Training) -> NeighbourFill:
        return _neighbour_fill(training, self.rows, 1, "closest-fit")


@dataclass(frozen=True)
class ConceptClosestFit(ClosestFit):
    """Closest fit within a training row's own class; a new row gets the closest fit of any class."""

    kinds = CLASS_KINDS
    uses_outcome = True

    def fill_training(self, filler: Filler, training: Training) -> Matrix:
        ruler = fit_min_max(training.values, training.schema)

        def fit(members: Training) -> NeighbourFill:
            """Each class has its share of the donors, but a rare one no fewer than a tenth of them."""
            share = max(len(members) / len(training), 0.1)
            rows = self.rows if len(training) <= self.rows else math.ceil(share * self.rows)
            return _neighbour_fill(members, rows, 1, "closest-fit", ruler)

        return fill_by_class(fit, filler, training)


@state("lambda-cut")
class LambdaCluster:
    ruler: MinMax
    donors: Donors
    typical: Vector
    tolerances: Vector
    cut: float

    def __post_init__(self) -> None:
        require_array(self.typical, np.float64, len(self.donors.levels))
        require(0 <= self.cut <= 1, "the cut is not a share")

    def fill(self, values: Matrix) -> Matrix:
        donors, typical = self.donors, self.ruler.scale(self.typical[None])

        def centres(count: int) -> Centres:
            return Centres(typical.repeat(count, axis=0), donors.levels)

        donor_tallies = centres(len(donors)).tally(donors.rows, np.arange(len(donors)))

        def fill_block(rows: Matrix) -> Matrix:
            members = donors.shares_beyond(rows, self.tolerances) <= 1 - self.cut + 1e-6
            return centres(len(rows)).moved(members.astype(float) @ donor_tallies).points

        return self.ruler.unscale(by_blocks(fill_block, self.ruler.scale(values), donors))


@dataclass(frozen=True)
class LambdaCut(ImputerMethod):
    """The mean or mode of the complete rows, of at most 2,000, that match in a share ``cut`` of the columns.

    Numbers match within half of the donors' standard deviation. A row that matches none gets the column's
    mean or mode.
    """

    source = "Paramasivam 2009"
    keeps_rows = True

    cut: Annotated[float, Between(0, 1)] = 0.6

    def fit(self, training: Training) -> LambdaCluster:
        ruler = fit_min_max(training.values, training.schema)
        pool = ruler.scale(complete_pool(training, _MOST_COMPLETE_DONORS))
        tolerances = np.where(ruler.levels > 0, 0.0, pool.std(axis=0, ddof=min(1, len(pool) - 1)) / 2)
        typical = typical_values(training.values, training.schema)
        return LambdaCluster(ruler, Donors(pool, ruler.levels), typical, tolerances, self.cut)

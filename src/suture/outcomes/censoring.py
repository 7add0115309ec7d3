"""The chance of still being followed, whose inverse makes up for the patients who were lost."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.errors import listed
from suture.base.privacy import FEWEST_PATIENTS
from suture.outcomes.censoring_search import find_pattern
from suture.tables.matrix.schema import Schema

_LEAST_CHANCE, _LEAST_OF_COHORTS_CHANCE = 0.05, 0.125
_LEAST_UNFOLLOWED = 0.01
_MOST_KEPT_COLUMNS, _MOST_NAMED = 12, 6


class Dependence(NamedTuple):
    """Each row's stratum and hazard ratio of being lost, from so many ``columns``.

    The ``values`` and ``schema`` of the first few are kept, to say who is lost.
    """

    strata: Indices
    ratios: Vector
    values: Matrix
    schema: Schema
    columns: int

    @property
    def named(self) -> str:
        more = self.columns - _MOST_NAMED
        return listed(self.schema.names[:_MOST_NAMED]) + f" and {more} more" * (more > 0)

    def take(self, rows: Indices | Mask) -> "Dependence":
        return self._replace(strata=self.strata[rows], ratios=self.ratios[rows], values=self.values[rows])


@dataclass(frozen=True)
class CensoringModel:
    """A stratified Cox model of being lost, which without a ``dependence`` is the reverse Kaplan-Meier curve.

    At a tie, events come first. ``part_of`` has the cohort that these rows were taken from, and their places.
    With ``case_weights`` it is the population's model, since who was sampled may depend on who was lost.
    """

    time: Vector
    lost: Mask
    case_weights: Vector | None = None
    dependence: Dependence | None = None
    part_of: "tuple[CensoringModel, Indices] | None" = None
    _unfollowed: dict[float, Mask] = field(default_factory=dict, init=False, compare=False, repr=False)

    @classmethod
    def fit(
        cls,
        time: Vector,
        lost: Mask,
        horizon: float,
        values: Matrix,
        schema: Schema,
        case_weights: Vector | None = None,
    ) -> "CensoringModel":
        """Look among the predictors for what tells who is lost before the horizon."""
        lost_early = lost & (time < horizon)
        order = 2.0 * np.unique(np.minimum(time, horizon), return_inverse=True)[1] + lost_early
        strata, log_ratios, columns = find_pattern(
            np.where(np.isnan(time), np.nan, order), lost_early, values, schema, case_weights
        )
        if not columns:
            return cls(time, lost, case_weights)
        kept = columns[:_MOST_KEPT_COLUMNS]
        return cls(
            time,
            lost,
            case_weights,
            Dependence(strata, np.exp(log_ratios), values[:, kept], schema.take(kept), len(columns)),
        )

    def take(self, rows: Indices | Mask) -> "CensoringModel":
        """Some rows. They keep their hazard ratios, and get a baseline of their own."""
        own = self.time[rows], self.lost[rows], None if self.case_weights is None else self.case_weights[rows]
        if self.dependence is None:
            return CensoringModel(*own)
        whole, places = self.part_of or (self, np.arange(len(self.time)))
        return CensoringModel(*own, self.dependence.take(rows), (whole, places[rows]))

    def survival(self, until: Vector) -> Vector:
        """Each row's chance of not being lost before its time in ``until``."""
        if self.dependence is None:
            return self.overall(until)
        chances = np.ones(len(until))
        for rows, losses in self._strata:
            chances[rows] = np.exp(-losses.ratios * losses.hazard_before(until[rows]))
        return chances

    def overall(self, times: Vector) -> Vector:
        """The chance at any ``times`` for the rows as a whole, by Kaplan and Meier."""
        return np.exp(-self._pooled.hazard_before(times))

    def weights(self, until: Vector, horizon: float) -> Vector:
        """The inverse of `survival`, and 0 for rows that have no time or are `unfollowed` at the horizon."""
        least = self._least_chance(horizon)
        return (~np.isnan(self.time) & ~self.unfollowed(horizon)) / np.maximum(self.survival(until), least)

    def unfollowed(self, horizon: float) -> Mask:
        """The rows whose predictors leave them next to no chance of being followed to the horizon.

        Nobody can stand in for them. A handful are not singled out: their weights are capped instead.
        """
        if self.part_of:
            return self.part_of[0].unfollowed(horizon)[self.part_of[1]]
        if horizon not in self._unfollowed:
            self._unfollowed[horizon] = self._find_unfollowed(horizon)
        return self._unfollowed[horizon]

    def influence(self, by_weight: Vector, horizon: float) -> Vector:
        """What each row adds to an estimate by its part in the baseline (Robins and Rotnitzky 1992).

        ``by_weight`` is the estimate's derivative by the log of each row's weight.
        """
        added = np.zeros(len(self.time))
        for rows, losses in self._strata:
            added[rows] = losses.influence(by_weight[rows], horizon)
        return added

    def _find_unfollowed(self, horizon: float) -> Mask:
        found, timed = np.zeros(len(self.time), dtype=bool), np.isfinite(self.time).sum()
        if self.dependence is None:
            return found
        chances = self.survival(np.full(len(found), horizon))
        for rows, _ in self._strata:
            found[rows] = chances[rows] < self._least_chance(horizon)
            found[rows] |= ends_early(self.time[rows], chances[rows].mean(), horizon)
        return found & (max(FEWEST_PATIENTS, _LEAST_UNFOLLOWED * timed) <= found.sum() < timed)

    def _least_chance(self, horizon: float) -> float:
        overall = self.overall(np.array([horizon]))[0]
        return float(np.clip(_LEAST_OF_COHORTS_CHANCE * overall, 1e-12, _LEAST_CHANCE))

    @cached_property
    def _pooled(self) -> "_Losses":
        timed = np.flatnonzero(~np.isnan(self.time))
        return self._losses(timed, np.ones(len(timed)))

    @cached_property
    def _strata(self) -> list[tuple[Indices, "_Losses"]]:
        timed = np.flatnonzero(~np.isnan(self.time))
        if self.dependence is None:
            return [(timed, self._pooled)]
        strata, ratios = self.dependence.strata[timed], self.dependence.ratios
        each = (timed[strata == stratum] for stratum in np.unique(strata))
        return [(rows, self._losses(rows, ratios[rows])) for rows in each]

    def _losses(self, rows: Indices, ratios: Vector) -> "_Losses":
        weights = np.ones(len(rows)) if self.case_weights is None else self.case_weights[rows]
        return _Losses(self.time[rows], self.lost[rows], ratios, weights)


def ends_early(time: Vector, chance_followed: float, horizon: float) -> bool:
    """Whether nobody reached the horizon, and more because they were lost than because they had an event."""
    return bool(chance_followed < 0.5 and not (time >= horizon).any())


class _Losses:
    """The risk sets of one stratum, at each of the ``times`` when a row was lost."""

    def __init__(self, time: Vector, lost: Mask, ratios: Vector, weights: Vector) -> None:
        self.lost, self.ratios, self.weights, self.times = lost, ratios, weights, np.unique(time[lost])
        self.outlasted = np.searchsorted(self.times, time)
        self.counts, self.leaving = (
            np.bincount(self.outlasted[lost], terms[lost], len(self.times))
            for terms in (weights, weights * ratios)
        )
        self.staying = self._sum_of_staying(weights * ratios)
        # Kalbfleisch and Prentice's product limit, with the mean ratio of the rows that are lost together.
        steps = np.log1p(self.leaving / np.maximum(self.staying, 1e-100)) * self.counts / self.leaving
        self.hazard = np.append(0, steps.cumsum())

    def hazard_before(self, times: Vector) -> Vector:
        return self.hazard[np.searchsorted(self.times, times)]

    def influence(self, by_weight: Vector, horizon: float) -> Vector:
        """The integral, over each row's censoring martingale, of the mean derivative of those who stay."""
        mean = self._sum_of_staying(by_weight * self.ratios) / np.maximum(self.staying, 1e-100)
        mean[self.times >= horizon] = 0
        expected = np.append(0, (mean * self.counts / (self.staying + self.leaving)).cumsum())
        return self.weights * (
            self.lost * np.append(mean, 0)[self.outlasted]
            - self.ratios * expected[self.outlasted + self.lost]
        )

    def _sum_of_staying(self, terms: Vector) -> Vector:
        return np.bincount(self.outlasted, terms, len(self.times) + 1)[::-1].cumsum()[::-1][1:]

"""Finding what tells who is lost to follow-up: a tree of strata, with a Cox model in each.

The Cox models take steady effects, by forward selection. A stratum is split where its model misfits in some
period, as when sites lose patients at crossing paces or a study closes on one date (model-based recursive
partitioning: Zeileis et al., J Comput Graph Stat 2008;17:492). Every step must pass a strict test, so as a
rule nothing is found where censoring is independent.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, xlogy

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.engines.design_effect import evidence_weights
from suture.engines.hazards.likelihood import PartialLikelihood
from suture.engines.newton import minimise
from suture.outcomes.conditions import Condition, conditions_on
from suture.tables.matrix.schema import Schema

_ALPHA = 0.005
_FEWEST_LOST, _SMALLEST_STRATUM, _DEEPEST = 5, 20, 5
_MOST_ROWS, _FEWEST_SAMPLED, _MOST_CELLS = 10_000, 1_000, 1_000_000
_MOST_CUTS, _MOST_THRESHOLDS, _PERIODS = 15, 1_000, 3
_MOST_SELECTED, _MOST_AT_ONCE, _LOST_A_TERM = 12, 100, 10
_WIDEST_TERM, _WIDEST_LOG_RATIO = 4.0, 30.0


class LossPattern(NamedTuple):
    """Each row's stratum and log hazard ratio, and the columns behind them, in the order found."""

    strata: Indices
    log_ratios: Vector
    columns: list[int]


def find_pattern(
    order: Vector, lost: Mask, values: Matrix, schema: Schema, weights: Vector | None = None
) -> LossPattern:
    """``order`` ranks the rows' exits, with NaN where it is unknown. A long table is searched on a sample."""
    pattern = LossPattern(np.zeros(len(order), dtype=np.int64), np.zeros(len(order)), [])
    sample, most = np.flatnonzero(~np.isnan(order)), _MOST_CELLS // max(len(schema), 1)
    sample = np.random.default_rng(0).permutation(sample)[: np.clip(most, _FEWEST_SAMPLED, _MOST_ROWS)]
    sample = sample[np.argsort(order[sample], kind="stable")]
    if lost[sample].sum() < _FEWEST_LOST or not len(schema):
        return pattern
    cuts = int(np.clip(_MOST_THRESHOLDS // len(schema), 1, _MOST_CUTS))
    weights = np.ones(len(order)) if weights is None else weights
    search = _Search(
        order, lost, weights, values, schema, conditions_on(values[sample], schema, cuts), pattern
    )
    search.grow(sample, np.arange(len(order)), _DEEPEST)
    return pattern._replace(columns=list(dict.fromkeys(pattern.columns)))


class _Cox:
    """Cox regression on rows in order of exit. Its weights are scaled so that deviances can be tested."""

    def __init__(self, order: Vector, lost: Mask, weights: Vector) -> None:
        self.order, self.lost = order, lost
        self.loss, self.target = PartialLikelihood.of(order, lost)
        self.weights = evidence_weights(weights / weights.mean(), self.target, self.loss)
        self.losses = float(self.weights @ lost)
        self.first_at_risk = np.searchsorted(order, order[lost])
        # Next to nothing, but it keeps a term finite that tells exactly who is lost.
        self.ridge = 0.5 + 0.003 * self.losses

    def fit(self, terms: Matrix) -> tuple[Vector, float]:
        """The slopes, and the deviance."""
        objective = partial(self._objective, terms)
        slopes = minimise(objective, np.zeros((terms.shape[1], 1)), most_steps=25, tolerance=1e-3)
        return slopes[:, 0], 2 * objective(slopes)[0]

    def _objective(self, terms: Matrix, slopes: Matrix) -> tuple[float, Callable[[], tuple[Matrix, Matrix]]]:
        scores = terms @ slopes

        def derivatives() -> tuple[Matrix, Matrix]:
            residuals = self.loss.gradient_hessian(scores, self.target, self.weights)[0]
            gradient = terms.T @ residuals + self.ridge * slopes
            information = self._information(terms, self.loss.inverse_link(scores))
            return gradient, np.linalg.solve(information + self.ridge * np.eye(len(slopes)), gradient).astype(
                float
            )

        penalty = self.ridge * float((slopes**2).sum()) / 2
        return self.loss.value(scores, self.target, self.weights) + penalty, derivatives

    def _information(self, terms: Matrix, ratios: Matrix) -> Matrix:
        ratios, lost = ratios * self.weights[:, None], self.weights[self.lost]
        at_risk = ratios[::-1].cumsum(axis=0)[::-1][self.first_at_risk]
        means = (ratios * terms)[::-1].cumsum(axis=0)[::-1][self.first_at_risk] / at_risk
        hazard = np.bincount(self.first_at_risk, lost / at_risk[:, 0], len(terms)).cumsum()
        return terms.T @ (terms * ratios * hazard[:, None]) - (means.T * lost) @ means

    def counts(self, log_ratios: Vector, periods: int = 1) -> tuple[Matrix, Matrix]:
        """Each row's observed and expected losses, in periods with about as many losses each."""
        ends = np.unique(np.quantile(self.order[self.lost], np.arange(1, periods) / periods, method="lower"))
        loss, target = PartialLikelihood.of(self.order, self.lost, ends)
        scores = np.tile(log_ratios[:, None], loss.periods)
        weights = self.weights[:, None]
        return weights * loss.observed(target), weights * loss.expected(scores, target, self.weights)


class _Search:
    """It fills in the ``pattern``. A term is a number, or a condition that marks a level or a gap."""

    def __init__(
        self,
        order: Vector,
        lost: Mask,
        weights: Vector,
        values: Matrix,
        schema: Schema,
        conditions: list[Condition],
        pattern: LossPattern,
    ) -> None:
        self.order, self.lost, self.values, self.pattern = order, lost, values, pattern
        self.conditions, self.weights = conditions, weights
        numbers = sorted({one.position for one in conditions if one.relation == "from"})
        twins = {Condition(at, "level", 0) for at, column in enumerate(schema) if len(column.levels) == 2}
        marks = [one for one in conditions if one.relation != "from" and one not in twins]
        self.terms: list[int | Condition] = [*numbers, *marks]

    def grow(self, sample: Indices, rows: Indices, depth: int) -> None:
        """Model a stratum's ``rows`` from its ``sample``, and then try to split it."""
        if self.lost[sample].sum() < _FEWEST_LOST:
            self.pattern.log_ratios[rows] = 0
            return
        cox = _Cox(self.order[sample], self.lost[sample], self.weights[sample])
        self._fit_ratios(cox, sample, rows)
        if depth and (split := self._best_split(cox, sample)):
            self.pattern.columns.append(split.position)
            holds = split.holds(self.values)
            self.pattern.strata[rows[holds[rows]]] = self.pattern.strata.max() + 1
            for side in (holds, ~holds):
                self.grow(sample[side[sample]], rows[side[rows]], depth - 1)

    def _fit_ratios(self, cox: _Cox, sample: Indices, rows: Indices) -> None:
        """The first term is the parent's log ratio, so that a small stratum need not find its terms again."""
        raw = self._design(sample, self.terms)
        is_known = ~np.isnan(raw)
        known = np.maximum(is_known.sum(axis=0), 1)
        centre = np.nansum(raw, axis=0) / known
        spread = np.sqrt(np.nansum((raw - centre) ** 2, axis=0) / known)
        spread[spread <= 1e-9 * np.abs(centre)] = np.inf
        terms = _standardised(raw, centre, spread)
        added, slopes = _select(cox, terms)
        chosen = [self.terms[at - 1] for at in added]
        design = _standardised(self._design(rows, chosen), centre[[0, *added]], spread[[0, *added]])
        self.pattern.log_ratios[rows] = (design @ slopes).clip(-_WIDEST_LOG_RATIO, _WIDEST_LOG_RATIO)
        strongest = (chosen[at] for at in np.argsort(-np.abs(slopes[1:])))
        self.pattern.columns.extend(one if isinstance(one, int) else one.position for one in strongest)

    def _design(self, rows: Indices, terms: list[int | Condition]) -> Matrix:
        values = self.values[rows]
        columns = (values[:, one] if isinstance(one, int) else one.holds(values) for one in terms)
        return np.column_stack([self.pattern.log_ratios[rows], *columns])

    def _best_split(self, cox: _Cox, sample: Indices) -> Condition | None:
        """By the Poisson deviance of the losses on each side, in each period."""
        values = np.asfortranarray(self.values[sample])
        counts = np.hstack(cox.counts(self.pattern.log_ratios[sample], _PERIODS))
        sides = list(self._sides(values, counts))
        if not sides:
            return None
        inside = np.array([sums for _, sums in sides])
        observed, expected = np.split(np.stack([inside, counts.sum(axis=0) - inside]).clip(0), 2, axis=2)
        deviance = 2 * xlogy(observed, observed / np.maximum(expected, 1e-9)).sum(axis=(0, 2))
        is_shown = chdtrc(observed.shape[2], deviance.max()) < _ALPHA / len(sides)
        return sides[deviance.argmax()][0] if is_shown else None

    def _sides(self, values: Matrix, counts: Matrix) -> Iterator[tuple[Condition, Vector]]:
        for condition in self.conditions:
            holds = condition.holds(values)
            if _SMALLEST_STRATUM <= np.count_nonzero(holds) <= len(values) - _SMALLEST_STRATUM:
                yield condition, holds @ counts


def _standardised(raw: Matrix, centre: Vector, spread: Vector) -> Matrix:
    return np.nan_to_num((raw - centre) / spread).clip(-_WIDEST_TERM, _WIDEST_TERM)


def _select(cox: _Cox, terms: Matrix) -> tuple[list[int], Vector]:
    """The terms to add to the first, and the slopes of all: one by one, and then every other at once."""
    chosen, others = [0], [at for at in np.flatnonzero(terms.any(axis=0)).tolist() if at]
    slopes, deviance = cox.fit(terms[:, chosen])
    while others and len(chosen) <= _MOST_SELECTED:
        best = others[_score_tests(cox, terms[:, chosen], slopes, terms)[others].argmax()]
        new_slopes, new_deviance = cox.fit(terms[:, [*chosen, best]])
        if not chdtrc(1, deviance - new_deviance) < _ALPHA / len(others):
            break
        chosen.append(best)
        others.remove(best)
        slopes, deviance = new_slopes, new_deviance
    if 1 < len(others) <= min(_MOST_AT_ONCE, cox.losses / _LOST_A_TERM):
        new_slopes, new_deviance = cox.fit(terms[:, chosen + others])
        if chdtrc(len(others), deviance - new_deviance) < _ALPHA:
            chosen, slopes = chosen + others, new_slopes
    return chosen[1:], slopes


def _score_tests(cox: _Cox, chosen: Matrix, slopes: Vector, terms: Matrix) -> Vector:
    """Roughly what each term would take off the deviance, beside the ``chosen``."""
    observed, expected = (counts[:, 0] for counts in cox.counts(chosen @ slopes))
    basis = np.column_stack([np.ones(len(terms)), chosen])
    weighted = basis.T * expected
    left = terms - basis @ (np.linalg.pinv(weighted @ basis) @ (weighted @ terms))
    return ((observed - expected) @ left) ** 2 / (expected @ left**2 + cox.ridge)

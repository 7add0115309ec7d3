"""Independent chains that redraw each column from the others. Each ends in one imputation.

A column in an interaction, a curve or a Cox model is drawn by the outcome's likelihood, so that it is
compatible with the analysis (Bartlett and others, Statistical Methods in Medical Research 2015;24:462).
"""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.mice.chained.centres import CentreVariance
from suture.mice.chained.donors import TAIL_CANDIDATES, match, with_tails
from suture.mice.chained.plan import Equation, Inputs, Plan
from suture.mice.chained.regressions import draw_levels, draw_linear
from suture.mice.families import Posterior

SWEEPS = 10
DONORS = 5
CANDIDATES = 20

_CELLS_IN_CACHE = 100_000


@dataclass(frozen=True)
class Draw:
    """One imputation: the values of the problem's gaps, row by row.

    ``trace`` holds the mean and the deviation (last axis) of what each sweep drew for each equation. For a
    category they describe whether a draw is the first level. ``steps`` has the fills at each step of a delta.
    """

    fills: Vector
    trace: np.ndarray
    steps: tuple[Vector, ...] = ()


class Regression(NamedTuple):
    """The features (rows) where the column is ``known`` and at its gaps, and their ``places`` in the plan."""

    learning: Matrix
    at_gaps: Matrix
    known: Vector
    places: Indices
    prior: Matrix


def run_chain(chain: "Chain", sweeps: int) -> Draw:
    plan = chain.plan
    history = [
        chain.sweep(is_first=sweep == 0, is_early=sweep < min(sweeps, SWEEPS) / 2) for sweep in range(sweeps)
    ]
    trace = np.empty((sweeps, len(plan.equations), 2))
    for at, equation in enumerate(plan.equations):
        drawn, column = np.array([sweep[at] for sweep in history]), equation.column
        unit = 1.0 if column.is_category else column.high - column.low or 1.0
        drawn = drawn == 0 if column.is_category else drawn / unit
        trace[:, at] = np.column_stack([drawn.mean(axis=1), drawn.std(axis=1)]) * unit
    steps = tuple(deepcopy(chain, {id(plan): plan}).shifted(delta) for delta in plan.problem.delta_steps)
    return Draw(chain.shifted(plan.problem.delta), trace, steps)


class Chain:
    """One chain, for independent rows."""

    def __init__(self, plan: Plan, rng: np.random.Generator) -> None:
        self.plan, self.rng = plan, rng
        self.cells = {name: values.copy() for name, values in plan.pilot.items()}
        self.features = plan.features.copy()
        self._uses_likelihood = any(equation.without_outcome for equation in plan.equations)
        self._posteriors: list[Posterior] = []
        self._modes: dict[str, Matrix] = {}
        self._centre_variances: dict[str | int, CentreVariance] = {}
        self._scratch = np.empty(self.features.size)

    def sweep(self, *, is_first: bool, is_early: bool) -> list[Vector]:
        """Redraw every column once, and return what was drawn."""
        if self._uses_likelihood and not is_first:
            self._redraw_analysis(self.plan.starting_rows if is_early else slice(None))
        for _, run in groupby(self.plan.equations, lambda one: self.plan.related.set_of(one.column.name)):
            self._redraw(list(run), is_first)
        return [self.cells[equation.column.name][equation.gaps] for equation in self.plan.equations]

    def _redraw(self, equations: list[Equation], is_first: bool) -> None:
        """Redraw one column, or those that relations link, and then restore the relations."""
        related, first = self.plan.related, equations[0].column.name
        for equation in equations * (1 if is_first else related.passes(first)):
            name, propose = equation.column.name, partial(self._draw, equation, is_first)
            drawn = related.accepted(name, self.cells, equation.gaps, equation.units, propose, self.rng)
            self._store(equation, drawn)
        if changed := related.restore(self.cells, first):
            for block in (block for block in self.plan.blocks if block.sources & changed):
                self.features[block.span] = block.compute(self.cells).T

    def shifted(self, delta: Mapping[str, Matrix]) -> Vector:
        """The fills, with the deltas. They come last, since within the sweeps the shifts would accumulate."""
        shifted = [equation for equation in self.plan.equations if equation.column.name in delta]
        for equation in sorted(shifted, key=lambda equation: not equation.column.is_category):
            name = equation.column.name
            if equation.column.is_category:
                is_first = self._uses_likelihood and not self._posteriors
                utilities = self._utilities(equation, is_first) + delta[name][:, equation.gaps]
                self._store(equation, utilities.argmax(axis=0).astype(float))
            else:
                self._store(equation, self.cells[name][equation.gaps] + delta[name][0, equation.gaps])
        self.plan.related.restore(self.cells)
        return np.column_stack([self.cells[n] for n in self.plan.given.schema.names])[self.plan.given.gaps]

    def _redraw_analysis(self, rows: Indices | slice) -> None:
        """Draw the analysis model's coefficients from the table as it now stands."""
        problem, inputs = self.plan.problem, self.plan.outcome_inputs
        assert problem.analysis is not None
        features, responses = (
            self.features[inputs.features],
            problem.analysis.responses_in(self.cells, problem.schema),
        )
        starts = [posterior.mode for posterior in self._posteriors] or [np.zeros(len(features))] * len(
            responses
        )
        self._posteriors = []
        for cause, (response, start) in enumerate(zip(responses, starts, strict=True)):
            prior = self._centres(cause, inputs).within(inputs.prior)
            posterior = problem.analysis.family.early_posterior(
                features, response, prior, start, self.rng, rows
            )
            self._posteriors.append(self._allowing_for_groups(cause, posterior))

    def _allowing_for_groups(self, cause: int, posterior: Posterior) -> Posterior:
        return posterior

    def _centres(self, model: str | int, inputs: Inputs) -> CentreVariance:
        """The variance between centres in the equation of a column, or in the analysis of a cause."""
        return self._centre_variances.setdefault(model, CentreVariance(inputs.centres))

    def _draw(self, equation: Equation, is_first: bool) -> Vector:
        if equation.column.is_category:
            return self._utilities(equation, is_first).argmax(axis=0).astype(float)
        return self._numbers(equation, is_first)

    def _numbers(self, equation: Equation, is_first: bool) -> Vector:
        """Predictive mean matching: the value of a row whose fitted mean is near the gap's drawn mean."""
        if equation.without_outcome and not is_first:
            return self._numbers_by_likelihood(equation, equation.without_outcome)
        inputs = equation.first_sweep if is_first else equation.inputs
        known, fitted, wanted = self._means(equation, inputs, with_gaps=False)
        return known[match(fitted, wanted, DONORS, self.rng)[0]]

    def _means(self, equation: Equation, inputs: Inputs, *, with_gaps: bool) -> tuple[Vector, Vector, Vector]:
        """The known values, their fitted means and the gaps' drawn means, in ranges above the first value."""
        column, centres = equation.column, self._centres(equation.column.name, inputs)
        learning, at_gaps, known, _, prior = self._regression(equation, inputs, with_gaps=with_gaps)
        target = (known - known[0]) / (column.high - column.low or 1.0)
        fitted, drawn, deviation = draw_linear(learning, target, centres.within(prior), self.rng)
        centres.redraw(drawn, deviation, self.rng)
        return known, fitted, drawn @ at_gaps

    def _numbers_by_likelihood(self, equation: Equation, inputs: Inputs) -> Vector:
        """Choose, by the outcome's likelihood, among the current value, those of similar rows and the tails.

        Imputed rows donate too: the observed alone are a biased sample where gaps depend on the outcome.
        So many donors are unlike a row at the edge, and each value is moved by the difference in their means
        (local residual draws: Schenker and Taylor, Computational Statistics and Data Analysis 1996;22:425).
        """
        known, fitted, wanted = self._means(equation, inputs, with_gaps=True)
        unit, support = equation.column.high - equation.column.low or 1.0, self.plan.support(equation)
        has_tails = not support.is_discrete
        picks = CANDIDATES - has_tails * TAIL_CANDIDATES
        donors = match(fitted, wanted, int(2 * np.sqrt(len(known))), self.rng, picks)
        fitted, wanted = known[0] + unit * fitted, known[0] + unit * wanted
        candidates = support.moved(known[donors], wanted - fitted[donors])
        candidates[0], weights = known[-len(wanted) :], np.zeros(candidates.shape)
        if has_tails:
            candidates, weights = with_tails(candidates, wanted, known, fitted, support, self.rng)
        weights -= np.log(self.rng.standard_exponential(weights.shape))  # Gumbel noise, but faster.
        chosen = (weights + self._outcome_weights(equation, candidates)).argmax(axis=0)
        return candidates[chosen, np.arange(len(chosen))]

    def _utilities(self, equation: Equation, is_first: bool) -> Matrix:
        """The log odds of each level (rows) at each gap, with Gumbel noise: the greatest is the draw."""
        name, levels = equation.column.name, len(equation.column.levels)
        log_odds = np.zeros((levels, len(equation.units)))
        if levels > 1:
            inputs = equation.first_sweep if is_first else equation.without_outcome or equation.inputs
            if is_compatible := inputs is equation.without_outcome:
                log_odds += self._outcome_weights(equation, np.arange(float(levels))[:, None] + log_odds)
            modes = self._modes.setdefault(name, np.zeros((levels - 1, len(self.features) + levels)))
            learning, at_gaps, known, places, prior = self._regression(
                equation,
                inputs,
                with_gaps=is_compatible or (self.plan.related.is_group(name) and not is_first),
            )
            centres = self._centres(name, inputs)
            modes[:, places], drawn, log_odds_at = draw_levels(
                equation.column.grades, learning, known, centres.within(prior), modes[:, places], self.rng
            )
            centres.redraw(drawn, 1.0, self.rng)
            log_odds += log_odds_at(at_gaps)
        return log_odds + self.rng.gumbel(size=log_odds.shape)

    def _regression(self, equation: Equation, inputs: Inputs, *, with_gaps: bool) -> Regression:
        """It learns from the observed rows and, after them, perhaps from the imputed."""
        rows = np.concatenate([equation.observed, equation.gaps]) if with_gaps else equation.observed
        known = self.cells[equation.column.name][rows]
        return Regression(*self._gathered(inputs, rows, equation.gaps), known, inputs.features, inputs.prior)

    def _gathered(self, inputs: Inputs, rows: Indices, gaps: Indices) -> tuple[Matrix, Matrix]:
        """The inputs at ``rows``, valid until the next call, and at ``gaps``.

        On a long table, fresh memory for whole copies would cost more than the regression.
        """
        width, step = len(inputs.features), 1 + _CELLS_IN_CACHE // self.features.shape[1]
        learning, at_gaps = (
            self._scratch[: width * len(rows)].reshape(width, -1),
            np.empty((width, len(gaps))),
        )
        for first in range(0, width, step):
            some = self.features[inputs.features[first : first + step]]
            some.take(rows, axis=1, out=learning[first : first + step], mode="clip")
            some.take(gaps, axis=1, out=at_gaps[first : first + step], mode="clip")
        return learning, at_gaps

    def _outcome_weights(self, equation: Equation, candidates: Matrix) -> Matrix:
        """The log likelihood of each gap's outcome (columns) with each candidate (rows) in the gap."""
        now, cells = self.features.take(equation.gaps, axis=1), self._cells_at_gaps(equation, candidates)
        changes = [(block.span, block.compute(cells) - now[block.span].T) for block in equation.dependants]
        coefficients, total = np.zeros(len(self.features)), np.zeros((len(candidates), len(equation.units)))
        for posterior in self._posteriors:
            coefficients[self.plan.outcome_inputs.features] = posterior.draw
            scores = sum((change @ coefficients[span] for span, change in changes), coefficients @ now)
            total += self._log_likelihood(posterior, scores, equation)
        return total

    def _log_likelihood(self, posterior: Posterior, scores: Matrix, equation: Equation) -> Matrix:
        return posterior.log_likelihood(scores, equation.gaps)

    def _cells_at_gaps(self, equation: Equation, drawn: Matrix) -> dict[str, Vector]:
        """What the features that depend on a column need, with ``drawn`` in that column's gaps."""
        cells = {name: self.cells[name][equation.gaps] for b in equation.dependants for name in b.sources}
        return self.plan.passive.updated(cells | {equation.column.name: drawn}, equation.gaps)

    def _store(self, equation: Equation, drawn: Vector) -> Vector:
        name, gaps = equation.column.name, equation.gaps
        if self.plan.problem.passive:
            drawn = self.plan.passive.reconciled(name, self._cells_at_gaps(equation, drawn), gaps, self.rng)
        cells = self._cells_at_gaps(equation, drawn)
        for changed, values in cells.items():
            self.cells[changed][gaps] = values
        for block in equation.dependants:
            self.features[block.span, gaps] = block.compute(cells).T
        return drawn

"""Independent chains that redraw each column from the others. Each ends in one imputation.

A column in an interaction, a curve or a Cox model is drawn by the outcome's likelihood, so that it is
compatible with the analysis (Bartlett and others, Statistical Methods in Medical Research 2015;24:462).
"""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.mice.chained.donors import choose, match, moved
from suture.mice.chained.plan import Equation, Inputs, Plan
from suture.mice.chained.regressions import draw_linear, draw_multinomial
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


def run_chain(plan: Plan, sweeps: int, rng: np.random.Generator) -> Draw:
    chain = _Chain(plan, rng)
    history = [chain.sweep(is_first=sweep == 0) for sweep in range(sweeps)]
    trace = np.empty((sweeps, len(plan.equations), 2))
    for at, equation in enumerate(plan.equations):
        drawn, column = np.array([sweep[at] for sweep in history]), equation.column
        unit = 1.0 if column.is_category else column.high - column.low or 1.0
        drawn = drawn == 0 if column.is_category else drawn / unit
        trace[:, at] = np.column_stack([drawn.mean(axis=1), drawn.std(axis=1)]) * unit
    steps = tuple(deepcopy(chain, {id(plan): plan}).shifted(delta) for delta in plan.problem.delta_steps)
    return Draw(chain.shifted(plan.problem.delta), trace, steps)


class _Chain:
    def __init__(self, plan: Plan, rng: np.random.Generator) -> None:
        self.plan, self.rng = plan, rng
        self.cells = {name: values.copy() for name, values in plan.pilot.items()}
        self.features = plan.features.copy()
        self._uses_likelihood = any(equation.without_outcome for equation in plan.equations)
        self._posteriors: list[Posterior] = []
        self._modes: dict[str, Matrix] = {}
        self._scratch = np.empty(self.features.size)

    def sweep(self, *, is_first: bool) -> list[Vector]:
        """Redraw every column once, and return what was drawn."""
        if self._uses_likelihood and not is_first:
            self._redraw_analysis()
        return [self._store(equation, self._draw(equation, is_first)) for equation in self.plan.equations]

    def shifted(self, delta: Mapping[str, Matrix]) -> Vector:
        """The fills, with the deltas. They come last, since within the sweeps the shifts would accumulate."""
        shifted = [equation for equation in self.plan.equations if equation.column.name in delta]
        for equation in sorted(shifted, key=lambda equation: not equation.column.is_category):
            name = equation.column.name
            if equation.column.is_category:
                is_first = self._uses_likelihood and not self._posteriors
                drawn = choose(self._log_odds(equation, is_first) + delta[name][:, equation.gaps], self.rng)
                self._store(equation, drawn.astype(float))
            else:
                self._store(equation, self.cells[name][equation.gaps] + delta[name][0, equation.gaps])
        return np.column_stack(list(self.cells.values()))[self.plan.problem.gaps]

    def _redraw_analysis(self) -> None:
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
        self._posteriors = [
            problem.analysis.family.posterior(features, response, inputs.prior, start, self.rng)
            for response, start in zip(responses, starts, strict=True)
        ]

    def _draw(self, equation: Equation, is_first: bool) -> Vector:
        if equation.column.is_category:
            return choose(self._log_odds(equation, is_first), self.rng).astype(float)
        if equation.without_outcome and not is_first:
            return self._donors_by_likelihood(equation, equation.without_outcome)
        inputs = equation.first_sweep if is_first else equation.inputs
        return self._donors(equation, inputs, equation.observed, DONORS)[0][0]

    def _donors(
        self, equation: Equation, inputs: Inputs, rows: Indices, donors: int, picks: int = 1
    ) -> tuple[Matrix, Matrix]:
        """Predictive mean matching: values from the ``rows`` whose fitted mean is near a gap's drawn mean.

        Also how far the gap's mean lies above each donor's.
        """
        column, (learning, at_gaps) = equation.column, self._gathered(inputs, rows, equation.gaps)
        offered, unit = self.cells[column.name][rows], column.high - column.low or 1.0
        fitted, drawn, _ = draw_linear(learning, (offered - offered[0]) / unit, inputs.prior, self.rng)
        wanted = drawn @ at_gaps
        chosen = match(fitted, wanted, donors, self.rng, picks)
        return offered[chosen], unit * (wanted - fitted[chosen])

    def _donors_by_likelihood(self, equation: Equation, inputs: Inputs) -> Vector:
        """Choose, by the outcome's likelihood, among the current value and those of similar rows.

        Imputed rows donate too: the observed alone are a biased sample where gaps depend on the outcome.
        So many donors are unlike a row at the edge, and each value is moved by the difference in their means
        (local residual draws: Schenker and Taylor, Computational Statistics and Data Analysis 1996;22:425).
        """
        rows = np.concatenate([equation.observed, equation.gaps])
        donated, shifts = self._donors(equation, inputs, rows, int(2 * np.sqrt(len(rows))), CANDIDATES)
        candidates = moved(donated, shifts, self.cells[equation.column.name][equation.observed])
        candidates[0] = self.cells[equation.column.name][equation.gaps]
        chosen = choose(self._outcome_weights(equation, candidates), self.rng)
        return candidates[chosen, np.arange(len(chosen))]

    def _log_odds(self, equation: Equation, is_first: bool) -> Matrix:
        """A draw of the log odds of each level (rows) at each gap."""
        name, levels = equation.column.name, len(equation.column.levels)
        log_odds = np.zeros((levels, len(equation.gaps)))
        if levels == 1:
            return log_odds
        inputs, rows = equation.first_sweep if is_first else equation.inputs, equation.observed
        if equation.without_outcome and not is_first:
            inputs, rows = equation.without_outcome, np.concatenate([equation.observed, equation.gaps])
            log_odds += self._outcome_weights(equation, np.arange(float(levels))[:, None] + log_odds)
        modes = self._modes.setdefault(name, np.zeros((levels - 1, len(self.features))))
        learning, at_gaps = self._gathered(inputs, rows, equation.gaps)
        modes[:, inputs.features], drawn = draw_multinomial(
            learning, self.cells[name][rows], inputs.prior, modes[:, inputs.features], self.rng
        )
        log_odds[1:] += drawn @ at_gaps
        return log_odds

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
        coefficients, total = np.zeros(len(self.features)), np.zeros(candidates.shape)
        for posterior in self._posteriors:
            coefficients[self.plan.outcome_inputs.features] = posterior.draw
            scores = sum((change @ coefficients[span] for span, change in changes), coefficients @ now)
            total += posterior.log_likelihood(scores, equation.gaps)
        return total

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

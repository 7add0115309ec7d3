"""The likelihood of each row's outcome, which makes draws compatible with interactions and curves.

The method is that of Bartlett and others, Statistical Methods in Medical Research 2015;24:462.
"""

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.mice.chained.plan import Plan
from suture.mice.chained.regressions import cumulative_hazard, draw_linear, draw_multinomial, draw_poisson
from suture.tables.formula.expressions import Cells


class OutcomeModel:
    """One chain's current draw of the analysis model. ``coefficients`` has an entry for every feature."""

    def __init__(self, plan: Plan) -> None:
        assert plan.problem.analysis is not None
        self._analysis, self._schema = plan.problem.analysis, plan.problem.schema
        self._inputs = plan.outcome_inputs
        self._best = np.zeros(len(self._inputs.features))
        self.coefficients = np.zeros(len(plan.features))

    def redraw(self, all_features: Matrix, cells: Cells, rng: np.random.Generator) -> None:
        features, prior = all_features[self._inputs.features], self._inputs.prior
        response = self._analysis.response.evaluate(cells, self._schema)
        if self._analysis.time is not None:
            time = self._analysis.time.evaluate(cells, self._schema)
            for _ in range(2):  # The baseline hazard and the coefficients depend on each other.
                self._hazard = cumulative_hazard(time, response, np.exp(self._best @ features))
                self._best, drawn = draw_poisson(features, response, self._hazard, prior, self._best, rng)
        elif self._analysis.family == "logistic":
            [self._best], [drawn] = draw_multinomial(features, response, prior, self._best[None], rng)
        else:
            response = (response - response.mean()) / (np.ptp(response) or 1.0)
            _, drawn, self._deviation = draw_linear(features, response, prior, rng)
        self._response = response
        self.coefficients[self._inputs.features] = drawn

    def log_likelihood(self, scores: Matrix, rows: Indices) -> Matrix:
        """Of the outcomes of ``rows`` (columns), at each of several linear predictors (rows)."""
        response: Vector = self._response[rows]
        if self._analysis.family == "linear":
            return -0.5 * ((response - scores) / max(self._deviation, 1e-12)) ** 2
        if self._analysis.family == "logistic":
            return response * scores - np.logaddexp(0, scores)
        return response * scores - self._hazard[rows] * np.exp(np.minimum(scores, 300))

"""Cox's proportional hazards model."""

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.engines.hazards.regression import CoxFit
from suture.mice.chained.regressions import draw_poisson
from suture.mice.families.family import Family, Posterior, Response
from suture.mice.pooling.clusters import Clustering, Solution
from suture.mice.pooling.sandwich import design_based, robust_cox


class Cox(Family):
    name, title, effect, ratio = "cox", "Cox", "Hazard ratio", "hazard_ratio"
    has_time, needs_likelihood = True, True

    def fit(
        self, design: Matrix, response: Response, clusters: Clustering | None, start: Vector | None
    ) -> Solution:
        fit = CoxFit.best(design, response.risk_sets(), start)
        if not fit.is_best:
            return Solution(fit.slopes, np.full_like(fit.covariance, np.nan))
        if clusters is None:
            return Solution(fit.slopes, fit.covariance)
        if response.weights is not None:
            return design_based(fit.slopes, fit.covariance, fit.residuals(), design, clusters)
        return robust_cox(fit, clusters)

    def posterior(
        self, features: Matrix, response: Response, prior: Matrix, start: Vector, rng: np.random.Generator
    ) -> Posterior:
        events, mode = response.values, start
        for _ in range(2):  # The baseline hazard and the coefficients depend on each other.
            hazard = response.hazard(np.exp(mode @ features))
            mode, draw = draw_poisson(features, events, hazard, prior, mode, rng)
        return Posterior(
            mode,
            draw,
            lambda scores, rows: events[rows] * scores - hazard[rows] * np.exp(np.minimum(scores, 300)),
        )

    def observations(self, values: Vector) -> float:
        return (values == 1).sum()

"""Linear models, with or without random effects."""

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.mice.chained.regressions import draw_linear
from suture.mice.families.family import Family, Posterior, Response
from suture.mice.pooling.clusters import Clustering, Solution
from suture.mice.pooling.mixed import fit_mixed
from suture.mice.pooling.sandwich import design_based, robust


class Linear(Family):
    name, title, effect = "linear", "Linear", "Coefficient"
    has_events = False

    def fit(
        self, design: Matrix, response: Response, clusters: Clustering | None, start: Vector | None
    ) -> Solution:
        weighted = design if response.weights is None else design * response.weights[:, None]
        bread = np.linalg.inv(weighted.T @ design).astype(float)
        estimates = bread @ (response.values @ weighted)
        residuals = response.values - design @ estimates
        if clusters is None:
            return Solution(estimates, bread * (residuals @ residuals) / (len(design) - len(estimates)))
        scores = weighted * residuals[:, None]
        if response.weights is not None:
            return design_based(estimates, bread, scores, design[:, 1:], clusters)
        return robust(estimates, bread, scores, design, clusters)

    def posterior(
        self, features: Matrix, response: Response, prior: Matrix, start: Vector, rng: np.random.Generator
    ) -> Posterior:
        return self.early_posterior(features, response, prior, start, rng, slice(None))

    def early_posterior(
        self,
        features: Matrix,
        response: Response,
        prior: Matrix,
        start: Vector,
        rng: np.random.Generator,
        complete: Indices | slice,
    ) -> Posterior:
        """An extreme outcome's gap is filled to fit whatever curve there is, so a wrong start would last."""
        scaled = (response.values - response.values.mean()) / (np.ptp(response.values) or 1.0)
        _, draw, deviation = draw_linear(features[:, complete], scaled[complete], prior, rng)
        return Posterior(
            start, draw, lambda scores, rows: -0.5 * ((scaled[rows] - scores) / max(deviation, 1e-12)) ** 2
        )

    def wald_df(self, residual_df: float) -> float:
        return residual_df


class Mixed(Linear):
    name, title = "mixed", "Linear mixed"
    method = "The fit is by REML, with Satterthwaite's degrees of freedom."

    def fit(
        self, design: Matrix, response: Response, clusters: Clustering | None, start: Vector | None
    ) -> Solution:
        assert clusters is not None
        return fit_mixed(design, response.values, clusters, response.slope)

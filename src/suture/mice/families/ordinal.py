"""The proportional odds model of grades: ``logit P(grade >= k) = cut[k] + score``."""

import numpy as np
from scipy.linalg import block_diag
from scipy.special import log_expit

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.cumulative import CumulativeLikelihood, ProportionalOdds, fit_proportional_odds
from suture.mice.chained.regressions import draw_cumulative
from suture.mice.families.family import Family, Posterior, Response
from suture.mice.pooling.clusters import Clustering, Solution
from suture.mice.pooling.sandwich import design_based, robust


class Cumulative(Family):
    """It has a cut below each grade that occurs, but for the lowest."""

    name, title, effect, ratio = "ordinal", "Proportional odds", "Common odds ratio", "odds_ratio"
    has_events, needs_likelihood = False, True
    limiting_rows = "outside the commonest grade"

    def fit(
        self, design: Matrix, response: Response, clusters: Clustering | None, start: Vector | None
    ) -> Solution:
        model = likelihood_of(design[:, 1:], response)
        width, steps = model.features.shape[1], model.classes - 1
        near = None if start is None else ProportionalOdds(start[steps:], start[:steps])
        best = fit_proportional_odds(model.features, model.grades, model.classes, model.weights, start=near)
        terms, cuts_first = np.r_[best.slopes, best.cuts], np.roll(np.arange(width + steps), steps)
        estimates, information = terms[cuts_first], model.derivatives(terms)[1]
        bread = np.linalg.inv(information[np.ix_(cuts_first, cuts_first)]).astype(float)
        if clusters is None:
            return Solution(estimates, bread)
        scores = -model.row_gradients(terms)[:, cuts_first]
        if response.weights is not None:
            return design_based(estimates, bread, scores, model.features, clusters)
        # A row's expected information has a root for each grade that it might have had.
        rows = np.tile(np.arange(len(design)), model.classes)
        grades, chances = np.arange(model.classes).repeat(len(design)), best.predict(model.features).T.ravel()
        possible = CumulativeLikelihood(model.features[rows], grades, model.classes, np.sqrt(chances))
        roots = np.nan_to_num(possible.row_gradients(terms)[:, cuts_first])
        scores = np.pad(scores, [(0, len(rows) - len(design)), (0, 0)])
        return robust(estimates, bread, scores, roots, Clustering(clusters.codes[rows]))

    def posterior(
        self, features: Matrix, response: Response, prior: Matrix, start: Vector, rng: np.random.Generator
    ) -> Posterior:
        """The cuts take the intercept's place. The mode has the slopes, and then the cuts."""
        model, width = likelihood_of(features[1:].T, response), len(features) - 1
        if model.classes == 1:
            return Posterior(start, np.zeros(len(features)), lambda scores, _: np.zeros_like(scores))
        priors = block_diag(prior[1:, 1:], prior[0, 0] * np.eye(model.classes - 1))
        mode, draw = draw_cumulative(model, priors, start if start.any() else None, rng)
        cuts = np.r_[np.inf, np.sort(draw[width:])[::-1], -np.inf]
        own, next_up = cuts[model.grades], cuts[model.grades + 1]
        saturated = 2 * log_expit((own - next_up) / 2)

        def log_likelihood(scores: Matrix, rows: Indices) -> Matrix:
            return log_expit(scores + own[rows]) + log_expit(-scores - next_up[rows]) - saturated[rows]

        return Posterior(mode, np.r_[0, draw[:width]], log_likelihood)

    def limiting_size(self, values: Vector) -> float:
        return len(values) - np.unique(values, return_counts=True)[1].max()


def likelihood_of(features: Matrix, response: Response) -> CumulativeLikelihood:
    """That of the grades that occur."""
    found, grades = np.unique(response.values, return_inverse=True)
    weights = np.ones(len(grades)) if response.weights is None else response.weights
    return CumulativeLikelihood(features, grades, len(found), weights)

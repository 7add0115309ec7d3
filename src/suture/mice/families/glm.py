"""Generalised linear models with their canonical link: of a yes/no outcome, and of counts."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, xlogy

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.settings import Setting
from suture.mice.chained.regressions import draw_multinomial, draw_poisson
from suture.mice.families.family import Family, Posterior, Response
from suture.mice.pooling.clusters import Clustering, NoFit, Solution
from suture.mice.pooling.gee import fit_gee
from suture.mice.pooling.likelihood import RUNAWAY_VARIANCE, fit_by_likelihood
from suture.mice.pooling.sandwich import design_based, robust

_LEAST_DISPERSION = 1e-6


class Canonical(Family):
    @abstractmethod
    def cumulant(self, scores: Vector) -> Vector:
        """The log likelihood of an outcome is its product with the linear predictor, less this."""

    @abstractmethod
    def moments(self, scores: Vector) -> tuple[Vector, Vector]:
        """The mean and the variance of the outcome."""

    def fit(
        self, design: Matrix, response: Response, clusters: Clustering | None, start: Vector | None
    ) -> Solution:
        model = _Likelihood(self, design, response)
        estimates, bread = fit_by_likelihood(model, start)
        if clusters is None:
            return Solution(estimates, bread)
        scores = design * model.residuals(estimates)[:, None]
        if response.weights is not None:
            return design_based(estimates, bread, scores, design[:, 1:], clusters)
        return robust(estimates, bread, scores, model.roots(estimates), clusters)


@dataclass(frozen=True)
class _Likelihood:
    """It has statsmodels' names, for `fit_by_likelihood`."""

    family: Canonical
    exog: Matrix
    response: Response

    def loglike(self, terms: Vector) -> float:
        scores = self._scores(terms)
        return float(self._weighted(self.response.values * scores - self.family.cumulant(scores)).sum())

    def score(self, terms: Vector) -> Vector:
        return self.residuals(terms) @ self.exog

    def hessian(self, terms: Vector) -> Matrix:
        roots = self.roots(terms)
        return -(roots.T @ roots)

    def residuals(self, terms: Vector) -> Vector:
        return self._weighted(self.response.values - self.family.moments(self._scores(terms))[0])

    def roots(self, terms: Vector) -> Matrix:
        """The rows whose Gram matrix is the information."""
        return self.exog * np.sqrt(self._weighted(self.family.moments(self._scores(terms))[1]))[:, None]

    def _scores(self, terms: Vector) -> Vector:
        return self.exog @ terms + self.response.offset

    def _weighted(self, by_row: Vector) -> Vector:
        return by_row if self.response.weights is None else by_row * self.response.weights


class Logistic(Canonical):
    name, title, effect, ratio = "logistic", "Logistic", "Odds ratio", "odds_ratio"

    def cumulant(self, scores: Vector) -> Vector:
        return np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))

    def moments(self, scores: Vector) -> tuple[Vector, Vector]:
        risks = expit(scores)
        return risks, risks * (1 - risks)

    def posterior(
        self, features: Matrix, response: Response, prior: Matrix, start: Vector, rng: np.random.Generator
    ) -> Posterior:
        events = response.values
        [mode], [draw] = draw_multinomial(features, events, prior, start[None], rng)

        def log_likelihood(
            scores: Matrix, rows: Indices
        ) -> Matrix:  # np.logaddexp takes several times as long.
            return -np.log1p(np.exp(np.minimum((1 - 2 * events[rows]) * scores, 700)))

        return Posterior(mode, draw, log_likelihood)

    def limiting_size(self, values: Vector) -> float:
        return min((values == 1).sum(), (values == 0).sum())


class Gee(Logistic):
    name, title, effect = "gee", "Logistic GEE", "Population-averaged odds ratio"
    method = (
        "The fit is by GEE, with an exchangeable correlation and robust errors corrected for few clusters. "
        "Its odds ratios are population-averaged: they lie nearer 1 than a mixed model's, such as glmer's."
    )

    def fit(
        self, design: Matrix, response: Response, clusters: Clustering | None, start: Vector | None
    ) -> Solution:
        assert clusters is not None
        if start is None:
            independent = super().fit(design, response, None, None)
            if not np.abs(independent.covariance).max() < RUNAWAY_VARIANCE:
                return independent
            start = independent.estimates
        return fit_gee(design, response.values, clusters.levels[-1], start)


class Poisson(Canonical):
    """Its robust errors hold however the counts vary about their mean, so its likelihood need not."""

    name, title, effect, ratio = "poisson", "Poisson", "Rate ratio", "rate_ratio"
    has_events, needs_likelihood, is_always_robust = False, True, True
    limiting_rows = "with a count above 0"

    def cumulant(self, scores: Vector) -> Vector:
        return np.exp(scores)

    def moments(self, scores: Vector) -> tuple[Vector, Vector]:
        means = np.exp(scores)
        return means, means

    def fit(
        self, design: Matrix, response: Response, clusters: Clustering | None, start: Vector | None
    ) -> Solution:
        if response.values.min() < 0:
            raise NoFit("Some counts are below 0.", f"Make the {Setting('delta')} smaller.")
        if start is None:
            crude = np.log(response.values.mean() / np.mean(np.exp(response.offset)))
            if not np.isfinite(crude):
                raise NoFit("The offset is too large for a logarithm.", "Write offset(log(years)).")
            start = np.r_[crude, np.zeros(design.shape[1] - 1)]
        return super().fit(design, response, clusters, start)

    def posterior(
        self, features: Matrix, response: Response, prior: Matrix, start: Vector, rng: np.random.Generator
    ) -> Posterior:
        """A negative binomial model. Under Poisson's, a gap would be filled to explain any large count.

        The offset is one of the features.
        """
        counts, mode = response.values, start
        if not start.any():
            mode = np.r_[np.log(counts.mean() or 1.0), start[1:]]
        for _ in range(2):  # The dispersion and the coefficients depend on each other.
            means = np.exp(np.minimum(mode @ features, 100))
            dispersion = _draw_dispersion(counts, means, rng)
            shares = 1 / (1 + dispersion * means)
            mode, draw = draw_poisson(features, counts * shares, shares, prior, mode, rng)
        shape = 1 / dispersion
        saturated = xlogy(counts, counts) - (counts + shape) * np.log1p(dispersion * counts)

        def log_likelihood(scores: Matrix, rows: Indices) -> Matrix:
            spread = np.log1p(dispersion * np.exp(np.minimum(scores, 300)))
            return counts[rows] * scores - (counts[rows] + shape) * spread - saturated[rows]

        return Posterior(mode, draw, log_likelihood)

    def limiting_size(self, values: Vector) -> float:
        return (values > 0).sum()


def _draw_dispersion(counts: Vector, means: Vector, rng: np.random.Generator) -> float:
    """The ``a`` of a variance ``mean + a * mean**2``, by moments in a Bayesian bootstrap."""
    excess, chances = (counts - means) ** 2 - counts, rng.standard_exponential(len(counts))
    dispersion = 1.0
    for _ in range(3):
        weights = chances / (1 + dispersion * means) ** 2
        dispersion = max(float(weights @ excess / (weights @ means**2)), _LEAST_DISPERSION)
    return dispersion

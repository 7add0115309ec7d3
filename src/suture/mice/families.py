"""The families of analysis model, from linear to GEE. All that differs between them is here.

statsmodels is imported only when a model is fitted, since imputing does not need it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.errors import SutureError, unknown_name
from suture.base.settings import Setting
from suture.engines.hazards.regression import CoxFit, RiskSets
from suture.mice.chained.regressions import cumulative_hazard, draw_linear, draw_multinomial, draw_poisson
from suture.mice.pooling.clusters import Clustering, Solution
from suture.mice.pooling.gee import fit_gee
from suture.mice.pooling.likelihood import RUNAWAY_VARIANCE, fit_by_likelihood
from suture.mice.pooling.mixed import fit_mixed
from suture.mice.pooling.sandwich import robust, robust_cox


class Response(NamedTuple):
    """Each row's number, or 1 for the event and otherwise 0, with follow-up from ``start`` to ``time``."""

    values: Vector
    time: Vector | None
    start: Vector | None = None
    strata: Indices | None = None
    slope: tuple[str, Vector] | None = None  # The name and values of a mixed model's random slope.

    def risk_sets(self) -> RiskSets:
        assert self.time is not None
        return RiskSets(self.time, self.values == 1, start=self.start, strata=self.strata)

    def hazard(self, risk: Vector | None = None) -> Vector:
        """The baseline hazard that accumulates over each row's follow-up, given the relative ``risk``s."""
        assert self.time is not None
        if self.start is None and self.strata is None:
            return cumulative_hazard(self.time, self.values, risk)
        return self.risk_sets().baseline(np.ones(len(self.values)) if risk is None else risk)


class Posterior(NamedTuple):
    """The coefficients' ``mode``, and a ``draw`` of them.

    ``log_likelihood(scores, rows)`` scores the outcomes of ``rows`` (columns) at several linear predictors.
    """

    mode: Vector
    draw: Vector
    log_likelihood: Callable[[Matrix, Indices], Matrix]


class Family(ABC):
    """Users give a family by ``name``. ``title`` and ``effect`` head its printed table.

    ``ratio`` names the column of exponentiated coefficients, if it has one. ``method`` says how random
    effects are fitted.
    """

    name: str
    title: str
    effect: str
    ratio: str | None = None
    method = ""
    has_events = True
    has_time = False
    has_intercept = True

    @abstractmethod
    def fit(
        self, design: Matrix, response: Response, clusters: Clustering | None, start: Vector | None
    ) -> Solution:
        """The coefficients and their covariance, which is cluster-robust if there are ``clusters``."""

    @abstractmethod
    def posterior(
        self, features: Matrix, response: Response, prior: Matrix, start: Vector, rng: np.random.Generator
    ) -> Posterior:
        """Draw the model within a chain of imputations. ``features`` has a row for each feature."""

    def early_posterior(
        self,
        features: Matrix,
        response: Response,
        prior: Matrix,
        start: Vector,
        rng: np.random.Generator,
        complete: Indices | slice,
    ) -> Posterior:
        """That of a chain's first sweeps, which may rest on the ``complete`` rows alone."""
        return self.posterior(features, response, prior, start, rng)

    def observations(self, values: Vector) -> float:
        """What the residual degrees of freedom count."""
        return len(values)

    def limiting_size(self, values: Vector) -> float:
        """The count that limits how many coefficients can be estimated (Harrell's limiting sample size)."""
        return self.observations(values)

    def wald_df(self, residual_df: float) -> float:
        """The degrees of freedom of a single fit's intervals. Infinity gives the normal distribution."""
        return np.inf


class Linear(Family):
    name, title, effect = "linear", "Linear", "Coefficient"
    has_events = False

    def fit(
        self, design: Matrix, response: Response, clusters: Clustering | None, start: Vector | None
    ) -> Solution:
        bread = np.linalg.inv(design.T @ design).astype(float)
        estimates = bread @ (response.values @ design)
        residuals = response.values - design @ estimates
        if clusters is not None:
            return robust(estimates, bread, design * residuals[:, None], design, clusters)
        return Solution(estimates, bread * (residuals @ residuals) / (len(design) - len(estimates)))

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


class Logistic(Family):
    name, title, effect, ratio = "logistic", "Logistic", "Odds ratio", "odds_ratio"

    def fit(
        self, design: Matrix, response: Response, clusters: Clustering | None, start: Vector | None
    ) -> Solution:
        from statsmodels.discrete.discrete_model import Logit

        model = Logit(response.values, design, hasconst=True, check_rank=False)
        estimates, covariance = fit_by_likelihood(model, start)
        if clusters is None:
            return Solution(estimates, covariance)
        risks = model.predict(estimates)[:, None]
        roots = design * np.sqrt(risks * (1 - risks))
        return robust(estimates, covariance, model.score_obs(estimates), roots, clusters)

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


class Cox(Family):
    name, title, effect, ratio = "cox", "Cox", "Hazard ratio", "hazard_ratio"
    has_time, has_intercept = True, False

    def fit(
        self, design: Matrix, response: Response, clusters: Clustering | None, start: Vector | None
    ) -> Solution:
        fit = CoxFit.best(design, response.risk_sets(), start)
        if not fit.is_best:
            return Solution(fit.slopes, np.full_like(fit.covariance, np.nan))
        if clusters is None:
            return Solution(fit.slopes, fit.covariance)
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


class Mixed(Linear):
    name, title = "mixed", "Linear mixed"
    method = "The fit is by REML, with Satterthwaite's degrees of freedom."

    def fit(
        self, design: Matrix, response: Response, clusters: Clustering | None, start: Vector | None
    ) -> Solution:
        assert clusters is not None
        return fit_mixed(design, response.values, clusters, response.slope)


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


LINEAR, LOGISTIC, COX = Linear(), Logistic(), Cox()
FAMILIES = {family.name: family for family in (LINEAR, LOGISTIC, COX)}
WITH_RANDOM_EFFECTS: dict[Family, Family] = {LINEAR: Mixed(), LOGISTIC: Gee()}


def family_named(name: str) -> Family:
    if name.lower() in (family.name for family in WITH_RANDOM_EFFECTS.values()):
        raise SutureError(
            f"For a {name} model, add (1 | patient) to the formula, and leave out {Setting('model')}."
        )
    if name.lower() not in FAMILIES:
        raise unknown_name("model", name, FAMILIES)
    return FAMILIES[name.lower()]

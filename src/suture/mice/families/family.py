"""What every family of analysis model answers to."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.hazards.regression import RiskSets
from suture.mice.chained.regressions import cumulative_hazard
from suture.mice.pooling.clusters import Clustering, Solution


class Response(NamedTuple):
    """Each row's number, its grade from 0, or 1 for the event, with follow-up from ``start`` to ``time``."""

    values: Vector
    time: Vector | None
    start: Vector | None = None
    strata: Indices | None = None
    slope: tuple[str, Vector] | None = None  # The name and values of a mixed model's random slope.
    offset: Vector | float = 0.0
    weights: Vector | None = None  # Survey weights.

    def risk_sets(self) -> RiskSets:
        assert self.time is not None
        return RiskSets(self.time, self.values == 1, self.weights, start=self.start, strata=self.strata)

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
    effects are fitted. With ``needs_likelihood``, a linear equation cannot impute even a plain predictor.
    One that ``is_always_robust`` takes each row for a cluster, where there are no others.
    """

    name: str
    title: str
    effect: str
    ratio: str | None = None
    method = ""
    has_events = True
    has_time = False
    needs_likelihood = False
    is_always_robust = False
    limiting_rows = "with the rarer outcome"

    @abstractmethod
    def fit(
        self, design: Matrix, response: Response, clusters: Clustering | None, start: Vector | None
    ) -> Solution:
        """The intercepts and slopes. Their covariance is robust if there are ``clusters``.

        Weights always come with clusters. The ``design`` starts with a column of ones, if the family has any
        intercept.
        """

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

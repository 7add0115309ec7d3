"""What a formula is fitted to: a logistic or a Cox equation, which predicts and can be printed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require, require_array, state
from suture.engines.normal import NormalModel
from suture.methods.curves import CurveModel
from suture.methods.default.equation_text import CAUSES, INTERCEPT, curve_text, ratios_text, score_text
from suture.mice.pooling.hazards import HazardInference
from suture.tables.formula.design import Design
from suture.tables.matrix.schema import Schema

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class FittedEquation(ABC):
    """A score is a constant plus the design matrix times ``slopes``, shrinkage included.

    ``positions`` picks the columns of ``schema`` from the matrix, and ``recoded`` lists those among them that
    are numbers there and levels here. A patient with gaps gets the mean risk over some scenarios for them,
    which ``normal`` makes from the fixed ``quantiles`` and the patient's own known values.
    """

    formula: str
    design: Design
    schema: Schema
    positions: Indices
    recoded: tuple[int, ...]
    slopes: np.ndarray
    imputations: int
    normal: NormalModel
    quantiles: Matrix

    def __post_init__(self) -> None:
        require_array(self.positions, np.int64, len(self.schema))
        require_array(self.quantiles, np.float64, None, len(self.schema))
        require(len(self.normal.coding.starts) == len(self.schema) + 1, "the equation's parts do not match")

    @property
    @abstractmethod
    def shrinkages(self) -> tuple[float, ...]:
        """The factor that each score's slopes were multiplied by."""

    @abstractmethod
    def table(self, event: int = 1) -> pd.DataFrame:
        """The constant and the slopes in the columns' own units, with a column for each score."""

    @abstractmethod
    def text(self, event: int = 1, horizons: Sequence[float] = (), *, brief: bool = False) -> str:
        """How to compute the risk of the class ``event`` in a row without gaps.

        ``[a = b]`` is 1 if true, and else 0. A ``brief`` text leaves out any long table.
        """

    def pieces(self, coefficients: pd.Series) -> list[tuple[str, float]]:
        """A column of `table` as multiples of what needs only a calculator, after the constant."""
        slopes, terms = coefficients.to_numpy()[1:], zip(self.design.terms, self.design.blocks, strict=True)
        found = [(piece, size) for term, block in terms for size, piece in term.by_hand(slopes[block])]
        return [(INTERCEPT, coefficients.iloc[0]), *found]

    @property
    def _terms(self) -> pd.Index:
        return pd.Index([INTERCEPT, *self.design.names], name="term")

    def _averaged(self, values: Matrix, of_design: Callable[[Matrix], np.ndarray]) -> np.ndarray:
        """Some function of each row's design matrix or, for a row with gaps, its mean over the scenarios."""
        own = own_columns(values, self.positions, self.recoded, self.schema)
        incomplete = np.isnan(own).any(axis=1)
        complete = of_design(self.design.matrix(own[~incomplete], self.schema))
        found = np.empty((len(own), *complete.shape[1:]))
        found[~incomplete] = complete
        cells = len(self.slopes) + len(self.schema) + found[:1].size
        step = max(1, _CELLS_AT_ONCE // (len(self.quantiles) * cells))
        for rows in np.split(np.flatnonzero(incomplete), range(step, incomplete.sum(), step)):
            if len(rows):
                each = of_design(self.design.matrix(self._scenarios(own[rows]), self.schema))
                found[rows] = each.reshape(len(rows), -1, *each.shape[1:]).mean(axis=1)
        return found

    def _scenarios(self, own: Matrix) -> Matrix:
        """A complete row for each patient and scenario. Numbers vary jointly; a category, by itself."""
        coding, is_category = self.normal.coding, self.schema.is_category
        given = self.normal.distribution.given(coding.expand(own))
        features = np.repeat(given.filled[:, None], len(self.quantiles), axis=1)
        patterns, pattern_of = np.unique(np.isnan(own), axis=0, return_inverse=True)
        for number, lacking in enumerate(patterns & ~is_category):
            rows, wanted = np.flatnonzero(pattern_of == number), coding.starts[:-1][lacking]
            gaps, covariance = given.gaps(rows[0])
            at = np.searchsorted(gaps, wanted)
            noise = ndtri(self.quantiles[:, lacking]) @ np.linalg.cholesky(covariance[np.ix_(at, at)]).T
            features[np.ix_(rows, np.arange(len(noise)), wanted)] += noise
        unscaled = coding.unscale(features)
        guesses = unscaled[..., coding.starts[:-1]]
        for column in np.flatnonzero(is_category).tolist():
            guesses[..., column] = _levels(unscaled[:, 0, coding.block(column)], self.quantiles[:, column])
        return self.schema.complete(
            own.repeat(len(self.quantiles), axis=0), guesses.reshape(-1, own.shape[1])
        )


@state("equation")
class LogisticEquation(FittedEquation):
    """The score is the log odds of class 1."""

    intercept: float
    shrinkage: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require_array(self.slopes, np.float64, len(self.design.names))

    @property
    def shrinkages(self) -> tuple[float, ...]:
        return (self.shrinkage,)

    def predict(self, values: Matrix) -> Matrix:
        risks = self._averaged(values, lambda design: expit(self.intercept + design @ self.slopes))
        return np.column_stack([1 - risks, risks])

    def coefficients(self, event: int = 1) -> pd.Series:
        """The log odds ratios for the class ``event``, in the columns' own units."""
        values = np.append(self.intercept, self.slopes) * (1 if event else -1) + 0.0
        return pd.Series(values, self._terms, name="coefficient")

    def table(self, event: int = 1) -> pd.DataFrame:
        return self.coefficients(event).to_frame()

    def text(self, event: int = 1, horizons: Sequence[float] = (), *, brief: bool = False) -> str:
        return "risk = 1 / (1 + exp(-score))\n" + score_text("score", self.pieces(self.coefficients(event)))


@state("cox-equation")
class CoxEquation(FittedEquation, CurveModel):
    """A score for each cause: the log of its hazard over the baseline's. ``slopes`` is terms by causes.

    The ``intercepts`` make the mean score 0 in the training rows. ``inference`` has an item a cause, or none.
    """

    intercepts: Vector
    factors: tuple[float, ...]
    inference: tuple[HazardInference, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        require_array(self.slopes, np.float64, len(self.design.names), self.baseline.causes)
        require_array(self.intercepts, np.float64, self.baseline.causes)

    @property
    def shrinkages(self) -> tuple[float, ...]:
        return self.factors

    def scores(self, values: Matrix) -> np.ndarray:
        return self._averaged(values, lambda design: self.intercepts + design @ self.slopes)[..., None]

    def incidences(self, values: Matrix, times: Vector) -> np.ndarray:
        def of_design(design: Matrix) -> np.ndarray:
            log_ratios = (self.intercepts + design @ self.slopes) * self.calibration_slopes
            return self.baseline.incidences(log_ratios[..., None], times)

        return self._averaged(values, of_design)

    def table(self, event: int = 1) -> pd.DataFrame:
        values = np.vstack([self.intercepts, self.slopes]) * self.calibration_slopes + 0.0
        return pd.DataFrame(values, self._terms, CAUSES[self.baseline.causes])

    def risk_text(self, horizons: Sequence[float], *, brief: bool) -> str:
        scores = [self.pieces(coefficients) for _, coefficients in self.table().items()]
        return curve_text(self.baseline, horizons or (self.horizon,), scores, brief=brief)

    def text(self, event: int = 1, horizons: Sequence[float] = (), *, brief: bool = False) -> str:
        """The equation, and then the hazard ratios and the test of proportional hazards."""
        ratios = (
            [ratios_text(self.design, self.table(), self.inference, self.imputations)]
            if self.inference
            else []
        )
        return "\n\n".join([self.risk_text(horizons, brief=brief), *ratios])


def own_columns(values: Matrix, positions: Indices, recoded: tuple[int, ...], schema: Schema) -> Matrix:
    """The formula's columns. In one that is recoded, a number that training never saw becomes a gap."""
    own = values[:, positions]
    for column in recoded:
        matches = own[:, column, None] == np.array(schema[column].levels)
        own[:, column] = np.where(matches.any(axis=1), matches.argmax(axis=1), np.nan)
    return own


def _levels(shares: Matrix, quantiles: Vector) -> Matrix:
    """For each patient's expected shares of the levels, the code at each quantile."""
    shares = np.clip(np.hstack([1 - shares, shares]) if shares.shape[1] == 1 else shares, 1e-9, 1)
    edges = shares.cumsum(axis=1) / shares.sum(axis=1, keepdims=True)
    return (edges[:, None, :] < quantiles[:, None]).sum(axis=2)

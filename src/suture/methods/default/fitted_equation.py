"""What a formula is fitted to: a linear, logistic, ordinal or Cox equation. It predicts, and prints."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from suture.base.arrays import Indices, Level, Matrix, Vector
from suture.base.labels import NO_LABELS, Labels
from suture.base.states import require, require_array, state
from suture.engines.cumulative import ProportionalOdds
from suture.engines.normal import NormalModel
from suture.methods.curves import CurveModel
from suture.methods.default import equation_text as words
from suture.methods.default.additive import Additive, coefficient_table
from suture.methods.default.effects import Effects
from suture.methods.default.links import Cumulative, Hazards, Identity, Link, Logit
from suture.tables.formula.design import Design
from suture.tables.formula.parsing import parse_formula
from suture.tables.matrix.schema import Schema

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class FittedEquation(ABC):
    """A score is a constant plus the design matrix times ``slopes``, shrinkage included.

    ``positions`` picks the columns of ``schema`` from the matrix, and ``recoded`` lists those among them that
    are numbers there and levels here. A patient with gaps gets the mean prediction over some scenarios,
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
    effects: Effects | None = field(default=None, kw_only=True)

    family: ClassVar[str]
    effect: ClassVar[str]

    def __post_init__(self) -> None:
        require_array(self.positions, np.int64, len(self.schema))
        require_array(self.quantiles, np.float64, None, len(self.schema))
        require(len(self.normal.coding.starts) == len(self.schema) + 1, "the equation's parts do not match")

    @property
    @abstractmethod
    def shrinkages(self) -> tuple[float, ...]:
        """The factor that each score's slopes were multiplied by."""

    @abstractmethod
    def _scores(self, event: int, horizons: Sequence[float]) -> tuple[Matrix, Vector, Link]:
        """The slopes, as terms by scores, with the scores' constants and their link."""

    def additive(self, event: int = 1, horizons: Sequence[float] = ()) -> Additive:
        return Additive.of_design(self.schema, self.design, *self._scores(event, horizons))

    def table(self, event: int = 1) -> pd.DataFrame:
        """The intercepts and the slopes in the columns' own units, with a column for each score."""
        slopes = zip(self.design.names, self._scores(event, ())[0], strict=True)
        return coefficient_table(self.additive(event), slopes)

    def coefficients(self, event: int = 1) -> pd.Series:
        """The first column of `table`: for two classes, the log odds ratios of the class ``event``."""
        return self.table(event).iloc[:, 0]

    def text(
        self,
        event: int = 1,
        horizons: Sequence[float] = (),
        *,
        brief: bool = False,
        labels: Labels = NO_LABELS,
    ) -> str:
        """How to compute the prediction for a row without gaps, and then any ratios and tests.

        A ``brief`` text leaves out any long table.
        """
        return "\n\n".join(
            [self.additive(event, horizons).text(brief=brief), *self.ratios_text(event, labels)]
        )

    def ratios(self, event: int = 1) -> dict[str, pd.DataFrame]:
        """For each score, by title: the unshrunk ratios or differences with intervals, and the equation's."""
        return self._ratios(event, self.effects.labels if self.effects else (), 1.0)

    def shown_ratios(self, event: int = 1, labels: Labels = NO_LABELS) -> dict[str, pd.DataFrame]:
        """The `ratios` for readers: under the ``labels``, and for a step of each number, not for one unit."""
        if self.effects is None:
            return {}
        steps = {term: self.effects.steps.get(term, ()) for term in self.effects.labels}
        sizes = np.array([math.prod(step.size for step in own) for own in steps.values()])
        tables = self._ratios(event, [words.stepped(*pair, labels) for pair in steps.items()], sizes[:, None])
        # Quartiles that lie one step apart would only repeat that step's row.
        changes, is_stepped = (
            self.effects.contrasts * sizes[:, None],
            np.array([*map(bool, steps.values())], bool),
        )
        repeats = [np.isclose(one, changes[is_stepped], atol=0).all(axis=1).any() for one in changes]
        return {title: table[is_stepped | ~np.array(repeats, bool)] for title, table in tables.items()}

    def _ratios(self, event: int, terms: Sequence[str], sizes: Matrix | float) -> dict[str, pd.DataFrame]:
        if self.effects is None:
            return {}
        slopes, _, link = self._scores(event, ())
        tables, index = {}, pd.Index(terms, name="term")
        for cause, estimates, used in zip(
            link.scores, self.effects.estimates, (self.effects.contrasts @ slopes).T, strict=True
        ):
            cells = self._as_effects(sizes * np.column_stack([self._towards(event, estimates), used]))
            columns = [words.column_name(self.effect), "low", "high", "in_equation"]
            tables[words.ratios_title(self.effect, cause)] = pd.DataFrame(cells, index, columns)
        return tables

    def curves(self, event: int = 1, cause: int = 0) -> pd.DataFrame:
        """The unshrunk ratio or difference along each spline, against the column's median."""
        rows = [
            (curve.column, curve.where, curve.reference, value, *interval)
            for curve in (self.effects.curves if self.effects else ())
            for value, interval in zip(
                curve.values, self._as_effects(self._towards(event, curve.estimates[cause])), strict=True
            )
        ]
        return pd.DataFrame(
            rows, columns=["column", "where", "reference", "value", "estimate", "low", "high"]
        )

    def proportionality(self) -> list[pd.DataFrame]:
        """The test of proportional odds, or each cause's of proportional hazards."""
        tests = self.effects.proportionality if self.effects else ()
        return [words.proportionality_table(self.design, found) for found in tests]

    def describe_ratios(self) -> str:
        return words.describe_ratios(self.effect, self.effects, self.imputations) if self.effects else ""

    def ratios_text(self, event: int = 1, labels: Labels = NO_LABELS) -> list[str]:
        """The paragraphs that follow the equation."""
        ratios = self.shown_ratios(event, labels)
        return (
            [words.ratios_text(self.effect, ratios, self.proportionality(), labels), self.describe_ratios()]
            if ratios
            else []
        )

    def _towards(self, event: int, estimates: Matrix) -> Matrix:
        return estimates

    def _as_effects(self, changes: Matrix) -> Matrix:
        return changes if self.effect == words.DIFFERENCE else np.exp(changes.clip(-700, 700))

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


@dataclass(frozen=True)
class OneScore(FittedEquation):
    shrinkage: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require_array(self.slopes, np.float64, len(self.design.names))

    @property
    def shrinkages(self) -> tuple[float, ...]:
        return (self.shrinkage,)


@state("linear-equation")
class LinearEquation(OneScore):
    """The score is the expected outcome."""

    intercept: float
    family, effect = "linear", words.DIFFERENCE

    def predict(self, values: Matrix) -> Matrix:
        return self._averaged(values, lambda design: self.intercept + design @ self.slopes)[:, None]

    def _scores(self, event: int, horizons: Sequence[float]) -> tuple[Matrix, Vector, Link]:
        outcome = parse_formula(self.formula).outcome.label
        return self.slopes[:, None], np.array([self.intercept]), Identity(outcome)


@state("equation")
class LogisticEquation(OneScore):
    """The score is the log odds of class 1."""

    intercept: float
    family, effect = "logistic", Logit.ratio

    def predict(self, values: Matrix) -> Matrix:
        risks = self._averaged(values, lambda design: expit(self.intercept + design @ self.slopes))
        return np.column_stack([1 - risks, risks])

    def _scores(self, event: int, horizons: Sequence[float]) -> tuple[Matrix, Vector, Link]:
        sign = 1 if event else -1
        return sign * self.slopes[:, None], np.array([sign * self.intercept]), Logit(event)

    def _towards(self, event: int, estimates: Matrix) -> Matrix:
        return estimates if event else -estimates[:, [0, 2, 1]]


@state("ordinal-equation")
class OrdinalEquation(OneScore):
    """The score plus one of the ``cuts`` is the log odds of reaching each of the higher ``grades``."""

    grades: tuple[Level, ...]
    cuts: Vector
    family, effect = "proportional odds", Cumulative.ratio

    def __post_init__(self) -> None:
        super().__post_init__()
        require(len(ProportionalOdds(self.slopes, self.cuts).cuts) == len(self.grades) - 1, "it lacks a cut")

    def predict(self, values: Matrix) -> Matrix:
        return self._averaged(values, ProportionalOdds(self.slopes, self.cuts).predict)

    def _scores(self, event: int, horizons: Sequence[float]) -> tuple[Matrix, Vector, Link]:
        return self.slopes[:, None], np.zeros(1), Cumulative(self.grades, self.cuts)


@state("cox-equation")
class CoxEquation(FittedEquation, CurveModel):
    """A score for each cause: the log of its hazard over the baseline's. ``slopes`` is terms by causes.

    The ``intercepts`` make the mean score 0 in the training rows.
    """

    intercepts: Vector
    factors: tuple[float, ...]
    family, effect = "Cox", Hazards.ratio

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

    def _scores(self, event: int, horizons: Sequence[float]) -> tuple[Matrix, Vector, Link]:
        link = Hazards(self.baseline, horizons or (self.horizon,))
        return self.slopes * self.calibration_slopes, self.intercepts * self.calibration_slopes, link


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

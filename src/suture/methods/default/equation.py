"""A prespecified logistic equation: multiply imputed, shrunk, and fit to print."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.errors import SutureError, unknown_name
from suture.base.settings import Setting
from suture.base.states import require, require_array, state
from suture.engines.normal import NormalModel, fit_normal_model
from suture.engines.shrinkage import fit_shrunk
from suture.methods.contracts import ClassifierMethod, Training
from suture.mice.chained.problem import Analysis, Problem
from suture.mice.chained.running import draw_imputations
from suture.tables.formula.design import Design, learn_design
from suture.tables.formula.expressions import Expression
from suture.tables.formula.parsing import parse_formula
from suture.tables.matrix.encoding import MOST_MODELLED_LEVELS, plain
from suture.tables.matrix.schema import Column, Schema

_SCENARIOS = 64
_CELLS_AT_ONCE = 2_000_000
_OUTCOME = "`outcome`"  # No formula can name a column that has backticks in its name.


@state("equation")
class FittedEquation:
    """The log odds of class 1 are ``intercept`` plus the design matrix times ``slopes``, shrinkage included.

    ``positions`` picks the columns of ``schema`` from the matrix, and ``recoded`` lists those among them that
    are numbers there and levels here. A patient with gaps gets the mean risk over some scenarios for them,
    which ``normal`` makes from the fixed ``quantiles`` and the patient's own known values.
    """

    formula: str
    design: Design
    schema: Schema
    positions: Indices
    recoded: tuple[int, ...]
    intercept: float
    slopes: Vector
    shrinkage: float
    imputations: int
    normal: NormalModel
    quantiles: Matrix

    def __post_init__(self) -> None:
        require_array(self.positions, np.int64, len(self.schema))
        require_array(self.slopes, np.float64, len(self.design.names))
        require_array(self.quantiles, np.float64, None, len(self.schema))
        require(len(self.normal.coding.starts) == len(self.schema) + 1, "the equation's parts do not match")

    def predict(self, values: Matrix) -> Matrix:
        own = _own_columns(values, self.positions, self.recoded, self.schema)
        risks, incomplete = np.empty(len(own)), np.isnan(own).any(axis=1)
        risks[~incomplete] = self._risks(own[~incomplete])
        step = max(1, _CELLS_AT_ONCE // (len(self.quantiles) * (len(self.slopes) + len(self.schema))))
        for rows in np.split(np.flatnonzero(incomplete), range(step, incomplete.sum(), step)):
            if len(rows):
                risks[rows] = self._risks(self._scenarios(own[rows])).reshape(len(rows), -1).mean(axis=1)
        return np.column_stack([1 - risks, risks])

    def coefficients(self, event: int = 1) -> pd.Series:
        """The log odds ratios for the class ``event``, in the columns' own units."""
        values = np.append(self.intercept, self.slopes) * (1 if event else -1) + 0.0
        return pd.Series(values, pd.Index(["Intercept", *self.design.names], name="term"), name="coefficient")

    def text(self, event: int = 1) -> str:
        """The risk of the class ``event`` in a row without gaps. ``[a = b]`` is 1 if true, and else 0."""
        intercept, *slopes = self.coefficients(event)
        lines = ["risk = 1 / (1 + exp(-score))", f"score = {intercept:.10g}"]
        for term, block in zip(self.design.terms, self.design.blocks, strict=True):
            pieces = [(size, piece) for size, piece in term.by_hand(np.array(slopes[block])) if size]
            lines += [f"    {'-' if size < 0 else '+'} {abs(size):.10g} * {piece}" for size, piece in pieces]
        return "\n".join(lines)

    def _risks(self, own: Matrix) -> Vector:
        return expit(self.intercept + self.design.matrix(own, self.schema) @ self.slopes)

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


@state("equation-settings")
class Equation(ClassifierMethod):
    """A logistic model from a formula, fitted to multiple imputations and, unless told otherwise, shrunk.

    Parameters
    ----------
    formula : str
        Such as ``"died ~ age + log(nt_probnp)"``. Only its right side is fitted: the outcome is the
        classifier's ``y``.
    shrink : bool, default=True
        Multiply the slopes by van Houwelingen and le Cessie's shrinkage factor, and refit the intercept.
    draws : int, default=20
        The number of imputations, from 2 to 1,000.

    Attributes
    ----------
    outcome : str
        The formula's left side.
    predictors : list of str
        The columns that its right side uses.

    Examples
    --------
    >>> from suture import Classifier, simulate_clinic
    >>> table = simulate_clinic(300).table
    >>> method = Equation("died ~ age + log(nt_probnp)", draws=5)
    >>> model = Classifier(estimator=method, random_state=0).fit(table[method.predictors], table["died"])
    >>> list(model.model_.chain.predictor.coefficients().index)
    ['Intercept', 'age', 'log(nt_probnp)']
    """

    formula: str
    shrink: bool = True
    draws: int = 20

    takes_gaps = takes_weights = calibrated = True

    def __post_init__(self) -> None:
        parsed = parse_formula(self.formula)
        if parsed.time is not None or parsed.outcome.expression.name is None:
            raise SutureError(
                f"The outcome of '{self.formula}' must be one column. "
                f"For follow-up, use {Setting('time')} and {Setting('horizon')}."
            )
        if self.draws not in range(2, 1001):
            raise SutureError(f"The draws must be a whole number from 2 to 1,000, not {self.draws!r}.")

    @property
    def outcome(self) -> str:
        return parse_formula(self.formula).outcome.label

    @property
    def predictors(self) -> list[str]:
        return parse_formula(self.formula).predictors

    def fit(self, training: Training) -> FittedEquation:
        if training.classes != 2:
            raise SutureError(
                f"An equation needs two classes, not {training.classes}. Name the event ({Setting('event')})."
            )
        positions, recoded, schema = self._columns(training)
        values = _own_columns(training.values, positions, recoded, schema)
        for empty in np.flatnonzero(np.isnan(values).all(axis=0)).tolist():
            values[:, empty] = schema[empty].high  # A constant, which gets no slope.
        design = learn_design(parse_formula(self.formula), values, schema)
        tables = self._imputed(values, schema, design, training)
        matrices = [design.matrix(table, schema) for table in tables]
        coefficients, shrinkage = fit_shrunk(matrices, training.labels, training.weights, shrink=self.shrink)
        rng = training.rng(1)
        # A Latin hypercube: each column's scenarios are spread evenly over its distribution.
        ranks = rng.permuted(np.tile(np.arange(_SCENARIOS), (len(schema), 1)), axis=1).T
        return FittedEquation(
            formula=self.formula,
            design=design,
            schema=schema,
            positions=positions,
            recoded=recoded,
            intercept=float(coefficients[0]),
            slopes=coefficients[1:],
            shrinkage=shrinkage,
            imputations=len(tables) if len(tables) > 1 else 0,
            normal=fit_normal_model(np.vstack(tables), schema, rng),
            quantiles=(ranks + 0.5) / _SCENARIOS,
        )

    def _columns(self, training: Training) -> tuple[Indices, tuple[int, ...], Schema]:
        names, columns, recoded = training.schema.names, [], []
        for at, name in enumerate(self.predictors):
            if name not in names:
                raise unknown_name("column of numbers or levels", name, names)
            column = training.schema[names.index(name)]
            if name in parse_formula(self.formula).categorical and not column.is_category:
                column = _as_category(column, training.values[:, names.index(name)])
                recoded.append(at)
            columns.append(column)
        positions = np.array([names.index(name) for name in self.predictors], dtype=np.int64)
        return positions, tuple(recoded), Schema(tuple(columns))

    def _imputed(self, values: Matrix, schema: Schema, design: Design, training: Training) -> list[Matrix]:
        if not np.isnan(values).any():
            return [values]
        problem = Problem(
            np.column_stack([values, training.labels]),
            Schema((*schema, Column(_OUTCOME, "whole", 0.0, 1.0))),
            Analysis("logistic", design, Expression.of_column(_OUTCOME)),
        )
        return [table[:, :-1] for table in draw_imputations(problem, self.draws, training.seed)]


def _as_category(column: Column, values: Vector) -> Column:
    found, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(found) > MOST_MODELLED_LEVELS:
        raise SutureError(
            f"C({column.name}) has {len(found):,} levels, and the limit is {MOST_MODELLED_LEVELS}."
        )
    levels = tuple(map(plain, found[np.argsort(-counts, kind="stable")])) or (plain(column.low),)
    return replace(column, kind="category", low=0.0, high=len(levels) - 1.0, levels=levels)


def _own_columns(values: Matrix, positions: Indices, recoded: tuple[int, ...], schema: Schema) -> Matrix:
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

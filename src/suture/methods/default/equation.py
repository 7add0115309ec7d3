"""A prespecified equation: multiply imputed, shrunk, and fit to print."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logsumexp

from suture.base.arrays import Indices, Level, Matrix, Vector
from suture.base.errors import SutureError, unknown_name
from suture.base.settings import Setting
from suture.base.states import state
from suture.engines.hazards.baseline import Baseline
from suture.engines.normal import fit_normal_model
from suture.engines.shrinkage import (
    fit_shrunk_cox,
    fit_shrunk_linear,
    fit_shrunk_logistic,
    fit_shrunk_ordinal,
)
from suture.engines.whitening import Whitened
from suture.methods.contracts import EVERY_KIND, ClassifierMethod, Predictor, Training
from suture.methods.default.fitted_equation import (
    CoxEquation,
    FittedEquation,
    LinearEquation,
    LogisticEquation,
    OrdinalEquation,
    own_columns,
)
from suture.methods.default.inference import family_for, infer, often_repeat
from suture.mice.analysis import compared_event, is_among
from suture.mice.chained.nesting import Groups
from suture.mice.chained.problem import Analysis, Problem
from suture.mice.chained.running import draw_imputations
from suture.mice.layout import Layout
from suture.mice.weighting import weighted_problem
from suture.outcomes.follow_up import COMPETING, EVENT
from suture.tables.formula.design import Design, learn_design
from suture.tables.formula.expressions import Expression
from suture.tables.formula.parsing import parse_formula
from suture.tables.matrix.encoding import MOST_MODELLED_LEVELS, plain
from suture.tables.matrix.schema import Column, Schema

__all__ = ["Equation", "FittedEquation"]

_SCENARIOS = 64
_OUTCOME, _TIME = "`outcome`", "`time`"  # No formula can name a column that has backticks in its name.


@state("equation-settings")
class Equation(ClassifierMethod):
    """A linear, logistic, ordinal or Cox model from a formula, multiply imputed and, by default, shrunk.

    Parameters
    ----------
    formula : str
        Such as ``"died ~ age + log(nt_probnp)"`` or ``"Surv(years, died) ~ age"``. Only its right side is
        fitted: the outcome is the estimator's ``y``. A number gets a linear model, ordered grades get
        proportional odds, and follow-up gets Cox's model.
    shrink : bool, default=True
        Multiply the slopes by van Houwelingen and le Cessie's shrinkage factor, and refit the intercepts or
        the baseline hazard.
    draws : int, default=20
        The number of imputations, from 2 to 1,000.
    ratios : bool, default=True
        Also estimate the unshrunk ratios or differences with their intervals, and test proportional hazards
        or odds.

    Attributes
    ----------
    outcome : str
        The column on the formula's left side.
    time : str or None
        The column of follow-up times, if the left side is ``Surv()``.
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
    ratios: bool = True

    kinds = EVERY_KIND
    takes_gaps = takes_weights = takes_follow_up = calibrated = True

    def __post_init__(self) -> None:
        parsed = parse_formula(self.formula)
        if parsed.start or parsed.strata or parsed.offset or parsed.random.groups:
            raise SutureError(
                "A prediction equation cannot have random effects, strata(), offset() or Surv(start, stop, "
                f"event). Take them out of '{self.formula}', or estimate its effects with `suture pool`."
            )
        if (parsed.outcome.expression.name is None and not self.event) or (parsed.time and self.time is None):
            raise SutureError(
                f"The outcome of '{self.formula}' must be one column, or Surv(time, status) of two, as in "
                f"Surv(years, status == 'died'). Name several levels with {Setting('event')}."
            )
        if self.draws not in range(2, 1001):
            raise SutureError(f"The draws must be a whole number from 2 to 1,000, not {self.draws!r}.")

    @property
    def outcome(self) -> str:
        return parse_formula(self.formula).outcome.expression.columns[0]

    @property
    def time(self) -> str | None:
        time = parse_formula(self.formula).time
        return time.expression.name if time else None

    @property
    def event(self) -> tuple[Level, ...]:
        """The level in ``Surv(time, status == level)``, or none."""
        return compared_event(parse_formula(self.formula))

    @property
    def predictors(self) -> list[str]:
        return parse_formula(self.formula).predictors

    def fit(self, training: Training) -> Any:
        fits = {
            "linear": self._linear,
            "logistic": self._logistic,
            "ordinal": self._ordinal,
            "cox": self._cox,
        }
        whitened, shared = self._prepared(training)
        return fits[family_for(training).name](whitened, training, shared)

    def fit_and_hold_out(self, training: Training) -> tuple[Predictor, Matrix]:
        """A linear model's folds share its imputations. Test rows are predicted from their known values."""
        if training.numbers is None:
            return super().fit_and_hold_out(training)
        whitened, shared = self._prepared(training)

        def held_out(train: Indices, test: Indices) -> Matrix:
            part = replace(whitened, tables=[table[train] for table in whitened.tables])
            return self._linear(part, training.take(train), shared).predict(training.values[test])

        unseen = [held_out(*split) for split in training.tuning_splits()]
        return self._linear(whitened, training, shared), np.vstack(unseen)

    def _prepared(self, training: Training) -> tuple[Whitened, dict[str, Any]]:
        """The imputed design matrices, and the fields that every kind of equation has."""
        if self.time and training.follow_up is None:
            raise SutureError(
                f"'{self.formula}' needs follow-up. Give y as suture.Outcome.of(status, time=...)."
            )
        if training.classes != 2 and training.numbers is None and not training.is_ordered:
            raise SutureError(
                f"An equation needs two classes or grades in order, not {training.classes} classes. "
                f"Name the event ({Setting('event')}), or give the order ({Setting('ordered')})."
            )
        positions, recoded, schema = self._columns(training)
        values = own_columns(training.values, positions, recoded, schema)
        for empty in np.flatnonzero(np.isnan(values).all(axis=0)).tolist():
            values[:, empty] = schema[empty].high  # A constant, which gets no slope.
        design = learn_design(parse_formula(self.formula), values, schema)
        tables = self._imputed(values, schema, design, training)
        whitened = Whitened.of([design.matrix(table, schema) for table in tables])
        rng = training.rng(1)
        # A Latin hypercube: each column's scenarios are spread evenly over its distribution.
        ranks = rng.permuted(np.tile(np.arange(_SCENARIOS), (len(schema), 1)), axis=1).T
        return whitened, {
            "formula": self.formula,
            "design": design,
            "schema": schema,
            "positions": positions,
            "recoded": recoded,
            "imputations": len(tables) if len(tables) > 1 else 0,
            "normal": fit_normal_model(np.vstack(tables), schema, rng),
            "quantiles": (ranks + 0.5) / _SCENARIOS,
            "effects": infer(design, schema, values, whitened, training) if self.ratios else None,
        }

    def _linear(self, whitened: Whitened, training: Training, shared: dict[str, Any]) -> LinearEquation:
        fitted, shrinkage = fit_shrunk_linear(
            whitened.tables, training.target, training.weights, shrink=self.shrink
        )
        coefficients = whitened.back @ fitted
        return LinearEquation(
            **shared, intercept=float(coefficients[0]), slopes=coefficients[1:], shrinkage=shrinkage
        )

    def _ordinal(self, whitened: Whitened, training: Training, shared: dict[str, Any]) -> OrdinalEquation:
        fitted, shrinkage = fit_shrunk_ordinal(
            whitened.tables, training.labels, training.classes, training.weights, shrink=self.shrink
        )
        coefficients = whitened.back[:, 1:] @ fitted.slopes
        return OrdinalEquation(
            **shared,
            grades=training.class_names or tuple(range(training.classes)),
            cuts=fitted.cuts + coefficients[0],
            slopes=coefficients[1:],
            shrinkage=shrinkage,
        )

    def _logistic(self, whitened: Whitened, training: Training, shared: dict[str, Any]) -> LogisticEquation:
        fitted, shrinkage = fit_shrunk_logistic(
            whitened.tables, training.labels, training.weights, shrink=self.shrink
        )
        coefficients = whitened.back @ fitted
        return LogisticEquation(
            **shared, intercept=float(coefficients[0]), slopes=coefficients[1:], shrinkage=shrinkage
        )

    def _cox(self, whitened: Whitened, training: Training, shared: dict[str, Any]) -> CoxEquation:
        follow_up, weights = training.follow_up, training.weights
        assert follow_up is not None and training.outcome is not None
        causes = [follow_up.events_to_model(own + 1) for own in range(follow_up.causes)]
        each, factors = zip(
            *(
                fit_shrunk_cox(whitened.tables, follow_up.time, rows, weights, shrink=self.shrink)
                for rows in causes
            ),
            strict=True,
        )
        slopes, horizons = np.column_stack(each), training.outcome.kind.horizons
        # A row with gaps counts in the baseline with its mean hazard over the imputations.
        scores = logsumexp([table @ slopes for table in whitened.tables], axis=0, b=1 / len(whitened.tables))
        coefficients = whitened.back[:, 1:] @ slopes
        return CoxEquation(
            **shared,
            baseline=Baseline.fit(
                follow_up.time, follow_up.cause, scores[..., None], weights, exact_at=horizons
            ),
            horizon=follow_up.horizon,
            intercepts=coefficients[0],
            slopes=coefficients[1:],
            factors=factors,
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
        follow_up, outcome = training.follow_up, Expression.of_column(_OUTCOME)
        if follow_up is None:
            outcomes, analysis = (
                {_OUTCOME: training.target.astype(float)},
                Analysis(family_for(training).name, design, outcome),
            )
        else:
            outcomes = {_OUTCOME: follow_up.cause * 1.0, _TIME: follow_up.time}
            competing = is_among(outcome, [COMPETING]) if follow_up.competing else None
            analysis = Analysis(
                "cox", design, is_among(outcome, [EVENT]), Expression.of_column(_TIME), competing
            )
        columns = [
            Column(name, "number", float(cells.min(initial=0)), float(cells.max()))
            for name, cells in outcomes.items()
        ]
        problem = Problem(
            np.column_stack([values, *outcomes.values()]), Schema((*schema, *columns)), analysis
        )
        if training.is_weighted:
            problem = weighted_problem(problem, training.weights)
        if training.patients is not None and often_repeat(training.patients):
            problem = Layout(Groups(training.patients)).nest(problem)
        return [table[:, : len(schema)] for table in draw_imputations(problem, self.draws, training.seed)]


def _as_category(column: Column, values: Vector) -> Column:
    found, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(found) > MOST_MODELLED_LEVELS:
        raise SutureError(
            f"C({column.name}) has {len(found):,} levels, and the limit is {MOST_MODELLED_LEVELS}."
        )
    levels = tuple(map(plain, found[np.argsort(-counts, kind="stable")])) or (plain(column.low),)
    return replace(column, kind="category", low=0.0, high=len(levels) - 1.0, levels=levels)

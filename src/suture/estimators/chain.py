"""One method a stage, fitted in order on training rows: impute, select, clean, classify."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.base.states import state
from suture.engines.losses import log_odds, probabilities
from suture.engines.spread import Spread
from suture.engines.stacking import Stacker
from suture.methods.contracts import (
    ClassifierMethod,
    CleanerMethod,
    Filler,
    ImputerMethod,
    Method,
    Predictor,
    Selection,
    SelectorMethod,
    Training,
    completed,
)
from suture.methods.curves import CurveModel
from suture.methods.default.normal import NormalFill
from suture.methods.samples import resampled
from suture.outcomes.continuous import LEVEL
from suture.relations.keeping import Relations
from suture.tables.matrix.schema import Schema

_LEAST_RISK = 1e-6
SCORE_FLOOR = 1e-4  # Keeps the log odds of a hard yes or no finite.


@state("filling")
class Filling:
    """An imputer's state as a step that returns valid, complete rows."""

    schema: Schema
    filler: Filler

    @property
    def relations(self) -> Relations:
        """The exact relations between columns that the fills keep."""
        return getattr(self.filler, "relations", Relations())

    def transform(self, values: Matrix) -> Matrix:
        filled, incomplete = values.copy(), np.isnan(values).any(axis=1)
        if incomplete.any():
            rows = values[incomplete]
            filled[incomplete] = completed(self.schema, self.filler, rows, self.filler.fill(rows))
        return filled

    def column(self, values: Matrix, column: int) -> Vector:
        """One column's fills. A filler with a model for each column skips the other columns."""
        if not len(values):
            return np.empty(0)
        fill_columns = getattr(self.filler, "fill_columns", None)
        guesses = fill_columns(values, [column]) if fill_columns else self.filler.fill(values)
        return completed(self.schema, self.filler, values, guesses)[:, column]


@state("chain")
class FittedChain:
    """A model of a number has a ``spread``, which gives its intervals."""

    steps: tuple[Selection, ...]
    predictor: Predictor
    calibration: Stacker | None = None
    spread: Spread | None = None

    def prepared(self, values: Matrix) -> Matrix:
        for step in self.steps:
            values = step.transform(values)
        return values

    def predict(self, values: Matrix) -> Matrix:
        """Each row's risks, or its expected number and the ends of its interval."""
        return self.expected(values) if self.spread is None else self.with_interval(values, LEVEL)

    def expected(self, values: Matrix) -> Matrix:
        """`predict` without any interval."""
        raw = self.predictor.predict(self.prepared(values))
        if self.spread is None:
            return final_risks(raw, self.calibration)
        return raw if self.calibration is None else self.calibration.combine([raw])

    def with_interval(self, values: Matrix, level: float) -> Matrix:
        assert self.spread is not None
        expected, shares = self.expected(values), np.array([1 - level, 1 + level]) / 2
        return np.hstack([expected, self.spread.quantiles(expected[:, 0], values, shares)])

    @property
    def curves(self) -> CurveModel | None:
        """The predictor, if it models the whole curve."""
        return self.predictor if isinstance(self.predictor, CurveModel) else None

    def incidences(self, values: Matrix, times: Vector) -> np.ndarray:
        """Rows by causes by times."""
        assert self.curves is not None
        return self.curves.incidences(self.prepared(values), times)


Selectors = SelectorMethod | tuple[SelectorMethod, ...]  # A tuple is applied in order.
Prepared = tuple[tuple[Selection, ...], Training]
Memo = dict[tuple[Method, ...], Prepared]


@dataclass(frozen=True)
class Chain:
    classifier: ClassifierMethod
    imputer: ImputerMethod | None = None
    selector: Selectors | None = None
    cleaner: CleanerMethod | None = None

    @property
    def preparation(self) -> tuple[Method, ...]:
        """The stages before the classifier, in order. Those that look at gaps come before the imputer, and
        the normal model fills for a stage that needs fills where no imputer is named."""
        selectors = self.selector if isinstance(self.selector, tuple) else (self.selector,)
        middle = [method for method in (*selectors, self.cleaner) if method is not None]
        early = [method for method in middle if method.takes_gaps]
        late = [method for method in middle if not method.takes_gaps]
        imputer = self.imputer or (NormalFill() if late or not self.classifier.takes_gaps else None)
        return (*early, *([imputer] if imputer else []), *late)

    @property
    def needs_calibration(self) -> bool:
        """True if the classifier is uncalibrated, or an earlier stage saw the outcome or dropped rows."""
        is_biased = self.cleaner is not None or any(method.uses_outcome for method in self.preparation)
        return is_biased or not self.classifier.calibrated

    @property
    def needs_classes(self) -> bool:
        """Whether some stage would learn from classes alone, and so need censoring weights."""
        return not self.classifier.takes_follow_up or any(method.uses_outcome for method in self.preparation)

    def gives_curves(self, training: Training) -> bool:
        return self.classifier.takes_follow_up and training.follow_up is not None

    @property
    def keeps_rows(self) -> bool:
        return any(method.keeps_rows for method in (*self.preparation, self.classifier))

    def prepare(self, training: Training, memo: Memo | None = None) -> Prepared:
        """The fitted steps before the classifier, and the rows that they leave for it.

        Chains that share a ``memo``, for the same training rows, fit their common first stages once.
        """
        return _prepare(self.preparation, training, {} if memo is None else memo)

    def fit(self, training: Training, memo: Memo | None = None) -> FittedChain:
        steps, prepared = self.prepare(training, memo)
        prepared = prepared if self.classifier.takes_follow_up else prepared.classified()
        prepared = prepared if self.classifier.takes_weights else resampled(prepared)
        return FittedChain(steps, self.classifier.fit(prepared))


def final_risks(risks: Matrix, calibration: Stacker | None) -> Matrix:
    """A predictor's risks after any calibration. They are floored, so that none is exactly 0."""
    if calibration is not None:
        risks = probabilities(calibration.combine([as_scores(risks)]))
    risks = np.maximum(risks, _LEAST_RISK)
    return risks / risks.sum(axis=1, keepdims=True)


def two_classes(risks: np.ndarray) -> np.ndarray:
    """Points of a curve as `final_risks` of the event and its absence, along a last axis."""
    both = np.maximum(np.stack([1 - risks, risks], axis=-1), _LEAST_RISK)
    return both / both.sum(axis=-1, keepdims=True)


def as_scores(risks: Matrix) -> Matrix:
    return log_odds(risks, SCORE_FLOOR)


def _prepare(stages: tuple[Method, ...], training: Training, memo: Memo) -> Prepared:
    if not stages:
        return (), training
    if stages not in memo:
        steps, rows = _prepare(stages[:-1], training, memo)
        step, rows = _apply(stages[-1], rows)
        memo[stages] = (*steps, *step), rows
    return memo[stages]


def _apply(method: Any, training: Training) -> Prepared:
    """A stage that uses the outcome learns from the classified rows. The others pass through as new."""
    seen = training.class_weights > 0 if method.uses_outcome else np.ones(len(training), dtype=bool)
    shown = training.classified() if method.uses_outcome else training
    if isinstance(method, CleanerMethod):
        kept = ~seen
        kept[seen] = method.keep(shown)
        return (), training.take(kept)
    fitted = method.fit(shown)
    if isinstance(method, ImputerMethod):
        filling, completed = Filling(training.schema, fitted), method.completed(fitted, shown)
        if shown is not training:
            values = np.empty_like(training.values)
            values[seen], values[~seen] = completed.values, filling.transform(training.values[~seen])
            completed = replace(training, values=values)
        return (filling,), completed
    return (fitted,), replace(training, values=fitted.transform(training.values), schema=fitted.schema)

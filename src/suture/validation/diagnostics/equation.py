"""An equation that a reader can compute by hand: the formula's, or penalised logistic or Cox regression's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Matrix
from suture.engines.linear import Linear
from suture.engines.stacking import Stacker
from suture.estimators.chain import Filling
from suture.estimators.loading import learner_for
from suture.estimators.model import PredictionModel
from suture.methods.curves import CurveModel
from suture.methods.default.cox import CoxModel
from suture.methods.default.equation_text import CAUSES, INTERCEPT
from suture.methods.default.fitted_equation import FittedEquation
from suture.methods.default.logistic import LogisticModel
from suture.tables.matrix.encoding import encode
from suture.tables.matrix.schema import Column
from suture.validation.diagnostics.cohort import is_nameable, level_patients
from suture.validation.fit_result import FitResult


@dataclass(frozen=True)
class ShownEquation:
    """``coefficients`` has a row a term, and a column for the event or each class or cause, in own units.

    ``is_saved`` says that it is the saved model's, and ``calibration`` what that model then does to it.
    A Cox model comes with its ``curves``.
    """

    coefficients: pd.DataFrame
    is_saved: bool
    formula: FittedEquation | None = None
    calibration: Stacker | None = None
    curves: CurveModel | None = None


def find_equation(result: FitResult) -> ShownEquation:
    """The saved model's equation if it has one in the table's own columns, and else the baseline's."""
    state, splits = result.model.model_, result.evaluation.trial
    predictor = state.chain.predictor
    if isinstance(predictor, FittedEquation):
        table = predictor.table(state.event or 0)
        return ShownEquation(table, True, predictor, state.chain.calibration, state.chain.curves)
    is_saved = isinstance(predictor, LogisticModel | CoxModel) and all(
        isinstance(s, Filling) for s in state.chain.steps
    )
    if not is_saved:
        baseline = learner_for(state.kind, state.kind.baseline.method).set_params(random_state=result.seed)
        state = baseline.fit(result.predictors, splits.outcome, splits.groups).model_
    table = _in_original_units(
        state, encode(result.predictors, state.inputs.schema, warn=False), splits.patients
    )
    return ShownEquation(table, is_saved, None, state.chain.calibration, state.chain.curves)


def _in_original_units(state: PredictionModel, values: Matrix, groups: Indices) -> pd.DataFrame:
    """The coefficients, with the commonest level as reference. ``[a = b]`` is 1 if true, and else 0."""
    model, schema = state.chain.predictor, state.inputs.schema
    if isinstance(model, CoxModel):
        linear = Linear(model.slopes * model.calibration_slopes, np.zeros(model.baseline.causes))
        sign, columns = 1, CAUSES[model.baseline.causes]
    else:
        assert isinstance(model, LogisticModel)
        linear = model.linear
        sign, columns = (
            (1, [*map(str, state.classes)]) if state.event is None else (2 * state.event - 1, CAUSES[1])
        )
    coding = model.coding
    slopes = linear.slopes / (coding.scale * coding.spread)[:, None]
    intercepts = linear.intercepts - (coding.pivot + coding.centre * coding.spread) @ slopes
    terms = []
    for at, column in enumerate(schema):
        block = coding.block(at)
        if not column.is_category:
            terms.append((column.name, slopes[block][0]))
            continue
        effects = (np.arange(len(column.levels))[:, None] == coding.level[block]) @ slopes[block]
        intercepts = intercepts + effects[0]
        for code, level in _level_names(column, level_patients(values[:, at], column, groups)).items():
            terms.append((f"[{column.name} = {level}]", effects[code] - effects[0]))
    names, rows = zip((INTERCEPT, intercepts), *terms, strict=True)
    return pd.DataFrame(sign * np.array(rows) + 0.0, pd.Index(names, name="term"), columns)


def _level_names(column: Column, patients: Indices) -> dict[int, str]:
    """The name of each level but the reference. Rare levels go unnamed, as one could identify a patient."""
    last = len(column.levels) - 1
    names = {
        code: str(column.levels[code]) if is_nameable(column, patients, code) else f"rare level {code}"
        for code in range(1, last + 1)
    }
    return names | ({last: "any rarer level"} if column.pooled and last else {})

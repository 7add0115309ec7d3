"""An equation that a reader can compute by hand: the formula's, or logistic regression's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Matrix
from suture.engines.stacking import Stacker
from suture.estimators.chain import Filling
from suture.estimators.classifier import Classifier, ClassifierModel
from suture.methods.default.equation import FittedEquation
from suture.methods.default.logistic import LogisticModel
from suture.tables.matrix.encoding import encode
from suture.tables.matrix.schema import Column
from suture.validation.diagnostics.cohort import is_nameable, level_patients
from suture.validation.fit_result import FitResult

INTERCEPT = "Intercept"


@dataclass(frozen=True)
class ShownEquation:
    """``coefficients`` has a row a term, and a column for the event or for each class, in original units.

    ``is_saved`` says that it is the saved model's, and ``calibration`` what that model then does to it.
    """

    coefficients: pd.DataFrame
    is_saved: bool
    formula: FittedEquation | None = None
    calibration: Stacker | None = None


def find_equation(result: FitResult) -> ShownEquation:
    """The saved model's equation if it has one in the table's own columns, and else the baseline's."""
    state, splits = result.model.model_, result.evaluation.trial
    predictor = state.chain.predictor
    if isinstance(predictor, FittedEquation):
        table = predictor.coefficients(state.event or 0).to_frame()
        return ShownEquation(table, True, predictor, state.chain.calibration)
    is_saved = isinstance(predictor, LogisticModel) and all(isinstance(s, Filling) for s in state.chain.steps)
    if not is_saved:
        baseline = Classifier(estimator="logistic", random_state=result.seed)
        state = baseline.fit(
            result.predictors,
            splits.outcome.with_horizons(state.kind.horizons[-1]) if state.kind.horizons else splits.outcome,
            splits.groups,
        ).model_
    values = encode(result.predictors, state.inputs.schema, warn=False)
    return ShownEquation(
        _in_original_units(state, values, splits.patients), is_saved, None, state.chain.calibration
    )


def _in_original_units(state: ClassifierModel, values: Matrix, groups: Indices) -> pd.DataFrame:
    """The coefficients, with the commonest level as reference. ``[a = b]`` is 1 if true, and else 0."""
    model, schema = state.chain.predictor, state.inputs.schema
    assert isinstance(model, LogisticModel)
    coding = model.coding
    slopes = model.linear.slopes / (coding.scale * coding.spread)[:, None]
    intercepts = model.linear.intercepts - (coding.pivot + coding.centre * coding.spread) @ slopes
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
    sign, columns = (1, state.classes) if state.event is None else (2 * state.event - 1, ["coefficient"])
    return pd.DataFrame(sign * np.array(rows) + 0.0, pd.Index(names, name="term"), list(map(str, columns)))


def _level_names(column: Column, patients: Indices) -> dict[int, str]:
    """The name of each level but the reference. Rare levels go unnamed, as one could identify a patient."""
    last = len(column.levels) - 1
    names = {
        code: str(column.levels[code]) if is_nameable(column, patients, code) else f"rare level {code}"
        for code in range(1, last + 1)
    }
    return names | ({last: "any rarer level"} if column.pooled and last else {})

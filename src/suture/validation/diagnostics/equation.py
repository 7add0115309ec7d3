"""An equation that a reader can compute by hand: the saved model's, or that of the regression beside it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.base.labels import NO_LABELS, Labels
from suture.estimators.additive import FinishedLink, additive_form
from suture.estimators.loading import learner_for
from suture.estimators.model import PredictionModel
from suture.methods.default.additive import Additive
from suture.methods.default.fitted_equation import FittedEquation
from suture.methods.default.links import Cumulative
from suture.tables.formula.steps import Step
from suture.tables.matrix.encoding import encode
from suture.tables.matrix.schema import Column, Schema
from suture.validation.diagnostics.cohort import is_nameable, level_patients
from suture.validation.diagnostics.grades import shown_steps
from suture.validation.fit_result import FitResult


@dataclass(frozen=True)
class ShownEquation:
    """``coefficients`` has a row a term, and a column for the event or each class or cause, in own units.

    ``is_saved`` says that it is the saved model's, and ``formula`` is that model if a formula gave it.
    Any other has the ``steps`` of its numbers, by name.
    """

    form: Additive
    coefficients: pd.DataFrame
    is_saved: bool
    formula: FittedEquation | None = None
    labels: Labels = NO_LABELS
    steps: dict[str, Step] = field(default_factory=dict)


def find_equation(result: FitResult) -> ShownEquation:
    """The saved model's equation if it has one in the table's own columns, and else the baseline's."""
    state, splits = result.model.model_, result.evaluation.trial
    predictor, form = state.chain.predictor, additive_form(state)
    if form is not None and isinstance(predictor, FittedEquation):
        return ShownEquation(form, predictor.table(state.event or 0), True, predictor, result.card.labels)
    if not (is_saved := form is not None):
        baseline = learner_for(state.kind, state.kind.baseline.method).set_params(random_state=result.seed)
        state = baseline.fit(result.predictors, splits.outcome, splits.groups).model_
    form = additive_form(state, _without_rare_names(state, result))
    assert form is not None
    form = form if is_saved else _without_rare_steps(form, result)
    numbers = Schema(tuple(column for column in form.items if not column.is_category))
    cells = zip(numbers.names, encode(result.predictors, numbers, warn=False).T, strict=True)
    steps = {name: Step.of_values(own[~np.isnan(own)], name) for name, own in cells}
    return ShownEquation(form, form.table(), is_saved, None, result.card.labels, steps)


def _without_rare_steps(form: Additive, result: FitResult) -> Additive:
    """The intercept of a step into a rare grade would tell how many patients have that grade."""
    if not isinstance(form.link, FinishedLink) or not isinstance(scale := form.link.own, Cumulative):
        return form
    kept = np.array([*shown_steps(result.evaluation.scored)] or [len(scale.grades) // 2])
    return replace(form, link=Cumulative(tuple(scale.grades[at] for at in (0, *kept)), scale.cuts[kept - 1]))


def _without_rare_names(state: PredictionModel, result: FitResult) -> Schema:
    """A rare level goes unnamed, as it could identify a patient."""
    schema, groups = state.inputs.schema, result.evaluation.trial.patients
    values = encode(result.predictors, schema, warn=False)
    return Schema(
        tuple(
            _renamed(column, level_patients(cells, column, groups)) if column.is_category else column
            for column, cells in zip(schema, values.T, strict=True)
        )
    )


def _renamed(column: Column, patients: Indices) -> Column:
    names = [
        level if is_nameable(column, patients, code) else f"rare level {code}"
        for code, level in enumerate(column.levels)
    ]
    return replace(column, levels=(*names[:-1], "any rarer level" if column.pooled else names[-1]), pooled=())

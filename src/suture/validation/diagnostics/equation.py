"""An equation that a reader can compute by hand: the saved model's, or that of the regression beside it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.base.labels import NO_LABELS, Labels
from suture.base.privacy import FEWEST_PATIENTS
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
from suture.validation.diagnostics.grades import pooling_rare_grades, shown_steps
from suture.validation.diagnostics.rare_terms import RareTerms
from suture.validation.fit_result import FitResult


@dataclass(frozen=True)
class ShownEquation:
    """``coefficients`` has a row a term, and a column for the event or each class or cause, in own units.

    ``is_saved`` says that it is the saved model's, and ``formula`` is that model if a formula gave it.
    Any other has the ``steps`` of its numbers, by name. What rests on too few patients is withheld from all
    these, and the equation then ``lacks`` something. The nomogram is drawn from ``whole``, if there is one,
    without its ``rare_levels``. The intercept is withheld if a column has one of the ``rare_references``.
    """

    form: Additive
    coefficients: pd.DataFrame
    is_saved: bool
    formula: FittedEquation | None = None
    labels: Labels = NO_LABELS
    steps: dict[str, Step] = field(default_factory=dict)
    lacks: bool = False
    whole: Additive | None = None
    rare_levels: frozenset[tuple[str, int]] = frozenset()
    rare_references: tuple[str, ...] = ()


def find_equation(result: FitResult) -> ShownEquation:
    """The saved model's equation if it has one in the table's own columns, and else the baseline's."""
    state, splits = result.model.model_, result.evaluation.trial
    predictor, form = state.chain.predictor, additive_form(state)
    if form is not None and isinstance(predictor, FittedEquation):
        return formula_equation(result, predictor, form)
    if form is not None and getattr(form.link, "calibration", None) and _has_rare_grades(result):
        form = None  # Its calibration has a shift for each grade.
    if not (is_saved := form is not None):
        baseline = learner_for(state.kind, state.kind.baseline.method).set_params(random_state=result.seed)
        state = baseline.fit(result.predictors, splits.outcome, splits.groups).model_
    schema = _without_rare_names(state, result)
    found = additive_form(state, schema)
    assert found is not None
    whole = _without_rare_steps(found, result)
    rare = {(one.name, level) for one in schema for level in one.levels if isinstance(level, _Rare)}
    kept = ([one for one in term.pieces if rare.isdisjoint(one.expression.matches)] for term in whole.terms)
    terms = (replace(term, pieces=(*own,)) for term, own in zip(whole.terms, kept, strict=True) if own)
    form = replace(whole, terms=tuple(terms))
    codes = frozenset(
        (one.name, at)
        for one in form.items
        for at, level in enumerate(one.levels)
        if (one.name, level) in rare
    )
    numbers = Schema(tuple(column for column in form.items if not column.is_category))
    cells = zip(numbers.names, encode(result.predictors, numbers, warn=False).T, strict=True)
    steps = {name: Step.of_values(own[~np.isnan(own)], name) for name, own in cells}
    lacks = bool(codes) or _has_rare_grades(result)
    return ShownEquation(form, form.table(), is_saved, None, result.card.labels, steps, lacks, whole, codes)


def formula_equation(result: FitResult, equation: FittedEquation, form: Additive) -> ShownEquation:
    values = encode(result.predictors, equation.schema, warn=False)
    rare = RareTerms.find(equation, values, result.evaluation.trial.patients)
    table, form = equation.table(result.model.model_.event or 0), _without_rare_steps(form, result)
    intercepts = () if rare.references else form.link.intercepts(form.constants)
    shown = table[table.index.isin([*intercepts, *equation.design.names]) & ~table.index.isin(rare.names)]
    return ShownEquation(
        rare.shown_form(form),
        shown,
        True,
        rare.shown_ratios(),
        result.card.labels,
        lacks=len(shown) < len(table),
        whole=None if rare.has_rare_cells else form,
        rare_levels=rare.levels,
        rare_references=rare.references,
    )


def _has_rare_grades(result: FitResult) -> bool:
    scored = result.evaluation.scored
    return pooling_rare_grades(scored.outcome, scored.patients) is not scored.outcome


def _without_rare_steps(form: Additive, result: FitResult) -> Additive:
    """The intercept of a step into a rare grade would tell how many patients have that grade."""
    scale = form.link.own if isinstance(form.link, FinishedLink) else form.link
    if not isinstance(scale, Cumulative) or not _has_rare_grades(result):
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


class _Rare(str):
    """The stand-in for a level whose coefficient is withheld."""


def _renamed(column: Column, patients: Indices) -> Column:
    """The pooled levels keep their coefficient, if they have enough patients between them."""
    names = [
        _Rare(f"rare level {code}")
        if patients[code] < FEWEST_PATIENTS
        else level
        if is_nameable(column, patients, code)
        else "any rarer level"
        for code, level in enumerate(column.levels)
    ]
    return replace(column, levels=tuple(names), pooled=())

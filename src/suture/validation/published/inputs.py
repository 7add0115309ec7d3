"""An equation's inputs, multiply imputed where they have gaps, and the risks that they give."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.errors import SutureError, counted
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.mice.analysis import schema_for
from suture.mice.chained.chain import SWEEPS
from suture.mice.chained.problem import Analysis, Problem
from suture.mice.chained.running import draw_imputations
from suture.mice.families import COX, LOGISTIC
from suture.mice.imputer import default_draws
from suture.mice.layout import Layout
from suture.mice.weighting import weighted_problem
from suture.outcomes import Outcome
from suture.outcomes.follow_up import COMPETING, EVENT
from suture.sampling.seeds import seed_of
from suture.tables.checks.screening import screened
from suture.tables.formula.design import learn_design
from suture.tables.formula.equations import RiskEquation
from suture.tables.formula.expressions import Expression, cells_of, require_finite
from suture.tables.formula.factors import Factor
from suture.tables.formula.parsing import Formula
from suture.tables.matrix.encoding import encode
from suture.tables.matrix.schema import Schema
from suture.tables.patients import Patients, patient_numbers
from suture.tables.reading.table import not_applicable
from suture.validation.cohort import Cohort
from suture.validation.published.checks import check_inputs, input_notices
from suture.validation.published.pooled import has_log_odds
from suture.validation.typed_cells import beside_cuts

_MOST_DRAWS = 50
_EVENT, _TIME, _COMPETING, _LOG_ODDS = "(event)", "(time)", "(competing)", "(log odds)"


@dataclass(frozen=True)
class Inputs:
    """``values`` has the gaps. ``filled`` is imputations x rows x inputs, and ``risks`` imputations x rows.

    Where one column of numbers gives the risk, its log odds are imputed, and stand for it in ``filled``.
    """

    values: Matrix
    schema: Schema
    filled: np.ndarray
    risks: Matrix
    notices: tuple[Notice, ...] = ()
    auxiliaries: tuple[str, ...] = ()
    unsettled: tuple[str, ...] = ()

    @property
    def incomplete(self) -> int:
        return int(np.isnan(self.values).any(axis=1).sum())


def read_inputs(
    cohort: Cohort, equation: RiskEquation, rows: Indices, others: list[str], seed: int
) -> Inputs:
    """The risks of some rows. Gaps are imputed from the other inputs, the outcome and the ``others``."""
    table, names = beside_cuts(cohort.table, equation.expression.cuts), list(equation.columns)
    frame, skipped = table.frame.iloc[rows][names], not_applicable(table.frame, table.decisions).iloc[rows]
    for name in skipped.columns.intersection(names):
        if count := int(skipped[name].sum()):
            raise SutureError(
                f"'{name}' does not apply in {counted(count, 'row')}, so nothing can be imputed there. Enter "
                "the value that the equation takes for them, such as 0.",
                Setting("where", f"{name} is not missing", effect="leaves its blanks out"),
            )
    schema = schema_for(frame, _formula(equation.terms), names)[0]
    values = encode(frame, schema)
    check_inputs(table, equation, values, schema)
    risks = equation.expression.where_known(values, schema, equation.text)
    gaps, terms = np.isnan(risks), equation.terms
    _check_risks(risks[~gaps], equation.text)
    notices = tuple(input_notices(cohort, equation, values, schema, others))
    is_one_number = len(schema) == 1 and not next(iter(schema)).is_category
    if is_one_number:
        frame, terms = pd.DataFrame({_LOG_ODDS: _finite_log_odds(risks)}, frame.index), (_factor(_LOG_ODDS),)
        schema = schema_for(frame, None, frame.columns)[0]
        values = encode(frame, schema)
    if not gaps.any():
        return Inputs(values, schema, values[None], risks[None], notices)
    helping = screened(table, others).iloc[rows]
    problem = _problem(cohort, rows, frame, helping, terms, skipped)
    count = min(default_draws(problem), _MOST_DRAWS)
    if (draws := draw_imputations(problem, count, seed_of(seed), SWEEPS)).unsettled:
        draws = draw_imputations(problem, count, seed_of(seed), 3 * SWEEPS)
    filled = np.array([matrix[:, : len(schema)] for matrix in draws])
    if is_one_number:
        drawn = special.expit(filled[:, :, 0])
    else:
        drawn = np.array([equation.expression.evaluate(cells_of(one, schema), schema) for one in filled])
        require_finite(drawn.sum(axis=0), f"With its gaps imputed, {equation.text}")
    if gaps.all():
        _check_risks(drawn[0], equation.text)
    auxiliaries = tuple(name for name in problem.schema.names if name in others)
    risks = np.where(gaps, drawn.clip(0, 1), risks)
    return Inputs(values, schema, filled, risks, notices, auxiliaries, (*draws.unsettled,))


def _problem(
    cohort: Cohort,
    rows: Indices,
    inputs: pd.DataFrame,
    helping: pd.DataFrame,
    terms: tuple[Factor, ...],
    skipped: pd.DataFrame,
) -> Problem:
    """The chains' model of the outcome has the equation's terms, with coefficients of its own.

    The published ones would make the imputed rows agree with the equation, and so flatter it.
    """
    outcome, formula = cohort.outcome.take(rows), _formula(terms)
    endings = _endings(outcome).set_axis(inputs.index)
    patients = Patients(patient_numbers(cohort.groups.iloc[rows]), cohort.grouping.key)
    layout = Layout.of(
        cohort.table.frame.iloc[rows].reset_index(drop=True), patients, None, formula, [*helping]
    )
    frame = pd.concat([inputs, helping.drop(columns=list(layout.keys), errors="ignore"), endings], axis=1)
    schema = schema_for(frame, formula, frame.columns)[0]
    values = encode(frame, schema)
    event, time, competing = (
        Expression.of_column(name) if name in endings else None for name in (_EVENT, _TIME, _COMPETING)
    )
    assert event is not None
    design = learn_design(formula, values, schema)
    analysis = Analysis((COX if time else LOGISTIC).name, design, event, time, competing)
    marks = skipped.reindex(columns=schema.names, fill_value=False).to_numpy(dtype=bool)
    problem = Problem(values, schema, analysis, not_applicable=marks)
    weights = outcome.case_weights
    return layout.nest(problem if weights is None else weighted_problem(problem, weights))


def _endings(outcome: Outcome) -> pd.DataFrame:
    """The outcome as columns. Follow-up is cut at the horizon, since later hazards may differ."""
    if (follow_up := outcome.follow_up) is None:
        return pd.DataFrame({_EVENT: outcome.labels == outcome.event}, dtype=int)
    has_ended, cause = follow_up.time <= follow_up.horizon, follow_up.cause
    endings = pd.DataFrame(
        {_EVENT: has_ended & (cause == EVENT), _COMPETING: has_ended & (cause == COMPETING)}, dtype=int
    )
    return endings.loc[:, endings.any()].assign(**{_TIME: np.minimum(follow_up.time, follow_up.horizon)})


def _factor(name: str) -> Factor:
    return Factor(name, Expression.of_column(name), name)


def _formula(terms: tuple[Factor, ...]) -> Formula:
    return Formula("", _factor(_EVENT), None, tuple((term,) for term in terms))


def _finite_log_odds(risks: Vector) -> Vector:
    """A risk of 0 or 1 is put half as far from its end as the nearest other."""
    inner = risks[has_log_odds(risks)]
    return special.logit(risks.clip(inner.min() / 2, min((1 + inner.max()) / 2, 1 - 1e-15)))


def _check_risks(risks: Vector, text: str) -> None:
    """Stop for what is no risk, with the remedy that its range suggests."""
    if len(risks) and np.isin(risks, (0, 1)).all():
        raise SutureError(f"{text} is only ever 0 or 1, which is a call and no risk. Give each call's risk.")
    if not (outside := int(((risks < 0) | (risks > 1)).sum())):
        return
    remedies = [
        *[f"If it is in per cent, write ({text}) / 100."] * bool(risks.min() >= 0 and risks.max() <= 100),
        f"If it is the log odds, write expit({text}).",
        "A Cox model's linear predictor x needs its baseline survival, as in 1 - 0.9^exp(x).",
        "A points score needs its table of risks, as a column or as ifelse(points < 2, 0.03, ...).",
    ]
    found = f"{text} is outside 0 to 1 in {outside:,} of {counted(len(risks), 'row')}, so it is no risk."
    raise SutureError(" ".join([found, *remedies]))

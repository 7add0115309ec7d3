"""From a table and an equation to its validation and its files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.base.errors import SutureError, counted, listed
from suture.base.notices import Notice
from suture.base.outputs import PathLike
from suture.base.parallel import parallel_map
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.questions import question, stop_for
from suture.base.run_folders import PREDICTIONS, RESULTS
from suture.base.settings import Setting
from suture.base.words import number
from suture.outcomes import BLANK, describe_counts
from suture.outcomes.horizons import read_horizons
from suture.reporting.report_files import writing_report
from suture.reporting.risk_tables import numbered, placed
from suture.sampling.groups import link_rows
from suture.tables.formula.equations import RiskEquation, parse_equation
from suture.tables.matrix.encoding import encode, infer_schema
from suture.tables.patients import are_patients
from suture.tables.reading.interpreting import read_table
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.names import columns_named
from suture.tables.writing import write_frame
from suture.tasks.validate.risk.page import risk_report
from suture.tasks.validate.risk.results_json import risk_json
from suture.validation.cohort import Cohort, CohortOptions, examine_cohort, other_columns
from suture.validation.diagnostics.curves import class_shares
from suture.validation.diagnostics.strata import by_stratum, subgroups_of
from suture.validation.held_out import checked_threshold, of_both_classes
from suture.validation.leaks.notices import leak_notices
from suture.validation.published.checks import as_fraction
from suture.validation.published.inputs import Inputs, read_inputs
from suture.validation.published.pooled import PooledRisks, has_log_odds
from suture.validation.published.result import RiskValidation


def validate_risk(
    table: Any,
    risk: str,
    options: CohortOptions,
    output: PathLike | None,
    subgroup: Any,
    threshold: float | None,
    reading: ReadOptions | None,
    seed: int,
) -> RiskValidation:
    """`validate` without a model. The ``options`` describe the outcome, as they do for `fit`."""
    cohort, equation = _read(table, risk, options, reading or ReadOptions())
    read, options, outcome = cohort.table, cohort.options, cohort.outcome
    checked_threshold(threshold, outcome)
    described = (options.target, options.time)
    parts = {
        name: subgroups_of(read.frame[name])
        for name in other_columns(subgroup, read.frame, described, "define a subgroup")
    }
    rows = np.flatnonzero(outcome.labels != BLANK)
    unwanted = {*described, options.since, options.weights, cohort.grouping.key, *equation.columns}
    unwanted |= {*columns_named(options.drop, read.frame.columns)}
    others = [name for name in read.decisions.predictors if name not in unwanted]
    records = read.frame.iloc[rows][[*equation.columns, *others]]
    groups = link_rows(encode(records, infer_schema(records)[0], warn=False), cohort.groups.iloc[rows])
    are_centres = not are_patients(read.frame.iloc[rows], groups)
    cases = outcome.take(rows).checked_for_scoring().patients(np.arange(len(rows)) if are_centres else groups)
    if min(cases.values()) < FEWEST_PATIENTS:
        raise SutureError(
            f"{read.name} has too few patients to validate on: {describe_counts(cases)}, and each class "
            f"needs {FEWEST_PATIENTS}. {outcome.kind.remedy_for_few_cases}"
        )
    inputs = read_inputs(cohort, equation, rows, others, seed)
    scored = _scored(cohort, rows, inputs, groups, threshold)
    scored = replace(scored, are_centres=are_centres)
    notices = (*cohort.notices, *inputs.notices, *_risk_notices(cohort, equation, inputs, scored))
    stop_for(notices)
    result = RiskValidation(
        name=read.name,
        frame=read.frame,
        equation=equation,
        rows=rows,
        inputs=inputs,
        scored=scored,
        subgroups={name: by_stratum(scored, strata[rows]) for name, strata in parts.items()},
        notices=notices,
        seed=seed,
        weights=options.weights,
        weightless=outcome.weightless,
        is_threshold_chosen=threshold is not None,
    )
    if output is not None:
        folder = Path(output)
        with writing_report(risk_report(result), folder, [table, reading and reading.columns]) as stage:
            stage(folder / RESULTS).write_text(risk_json(result), encoding="utf-8")
            write_frame(numbered(read, placed(_columns(result), rows, read)), stage(folder / PREDICTIONS))
    return result


def _read(table: Any, risk: str, options: CohortOptions, reading: ReadOptions) -> tuple[Cohort, RiskEquation]:
    """The cohort, once every question on the outcome and on the equation's inputs is settled."""
    if not isinstance(risk, str):
        raise SutureError(f"{Setting('risk')} is text: a column's name, or an equation over the columns.")
    if not options.target:
        raise SutureError(f"Name the outcome column: {Setting('target', 'COL')}.")
    if options.time and len(read_horizons(options.horizon)) != 1:
        raise SutureError(
            f"A published risk is a risk by one time. Give that time, in the unit of '{options.time}': "
            f"{Setting('horizon', 'TIME')}."
        )
    frame = read_table(table, reading).frame
    equation = parse_equation(risk, frame.columns)
    described = columns_named([*filter(None, [options.target, options.time])], frame.columns)
    other_columns(equation.columns, frame, described, "be part of the risk")
    if equation.expression.name:  # Risks may be as skewed as they like.
        reading = replace(reading, trust=(*reading.trust, *equation.columns))
    cohort = examine_cohort(table, replace(options, use=equation.columns), reading, vital=True)
    if cohort.outcome.event is None:
        raise SutureError(
            f"A risk is of one event, and '{cohort.options.target}' has more than two values.",
            Setting("event", "LEVELS", effect="names those that are the event"),
        )
    of_leaks = set(leak_notices(cohort.leaks))  # Nothing is learnt here, and no input can be left out.
    notices = tuple(one for one in cohort.notices if one not in of_leaks)
    stop_for(notices)
    return replace(cohort, notices=notices), as_fraction(equation, cohort.table)


def _scored(
    cohort: Cohort, rows: Indices, inputs: Inputs, groups: Indices, threshold: float | None
) -> PooledRisks:
    """Without a threshold it takes the observed risk, at which treating all is as good as treating none."""
    outcome = cohort.outcome.take(rows)
    outcomes = tuple(parallel_map(lambda filled: outcome.given(filled, inputs.schema), inputs.filled))
    folds, risks = np.zeros(inputs.risks.shape, dtype=np.int64), of_both_classes(inputs.risks, outcome)
    scored = PooledRisks(outcomes[0], groups, folds, risks, threshold, outcomes=outcomes)
    share = float(class_shares(scored)[scored.rule.event])
    return replace(scored, threshold=threshold or min(round(share, 2), 0.99) or float(f"{share:.1g}"))


def _risk_notices(
    cohort: Cohort, equation: RiskEquation, inputs: Inputs, scored: PooledRisks
) -> Iterator[Notice]:
    target, auc = cohort.options.target, scored.interval("auc")
    if auc.high < 0.5:
        text = (
            f"The risks run the wrong way: they are lower where '{target}' is '{scored.outcome.event_name}' "
            f"(AUC {number(auc.value)})"
        )
        note = f"If they are chances of staying free of the event, write 1 - ({equation.text})."
        settings = (
            Setting("event", "LEVELS", effect="names another event"),
            Setting("trust", column=target, effect="scores them as they are"),
        )
        is_trusted = target in cohort.table.decisions.trusted
        yield (
            Notice(target, text, True) if is_trusted else question(target, text, note=note, settings=settings)
        )
    if inputs.unsettled:
        text = f"The imputations of {listed(inputs.unsettled)} were still drifting when they ended"
        yield Notice(
            "", text, True, settings=(Setting("drop", "COLS", effect="leaves out columns that help"),)
        )
    if certain := int((~has_log_odds(inputs.risks)).all(axis=0).sum()):
        text = (
            f"The risk is exactly 0 or 1 in {counted(certain, 'row')}. Such a risk has no log odds, so the "
            "calibration slope and intercept leave it out, and no recalibration moves it. All else counts it."
        )
        yield Notice("", text, True)


def _columns(result: RiskValidation) -> dict[str, Any]:
    """Each row's outcome, its risk, and its held-out risk after each update: means over imputations."""
    scored = result.scored
    outcome, risks = (
        scored.outcome,
        {"risk": scored} | {f"risk_{k}": one.scored for k, one in result.updates.items()},
    )
    columns = outcome.kind.observed_columns(outcome)
    columns |= {name: one.risks[:, :, outcome.event].mean(axis=0) for name, one in risks.items()}
    is_imputed = np.isnan(result.inputs.values).any(axis=1)
    columns["risk"] = np.where(is_imputed, columns["risk"], result.inputs.risks[0])
    columns["imputed"] = pd.array(is_imputed, dtype="Int64")
    columns |= {"weight": scored.weights.mean(axis=0)} if outcome.kind.is_censored else {}
    return columns | ({"case_weight": scored.case_weights} if result.weights else {})

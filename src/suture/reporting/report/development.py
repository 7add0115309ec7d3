"""The report of `suture fit`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from suture.base.notices import Notice, shareable
from suture.base.parallel import parallel_map
from suture.base.words import with_interval
from suture.reporting import summary
from suture.reporting.report import gaps, model, patients, performance, strata
from suture.reporting.report.answers import development_answers
from suture.reporting.report.column_charts import interval_chart
from suture.reporting.report.document import Block, Chart, Report, Section, Table, Text
from suture.reporting.report.methods import methods_paragraph
from suture.reporting.report.tripod import checklist_blocks
from suture.tables.matrix.encoding import encode, infer_schema
from suture.validation.diagnostics.cohort import by_outcome
from suture.validation.diagnostics.effects import study_effects
from suture.validation.diagnostics.equation import find_equation
from suture.validation.diagnostics.imputer_errors import study_fills
from suture.validation.diagnostics.sample_size import rows_needed, sample_sizes, separate_rows
from suture.validation.diagnostics.strata import by_stratum, gap_bands
from suture.validation.evaluation import Evaluation
from suture.validation.fit_result import FitResult
from suture.validation.held_out import FIGURES, HeldOut

_TOO_GOOD = 0.97


def development_report(result: FitResult) -> Report:
    evaluation, trial, scored = result.evaluation, result.evaluation.trial, result.evaluation.scored
    predictors, schema = result.predictors, result.model.model_.inputs.schema
    values = encode(predictors, schema, warn=False)
    studies: list[Any] = [study_fills, study_effects, find_equation]
    fills, effects, equation = parallel_map(lambda study: study(result), studies, "Making the report")
    sizes, notices = sample_sizes(result), shareable(result.notices)
    by_gaps = by_stratum(scored, gap_bands(np.isnan(values[trial.tested]).sum(axis=1)))
    described = infer_schema(predictors, predictors.columns)[0]  # A level that the model lacks is no gap.
    table_one = by_outcome(
        encode(predictors, described), described, trial.outcome, result.card.target, trial.patients
    )
    answers = development_answers(result, equation, model.describe_sample_size(sizes, trial))
    left_out = result.card.decisions.carried | result.model.carried_
    sections = [
        Section("Performance", _performance(evaluation)),
        Section("Thresholds", performance.threshold_blocks(scored)),
        Section("Each class", performance.class_blocks(scored)),
        Section("Subgroups", strata.strata_blocks(by_gaps, result.subgroups)),
        Section("Sites", _sites(result)),
        Section("What drives the risk", model.effect_blocks(effects)),
        Section("Rows", [*patients.selection_notes(notices), _flow(result)]),
        Section("Patients", patients.characteristics_blocks("table_1", table_one, effects.ranked)),
        Section("Automatic decisions", patients.decision_blocks(notices, left_out)),
        Section(
            "Gaps", [*gaps.gap_blocks(predictors, trial.patients), *gaps.fill_blocks(fills, schema, equation)]
        ),
        Section("Sample size", model.sample_size_blocks(sizes, trial)),
        Section("Equation", model.equation_blocks(equation, trial.outcome.event)),
        Section("Methods", [Text(methods_paragraph(result))]),
        Section("TRIPOD+AI", checklist_blocks(answers)),
    ]
    subject, checks = " ".join(summary.describe_run(result)), list(_checks(result, notices, sizes))
    verdict = [*summary.caution(result), *summary.verdict(evaluation)]
    return Report(f"A predictor from {result.name}", subject, verdict, checks, sections)


def _checks(result: FitResult, notices: Sequence[Notice], sizes: pd.DataFrame) -> Iterator[str]:
    evaluation, trial = result.evaluation, result.evaluation.trial
    auc = evaluation.figures.loc["auc", "value"]
    yield from patients.doubts(notices)
    if auc > _TOO_GOOD:
        yield "An AUC this high is rare. Make sure that each main predictor is known before the outcome."
    if separate_rows(trial) < rows_needed(sizes):
        yield model.describe_sample_size(sizes, trial)
    yield from performance.threshold_checks(evaluation.scored, evaluation.figures)
    sites = {} if result.site is None else {result.site: result.sites}
    yield from strata.strata_checks(result.subgroups | sites, auc)
    yield "All rows come from one table. Test the model on another cohort (suture validate) before using it."


def _performance(evaluation: Evaluation) -> Iterator[Block]:
    scored = evaluation.scored
    data = pd.concat([evaluation.figures, evaluation.baseline.add_prefix("logistic_")], axis="columns")
    headers = ["", "Model (95% interval)", "Logistic regression", ""]
    yield Table("performance", data.reset_index(), headers, summary.figure_rows(evaluation))
    yield Text(summary.describe_calls(scored), "note")
    rivals = summary.true_rivals(evaluation)
    on_all_rows = {name: rival for name, rival in rivals.items() if len(rival.outcome) == len(scored.outcome)}
    yield from performance.curve_blocks(scored, on_all_rows)
    if rivals:
        yield from _differences({name: evaluation.differences[name] for name in rivals}, rivals)
    if len(on_all_rows) < len(rivals):
        yield Text("A rival that lacks some rows has no curve.", "note")


def _differences(differences: Mapping[str, pd.DataFrame], rivals: Mapping[str, HeldOut]) -> Iterator[Block]:
    yield Text("This model less each rival, on the same rows", "heading")
    labels = FIGURES | {"net_benefit": "Net benefit"}
    rows = [
        [labels[figure], *(with_interval(table.loc[figure]) for table in differences.values())]
        for figure in next(iter(differences.values())).index
    ]
    headers = ["", *(f"{name}\nn = {len(rivals[name].outcome):,}" for name in differences)]
    yield Table("differences", pd.concat(differences, names=["rival"]).reset_index(), headers, rows)
    yield Text("A lower Brier score and log loss are better; otherwise higher is.", "note")


def _sites(result: FitResult) -> Iterator[Block]:
    if result.site is None or result.sites is None:
        return
    yield Text(f"Each '{result.site}' was scored by a model that was fitted on the other sites alone.")
    yield strata.strata_table("by_site", result.site, result.sites)
    yield from strata.withheld_notes(result.sites)
    scored = result.sites.reindex(columns=["stratum", "auc", "auc_low", "auc_high"]).dropna()
    if len(scored):
        overall = result.evaluation.figures.loc["auc", "value"]
        figure = interval_chart(scored["stratum"], scored.iloc[:, 1:].to_numpy(), "AUC", overall)
        yield Chart("sites", figure, "The AUC at each site left out. The dashed line is the overall AUC.")


def _flow(result: FitResult) -> Table:
    trial, more = result.evaluation.trial, {}
    if result.card.decisions.group or trial.copies:
        more["Separate patients, groups or records"] = len(np.unique(trial.groups))
    if trial.is_holdout:
        for rows, name in ((~trial.tested, "Rows that trained"), (trial.tested, "Rows held out")):
            more[name] = int(rows.sum())
            if trial.outcome.event is not None:
                more[f"Events in the {name.lower()}"] = int(
                    (trial.outcome.labels[rows] == trial.outcome.event).sum()
                )
    left_out = {"no outcome": trial.without_outcome, "no predictor": trial.without_predictors}
    return patients.flow_table(len(result.frame), left_out, trial.outcome, more)

"""The report of a model's development, which `fit` writes."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from suture.base.notices import Notice, shareable
from suture.base.parallel import parallel_map
from suture.estimators.score_card import ScoreCard
from suture.reporting.document import Block, Document, Heading, Note, Paragraph, Section
from suture.reporting.metric_words import metric_name
from suture.reporting.sections import gaps, over_time, patients, performance, strata
from suture.reporting.sections.column_names import names_section
from suture.reporting.sections.notices import decision_blocks, doubts
from suture.reporting.sections.sites import site_blocks
from suture.reporting.sections.tripod import checklist_blocks
from suture.tables.matrix.encoding import encode, infer_schema
from suture.tasks.fit import model_sections, verdict, words
from suture.tasks.fit.equation_section import equation_blocks, equation_checks
from suture.tasks.fit.fills_section import fill_blocks
from suture.tasks.fit.methods_text import development_answers, methods_paragraph
from suture.tasks.fit.points_section import card_blocks, trial_blocks
from suture.tasks.fit.selection_section import selection_blocks
from suture.validation.diagnostics.cohort import by_outcome
from suture.validation.diagnostics.curves import output_noun
from suture.validation.diagnostics.effects import study_effects
from suture.validation.diagnostics.equation import ShownEquation, find_equation
from suture.validation.diagnostics.imputer_errors import study_fills
from suture.validation.diagnostics.over_time import horizon_table
from suture.validation.diagnostics.sample_size import rows_needed, sample_sizes, separate_rows
from suture.validation.evaluation import Evaluation
from suture.validation.fit_result import FitResult

_TOO_GOOD = 0.97


def development_report(result: FitResult) -> Document:
    evaluation, splits, held_out = result.evaluation, result.evaluation.trial, result.evaluation.scored
    kind, labels = result.card.kind, result.card.labels
    predictors, schema = result.predictors, result.model.model_.inputs.schema
    values = encode(predictors, schema, warn=False)
    studies: list[Any] = [study_fills, study_effects, find_equation]
    fills, effects, equation = parallel_map(lambda study: study(result), studies, "Making the report")
    sizes, notices = sample_sizes(result), shareable(result.notices)
    # The model's schema would count a level that it lacks as a gap.
    described = infer_schema(predictors, predictors.columns)[0]
    table_one = by_outcome(encode(predictors, described), described, splits.outcome, splits.patients)
    shown = [kind.target] * (not kind.has_classes) + effects.ranked
    characteristics = patients.characteristics_blocks(
        "table_1", table_one, shown, is_weighted=bool(result.card.weights), labels=labels
    )
    answers = development_answers(result, equation, model_sections.describe_sample_size(sizes, result))
    card = ScoreCard.of(result.model.model_)
    at_last = partial(over_time.at_last_horizon, kind)
    left_out = result.card.decisions.carried | result.model.carried_
    sections = [
        Section("The score", card_blocks(result)),
        Section("Performance", at_last(_performance(result))),
        Section("The score in the folds", at_last(trial_blocks(result))),
        Section("Over time", _over_time(evaluation)),
        *performance.detail_sections(held_out, values[splits.tested], result.subgroups, labels),
        Section("Sites", at_last(_sites(result))),
        Section(
            f"What drives the {output_noun(kind)}",
            at_last(model_sections.effect_blocks(effects, kind, labels)),
        ),
        Section("Selected columns", selection_blocks(result)),
        Section("Rows", [*patients.selection_notes(notices), *at_last(_flow(result), patients.COUNTED)]),
        Section("Patients", at_last(characteristics, patients.COUNTED)),
        Section("Automatic decisions", decision_blocks(notices, left_out)),
        Section(
            "Gaps",
            [
                *gaps.gap_blocks(
                    predictors, splits.patients, is_weighted=bool(result.card.weights), labels=labels
                ),
                *fill_blocks(None if card and not card.fills_gaps else fills, schema, equation),
            ],
        ),
        Section("Sample size", model_sections.sample_size_blocks(sizes, result)),
        Section("Equation", equation_blocks(equation, result.card.kind)),
        names_section(labels, [kind.target, *predictors]),
        Section("Methods", [Paragraph(methods_paragraph(result))]),
        Section("TRIPOD+AI", checklist_blocks(answers)),
    ]
    subject, checks = " ".join(words.describe_run(result)), list(_checks(result, notices, sizes, equation))
    return Document(f"A predictor from {result.name}", sections, subject, verdict.verdict(result), checks)


def _checks(
    result: FitResult, notices: Sequence[Notice], sizes: pd.DataFrame, equation: ShownEquation
) -> Iterator[str]:
    evaluation = result.evaluation
    label, ranking = _ranking(evaluation)
    yield from over_time.unfollowed_lines(evaluation.scored)
    yield from doubts(notices)
    if ranking > _TOO_GOOD:
        rare = f"{'A' if label.startswith('C') else 'An'} {label} this high is rare."
        yield f"{rare} Make sure that each main predictor is known before the outcome."
    if separate_rows(result) < rows_needed(sizes):
        yield model_sections.describe_sample_size(sizes, result)
    yield from performance.dominance_checks(evaluation.scored)
    yield from equation_checks(equation)
    yield from performance.threshold_checks(evaluation.scored, evaluation.figures, result.is_threshold_chosen)
    yield from strata.strata_checks(verdict.strata_tables(result), ranking)


def _ranking(evaluation: Evaluation) -> tuple[str, float]:
    """The label and the value of the metric that says how well the model tells patients apart."""
    kind = evaluation.scored.outcome.kind
    return kind.metrics()[kind.leading[0]].label, evaluation.figures.loc[kind.leading[0], "value"]


def _performance(result: FitResult) -> Iterator[Block]:
    evaluation, held_out = result.evaluation, result.evaluation.scored
    yield words.metrics_table(result)
    yield Note(performance.describe_calls(held_out, result.is_threshold_chosen))
    slope = evaluation.figures.loc["calibration_slope"]
    if np.ptp(held_out.folds) and np.isfinite(slope["value"]) and np.isnan(slope["low"]):
        yield Note(
            "The signal is too weak for the folds to show how the saved model is calibrated, so the slope "
            "has no interval and is no guide."
        )
    comparators = words.distinct_comparators(evaluation)
    on_all_rows = {
        name: one for name, one in comparators.items() if len(one.outcome) == len(held_out.outcome)
    }
    yield from performance.curve_blocks(held_out, on_all_rows)
    if comparators:
        differences = {name: evaluation.differences[name] for name in comparators}
        columns = {
            f"{name}\nn = {len(comparators[name].outcome):,}": verdict.differences(result, name)
            for name in comparators
        }
        data = pd.concat(differences, names=["rival"]).reset_index()
        yield Heading("This model less each rival, on the same rows")
        yield performance.intervals_table(held_out.outcome.kind, columns, "differences", data)
        metrics = held_out.outcome.kind.metrics().values()
        errors = " and ".join(metric_name(one) for one in metrics if one.is_compared and one.direction < 0)
        yield Note(
            " ".join([f"A lower {errors} are better; otherwise higher is.", *evaluation.notes.values()])
        )
    if len(on_all_rows) < len(comparators) and held_out.rule.event is not None:
        yield Note("A rival that lacks some rows has no curve.")


def _over_time(evaluation: Evaluation) -> Iterator[Block]:
    baseline = words.distinct_comparators(evaluation).get(evaluation.baseline_name)
    is_alike = baseline is not None and len(baseline.outcome) == len(evaluation.scored.outcome)
    table = horizon_table(evaluation)
    return over_time.over_time_blocks(evaluation.scored, table, baseline if is_alike else None)


def _sites(result: FitResult) -> Iterator[Block]:
    if result.site is not None and result.sites is not None:
        yield from site_blocks(result.site, result.sites, result.card.kind, _ranking(result.evaluation)[1])


def _flow(result: FitResult) -> Iterator[Block]:
    splits = result.evaluation.trial
    groups = len(np.unique(splits.groups)) if result.card.decisions.group or splits.copies else 0
    left_out = patients.rows_left_out(result.without_outcome, splits.without_predictors, result.weightless)
    tested = splits.tested if splits.is_holdout else None
    yield patients.flow_table(
        len(result.frame), left_out, splits.outcome, groups, tested, result.flow, splits.patients
    )
    if result.evaluation.scored.curves is not None:
        yield Note("The model learns from every row for as long as it was followed, censored or not.")

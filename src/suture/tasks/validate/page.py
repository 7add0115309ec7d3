"""The report of an external validation, which `validate` writes."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from suture.base.measurements import decimals_for, measurement
from suture.base.notices import shareable
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.words import percent
from suture.estimators.card import CohortSummary, Update
from suture.outcomes import OutcomeKind
from suture.outcomes.survival import written
from suture.reporting.document import Block, Document, Note, Paragraph, Section, Table
from suture.reporting.sections import gaps, methods, over_time, patients, performance, strata
from suture.reporting.sections.column_names import names_section
from suture.reporting.sections.notices import decision_blocks, doubts
from suture.reporting.sections.score_card import score_blocks
from suture.reporting.sections.tripod import checklist_blocks, common_answers, headline
from suture.tasks.validate.risk.page import risk_report
from suture.tasks.validate.verdict import verdict
from suture.tasks.validate.words import (
    cohort_checks,
    describe_cohort,
    horizons,
    leading_figures,
    metrics_table,
)
from suture.validation.diagnostics.cohort import characteristics
from suture.validation.external import ValidationResult
from suture.validation.published.result import RiskValidation

_UPDATED = {"continuous": "predictions and their intervals", "ordinal": "cumulative log odds"}


def validation_report(result: ValidationResult | RiskValidation) -> Document:
    if isinstance(result, RiskValidation):
        return risk_report(result)
    held_out, notices = result.scored, shareable(result.notices)
    predictors = pd.DataFrame(result.values, columns=result.model.model_.inputs.schema.names)
    left_out = patients.rows_left_out(result.without_outcome, result.without_predictors, result.weightless)
    flow = patients.flow_table(
        len(result.frame), left_out, held_out.outcome, visits=result.flow, patients=held_out.patients
    )
    calls = Note(performance.describe_calls(held_out, result.has_threshold))
    curves = performance.curve_blocks(held_out, {})
    at_last = partial(over_time.at_last_horizon, result.card.kind)
    sections = [
        Section("Performance", at_last([metrics_table(result), calls, *curves])),
        Section("Over time", over_time.over_time_blocks(held_out, horizons(result))),
        *performance.detail_sections(held_out, result.values, result.subgroups, result.card.labels),
        Section("Recalibration", _recalibration(result)),
        Section("Rows", [*patients.selection_notes(notices), *at_last([flow], patients.COUNTED)]),
        Section("Patients", _patients(result)),
        Section("Automatic decisions", decision_blocks(notices, {})),
        Section(
            "Gaps",
            gaps.gap_blocks(
                predictors, held_out.patients, is_weighted=bool(result.weights), labels=result.card.labels
            ),
        ),
        names_section(result.card.labels, predictors),
        Section("Methods", [Paragraph(_methods(result))]),
        Section("TRIPOD+AI", checklist_blocks(_answers(result))),
    ]
    checks = [
        *doubts(notices),
        *cohort_checks(result),
        *performance.threshold_checks(held_out, result.figures, result.has_threshold),
        *strata.strata_checks(result.subgroups, result.figures.loc[result.card.kind.leading[0], "value"]),
    ]
    return Document(
        f"Validation on {result.name}", sections, describe_cohort(result), verdict(result), checks
    )


def _patients(result: ValidationResult) -> Iterator[Block]:
    schema, first, here = result.model.model_.inputs.schema, result.card.cohort, result.cohort
    if first is None or result.shifts is None:
        yield Paragraph("The model holds no description of its training rows to compare with.")
        yield from patients.characteristics_blocks(
            "cohorts",
            characteristics({"This cohort": here}, schema),
            schema.names,
            is_weighted=bool(result.weights),
            labels=result.card.labels,
        )
        return
    yield from _case_mix(result.card.kind, first, here)
    shifts = result.shifts.set_index("column")
    distance = (
        shifts["difference"].abs().fillna(0) + (shifts["missing_here"] - shifts["missing_before"]).abs()
    )
    table = characteristics({"First cohort": first, "This cohort": here}, schema)
    farthest = distance.sort_values(ascending=False, kind="stable").index.tolist()
    yield from patients.characteristics_blocks(
        "cohorts",
        table,
        farthest,
        shifts["difference"],
        is_weighted=bool(result.weights),
        labels=result.card.labels,
    )
    yield Note(
        "A standardised difference is the change in the mean, in pooled deviations; for a category, the "
        "largest over its levels. Beyond 0.2 it is worth a look."
    )


def _case_mix(kind: OutcomeKind, first: CohortSummary, here: CohortSummary) -> Iterator[Block]:
    by = f" by {written(kind.horizons[-1])}" if kind.horizons[1:] else ""
    classes = kind.headline if kind.has_classes else ()
    shares = [(kind.output_label(at) + by, first.class_shares[at], here.class_shares[at]) for at in classes]
    shares.append(("Rows without a gap", first.complete, here.complete))
    rows = [[name, percent(before), percent(now)] for name, before, now in shares]
    if first.outcome and here.outcome:
        moments = [
            (f"Mean of '{kind.target}'", first.outcome.mean, here.outcome.mean),
            ("Its standard deviation", first.outcome.deviation, here.outcome.deviation),
        ]
        decimals = decimals_for(*moments[1][1:])
        rows[:0] = [[name, *(measurement(one, decimals) for one in both)] for name, *both in moments]
        shares[:0] = moments
    data = pd.DataFrame(shares, columns=["share", "first", "here"])
    yield Table(["", "First cohort", "This cohort"], rows, name="case_mix", data=data)
    if kind.is_ordered and data[:-1].isna().any(axis=None):
        yield Note(f"A cohort's grades are not shown if one has under {FEWEST_PATIENTS} patients.")
    elif pd.isna(first.class_shares[0]):
        yield Note("The model does not hold the first cohort's risk by this horizon.")


def _recalibration(result: ValidationResult) -> Iterator[Block]:
    if result.recalibration is None:
        return
    update = _describe_update(result.recalibration.update, result.card.kind)
    yield Paragraph(f"{update} The updated model is model.suture in this folder.")
    metrics = result.recalibration.figures
    columns = {"As it was": leading_figures(result), "Recalibrated": metrics}
    table = performance.intervals_table(result.card.kind, columns, "recalibration", metrics.reset_index())
    yield from over_time.at_last_horizon(result.card.kind, [table], "These figures are")
    yield Note(
        "Each row was scored by an update that was fitted without it. The updated model is calibrated to "
        "this cohort by construction, and should be validated on another."
    )
    yield from score_blocks(result.recalibration.model.model_)


def _describe_update(update: Update, kind: OutcomeKind) -> str:
    if not update.intercepts:
        return (
            f"The event's log hazard ratios were multiplied by {update.slope:.3f}, and its baseline hazard "
            "was estimated anew in this cohort."
        ) + " The competing event got a slope and a baseline of its own." * bool(kind.terms()["competing"])
    if not kind.has_classes:
        return (
            f"Each prediction was multiplied by {update.slope:.4g}, and shifted by "
            f"{update.intercepts[0]:+.4g}. The intervals were estimated anew, from the errors that remained."
        )
    if kind.is_ordered:
        return (
            f"The mean log odds over the steps was multiplied by {update.slope:.3f}, and each step was given "
            "a new intercept, by proportional odds regression. The steps keep their order."
        )
    shift = f"{update.intercepts[0]:+.3f}" if len(update.intercepts) == 1 else "an intercept for each class"
    return f"The log odds were multiplied by {update.slope:.3f}, and shifted by {shift}."


def _describe_outcome(result: ValidationResult) -> str:
    return patients.describe_outcome_of(result.scored.outcome, result.scored.patients)


def _methods(result: ValidationResult) -> str:
    updated = "log odds" if result.scored.curves is None else "log hazard ratios and baseline hazard"
    updated = _UPDATED.get(result.card.kind.name, updated)
    parts = [
        f"We applied a saved model for {result.card.kind.describe()}, unchanged, to "
        f"{len(result.rows):,} of {len(result.frame):,} rows.",
        patients.describe_landmark(result.card, result.flow),
        _describe_outcome(result),
        "Gaps were handled by the saved model, and no outcome was imputed.",
        result.card.kind.describe_weights(result.scored.outcome),
        methods.describe_weighting(result.scored.outcome, result.weights),
        methods.describe_measures(result.scored),
        f"We then recalibrated the model's {updated}, and cross-validated that update."
        * bool(result.recalibration),
        methods.describe_software(result.seed),
    ]
    return " ".join(filter(None, parts))


def _answers(result: ValidationResult) -> dict[str, str]:
    kind, outcome = result.card.kind, _describe_outcome(result)
    predicted, found = kind.describe(), headline(result.figures, kind)
    study = (
        "Apparent performance, on its training rows," if result.repeats_training else "External validation"
    )
    did = "scored, on its own training rows," if result.repeats_training else "validated"
    answers = common_answers(result.scored, result.figures, [*result.subgroups], result.seed) | {
        "1": f"{study} of a model for {predicted} in [population].",
        "2": f"We {did} a model for {predicted} in {len(result.rows):,} rows. {found}",
        "10": f"All usable rows of the table were used. {outcome}",
        "11": "Rows without an outcome or without any predictor were left out; the model handled other gaps.",
        "12a": "Every row was used for evaluation.",
        "16": "See Patients. Say how the settings, eligibility and definitions differ.",
        "20c": "See Patients." * (result.shifts is not None),
        "21": outcome,
        "26": "The figures hold for patients like these. Say how others would differ.",
    }
    if result.recalibration is not None:
        answers |= {"12f": _describe_update(result.recalibration.update, kind), "24": "See Recalibration."}
    return answers

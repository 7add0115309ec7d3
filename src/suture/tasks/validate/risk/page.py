"""The report of a published risk."""

from collections.abc import Iterator

import pandas as pd

from suture.base.errors import counted, listed
from suture.base.notices import shareable
from suture.base.privacy import FEWEST_PATIENTS
from suture.reporting.document import Block, Code, Document, Heading, Note, Paragraph, Section
from suture.reporting.sections import gaps, methods, patients, performance, strata
from suture.reporting.sections.calls import threshold_blocks
from suture.reporting.sections.notices import decision_blocks, doubts
from suture.reporting.sections.tripod import checklist_blocks, common_answers, headline
from suture.tables.matrix.encoding import encode, infer_schema
from suture.tasks.validate.risk import words
from suture.validation.diagnostics.cohort import characteristics, summarise
from suture.validation.published.result import RiskValidation
from suture.validation.splits import FOLDS

_DISTANCES = (
    "The integrated calibration index (ICI), E90 and Emax are the mean, the 90th centile and the largest "
    "distance of a risk from a lowess curve of the outcomes. Chance alone keeps them above 0, the more so in "
    "a small cohort, so they have no interval."
)


def risk_report(result: RiskValidation) -> Document:
    scored, notices, is_weighted = result.scored, shareable(result.notices), bool(result.weights)
    inputs = result.frame.iloc[result.rows][list(result.equation.columns)]
    left_out = patients.rows_left_out(result.without_outcome, 0, result.weightless)
    del left_out["no predictor"]
    flow = patients.flow_table(len(result.frame), left_out, scored.outcome, patients=scored.patients)
    main = [words.metrics_table(result), Note(_DISTANCES), *performance.curve_blocks(scored, {})]
    sections = [
        Section("The risk", [Code(result.equation.text)]),
        Section("Performance", main),
        Section("Thresholds", threshold_blocks(scored)),
        # A gap may follow from the outcome, so the figures by number of gaps would mislead.
        Section("Subgroups", strata.strata_blocks(pd.DataFrame(), result.subgroups, scored.outcome.kind)),
        Section("Updating", _updating(result)),
        Section("Rows", [*patients.selection_notes(notices), flow]),
        Section("Patients", _patients(result, inputs)),
        Section("Automatic decisions", decision_blocks(notices, {})),
        Section("Gaps", gaps.gap_blocks(inputs, scored.patients, is_weighted=is_weighted)),
        Section("Methods", [Paragraph(_methods(result))]),
        Section("TRIPOD+AI", checklist_blocks(_answers(result))),
    ]
    of_strata = strata.strata_checks(result.subgroups, result.figures.loc["auc", "value"])
    checks = [*doubts(notices), *words.cohort_checks(result), *of_strata]
    title = f"Validation of a published risk on {result.name}"
    return Document(title, sections, words.describe_cohort(result), words.verdict(result), checks)


def _updating(result: RiskValidation) -> Iterator[Block]:
    if not result.updates:
        return
    yield words.updates_table(result)
    yield Note(
        "Each row was scored by an update that was fitted without it, and a lower Brier score is better. The "
        "equations below were fitted on all rows. One that is adopted should be validated on another cohort."
    )
    for name, step in result.updates.items():
        yield Heading(words.STEPS[name] + " (advised)" * (step is result.advised))
        yield Code(step.equation)


def _patients(result: RiskValidation, inputs: pd.DataFrame) -> Iterator[Block]:
    schema = infer_schema(inputs, inputs.columns)[0]
    summary = summarise(encode(inputs, schema), schema, result.scored.outcome, result.scored.patients)
    table = characteristics({"This cohort": summary}, schema)
    return patients.characteristics_blocks("cohorts", table, schema.names, is_weighted=bool(result.weights))


def _describe_gaps(result: RiskValidation) -> str:
    scored, others = result.scored, result.inputs.auxiliaries
    if not scored.is_imputed:
        return "No input had a gap. Rows without an outcome were left out."
    return (
        f"Gaps in {counted(result.inputs.incomplete, 'row')} were imputed {len(scored.risks)} times by "
        f"chained equations, with the outcome{f' and {listed(others, 20)}' * bool(others)}, assuming "
        "that they are missing at random. Measures were pooled by Rubin's rules: shares and the AUC on the "
        "logit scale, observed/expected and the Brier score on the log scale. They describe the risk with "
        "every input measured. Rows without an outcome were left out."
    )


def _describe_updating(result: RiskValidation) -> str:
    steps = "; ".join(words.STEPS[name].lower() for name in result.updates)
    ridge = (
        f" New coefficients had a light ridge, and a term had to vary in {FEWEST_PATIENTS} patients."
    ) * ("refit" in result.updates)
    weighted = ", weighted for censoring" * result.scored.outcome.kind.is_censored
    return (
        f"Updates ({steps}) were fitted by logistic regression{weighted}, and compared by the Brier score in "
        f"{FOLDS}-fold cross-validation.{ridge}"
    ) * bool(steps)


def _methods(result: RiskValidation) -> str:
    scored, outcome = result.scored, result.scored.outcome
    parts = [
        f"We scored an existing estimate of {outcome.kind.describe()}, unchanged, in {len(result.rows):,} of "
        f"{len(result.frame):,} rows.",
        patients.describe_outcome_of(outcome, scored.patients),
        _describe_gaps(result),
        outcome.kind.describe_weights(outcome),
        methods.describe_weighting(outcome, result.weights),
        methods.describe_measures(scored),
        "The integrated calibration index is from a lowess curve with a span of 2/3.",
        _describe_updating(result),
        methods.describe_software(result.seed),
    ]
    return " ".join(filter(None, parts))


def _answers(result: RiskValidation) -> dict[str, str]:
    scored, kind = result.scored, result.scored.outcome.kind
    outcome, found = (
        patients.describe_outcome_of(scored.outcome, scored.patients),
        headline(result.figures, kind),
    )
    return common_answers(scored, result.figures, [*result.subgroups], result.seed) | {
        "1": f"External validation of a model for {kind.describe()} in [population].",
        "2": f"We validated a model for {kind.describe()} in {len(result.rows):,} rows. {found}",
        "10": f"All rows of the table with an outcome were used. {outcome}",
        "11": _describe_gaps(result),
        "12a": "Every row was used for evaluation.",
        "12f": _describe_updating(result),
        "12g": "See The risk. predictions.csv holds those that were scored here.",
        "21": outcome,
        "24": "See Updating." * bool(result.updates),
        "26": "The figures hold for patients like these. Say how others would differ.",
        "27a": "",
    }

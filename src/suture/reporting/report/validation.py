"""The report of `suture validate`, and the words that its summary shares."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from suture.base.errors import listed
from suture.base.notices import shareable
from suture.base.words import number, percent, share_with_interval, with_interval
from suture.estimators.card import Update
from suture.reporting import summary
from suture.reporting.report import gaps, methods, patients, performance, strata
from suture.reporting.report.answers import common_answers, headline
from suture.reporting.report.document import Block, Report, Section, Table, Text
from suture.reporting.report.tripod import checklist_blocks
from suture.validation.diagnostics.cohort import characteristics
from suture.validation.diagnostics.strata import by_stratum, gap_bands, observed_and_predicted
from suture.validation.external import ValidationResult
from suture.validation.held_out import FIGURES

_FAR, _MORE_GAPS, _ENOUGH_CASES = 0.8, 0.2, 100


def validation_report(result: ValidationResult) -> Report:
    scored, notices = result.scored, shareable(result.notices)
    missing = np.isnan(result.values)
    predictors = pd.DataFrame(result.values, columns=result.model.model_.inputs.schema.names)
    left_out = {"no outcome": result.without_outcome, "no predictor": result.without_predictors}
    flow = patients.flow_table(len(result.frame), left_out, scored.outcome, {})
    calls = Text(summary.describe_calls(scored), "note")
    by_gaps = by_stratum(scored, gap_bands(missing.sum(axis=1)))
    sections = [
        Section("Performance", [figures_table(result), calls, *performance.curve_blocks(scored, {})]),
        Section("Thresholds", performance.threshold_blocks(scored)),
        Section("Each class", performance.class_blocks(scored)),
        Section("Subgroups", strata.strata_blocks(by_gaps, result.subgroups)),
        Section("Recalibration", _recalibration(result)),
        Section("Rows", [*patients.selection_notes(notices), flow]),
        Section("Patients", _patients(result)),
        Section("Automatic decisions", patients.decision_blocks(notices, {})),
        Section("Gaps", gaps.gap_blocks(predictors, scored.patients)),
        Section("Methods", [Text(_methods(result))]),
        Section("TRIPOD+AI", checklist_blocks(_answers(result))),
    ]
    checks = [
        *patients.doubts(notices),
        *cohort_checks(result),
        *performance.threshold_checks(scored, result.figures),
        *strata.strata_checks(result.subgroups, result.figures.loc["auc", "value"]),
    ]
    return Report(f"Validation on {result.name}", describe_cohort(result), verdict(result), checks, sections)


def describe_cohort(result: ValidationResult) -> str:
    lines = [
        f"The model predicts {summary.what_is_predicted(result.card)}.",
        result.card.update_note,
        summary.describe_outcome(result.scored.outcome),
        f"{percent(np.isnan(result.values).mean())} of the predictors' cells are missing.",
    ]
    if left_out := len(result.frame) - len(result.rows):
        lines.append(f"Rows left out, without an outcome or any predictor: {left_out:,}.")
    return " ".join(filter(None, lines))


def figures_table(result: ValidationResult) -> Table:
    tables = {"This cohort (95% interval)": result.figures}
    if result.card.figures:
        tables["When last updated" if result.card.updates else "When developed"] = result.earlier
    rows = [
        [label, *(with_interval(table.loc[name]) for table in tables.values())]
        for name, label in FIGURES.items()
    ]
    data = pd.concat([result.figures, result.earlier.add_prefix("earlier_")], axis="columns").reset_index()
    return Table("performance", data, ["", *tables], rows)


def verdict(result: ValidationResult) -> list[str]:
    scored, auc = result.scored, result.figures.loc["auc"]
    lines = [
        "These are the rows that the model was fitted on, so every figure flatters it."
    ] * result.repeats_training
    if np.isnan(auc["value"]):
        lines.append("All these rows have the same outcome, so how well the model ranks cannot be judged.")
    else:
        lines += summary.judge_figures(result.figures, scored.outcome)
        if result.card.figures:
            lines.append(
                f"The AUC is {number(auc['value'])} here, against "
                f"{with_interval(result.earlier.loc['auc'])} before."
            )
    if scored.outcome.event is not None:
        observed, predicted = observed_and_predicted(scored, scored.outcome.event)
        lines.append(
            f"It predicts a mean risk of {percent(predicted)}, and "
            f"{share_with_interval(observed)} "
            "had the event."
        )
    if result.recalibration is not None:
        change = result.recalibration.scored.differences(scored).loc["brier"]
        lines.append(f"Recalibration changes the Brier score by {with_interval(change)}; lower is better.")
    return lines


def cohort_checks(result: ValidationResult) -> Iterator[str]:
    if result.figures.loc["auc", "low"] > result.earlier.loc["auc", "high"] and not result.repeats_training:
        yield "The AUC is clearly higher than before. Check that none of these patients trained the model."
    if (shifts := result.shifts) is not None:
        if len(far := shifts["column"][shifts["difference"].abs() > _FAR]):
            yield f"Far from the first cohort: {listed(far)}. Other patients, or another unit or coding?"
        if len(emptier := shifts["column"][shifts["missing_here"] - shifts["missing_before"] > _MORE_GAPS]):
            yield f"Missing much more often here: {listed(emptier)}."
    if (rarest := min(result.scored.outcome.counts.values())) < _ENOUGH_CASES:
        yield f"Rows with the rarest outcome: {rarest:,}. A precise validation needs about {_ENOUGH_CASES}."


def _patients(result: ValidationResult) -> Iterator[Block]:
    schema, first, here = result.model.model_.inputs.schema, result.card.cohort, result.cohort
    if first is None or result.shifts is None:
        yield Text("The model holds no description of its training rows to compare with.")
        yield from patients.characteristics_blocks(
            "cohorts", characteristics({"This cohort": here}, schema), schema.names
        )
        return
    outcome = result.scored.outcome
    labels = range(len(outcome.classes)) if outcome.event is None else [outcome.event]
    shares = [
        (
            "The event" if at == outcome.event else f"Class '{outcome.classes[at]}'",
            first.class_shares[at],
            here.class_shares[at],
        )
        for at in labels
    ]
    shares.append(("Rows without a gap", first.complete, here.complete))
    rows = [[name, percent(before), percent(now)] for name, before, now in shares]
    yield Table(
        "case_mix",
        pd.DataFrame(shares, columns=["share", "first", "here"]),
        ["", "First cohort", "This cohort"],
        rows,
    )
    shifts = result.shifts.set_index("column")
    distance = (
        shifts["difference"].abs().fillna(0) + (shifts["missing_here"] - shifts["missing_before"]).abs()
    )
    table = characteristics({"First cohort": first, "This cohort": here}, schema)
    farthest = distance.sort_values(ascending=False, kind="stable").index.tolist()
    yield from patients.characteristics_blocks("cohorts", table, farthest, shifts["difference"])
    yield Text(
        "A standardised difference is the change in the mean, in pooled deviations; for a category, the "
        "largest over its levels. Beyond 0.2 it is worth a look.",
        "note",
    )


def _recalibration(result: ValidationResult) -> Iterator[Block]:
    if result.recalibration is None:
        return
    yield Text(
        f"{_describe_update(result.recalibration.update)} The updated model is model.suture in this folder."
    )
    figures = result.recalibration.figures
    rows = [
        [FIGURES[name], with_interval(result.figures.loc[name]), with_interval(figures.loc[name])]
        for name in FIGURES
    ]
    yield Table("recalibration", figures.reset_index(), ["", "As it was", "Recalibrated"], rows)
    yield Text(
        "Each row was scored by an update that was fitted without it. The updated model is calibrated to "
        "this cohort by construction, and should be validated on another.",
        "note",
    )


def _describe_update(update: Update) -> str:
    shift = f"{update.intercepts[0]:+.3f}" if len(update.intercepts) == 1 else "an intercept for each class"
    return f"The log odds were multiplied by {update.slope:.3f}, and shifted by {shift}."


def _methods(result: ValidationResult) -> str:
    parts = [
        f"We applied a saved model for {summary.what_is_predicted(result.card)}, unchanged, to "
        f"{len(result.rows):,} of {len(result.frame):,} rows.",
        summary.describe_outcome(result.scored.outcome),
        "Gaps were handled by the saved model, and no outcome was imputed.",
        methods.describe_censoring(result.card),
        methods.describe_measures(result.scored),
        "We then recalibrated the model's log odds, and cross-validated that update."
        * bool(result.recalibration),
        methods.describe_software(result.seed),
    ]
    return " ".join(filter(None, parts))


def _answers(result: ValidationResult) -> dict[str, str]:
    predicted, outcome = (
        summary.what_is_predicted(result.card),
        summary.describe_outcome(result.scored.outcome),
    )
    answers = common_answers(result.card, result.scored, result.figures, [*result.subgroups], result.seed) | {
        "1": f"External validation of a model for {predicted} in [population].",
        "2": f"We validated a model for {predicted} in {len(result.rows):,} rows. {headline(result.figures)}",
        "10": f"All usable rows of the table were used. {outcome}",
        "11": "Rows without an outcome or without any predictor were left out; the model handled other gaps.",
        "12a": "Every row was used for evaluation.",
        "16": "See Patients. Say how the settings, eligibility and definitions differ.",
        "20c": "See Patients." * (result.shifts is not None),
        "21": outcome,
        "26": "The figures hold for patients like these. Say how others would differ.",
    }
    if result.recalibration is not None:
        answers |= {"12f": _describe_update(result.recalibration.update), "24": "See Recalibration."}
    return answers

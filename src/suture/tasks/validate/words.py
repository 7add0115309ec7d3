"""The result of `validate` in words. The terminal and the report share them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from suture.base.errors import listed
from suture.base.words import number, percent, share_with_interval, with_interval
from suture.reporting.document import Table
from suture.reporting.sections.over_time import last_horizon, unfollowed_lines
from suture.reporting.sections.patients import describe_landmark
from suture.reporting.sections.performance import intervals_table
from suture.validation.diagnostics.over_time import horizon_table
from suture.validation.diagnostics.strata import observed_and_predicted
from suture.validation.external import ValidationResult

_FAR, _MORE_GAPS, _ENOUGH_CASES = 0.8, 0.2, 100


def describe_cohort(result: ValidationResult) -> str:
    lines = [
        f"The model predicts {result.card.kind.describe()}.",
        describe_landmark(result.card, result.flow),
        result.card.update_note,
        result.scored.outcome.describe(),
        f"{percent(np.isnan(result.values).mean())} of the predictors' cells are missing.",
    ]
    if left_out := len(result.frame) - len(result.rows):
        lines.append(f"Rows left out, without an outcome or any predictor: {left_out:,}.")
    return " ".join(filter(None, lines))


def metrics_table(result: ValidationResult) -> Table:
    tables = {"This cohort (95% interval)": result.figures}
    if result.card.figures:
        tables["When last updated" if result.card.updates else "When developed"] = result.earlier
    data = pd.concat([result.figures, result.earlier.add_prefix("earlier_")], axis="columns").reset_index()
    return intervals_table(result.card.kind, tables, "performance", data)


def horizons(result: ValidationResult) -> pd.DataFrame:
    """The table by horizon, with the AUC that the model was saved with where it has one."""
    table, before = horizon_table(result), {time: saved["auc"][0] for time, saved in result.card.by_horizon}
    return table.assign(earlier_auc=table["horizon"].map(before)) if before else table


def verdict(result: ValidationResult) -> list[str]:
    held_out, auc = result.scored, result.figures.loc["auc"]
    lines = [
        "These are the rows that the model was fitted on, so every figure flatters it."
    ] * result.repeats_training
    if np.isnan(auc["value"]):
        lines.append("All these rows have the same outcome, so how well the model ranks cannot be judged.")
    else:
        lines += result.card.kind.judge(result.figures)
        if result.card.figures:
            lines.append(
                f"The AUC is {number(auc['value'])} here, against "
                f"{with_interval(result.earlier.loc['auc'])} before."
            )
        elif result.card.rows:
            lines.append("The model holds no earlier figures for this horizon.")
    if held_out.rule.event is not None:
        observed, predicted = observed_and_predicted(held_out, held_out.rule.event)
        share = share_with_interval(observed)
        lines.append(f"It predicts a mean risk of {percent(predicted)}, and {share} had the event.")
    if result.recalibration is not None:
        change = result.recalibration.scored.differences(held_out).loc["brier"]
        lines.append(f"Recalibration changes the Brier score by {with_interval(change)}; lower is better.")
    return [*lines, *last_horizon(result.card.kind, "All this is")]


def cohort_checks(result: ValidationResult) -> Iterator[str]:
    yield from unfollowed_lines(result.scored)
    if result.figures.loc["auc", "low"] > result.earlier.loc["auc", "high"] and not result.repeats_training:
        yield "The AUC is clearly higher than before. Check that none of these patients trained the model."
    if (shifts := result.shifts) is not None:
        if len(far := shifts["column"][shifts["difference"].abs() > _FAR]):
            yield f"Far from the first cohort: {listed(far)}. Other patients, or another unit or coding?"
        if len(emptier := shifts["column"][shifts["missing_here"] - shifts["missing_before"] > _MORE_GAPS]):
            yield f"Missing much more often here: {listed(emptier)}."
    if (rarest := min(result.scored.outcome.counts.values())) < _ENOUGH_CASES:
        yield f"Rows with the rarest outcome: {rarest:,}. A precise validation needs about {_ENOUGH_CASES}."

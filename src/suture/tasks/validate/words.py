"""The result of `validate` in words. The terminal and the report share them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from suture.base.errors import listed
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.words import number, percent, with_interval
from suture.outcomes import Outcome
from suture.reporting.document import Table
from suture.reporting.sections.methods import describe_weighting
from suture.reporting.sections.over_time import unfollowed_lines
from suture.reporting.sections.patients import describe_landmark, describe_outcome_of
from suture.reporting.sections.performance import intervals_table, leading_rows
from suture.reporting.verdicts import mean_risks
from suture.validation.diagnostics.over_time import horizon_table
from suture.validation.external import ValidationResult
from suture.validation.held_out import HeldOut

_FAR, _MORE_GAPS, _ENOUGH_CASES = 0.8, 0.2, 100
_ENOUGH_NUMBERS = 234  # By the chi-squared distribution of a variance.


def describe_cohort(result: ValidationResult) -> str:
    lines = [
        f"The model predicts {result.card.kind.describe()}.",
        describe_landmark(result.card, result.flow),
        result.card.update_note,
        describe_outcome_of(result.scored.outcome, result.scored.patients),
        describe_weighting(result.scored.outcome, result.weights),
        f"{percent(np.isnan(result.values).mean())} of the predictors' cells are missing.",
    ]
    if left_out := len(result.frame) - len(result.rows):
        weight = ", a weight" * bool(result.weightless)
        lines.append(f"Rows left out, without an outcome{weight} or any predictor: {left_out:,}.")
    return " ".join(filter(None, lines))


def leading_figures(result: ValidationResult) -> pd.DataFrame:
    return leading_rows(result.figures, result.card.kind, result.has_threshold)


def metrics_table(result: ValidationResult) -> Table:
    tables = {"This cohort (95% interval)": leading_figures(result)}
    if result.card.figures:
        tables["When last updated" if result.card.updates else "When developed"] = result.earlier
    data = pd.concat([result.figures, result.earlier.add_prefix("earlier_")], axis="columns").reset_index()
    return intervals_table(result.card.kind, tables, "performance", data)


def horizons(result: ValidationResult) -> pd.DataFrame:
    """The table by horizon, with the AUC that the model was saved with where it has one."""
    table, before = horizon_table(result), {time: saved["auc"][0] for time, saved in result.card.by_horizon}
    return table.assign(earlier_auc=table["horizon"].map(before)) if before else table


def describe_calibration(held_out: HeldOut, figures: pd.DataFrame) -> list[str]:
    ratio, index = figures.loc["observed_expected"], figures.loc["ici", "value"]
    return [
        *mean_risks(held_out),
        f"Observed/expected is {with_interval(ratio, 2)}, and a risk lies on average "
        f"{number(100 * index, 1)} percentage points from the observed one (integrated calibration index).",
    ]


def size_checks(outcome: Outcome) -> Iterator[str]:
    kind, rarest = outcome.kind, min(outcome.patients(np.arange(len(outcome))).values())
    if kind.has_classes and rarest < _ENOUGH_CASES:
        rows = "on the smaller side of the most even step" if kind.is_ordered else "with the rarest outcome"
        if outcome.follow_up:
            is_event = rarest == (outcome.labels == outcome.event).sum()
            rows = f"{'with' if is_event else 'known to be without'} the event by the horizon"
        count = f"under {FEWEST_PATIENTS}" if kind.is_ordered and rarest < FEWEST_PATIENTS else f"{rarest:,}"
        yield f"Rows {rows}: {count}. A precise validation needs about {_ENOUGH_CASES}."
    elif not kind.has_classes and rarest < _ENOUGH_NUMBERS:
        yield f"Rows with an outcome: {rarest:,}. To know the errors' SD within 10% needs {_ENOUGH_NUMBERS}."


def cohort_checks(result: ValidationResult) -> Iterator[str]:
    yield from unfollowed_lines(result.scored)
    kind = result.card.kind
    name = kind.leading[0]
    if result.figures.loc[name, "low"] > result.earlier.loc[name, "high"] and not result.repeats_training:
        higher = f"The {kind.metrics()[name].label} is clearly higher than before."
        yield f"{higher} Check that none of these patients trained the model."
    if (shifts := result.shifts) is not None:
        if len(far := shifts["column"][shifts["difference"].abs() > _FAR]):
            yield f"Far from the first cohort: {listed(far)}. Other patients, or another unit or coding?"
        if len(emptier := shifts["column"][shifts["missing_here"] - shifts["missing_before"] > _MORE_GAPS]):
            yield f"Missing much more often here: {listed(emptier)}."
    yield from size_checks(result.scored.outcome)

"""The result of `fit` in words. The terminal and the report share them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from suture.base.errors import counted, listed
from suture.base.measurements import measurement
from suture.base.settings import Setting
from suture.base.words import percent
from suture.reporting.document import Table
from suture.reporting.metric_words import metric_decimals, metric_text
from suture.reporting.sections.methods import describe_weighting
from suture.reporting.sections.over_time import picked_horizons
from suture.reporting.sections.patients import describe_landmark, describe_outcome_of
from suture.reporting.sections.performance import leading_rows
from suture.tasks.fit.selection_section import describe_selection
from suture.validation.evaluation import Evaluation
from suture.validation.fit_result import FitResult
from suture.validation.held_out import HeldOut

_TERMINAL = 82


def describe_run(result: FitResult) -> list[str]:
    """What was predicted, from which rows, and how it was validated."""
    splits, predictors = result.evaluation.trial, result.predictors
    why = splits.outcome.event_reason
    reason = "" if why in ("", "as asked") else f" ({why}; {Setting('event')} changes it)"
    left_out = {
        "without an outcome": result.without_outcome,
        "with a weight of 0": result.weightless,
        "without any predictor": splits.without_predictors,
    }
    lines = [
        " ".join([f"Predicts {result.card.kind.describe()}{reason}.", *picked_horizons(splits.outcome)]),
        f"{describe_outcome(result)} {counted(predictors.shape[1], 'predictor')}, with "
        f"{percent(predictors.isna().to_numpy().mean())} of their cells missing.",
    ]
    if weighting := describe_weighting(splits.outcome, result.card.weights):
        lines.append(weighting)
    if result.flow:
        lines.insert(1, describe_landmark(result.card, result.flow))
    if any(left_out.values()):
        counts = [f"{counted(count, 'row')} {why}" for why, count in left_out.items() if count]
        lines.append(f"Left out: {', '.join(counts)}.")
    return [*lines, describe_validation(result), *describe_history(result), *describe_choices(result)]


def describe_history(result: FitResult) -> list[str]:
    """Which gaps earlier visits fill, and how the model does without them."""
    carrying, alone = result.model.model_.carrying, result.evaluation.alone
    if carrying is None or alone is None:
        return []
    names, kind = np.array(carrying.schema.names), result.card.kind
    known, metrics = kind.metrics(), [kind.leading[0], "calibration_slope", "calibration_intercept"]
    ranking, slope, intercept = (metric_text(known[name], alone.interval(name)) for name in metrics)
    ways = {"carried forward": carrying.constant, "estimated from the last known value": carrying.lasting}
    how = "; ".join(f"{way}: {listed(names[columns], 3)}" for way, columns in ways.items() if len(columns))
    return [
        f"Gaps are filled from the patient's earlier visits ({how}), and the figures assume that the table "
        f"has those. For a row alone, as on the bedside page, the {known[metrics[0]].label} is {ranking}, "
        f"the calibration slope {slope} and the intercept {intercept}."
    ]


def describe_outcome(result: FitResult) -> str:
    """Where all rows were scored, their risk is stated with the weights that scored them."""
    splits = result.evaluation.trial
    return describe_outcome_of(
        splits.outcome if splits.is_holdout else result.evaluation.scored.outcome, splits.patients
    )


def describe_validation(result: FitResult) -> str:
    splits = result.evaluation.trial
    if splits.is_holdout:
        return (
            f"Tested on the {splits.tested.sum():,} rows where {result.holdout}, after fitting on the other "
            f"{(~splits.tested).sum():,}. The saved model is fitted on all."
        )
    repeats, group = len(splits.fold_of), result.card.decisions.group
    together = [f"rows of one '{group}'"] if group and not result.flow else []
    together += [counted(splits.copies, "copied record")] if splits.copies else []
    return (
        f"Tested on unseen rows: {splits.fold_of.max() + 1} folds"
        + (f", repeated {repeats} times" if repeats > 1 else "")
        + (f", keeping together {' and '.join(together)}." if together else ".")
    )


def candidates_by_stage(result: FitResult) -> dict[str, Mapping[str, Any]]:
    plan = result.model.plan(result.card.kind)
    return {
        "imputer": plan.imputers,
        "selector": plan.selectors,
        "cleaner": plan.cleaners,
        "model": plan.classifiers,
    }


def describe_choices(result: FitResult) -> list[str]:
    """For each stage with several candidates, the saved model's choice and how often each won a fold."""
    lines = []
    for stage, options in candidates_by_stage(result).items():
        if len(options) > 1:
            wins = ", ".join(f"{name} {count}" for name, count in result.evaluation.chosen[stage].items())
            lines.append(f"Chosen {stage}: {result.model.chosen_[stage]} (folds won: {wins}).")
    lines += (selection := describe_selection(result))
    if len(used := result.model.model_.inputs.schema.names) < len(result.candidates):
        which = "those" if selection else listed(used, 20)
        lines.append(f"The saved model uses only {which}, and asks new patients for no more.")
    if result.model.model_.keeps_rows:
        lines.append(
            "The saved model holds training rows, as a method you named must, or rests in part on under five "
            "patients. Guard it as patient data."
        )
    return lines


def metrics_table(result: FitResult, *, is_narrow: bool = False) -> Table:
    """Each metric with its interval, the baseline's value, and how to read it if there is room."""
    evaluation, kind = result.evaluation, result.card.kind
    ours, theirs, plain = evaluation.figures, evaluation.baseline, kind.baseline
    shown = leading_rows(ours, kind, result.is_threshold_chosen).index
    baseline = plain.heading if is_narrow else f"{plain.heading} regression"
    rows = [
        [
            metric.label,
            metric_text(metric, ours.loc[name]),
            measurement(theirs.loc[name, "value"], metric_decimals(metric, ours.loc[name])),
            metric.hint,
        ]
        for name, metric in kind.metrics().items()
        if name in shown
    ]
    data = pd.concat([ours, theirs.add_prefix(f"{plain.method}_")], axis="columns").reset_index()
    headers = ["", "Model (95% interval)", baseline, ""]
    if is_narrow and sum(max(map(len, cells)) + 2 for cells in zip(headers, *rows, strict=True)) > _TERMINAL:
        headers, rows = headers[:-1], [row[:-1] for row in rows]
    return Table(headers, rows, name="performance", data=data)


def distinct_comparators(evaluation: Evaluation) -> dict[str, HeldOut]:
    """Each comparator's risks, unless they are the model's own, as when the model is the baseline."""
    pairs = evaluation.rivals.items()
    return {name: theirs for name, (ours, theirs) in pairs if not np.array_equal(ours.risks, theirs.risks)}

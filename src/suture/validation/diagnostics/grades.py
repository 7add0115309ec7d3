"""An ordered outcome as a report may show it: a grade of few patients is one with its neighbour."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.outcomes import Outcome
from suture.validation.held_out import HeldOut
from suture.validation.interval_columns import interval_columns

STEP_METRICS = ("auc", "brier", "calibration_slope", "calibration_intercept")


def pooling_rare_grades(outcome: Outcome, patients: Indices) -> Outcome:
    """The outcome to count. Unless it has rare grades, that is the outcome itself."""
    if not (kind := outcome.kind).is_ordered:
        return outcome
    labels, names = kind.cohort_parts(outcome, patients)
    if len(names) == len(kind.classes):
        return outcome
    grades = tuple(name.removeprefix(f"{kind.target}: ") for name in names)
    return replace(outcome, kind=replace(kind, classes=grades), labels=labels)


def shown_steps(held_out: HeldOut) -> dict[int, HeldOut]:
    """The steps between pooled grades, under the position of the grade that each leads up to."""
    pooled = pooling_rare_grades(held_out.outcome, held_out.patients)
    lowest = (int(held_out.labels[pooled.labels == at].min()) for at in range(1, len(pooled.classes)))
    return {grade: held_out.each_step[grade - 1] for grade in lowest} if held_out.each_step else {}


def step_name(step: HeldOut) -> str:
    """Such as "III or higher"."""
    return step.outcome.event_name


def step_table(held_out: HeldOut) -> pd.DataFrame:
    """For each step, the rows that reached it, and how well that was predicted."""
    rows: list[dict[str, Any]] = []
    for step in shown_steps(held_out).values():
        observed, predicted = step.observed_and_predicted(1)
        row = {"step": step_name(step), "rows": int(step.labels.sum()), "predicted": predicted}
        row |= interval_columns("observed", observed)
        for name in STEP_METRICS:
            row |= interval_columns(name, step.interval(name))
        rows.append(row)
    return pd.DataFrame(rows)


def pooled_calls(held_out: HeldOut) -> tuple[Outcome, list[Indices]]:
    """The outcome and each repeat's calls, both in pooled grades."""
    calls = [held_out.calls(repeat) for repeat in range(len(held_out.risks))]
    pooled = pooling_rare_grades(held_out.outcome, held_out.patients)
    if pooled is not held_out.outcome:
        calls = [np.searchsorted([*shown_steps(held_out)], own, side="right") for own in calls]
    return pooled, calls

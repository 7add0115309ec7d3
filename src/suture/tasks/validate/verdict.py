"""Whether a model holds in this cohort, and what to do next. The terminal and the report open with it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from suture.base.settings import Setting
from suture.base.words import number, percent, with_interval
from suture.metrics.estimates import Interval
from suture.outcomes import margins
from suture.outcomes.continuous import LEVEL
from suture.reporting import verdicts
from suture.reporting.sections.over_time import last_horizon
from suture.tasks.validate.words import describe_calibration
from suture.validation.external import ValidationResult
from suture.validation.held_out import HeldOut


def verdict(result: ValidationResult) -> list[str]:
    held_out, figures, kind = result.scored, result.figures, result.card.kind
    ranking = kind.leading[0]
    if np.isnan(figures.loc[ranking, "value"]):
        lines = ["All these rows have the same outcome, so how well the model ranks cannot be judged."]
    else:
        change = margins.unpaired_difference(figures.loc[ranking], result.earlier.loc[ranking])
        finding, step = does_it_hold("The model", held_out, figures, change, _update_advice(result))
        lines = [finding, f"Next: {step}", *kind.judge(figures), *_against_earlier(result)]
    if result.repeats_training:
        lines[: 2 if lines[1:] else 0] = [
            "These are the rows that the model was fitted on, so every figure flatters it.",
            "Next: validate it on other patients. Until then, go by the figures of its own report.",
        ]
    if result.calibration is not None:
        lines += describe_calibration(held_out, result.calibration)
    lines += [
        *verdicts.far_classes(held_out),
        *_judge_update(result),
        *verdicts.classes_never_found(held_out),
    ]
    return [*lines, *verdicts.far_strata(result.subgroups), *last_horizon(kind, "All this is")]


def does_it_hold(
    subject: str, held_out: HeldOut, figures: pd.DataFrame, change: Interval | None, update: str | None
) -> tuple[str, str]:
    """The finding and the next step. ``change`` is in the ranking, and ``update`` is the advice on one."""
    kind, few = held_out.outcome.kind, verdicts.too_few(held_out)
    signal, far_classes = kind.signal(figures), verdicts.far_classes(held_out)
    faults = [*kind.calibration_faults(figures), *far_classes]
    more = "validate it on more patients."
    if signal < 0:
        return f"{subject} runs backwards here.", f"check the outcome's coding. {kind.remedy_for_reversal}"
    if few:
        return f"Whether {subject.lower()} holds here cannot be told. {few[0]}", update or more
    if not signal:
        return (
            f"{subject} is not shown to work here.",
            "do not use it here. Check each column's unit and coding.",
        )
    if faults and not kind.has_classes:  # Miscalibration alone lowers R², and an update mends that.
        change = None
    has_fallen = change is not None and margins.side(change, margins.RANKING_ELSEWHERE) < 0
    is_far_lower = change is not None and change.value < -margins.FAR * margins.RANKING_ELSEWHERE
    is_far_off, recalibrate = bool(far_classes) or _is_far_off(figures), Setting("recalibrate", True)
    if has_fallen and is_far_lower:
        return (
            f"{subject} does not hold here: it tells patients apart less well than before.",
            "check each column's unit and coding, or fit a model on this cohort. Recalibration cannot mend "
            "the ranking.",
        )
    if faults and is_far_off:
        step = update or f"update it to this cohort ({recalibrate})."
        return f"{subject} does not hold here as it is: it tells patients apart, but is miscalibrated.", step
    if is_far_off or is_far_lower:
        return (
            f"{subject} may not hold here: a figure is well off, but chance could explain it.",
            update or more,
        )
    flaws = ["tells patients apart a little less well"] * has_fallen + ["is a little miscalibrated"] * bool(
        faults
    )
    step = (
        f"see whether an update is worth it ({recalibrate})."
        if faults
        else "it needs no update for patients like these."
    )
    if flaws:
        return f"{subject} largely holds here, but {' and '.join(flaws)}.", update or step
    return f"{subject} holds here: no fault that matters shows.", update or step


def _is_far_off(figures: pd.DataFrame) -> bool:
    """Whether an estimate of calibration is far from its ideal, whatever its interval."""
    values = figures["value"]
    return values.get("coverage", LEVEL) < LEVEL - margins.FAR * margins.COVERAGE or any(
        abs(values[name] - margins.IDEALS[name]) > margins.FAR * margins.calibration_margin(figures, name)
        for name in ("calibration_slope", "calibration_intercept")
    )


def _against_earlier(result: ValidationResult) -> Iterator[str]:
    name = result.card.kind.leading[0]
    if result.card.figures:
        yield (
            f"The {result.card.kind.metrics()[name].label} is {number(result.figures.loc[name, 'value'])} "
            f"here, against {with_interval(result.earlier.loc[name])} before."
        )
    elif result.card.rows:
        yield "The model holds no earlier figures for this horizon."


def _weigh_update(result: ValidationResult) -> tuple[bool, str]:
    """It is worth using if it lowers the errors, or mends a fault without raising them; and those changes."""
    assert result.recalibration is not None
    kind, updated = result.card.kind, result.recalibration
    differences = updated.scored.differences(result.scored)
    errors = differences.loc[[name for name in differences.index if kind.metrics()[name].direction < 0]]
    standing, changes = verdicts.weigh(kind, errors, result.scored)
    is_mended = bool({*kind.calibration_faults(result.figures)} - {*kind.calibration_faults(updated.figures)})
    return standing == "better" or (is_mended and standing != "worse"), changes


def _update_advice(result: ValidationResult) -> str | None:
    if result.recalibration is None:
        return None
    if _weigh_update(result)[0]:
        return "use the updated model here, and validate it on later patients."
    return "keep the model as it was, since the update gains nothing that matters."


def _judge_update(result: ValidationResult) -> Iterator[str]:
    if result.recalibration is None:
        return
    is_better, changes = _weigh_update(result)
    standing, advice = ("better", "prefer") if is_better else ("no better", "leave")
    yield f"The update is {standing} than the model as it was, so {advice} it: {changes}."
    if "coverage" in result.figures.index:
        was, now = (percent(one.figures.loc["coverage", "value"]) for one in (result, result.recalibration))
        yield f"Its intervals then hold {now} of outcomes, against {was}."

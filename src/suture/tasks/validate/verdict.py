"""Whether a model holds in this cohort, and what to do next. The terminal and the report open with it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from suture.base.settings import Setting
from suture.base.words import number, percent, with_interval
from suture.metrics.estimates import Interval
from suture.outcomes import margins
from suture.outcomes.continuous import EXPECTED, LEVEL
from suture.outcomes.margins import Standing
from suture.reporting import verdicts
from suture.reporting.sections.over_time import last_horizon
from suture.tasks.validate.words import describe_calibration
from suture.validation.external import ValidationResult
from suture.validation.held_out import HeldOut


def verdict(result: ValidationResult) -> list[str]:
    held_out, figures, kind = result.scored, result.figures, result.card.kind
    ranking = kind.leading[0]
    if np.isnan(figures.loc[ranking, "value"]):
        opening = [
            "All these rows have the same outcome, so how well the model ranks cannot be judged.",
            "Next: validate it on patients whose outcomes differ.",
        ]
        lines = []
    else:
        change = margins.unpaired_difference(_ranking(held_out, figures), result.earlier.loc[ranking])
        update, was_tried = _update_advice(result), result.recalibration is not None
        opening = does_it_hold(
            "The model", held_out, figures, change, update, result.subgroups, was_tried=was_tried
        )
        lines = [*kind.judge(figures), *_against_earlier(result)]
    if result.repeats_training:
        opening = [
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
    lines += [*verdicts.far_strata(result.subgroups), *last_horizon(kind, "All this is")]
    return [*opening, *lines, *verdicts.far_horizons(held_out)]


def does_it_hold(
    subject: str,
    held_out: HeldOut,
    figures: pd.DataFrame,
    change: Interval | None,
    update: str | None,
    subgroups: Mapping[str, pd.DataFrame],
    *,
    was_tried: bool,
) -> list[str]:
    """The finding, the next step and any caution. ``change`` is in the ranking.

    ``update`` advises an update that is worth using, and ``was_tried`` says that one was sought.
    """
    kind, few = held_out.outcome.kind, verdicts.too_few(held_out)
    signal, far = kind.signal(figures), [*verdicts.far_classes(held_out), *verdicts.far_horizons(held_out)]
    faults, recalibrate = [*kind.calibration_faults(figures), *far], Setting("recalibrate", True)
    more = "validate it on more patients."
    has_fallen = change is not None and margins.side(change, margins.RANKING_ELSEWHERE) < 0
    is_far_lower = change is not None and change.value < -margins.FAR * margins.RANKING_ELSEWHERE
    is_far_off = bool(far) or _is_far_off(figures)
    mend = update or (
        f"do not quote its {kind.output_word}s here, since no update is shown to mend them."
        if was_tried
        else f"update it to this cohort ({recalibrate})."
    )
    cautions: list[str] = []
    if signal < 0:
        finding, step = "runs backwards here.", f"check the outcome's coding. {kind.remedy_for_reversal}"
    elif few and not (far or _is_surely_shifted(figures)):
        return [f"Whether {subject.lower()} holds here cannot be told. {few[0]}", f"Next: {more}"]
    elif few:
        finding, step = "does not hold here as it is: it is miscalibrated.", mend if signal else more
        cautions = [f"Beyond that, little can be told. {few[0]}"]
    elif not signal:
        finding, step = (
            "is not shown to work here.",
            "do not use it here. Check each column's unit and coding.",
        )
    elif has_fallen and is_far_lower:
        finding = "does not hold here: it tells patients apart less well than before."
        step = (
            "check each column's unit and coding, or fit a model on this cohort. Recalibration cannot mend "
            "the ranking."
        )
    elif faults and is_far_off:
        finding, step = "does not hold here as it is: it tells patients apart, but is miscalibrated.", mend
    elif is_far_off or is_far_lower:
        finding, step = (
            "may not hold here: a figure is well off, but chance could explain it.",
            update or more,
        )
    else:
        flaws = ["tells patients apart a little less well"] * has_fallen
        flaws += ["is a little miscalibrated"] * bool(faults)
        if is_uneven := any(verdicts.far_strata(subgroups)):
            flaws.append("is far off in a subgroup")
        finding = (
            f"largely holds here, but {' and '.join(flaws)}."
            if flaws
            else "holds here: no fault that matters shows."
        )
        step = update or _without_update(subject, bool(faults), was_tried)
        if is_uneven:
            step = "do not rely on it in the subgroups that are far off. Otherwise, " + step
    return [f"{subject} {finding}", f"Next: {step}", *cautions]


def _ranking(held_out: HeldOut, figures: pd.DataFrame) -> Interval:
    """Miscalibration alone lowers R², so it is then taken about the best line: the squared correlation."""
    kind = held_out.outcome.kind
    if not kind.has_classes and kind.calibration_faults(figures):
        slope, shift = figures.loc[["calibration_slope", "calibration_intercept"], "value"]
        centre = np.average(held_out.risks[0, :, EXPECTED], weights=held_out.weights[0])
        held_out = replace(held_out, risks=centre + shift + slope * (held_out.risks - centre))
    return held_out.interval(kind.leading[0])


def _without_update(subject: str, has_faults: bool, was_tried: bool) -> str:
    if was_tried:
        return f"keep {subject.lower()} as it was, since no update is shown to gain anything that matters."
    if has_faults:
        return f"see whether an update is worth it ({Setting('recalibrate', True)})."
    return "it needs no update for patients like these."


def _is_surely_shifted(figures: pd.DataFrame) -> bool:
    """Whether the intercept's whole interval is far from 0, which even a few patients can show."""
    _, low, high = figures.loc["calibration_intercept"]
    least = margins.FAR * margins.calibration_margin(figures, "calibration_intercept")
    return bool(low > least or high < -least)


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


def _weigh_update(result: ValidationResult) -> tuple[bool, Standing, str]:
    """It is worth using if it lowers the errors, or mends a fault without raising them; and its errors."""
    assert result.recalibration is not None
    kind, updated = result.card.kind, result.recalibration
    differences = updated.scored.differences(result.scored)
    errors = differences.loc[[name for name in differences.index if kind.metrics()[name].direction < 0]]
    standing, changes = verdicts.weigh(kind, errors, result.scored)
    is_mended = bool(_faults(result.scored, result.figures) - _faults(updated.scored, updated.figures))
    return standing == "better" or (is_mended and standing not in ("worse", "mixed")), standing, changes


def _faults(held_out: HeldOut, figures: pd.DataFrame) -> set[str]:
    faults = {*held_out.outcome.kind.calibration_faults(figures)}
    return faults | ({"far off earlier"} if verdicts.far_horizons(held_out) else set())


def _update_advice(result: ValidationResult) -> str | None:
    is_worth_it = result.recalibration is not None and _weigh_update(result)[0]
    return "use the updated model here, and validate it on later patients." if is_worth_it else None


def _judge_update(result: ValidationResult) -> Iterator[str]:
    """Only the next step advises, since a better model may still be of no use."""
    if result.recalibration is None:
        return
    is_worth_it, standing, changes = _weigh_update(result)
    mends = ", and better calibrated" * (is_worth_it and standing != "better")
    yield f"The update is {verdicts.STANDINGS[standing]} the model as it was{mends}: {changes}."
    if "coverage" in result.figures.index:
        was, now = (percent(one.figures.loc["coverage", "value"]) for one in (result, result.recalibration))
        yield f"Its intervals then hold {now} of outcomes, against {was}."

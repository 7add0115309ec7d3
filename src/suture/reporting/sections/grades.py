"""How well an ordered outcome was predicted at each step of its scale."""

from collections.abc import Iterator

import numpy as np

from suture.base.privacy import FEWEST_PATIENTS
from suture.base.words import number, percent, share_with_interval, short_name, with_interval
from suture.reporting.document import Block, Note, Plot, Table
from suture.reporting.plots.curves import MODEL, calibration_plot, roc_plot
from suture.reporting.plots.style import COLOURS
from suture.reporting.sections.calls import confusion_blocks
from suture.reporting.sections.curves import band_caption, stacked
from suture.validation.diagnostics.curves import calibration_curve, risk_spread, roc_curve
from suture.validation.diagnostics.grades import shown_steps, step_name, step_table
from suture.validation.held_out import HeldOut
from suture.validation.interval_columns import interval_in

_FEWEST_TO_SMOOTH = 20


def grade_plots(held_out: HeldOut) -> Iterator[Block]:
    """The model's curves, with a line for each step."""
    steps = {step_name(step): step for step in _drawn(held_out).values()}
    if not steps:
        return
    found = {name: roc_curve(step, 1) for name, step in steps.items()}
    averaged = ", averaged over the folds" * bool(held_out.folds.max())
    caption = f"ROC curve of each step{averaged}. The nearer the top left corner, the better."
    yield Plot("roc", roc_plot(found, "1 − specificity"), caption, stacked(found))
    found = {name: calibration_curve(step, 1) for name, step in steps.items() if _can_be_smoothed(step)}
    if any(len(curve) > 1 for curve in found.values()):
        caption = "Smoothed calibration of each step. True chances lie on the dashed line."
        yield Plot("calibration", calibration_plot(found, None, "Predicted chance"), caption, stacked(found))
    if len(steps) < len(shown_steps(held_out)):
        yield Note(f"{len(steps)} evenly spaced steps are drawn. The table below has them all.")


def step_blocks(held_out: HeldOut) -> Iterator[Block]:
    if (table := step_table(held_out)).empty:
        return
    rows = [
        [
            row["step"],
            f"{row['rows']:,}",
            share_with_interval(interval_in(row, "observed")),
            percent(row["predicted"]),
            with_interval(interval_in(row, "auc"), 2),
            number(row["brier"]),
            with_interval(interval_in(row, "calibration_slope"), 2),
        ]
        for row in table.to_dict("records")
    ]
    headers = ["Grade", "Rows", "Observed", "Predicted", "AUC", "Brier", "Calibration slope"]
    yield Table(headers, rows, name="steps", data=table)
    note = "Each step sets the rows at or above a grade against those below it. Brackets hold 95% intervals."
    if len(table) < len(held_out.each_step):
        note += f" A grade of under {FEWEST_PATIENTS} patients is counted with its neighbour."
    yield Note(note)
    blocks = [_calibration(grade, step) for grade, step in _drawn(held_out).items()]
    yield from sorted(blocks, key=lambda block: isinstance(block, Note))
    yield from confusion_blocks(held_out)


def _drawn(held_out: HeldOut) -> dict[int, HeldOut]:
    """As many steps as there are colours."""
    steps = list(shown_steps(held_out).items())
    places = np.linspace(0, len(steps) - 1, min(len(steps), len(COLOURS))).round()
    return dict(steps[int(at)] for at in places)


def _can_be_smoothed(step: HeldOut) -> bool:
    return min(step.outcome.patients(step.patients).values()) >= _FEWEST_TO_SMOOTH


def _calibration(grade: int, step: HeldOut) -> Block:
    name, curve = step_name(step), calibration_curve(step, 1)
    if len(curve) < 2 or not _can_be_smoothed(step):
        return Note(f"No curve for '{name}': one side is too rare, or the chances are too alike.")
    figure = calibration_plot({MODEL: curve}, risk_spread(step, 1), f"Predicted chance of {short_name(name)}")
    caption = f"Calibration for '{name}'.{band_caption(curve)} The grey bars show where the chances fall."
    return Plot(f"calibration_step_{grade}", figure, caption, curve)

"""The curves of predicted risks."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd

from suture.base.arrays import Mask, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.reporting.document import Block, Note, Plot
from suture.reporting.plots import curves as curve_plots
from suture.reporting.plots.style import COLOURS
from suture.tables.matrix.top_coding import patient_counts
from suture.validation.diagnostics import curves
from suture.validation.held_out import HeldOut

_Lines = Mapping[str, tuple[HeldOut, int]]


def risk_plots(held_out: HeldOut, comparators: Mapping[str, HeldOut]) -> Iterator[Block]:
    """A curve for the model and each comparator or, without a single event, for each class."""
    event, shares = held_out.rule.event, curves.class_shares(held_out)
    is_common = common_classes(held_out)
    if event is None:
        commonest = sorted(is_common.nonzero()[0].tolist(), key=lambda label: -shares[label])
        order = sorted(commonest[: len(COLOURS)]) + commonest[len(COLOURS) :]
        lines = {str(held_out.outcome.classes[label]): (held_out, label) for label in order}
    else:
        lines = {name: (one, event) for name, one in {curve_plots.MODEL: held_out, **comparators}.items()}
    ranks = is_common.sum() > 1
    if ranks:
        found = _each(curves.roc_curve, lines)
        averaged = ", averaged over the folds" * bool(held_out.folds.max())
        caption = (
            f"ROC curve{averaged}. The nearer the top left corner, the better; the dashed line is chance."
        )
        yield Plot("roc", curve_plots.roc_plot(found), caption, stacked(found))
    spread = None if event is None else curves.risk_spread(held_out, event)
    yield _calibration(lines, spread, has_band=not held_out.is_imputed)
    if ranks:
        found = _each(curves.precision_recall_curve, lines)
        figure = curve_plots.precision_recall_plot(found, None if event is None else shares[event])
        caption = "Precision and recall: the share of alarms that are right, as more of the cases are found."
        yield Plot("precision_recall", figure, caption, stacked(found))
    if ranks and event is not None:
        found = _each(curves.decision_curve, lines)
        caption = (
            "Decision curve. The model helps at thresholds where it is above both treating all and zero."
        )
        yield Plot("decision_curve", curve_plots.decision_plot(found, shares[event]), caption, stacked(found))
    if event is None:
        drawn = f" The {len(COLOURS)} commonest are drawn." if len(lines) > len(COLOURS) else ""
        yield Note(f"Each curve sets one class against the rest.{drawn}")
    if held_out.outcome.kind.is_censored:
        yield Note("Measures and curves are weighted for censoring; Harrell's C and counts of rows are not.")


def common_classes(held_out: HeldOut) -> Mask:
    """Only a class with enough patients has curves and metrics of its own."""
    known, classes = held_out.outcome.known, len(held_out.outcome.classes)
    return patient_counts(held_out.labels[known], held_out.patients[known], classes) >= FEWEST_PATIENTS


def _calibration(lines: _Lines, spread: Vector | None, *, has_band: bool) -> Block:
    found = _each(curves.calibration_curve, lines)
    if not any(len(curve) > 1 for curve in found.values()):
        return Note("The patients are too few, or their risks too alike, for a calibration curve.")
    caption = "Smoothed calibration. True risks lie on the dashed line."
    if not has_band:  # It would take the imputed risks as known.
        found = {name: curve.assign(low=np.nan, high=np.nan) for name, curve in found.items()}
        caption += " The imputations are taken together, and the grey bars show where the risks fall."
    elif spread is not None:
        caption += band_caption(next(iter(found.values()))) + " The grey bars show where the risks fall."
    return Plot("calibration", curve_plots.calibration_plot(found, spread), caption, stacked(found))


def band_caption(curve: pd.DataFrame) -> str:
    return " The band is a 95% interval." * bool(curve["low"].notna().any())


def _each(curve: Callable[[HeldOut, int], pd.DataFrame], lines: _Lines) -> dict[str, pd.DataFrame]:
    return {name: curve(*line) for name, line in lines.items()}


def stacked(found: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(found, names=["curve"]).reset_index(level=0).reset_index(drop=True)

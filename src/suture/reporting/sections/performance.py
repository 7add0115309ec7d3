"""How well risks did on unseen rows. Internal and external validation show the same tables and curves."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd

from suture.base.arrays import Mask, Matrix, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.words import number, percent, share_with_interval, with_interval
from suture.metrics.estimates import Interval
from suture.outcomes import OutcomeKind
from suture.reporting.document import Block, Heading, Note, Plot, Section, Table
from suture.reporting.plots import curves as curve_plots
from suture.reporting.plots.style import COLOURS
from suture.reporting.sections.over_time import at_last_horizon
from suture.reporting.sections.strata import strata_blocks
from suture.tables.matrix.top_coding import patient_counts
from suture.validation.diagnostics import curves
from suture.validation.diagnostics.strata import by_stratum, gap_bands
from suture.validation.held_out import HeldOut
from suture.validation.interval_columns import interval_columns, interval_in

_Lines = Mapping[str, tuple[HeldOut, int]]


def intervals_table(
    kind: OutcomeKind, columns: Mapping[str, pd.DataFrame], name: str = "", data: pd.DataFrame | None = None
) -> Table:
    """Tables of metrics side by side under their headers, with a row for each metric of the first."""
    metrics, tables = kind.metrics(), list(columns.values())
    rows = [[metrics[key].label, *(with_interval(one.loc[key]) for one in tables)] for key in tables[0].index]
    return Table(["", *columns], rows, name=name, data=data)


def detail_sections(
    held_out: HeldOut, values: Matrix, subgroups: Mapping[str, pd.DataFrame]
) -> list[Section]:
    """Performance by threshold, class and subgroup. ``values`` are the scored rows' predictors."""
    by_gaps = by_stratum(held_out, gap_bands(np.isnan(values).sum(axis=1)))
    kind = held_out.outcome.kind
    return [
        Section("Thresholds", at_last_horizon(kind, _threshold_blocks(held_out))),
        Section("Each class", _class_blocks(held_out)),
        Section("Subgroups", at_last_horizon(kind, strata_blocks(by_gaps, subgroups))),
    ]


def curve_blocks(held_out: HeldOut, comparators: Mapping[str, HeldOut]) -> Iterator[Block]:
    """A curve for the model and each comparator or, without a single event, for each class."""
    event, shares = held_out.rule.event, curves.class_shares(held_out)
    is_common = _common_classes(held_out)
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
        yield Plot("roc", curve_plots.roc_plot(found), caption, _stacked(found))
    yield _calibration(lines, None if event is None else curves.risk_spread(held_out, event))
    if ranks:
        found = _each(curves.precision_recall_curve, lines)
        figure = curve_plots.precision_recall_plot(found, None if event is None else shares[event])
        caption = "Precision and recall: the share of alarms that are right, as more of the cases are found."
        yield Plot("precision_recall", figure, caption, _stacked(found))
    if ranks and event is not None:
        found = _each(curves.decision_curve, lines)
        caption = (
            "Decision curve. The model helps at thresholds where it is above both treating all and zero."
        )
        yield Plot(
            "decision_curve", curve_plots.decision_plot(found, shares[event]), caption, _stacked(found)
        )
    if event is None:
        drawn = f" The {len(COLOURS)} commonest are drawn." if len(lines) > len(COLOURS) else ""
        yield Note(f"Each curve sets one class against the rest.{drawn}")
    if held_out.outcome.kind.is_censored:
        yield Note("Measures and curves are weighted for censoring; Harrell's C and counts of rows are not.")


def _common_classes(held_out: HeldOut) -> Mask:
    """Only a class with enough patients has curves and metrics of its own."""
    known, classes = held_out.outcome.known, len(held_out.outcome.classes)
    return patient_counts(held_out.labels[known], held_out.patients[known], classes) >= FEWEST_PATIENTS


def _calibration(lines: _Lines, spread: Vector | None) -> Block:
    found = _each(curves.calibration_curve, lines)
    if not any(len(curve) > 1 for curve in found.values()):
        return Note("The patients are too few, or their risks too alike, for a calibration curve.")
    caption = "Smoothed calibration. True risks lie on the dashed line."
    if spread is not None:
        caption += " The band is a 95% interval, and the grey bars show where the risks fall."
    return Plot("calibration", curve_plots.calibration_plot(found, spread), caption, _stacked(found))


def _threshold_blocks(held_out: HeldOut) -> Iterator[Block]:
    if held_out.threshold is None:
        return
    table = curves.threshold_table(held_out)
    shares = ("sensitivity", "specificity", "precision", "negative_predictive_value")
    rows = [
        [
            f"{100 * row['threshold']:g}%" + " (in use)" * bool(row["threshold"] == held_out.threshold),
            percent(row["alarms"]),
            *(share_with_interval(interval_in(row, name)) for name in shares),
            number(row["net_benefit"]),
        ]
        for row in table.to_dict("records")
    ]
    headers = ["Threshold", "Alarms", "Sensitivity", "Specificity", "Precision (PPV)", "NPV", "Net benefit"]
    yield Table(headers, rows, name="thresholds", data=table)
    yield Note(
        "A risk at or above the threshold is an alarm; brackets hold 95% intervals. Choose the threshold "
        "from what a missed case and a false alarm cost: one picked for looking best here will do worse "
        "elsewhere."
    )


def threshold_checks(held_out: HeldOut, metrics: pd.DataFrame) -> Iterator[str]:
    if held_out.threshold is not None and (sensitivity := metrics.loc["sensitivity", "value"]) < 0.5:
        found = f"only {percent(sensitivity)}" if sensitivity else "none"
        yield (
            f"At the threshold of {100 * held_out.threshold:g}%, {found} of the cases are found. "
            "See Thresholds for others."
        )


def _class_blocks(held_out: HeldOut) -> Iterator[Block]:
    if len(held_out.outcome.kind.headline) == 1:
        return
    names, records = ["auc", "sensitivity", "specificity", "precision"], []
    is_common, undefined = _common_classes(held_out), Interval(np.nan, np.nan, np.nan)
    for label, (name, count) in enumerate(held_out.outcome.counts.items()):
        records.append({"class": str(name), "rows": count})
        for metric in names:
            records[-1] |= interval_columns(
                metric, held_out.interval(metric, label) if is_common[label] else undefined
            )
    rows = [
        [str(row["class"]), f"{row['rows']:,}", *(with_interval(interval_in(row, name), 2) for name in names)]
        for row in records
    ]
    headers = ["Class", "Rows", *(held_out.outcome.kind.metrics()[name].label for name in names)]
    yield Table(headers, rows, name="classes", data=pd.DataFrame(records))
    counts = curves.confusion(held_out)
    digits = int(len(held_out.risks) > 1)
    rows = [
        [f"{place}. {name}", *(f"{count:,.{digits}f}" if count else "·" for count in row)]
        for place, (name, row) in enumerate(counts.iterrows(), 1)
    ]
    called = [f"{'Called ' * (len(rows) < 9)}{place}" for place in range(1, len(rows) + 1)]
    yield Heading("Confusion matrix")
    yield Table(
        ["True class", *called], rows, name="confusion", data=counts.add_prefix("called ").reset_index()
    )
    means = f" Counts are means over the {len(held_out.risks)} repeats." * digits
    yield Note(f"Each column is the class that was called, by its number.{means}")


def _each(curve: Callable[[HeldOut, int], pd.DataFrame], lines: _Lines) -> dict[str, pd.DataFrame]:
    return {name: curve(*line) for name, line in lines.items()}


def _stacked(found: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(found, names=["curve"]).reset_index(level=0).reset_index(drop=True)

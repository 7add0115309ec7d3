"""A model of curves through time, and the words that say at which horizon the rest of a page stands."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from suture.base.privacy import FEWEST_PATIENTS
from suture.base.settings import Setting
from suture.base.words import number, percent, quantity, share_with_interval, with_interval
from suture.outcomes import Outcome, OutcomeKind
from suture.outcomes.follow_up import EVENT
from suture.outcomes.survival import written
from suture.reporting.document import Block, Heading, Note, Plot, Table
from suture.reporting.plots import over_time as plots
from suture.reporting.plots.curves import MODEL, calibration_plot
from suture.reporting.sections.curves import band_caption
from suture.validation.diagnostics import over_time
from suture.validation.diagnostics.curves import calibration_curve, risk_spread
from suture.validation.held_out import HeldOut
from suture.validation.interval_columns import interval_in

_Row = Mapping[Any, Any]
_FEW = f"<{FEWEST_PATIENTS}"
_FEWEST_TO_SMOOTH = 20
_GROUP_NAMES = {
    1: ["All"],
    2: ["Lower risk", "Higher risk"],
    3: ["Low risk", "Middle", "High risk"],
    4: ["Lowest risk", "Low", "High", "Highest risk"],
}


def _count(value: float) -> str:
    return _FEW if pd.isna(value) else f"{value:,.0f}"


def _figure(name: str, digits: int) -> Callable[[_Row], str]:
    return lambda row: with_interval(interval_in(row, name), digits)


_COLUMNS: dict[str, tuple[str, Callable[[_Row], str]]] = {
    "events": ("Events", lambda row: _count(row["events"])),
    "at_risk": ("At risk", lambda row: _count(row["at_risk"])),
    "left_out": ("Left out", lambda row: _count(row["left_out"])),
    "observed": ("Observed", lambda row: share_with_interval(interval_in(row, "observed"), row["digits"])),
    "predicted": ("Predicted", lambda row: percent(row["predicted"], row["digits"])),
    "observed_expected": ("Observed/\nexpected", _figure("observed_expected", 2)),
    "auc": ("AUC", _figure("auc", 2)),
    "earlier_auc": ("AUC\nbefore", lambda row: number(row["earlier_auc"], 2)),
    "uno_c": ("Uno's C", _figure("uno_c", 2)),
    "brier": ("Brier score", _figure("brier", 3)),
    "calibration_slope": ("Calibration\nslope", _figure("calibration_slope", 2)),
}
_BRIEF = ("events", "left_out", "observed", "predicted", "auc")


def picked_horizons(outcome: Outcome) -> list[str]:
    """A sentence to follow the outcome's description, if its horizons were not given."""
    which, it = ("these horizons", "them") if outcome.kind.horizons[1:] else ("this horizon", "it")
    text = f"suture picked {which} from the follow-up ({Setting('horizon')} changes {it})."
    return [text] * outcome.has_round_horizons


def last_horizon(kind: OutcomeKind, subject: str = "These figures are") -> list[str]:
    """A sentence for what is shown at only one of several horizons."""
    return [f"{subject} at the last horizon, {written(kind.horizons[-1])}."] if kind.horizons[1:] else []


def at_last_horizon(kind: OutcomeKind, blocks: Iterable[Block], subject: str = "Shown") -> list[Block]:
    """The blocks, if there are any, under a note that says which horizon they are for."""
    found = list(blocks)
    return found and [*map(Note, last_horizon(kind, subject)), *found]


def unfollowed_lines(held_out: HeldOut) -> list[str]:
    return [one.text for one in held_out.unfollowed]


def horizons_table(table: pd.DataFrame, *, is_brief: bool = False) -> Table:
    """`horizon_table` in words. A brief one suits a terminal; the other has intervals on a second line."""

    def laid_out(cell: str) -> str:
        return cell if is_brief else cell.replace(" (", "\n").removesuffix(")")

    names = [name for name in (_BRIEF if is_brief else _COLUMNS) if name in table]
    names = [name for name in names if name != "left_out" or (table[name] != 0).any()]
    rows = [
        [written(row["horizon"]) + "*" * (not row["is_horizon"])]
        + [laid_out(_COLUMNS[name][1](row)) for name in names]
        for row in table.assign(digits=int(table["predicted"].min() < 0.05)).to_dict("records")
    ]
    return Table(["By", *(_COLUMNS[name][0] for name in names)], rows, name="horizons", data=table)


def brief_blocks(table: pd.DataFrame) -> list[Block]:
    """The table by horizon for a terminal, where it says more than the main table does."""
    return [horizons_table(table, is_brief=True), *_earlier_note(table)] if len(table) > 1 else []


def _earlier_note(table: pd.DataFrame) -> list[Note]:
    text = "* Not a horizon, but an earlier time at which nearly everybody can be scored."
    return [] if table["is_horizon"].all() else [Note(text)]


def over_time_blocks(
    held_out: HeldOut, table: pd.DataFrame, baseline: HeldOut | None = None
) -> Iterator[Block]:
    """``table`` is the `horizon_table`. A method that knows only classes has no curves, and no blocks."""
    if held_out.curves is None:
        return
    kind = held_out.outcome.kind
    yield horizons_table(table)
    yield from _earlier_note(table)
    yield Note(
        "Events came by that time, and rows at risk were still followed and had no earlier event. Under a "
        "figure is its 95% interval. The AUC sets those with the event by then against all others; Uno's C "
        "asks, of two patients, who had it first."
        + " Rows left out could not be followed so long, and are not scored."
        * bool(held_out.unfollowed)
    )
    label = f"Time ({kind.time_column})" if kind.time_column not in ("", "time") else "Time"
    ticks, shaded_from = over_time.round_ticks(held_out), over_time.left_out_from(held_out)
    axis = plots.TimeAxis(label, ticks, kind.horizons[-1], shaded_from)
    yield Heading("Observed and predicted curves")
    yield from _risk_groups(held_out, axis)
    yield Heading("Discrimination and error over time")
    yield from _scores(held_out, baseline, axis)
    if earlier := held_out.each_horizon[:-1]:
        yield Heading("Calibration at the earlier horizons")
        yield from map(_calibration, earlier)


def _risk_groups(held_out: HeldOut, axis: plots.TimeAxis) -> Iterator[Block]:
    found = over_time.risk_groups(held_out)
    groups = dict(zip(_GROUP_NAMES[len(found)], found, strict=True))
    curves = {name: over_time.incidence_curve(group) for name, group in groups.items()}
    if not any(curve["observed"].notna().any() for curve in curves.values()):
        yield Note("The patients or their events are too few for an observed curve.")
        return
    counts = {name: over_time.numbers_at_risk(group) for name, group in groups.items()}
    texts = {
        name: ["≈" * (row["is_rough"] and pd.notna(row["at_risk"])) + _count(row["at_risk"]) for row in rows]
        for name, rows in ((name, table.to_dict("records")) for name, table in counts.items())
    }
    kind = held_out.outcome.kind
    repeat = " in the first repeat" * (len(held_out.risks) > 1)
    grouped = f"Patients are grouped by their risk by {written(axis.end)}{repeat}. " * (len(groups) > 1)
    estimate = "Aalen-Johansen" if kind.terms()["competing"] else "one less Kaplan-Meier"
    caption = (
        f"{grouped}A line is the mean predicted curve. The dots, with 95% intervals, are the observed risk: "
        f"{estimate}, weighted where censoring depends on the predictors. Dots lie at least "
        f"{FEWEST_PATIENTS} events apart, and a curve ends when under {FEWEST_PATIENTS} patients remain."
    )
    if any("≈" in text for row in texts.values() for text in row):
        caption += f" ≈ marks a count that fell by under {FEWEST_PATIENTS}."
    data = pd.concat(
        {name: curves[name].merge(counts[name], how="outer", on="time") for name in groups}, names=["group"]
    )
    data = data.reset_index(level=0).reset_index(drop=True)
    figure = plots.risk_groups_plot(curves, texts, axis)
    yield Plot("risk_groups", figure, caption + _shading(axis), data)


def _scores(held_out: HeldOut, baseline: HeldOut | None, axis: plots.TimeAxis) -> Iterator[Block]:
    has_curves = baseline is not None and baseline.curves is not None
    scores = over_time.scores_over_time(held_out, baseline if has_curves else None)
    if len(scores) < 2:
        yield Note("The events are too few to follow the AUC and the Brier score over time.")
        return
    name = held_out.outcome.kind.baseline.name
    caption = (
        f"The AUC for the event by each time, once there are {over_time.FEWEST_EVENTS} events. "
        "The band is a 95% interval, and the dashed line is chance."
    )
    data = scores.filter(regex="time|auc")
    yield Plot("auc_over_time", plots.auc_plot(scores, name, axis), caption + _shading(axis), data)
    caption = (
        "The Brier score by each time; lower is better. What the predictors add is the gap below the "
        "dashed line."
    )
    data = scores.filter(regex="time|brier")
    yield Plot("brier_over_time", plots.brier_plot(scores, name, axis), caption + _shading(axis), data)


def _shading(axis: plots.TimeAxis) -> str:
    if axis.shaded_from is None:
        return ""
    return f" From {quantity(axis.shaded_from)} on, patients who could not be followed so long are left out."


def _calibration(held_out: HeldOut) -> Block:
    horizon, curve = written(over_time.horizon_of(held_out)), calibration_curve(held_out, EVENT)
    cases = held_out.outcome.patients(held_out.patients)
    if len(curve) < 2 or min(cases.values()) < _FEWEST_TO_SMOOTH:
        return Note(f"No curve by {horizon}: an outcome is too rare by then, or the risks are too alike.")
    figure = calibration_plot({MODEL: curve}, risk_spread(held_out, EVENT), f"Predicted risk by {horizon}")
    return Plot(
        f"calibration_{horizon}", figure, f"Smoothed calibration by {horizon}.{band_caption(curve)}", curve
    )

"""Held-out curves through time: by horizon, at each of the kind's times, and within groups of risk."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from suture.base.arrays import Mask, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.outcomes.follow_up import EVENT, FollowUp
from suture.outcomes.horizons import round_times
from suture.validation.diagnostics.disclosure import are_few, count_patients
from suture.validation.held_out import HeldOut
from suture.validation.interval_columns import interval_columns

HORIZON_METRICS = ("auc", "brier", "calibration_slope", "uno_c", "observed_expected")
FEWEST_EVENTS = 10
_MOST_GROUPS, _PATIENTS_A_GROUP, _EVENTS_A_GROUP = 4, 50, 20
_MOST_SCORED, _MOST_STEPS = 12, 5


class Validated(Protocol):
    """The result of an internal or an external validation."""

    @property
    def scored(self) -> HeldOut: ...

    @property
    def by_horizon(self) -> pd.DataFrame: ...


def horizon_of(held_out: HeldOut) -> float:
    return _follow_up(held_out).horizon


def horizon_table(result: Validated) -> pd.DataFrame:
    """A row for each horizon, and for each earlier time that stands in for one that some could not reach.

    What rests on few patients is blank. Without follow-up there are no rows.
    """
    if not (held_out := result.scored).outcome.kind.horizons:
        return pd.DataFrame()
    rows = [_horizon_row(one, result.by_horizon.loc[horizon_of(one)]) for one in held_out.each_horizon]
    if held_out.curves is not None:
        kind, earlier = held_out.outcome.kind, {one.earlier for one in held_out.unfollowed}
        for time in (time for time in kind.times.tolist() if time in earlier - {*kind.horizons}):
            one = held_out.at(time)
            rows.append(_horizon_row(one, one.figures(HORIZON_METRICS)) | {"is_horizon": False})
    return pd.DataFrame(rows).sort_values("horizon", ignore_index=True)


def _horizon_row(held_out: HeldOut, figures: pd.DataFrame) -> dict[str, Any]:
    outcome, horizon = held_out.outcome, horizon_of(held_out)
    counted = {
        "events": outcome.labels == EVENT,
        "at_risk": _follow_up(held_out).time >= horizon,
        "left_out": ~outcome.kind.scorable(outcome),
    }
    row: dict[str, Any] = {"horizon": horizon, "is_horizon": True}
    for name, rows in counted.items():
        row[name] = np.nan if are_few(count_patients(held_out.patients[rows])) else int(rows.sum())
    observed, predicted = held_out.observed_and_predicted(EVENT)
    found = interval_columns("observed", observed)
    for name in HORIZON_METRICS:
        found |= interval_columns(name, figures.loc[name])
    if are_few(count_patients(held_out.patients[counted["events"] & ~counted["left_out"]])):
        found = dict.fromkeys(found, np.nan)
    return row | {"predicted": predicted} | found


def scores_over_time(held_out: HeldOut, baseline: HeldOut | None = None) -> pd.DataFrame:
    """The AUC and Brier score at a dozen times with enough events, beside a ``baseline``'s.

    ``null_brier`` is the score of one curve for everybody.
    """
    times = _disclosable_times(held_out, _times_reached(held_out), FEWEST_EVENTS)
    stride = max(-(-len(times) // _MOST_SCORED), 1)
    rows = []
    for time in times[::-stride][::-1]:
        ours = held_out.at(time)
        share = np.average(ours.labels == EVENT, weights=ours.weights[0])
        row = {"time": time, "null_brier": share * (1 - share)}
        for name in ("auc", "brier"):
            row |= interval_columns(name, ours.interval(name))
        if baseline is not None:
            theirs = baseline.at(time)
            row |= {f"baseline_{name}": theirs.estimate(name).value for name in ("auc", "brier")}
        rows.append(row)
    return pd.DataFrame(rows)


def left_out_from(held_out: HeldOut) -> float | None:
    """The first of the kind's times at which some patients cannot be scored."""
    reached = _times_reached(held_out) if held_out.unfollowed else {}
    return next((time for time, rows in reached.items() if not rows.all()), None)


def risk_groups(held_out: HeldOut) -> list[HeldOut]:
    """Up to four groups of equal size, by the first repeat's risk at the last horizon, lowest first.

    A group with too few patients or events to show joins its neighbour.
    """
    assert held_out.curves is not None
    first = replace(held_out, folds=held_out.folds[:1], risks=held_out.risks[:1], curves=held_out.curves[:1])
    risks, patients, is_event = first.risks[0, :, EVENT], first.patients, first.labels == EVENT
    room = (
        count_patients(patients) // _PATIENTS_A_GROUP,
        count_patients(patients[is_event]) // _EVENTS_A_GROUP,
    )
    count = max(min(_MOST_GROUPS, *room), 1)
    cuts = np.unique(np.quantile(risks, np.arange(1, count) / count))
    while True:
        codes = np.searchsorted(cuts, risks)
        members = [codes == code for code in range(len(cuts) + 1)]
        is_short = [
            count_patients(patients[rows]) < _PATIENTS_A_GROUP / 2
            or are_few(count_patients(patients[rows & is_event]))
            for rows in members
        ]
        if not (len(cuts) and any(is_short)):
            return [first.take(rows) for rows in members]
        cuts = np.delete(cuts, min(is_short.index(True), len(cuts) - 1))


def incidence_curve(group: HeldOut) -> pd.DataFrame:
    """The mean predicted risk at each time that enough patients reached, and the observed where it may show.

    The observed risk is the censoring-weighted share. That is Kaplan and Meier's estimate, or Aalen and
    Johansen's, unless censoring depends on the predictors.
    """
    reached, rows = _times_reached(group), []
    shown = _disclosable_times(group, reached)
    for time in reached:
        observed, predicted = group.at(time).observed_and_predicted(EVENT)
        rows.append({"time": time, "predicted": predicted})
        rows[-1] |= interval_columns("observed", observed) if time in shown else {}
    return pd.DataFrame(rows, columns=["time", "predicted", "observed", "observed_low", "observed_high"])


def numbers_at_risk(group: HeldOut) -> pd.DataFrame:
    """The patients still followed and free of any event, at round times.

    ``at_risk`` is blank where they are few, and the middle of its range where few left since the last
    exact count; ``is_rough`` marks both.
    """
    rows, exact = [], count_patients(group.patients)
    for time in round_ticks(group):
        count = count_patients(group.patients[_follow_up(group).time >= time])
        if are_few(count):
            rows.append((time, np.nan, True))
        elif are_few(exact - count):
            rows.append((time, max(exact - FEWEST_PATIENTS // 2, FEWEST_PATIENTS), True))
        else:
            rows.append((time, exact := count, False))
    return pd.DataFrame(rows, columns=["time", "at_risk", "is_rough"])


def round_ticks(held_out: HeldOut) -> Vector:
    """A few even, round times from 0 to the last horizon."""
    kind = held_out.outcome.kind
    last, steps = kind.horizons[-1], round_times(kind.time_column or "", kind.horizons[-1])
    step = next((step for step in steps if last / step < _MOST_STEPS + 0.5), last)
    return float(step) * np.arange(int(last / step + 1e-9) + 1, dtype=float)


def _times_reached(held_out: HeldOut) -> dict[float, Mask]:
    """Each of the kind's times to which enough patients were followed, with the rows that it scores."""
    followed, reached = _follow_up(held_out).time, {}
    for time in held_out.outcome.kind.times.tolist():
        outcome = held_out.outcome.at(time)
        rows = outcome.kind.scorable(outcome)
        at_risk = count_patients(held_out.patients[rows & (followed >= time)])
        if at_risk >= FEWEST_PATIENTS and outcome.kind.can_be_scored(outcome):
            reached[time] = rows
    return reached


def _disclosable_times(held_out: HeldOut, reached: dict[float, Mask], fewest: int = 0) -> list[float]:
    """The times with the ``fewest`` events or more, thinned from the last so that no step rests on few."""
    follow_up, kept = _follow_up(held_out), list[float]()

    def cases(after: float, until: float) -> int:
        within = reached[until] & (after < follow_up.time) & (follow_up.time <= until)
        return count_patients(held_out.patients[within & (follow_up.cause == EVENT)])

    for time in reversed(reached):
        so_far = cases(-1, time)
        is_apart = not kept or (so_far > 0 and cases(time, kept[0]) >= FEWEST_PATIENTS)
        if is_apart and so_far >= fewest and not are_few(so_far):
            kept.insert(0, time)
    return kept


def _follow_up(held_out: HeldOut) -> FollowUp:
    assert held_out.outcome.follow_up is not None
    return held_out.outcome.follow_up

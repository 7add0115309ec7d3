"""Who was never followed to a horizon, so that their risks by then cannot be checked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.words import percent, with_interval
from suture.outcomes.censoring import Dependence
from suture.outcomes.conditions import Condition, conditions_on
from suture.outcomes.horizons import round_times
from suture.outcomes.survival import written
from suture.outcomes.survival_metrics import censoring_of, follow_up_of

if TYPE_CHECKING:
    from suture.validation.held_out import HeldOut

_CUTS, _MOST_CONDITIONS, _LEAST_GAIN = 100, 4, 0.05
_MOST_LEFT_OUT_EARLIER = 0.02
_QUOTED = {"auc": "AUC", "brier": "Brier score", "calibration_slope": "calibration slope"}


@dataclass(frozen=True)
class Unfollowed:
    """The ``rows`` that the figures at a ``horizon`` leave out, and ``who`` they are in plain words.

    ``earlier`` is the latest round time at which nearly everybody can be scored. ``text`` says all of it.
    """

    horizon: float
    rows: int
    who: str
    earlier: float | None
    text: str


def find_unfollowed(held_out: HeldOut) -> list[Unfollowed]:
    follow_up = held_out.outcome.follow_up
    if follow_up is None or (dependence := (censoring := censoring_of(held_out.outcome)).dependence) is None:
        return []
    found = []
    for horizon in (follow_up_of(one.outcome).horizon for one in held_out.each_horizon):
        if (rows := censoring.unfollowed(horizon)).any():
            who, earlier = _who(rows, dependence, held_out.patients), _earlier(held_out, horizon)
            text = (
                f"{rows.sum():,} of {len(rows):,} rows ({percent(rows.mean())}) had next to no chance of "
                f"being followed to {_named(held_out, horizon)}{f': {who}' * bool(who)}. Their risks by then "
                "rest on the model and cannot be checked here, so the figures at that horizon leave "
                "them out."
            )
            found.append(
                Unfollowed(horizon, int(rows.sum()), who, earlier, text + _instead(held_out, earlier))
            )
    return found


def _who(rows: Mask, dependence: Dependence, patients: Indices) -> str:
    """The few conditions that best match these rows; nothing where that would point at a few patients."""
    values, schema = dependence.values, dependence.schema
    conditions = conditions_on(values, schema, _CUTS)
    conditions += [one._replace(relation="under") for one in conditions if one.relation == "from"]
    medians = pd.DataFrame(values[rows]).quantile(interpolation="lower").dropna()
    conditions += [Condition(at, "level", cell) for at, cell in medians.items() if not schema[at].is_category]
    matched, overlap, joint = np.zeros(len(rows), dtype=bool), 0.0, "or"
    words: list[str] = []

    def joined(condition: Condition, joint: str) -> Mask:
        return (np.logical_or if joint == "or" else np.logical_and)(matched, condition.holds(values))

    def jaccard(marked: Mask) -> float:
        return float((marked & rows).sum() / (marked | rows).sum())

    while conditions and len(words) < _MOST_CONDITIONS:
        joints = ("or", "and") if len(words) == 1 else (joint,)  # Mixed, they would be ambiguous.
        best = max(
            ((one, how) for how in joints for one in conditions), key=lambda pair: jaccard(joined(*pair))
        )
        marked = joined(*best)
        patient_counts = (len(np.unique(patients[part])) for part in (marked & rows, marked ^ matched))
        if jaccard(marked) < overlap + _LEAST_GAIN or min(patient_counts) < FEWEST_PATIENTS:
            break
        matched, overlap, joint = marked, jaccard(marked), best[1]
        words.append(best[0].describe(schema))
    if overlap < 0.5:
        return f"it depends on {dependence.named}" * (len(np.unique(patients[rows])) >= FEWEST_PATIENTS)
    return "for the most part, " * (overlap < 1) + f", {joint} ".join(words)


def _earlier(held_out: HeldOut, horizon: float) -> float | None:
    outcome, censoring = held_out.outcome, censoring_of(held_out.outcome)
    times = outcome.kind.times[outcome.kind.times < horizon]
    is_round = np.isin(times, [*outcome.kind.horizons, *round_times(outcome.kind.time_column or "", horizon)])
    for time in times[is_round][::-1].tolist():
        if censoring.unfollowed(time).mean() <= _MOST_LEFT_OUT_EARLIER:
            then = outcome.at(time)
            return time if min(then.patients(held_out.patients).values()) >= FEWEST_PATIENTS else None
    return None


def _instead(held_out: HeldOut, earlier: float | None) -> str:
    if earlier is None:
        return ""
    nearly = "nearly " * bool(censoring_of(held_out.outcome).unfollowed(earlier).any())
    opening = f" At {_named(held_out, earlier)} {nearly}everybody can be scored"
    if held_out.curves is None:
        return f"{opening}."
    then = held_out.at(earlier)
    figures = (f"{label} {with_interval(then.interval(name))}" for name, label in _QUOTED.items())
    return f"{opening}: {', '.join(figures)}."


def _named(held_out: HeldOut, time: float) -> str:
    column = held_out.outcome.kind.time_column
    return written(time) + f" ({column})" * bool(column)

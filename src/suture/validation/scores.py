"""Whether an existing score, which a model is compared with, is a risk that can be used as it is."""

import re

import numpy as np
import pandas as pd

from suture.base.arrays import Vector
from suture.metrics.risks import auc
from suture.outcomes import Outcome
from suture.outcomes.survival import written
from suture.tables.column_inference.vocabulary import words

_NAMES_A_RISK = re.compile(
    r"\bq?risk(?! index)"
    r"|\b(p|phat|prob(a|s|ability)?|pred(s|icted|iction)?|chance|likelihood|model|expected)\b"
)
_FARTHEST_OFF = 5
_TIME_RATIOS = np.array([1, 7, 12, 30.4, 52.1, 365.25])  # Between days, weeks, months and years.


def as_risks(columns: pd.DataFrame, outcome: Outcome) -> tuple[Vector | None, str]:
    """The risks that a score holds, if it does; and a sentence on how it is compared.

    A measurement may lie within 0 to 1 too, as troponin can. Taken for a risk it would flatter the model, so
    the column's name must say that it is one.
    """
    name, kind = " + ".join(columns.columns), outcome.kind
    if columns.shape[1] > 1:
        return None, f"'{name}' is {kind.baseline.name} on those columns, fitted in each training set."
    recalibrated = f"'{name}' was recalibrated, by {kind.baseline.name} in each training set"
    risks = pd.to_numeric(columns.iloc[:, 0].astype(object), "coerce").to_numpy(dtype=float, na_value=np.nan)
    known, is_named = ~np.isnan(risks), _NAMES_A_RISK.search(words(name))
    if outcome.event is None or np.isin(risks[known], (0, 1)).all() or ((risks < 0) | (risks > 1)).any():
        may_be_per_cent = outcome.event is not None and (risks % 1 > 0).any() and np.nanmax(risks) <= 100
        hint = " If it is a risk in per cent, divide it by 100." * bool(may_be_per_cent and is_named)
        return None, f"{recalibrated}, so only its ranking is its own.{hint}"
    faults = {
        "its name does not say that it is a risk, as a name with 'risk' in it would": not is_named,
        "a risk by a time needs that time as the one horizon": outcome.has_round_horizons
        or kind.horizons[1:],
        "its name may give another time than the horizon": kind.horizons
        and _names_another_time(name, kind.horizons[0]),
        "it is lower with the event": (
            auc(outcome.labels[known] == outcome.event, risks[known], outcome.weights()[known]).value < 0.5
        ),
    }
    if why := [fault for fault, found in faults.items() if found]:
        return None, f"{recalibrated}, since {why[0]}."
    by = f" by {written(kind.horizons[0])}" if kind.horizons else ""
    return risks, f"'{name}' was taken as the risk{by}, and used as it is."


def possible_risks(columns: pd.DataFrame, outcome: Outcome) -> Vector | None:
    """A score that would be a risk but for its name, if its mean is near the share with the event."""
    if (risks := as_risks(columns.add_prefix("risk "), outcome)[0]) is None:
        return None
    share = np.average(outcome.labels == outcome.event, weights=outcome.weights())
    return risks if share / _FARTHEST_OFF < np.nanmean(risks) < share * _FARTHEST_OFF else None


def _names_another_time(name: str, horizon: float) -> bool:
    """Whether a name has numbers, of which none is the horizon in any unit."""
    numbers = np.array(re.findall(r"\d+(?:\.\d+)?", name), dtype=float)[:, None]
    times = np.hstack([numbers * _TIME_RATIOS, numbers / _TIME_RATIOS])
    return bool(len(numbers)) and not np.isclose(times, horizon, rtol=0.02).any()

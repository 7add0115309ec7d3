"""A model and its performance in words that a clinician reads, for several tasks."""

import pandas as pd

from suture.base.settings import Setting
from suture.base.words import percent
from suture.estimators.card import Card
from suture.outcomes import Outcome
from suture.validation.held_out import HeldOut


def what_is_predicted(card: Card) -> str:
    """``the risk that died is 'yes' by 3 (years)``."""
    return card.kind.describe()


def describe_outcome(outcome: Outcome) -> str:
    return outcome.kind.describe_rows(outcome)


def describe_calls(scored: HeldOut) -> str:
    if scored.threshold is None:
        return (
            "Each row is called as its likeliest class. The AUC, calibration, sensitivity, specificity, "
            "precision and F measure are means over the classes; the Brier score is their sum, from 0 to 2."
        )
    setting = Setting("threshold")
    return f"A risk of {100 * scored.threshold:g}% or more counts as an alarm ({setting} changes it)."


def judge_metrics(metrics: pd.DataFrame, outcome: Outcome) -> list[str]:
    auc, slope, shift = (metrics.loc[name] for name in ("auc", "calibration_slope", "calibration_intercept"))
    if not auc["low"] > 0.5:
        return ["The model is not shown to do better than chance."]
    pair = "in a class above one outside it" if outcome.event is None else "with the event above one without"
    value, low, high = (percent(share, 1 if auc["high"] > 0.99 else 0) for share in auc)
    lines = [f"The model ranks a patient {pair} {value} of the time (plausibly {low} to {high})."]
    faults = {
        "too extreme": slope["high"] < 1,
        "too cautious": slope["low"] > 1,
    }
    if outcome.event is not None:  # The risks of several classes add up to 1, so not all can be too high.
        faults |= {"too high on average": shift["high"] < 0, "too low on average": shift["low"] > 0}
    if any(faults.values()):
        lines.append(f"Its risks are {' and '.join(fault for fault, found in faults.items() if found)}.")
    return lines

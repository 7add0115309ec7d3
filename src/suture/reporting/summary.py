"""A fitted model's result in words that a clinician reads. The terminal and the report share them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from suture.base.errors import counted, listed
from suture.base.notices import Notice, merged
from suture.base.words import number, percent, with_interval
from suture.estimators.card import Card
from suture.methods.default.equation import FittedEquation
from suture.outcomes import CENSORED, Outcome, describe_counts
from suture.validation.evaluation import BASELINE, DEFAULT_MODEL, Evaluation
from suture.validation.fit_result import FitResult
from suture.validation.held_out import FIGURES, HeldOut

_NOTICE_LINES, _LINE_WIDTH = 12, 90
_LEVEL = "not clearly different from"
_MEANINGS = {
    "auc": "0.5 is chance",
    "brier": "0 is perfect",
    "log_loss": "0 is perfect",
    "calibration_slope": "1 is ideal",
    "calibration_intercept": "0 is ideal",
    "accuracy": "calls right",
    "sensitivity": "cases found",
    "specificity": "others cleared",
    "precision": "alarms right",
    "f_measure": "1 is perfect",
    "kappa": "0 is chance",
}


def what_is_predicted(card: Card) -> str:
    """``the risk that died is 'yes' by 3 (years)``."""
    if not card.event:
        return f"the class of '{card.target}'"
    by = "" if card.horizon is None else f" by {card.horizon:g} ({card.time})"
    return f"the risk that '{card.target}' is '{card.event_name}'{by}"


def describe_outcome(outcome: Outcome) -> str:
    if outcome.event is None:
        return f"{len(outcome.classes)} classes: {describe_counts(outcome.counts, 6)}."
    events = int((outcome.labels == outcome.event).sum())
    if outcome.follow_up is None:
        return f"{events:,} of {len(outcome):,} rows ({percent(events / len(outcome))}) had the event."
    weights = outcome.weights()
    risk = weights[outcome.labels == outcome.event].sum() / weights.sum()
    return (
        f"{events:,} of {len(outcome):,} rows had the event by then, and "
        f"{(outcome.labels == CENSORED).sum():,} were censored earlier; allowing for those, "
        f"the risk is {percent(risk)}."
        + f" Competing: {listed(outcome.follow_up.competing)}."
        * bool(outcome.follow_up.competing)
    )


def describe_run(result: FitResult) -> list[str]:
    """What was predicted, from which rows, and how it was validated."""
    trial, predictors = result.evaluation.trial, result.predictors
    why = trial.outcome.event_reason
    reason = "" if why in ("", "as asked") else f" ({why}; --event changes it)"
    left_out = {
        "without an outcome": trial.without_outcome,
        "without any predictor": trial.without_predictors,
    }
    lines = [
        f"Predicts {what_is_predicted(result.card)}{reason}.",
        f"{describe_outcome(trial.outcome)} {counted(predictors.shape[1], 'predictor')}, with "
        f"{percent(predictors.isna().to_numpy().mean())} of their cells missing.",
    ]
    if any(left_out.values()):
        counts = [f"{counted(count, 'row')} {why}" for why, count in left_out.items() if count]
        lines.append(f"Left out: {', '.join(counts)}.")
    return [*lines, describe_validation(result), *describe_choices(result)]


def describe_validation(result: FitResult) -> str:
    trial = result.evaluation.trial
    if trial.is_holdout:
        return (
            f"Tested on the {trial.tested.sum():,} rows where {result.holdout}, after fitting on the other "
            f"{(~trial.tested).sum():,}. The saved model is fitted on all."
        )
    repeats, group = len(trial.fold_of), result.card.decisions.group
    together = [f"rows of one '{group}'"] if group else []
    together += [counted(trial.copies, "copied record")] if trial.copies else []
    return (
        f"Tested on unseen rows: {trial.fold_of.max() + 1} folds"
        + (f", repeated {repeats} times" if repeats > 1 else "")
        + (f", keeping together {' and '.join(together)}." if together else ".")
    )


def candidates_by_stage(result: FitResult) -> dict[str, Mapping[str, Any]]:
    plan = result.model.plan()
    return {
        "imputer": plan.imputers,
        "selector": plan.selectors,
        "cleaner": plan.cleaners,
        "model": plan.classifiers,
    }


def describe_choices(result: FitResult) -> list[str]:
    """For each stage with several candidates, the saved model's choice and how often each won a fold."""
    lines = []
    for stage, options in candidates_by_stage(result).items():
        if len(options) > 1:
            wins = ", ".join(f"{name} {count}" for name, count in result.evaluation.chosen[stage].items())
            lines.append(f"Chosen {stage}: {result.model.chosen_[stage]} (folds won: {wins}).")
    if result.model.model_.keeps_rows:
        lines.append(
            "The saved model holds training rows, as a method you named must, or rests in part on under five "
            "patients. Guard it as patient data."
        )
    return lines


def equation_text(result: FitResult) -> str:
    """The saved model's equation, if it was fitted from a formula."""
    state = result.model.model_
    equation = state.chain.predictor
    return equation.text(state.event or 0) if isinstance(equation, FittedEquation) else ""


def figure_rows(evaluation: Evaluation) -> list[list[str]]:
    """Each figure's name, its value and interval, the baseline's value, and how to read it."""
    return [
        [
            label,
            with_interval(evaluation.figures.loc[name]),
            number(evaluation.baseline.loc[name, "value"]),
            _MEANINGS[name],
        ]
        for name, label in FIGURES.items()
    ]


def describe_calls(scored: HeldOut) -> str:
    if scored.threshold is None:
        return (
            "Each row is called as its likeliest class. The AUC, calibration, sensitivity, specificity, "
            "precision and F measure are means over the classes; the Brier score is their sum, from 0 to 2."
        )
    return f"A risk of {100 * scored.threshold:g}% or more counts as an alarm (--threshold changes it)."


def first_notices(notices: Iterable[Notice]) -> list[Notice]:
    """As many notices as leave the figures on the same screen, and a count of the rest."""
    every = merged(notices)
    lines = np.cumsum([len(notice.text) // _LINE_WIDTH + 1 for notice in every])
    if not every or lines[-1] <= _NOTICE_LINES:
        return every
    shown = max(1, int((lines < _NOTICE_LINES).sum()))
    if not (rest := every[shown:]):
        return every
    doubts = sum(notice.doubtful for notice in rest)
    more = counted(len(rest), "more notice") + f", {doubts} to check" * bool(doubts)
    return [*every[:shown], Notice("", f"{more}: see Automatic decisions in report.html.", bool(doubts))]


def caution(result: FitResult) -> list[str]:
    """What must be said before any figure, while a predictor may give the outcome away."""
    if not result.suspects:
        return []
    return [
        f"Do not trust these figures yet: {listed(result.suspects, 3)} may give the outcome away. "
        "Settle each suspect with --drop or --keep, and fit again."
    ]


def verdict(evaluation: Evaluation) -> list[str]:
    """How well the model ranks, whether its risks can be taken as they are, and how it compares."""
    rivals = (_judge_rival(name, evaluation) for name in true_rivals(evaluation))
    return [*judge_figures(evaluation.figures, evaluation.scored.outcome), *rivals]


def true_rivals(evaluation: Evaluation) -> dict[str, HeldOut]:
    """Each rival's risks, unless they are the model's own, as when the model is logistic regression."""
    pairs = evaluation.rivals.items()
    return {name: theirs for name, (ours, theirs) in pairs if not np.array_equal(ours.risks, theirs.risks)}


def judge_figures(figures: pd.DataFrame, outcome: Outcome) -> list[str]:
    auc, slope, shift = (figures.loc[name] for name in ("auc", "calibration_slope", "calibration_intercept"))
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


def _judge_rival(name: str, evaluation: Evaluation) -> str:
    differences, shared = evaluation.differences[name], evaluation.rivals[name][0]
    auc, brier = differences.loc["auc"], differences.loc["brier"]
    finding = _finding(auc, brier)
    shown = ["auc"] if name == BASELINE and finding == _LEVEL else ["auc", "brier"]
    shown += ["net_benefit"] * (name != BASELINE and "net_benefit" in differences.index)
    labels = FIGURES | {"net_benefit": "net benefit"}
    changes = ", ".join(f"{labels[figure]} {_signed(differences.loc[figure])}" for figure in shown)
    rows = len(shared.outcome)
    where = "" if rows == len(evaluation.scored.outcome) else f" on the {rows:,} rows that have it"
    return f"It is {finding} {name if name in (BASELINE, DEFAULT_MODEL) else repr(name)}{where}: {changes}."


def _finding(auc: pd.Series, brier: pd.Series) -> str:
    """One figure must differ clearly, and the other must not point the other way."""
    if not any(figure["low"] > 0 or figure["high"] < 0 for figure in (auc, brier)):
        return _LEVEL
    if auc["value"] > 0 > brier["value"]:
        return "better than"
    return (
        "worse than" if auc["value"] < 0 < brier["value"] else "neither better nor worse on both counts than"
    )


def _signed(interval: pd.Series) -> str:
    return ("+" if np.round(interval["value"], 3) > 0 else "") + with_interval(interval)

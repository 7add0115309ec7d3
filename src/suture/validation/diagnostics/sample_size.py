"""Whether the table was large enough for the model."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Mask
from suture.engines.design_effect import effective_rows
from suture.engines.hazards.likelihood import PartialLikelihood
from suture.methods.default.equation import FittedEquation
from suture.metrics.numbers import mean_and_deviation
from suture.metrics.risks import log_loss
from suture.metrics.sample_size import (
    cox_snell,
    largest_survival_r_squared,
    riley,
    riley_continuous,
    riley_survival,
)
from suture.outcomes import Outcome
from suture.outcomes.case_weights import case_weights_of
from suture.outcomes.follow_up import EVENT
from suture.outcomes.ordinal import Ordinal
from suture.tables.matrix.encoding import encode
from suture.validation.diagnostics.curves import class_shares
from suture.validation.fit_result import FitResult
from suture.validation.held_out import HeldOut

GUESSED, VALIDATED = "15% of the largest possible", "as validated"
_GUESSED_SHARE = 0.15
_MOST_SCORED, _NEARLY_ALL = 20_000, 0.999

_Rows = Iterator[dict[str, Any]]


def sample_sizes(result: FitResult) -> pd.DataFrame:
    """Riley's criteria for a number, an event's hazard or its risk, a scale's step, or each class.

    They are given at the validated R², unless that is next to nothing, and at Riley's usual guess. The
    outcome's rate or spread is that of the rows that the validated model learnt from, and never a holdout's.
    """
    held_out, parameters = result.evaluation.scored, count_parameters(result)
    splits = result.evaluation.trial
    training = splits.outcome.take(~splits.tested) if splits.is_holdout else held_out.outcome
    if held_out.curves is not None:
        return pd.DataFrame(_of_hazard(result, training, parameters))
    criteria = {"continuous": _of_number, "ordinal": _of_evenest_step}.get(
        held_out.outcome.kind.name, _of_classes
    )
    return pd.DataFrame(criteria(held_out, training, parameters))


def _of_number(held_out: HeldOut, training: Outcome, parameters: int) -> _Rows:
    """A margin of 10 % means nothing for the mean of an outcome with both signs, such as a change."""
    observed = training.target
    mean, deviation = mean_and_deviation(observed, training.weights())
    has_one_sign = observed.min() * observed.max() >= 0 and mean != 0
    criteria = partial(riley_continuous, variation=deviation / abs(mean) if has_one_sign else 0)
    validated = min(held_out.interval("r_squared").value, _NEARLY_ALL)
    for row in _at_each_basis(parameters, validated, 1.0, criteria):
        yield row if has_one_sign else row | {"overall_mean": np.nan}


def _of_evenest_step(held_out: HeldOut, training: Outcome, parameters: int) -> _Rows:
    assert isinstance(training.kind, Ordinal)
    steps = [(step, training.kind.step(training, grade)) for grade, step in enumerate(held_out.each_step, 1)]
    evenest = min(steps, key=lambda pair: abs(_share(pair[1], EVENT) - 0.5))
    for row in _of_classes(*evenest, parameters):
        yield {"step": row.pop("class")} | row


def _of_classes(held_out: HeldOut, training: Outcome, parameters: int) -> _Rows:
    """A validated R² carries over to the training rows as a share of the largest possible (Nagelkerke's)."""
    shares = class_shares(held_out)
    for label in held_out.outcome.kind.headline:
        share, is_case = _share(training, label), (held_out.labels == label).astype(np.int64)
        losses = [
            log_loss(is_case, np.column_stack([1 - risks[:, label], risks[:, label]]), weights).value
            for risks, weights in zip(held_out.risks, held_out.weights, strict=True)
        ]
        tested, largest = float(shares[label]), cox_snell(0, share)
        validated = cox_snell(float(np.mean(losses)), tested) / cox_snell(0, tested) * largest
        for row in _at_each_basis(parameters, validated, largest, partial(riley, share=share)):
            yield {"class": str(held_out.outcome.classes[label])} | row


def _share(outcome: Outcome, label: int) -> float:
    return float(np.average(outcome.labels == label, weights=outcome.weights()))


def _of_hazard(result: FitResult, training: Outcome, parameters: int) -> _Rows:
    outcome = result.evaluation.trial.outcome
    (share, time), tested = _events_and_time(training), _events_and_time(result.evaluation.scored.outcome)[0]
    given: dict[str, Any] = {"rate": share / time, "mean_follow_up": time}
    largest = largest_survival_r_squared(share)
    validated = min(_hazard_r_squared(result) / largest_survival_r_squared(tested), 1) * largest
    assert outcome.follow_up is not None
    criteria = partial(riley_survival, **given, horizon=outcome.follow_up.horizon)
    events = int((outcome.follow_up.cause == EVENT).sum())
    for row in _at_each_basis(parameters, validated, largest, criteria):
        yield {"class": str(outcome.classes[EVENT])} | row | {"events": events} | given


def _events_and_time(outcome: Outcome) -> list[float]:
    """The share of rows with the event at any time, and the mean follow-up."""
    assert outcome.follow_up is not None
    columns = [outcome.follow_up.cause == EVENT, outcome.follow_up.time]
    return np.average(columns, axis=1, weights=outcome.case_weights).tolist()


def _at_each_basis(parameters: int, validated: float, largest: float, criteria: Callable[..., Any]) -> _Rows:
    guessed = _GUESSED_SHARE * largest
    guesses = {VALIDATED: validated} if validated > guessed / 10 else {}
    for basis, r_squared in (guesses | {GUESSED: guessed}).items():
        sizes, about = criteria(parameters, r_squared), {"basis": basis, "parameters": parameters}
        yield about | {"r_squared": r_squared, **sizes._asdict(), "needed": max(sizes)}


def _hazard_r_squared(result: FitResult) -> float:
    """Cox and Snell's R², from what each fold's model adds to the partial likelihood of its test rows."""
    splits, rng, gain, count = result.evaluation.trial, np.random.default_rng(result.seed), 0.0, 0.0
    tests = [fold.test for fold in splits.folds if fold.repeat == 0]
    for fitted, test in zip(result.evaluation.models, tests, strict=True):
        rows, model = rng.permutation(test)[: _MOST_SCORED // len(tests)], fitted.model_
        curves, follow_up = model.chain.curves, splits.outcome.take(rows).follow_up
        assert follow_up is not None
        values = encode(result.frame.iloc[splits.rows[rows]], model.inputs.schema, warn=False)
        scores, weights = (
            curves.log_ratios(model.chain.prepared(values))[:, 0],
            case_weights_of(splits.outcome)[rows],
        )
        loss, target = PartialLikelihood.of(follow_up.time, follow_up.cause == EVENT, curves.baseline.ends[0])
        gain += loss.value(0 * scores, target, weights) - loss.value(scores, target, weights)
        count += weights.sum()
    return float(-np.expm1(-2 * gain / count))


def rows_needed(sizes: pd.DataFrame) -> int:
    """The most rows that any class needs, at the validated R² if there is one, else at the guess."""
    return int(first_bases(sizes)["needed"].max())


def first_bases(sizes: pd.DataFrame) -> pd.DataFrame:
    return sizes.drop_duplicates("class") if "class" in sizes else sizes.head(1)


def learnt_rows(result: FitResult) -> Mask:
    """A model of curves learns from censored rows too, and any other from those with a known outcome."""
    return result.evaluation.trial.outcome.known | (result.evaluation.scored.curves is not None)


def effective_size(result: FitResult) -> int:
    """How many unweighted rows those that were learnt from are worth."""
    return round(effective_rows(case_weights_of(result.evaluation.trial.outcome)[learnt_rows(result)]))


def separate_rows(result: FitResult) -> int:
    """`effective_size`, counting the rows of one patient or group as one of their mean weight."""
    splits, rows = result.evaluation.trial, learnt_rows(result)
    weights = pd.Series(case_weights_of(splits.outcome)[rows]).groupby(splits.patients[rows]).mean()
    return round(effective_rows(weights.to_numpy()))


def count_parameters(result: FitResult) -> int:
    """A formula's terms, or else one for each number and for each level after a category's first."""
    state = result.model.model_
    if isinstance(state.chain.predictor, FittedEquation):
        return len(state.chain.predictor.slopes)
    return int(np.maximum(result.candidates.level_counts - 1, 1).sum())

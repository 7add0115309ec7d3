"""Whether the table was large enough for the model."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Mask
from suture.engines.hazards.likelihood import PartialLikelihood
from suture.methods.default.equation import FittedEquation
from suture.metrics.risks import log_loss
from suture.metrics.sample_size import (
    SampleSizes,
    cox_snell,
    largest_survival_r_squared,
    riley,
    riley_survival,
)
from suture.outcomes.follow_up import EVENT
from suture.tables.matrix.encoding import encode
from suture.validation.diagnostics.curves import class_shares
from suture.validation.fit_result import FitResult

GUESSED, VALIDATED = "15% of the largest possible", "as validated"
_GUESSED_SHARE = 0.15
_MOST_SCORED = 20_000

_Rows = Iterator[dict[str, Any]]


def sample_sizes(result: FitResult) -> pd.DataFrame:
    """Riley's criteria for the event's hazard, for its risk, or for each class against the rest.

    They are given at the validated R², unless that is next to nothing, and at Riley's usual guess.
    """
    return pd.DataFrame((_of_classes if result.evaluation.scored.curves is None else _of_hazard)(result))


def _of_classes(result: FitResult) -> _Rows:
    held_out = result.evaluation.scored
    shares = class_shares(held_out)
    for label in held_out.outcome.kind.headline:
        share, is_case = float(shares[label]), (held_out.labels == label).astype(np.int64)
        losses = [
            log_loss(is_case, np.column_stack([1 - risks[:, label], risks[:, label]]), weights).value
            for risks, weights in zip(held_out.risks, held_out.weights, strict=True)
        ]
        validated = cox_snell(float(np.mean(losses)), share)
        yield from _at_each_basis(result, label, validated, cox_snell(0, share), partial(riley, share=share))


def _of_hazard(result: FitResult) -> _Rows:
    follow_up = result.evaluation.trial.outcome.follow_up
    assert follow_up is not None
    events, time = int((follow_up.cause == EVENT).sum()), follow_up.time
    given: dict[str, Any] = {"rate": events / float(time.sum()), "mean_follow_up": float(time.mean())}
    largest = largest_survival_r_squared(events / len(time))
    criteria = partial(riley_survival, **given, horizon=follow_up.horizon)
    for row in _at_each_basis(result, EVENT, min(_hazard_r_squared(result), largest), largest, criteria):
        yield row | {"events": events} | given


def _at_each_basis(
    result: FitResult, label: int, validated: float, largest: float, criteria: Callable[..., SampleSizes]
) -> _Rows:
    guessed, parameters = _GUESSED_SHARE * largest, count_parameters(result)
    guesses = {VALIDATED: validated} if validated > guessed / 10 else {}
    for basis, r_squared in (guesses | {GUESSED: guessed}).items():
        sizes = criteria(parameters, r_squared)
        about = {"class": str(result.card.kind.classes[label]), "basis": basis, "parameters": parameters}
        yield about | {"r_squared": r_squared, **sizes._asdict(), "needed": max(sizes)}


def _hazard_r_squared(result: FitResult) -> float:
    """Cox and Snell's R², from what each fold's model adds to the partial likelihood of its test rows."""
    splits, rng, gain, count = result.evaluation.trial, np.random.default_rng(result.seed), 0.0, 0
    tests = [fold.test for fold in splits.folds if fold.repeat == 0]
    for fitted, test in zip(result.evaluation.models, tests, strict=True):
        rows, model = rng.permutation(test)[: _MOST_SCORED // len(tests)], fitted.model_
        curves, follow_up = model.chain.curves, splits.outcome.take(rows).follow_up
        assert follow_up is not None
        values = encode(result.frame.iloc[splits.rows[rows]], model.inputs.schema, warn=False)
        scores, weights = curves.log_ratios(model.chain.prepared(values))[:, 0], np.ones(len(rows))
        loss, target = PartialLikelihood.of(follow_up.time, follow_up.cause == EVENT, curves.baseline.ends[0])
        gain += loss.value(0 * scores, target, weights) - loss.value(scores, target, weights)
        count += len(rows)
    return float(-np.expm1(-2 * gain / count))


def rows_needed(sizes: pd.DataFrame) -> int:
    """The most rows that any class needs, at the validated R² if there is one, else at the guess."""
    return int(sizes.drop_duplicates("class")["needed"].max())


def learnt_rows(result: FitResult) -> Mask:
    """A model of curves learns from censored rows too, and any other from those with a known outcome."""
    return result.evaluation.trial.outcome.known | (result.evaluation.scored.curves is not None)


def separate_rows(result: FitResult) -> int:
    """The rows that were learnt from, counting those of one patient or group as one."""
    return len(np.unique(result.evaluation.trial.patients[learnt_rows(result)]))


def count_parameters(result: FitResult) -> int:
    """A formula's terms, or else one for each number and for each level after a category's first."""
    state = result.model.model_
    if isinstance(state.chain.predictor, FittedEquation):
        return len(state.chain.predictor.slopes)
    return int(np.maximum(state.inputs.schema.level_counts - 1, 1).sum())

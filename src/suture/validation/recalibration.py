"""Moving a model's risks to another cohort's, by a slope and an intercept on the log odds."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Matrix
from suture.base.errors import SutureError
from suture.base.settings import Setting
from suture.engines.losses import probabilities
from suture.engines.stacking import Stacker, fit_stacker
from suture.estimators.card import Card, Update
from suture.estimators.chain import as_scores
from suture.estimators.classifier import Classifier, ClassifierModel
from suture.outcomes import describe_counts
from suture.sampling.folds import assign_folds, splits
from suture.validation.held_out import FEWEST_CASES, HeldOut
from suture.validation.splits import FOLDS


@dataclass(frozen=True)
class Recalibration:
    """The updated ``model``. ``scored`` holds each row's risk from an update that was fitted without it."""

    model: Classifier
    update: Update
    scored: HeldOut
    figures: pd.DataFrame


def recalibrate(
    state: ClassifierModel, card: Card, values: Matrix, before: HeldOut, seed: int
) -> Recalibration:
    """Update a model to the rows that it predicted ``before``. A small cohort moves it a little less."""
    _check_cases(before)
    outcome, chain = before.outcome, state.chain
    scores = as_scores(replace(chain, calibration=None).predict(values))
    earlier = chain.calibration or Stacker(np.ones(1), np.zeros(scores.shape[1]))
    scores = earlier.combine([scores])

    def fitted(rows: Indices) -> Stacker:
        rows = rows[outcome.known[rows]]
        weights = before.weights[0, rows]
        return fit_stacker(
            [scores[rows]], outcome.labels[rows], outcome.kind.loss(), weights / weights.mean()
        )

    fold_of = assign_folds(outcome.strata, before.groups, FOLDS, np.random.default_rng(seed))
    risks = np.empty_like(before.risks[0])
    for train, test in splits(fold_of):
        risks[test] = probabilities(fitted(train).combine([scores[test]]))
    after = replace(before, risks=risks[None], folds=fold_of[None])

    stacker = fitted(np.arange(len(values)))
    slope, towards_event = float(stacker.weights[0]), -1 if outcome.event == 0 else 1
    update = Update(len(values), slope, tuple((towards_event * stacker.intercepts).tolist()))
    both = Stacker(slope * earlier.weights, slope * earlier.intercepts + stacker.intercepts)
    figures = after.figures()
    if len(outcome.kind.headline) == 1:  # An update keeps the order of a single risk.
        figures.loc["auc"] = before.interval("auc")
    saved = {name: tuple(row) for name, row in figures.iterrows()}
    card = replace(card, figures=saved, threshold=before.threshold, updates=(*card.updates, update))
    updated = replace(state, kind=card.kind, chain=replace(chain, calibration=both), card=card)
    return Recalibration(Classifier.from_state(updated), update, after, figures)


def _check_cases(held_out: HeldOut) -> None:
    cases = held_out.outcome.patients(held_out.groups)
    if min(cases.values()) < FEWEST_CASES:
        raise SutureError(
            f"There are too few patients to recalibrate: {describe_counts(cases)}, and each class needs "
            f"{FEWEST_CASES}. Leave out {Setting('recalibrate', True)} to validate the model as it is."
        )

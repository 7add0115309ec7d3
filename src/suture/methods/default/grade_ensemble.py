"""The default model of an ordered scale: one score for all its steps, mixed with a model that knows no order.

The score learns every step from all the rows. The other model takes over as far as held-out rows show that
some grade, such as death, has predictors of its own.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from suture.base.arrays import Matrix, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.states import state
from suture.engines.cumulative import ABSENT_GRADE, ProportionalOdds, fit_proportional_odds
from suture.engines.losses import LogLoss, SquaredLoss
from suture.methods.contracts import Training
from suture.methods.default.class_ensemble import EnsembleModel, fit_class_ensemble
from suture.methods.default.ensemble_inputs import EnsembleInputs
from suture.methods.default.number_ensemble import NumberEnsemble, fit_number_ensemble

_ORDERED_SHARE, _SHARE_WORTH = 0.6, 12.0  # A first guess, and how many rows it counts as.
_SLOPE_PENALTY = 0.02
_MIXING_ROUNDS = 100


@state("grade-ensemble")
class GradeEnsemble:
    """``odds`` turns the ``score`` into each grade's chance. That has a ``share`` in the result.

    A grade of under five patients is learnt as one with its neighbour, and ``splitting`` parts them again.
    """

    score: NumberEnsemble
    odds: ProportionalOdds
    unordered: EnsembleModel
    share: float
    splitting: Matrix

    def predict(self, values: Matrix) -> Matrix:
        ordered = self.odds.predict(self.score.predict(values))
        return (self.share * ordered + (1 - self.share) * self.unordered.predict(values)) @ self.splitting


def fit_grade_ensemble(training: Training, inputs: EnsembleInputs) -> tuple[GradeEnsemble, Matrix]:
    """The model, and its risks for the held-out rows of the tuning splits."""
    held = np.concatenate([test for _, test in training.tuning_splits()])
    training, splitting = _with_rare_grades_pooled(training)
    scored = replace(training, numbers=_normal_scores(training), loss=SquaredLoss())
    (score, scores), (unordered, free) = (
        fit_number_ensemble(scored, inputs),
        fit_class_ensemble(training, inputs),
    )
    grades, weights = training.labels[held], training.evidence[held]
    odds = fit_proportional_odds(
        scores, grades, training.classes, weights, _SLOPE_PENALTY, prior=ABSENT_GRADE
    )
    ordered, observed = odds.predict(scores), (np.arange(len(held)), grades)
    share = _mixing_share(ordered[observed], free[observed], weights)
    return GradeEnsemble(score, odds, unordered, share, splitting), (
        share * ordered + (1 - share) * free
    ) @ splitting


def _with_rare_grades_pooled(training: Training) -> tuple[Training, Matrix]:
    """The rows with each grade's part as their label, and each part's shares of the grades.

    A rare grade's share does not depend on how rare it is.
    """
    part_of = training.grade_parts
    if not (parts := int(part_of[-1]) + 1) > 1:
        return training, np.eye(training.classes)
    counts, sizes = (
        np.bincount(training.labels, each, training.classes)
        for each in (training.patient_shares, training.weights * training.patient_shares)
    )
    shares = np.eye(parts)[:, part_of] * np.where(counts > FEWEST_PATIENTS - 1e-6, sizes, FEWEST_PATIENTS / 2)
    pooled = replace(
        training, labels=part_of[training.labels], classes=parts, loss=LogLoss(parts), strata=training.labels
    )
    return pooled, shares / shares.sum(axis=1, keepdims=True)


def _normal_scores(training: Training) -> Vector:
    """Each row's grade as the normal score of its middle rank."""
    shares = np.bincount(training.labels, training.weights) / training.weights.sum()
    return ndtri((shares.cumsum() - shares / 2)[training.labels].clip(1e-6, 1 - 1e-6))


def _mixing_share(ordered: Vector, free: Vector, weights: Vector) -> float:
    """By EM, from the chance that each model gave to what happened."""
    share = _ORDERED_SHARE
    for _ in range(_MIXING_ROUNDS):
        owed = share * ordered / (share * ordered + (1 - share) * free + 1e-300)
        share = float(weights @ owed + _SHARE_WORTH * _ORDERED_SHARE) / (float(weights.sum()) + _SHARE_WORTH)
    return share

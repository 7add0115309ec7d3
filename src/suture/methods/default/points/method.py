"""`Points`: choose, band and round, and then calibrate the total on inner folds."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.design_effect import effective_rows
from suture.engines.hazards.baseline import Baseline
from suture.engines.hazards.likelihood import PartialLikelihood
from suture.engines.linear import fit_linear
from suture.engines.losses import Loss, Target
from suture.engines.stacking import fit_stacker
from suture.methods.catalogue import Between
from suture.methods.contracts import ClassifierMethod, Training
from suture.methods.default.points.banding import items_of
from suture.methods.default.points.bins import GAP, bin_columns
from suture.methods.default.points.model import CoxScore, LogisticScore, PointsScore, add_up
from suture.methods.default.points.selection import prior_root, select
from suture.outcomes.follow_up import COMPETING, FollowUp

Problem = tuple[Loss, Target]
_SLOPE_PENALTY = 1.0


@dataclass(frozen=True)
class Points(ClassifierMethod):
    """A score for paper: a few columns, each in a few bands with round cut-offs and small whole points.

    Columns enter by forward selection on their Bayes factors, each with a smooth, shrunk effect. Each effect
    is then cut into at most four bands that rise, fall or bend once, and rounded to points from 0 to 9. "Not
    measured" has points of its own where 20 patients had the gap, and otherwise those of the band nearest the
    mean patient. The risk follows from the total alone, with a slope that is calibrated on inner folds in
    which all of these steps are repeated.
    """

    items: Annotated[int, Between(1, 20)] = 6

    kinds = ("binary", "survival")
    takes_gaps = takes_follow_up = takes_weights = calibrated = True

    def fit(self, training: Training) -> LogisticScore | CoxScore:
        (bins, cells), follow_up = bin_columns(training), training.follow_up
        counts = (np.bincount(own, minlength=GAP + 1) for own in cells)
        roots = np.array([prior_root(*each) for each in zip(bins, counts, strict=True)])
        # Unequal weights hold less information than their sum, and the priors must count for more.
        weights = training.weights * effective_rows(training.weights) / len(training)
        (loss, target), causes = _problems(training)

        def fit_rows(rows: Indices) -> PointsScore:
            effects = select(cells[:, rows], roots, loss, target[rows], weights[rows], self.items)
            card = items_of(effects, bins)
            items, positions = tuple(card.values()), np.array([*card], dtype=np.int64)
            totals = add_up(items, training.values[np.ix_(rows, positions)])
            lines = [_line(totals, each, own[rows], weights[rows]) for each, own in causes]
            return PointsScore(items, positions, *np.array(lines).T)

        def scores_of(score: PointsScore, values: Matrix) -> Matrix:
            return score.linear(score.add_up(values))

        whole, splits = fit_rows(np.arange(len(training))), training.tuning_splits()
        scores, held = scores_of(whole, training.values), np.concatenate([test for _, test in splits])
        for train, test in splits:
            scores[test] = scores_of(fit_rows(train), training.values[test])
        share = len(splits[0][0]) / len(training)
        factors, shifts = np.array(
            [
                _calibration(scores[held, at, None], each, own[held], weights[held], share)
                for at, (each, own) in enumerate(causes)
            ]
        ).T
        intercepts, slopes = factors * whole.intercepts, factors * whole.slopes
        if follow_up is None:
            return LogisticScore(whole.items, whole.positions, intercepts + shifts, slopes)
        baseline = Baseline.fit(follow_up.time, follow_up.cause, (factors * scores)[..., None], weights)
        return CoxScore(baseline, follow_up.horizon, whole.items, whole.positions, intercepts, slopes)


def _problems(training: Training) -> tuple[Problem, list[Problem]]:
    """What the points are fitted to, and what the total is fitted to for each cause."""
    if (follow_up := training.follow_up) is None:
        return (training.loss, training.labels), [(training.loss, training.labels)]
    ended = [follow_up.events_to_model(cause + 1) for cause in range(follow_up.causes)]
    times = _subdistribution_times(follow_up, training.weights, training.rng(COMPETING))
    return PartialLikelihood.of(times, ended[0]), [
        PartialLikelihood.of(follow_up.time, rows) for rows in ended
    ]


def _subdistribution_times(follow_up: FollowUp, weights: Vector, rng: np.random.Generator) -> Vector:
    """After a competing event, a row stays at risk until a censoring time that is drawn for it.

    Cox's model of these times is Fine and Gray's, so the points rank the event's cumulative incidence.
    """
    times, rows = follow_up.time.copy(), follow_up.cause == COMPETING
    loss, target = PartialLikelihood.of(times, follow_up.lost)
    hazard = loss.baseline_steps(np.zeros((len(times), 1)), target, weights).cumsum()
    reached = np.searchsorted(hazard, hazard[target[rows, 0]] + rng.exponential(size=rows.sum()))
    times[rows] = loss.times[np.minimum(reached, len(hazard) - 1)]
    return times


def _line(totals: Indices, loss: Loss, target: Target, weights: Vector) -> tuple[float, float]:
    """The intercept and the slope of the outcome's regression on the total."""
    mean, spread = np.average(totals, weights=weights), totals.std() or 1.0
    line = fit_linear(
        (totals[:, None] - mean) / spread, target, loss, weights, _SLOPE_PENALTY, tolerance=0.01
    )
    slope = line.slopes.item() / spread
    return line.intercepts.item() - slope * mean, slope


def _calibration(
    scores: Matrix, loss: Loss, target: Target, weights: Vector, share: float
) -> tuple[float, float]:
    """The final card's factor and shift, from held-out scores of cards that saw a ``share`` of the rows.

    Those overfit more. A factor is signal / (signal + noise), and the noise is inverse to the number of rows.
    """
    stacker = fit_stacker([scores], target, loss, weights)
    found = stacker.weights.item()
    factor = found / (found + share * (1 - found)) if found < 1 else found
    information = loss.gradient_hessian(stacker.combine([scores]), target, weights)[1] + 1e-12
    return factor, stacker.intercepts.item() + (found - factor) * np.average(scores, weights=information)

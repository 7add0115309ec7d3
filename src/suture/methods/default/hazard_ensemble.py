"""The default model of follow-up: a smooth regression, a forest and boosted trees on each cause's hazard."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.parallel import in_chunks, parallel_map
from suture.base.states import require, state
from suture.engines.design_effect import evidence_weights
from suture.engines.hazards.baseline import Baseline, period_ends
from suture.engines.hazards.likelihood import PartialLikelihood
from suture.engines.hazards.poisson import PoissonLoss
from suture.engines.normal_scores import NormalScores
from suture.engines.stacking import Stacker, fit_stacker_near
from suture.engines.trees.boosting import fit_boosted_trees
from suture.engines.trees.flat import Trees
from suture.engines.trees.forest import fit_forest
from suture.methods.contracts import Training
from suture.methods.curves import CurveModel
from suture.methods.default.ensemble_inputs import EnsembleInputs
from suture.methods.default.smooth_hazard import Pilot, SmoothHazard, fit_smooth_hazard
from suture.methods.default.smooth_terms import Sample
from suture.sampling.folds import Split

Model = TypeVar("Model")

_PERIODS = 8
_FOREST_TREES = 80
_FOREST_FLOOR = 0.05  # Keeps the log of a leaf without events finite.
_REGRESSION_ROWS = 40_000
_EVENTS_TO_BOOST = 300
# The stacker's first guesses, for the regression, the forest and any boosted trees.
_SHARES, _SHARES_WITH_BOOSTING = (0.73, 0.3), (0.25, 0.22, 0.56)


@state("cause-hazard")
class _Cause:
    """One cause's members. Trees give only a level, and take their trend over time from the regression.

    The ``boosted`` trees correct the regression, and are grown only where there are enough events.
    """

    smooth: SmoothHazard
    forest: Trees
    boosted: Trees | None
    stacker: Stacker

    def predict(self, features: Matrix, unfilled: Matrix) -> Matrix:
        boosted = None if self.boosted is None else self.boosted.predict(unfilled)
        return self.stacker.combine(
            _members(self.smooth.predict(features), self.forest.predict(features), boosted)
        )


@state("hazard-ensemble")
class HazardEnsemble(CurveModel):
    inputs: EnsembleInputs
    ranks: NormalScores
    causes: tuple[_Cause, ...]

    def __post_init__(self) -> None:
        require(len(self.causes) == self.baseline.causes, "its causes do not match its baseline")

    def scores(self, values: Matrix) -> np.ndarray:
        return in_chunks(partial(_scores, self.inputs, self.ranks, self.causes), values)


def fit_hazard_ensemble(training: Training) -> HazardEnsemble:
    follow_up, splits, inputs = training.follow_up, training.tuning_splits(), EnsembleInputs.of(training)
    assert follow_up is not None
    time, cause = follow_up.time, follow_up.cause
    features = in_chunks(lambda chunk: inputs.expand(chunk).astype(np.float32), training.values)
    ranks = NormalScores.of(features, inputs.numbers, training.patient_shares.sum())
    features, ends = (
        in_chunks(ranks.transform, features),
        period_ends(time, cause, follow_up.causes, _PERIODS),
    )
    # A patient's rows are worth one patient, or the penalties would trust copies as new evidence.
    weights = training.weights * training.patient_shares.mean()
    hazards = [
        _Hazard(
            training,
            features,
            weights,
            splits,
            *PartialLikelihood.of(time, follow_up.events_to_model(at + 1), own),
        )
        for at, own in enumerate(ends)
    ]
    rows, sampling = _regression_rows(cause, training.rng(3))
    sample = Sample.of(features[rows], inputs.numbers)
    pilots = [Pilot.of(sample, one.target[rows], one.loss, one.evidence[rows] * sampling) for one in hazards]
    jobs: list[Any] = [
        partial(one.fit_regression, inputs, sample, rows, sampling, pilots[at:] + pilots[:at])
        for at, one in enumerate(hazards)
    ]
    fitted: list[Any] = parallel_map(lambda job: job(), [*jobs, *(one.fit_forest for one in hazards)])
    causes, unseen = zip(*map(_Hazard.stack, hazards, fitted, fitted[len(hazards) :]), strict=True)
    scores, never_held = np.stack(unseen, axis=1), np.setdiff1d(np.arange(len(training)), hazards[0].held)
    if len(never_held):  # Only in a long table, where a row hardly moves its own score.
        scores[never_held] = in_chunks(partial(_scores, inputs, ranks, causes), training.values[never_held])
    baseline = Baseline.fit(time, cause, scores, training.weights, ends)
    return HazardEnsemble(baseline, follow_up.horizon, inputs, ranks, causes)


class _Member(NamedTuple, Generic[Model]):
    """A model, and its predictions for the held-out rows from fits that did not see them."""

    model: Model
    unseen: Matrix


@dataclass(frozen=True)
class _Hazard:
    """What one cause's members learn from."""

    training: Training
    features: Matrix
    weights: Vector
    splits: list[Split]
    loss: PartialLikelihood
    target: Indices

    @property
    def held(self) -> Indices:
        return np.concatenate([test for _, test in self.splits])

    @cached_property
    def evidence(self) -> Vector:
        return evidence_weights(self.weights, self.target, self.loss)

    def counts(self, scores: Matrix) -> Matrix:
        """Each row's observed events, and those that the ``scores`` lead one to expect."""
        return np.column_stack(
            [self.target[:, 1], self.loss.expected(scores, self.target, self.weights).sum(axis=1)]
        )

    def fit_regression(
        self, inputs: EnsembleInputs, sample: Sample, rows: Indices, sampling: Vector, pilots: Sequence[Pilot]
    ) -> tuple[_Member[SmoothHazard], _Member[Trees] | None]:
        """The regression on some ``rows``, and the boosted trees that start from it."""
        tests = [np.flatnonzero(np.isin(rows, test, kind="table")) for _, test in self.splits]
        problem = self.target[rows], self.loss, self.evidence[rows] * sampling
        model, without = fit_smooth_hazard(sample, pilots, *problem, tests, self.training.rng(1))
        is_all_held = len(self.held) == len(self.features)
        unseen = (
            np.empty((len(self.features), _PERIODS))
            if is_all_held
            else in_chunks(model.predict, self.features)
        )
        for own, (_, test) in zip(without, self.splits, strict=True):
            unseen[test] = own.predict(self.features[test])
        smooth, training = _Member(model, unseen), self.training
        if self.evidence @ self.target[:, 1] < _EVENTS_TO_BOOST:
            return smooth, None
        boosted = fit_boosted_trees(
            inputs.with_unfilled(self.features, training.values),
            self.counts(unseen),
            PoissonLoss(),
            training.weights,
            self.splits,
            training.rng(4),
            training.patient_shares,
        )
        return smooth, _Member(*boosted)

    def fit_forest(self) -> _Member[Trees]:
        """A leaf holds observed over expected events, so that a split is much like a log-rank test."""
        training, rng, forests = self.training, self.training.rng(2), []
        observed, expected = self.counts(np.zeros((len(training), _PERIODS))).T
        unseen, expected, shares = np.ones((len(training), 1)), expected + 1e-6, training.patient_shares
        for train, test in self.splits:
            trees, _ = fit_forest(
                self.features[train],
                observed[train] / expected[train],
                rng,
                weights=training.weights[train],
                exposures=expected[train],
                patient_shares=shares[train],
                trees=_FOREST_TREES // len(self.splits),
                sample=3_000,
                share=0.15,
            )
            unseen[test] = trees.predict(self.features[test])
            forests.append(trees)
        return _Member(Trees.join(forests, 1 / len(forests)), unseen)

    def stack(
        self, regression: tuple[_Member[SmoothHazard], _Member[Trees] | None], forest: _Member[Trees]
    ) -> tuple[_Cause, Matrix]:
        """The cause's model, and its scores for the held-out rows."""
        (smooth, boosted), held = regression, self.held
        members = _members(smooth.unseen, forest.unseen, boosted.unseen if boosted else None)
        shares, problem = (
            _SHARES_WITH_BOOSTING if boosted else _SHARES,
            (self.target[held], self.loss, self.evidence[held]),
        )
        stacker = fit_stacker_near(shares, [one[held] for one in members], *problem)
        return _Cause(
            smooth.model, forest.model, boosted.model if boosted else None, stacker
        ), stacker.combine(members)


def _members(smooth: Matrix, forest: Matrix, boosted: Matrix | None) -> list[Matrix]:
    trend = smooth - smooth.mean(axis=1, keepdims=True)
    return [smooth, trend + np.log(forest + _FOREST_FLOOR), *([] if boosted is None else [smooth + boosted])]


def _scores(
    inputs: EnsembleInputs, ranks: NormalScores, causes: Sequence[_Cause], values: Matrix
) -> np.ndarray:
    features = ranks.transform(inputs.expand(values))
    unfilled = inputs.with_unfilled(features, values)
    return np.stack([cause.predict(features, unfilled) for cause in causes], axis=1)


def _regression_rows(cause: Indices, rng: np.random.Generator) -> tuple[Indices, Vector]:
    """A long table's case-cohort sample, with its weights. A rare cause is kept whole, and weighs 1."""
    counts, room = np.bincount(cause), np.full(cause.max() + 1, _REGRESSION_ROWS / (cause.max() + 1))
    chances = (
        np.minimum(1, room / np.maximum(counts, 1)) if len(cause) > _REGRESSION_ROWS else np.ones(len(room))
    )
    rows = np.flatnonzero(rng.random(len(cause)) < chances[cause])
    return rows, chances[1:].max(initial=0) / chances[cause[rows]]

"""The default model of a number: a smooth regression, a forest and boosted trees, pooled on inner folds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.base.parallel import in_chunks, parallel_map
from suture.base.states import state
from suture.engines.linear import Linear
from suture.engines.losses import SquaredLoss
from suture.engines.normal_scores import NormalScores
from suture.engines.spread import outcome_bounds
from suture.engines.stacking import Stacker, fit_stacker_near
from suture.engines.trees.boosting import fit_boosted_trees
from suture.engines.trees.flat import Trees
from suture.engines.trees.forest import fit_forest
from suture.methods.contracts import Training
from suture.methods.default.ensemble_inputs import EnsembleInputs
from suture.methods.default.smooth_number import SmoothNumber, fit_smooth_number
from suture.methods.default.smooth_terms import Sample
from suture.metrics.numbers import mean_and_deviation
from suture.sampling.folds import Split, sample_rows

_FOREST_TREES = 150
_REGRESSION_ROWS = 40_000
_SHARES = (0.3, 0.5, 0.22)  # The stacker's first guesses, for the boosted trees, regression and forest.


@state("number-ensemble")
class NumberEnsemble:
    """The members predict the standardised outcome. The ``stacker`` gives it in its own unit."""

    inputs: EnsembleInputs
    ranks: NormalScores
    boosted: Trees
    smooth: SmoothNumber
    forest: Trees
    stacker: Stacker
    bounds: tuple[float, float]

    def predict(self, values: Matrix) -> Matrix:
        return in_chunks(self._predict, values)

    def _predict(self, values: Matrix) -> Matrix:
        features = self.inputs.expand(values)
        members = [
            self.boosted.predict(self.inputs.with_unfilled(features, values)),
            self.smooth.predict(self.ranks.transform(features), self.inputs.uncompressed(features)),
            self.forest.predict(features),
        ]
        return self.stacker.combine(members).clip(*self.bounds)


def fit_number_ensemble(training: Training, inputs: EnsembleInputs) -> tuple[NumberEnsemble, Matrix]:
    """The model, and its predictions for the held-out rows of the tuning splits."""
    splits = training.tuning_splits()
    features = in_chunks(lambda chunk: inputs.expand(chunk).astype(np.float32), training.values)
    ranks = NormalScores.of(features, inputs.numbers, training.patient_shares.sum())
    mean, deviation = mean_and_deviation(training.target, training.weights)
    rows = _Rows(training, inputs, features, (training.target - mean) / (deviation or 1), splits)
    jobs: list[Any] = [rows.boost, lambda: rows.regress(ranks), rows.grow_forest]
    (boosted, smooth, forest), unseen = zip(*parallel_map(lambda job: job(), jobs), strict=True)

    held = np.concatenate([test for _, test in splits])
    target, weights = rows.target[held], training.evidence[held]
    noise = np.average((target - np.tensordot(_SHARES, unseen, axes=1)[:, 0]) ** 2, weights=weights)
    stacker = fit_stacker_near(_SHARES, unseen, target, SquaredLoss(), weights / max(noise, 1e-6))
    stacker = Stacker(stacker.weights * deviation, stacker.intercepts * deviation + mean)
    bounds = outcome_bounds(training.target, training.patient_shares)
    model = NumberEnsemble(inputs, ranks, boosted, smooth, forest, stacker, bounds)
    return model, stacker.combine(unseen).clip(*bounds)


@dataclass(frozen=True)
class _Rows:
    """What the members learn from. Each returns its model, and its predictions for the held-out rows."""

    training: Training
    inputs: EnsembleInputs
    features: Matrix
    target: Vector
    splits: list[Split]

    def boost(self) -> tuple[Trees, Matrix]:
        training, features = self.training, self.inputs.with_unfilled(self.features, self.training.values)
        trees, unseen = fit_boosted_trees(
            features,
            self.target,
            SquaredLoss(),
            training.weights,
            self.splits,
            training.rng(1),
            training.patient_shares,
        )
        return trees, np.vstack([unseen[test] for _, test in self.splits])

    def regress(self, ranks: NormalScores) -> tuple[SmoothNumber, Matrix]:
        rows = sample_rows(len(self.target), _REGRESSION_ROWS, self.training.rng(3))
        ranked, raw = in_chunks(ranks.transform, self.features), self.inputs.uncompressed(self.features)
        tests = [np.flatnonzero(np.isin(rows, test, kind="table")) for _, test in self.splits]
        problem = raw[rows], self.target[rows], self.training.evidence[rows]
        models = fit_smooth_number(
            Sample.of(ranked[rows], self.inputs.numbers), *problem, tests, self.training.rng(4)
        )
        unseen = [
            own.predict(ranked[test], raw[test]) for own, (_, test) in zip(models, self.splits, strict=True)
        ]
        return replace(models[0], linear=Linear.mean([own.linear for own in models])), np.vstack(unseen)

    def grow_forest(self) -> tuple[Trees, Matrix]:
        training, rng, shares = self.training, self.training.rng(2), self.training.patient_shares
        forests = [
            fit_forest(
                self.features[train],
                self.target[train],
                rng,
                weights=training.weights[train],
                patient_shares=shares[train],
                trees=_FOREST_TREES // len(self.splits),
                sample=3_000,
                share=0.45,
            )[0]
            for train, _ in self.splits
        ]
        unseen = [
            own.predict(self.features[test]) for own, (_, test) in zip(forests, self.splits, strict=True)
        ]
        return Trees.join(forests, 1 / len(forests)), np.vstack(unseen)

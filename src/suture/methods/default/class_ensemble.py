"""The default model of classes: an additive regression, a forest and boosted trees, pooled on inner folds."""

from functools import partial

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.parallel import in_chunks, parallel_map
from suture.base.states import state
from suture.engines.linear import Linear, fit_ridge_path
from suture.engines.losses import log_odds, probabilities
from suture.engines.stacking import Stacker, fit_stacker
from suture.engines.trees.boosting import fit_boosted_trees
from suture.engines.trees.flat import Trees
from suture.engines.trees.forest import fit_forest
from suture.methods.contracts import Predictor, Training
from suture.methods.default.ensemble_inputs import EnsembleInputs, steps_in, with_steps
from suture.sampling.folds import Split, sample_rows

_FOREST_TREES = 250
_ADDITIVE_ROWS = 40_000


@state("ensemble-additive")
class _Additive:
    """Logistic regression on the features and on soft steps, at ``knots``, in the ``curved`` ones."""

    curved: Indices
    knots: Vector
    linear: Linear

    def predict(self, features: Matrix) -> Matrix:
        return self.linear.predict(with_steps(features, self.curved, self.knots))


@state("ensemble-forest")
class _Forest:
    trees: Trees

    def predict(self, features: Matrix) -> Matrix:
        shares = np.clip(self.trees.predict(features), 0, 1)
        return log_odds(np.hstack([1 - shares, shares]) if shares.shape[1] == 1 else shares, 0.01)


@state("ensemble-boosted")
class _Boosted:
    prior: Vector
    trees: Trees

    def predict(self, features: Matrix) -> Matrix:
        return self.prior + self.trees.predict(features)


@state("ensemble")
class EnsembleModel:
    """Each member predicts log odds from the inputs."""

    inputs: EnsembleInputs
    boosted: Predictor
    additive: Predictor
    forest: Predictor
    pool: Stacker

    def predict(self, values: Matrix) -> Matrix:
        return in_chunks(self._predict, values)

    def _predict(self, values: Matrix) -> Matrix:
        features = self.inputs.expand(values)
        boosted = self.boosted.predict(self.inputs.with_unfilled(features, values))
        scores = [boosted, self.additive.predict(features), self.forest.predict(features)]
        return probabilities(self.pool.combine(scores))


def fit_class_ensemble(training: Training, inputs: EnsembleInputs) -> tuple[EnsembleModel, Matrix]:
    """The model, and its risks for the held-out rows of the tuning splits."""
    splits = training.tuning_splits()
    features = in_chunks(lambda chunk: inputs.expand(chunk).astype(np.float32), training.values)
    fits = [
        partial(_fit_boosted, inputs.with_unfilled(features, training.values)),
        partial(_fit_additive, features, *steps_in(features, inputs.numbers)),
        partial(_fit_forest, features),
    ]
    (boosted, additive, forest), unseen = zip(
        *parallel_map(lambda fit: fit(training, splits), fits), strict=True
    )
    held = np.concatenate([test for _, test in splits])
    scores = [each[held] for each in unseen]
    stacker = fit_stacker(scores, training.labels[held], training.loss, training.weights[held])
    return EnsembleModel(inputs, boosted, additive, forest, stacker), probabilities(stacker.combine(scores))


def _fit_boosted(features: Matrix, training: Training, splits: list[Split]) -> tuple[Predictor, Matrix]:
    trees, unseen = fit_boosted_trees(
        features,
        training.labels,
        training.loss,
        training.weights,
        splits,
        training.rng(1),
        training.patient_shares,
    )
    return _Boosted(training.loss.initial(training.labels, training.weights), trees), unseen


def _fit_additive(
    features: Matrix, curved: Indices, knots: Vector, training: Training, splits: list[Split]
) -> tuple[Predictor, Matrix]:
    # The linear model gains nothing beyond 40,000 rows, so fit it on a sample.
    rows = sample_rows(len(features), _ADDITIVE_ROWS, training.rng(3))
    within = [
        (np.flatnonzero(np.isin(rows, train)), np.flatnonzero(np.isin(rows, test))) for train, test in splits
    ]
    design = with_steps(features[rows].astype(float), curved, knots)
    _, models = fit_ridge_path(design, training.labels[rows], training.loss, training.weights[rows], within)
    unseen = np.zeros((len(features), training.loss.outputs))
    for model, (_, test) in zip(models, splits, strict=True):
        unseen[test] = _Additive(curved, knots, model).predict(features[test])
    return _Additive(curved, knots, Linear.mean(models)), unseen


def _fit_forest(features: Matrix, training: Training, splits: list[Split]) -> tuple[Predictor, Matrix]:
    rng, forests = training.rng(2), []
    unseen = np.zeros((len(features), training.loss.outputs))
    for train, test in splits:
        trees, _ = fit_forest(
            features[train],
            training.labels[train],
            rng,
            classes=training.classes,
            weights=training.weights[train],
            patient_shares=training.patient_shares[train],
            trees=_FOREST_TREES // len(splits),
            sample=3_000,
            share=0.1,
        )
        unseen[test] = _Forest(trees).predict(features[test])
        forests.append(trees)
    return _Forest(Trees.join(forests, 1 / len(splits))), unseen

"""The default model of a number."""

import numpy as np

from suture.base.arrays import Matrix
from suture.base.parallel import in_chunks
from suture.base.states import state
from suture.engines.trees.flat import Trees
from suture.engines.trees.forest import fit_forest
from suture.methods.contracts import Training
from suture.methods.default.ensemble_inputs import EnsembleInputs
from suture.metrics.numbers import mean_and_deviation


@state("number-ensemble")
class NumberEnsemble:
    inputs: EnsembleInputs
    forest: Trees
    mean: float
    deviation: float

    def predict(self, values: Matrix) -> Matrix:
        return self.mean + self.deviation * in_chunks(
            lambda rows: self.forest.predict(self.inputs.expand(rows)), values
        )


def fit_number_ensemble(training: Training) -> tuple[NumberEnsemble, Matrix]:
    inputs, rng, forests, unseen = EnsembleInputs.of(training), training.rng(2), [], []
    mean, deviation = mean_and_deviation(training.target, training.weights)
    features, target = inputs.expand(training.values), (training.target - mean) / (deviation or 1)
    for train, test in training.tuning_splits():
        trees, _ = fit_forest(
            features[train],
            target[train],
            rng,
            weights=training.weights[train],
            patient_shares=training.patient_shares[train],
            trees=40,
            sample=3_000,
            share=0.3,
        )
        forests.append(trees)
        unseen.append(trees.predict(features[test]))
    return NumberEnsemble(
        inputs, Trees.join(forests, 1 / len(forests)), mean, deviation
    ), mean + deviation * np.vstack(unseen)

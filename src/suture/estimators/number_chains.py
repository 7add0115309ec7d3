"""Choosing and calibrating a chain that predicts a number, and giving it its intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.losses import SquaredLoss
from suture.engines.spread import Spread
from suture.engines.stacking import Stacker, fit_stacker
from suture.estimators.chain import Chain, FittedChain
from suture.estimators.fold_fits import held_out_risks
from suture.methods.contracts import Training
from suture.metrics.numbers import mean_and_deviation
from suture.sampling.fold_runner import Name
from suture.sampling.folds import Split


def fit_number_chain(
    chains: Mapping[Name, Chain], training: Training, folds: Sequence[Split]
) -> tuple[FittedChain, Name]:
    """The chain with the least squared error on the ``folds``, and its name."""
    best, chain = next(iter(chains.items()))
    if len(chains) == 1 and not chain.needs_calibration and chain.classifier.takes_weights:
        steps, prepared = chain.prepare(training)
        predictor, unseen = chain.classifier.fit_and_hold_out(prepared)
        rows = np.concatenate([test for _, test in prepared.tuning_splits()])
        return finished(FittedChain(steps, predictor), unseen, training, rows, calibrates=False), best
    rows = np.concatenate([test for _, test in folds])
    each = {
        name: np.vstack(parts)
        for name, parts in held_out_risks(chains, training, folds, "Fitting on inner folds").items()
    }
    best = min(
        each, key=lambda name: calibrate_numbers(each[name], training.target[rows], training.weights[rows])[1]
    )
    chain = chains[best]
    return finished(chain.fit(training), each[best], training, rows, calibrates=chain.needs_calibration), best


def finished(
    fitted: FittedChain, unseen: Matrix, training: Training, rows: Indices, *, calibrates: bool
) -> FittedChain:
    """With the calibration and the spread that its ``unseen`` predictions for some ``rows`` call for."""
    observed, weights = training.target[rows], training.weights[rows]
    calibration = calibrate_numbers(unseen, observed, weights)[0] if calibrates else None
    expected = (unseen if calibration is None else calibration.combine([unseen]))[:, 0]
    spread = Spread.fit(
        training.normal_model(),
        training.values[rows],
        expected,
        observed,
        weights,
        training.patient_shares[rows],
    )
    return replace(fitted, calibration=calibration, spread=spread)


def calibrate_numbers(predicted: Matrix, observed: Vector, weights: Vector) -> tuple[Stacker, float]:
    """A slope and an intercept for held-out predictions, and the squared loss after them."""
    mean, deviation = mean_and_deviation(observed, weights)
    deviation, loss = deviation or 1.0, SquaredLoss()
    line = fit_stacker([(predicted - mean) / deviation], (observed - mean) / deviation, loss, weights)
    stacker = Stacker(line.weights, line.intercepts * deviation + (1 - line.weights) * mean)
    return stacker, loss.value(stacker.combine([predicted]), observed, weights)

"""Samples of the training rows, for methods that would be slow on them all or cannot weigh them."""

from dataclasses import replace

import numpy as np

from suture.base.arrays import Matrix
from suture.engines.coding import Coding, fit_coding
from suture.engines.design_effect import evidence_weights
from suture.methods.contracts import Training
from suture.sampling.folds import sample_rows

_HEAVIEST_PART = 2.0


def stratified_sample(training: Training, most: int) -> Training:
    """All the rows, or about ``most`` at random, with the classes in proportion and none of them lost."""
    if len(training) <= most:
        return training
    shuffled = training.rng(most).permutation(len(training))
    members = [shuffled[training.labels[shuffled] == label] for label in range(training.classes)]
    drawn = [rows[: -(-len(rows) * most // len(training))] for rows in members]
    return training.take(np.sort(np.concatenate(drawn)))


def as_evidence(training: Training) -> Training:
    """For a method that takes weights for counts of rows, in its penalty, its prior or its least leaf."""
    return replace(training, weights=evidence_weights(training.weights, training.target, training.loss))


def in_light_parts(training: Training) -> Training:
    """Each heavy row as several that share its weight, for a method that steps by one row at a time.

    There are at most half as many rows again.
    """
    parts = np.ceil(training.weights / _HEAVIEST_PART).astype(np.int64).clip(1)
    return replace(training, weights=training.weights / parts).take(np.arange(len(training)).repeat(parts))


def sampled_values(training: Training, most: int) -> Matrix:
    """The training rows, or a sample of ``most`` of them in their order."""
    return training.values[sample_rows(len(training), most, training.rng())]


def standardised_sample(training: Training, most: int) -> tuple[Coding, Matrix]:
    """The standard coding of all the rows, and a sample of ``most`` rows in it."""
    coding = fit_coding(training.values, training.schema)
    return coding, coding.expand(sampled_values(training, most))


def resampled(training: Training) -> Training:
    """About as many rows as before, each as often as its weight says, by systematic sampling.

    It runs class by class, so that each keeps its share and none is lost.
    """
    if not training.is_weighted:
        return training
    rng, drawn = training.rng(len(training)), []
    for label in np.unique(training.labels):
        rows = rng.permutation(np.flatnonzero(training.labels == label))
        edges = training.weights[rows].cumsum()
        count = max(1, round(edges[-1]))
        drawn.append(rows[edges[:-1].searchsorted((np.arange(count) + rng.random()) * edges[-1] / count)])
    resample = training.take(np.sort(np.concatenate(drawn)))
    return replace(resample, weights=np.ones(len(resample)))

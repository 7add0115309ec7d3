"""Samples of the training rows, for methods that would be slow on them all or cannot weigh them."""

from dataclasses import replace

import numpy as np

from suture.base.arrays import Matrix
from suture.engines.coding import Coding, fit_coding
from suture.methods.contracts import Training
from suture.sampling.folds import sample_rows


def stratified_sample(training: Training, most: int) -> Training:
    """All the rows, or about ``most`` at random, with the classes in proportion and none of them lost."""
    if len(training) <= most:
        return training
    shuffled = training.rng(most).permutation(len(training))
    members = [shuffled[training.labels[shuffled] == label] for label in range(training.classes)]
    drawn = [rows[: -(-len(rows) * most // len(training))] for rows in members]
    return training.take(np.sort(np.concatenate(drawn)))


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

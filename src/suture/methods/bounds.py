"""A bound on the rows that a slow method learns from."""

import numpy as np

from suture.methods.contracts import Training


def bounded(training: Training, most: int) -> Training:
    """All the rows, or about ``most`` at random, with the classes in proportion and none of them lost."""
    if len(training) <= most:
        return training
    shuffled = training.rng(most).permutation(len(training))
    members = [shuffled[training.labels[shuffled] == label] for label in range(training.classes)]
    drawn = [rows[: -(-len(rows) * most // len(training))] for rows in members]
    return training.take(np.sort(np.concatenate(drawn)))

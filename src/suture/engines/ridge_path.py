"""Choosing a ridge penalty on held-out rows, for any regression."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from suture.base.arrays import Indices

Model = TypeVar("Model")


def descend_ridge_path(
    rows: int,
    trains: Sequence[Indices],
    fit: Callable[[Indices, float, Model | None], Model],
    held_out_loss: Callable[[list[Model]], float],
) -> tuple[float, list[Model]]:
    """Lower the penalty until the mean loss on held-out rows stops falling.

    ``fit`` takes some rows, a penalty and a model to start from. Returns the best penalty, and the model of
    each of ``trains`` at that penalty.
    """
    starts: Sequence[Model | None] = [None] * len(trains)
    best, lowest = None, np.inf
    for penalty in (rows * np.geomspace(3, 3e-6, 13)).tolist():
        models = [fit(train, penalty, start) for train, start in zip(trains, starts, strict=True)]
        if (loss := held_out_loss(models)) > lowest - 1e-5 and best is not None:
            break
        best, lowest, starts = (penalty, models), loss, models
    assert best is not None
    return best

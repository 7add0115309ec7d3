"""Opening a model file."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from suture.base.archive import MISFITS, damaged, read_archive
from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.base.states import require
from suture.estimators.classifier import Classifier, ClassifierModel
from suture.estimators.imputer import Imputer, ImputerModel
from suture.estimators.survival import Survival, SurvivalModel
from suture.outcomes.horizons import Horizons, read_horizons


def load(path: PathLike) -> Classifier | Imputer:
    """Open what `save` or ``suture fit`` wrote. No code in the file is run, whoever made it.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Classifier, Survival or Imputer
        Fitted, as it was saved.
    """
    model = read_archive(Path(path))
    try:
        _try_a_blank_row(model)
    except MISFITS as error:
        raise damaged(Path(path), error) from error
    if isinstance(model, ClassifierModel):
        return estimator_of(model)
    if isinstance(model, ImputerModel):
        return Imputer.from_state(model)
    raise SutureError(f"{path} holds neither a classifier nor an imputer. Give a file that `save` wrote.")


def estimator_of(model: ClassifierModel) -> Classifier:
    return (Survival if isinstance(model, SurvivalModel) else Classifier).from_state(model)


def load_classifier(path: PathLike) -> Classifier:
    model = load(path)
    if not isinstance(model, Classifier):
        raise SutureError(
            f"{path} holds an imputer, which gives no risks. Give a model that `suture fit` wrote."
        )
    return model


def _try_a_blank_row(model: object) -> None:
    """Each state checks only itself. A row of gaps passes through them all, and shows if they fit."""
    if isinstance(model, ClassifierModel):
        blank = np.full((1, len(model.inputs.schema)), np.nan)
        fills, risks = model.normal.fill(blank), model.predict(blank)
        require(fills.shape == blank.shape and risks.shape == (1, len(model.classes)), "its parts differ")
    elif isinstance(model, ImputerModel) and model.filling is not None:
        model.fill(pd.DataFrame(np.nan, [0], list(model.inputs.names)))


def as_classifier(model: Classifier | PathLike, horizons: Horizons = None) -> Classifier:
    """A fitted classifier, or the one in a model file; if ``horizons`` are given, asked for those."""
    if isinstance(model, str | os.PathLike):
        model = load_classifier(model)
    if not isinstance(model, Classifier) or not hasattr(model, "model_"):
        raise SutureError(
            "Give a fitted Classifier, such as the `model` that `fit` returns, or a model file."
        )
    return estimator_of(model.model_.at(horizons)) if read_horizons(horizons) else model

"""Opening a model file, and the estimator that suits a model or an outcome."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suture.base.archive import MISFITS, damaged, read_archive
from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.base.states import require
from suture.estimators import regrading  # noqa: F401  Registers its state.
from suture.estimators.classifier import Classifier
from suture.estimators.imputer import Imputer, ImputerModel
from suture.estimators.learner import Learner
from suture.estimators.model import PredictionModel
from suture.estimators.regressor import Regressor
from suture.estimators.survival import Survival, SurvivalModel
from suture.methods.contracts import ClassifierMethod
from suture.outcomes import OutcomeKind
from suture.outcomes.horizons import Horizons, read_horizons


def load(path: PathLike) -> Learner | Imputer:
    """Open what `save` or ``suture fit`` wrote. No code in the file is run, whoever made it.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Classifier, Survival, Regressor or Imputer
        Fitted, as it was saved.
    """
    model = read_archive(Path(path))
    try:
        _try_a_blank_row(model)
    except MISFITS as error:
        raise damaged(Path(path), error) from error
    if isinstance(model, PredictionModel):
        return estimator_of(model)
    if isinstance(model, ImputerModel):
        return Imputer.from_state(model)
    raise SutureError(f"{path} holds neither a classifier nor an imputer. Give a file that `save` wrote.")


def estimator_of(model: PredictionModel) -> Learner:
    return (Survival if isinstance(model, SurvivalModel) else learner_class(model.kind)).from_state(model)


def learner_class(kind: OutcomeKind) -> type[Learner]:
    return Classifier if kind.has_classes else Regressor


def learner_for(kind: OutcomeKind, given: Any = "default") -> Any:
    """A method, its name, or a `Learner`'s stages, as this ``kind``'s learner. Others stay as they are."""
    suited = learner_class(kind)
    if isinstance(given, str | ClassifierMethod):
        return suited(estimator=given)
    return (
        suited(**given.get_params(deep=False))
        if isinstance(given, Learner) and not isinstance(given, suited)
        else given
    )


def load_learner(path: PathLike) -> Learner:
    model = load(path)
    if not isinstance(model, Learner):
        raise SutureError(
            f"{path} holds an imputer, which gives no risks. Give a model that `suture fit` wrote."
        )
    return model


def _try_a_blank_row(model: object) -> None:
    """Each state checks only itself. A row of gaps passes through them all, and shows if they fit."""
    if isinstance(model, PredictionModel):
        blank = np.full((1, len(model.inputs.schema)), np.nan)
        fills, risks = model.normal.fill(blank), model.predict(blank)
        require(fills.shape == blank.shape and risks.shape == (1, model.kind.outputs), "its parts differ")
    elif isinstance(model, ImputerModel) and model.filling is not None:
        model.fill(pd.DataFrame(np.nan, [0], list(model.inputs.names)))


def as_learner(model: Learner | PathLike, horizons: Horizons = None) -> Learner:
    """A fitted learner, or the one in a model file; if ``horizons`` are given, asked for those."""
    if isinstance(model, str | os.PathLike):
        model = load_learner(model)
    if not isinstance(model, Learner) or not hasattr(model, "model_"):
        raise SutureError(
            "Give a fitted Classifier or Regressor, such as the `model` that `fit` returns, or a model file."
        )
    return estimator_of(model.model_.at(horizons)) if read_horizons(horizons) else model

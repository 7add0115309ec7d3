"""The model that a command is given, and the adviser that its flags make of it."""

import os
from collections.abc import Mapping

from suture.analysis.advice.adviser import Adviser
from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.estimators.classifier import Classifier
from suture.estimators.loading import load_classifier
from suture.workflows.naming import by_column


def as_classifier(model: Classifier | PathLike) -> Classifier:
    """A fitted classifier, or the one in a model file."""
    if isinstance(model, str | os.PathLike):
        return load_classifier(model)
    if not isinstance(model, Classifier) or not hasattr(model, "model_"):
        raise SutureError(
            "Give a fitted Classifier, such as the `model` that `fit` returns, or a model file."
        )
    return model


def adviser_for(
    classifier: Classifier, threshold: float | None, costs: Mapping[str, float] | None, tolerance: float
) -> Adviser:
    state = classifier.model_
    return Adviser.of(
        state, threshold, by_column(costs or {}, state.inputs.schema.names, "--cost"), tolerance
    )

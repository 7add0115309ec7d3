"""Fitting a model on a fold's training rows, and predicting its test rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Matrix
from suture.base.errors import SutureError
from suture.estimators.classifier import Classifier
from suture.tables.matrix.encoding import encode
from suture.validation.splits import Splits


class _Run(NamedTuple):
    risks: Matrix
    chosen: dict[str, str]
    model: Any


def _fit(model: Any, table: pd.DataFrame, trial: Splits, rows: Indices) -> Any:
    outcome = trial.outcome.take(rows)
    if isinstance(model, Classifier):
        return model.fit(table.iloc[rows], outcome, trial.groups[rows])
    if outcome.follow_up is not None:
        raise SutureError(
            "Censored follow-up needs weights. Wrap the model: suture.Classifier(estimator=...)."
        )
    return model.fit(table.iloc[rows], pd.Series(outcome.classes).to_numpy()[outcome.labels])


def _predict(model: Any, table: pd.DataFrame, classes: tuple[Level, ...]) -> Matrix:
    if isinstance(model, Classifier):  # A level that one fold never saw is nothing to warn of.
        return model.model_.predict(encode(table, model.model_.inputs.schema, warn=False))
    risks = np.zeros((len(table), len(classes)))
    risks[:, [classes.index(level) for level in model.classes_]] = model.predict_proba(table)
    return risks

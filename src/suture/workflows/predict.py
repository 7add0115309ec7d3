"""`suture predict`: each new patient's risk, how much the gaps matter, and what to measure next."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from suture.analysis.advice.adviser import TOLERANCE, Adviser
from suture.base.errors import SutureError, SutureWarning
from suture.base.outputs import PathLike, check_outputs, staged_outputs
from suture.estimators.classifier import Classifier
from suture.estimators.loading import load_classifier
from suture.sampling.parallel import using_jobs
from suture.tables.decisions import Notice
from suture.tables.options import ReadOptions
from suture.tables.writing import check_format, write_frame
from suture.workflows.advice_tables import advice_table
from suture.workflows.patients import Patients


@dataclass(frozen=True, repr=False)
class PredictResult:
    """``risks`` is the table that the command writes. ``notices`` say how the input was read, and
    ``cautions`` name its values that are unlike the training table's."""

    risks: pd.DataFrame
    model: Classifier
    threshold: float | None
    notices: tuple[Notice, ...]
    cautions: tuple[Notice, ...]


def predict(
    model: Classifier | PathLike,
    table: Any,
    output: PathLike | None = None,
    *,
    threshold: float | None = None,
    costs: Mapping[str, float] | None = None,
    tolerance: float = TOLERANCE,
    explain: bool = False,
    risk_only: bool = False,
    reading: ReadOptions | None = None,
    jobs: int | None = None,
) -> PredictResult:
    """Do what ``suture predict`` does: one row of ``risks`` for each row of a file or a DataFrame, in order.

    The keywords are the command's flags, and ``reading`` holds the reader's. Each caution is also a warning.

    >>> from suture import simulate_clinic
    >>> clinic = simulate_clinic(200)
    >>> model = Classifier(random_state=0).fit(clinic.table.drop(columns="died"), clinic.table["died"])
    >>> predict(model, clinic.complete.head(1)).risks.loc[0, "next_test"]
    'none needed'
    """
    if explain and risk_only:
        raise SutureError("--risk-only leaves out the reasons that --explain asks for. Give one of them.")
    inputs = [
        given for given in (model, table, reading and reading.columns) if isinstance(given, str | os.PathLike)
    ]
    check_outputs([output], inputs)
    if output is not None:
        check_format(output)
    classifier = as_classifier(model)
    adviser = Adviser.of(classifier.model_, threshold, costs, tolerance)
    patients = Patients.read(table, adviser.model, reading)
    cautions = tuple(patients.cautions())
    for caution in cautions:
        warnings.warn(caution.text, SutureWarning, stacklevel=2)
    with using_jobs(jobs):
        risks = advice_table(adviser, patients, risk_only=risk_only, explain=explain)
    if output is not None:
        with staged_outputs() as stage:
            write_frame(risks, stage(output), like=patients.table)
    return PredictResult(risks, classifier, adviser.rule.threshold, patients.notices, cautions)


def as_classifier(model: Classifier | PathLike) -> Classifier:
    """A fitted classifier, or the one in a model file."""
    if isinstance(model, str | os.PathLike):
        return load_classifier(model)
    if not isinstance(model, Classifier) or not hasattr(model, "model_"):
        raise SutureError(
            "Give a fitted Classifier, such as the `model` that `fit` returns, or a model file."
        )
    return model

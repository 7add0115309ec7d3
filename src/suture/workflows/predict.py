"""`suture predict`: each new patient's risk."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from suture.base.outputs import PathLike, check_outputs, staged_outputs
from suture.estimators.classifier import Classifier
from suture.estimators.loading import load_classifier
from suture.sampling.parallel import using_jobs
from suture.tables.decisions import Notice
from suture.tables.encoding import encode
from suture.tables.options import ReadOptions
from suture.tables.reading import read_table
from suture.tables.writing import check_format, write_frame
from suture.workflows.risk_tables import risk_columns, with_identifiers


@dataclass(frozen=True, repr=False)
class PredictResult:
    risks: pd.DataFrame
    model: Classifier
    notices: tuple[Notice, ...]


def predict(
    model: Classifier | PathLike,
    table: Any,
    output: PathLike | None = None,
    *,
    reading: ReadOptions | None = None,
    jobs: int | None = None,
) -> PredictResult:
    """Do what ``suture predict`` does: one row of ``risks`` for each row of a file or a DataFrame, in order."""
    inputs = [
        given for given in (model, table, reading and reading.columns) if isinstance(given, str | os.PathLike)
    ]
    check_outputs([output], inputs)
    if output is not None:
        check_format(output)
    classifier = model if isinstance(model, Classifier) else load_classifier(model)
    state = classifier.model_
    read = read_table(table, reading or ReadOptions(), classifier.decisions_)
    values = encode(read.frame, state.inputs.schema)
    with using_jobs(jobs):
        columns = risk_columns(state.predict(values), state.classes, state.event)
    risks = with_identifiers(read, {**columns, "gaps": np.isnan(values).sum(axis=1)})
    if output is not None:
        with staged_outputs() as stage:
            write_frame(risks, stage(output), like=read)
    return PredictResult(risks, classifier, read.notices)

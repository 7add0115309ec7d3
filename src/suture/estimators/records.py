"""Weights as counts: a row of weight 0 is absent, and the copies of a record are one heavier row."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Mask
from suture.estimators.learning import check_length
from suture.methods.contracts import Training
from suture.outcomes import Outcome
from suture.outcomes.case_weights import read_weights
from suture.sampling.groups import first_copies
from suture.tables.matrix.encoding import encode, infer_schema
from suture.tables.patients import Patients

_MANY_COPIES = 0.05


def without_weightless(
    frame: pd.DataFrame, outcome: Outcome, groups: Any
) -> tuple[pd.DataFrame, Outcome, Any]:
    check_length(outcome, len(frame))
    if outcome.case_weights is None or (kept := outcome.case_weights > 0).all():
        return frame, outcome, groups
    if groups is not None and not isinstance(groups, str):
        groups = Patients.declared(groups, len(frame)).labels[kept]
    return frame[kept], outcome.take(kept), groups


def with_copies_merged(
    frame: pd.DataFrame, outcome: Outcome, grouping: Patients
) -> tuple[pd.DataFrame, Outcome, Patients]:
    """Copies agree in every cell, the outcome and the patient, and are too detailed to do so by chance.

    A few are left as they are: they share a fold anyway, and are too few to pass for more evidence.
    """
    keys = [grouping.numbers, *_outcome_columns(outcome), _hashes(frame)]
    if _records(keys)[1].mean() > 1 - _MANY_COPIES:
        return frame, outcome, grouping
    record, is_first = _records([*keys, first_copies(encode(frame, infer_schema(frame)[0], warn=False))])
    if is_first.mean() > 1 - _MANY_COPIES:
        return frame, outcome, grouping
    weights = np.bincount(record, outcome.case_weights)
    merged = replace(outcome.take(is_first), case_weights=read_weights(weights, len(weights)))
    return frame[is_first], merged, replace(grouping, numbers=grouping.numbers[is_first])


def in_fixed_order(training: Training) -> Training:
    """Weighted rows in an order that follows from what they hold.

    It then makes no difference to the inner folds where in the table a record's copies stood.
    """
    if not training.is_weighted:
        return training
    ends = [training.target] if training.outcome is None else _outcome_columns(training.outcome)
    rows = training.take(np.lexsort([training.weights, *ends, _hashes(pd.DataFrame(training.values))]))
    patients = None if rows.patients is None else pd.factorize(rows.patients)[0]
    return replace(rows, groups=pd.factorize(rows.groups)[0], patients=patients)


def _outcome_columns(outcome: Outcome) -> list[np.ndarray]:
    return (
        [outcome.target] if outcome.follow_up is None else [outcome.follow_up.time, outcome.follow_up.cause]
    )


def _hashes(frame: pd.DataFrame) -> np.ndarray:
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def _records(keys: list[np.ndarray]) -> tuple[np.ndarray, Mask]:
    """A number for each distinct row of the keys, in order of appearance, and the rows that are the first."""
    record = pd.factorize(_hashes(pd.DataFrame(dict(enumerate(keys)))))[0]
    return record, ~pd.Series(record).duplicated().to_numpy()

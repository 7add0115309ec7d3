"""The table that `predict` writes. Its columns depend on the model and the flags alone, never on the rows."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.estimators.model import PredictionModel
from suture.outcomes import OutcomeKind
from suture.reporting.risk_tables import with_identifiers
from suture.tables.matrix.schema import Column
from suture.tasks.predict.advice.adviser import Advice, Adviser
from suture.tasks.predict.advice.reasons import Reasons
from suture.tasks.predict.advice.value_of_information import NO_TEST
from suture.validation.landmarking.tables import Landmarked
from suture.validation.new_patients import NewPatients

NONE_NEEDED = "none needed"


def advice_table(
    adviser: Adviser, patients: NewPatients, *, risk_only: bool = False, explain: bool = False
) -> pd.DataFrame:
    """One row for each patient, in order."""
    model, values, earlier = adviser.model, patients.values, patients.earlier(patients.values)
    if model.carrying and earlier is not None:
        values = model.carrying.known(values, earlier)
    advice = (
        None
        if risk_only
        else adviser.advise(
            values, patients.inapplicable, unseen=patients.unseen, earlier=earlier, explain=explain
        )
    )
    columns: dict[str, Any] = {
        **(
            model.kind.columns(advice.risks)
            if advice and len(model.kind.horizons) < 2
            else _risk_columns(model, model.carried(values, earlier))
        ),
        "gaps": np.isnan(values).sum(axis=1),
        "unusual": _names_by_row(patients.far | patients.unseen, model.inputs.schema.names),
    }
    if advice:
        columns |= _advice_columns(advice, model)
    if made := patients.landmarked:
        columns = _with_visits(columns, made)
    return with_identifiers(patients.table, columns)


def _with_visits(columns: dict[str, Any], made: Landmarked) -> dict[str, Any]:
    """Add what each row was made from. A patient without a visit gets blanks."""
    frame, known = made.table.frame, pd.DataFrame(columns).astype({"gaps": "Int64"})[made.visits > 0]
    keys = {
        name: frame[name] for name in made.landmark.keys[:-1] if name not in made.table.decisions.identifiers
    }
    return keys | dict(known.reindex(frame.index).items()) | {"visits": made.visits, "last_visit": made.last}


def describe_rule(model: PredictionModel, threshold: float | None) -> str:
    """What the prediction and any decision mean, in a sentence or two."""
    return model.kind.describe_rule(model.rule(threshold))


def _risk_columns(model: PredictionModel, values: Matrix) -> dict[str, Vector]:
    each = (kind.columns(risks) for kind, risks in model.predict_horizons(values))
    return {name: cells for columns in each for name, cells in columns.items()}


def _advice_columns(advice: Advice, model: PredictionModel) -> dict[str, Any]:
    schema = model.inputs.schema
    tests = _picked(schema.names, advice.test).mask(advice.test == NO_TEST, NONE_NEEDED)
    if model.kind.has_classes:
        columns = {
            **_range_columns(model.kind, advice.low, "range_low"),
            **_range_columns(model.kind, advice.high, "range_high"),
            "decision": _picked(model.classes, advice.decisions),
            "change_chance": advice.gain,
            "next_test": tests,
            "next_test_chance": advice.test_gain,
        }
    else:
        columns = {"narrowing": advice.narrowing, "next_test": tests, "next_test_narrowing": advice.test_gain}
    return {
        **columns,
        **(_reason_columns(advice.reasons, schema.names) if advice.reasons else {}),
        **{
            f"assumed_{column.name}": _decoded(advice.assumed[:, at], column)
            for at, column in enumerate(schema)
        },
    }


def _range_columns(kind: OutcomeKind, ends: Matrix, prefix: str) -> dict[str, Vector]:
    """A step has a range of its own: the ends of its grades' ranges do not add up to it."""
    columns = kind.columns(ends[:, : kind.outputs], prefix)
    return dict(zip(columns, ends.T, strict=True)) if kind.is_ordered else columns


def _reason_columns(reasons: Reasons, names: Sequence[str]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for rank, (positions, effects) in enumerate(zip(reasons.columns.T, reasons.effects.T, strict=True), 1):
        columns |= {f"reason_{rank}": _picked(names, positions), f"effect_{rank}": effects}
    return columns


def _picked(choices: Sequence[Any], positions: Indices) -> pd.Series:
    """The choice at each position, and a blank at -1."""
    return pd.Series(pd.array(list(choices)).take(positions, allow_fill=True))


def _decoded(values: Vector, column: Column) -> Any:
    if column.is_category:
        return _picked(column.levels, np.nan_to_num(values, nan=-1).astype(np.int64))
    return values


def _names_by_row(marked: Mask, names: Sequence[str]) -> pd.Series:
    texts = np.full(len(marked), None, dtype=object)
    for row in np.flatnonzero(marked.any(axis=1)):
        texts[row] = "; ".join(compress(names, marked[row]))
    return pd.Series(texts, dtype="string")

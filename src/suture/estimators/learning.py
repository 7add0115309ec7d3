"""From the frame that an estimator is given to the rows that its methods learn from."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from suture.base.arrays import Matrix
from suture.base.errors import SutureError
from suture.base.notices import Notice
from suture.base.questions import heed
from suture.estimators.base import Inputs
from suture.methods.contracts import Training
from suture.outcomes import BLANK, Outcome
from suture.outcomes.case_weights import check_effective
from suture.sampling.groups import link_rows
from suture.tables.checks.stray_cells import StrayCells
from suture.tables.matrix.encoding import encode, infer_schema
from suture.tables.matrix.schema import Column, Schema
from suture.tables.matrix.top_coding import TOO_RARE, disclosure_safe_schema
from suture.tables.patients import Patients, are_patients, joined

Purpose = Literal["predict", "fill", "describe"]
"""A predictor drops columns with too few patients, an imputer fills them and an equation keeps all levels."""

KEY = "names the patient"
FEWEST_TO_HIDE_AMONG = 50
_LIMIT_RATIO = 20.0


@dataclass(frozen=True)
class TrainingData:
    """The encoded ``training`` rows. In the ``exposed`` columns, the schema describes under five patients."""

    inputs: Inputs
    training: Training
    exposed: tuple[str, ...]

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        grouping: Patients,
        outcome: Outcome | None,
        *,
        purpose: Purpose,
        seed: int,
        named: bool = True,
        trusted: Collection[str] = (),
    ) -> "TrainingData":
        """Learn from the rows that have an outcome, without the patient's key."""
        known = slice(None) if outcome is None or BLANK not in outcome.labels else outcome.labels != BLANK
        frame, names = frame.iloc[known], tuple(frame.columns)
        if frame.empty:
            raise SutureError(
                f"The table has {len(frame)} rows and {len(names)} columns: nothing to learn from."
            )
        schema, carried = infer_schema(frame.drop(columns=[grouping.key]) if grouping.key else frame, trusted)
        carried |= {grouping.key: KEY} if grouping.key else {}
        values = encode(frame, schema, warn=False)
        groups = link_rows(values, grouping.labels.iloc[known])
        patients = groups if are_patients(frame, groups) else np.arange(len(frame))
        safe, sparse = disclosure_safe_schema(schema, frame, values, patients, widen=purpose == "fill")
        if purpose == "predict" and len(sparse) < len(schema):
            safe = Schema(tuple(column for column in safe if column.name not in sparse))
            carried, exposed = carried | dict.fromkeys(sparse, TOO_RARE), []
        elif purpose == "fill" and len(np.unique(patients)) >= FEWEST_TO_HIDE_AMONG:
            exposed = [
                old.name for old, new in zip(schema, safe, strict=True) if old is new and old.name in sparse
            ]
        else:
            safe, exposed = (
                _equation_schema(schema, safe, sparse) if purpose == "describe" else (schema, schema.names)
            )
        values = _reencoded(values, schema, safe, frame)
        safe = _with_limits(safe, values, trusted) if outcome else safe
        training = (
            Training.of(values, safe, seed, groups=groups)
            if outcome is None
            else Training.of_outcome(values, safe, seed, outcome, groups)
        )
        return cls(Inputs(names, named, safe, carried), replace(training, patients=patients), tuple(exposed))


def find_patients(
    frame: pd.DataFrame, outcome: Outcome, groups: Any, others: Iterable[Notice] = ()
) -> Patients:
    """Group the rows by patient. Raise for open questions, including ``others``, and warn of the rest."""
    check_length(outcome, len(frame))
    grouping = Patients.of(frame, outcome.witness, groups)
    heed([*grouping.notices, *others, *outcome.kind.questions(outcome, frame, grouping)])
    return grouping


def check_weights(frame: pd.DataFrame, outcome: Outcome, grouping: Patients) -> None:
    if outcome.case_weights is not None:
        rows = np.arange(len(frame))
        groups = joined(rows, grouping.numbers)
        check_effective(outcome, groups if are_patients(frame, groups) else rows)


def check_length(outcome: Outcome, rows: int) -> None:
    if len(outcome) != rows:
        raise SutureError(f"There are {len(outcome):,} outcomes for {rows:,} rows. Give one for each row.")


def notices_of_strays(frame: pd.DataFrame, schema: Schema, trusted: Collection[str] = ()) -> list[Notice]:
    """Notices about the stray values that the schema treats as gaps."""
    found = StrayCells.find(
        frame[[column.name for column in schema if column.strays or column.withheld]], trusted
    )
    return [strays.notice(stops=False) for strays in found]


def _equation_schema(schema: Schema, safe: Schema, sparse: list[str]) -> tuple[Schema, list[str]]:
    """An equation's schema, which keeps rare levels but top-codes numbers, and its disclosive columns."""
    pairs = list(zip(schema, safe, strict=True))
    exposed = [old.name for old, new in pairs if old.name in sparse or old.withheld != new.withheld]
    return Schema(tuple(old if old.name in exposed else new for old, new in pairs)), exposed


def limit_of(column: Column) -> float:
    """A new value so far beyond training's is a typing error or another unit."""
    return _LIMIT_RATIO * max(abs(column.low), abs(column.high))


def _with_limits(schema: Schema, values: Matrix, trusted: Collection[str]) -> Schema:
    """Set each column's ``limit``, unless training itself came near it."""
    columns = []
    for column, largest in zip(schema, np.fmax.reduce(np.abs(values), initial=0), strict=True):
        limit = limit_of(column)
        is_limited = column.top_coded and column.name not in trusted and largest < limit / 4
        columns.append(replace(column, limit=limit) if is_limited else column)
    return Schema(tuple(columns))


def _reencoded(values: Matrix, schema: Schema, safe: Schema, frame: pd.DataFrame) -> Matrix:
    """Encode again only the columns in which some cells become gaps."""
    positions = {name: at for at, name in enumerate(schema.names)}
    before = [positions[name] for name in safe.names]
    values = values if len(before) == len(schema) else values[:, before]
    for at, (column, old) in enumerate(zip(safe, schema.take(before), strict=True)):
        if (column.withheld, column.strays) != (old.withheld, old.strays):
            values[:, at] = encode(frame, Schema((column,)), warn=False)[:, 0]
    return values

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
from suture.outcomes import Outcome
from suture.sampling.groups import link_rows
from suture.tables.checks.stray_cells import StrayCells
from suture.tables.matrix.encoding import encode, infer_schema
from suture.tables.matrix.schema import Schema
from suture.tables.matrix.top_coding import TOO_RARE, without_lone_patients
from suture.tables.patients import Patients, are_patients

Purpose = Literal["predict", "fill", "describe"]
"""A predictor does without thin columns. An imputer must fill them, and an equation keeps every level."""

KEY = "names the patient"
FEWEST_TO_HIDE_AMONG = 50
_FARTHEST = 20.0


@dataclass(frozen=True)
class Learning:
    """``training`` is in the ``inputs``' schema. Its ``exposed`` columns describe under five patients."""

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
    ) -> "Learning":
        """Learn from the rows whose outcome is known, without the patient's key."""
        known = slice(None) if outcome is None or outcome.known.all() else outcome.known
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
        private, thin = without_lone_patients(schema, frame, values, patients, is_wide=purpose == "fill")
        if purpose == "predict" and len(thin) < len(schema):
            private = Schema(tuple(column for column in private if column.name not in thin))
            carried, exposed = carried | dict.fromkeys(thin, TOO_RARE), []
        elif purpose == "fill" and len(np.unique(patients)) >= FEWEST_TO_HIDE_AMONG:
            exposed = [
                old.name for old, new in zip(schema, private, strict=True) if old is new and old.name in thin
            ]
        else:
            private, exposed = (
                _with_bounds(schema, private, thin) if purpose == "describe" else (schema, schema.names)
            )
        values = _in_schema(values, schema, private, frame)
        private = _with_limits(private, values, trusted) if outcome else private
        training = (
            Training.of(values, private, seed, groups=groups)
            if outcome is None
            else Training.of_outcome(values, private, seed, outcome, groups)
        )
        return cls(
            Inputs(names, named, private, carried), replace(training, patients=patients), tuple(exposed)
        )


def find_patients(
    frame: pd.DataFrame, outcome: Outcome, groups: Any, others: Iterable[Notice] = ()
) -> Patients:
    """The rows of each patient. It stops for open questions, ``others`` among them, and warns of the rest."""
    check_length(outcome, len(frame))
    grouping = Patients.of(frame, outcome.witness, groups)
    heed([*grouping.notices, *others, *outcome.kind.questions(outcome, frame, grouping)])
    return grouping


def check_length(outcome: Outcome, rows: int) -> None:
    if len(outcome) != rows:
        raise SutureError(f"There are {len(outcome):,} outcomes for {rows:,} rows. Give one for each row.")


def notices_of_strays(frame: pd.DataFrame, schema: Schema, trusted: Collection[str] = ()) -> list[Notice]:
    """What an estimator says of the strays that its schema leaves out."""
    found = StrayCells.find(
        frame[[column.name for column in schema if column.strays or column.withheld]], trusted
    )
    return [strays.notice(stops=False) for strays in found]


def _with_bounds(schema: Schema, private: Schema, thin: list[str]) -> tuple[Schema, list[str]]:
    """An equation's schema, in which only the bounds give way, and its columns that few patients inform."""
    pairs = list(zip(schema, private, strict=True))
    exposed = [old.name for old, new in pairs if old.name in thin or old.withheld != new.withheld]
    return Schema(tuple(old if old.name in exposed else new for old, new in pairs)), exposed


def _with_limits(schema: Schema, values: Matrix, trusted: Collection[str]) -> Schema:
    """A new value of many times any that training saw is a slip or another unit, and must not make a risk."""
    columns = []
    for column, largest in zip(schema, np.fmax.reduce(np.abs(values), initial=0), strict=True):
        limit = _FARTHEST * max(abs(column.low), abs(column.high))
        is_limited = column.top_coded and column.name not in trusted and largest < limit / 4
        columns.append(replace(column, limit=limit) if is_limited else column)
    return Schema(tuple(columns))


def _in_schema(values: Matrix, schema: Schema, private: Schema, frame: pd.DataFrame) -> Matrix:
    """Encode again only the columns in which some cells become gaps."""
    positions = {name: at for at, name in enumerate(schema.names)}
    before = [positions[name] for name in private.names]
    values = values if len(before) == len(schema) else values[:, before]
    for at, (column, old) in enumerate(zip(private, schema.take(before), strict=True)):
        if (column.withheld, column.strays) != (old.withheld, old.strays):
            values[:, at] = encode(frame, Schema((column,)), warn=False)[:, 0]
    return values

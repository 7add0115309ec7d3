"""The rows that a comparison runs on: all measurements for imputers, and a bounded sample for pipelines."""

from typing import Any

import numpy as np

from suture.base.arrays import Indices
from suture.base.errors import SutureError
from suture.base.notices import Notice
from suture.base.questions import stop_for
from suture.base.settings import Setting
from suture.methods.contracts import Training
from suture.outcomes import BLANK, Outcome
from suture.sampling.folds import sample_rows
from suture.sampling.groups import link_rows
from suture.tables.checks.screening import notices_for, patients_of, sole_key, value_notices
from suture.tables.matrix.encoding import encode, infer_schema
from suture.tables.reading.interpreting import read_table
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.names import columns_named
from suture.tasks.compare.design import FEWEST_ROWS
from suture.validation.cohort import CohortOptions

_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 5_000, 200


def measurements(
    source: Any, options: CohortOptions, reading: ReadOptions, seed: int
) -> tuple[str, Training, tuple[Notice, ...]]:
    """The table's name, its rows that hold any value in the columns to fill, and how those were read."""
    read = read_table(source, reading)
    frame, grouping = read.frame, patients_of(read, options.group)
    dropped = columns_named(options.drop, frame.columns)
    unused = [*dropped, grouping.key]
    wanted = columns_named(options.use, frame.columns) or read.decisions.predictors
    used = [name for name in frame if name in wanted and name not in unused]
    notices = [
        *notices_for(read, used, sole_key(read, grouping)),
        *grouping.notices,
        *value_notices(read, used),
    ]
    stop_for(notices)
    schema = infer_schema(frame[used], read.decisions.trusted)[0]
    if not len(schema):
        raise SutureError(f"{read.name} has no column of measurements to fill. `suture profile` says why.")
    values = encode(frame, schema)
    rows = ~np.isnan(values).all(axis=1)
    if rows.sum() < FEWEST_ROWS:
        raise SutureError(f"A comparison needs {FEWEST_ROWS} rows with values; {read.name} has {rows.sum()}.")
    groups = link_rows(values[rows], grouping.labels[rows])
    said = tuple(notice for notice in notices if notice.column not in dropped)
    return read.name, Training.of(values[rows], schema, seed, groups=groups), said


def drawn_rows(outcome: Outcome, most: int | None, seed: int) -> tuple[Indices, list[Notice]]:
    """The rows to compare pipelines on, and a notice if they are a sample. A rare class enlarges it."""
    rarest = min(filter(None, outcome.patients(np.arange(len(outcome))).values()), default=1)
    labelled = np.flatnonzero(outcome.labels != BLANK)
    most = most or max(_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS * len(labelled) // rarest)
    if len(labelled) <= most:
        return np.arange(len(outcome)), []
    text = (
        f"The pipelines were compared on {most:,} rows drawn at random from {len(labelled):,}; "
        f"{Setting('rows')} sets how many. On all the rows the figures may be better, most of all a flexible "
        "model's."
    )
    return labelled[sample_rows(len(labelled), most, np.random.default_rng(seed))], [Notice("", text, True)]

"""`suture reproduce`: run a paper's protocol, and set the figures for unseen patients beside it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Vector
from suture.base.errors import SutureError, counted, unknown_name
from suture.base.notices import merged, shareable
from suture.base.outputs import PathLike
from suture.base.parallel import using_jobs
from suture.base.run_folders import PAGE, STUDY_RESULTS, check_folder, writing_run
from suture.sampling.folds import sample_rows
from suture.tables.settings.options import ReadOptions, several
from suture.tables.sheets.names import find_column
from suture.tables.writing import write_frame
from suture.tasks.reproduce.page import long_table, study_page
from suture.tasks.reproduce.studies import STUDIES
from suture.tasks.reproduce.studies.reproduction import Reproduction
from suture.tasks.reproduce.studies.samples import MOST_ROWS, Sample, Setting
from suture.validation.cohort import CohortOptions, read_cohort

_MONTHS_IN = {"days": 1 / 30.4375, "weeks": 7 / 30.4375, "months": 1.0, "years": 12.0}


def reproduce(
    study: str,
    table: Any = None,
    target: str | None = None,
    output: PathLike | None = None,
    *,
    data: PathLike | None = None,
    time_unit: str | None = None,
    folds: int = 10,
    reading: ReadOptions | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **cohort_options: Any,
) -> Reproduction:
    """Do what ``suture reproduce`` does. Files are written only given an ``output`` folder.

    ``table`` is a file or a DataFrame to run on, in place of the paper's. The keywords are the flags.

    >>> list(reproduce("julie2011", folds=2).findings["Classifiers"].table.columns)
    ['published', 'reproduced', 'unseen']
    """
    if study not in STUDIES:
        raise unknown_name("study", study, STUDIES)
    options = CohortOptions(target or "", **cohort_options)
    _check_flags(table is not None, options, data, time_unit, folds)
    if table is None and reading not in (None, ReadOptions()):
        raise SutureError("The reading flags are for a table of your own. Give one, or leave them out.")
    inputs = [table, reading and reading.columns]
    if output is not None:
        check_folder(Path(output), "reproduce", inputs)
    with using_jobs(jobs):
        own, remarks = (None, []) if table is None else _own_sample(table, options, time_unit, reading, seed)
        notes, findings = STUDIES[study].run(Setting(own, None if data is None else Path(data), folds, seed))
    result = Reproduction(STUDIES[study].PAPER, (*notes, *remarks), {each.title: each for each in findings})
    if output is not None:
        with writing_run(Path(output, PAGE), study_page(result), inputs) as stage:
            write_frame(long_table(result), stage(Path(output, STUDY_RESULTS)))
    return result


def _check_flags(
    own: bool, options: CohortOptions, data: PathLike | None, unit: str | None, folds: int
) -> None:
    if own and not options.target:
        raise SutureError("Name the table's outcome column: --target COL.")
    if not own and any(vars(options).values()):
        raise SutureError(
            "Columns are named, but no table. Give it: suture reproduce STUDY TABLE --target COL."
        )
    if own and data is not None:
        raise SutureError("A study runs on your table or on the public ones. Leave out TABLE or --data.")
    if data is not None and not Path(data).is_dir():
        raise SutureError(f"{data} is not a folder. Give --data the folder that holds the public tables.")
    if options.horizon is not None or options.competing or options.censored:
        raise SutureError("No paper has a horizon or competing events. Leave them out, or use `suture fit`.")
    if (options.time is None) != (unit is None):
        raise SutureError("Survival bands need both --time COL and --time-unit, such as days.")
    if unit is not None and unit not in _MONTHS_IN:
        raise unknown_name("time unit", unit, _MONTHS_IN)
    if folds < 2:
        raise SutureError(f"Cross-validation needs at least 2 folds, not {folds}.")


def _own_sample(
    table: Any, options: CohortOptions, unit: str | None, reading: ReadOptions | None, seed: int
) -> tuple[Sample, list[str]]:
    """The user's rows, and what was decided about them."""
    dropped: list[Any] = [*several(options.drop), *several(options.time)]
    cohort = read_cohort(table, replace(options, time=None, drop=dropped), reading)
    frame, remarks = cohort.table.frame, [notice.text for notice in merged(shareable(cohort.notices))]
    known = np.flatnonzero(cohort.outcome.known)
    rows = known[sample_rows(len(known), MOST_ROWS, np.random.default_rng(seed))]
    if blank := len(cohort.outcome) - len(known):
        remarks.append(f"Left out {counted(blank, 'row')} without an outcome.")
    if len(rows) < len(known):
        remarks.append(
            f"A study takes {MOST_ROWS:,} rows, so these were drawn at random from {len(known):,}."
        )
    predictors, outcome = cohort.screened.iloc[rows], cohort.outcome.take(rows)
    groups = cohort.groups.iloc[rows]
    months = (
        _months(frame[find_column(options.time, frame.columns)], unit)[rows]
        if options.time and unit
        else None
    )
    return Sample.of(cohort.table.name, predictors, outcome, seed, groups=groups, months=months), remarks


def _months(cells: pd.Series, unit: str) -> Vector:
    if not pd.api.types.is_numeric_dtype(cells) or (cells < 0).any():
        raise SutureError(f"Column '{cells.name}' must hold follow-up times: numbers of 0 or more.")
    return _MONTHS_IN[unit] * cells.to_numpy(dtype=float, na_value=np.nan)

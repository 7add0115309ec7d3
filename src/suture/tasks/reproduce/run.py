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
from suture.base.settings import Setting
from suture.sampling.folds import sample_rows
from suture.tables.settings.options import ReadOptions, several
from suture.tables.sheets.names import find_column
from suture.tables.writing import write_frame
from suture.tasks.reproduce.page import long_table, study_page
from suture.tasks.reproduce.studies import STUDIES
from suture.tasks.reproduce.studies.reproduction import Reproduction
from suture.tasks.reproduce.studies.samples import MOST_ROWS, Sample, StudySetup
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
    event: Any = (),
    drop: Any = (),
    use: Any = (),
    group: str | None = None,
    time: str | None = None,
    horizon: float | None = None,
    competing: Any = (),
    censored: Any = (),
    accept_gaps: bool = False,
    reading: ReadOptions | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Reproduction:
    """Run a paper's protocol, beside its published figures and those for unseen patients.

    Parameters
    ----------
    study : {"purwar2015", "bektas2018", "paramasivam2009", "poolsawad2014", "julie2011"}
        The paper.
    table : path or DataFrame, default=None
        A table to run on, in place of the paper's. At most 2,000 of its rows are drawn.
    target : str, default=None
        That table's outcome column.
    output : path, default=None
        A folder for ``report.html`` and ``results.csv``.
    data : path, default=None
        A folder that holds the public tables. By default they come from the ``studies`` extra.
    time_unit : {"days", "weeks", "months", "years"}, default=None
        The unit of ``time``.
    folds : int, default=10
        Folds of the cross-validation.
    event : level or list of levels, default=()
        The levels of the target that count as the event, as in `fit`.
    drop, use : str or list of str, default=()
        Columns to leave out, or the only columns to use.
    group : str, default=None
        A column, such as a patient's key, whose rows stay in one fold for the figures on unseen patients.
    time : str, default=None
        The column of follow-up times, for the survival bands of ``poolsawad2014``.
    horizon, competing, censored : optional
        Refused if given, since no paper has a horizon or competing events.
    accept_gaps : bool, default=False
        Go on even if the gaps alone give the outcome away.
    reading : ReadOptions, default=None
        How to read the table.
    seed : int, default=0
        Seeds the folds, the hidden cells and the methods.
    jobs : int, default=None
        Threads to use; by default one for each core. The results do not depend on it.

    Returns
    -------
    Reproduction
        Its ``findings`` hold a table for each experiment.

    Examples
    --------
    >>> list(reproduce("julie2011", folds=2).findings["Classifiers"].table.columns)
    ['published', 'reproduced', 'unseen']
    """
    if study not in STUDIES:
        raise unknown_name("study", study, STUDIES)
    options = CohortOptions(
        target or "", event, drop, use, group, time, horizon, competing, censored, accept_gaps
    )
    _check_settings(table is not None, options, data, time_unit, folds)
    if table is None and reading not in (None, ReadOptions()):
        raise SutureError("The reading options are for a table of your own. Give one, or leave them out.")
    inputs = [table, reading and reading.columns]
    if output is not None:
        check_folder(Path(output), "reproduce", inputs)
    with using_jobs(jobs):
        own, remarks = (None, []) if table is None else _own_sample(table, options, time_unit, reading, seed)
        notes, findings = STUDIES[study].run(
            StudySetup(own, None if data is None else Path(data), folds, seed)
        )
    result = Reproduction(STUDIES[study].PAPER, (*notes, *remarks), {each.title: each for each in findings})
    if output is not None:
        with writing_run(Path(output, PAGE), study_page(result), inputs) as stage:
            write_frame(long_table(result), stage(Path(output, STUDY_RESULTS)))
    return result


def _check_settings(
    own: bool, options: CohortOptions, data: PathLike | None, unit: str | None, folds: int
) -> None:
    if own and not options.target:
        raise SutureError(f"Name the table's outcome column: {Setting('target', 'COL')}.")
    if not own and any(vars(options).values()):
        raise SutureError(
            f"Columns are named, but no table. Give the table, with {Setting('target', 'COL')}."
        )
    if own and data is not None:
        raise SutureError(
            f"A study runs on your table or on the public ones. Leave out the table or {Setting('data')}."
        )
    if data is not None and not Path(data).is_dir():
        raise SutureError(
            f"{data} is not a folder. Give {Setting('data')} the folder that holds the public tables."
        )
    if options.horizon is not None or options.competing or options.censored:
        raise SutureError("No paper has a horizon or competing events. Leave them out, or use `suture fit`.")
    if (options.time is None) != (unit is None):
        raise SutureError(
            f"Survival bands need both {Setting('time', 'COL')} and {Setting('time_unit')}, such as days."
        )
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

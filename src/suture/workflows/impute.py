"""`suture impute`: fill a table's gaps, and say how good the fills are."""

import os
from dataclasses import dataclass
from typing import Any

import pandas as pd

from suture.base.errors import SutureError
from suture.base.outputs import PathLike, check_outputs, staged_outputs
from suture.estimators.imputer import Imputer
from suture.tables.decisions import Notice
from suture.tables.options import ReadOptions
from suture.tables.reading import not_applicable, read_table
from suture.tables.writing import check_format, write_filled, write_frame
from suture.workflows.cohort import columns_named


@dataclass(frozen=True, repr=False)
class ImputeResult:
    """The ``filled`` table, a ``mask`` of the cells filled, and each column's estimated ``errors``.

    ``unfilled`` counts the gaps that remain in each column, with the reason.
    """

    filled: pd.DataFrame
    mask: pd.DataFrame
    errors: pd.DataFrame
    unfilled: dict[str, tuple[int, str]]
    imputer: Imputer
    notices: tuple[Notice, ...]

    def __repr__(self) -> str:
        return self.errors.to_string()


def impute(
    table: Any,
    output: PathLike | None = None,
    *,
    method: Any = "default",
    mask: PathLike | None = None,
    drop: Any = (),
    reading: ReadOptions | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> ImputeResult:
    """Do what ``suture impute`` does, to a file or a DataFrame. The keywords are the command's flags.

    >>> from suture import simulate_clinic
    >>> int(impute(simulate_clinic(100).table).filled.isna().sum().sum())
    0
    """
    outputs = [path for path in (output, mask) if path is not None]
    check_outputs(
        outputs, [table if isinstance(table, str | os.PathLike) else None, reading and reading.columns]
    )
    for path in outputs:
        check_format(path)
    read = read_table(table, reading or ReadOptions())
    frame = read.frame
    decisions = read.decisions.leaving_out(dict.fromkeys(columns_named(drop, frame.columns), "dropped"))
    if not decisions.predictors:
        raise SutureError(f"{read.name} has no column of measurements to fill. `suture profile` says why.")
    imputer = Imputer(method, n_jobs=jobs, random_state=seed).fit(frame[decisions.predictors])
    filled, exempt = imputer.transform(frame), not_applicable(frame, decisions)
    for name in exempt:
        filled[name] = filled[name].mask(exempt[name])
    marks = frame.isna() & filled.notna()
    errors = imputer.estimate_errors(frame, frame[decisions.group] if decisions.group else None)
    errors = errors.assign(gaps=marks.sum()[errors.index]).query("gaps > 0")
    with staged_outputs() as stage:
        if output is not None:
            write_filled(read, filled, stage(output))
        if mask is not None:
            write_frame(marks.astype(int), stage(mask), like=read)
    reasons = decisions.carried | imputer.carried_
    unfilled = {
        name: (int(gaps), reasons.get(name, "not applicable"))
        for name, gaps in filled.isna().sum().items()
        if gaps
    }
    return ImputeResult(filled, marks, errors, unfilled, imputer, read.notices)

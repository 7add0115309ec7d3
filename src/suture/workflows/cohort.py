"""From a file to what a model learns from: predictors, an outcome and groups."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from suture.base.errors import SutureError, unknown_name
from suture.tables.decisions import Decisions, Notice
from suture.tables.options import ReadOptions, several
from suture.tables.outcome import Outcome
from suture.tables.reading import Table, read_table


@dataclass(frozen=True)
class CohortOptions:
    """Which column is the outcome, and which may predict it. Each field is the flag of the same name."""

    target: str
    event: Sequence[Any] = ()
    drop: Sequence[str] = ()
    use: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    horizon: float | None = None
    competing: Sequence[Any] = ()


@dataclass(frozen=True)
class Cohort:
    """Every row of ``table``, usable or not. ``decisions`` leaves out each column that is no predictor."""

    table: Table
    options: CohortOptions
    decisions: Decisions
    outcome: Outcome
    group: str | None
    notices: tuple[Notice, ...]

    @property
    def predictors(self) -> pd.DataFrame:
        return self.table.frame[self.decisions.predictors]

    @property
    def groups(self) -> pd.Series | None:
        return None if self.group is None else self.table.frame[self.group]


def read_cohort(source: Any, options: CohortOptions, reading: ReadOptions | None = None) -> Cohort:
    """Read a table, and set its outcome apart from the columns that may predict it."""
    table = read_table(source, reading or ReadOptions())
    frame = table.frame
    group = options.group or table.decisions.group
    roles = {options.target: "the outcome", options.time: "follow-up time", group: "groups the folds"}
    columns_named([name for name in roles if name is not None], frame.columns)
    if options.target in (options.time, group):
        raise SutureError(f"'{options.target}' is the outcome, so it cannot also be the time or the group.")
    used = columns_named(options.use, frame.columns)
    left_out = {name: "not chosen" for name in frame.columns if used and name not in used}
    left_out |= dict.fromkeys(columns_named(options.drop, frame.columns), "dropped")
    left_out |= {name: role for name, role in roles.items() if name is not None}
    decisions = replace(table.decisions.leaving_out(left_out), group=group)
    if not decisions.predictors:
        raise SutureError(f"{table.name} has no column left to predict from. `suture profile` says why.")
    notices = [notice for notice in table.notices if notice.column not in left_out.keys() - roles.keys()]
    return Cohort(table, options, decisions, read_outcome(table, options), group, tuple(notices))


def read_outcome(table: Table, options: CohortOptions) -> Outcome:
    cells = table.frame[options.target]
    levels = [str(level) for level in cells.dropna().unique()]
    try:
        return Outcome.of(
            cells,
            event=split_names(options.event, levels),
            time=None if options.time is None else table.frame[options.time],
            horizon=options.horizon,
            competing=split_names(options.competing, levels),
        )
    except SutureError as error:
        raise SutureError(f"{table.name}, column '{options.target}': {error}") from error


def columns_named(given: Any, columns: Iterable[str]) -> list[str]:
    """The columns that the user named, each of which must exist."""
    known = list(columns)
    names = split_names(given, known)
    for name in names:
        if name not in known:
            raise unknown_name("column", name, known)
    return names


def split_names(given: Any, known: Sequence[str]) -> list[Any]:
    """Names given one by one or with commas between. A known name may itself hold a comma."""
    names: list[Any] = []
    for item in several(given):
        whole = not isinstance(item, str) or item in known
        names += [item] if whole else [part.strip() for part in str(item).split(",") if part.strip()]
    return list(dict.fromkeys(names))

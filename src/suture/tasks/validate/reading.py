"""Another cohort's table and its outcome, read in the model's terms."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from suture.base.errors import SutureError, listed
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.estimators.model import PredictionModel
from suture.outcomes import Outcome, OutcomeKind
from suture.outcomes.kind import Renaming
from suture.outcomes.levels import level_key
from suture.tables.patients import group_columns
from suture.tables.reading.interpreting import Table, read_table
from suture.tables.reading.spans import holds_dates
from suture.tables.settings.naming import levels_named
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.names import as_spelled, find_column
from suture.tasks.validate.grades import in_model_grades, lists_grades
from suture.validation.cohort import reading_outcome
from suture.validation.landmarking.tables import Landmarked, follow_up_start
from suture.validation.new_patients import decisions_of
from suture.validation.outcome_column import outcome_cell_notices
from suture.validation.timing import Timing


def read_as_trained(table: Any, reading: ReadOptions, state: PredictionModel, named: list[Any]) -> Table:
    """Read as in training, but an outcome that is worded in another way is read afresh.

    Of the two readings, the ``named`` levels choose the one that has more of them.
    """
    decisions, target = decisions_of(state), state.card.target if state.card else None
    as_trained = read_table(table, reading, decisions)
    is_reworded = target in as_trained.unread or lists_grades(reading, target, as_trained)
    if target not in as_trained.frame or not (named or is_reworded):
        return as_trained
    others = tuple(column for column in decisions if column.name != target)
    afresh = read_table(table, reading, replace(decisions, columns=others))

    def count_named(read: Table) -> int:
        cells = read.frame[target]
        return len({*map(level_key, levels_named(named, cells))} & {*map(level_key, cells.dropna().unique())})

    return afresh if is_reworded else max(afresh, as_trained, key=count_named)


def at_landmark(
    state: PredictionModel,
    read: Table,
    target: str | None,
    time: str | None,
    since: str | None,
    group: str | None,
) -> Landmarked | None:
    if not (landmark := state.landmark):
        return None
    keys = tuple(group_columns(read.frame, group or "")) or landmark.keys
    origin = find_column(since, read.frame.columns) if since and landmark.since else landmark.since
    named = partial(in_these_names, state, target=target, time=time, since=since)
    landmark = replace(landmark, keys=keys, since=origin)
    return Landmarked.to_validate(read, landmark, named(read)[0].target, lambda table: named(table)[1])


def in_these_names(
    state: PredictionModel, read: Table, target: str | None, time: str | None, since: str | None
) -> tuple[OutcomeKind, Timing | None]:
    """The outcome under this table's names, and its follow-up in the model's unit."""
    kind, names, span = state.kind, read.frame.columns, state.card.span if state.card else ()
    if state.landmark and state.landmark.follow_up:
        kind = kind.in_columns(kind.target, state.landmark.follow_up)
    if not (target := target or kind.target):
        raise SutureError(
            "This model does not record its outcome column.", Setting("target", "COL", effect="names it")
        )
    if span and (not time or as_spelled(time, names) == span[1] or _is_date(read, time)):
        since, time = since or span[0], time or span[1]
    given = {"target": target, "time": time or kind.time_column, "since": since}
    found = {setting: as_spelled(name, names) for setting, name in given.items() if name}
    here = kind.in_columns(found["target"], found.get("time"))
    for setting, name in found.items():
        if name not in names:
            raise SutureError(
                f"{read.name} has no column '{name}', which validation needs. Name the right one with "
                f"{Setting(setting)}; there are {listed(names, 12)}."
            )
    if state.landmark:
        found["since"] = follow_up_start(read, found.get("time"), found.get("since")) or ""
    if not (timing := Timing.of(read, found.get("time"), found.get("since") or None)):
        return here, None
    timing = timing.in_unit_of(kind.time_column or "", read)
    return kind.in_columns(here.target, timing.name), timing


def _is_date(read: Table, name: str) -> bool:
    return (name := as_spelled(name, read.frame.columns)) in read.frame and holds_dates(read, name)


def read_outcome(
    read: Table, kind: OutcomeKind, timing: Timing | None, reading: ReadOptions | None, *named: Any
) -> tuple[Outcome, list[Notice]]:
    """The outcome, and what must be said or asked of its column."""
    cells, said = read.frame[kind.target], [one for one in read.notices if one.column == kind.target]
    with reading_outcome(read, kind.target, timing):
        if kind.is_ordered:
            cells, of_grades = in_model_grades(read, kind, lists_grades(reading, kind.target, read))
            said += of_grades
        frame = pd.concat([cells, timing and timing.times], axis="columns")
        renaming = Renaming(*(levels_named(levels, cells) for levels in named))
        outcome = Outcome(kind, *kind.encode(frame, renaming))
    return outcome, outcome_cell_notices(read, kind.target, outcome, said)

"""From a file to what a model learns from: predictors, an outcome and groups."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from suture.base.errors import SutureError
from suture.base.notices import Notice, merged
from suture.base.questions import OpenQuestions, stop_for
from suture.outcomes import BLANK, Outcome
from suture.outcomes.episodes import episode_questions
from suture.outcomes.horizon_units import unit_doubts
from suture.outcomes.horizons import Horizons
from suture.outcomes.weights_column import WEIGHTS, weights_in, with_weights
from suture.tables.checks.screening import (
    key_columns,
    notices_for,
    patients_of,
    screened,
    time_questions,
    value_notices,
)
from suture.tables.column_inference import vocabulary
from suture.tables.column_inference.decisions import Decisions
from suture.tables.column_inference.roles import MAY_BE_CODES
from suture.tables.matrix.encoding import infer_schema
from suture.tables.patients import Patients
from suture.tables.reading.interpreting import Table, read_table
from suture.tables.settings.naming import levels_named
from suture.tables.settings.options import ReadOptions, several
from suture.tables.sheets.names import columns_named, find_column
from suture.validation.landmarking.tables import Landmarked, follow_up_start
from suture.validation.leaks import Leaks, find_leaks
from suture.validation.leaks.dates import dated_follow_up, with_end_dates
from suture.validation.leaks.notices import censoring_notices, gaps_question, leak_notices, untimed_notices
from suture.validation.outcome_column import choose_kind, outcome_cell_notices
from suture.validation.timing import Timing, start_notices, start_role

Aside = Callable[[pd.Index], dict[str, str]]


@dataclass(frozen=True)
class CohortOptions:
    """Which column is the outcome, and which may predict it. Each field is `fit`'s keyword of that name."""

    target: str
    event: Sequence[Any] = ()
    drop: Sequence[str] = ()
    use: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    horizon: Horizons = None
    competing: Sequence[Any] = ()
    censored: Sequence[Any] = ()
    accept_gaps: bool = False
    since: str | None = None
    landmark: Any = None
    visit: str | None = None
    weights: str | None = None


@dataclass(frozen=True)
class Cohort:
    """Every row of ``table``, usable or not. ``decisions`` leaves out each column that is no predictor."""

    table: Table
    options: CohortOptions
    decisions: Decisions
    outcome: Outcome
    grouping: Patients
    notices: tuple[Notice, ...]
    leaks: Leaks
    landmarked: Landmarked | None = None

    @property
    def predictors(self) -> pd.DataFrame:
        return self.table.frame[self.decisions.predictors]

    @property
    def screened(self) -> pd.DataFrame:
        """The predictors, with gaps for their strays."""
        return screened(self.table, self.decisions.predictors)

    @property
    def groups(self) -> pd.Series:
        return self.grouping.labels

    @property
    def landmark_notices(self) -> list[Notice]:
        made = self.landmarked
        return [Notice("", f"{made.landmark.describe()} {made.flow.describe()}")] if made else []


def read_cohort(
    source: Any,
    options: CohortOptions,
    reading: ReadOptions | None = None,
    aside: Aside | None = None,
    *,
    vital: bool = False,
) -> Cohort:
    """Read a table, and set its outcome apart from the columns that may predict it.

    Columns that determine the outcome are left out. Gaps that nearly do so stop the run, unless accepted.
    ``aside`` says, given the table's columns, which others have a job that keeps them from predicting.
    Where the predictors are ``vital``, as an equation's are, none of their cells is set aside unasked.
    """
    cohort = examine_cohort(source, options, reading or ReadOptions(), aside, vital)
    leaks, gaps = cohort.leaks, []
    if leaks.gaps_alone and leaks.gaps_separate and not options.accept_gaps:
        gaps = [gaps_question(leaks.gaps_alone)]
    stop_for([*cohort.notices, *gaps])
    _check_predictors(cohort)
    return cohort


def examine_cohort(
    source: Any, options: CohortOptions, reading: ReadOptions, aside: Aside | None = None, vital: bool = False
) -> Cohort:
    """The cohort, its leaks and its open questions. Only doubt of the outcome itself stops this."""
    reading = with_weights(reading, options.weights)
    table, landmarked = _read(source, options, reading)
    given, options = options, _in_table_names(options, table.frame.columns)
    if landmarked:
        options = replace(options, since=follow_up_start(table, options.time, options.since))
    keys, vouched = key_columns(table, options.group, asks=False), table.decisions.kept
    timing = Timing.of(table, options.time, options.since)
    timing = timing.after(landmarked.landmark.start) if timing and landmarked else timing
    with_trends = landmarked.with_trends if landmarked else list
    used = (list if vital else with_trends)(columns_named(options.use, table.frame.columns))
    group, roles = keys[-1] if keys else None, _roles(options, keys) | start_role(timing, [*used, *vouched])
    roles |= dict.fromkeys(with_trends([options.weights]), WEIGHTS) if options.weights else {}
    unwanted = {name: "not chosen" for name in table.frame.columns if used and name not in used}
    unwanted |= dict.fromkeys(with_trends(columns_named(options.drop, table.frame.columns)), "dropped")
    unwanted |= aside(table.frame.columns) if aside else {}
    if asked := [name for name in used if name in table.decisions.carried and name not in unwanted | roles]:
        table, landmarked = _read(source, given, replace(reading, keep=(*reading.keep, *asked)))
    frame, decisions = table.frame, replace(table.decisions.leaving_out(unwanted | roles), group=group)

    patients = partial(cohort_patients, table, options.group, options.target, timing)

    def said_of(predictors: list[str]) -> list[Notice]:
        sole = group if len(keys) == 1 else None
        read = notices_for(table, [*predictors, options.target, options.time, options.since], sole)
        values = list(value_notices(table, predictors, predictors if vital else ()))
        if timing and timing.since:  # They were read afresh, and are no predictors to be brought back.
            read = [one for one in read if one.doubtful or one.column not in timing.columns]
        if timing and frame[options.target].nunique() == 1:  # Nobody was censored.
            read = [one for one in read if one.column != options.target]
        return [*without_code_doubts(read, roles), *values]

    try:
        outcome, of_kind = _read_outcome(table, options, timing, decisions.predictors)
    except OpenQuestions as stop:
        others = [*patients(None)[1], *said_of(decisions.predictors)]
        raise OpenQuestions([*stop.questions, *(one for one in others if one.is_open)]) from None
    outcome = outcome.weighted(weights_in(table, options.weights, outcome.labels != BLANK))
    grouping, of_rows = patients(outcome)
    unmodelled = infer_schema(frame.loc[outcome.labels != BLANK, decisions.predictors], frame.columns)[1]
    decisions = decisions.leaving_out(unmodelled)
    leaks = _leaks(frame[decisions.predictors], frame[options.target], outcome, grouping.labels, vouched)
    leaks = with_end_dates(leaks, table, decisions.predictors, outcome, vouched)
    decisions = decisions.leaving_out({name: sign.value for name, sign in leaks.left_out.items()})
    silenced = (unwanted.keys() - roles.keys()) | leaks.left_out.keys()
    read = [notice for notice in said_of(decisions.predictors) if notice.column not in silenced]
    notices = (
        *_timing_notices(table, options.target, outcome, leaks),
        *of_rows,
        *start_notices(timing, roles),
        *leak_notices(leaks),
        *of_kind,
        *(_unmodelled_notice(name, reason) for name, reason in unmodelled.items()),
        *outcome_cell_notices(table, options.target, outcome, read),
    )
    return Cohort(table, options, decisions, outcome, grouping, notices, leaks, landmarked)


def _read(source: Any, options: CohortOptions, reading: ReadOptions) -> tuple[Table, Landmarked | None]:
    """The table as it is or, under a landmark, with one row for each patient who is at risk then."""
    if options.landmark is None:
        return _with_measures(source, options, reading), None
    named = {
        name: getattr(options, name) for name in ("landmark", "visit", "group", "target", "time", "since")
    }
    landmarked = Landmarked.to_learn(source, reading, **named)
    return landmarked.table, landmarked


def _with_measures(source: Any, options: CohortOptions, reading: ReadOptions) -> Table:
    """The table, in which sorted costs are no identifier, and neither outcome nor weights are the key."""
    table = read_table(source, reading)
    own = _in_table_names(options, table.frame.columns)
    if vocabulary.names_records(own.target) or own.target in columns_named(reading.identifiers, table.frame):
        return table
    if table.decisions[own.target].role == "identifier" and table.sheet.column(own.target).is_plain("."):
        table = read_table(source, replace(reading, keep=(*reading.keep, own.target)))
    if (key := table.decisions.group) in (own.target, own.weights) and key:
        notices = tuple(one for one in table.notices if one.code != "patient-key")
        table = replace(table, decisions=replace(table.decisions, group=None), notices=notices)
    return table


def cohort_patients(
    table: Table, group: str | None, target: str, timing: Timing | None, outcome: Outcome | None
) -> tuple[Patients, list[Notice]]:
    """Each row's patient, and what must be said or asked of that."""
    frame = table.frame
    witness, described = (
        timing.times if timing else outcome and outcome.witness,
        [target, *(timing.columns if timing else ())],
    )
    grouping = patients_of(table, group, witness, described)
    if timing is None:
        return grouping, list(grouping.notices)
    times, statuses = timing.times.to_numpy(dtype=float, na_value=np.nan), pd.factorize(frame[target])[0]
    return grouping, [
        *grouping.notices,
        *episode_questions(frame.drop(columns=described), times, statuses, grouping),
        *timing.notices,
        *(() if timing.since else time_questions(table, timing.time, statuses)),
    ]


def _leaks(
    predictors: pd.DataFrame, target: pd.Series, outcome: Outcome, groups: pd.Series, kept: list[str]
) -> Leaks:
    """Rows without any predictor are not modelled, so their blanks cast no suspicion on a column."""
    found = find_leaks(predictors, target, outcome, groups, kept)
    remaining = predictors.drop(columns=list(found.left_out))
    rows = np.flatnonzero(remaining.notna().any(axis="columns") | (outcome.labels == BLANK))
    if len(rows) == len(remaining) or not all(outcome.take(rows).counts.values()):
        return found
    again = find_leaks(remaining.iloc[rows], target.iloc[rows], outcome.take(rows), groups.iloc[rows], kept)
    return replace(again, left_out=found.left_out | again.left_out, kept=found.kept | again.kept)


def _timing_notices(table: Table, target: str, outcome: Outcome, leaks: Leaks) -> list[Notice]:
    """What heads a summary: that follow-up is not in use, or that its horizon may be in another unit."""
    if not outcome.kind.has_classes:
        return censoring_notices(table.frame, target)
    if (follow_up := outcome.follow_up) is None:
        return untimed_notices(target, leaks, dated_follow_up(table, target, outcome.labels))
    return [] if outcome.has_round_horizons else unit_doubts(outcome.kind, follow_up.longest, follow_up)


def without_code_doubts(notices: Iterable[Notice], columns: Collection[str]) -> list[Notice]:
    """Whether a column's numbers stand for categories is no question where it does not predict."""
    return [notice for notice in notices if notice.code != MAY_BE_CODES or notice.column not in columns]


def other_columns(given: Any, frame: pd.DataFrame, outcome: Collection[str | None], job: str) -> list[str]:
    """The columns named for a ``job`` that the ``outcome`` and its time cannot do."""
    names = columns_named(given, frame.columns)
    if any(name in outcome for name in names):
        raise SutureError(f"The outcome and its time cannot {job}. Name another column.")
    return names


def _in_table_names(options: CohortOptions, columns: pd.Index) -> CohortOptions:
    time, since, weights = (
        find_column(name, columns) if name else None
        for name in (options.time, options.since, options.weights)
    )
    return replace(
        options, target=find_column(options.target, columns), time=time, since=since, weights=weights
    )


def _roles(options: CohortOptions, keys: list[str]) -> dict[str, str]:
    """The columns that have another job than to predict."""
    if options.target in (options.time, options.since, *keys):
        raise SutureError(f"'{options.target}' is the outcome, so it cannot also be the time or the group.")
    if options.weights and options.weights in (options.target, options.time, options.since):
        raise SutureError(
            f"'{options.weights}' is the outcome or its time, so it cannot also be the weights."
        )
    roles = {options.target: "the outcome", options.time: "follow-up time"} | dict.fromkeys(
        keys, "groups the folds"
    )
    return {name: role for name, role in roles.items() if name}


def _unmodelled_notice(name: str, reason: str) -> Notice:
    return Notice(name, f"'{name}' cannot be modelled in the rows that have an outcome ({reason}).", True)


def _check_predictors(cohort: Cohort) -> None:
    if not cohort.decisions.predictors:
        gone = [notice for notice in cohort.notices if notice.column not in ("", cohort.options.target)]
        why = " ".join(notice.text for notice in merged(gone)[:3]) or "`suture profile` says why."
        raise SutureError(f"{cohort.table.name} has no column left to predict from. {why}")


def _read_outcome(
    table: Table, options: CohortOptions, timing: Timing | None, predictors: list[str]
) -> tuple[Outcome, list[Notice]]:
    cells, has_event = table.frame[options.target], bool(timing or several(options.event))
    kind, said = ({}, []) if has_event else choose_kind(table, options.target, predictors)
    with reading_outcome(table, options.target, timing):
        if cells.dtype.kind == "M":
            raise SutureError(
                "It holds dates. Give a column that says whether the event came, and put the event's date, "
                "or else the last contact's, in one other column."
            )
        outcome = Outcome.of(
            cells,
            **kind,
            event=levels_named(options.event, cells),
            time=timing and timing.times,
            horizon=options.horizon,
            competing=levels_named(options.competing, cells),
            censored=levels_named(options.censored, cells),
        )
    return outcome, said


@contextmanager
def reading_outcome(table: Table, target: str, timing: Timing | None) -> Iterator[None]:
    """Errors within name the file and the column, and questions name the table's own columns."""
    try:
        yield
    except OpenQuestions as stop:
        raise OpenQuestions(
            map(timing.in_own_columns, stop.questions) if timing else stop.questions
        ) from None
    except SutureError as error:
        raise error.within(f"{table.name}, column '{target}':") from error

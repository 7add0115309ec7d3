"""A formula and a frame to the model that will be fitted."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import pandas as pd

from suture.base.arrays import Level, Matrix
from suture.base.errors import SutureError, listed, unknown_name
from suture.base.settings import Setting
from suture.mice.chained.problem import Analysis
from suture.mice.families import COX, LINEAR, LOGISTIC, Family, family_named
from suture.outcomes import Outcome, either
from suture.outcomes.endings import Endings, Statuses
from suture.outcomes.follow_up import read_times
from suture.outcomes.levels import read_levels
from suture.tables.formula.design import learn_design
from suture.tables.formula.expressions import Expression, column_named, has_text
from suture.tables.formula.factors import Factor
from suture.tables.formula.parsing import Formula
from suture.tables.matrix.encoding import MOST_MODELLED_LEVELS, encode, infer_schema, plain
from suture.tables.matrix.schema import Column, Schema


@dataclass(frozen=True)
class Model:
    """An analysis, with the words for its event: the level, and why that one."""

    formula: Formula
    analysis: Analysis
    event: str = ""
    event_reason: str = ""
    competing: tuple[Level, ...] = ()


class NamedLevels(NamedTuple):
    """The outcome's levels, as far as the user has said what they mean."""

    event: tuple[Level, ...]
    competing: tuple[Level, ...]
    censored: tuple[Level, ...]


def require_columns(frame: pd.DataFrame, names: Iterable[str]) -> None:
    for name in names:
        if name not in frame.columns:
            raise unknown_name("column", name, frame.columns)


def schema_for(
    frame: pd.DataFrame, formula: Formula | None, trusted: Collection[str] = ()
) -> tuple[Schema, dict[str, str]]:
    """Like `infer_schema`, but the formula's categories keep every level apart, however rare."""
    schema, carried = infer_schema(frame, trusted)
    columns = {column.name: column for column in schema}
    if formula is None:
        return schema, carried
    for name in frame.columns.intersection(formula.columns):
        is_declared = name in formula.categorical and frame[name].notna().any()
        if is_declared or (name in columns and columns[name].pooled):
            columns[name] = _every_level(frame[name])
            carried.pop(name, None)
        elif name in carried:
            raise SutureError(
                f"The formula cannot use '{name}' ({carried[name]}). It needs numbers or a few levels."
            )
    return Schema(tuple(columns[name] for name in frame.columns if name in columns)), carried


def read_model(
    formula: Formula,
    frame: pd.DataFrame,
    values: Matrix,
    schema: Schema,
    family: str | None,
    named: NamedLevels,
) -> Model:
    """Fix the design on the observed cells. Without a ``family``, the outcome says which it is."""
    formula, named = _with_status_column(formula, named)
    design = learn_design(formula, values, schema)
    outcome, name = formula.outcome.expression, formula.outcome.expression.name
    column = None if name is None else column_named(schema, name)
    if column is not None and has_text(column):
        cells = frame[column.name].dropna()
    else:
        cells = pd.Series(outcome.where_known(values, schema, formula.outcome.label)).dropna()
    chosen = _family(
        formula, family, is_yes_no=cells.nunique() == 2 or cells.dtype != float or bool(named.event)
    )
    if not chosen.has_time and (named.competing or named.censored):
        raise SutureError(
            f"{Setting('competing')} and {Setting('censored')} belong to follow-up: Surv(time, status) ~ ..."
        )
    if not chosen.has_events:
        if named.event:
            raise SutureError(
                f"A {chosen.name} model has no event. Leave out {Setting('event')}, or {Setting('model')}."
            )
        outcome.where_known(values, schema, formula.outcome.label)  # Refuses text.
        return Model(formula, Analysis(chosen.name, design, outcome))
    if formula.time:
        events, competing, reason = read_endings(formula, frame, named)
    else:
        read_levels(cells)  # Refuses a continuous outcome.
        found = Outcome.of(cells, event=named.event)
        events, competing, reason = found.event_levels, (), found.event_reason
        if found.event is None:
            raise SutureError(
                f"'{formula.outcome.label}' holds {listed(found.classes, 12)}. Name the event with "
                f"{Setting('event')}; every other level counts as no event.",
                column=name or "",
            )
    time = formula.time.expression if formula.time else None
    analysis = Analysis(
        chosen.name,
        design,
        is_among(outcome, events),
        time,
        is_among(outcome, competing) if competing else None,
        formula.start.expression if formula.start else None,
        formula.strata,
    )
    return Model(formula, analysis, either(events), reason, competing)


def is_among(outcome: Expression, levels: Iterable[Level]) -> Expression:
    """1 where the outcome is one of the levels, and otherwise 0."""
    matches = [Expression("==", (outcome, Expression("constant", value=level))) for level in levels]
    return reduce(lambda some, more: Expression("max", (some, more)), matches)


def read_endings(
    formula: Formula, frame: pd.DataFrame, named: NamedLevels
) -> tuple[tuple[Level, ...], tuple[Level, ...], str]:
    """The levels that are a Cox model's event, those that compete with it, and why."""
    formula, named = _with_status_column(formula, named)
    assert formula.time is not None
    cells, times = cells_for(formula.outcome, frame), read_times(cells_for(formula.time, frame), len(frame))
    if set(cells.dropna()) == {1} and not cells.hasnans:  # Nobody was censored.
        return (plain(cells.iloc[0]),), (), "the only level"
    levels, labels = read_levels(cells)
    # A comparison, as in Surv(time, status == 2), is the user's own word on the event.
    event = named.event or ((1,) if formula.outcome.expression.name is None and levels == [0, 1] else ())
    endings = Endings.of(Statuses(formula.outcome.label, levels, labels, *times), event, *named[1:])
    return (
        tuple(levels[at] for at in endings.events),
        tuple(levels[at] for at in endings.competing),
        endings.reason,
    )


def compared_event(formula: Formula) -> tuple[Level, ...]:
    """The level in ``Surv(time, status == level)``, or none."""
    match formula.outcome.expression:
        case Expression("==", (Expression("column"), Expression("constant", value=level))) if formula.time:
            return (plain(level),)
    return ()


def _with_status_column(formula: Formula, named: NamedLevels) -> tuple[Formula, NamedLevels]:
    """Where other levels are named, ``status == level`` is read as that column and its event."""
    if named.event or not (named.competing or named.censored) or not (event := compared_event(formula)):
        return formula, named
    status = formula.outcome.expression.operands[0]
    outcome = replace(formula.outcome, label=str(status.name), expression=status)
    return replace(formula, outcome=outcome), named._replace(event=event)


def cells_for(factor: Factor, frame: pd.DataFrame) -> pd.Series:
    """A column as it stands, or an expression's value in each row that has its columns."""
    if factor.expression.name is not None:
        return frame[factor.expression.name]
    schema = infer_schema(frame[list(factor.expression.columns)], frame.columns)[0]
    return pd.Series(
        factor.expression.where_known(encode(frame, schema), schema, factor.label), name=factor.label
    )


def _family(formula: Formula, asked: str | None, *, is_yes_no: bool) -> Family:
    if asked is None:
        return COX if formula.time else LOGISTIC if is_yes_no else LINEAR
    if (family := family_named(asked)).has_time != (formula.time is not None):
        raise SutureError(
            "A Cox model, and no other, has the outcome Surv(time, event). Change one of the two."
        )
    return family


def _every_level(cells: pd.Series) -> Column:
    counts = cells.dropna().astype(object).map(plain).astype(object).value_counts()
    if len(counts) > MOST_MODELLED_LEVELS:
        raise SutureError(
            f"Column '{cells.name}' has {len(counts):,} levels, over the limit of {MOST_MODELLED_LEVELS}. "
            "Merge some."
        )
    levels = sorted(counts.items(), key=lambda item: (-item[1], str(item[0])))
    ranked = tuple(plain(level) for level, _ in levels)
    declared = map(plain, cells.cat.categories if isinstance(cells.dtype, pd.CategoricalDtype) else ())
    order = tuple(level for level in declared if level in ranked)
    return Column(str(cells.name), "category", 0.0, len(ranked) - 1.0, ranked, order=order)

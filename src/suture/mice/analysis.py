"""A formula and a frame to the model that will be fitted."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from suture.base.arrays import Level, Matrix, Vector
from suture.base.errors import SutureError, counted, listed, unknown_name
from suture.base.settings import Setting
from suture.mice.chained.problem import Analysis
from suture.mice.families import COX, LINEAR, LOGISTIC, ORDINAL, POISSON, Family, family_named
from suture.outcomes import Outcome, either
from suture.outcomes.endings import Endings, Statuses
from suture.outcomes.follow_up import read_times
from suture.outcomes.levels import read_levels
from suture.outcomes.ordinal import in_order
from suture.tables.formula.bases import Powers
from suture.tables.formula.design import Design, Term, learn_design
from suture.tables.formula.expressions import Expression, column_named, has_text
from suture.tables.formula.factors import Factor
from suture.tables.formula.parsing import Formula
from suture.tables.matrix.encoding import MOST_MODELLED_LEVELS, encode, infer_schema, plain
from suture.tables.matrix.schema import Column, Schema


@dataclass(frozen=True)
class Model:
    """An analysis, with the words for its event: the level, and why that one.

    The ``design`` is what is fitted. That of the ``analysis``, which is for imputing, adds a term for any
    offset, and those of the survey ``weights``. The ``grades`` of a scale run from the lowest. A Poisson
    model of zeros and ones without an offset ``has_risk_ratios``.
    """

    formula: Formula
    analysis: Analysis
    design: Design
    event: str = ""
    event_reason: str = ""
    competing: tuple[Level, ...] = ()
    grades: tuple[Level, ...] = ()
    weights: Expression | None = None
    has_risk_ratios: bool = False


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
    outcome, name = formula.outcome.expression, formula.outcome.expression.name
    column = None if name is None else column_named(schema, name)
    if column is not None and has_text(column):
        cells = frame[column.name].dropna()
    else:
        cells = pd.Series(outcome.where_known(values, schema, formula.outcome.label)).dropna()
    is_ordered = column is not None and getattr(frame[column.name].dtype, "ordered", False)
    chosen = _family(formula, family, cells, is_ordered=is_ordered, has_event=bool(named.event))
    design = learn_design(replace(formula, offset=None) if chosen is POISSON else formula, values, schema)
    if not chosen.has_time and (named.competing or named.censored):
        raise SutureError(
            f"{Setting('competing')} and {Setting('censored')} belong to follow-up: Surv(time, status) ~ ..."
        )
    if not chosen.has_events:
        if named.event:
            raise SutureError(
                f"The {chosen.name} model has no event. Leave out {Setting('event')}, or {Setting('model')}."
            )
        if chosen is ORDINAL:
            is_category = column is not None and column.is_category
            cells = frame[name] if is_category else cells
            grades = in_order(read_levels(cells, as_given=is_ordered)[0], cells, None)
            analysis = Analysis(chosen.name, design, _grade(outcome, grades, are_levels=is_category))
            return Model(formula, analysis, design, grades=grades)
        if is_ordered and column is not None and has_text(column):
            outcome = _numbered(outcome, column)
        numbers = outcome.where_known(values, schema, formula.outcome.label)  # Refuses text.
        if chosen is POISSON:
            _check_counts(formula, numbers, values, schema)
        analysis = Analysis(chosen.name, _with_offset(design, formula.offset), outcome)
        are_risks = chosen is POISSON and not formula.offset and not (numbers > 1).any()
        return Model(formula, analysis, design, has_risk_ratios=are_risks)
    if formula.time:
        events, competing, reason = read_endings(formula, frame, named)
    else:
        read_levels(cells)  # Refuses a continuous outcome.
        found = Outcome.of(cells, event=named.event, ordered=False)
        events, competing, reason = found.event_levels, (), found.event_reason
        if found.event is None:
            raise SutureError(
                f"'{formula.outcome.label}' holds {listed(found.classes, 12)}. Name the event with "
                f"{Setting('event')}; every other level counts as no event.",
                Setting("ordered", name or formula.outcome.label, effect="says that they are grades"),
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
    return Model(formula, analysis, design, either(events), reason, competing)


def is_among(outcome: Expression, levels: Iterable[Level]) -> Expression:
    """1 where the outcome is one of the levels, and otherwise 0."""
    matches = [Expression("==", (outcome, Expression("constant", value=level))) for level in levels]
    return reduce(lambda some, more: Expression("max", (some, more)), matches)


def _grade(outcome: Expression, grades: tuple[Level, ...], *, are_levels: bool) -> Expression:
    """How many steps lie below the outcome. A number that a delta has shifted takes the nearest grade."""
    if are_levels:
        steps = [is_among(outcome, grades[at:]) for at in range(1, len(grades))]
    else:
        middles = ((float(low) + float(high)) / 2 for low, high in pairwise(grades))
        steps = [Expression(">", (outcome, Expression("constant", value=middle))) for middle in middles]
    return _total(steps)


def _numbered(outcome: Expression, column: Column) -> Expression:
    """The numbers that name a scale's grades, if all are numbers."""
    numbers = pd.to_numeric(pd.Series(column.levels), errors="coerce")
    if numbers.hasnans:
        return outcome
    return _total(
        Expression("*", (is_among(outcome, [level]), Expression("constant", value=float(number))))
        for level, number in zip(column.levels, numbers, strict=True)
    )


def _total(parts: Iterable[Expression]) -> Expression:
    return reduce(lambda some, more: Expression("+", (some, more)), parts)


def _with_offset(design: Design, offset: Factor | None) -> Design:
    """In the chains an offset has a coefficient of its own, so its gaps are imputed as any term's are."""
    if offset is None:
        return design
    term = Term((Powers(offset.label, offset.expression, offset.inner),))
    return Design(tuple(dict.fromkeys([*design.terms, term])))


def _check_counts(formula: Formula, counts: Vector, values: Matrix, schema: Schema) -> None:
    if faults := int(((counts < 0) | (counts % 1 > 0)).sum()):
        raise SutureError(
            f"A Poisson model needs counts, and '{formula.outcome.label}' is negative or has a fraction in "
            f"{counted(faults, 'row')}. For a rate, give the count, and add offset(log(years))."
        )
    if (offset := formula.offset) is not None:
        offset.expression.where_known(values, schema, f"offset({offset.label})")  # Refuses the log of 0.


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


def _family(
    formula: Formula, asked: str | None, cells: pd.Series, *, is_ordered: bool, has_event: bool
) -> Family:
    if asked is None:
        if formula.time or formula.offset:
            return COX if formula.time else POISSON
        if has_event or cells.nunique() == 2:
            return LOGISTIC
        return ORDINAL if is_ordered else LINEAR if cells.dtype == float else LOGISTIC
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
    is_ordered = bool(getattr(cells.dtype, "ordered", False))
    return Column(
        str(cells.name), "category", 0.0, len(ranked) - 1.0, ranked, order=order, is_ordered=is_ordered
    )

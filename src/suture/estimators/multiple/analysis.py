"""A formula and a frame to the model that will be fitted."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import cast, get_args

import pandas as pd

from suture.base.arrays import Matrix, Vector
from suture.base.errors import SutureError, counted, listed, unknown_name
from suture.engines.chained.problem import Analysis, Family
from suture.tables.encoding import MOST_MODELLED_LEVELS, infer_schema, plain
from suture.tables.formula.design import learn_design
from suture.tables.formula.expressions import Expression, column_named, has_text
from suture.tables.formula.parsing import Formula
from suture.tables.outcome import Levels, Outcome
from suture.tables.schema import Column, Schema


@dataclass(frozen=True)
class Model:
    """An analysis, with the words for its event: the level, and why that one."""

    formula: Formula
    analysis: Analysis
    event: str = ""
    event_reason: str = ""


def require_columns(frame: pd.DataFrame, names: Iterable[str]) -> None:
    for name in names:
        if name not in frame.columns:
            raise unknown_name("column", name, frame.columns)


def schema_for(frame: pd.DataFrame, formula: Formula | None) -> tuple[Schema, dict[str, str]]:
    """Like `infer_schema`, but the formula's categories keep every level apart, however rare."""
    schema, carried = infer_schema(frame)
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
    formula: Formula, frame: pd.DataFrame, values: Matrix, schema: Schema, family: str | None, event: Levels
) -> Model:
    """Fix the design on the observed cells. Without a ``family``, the outcome says which it is."""
    orders = {
        name: [plain(level) for level in frame[name].cat.categories]
        for name in formula.predictors
        if isinstance(frame[name].dtype, pd.CategoricalDtype)
    }
    design = learn_design(formula, values, schema, orders)
    outcome, name = formula.outcome.expression, formula.outcome.expression.name
    column = None if name is None else column_named(schema, name)
    if column is not None and has_text(column):
        cells = frame[column.name].dropna()
    else:
        cells = pd.Series(outcome.where_known(values, schema, formula.outcome.label)).dropna()
    chosen = _family(formula, family, is_yes_no=cells.nunique() == 2 or cells.dtype != float or bool(event))
    if chosen == "linear":
        if event:
            raise SutureError("A linear model has no event. Leave out --event, or --model.")
        outcome.where_known(values, schema, formula.outcome.label)  # Refuses text.
        return Model(formula, Analysis(chosen, design, outcome))
    time = formula.time.expression if formula.time else None
    if formula.time:
        _check_times(formula.time.expression.where_known(values, schema, formula.time.label), formula)
        if set(cells) == {1}:  # Nobody was censored.
            return Model(formula, Analysis(chosen, design, outcome, time), "1", "the only level")
    found = Outcome.of(cells, event=event)
    if found.event is None or (chosen == "cox" and found.event_reason == "the rarer level"):
        raise SutureError(
            f"'{formula.outcome.label}' holds {listed(found.classes, 12)}. Name the event with --event; "
            "every other level counts as no event."
        )
    levels = [plain(level) for level in cells[found.labels == found.event].unique()]
    matches = [Expression("==", (outcome, Expression("constant", value=level))) for level in levels]
    response = reduce(lambda some, more: Expression("max", (some, more)), matches)
    return Model(formula, Analysis(chosen, design, response, time), found.event_name, found.event_reason)


def _family(formula: Formula, asked: str | None, *, is_yes_no: bool) -> Family:
    if asked is None:
        return "cox" if formula.time else "logistic" if is_yes_no else "linear"
    if asked.lower() not in get_args(Family):
        raise unknown_name("model", asked, get_args(Family))
    if (asked.lower() == "cox") != (formula.time is not None):
        raise SutureError(
            "A Cox model, and no other, has the outcome Surv(time, event). Change one of the two."
        )
    return cast(Family, asked.lower())


def _check_times(times: Vector, formula: Formula) -> None:
    if negative := int((times < 0).sum()):
        raise SutureError(
            f"'{formula.text}' has a negative time in {counted(negative, 'row')}. Correct them."
        )


def _every_level(cells: pd.Series) -> Column:
    counts = cells.dropna().astype(object).map(plain).astype(object).value_counts()
    if len(counts) > MOST_MODELLED_LEVELS:
        raise SutureError(
            f"Column '{cells.name}' has {len(counts):,} levels, over the limit of {MOST_MODELLED_LEVELS}. "
            "Merge some."
        )
    levels = sorted(counts.items(), key=lambda item: (-item[1], str(item[0])))
    return Column(str(cells.name), "category", 0.0, len(levels) - 1.0, tuple(plain(lv) for lv, _ in levels))

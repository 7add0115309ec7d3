"""What `impute_draws` and `pool_table` both do to a table that was read, before they impute it."""

from dataclasses import replace
from typing import Any

from suture.base.notices import Notice
from suture.base.outputs import PathLike, check_outputs
from suture.base.settings import Setting
from suture.mice.families import ORDINAL
from suture.mice.imputer import MultipleImputer
from suture.tables.checks.screening import implausible_notices, notices_for, screened, unread_questions
from suture.tables.checks.stray_cells import trusted_columns
from suture.tables.formula.parsing import parse_formula, respelled, respelled_definition
from suture.tables.reading.interpreting import Table, read_table
from suture.tables.settings.naming import by_column
from suture.tables.settings.options import ReadOptions, several
from suture.tables.sheets.names import columns_named, split_names


def notices_of_imputing(
    table: Table,
    imputer: MultipleImputer,
    columns: list[str],
    key: str | None,
    *,
    are_auxiliary: bool = False,
) -> list[Notice]:
    """The notices and questions that come before the ``columns`` and those of the formula are imputed."""
    named = parse_formula(imputer.formula).columns if imputer.formula else []
    analysed = [name for name in named if name in table.frame]
    judged = [name for name in analysed or columns if name not in imputer.trusted(table.frame)]
    return [
        *notices_for(table, [*columns, *analysed], key),
        *unread_questions(table, analysed),
        *imputer.examine(table.frame, columns, table.sheet, are_auxiliary=are_auxiliary),
        *implausible_notices(table, screened(table, judged)),
    ]


def read_for_draws(table: Any, reading: ReadOptions | None, *outputs: PathLike | None) -> Table:
    """Read a table, once it is known that the outputs can be written."""
    reading = reading or ReadOptions()
    check_outputs(outputs, [table, reading.columns])
    return read_table(table, reading)


def modelled(table: Table, drop: Any, chosen: Any = None) -> list[str]:
    """The ``chosen`` columns, or else the table's predictors, less those in ``drop``."""
    names, dropped = table.frame.columns, columns_named(drop, table.frame.columns)
    wanted = table.decisions.predictors if chosen is None else columns_named(chosen, names)
    return [name for name in wanted if name not in dropped]


def _is_scale(imputer: MultipleImputer, text: str, table: Table) -> bool:
    """Whether the outcome is declared to be ordered, and nothing asks for another model."""
    formula = parse_formula(text)
    name = formula.outcome.expression.name
    if name is None or name not in table.frame or formula.time or formula.offset or several(imputer.event):
        return False
    return bool(table.decisions[name].ordered and table.frame[name].nunique() > 2)


def in_table_terms(imputer: MultipleImputer, table: Table) -> MultipleImputer:
    """The imputer with columns as the table spells them, and outcome levels split at their commas."""
    frame, names = table.frame, table.frame.columns
    formula = imputer.formula and respelled(imputer.formula, names)
    outcome = names.intersection(parse_formula(formula).outcome.expression.columns if formula else ())
    levels = [str(level) for name in outcome for level in frame[name].dropna().unique()]
    return replace(
        imputer,
        formula=formula,
        model=imputer.model or (ORDINAL.name if formula and _is_scale(imputer, formula, table) else None),
        event=split_names(imputer.event, levels),
        competing=split_names(imputer.competing, levels),
        censored=split_names(imputer.censored, levels),
        trust=[*table.decisions.trusted, *trusted_columns(imputer.trust, frame)],
        passive=[respelled_definition(str(text), names) for text in several(imputer.passive or ())],
        delta=by_column(imputer.delta or {}, names, Setting("delta")),
    )

"""What `impute --draws` and `pool` both do to a table that was read, before they impute it."""

from typing import Any

from suture.base.notices import Notice
from suture.base.outputs import PathLike, check_outputs
from suture.mice.imputer import MultipleImputer
from suture.tables.checks.screening import implausible_notices, notices_for, screened, unread_questions
from suture.tables.checks.stray_cells import trusted_columns
from suture.tables.formula.parsing import parse_formula, respelled, respelled_definition
from suture.tables.reading.interpreting import Table, read_table
from suture.tables.settings.naming import by_column
from suture.tables.settings.options import ReadOptions, several
from suture.tables.sheets.names import columns_named, split_names


def notices_of_imputing(
    table: Table, imputer: MultipleImputer, columns: list[str], key: str | None, *, only_helping: bool = False
) -> list[Notice]:
    """All that must be said or asked before the ``columns`` and those of the formula are imputed."""
    named = parse_formula(imputer.formula).columns if imputer.formula else []
    vital = [name for name in named if name in table.frame]
    judged = [name for name in vital or columns if name not in imputer.trusted(table.frame)]
    return [
        *notices_for(table, [*columns, *vital], key),
        *unread_questions(table, vital),
        *imputer.examine(table.frame, columns, table.sheet, only_helping=only_helping),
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


def in_table_terms(options: dict[str, Any], table: Table) -> dict[str, Any]:
    """The options, with columns as the table spells them, and outcome levels taken apart at their commas."""
    frame, names = table.frame, table.frame.columns
    trusted = [*table.decisions.trusted, *trusted_columns(options.get("trust"), frame)]
    options = options | {"trust": trusted}
    if formula := options.get("formula"):
        options["formula"] = respelled(formula, names)
    if passive := options.get("passive"):
        options["passive"] = [respelled_definition(str(text), names) for text in several(passive)]
    if delta := options.get("delta"):
        options["delta"] = by_column(delta, names, "--delta")
    if not options.get("formula"):
        return options
    outcome = frame.columns.intersection(parse_formula(options["formula"]).outcome.expression.columns)
    levels = [str(level) for name in outcome for level in frame[name].dropna().unique()]
    return options | {
        role: split_names(options[role], levels)
        for role in ("event", "competing", "censored")
        if role in options
    }

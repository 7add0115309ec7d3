"""`suture impute --draws`: a table to one long table of its imputations."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from suture.analysis.findings.disclosure import groups_of
from suture.base.errors import SutureError
from suture.base.outputs import PathLike, check_outputs, staged_outputs
from suture.estimators.learning import trusted_columns, without_notices
from suture.estimators.multiple.imputations import Imputations, check_long
from suture.estimators.multiple.imputer import MultipleImputer
from suture.reporting.draws import diagnostics_page
from suture.tables.decisions import Notice
from suture.tables.formats.names import columns_named, split_names
from suture.tables.formula.parsing import parse_formula, respelled, respelled_definition
from suture.tables.options import ReadOptions, several
from suture.tables.questions import stop_for
from suture.tables.reading import Table, not_applicable, read_table
from suture.tables.writing import check_format
from suture.tables.writing.long import write_long
from suture.workflows.naming import by_column
from suture.workflows.screening import implausible_notices, notices_for, screened, unread_questions


@dataclass(frozen=True)
class Drawn:
    table: Table
    imputations: Imputations


def impute_draws(
    table: Any,
    output: PathLike,
    *,
    draws: int | None = None,
    drop: Any = (),
    diagnostics: PathLike | None = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **options: Any,
) -> Drawn:
    """Write the table and ``draws`` imputations of it as one long table, with ``.imp`` and ``.id``.

    The columns in ``drop`` are carried through. ``diagnostics`` names a page of traces and distributions.
    ``options`` are those of `MultipleImputer`: formula, model, event, passive, delta, sweeps and so on.
    """
    check_format(output)
    read = read_for_draws(table, reading, output, diagnostics)
    check_long(read.frame, draws or 0)
    imputer = MultipleImputer(draws, random_state=seed, n_jobs=jobs, **in_table_terms(options, read))
    columns = modelled(read, drop)
    notices = notices_of_imputing(read, imputer, columns, read.decisions.group)
    stop_for(notices)
    with without_notices():
        imputations = imputer.impute(read.frame, columns, _left_alone(read))
    if not imputations.draws.problem.gaps.any():
        raise SutureError(f"{read.name} has no gaps that can be imputed, so every draw would be the same.")
    with staged_outputs([table, reading and reading.columns]) as stage:
        write_long(read, imputations.long(), imputations.draws.problem.schema.names, stage(output))
        if diagnostics is not None:
            page = diagnostics_page(imputations.draws, read.name, groups_of(read.frame, read.decisions.group))
            stage(diagnostics).write_text(page, encoding="utf-8")
    return Drawn(replace(read, notices=tuple(notices)), imputations)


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


def _left_alone(table: Table) -> pd.DataFrame:
    """The cells that no draw fills: gaps that do not apply, and cells that were not read."""
    marks = not_applicable(table.frame, table.decisions)
    unread = {name: rows for name, rows in table.unread.items() if not table.decisions[name].words_settled}
    return marks.assign(**{name: marks.get(name, False) | rows for name, rows in unread.items()})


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

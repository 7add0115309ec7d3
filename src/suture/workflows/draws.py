"""`suture impute --draws`: a table to one long table of its imputations."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from suture.base.errors import SutureError
from suture.base.outputs import PathLike, check_outputs, staged_outputs
from suture.estimators.multiple.imputations import Imputations, check_long
from suture.estimators.multiple.imputer import MultipleImputer
from suture.reporting.draws import diagnostics_page
from suture.tables.formats.names import columns_named, split_names
from suture.tables.formula.parsing import parse_formula, respelled, respelled_definition
from suture.tables.options import ReadOptions, several
from suture.tables.reading import Table, not_applicable, read_table
from suture.tables.writing import check_format, write_frame
from suture.workflows.cohort import implausible_notices
from suture.workflows.naming import by_column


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
    ``options`` are those of `MultipleImputer`: formula, model, event, passive, delta and sweeps.
    """
    check_format(output)
    read = read_for_draws(table, reading, output, diagnostics)
    check_long(read.frame, draws or 0)
    imputer = MultipleImputer(draws, random_state=seed, n_jobs=jobs, **in_table_terms(options, read.frame))
    columns = modelled(read, drop)
    imputations = imputer.impute(read.frame, columns, not_applicable(read.frame, read.decisions))
    if not imputations.draws.problem.gaps.any():
        raise SutureError(f"{read.name} has no gaps that can be imputed, so every draw would be the same.")
    with staged_outputs() as stage:
        write_frame(imputations.long(), stage(output), like=read, as_typed=True)
        if diagnostics is not None:
            stage(diagnostics).write_text(diagnostics_page(imputations.draws, read.name), encoding="utf-8")
    return Drawn(replace(read, notices=(*read.notices, *implausible_notices(read, columns))), imputations)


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


def in_table_terms(options: dict[str, Any], frame: pd.DataFrame) -> dict[str, Any]:
    """The options, with columns as the table spells them, and event levels taken apart at their commas."""
    options, names = dict(options), frame.columns
    if formula := options.get("formula"):
        options["formula"] = respelled(formula, names)
    if passive := options.get("passive"):
        options["passive"] = [respelled_definition(str(text), names) for text in several(passive)]
    if delta := options.get("delta"):
        options["delta"] = by_column(delta, names, "--delta")
    if not options.get("formula") or options.get("event") is None:
        return options
    outcome = frame.columns.intersection(parse_formula(options["formula"]).outcome.expression.columns)
    levels = [str(level) for name in outcome for level in frame[name].dropna().unique()]
    return options | {"event": split_names(options["event"], levels)}

"""`suture impute --draws`: a table to one long table of its imputations."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from suture.base.errors import SutureError
from suture.base.outputs import PathLike, staged_outputs
from suture.base.questions import stop_for, without_notices
from suture.mice.from_table import in_table_terms, modelled, notices_of_imputing, read_for_draws
from suture.mice.imputations import Imputations, check_long
from suture.mice.imputer import MultipleImputer
from suture.reporting.imputation_diagnostics import diagnostics_page
from suture.tables.reading.interpreting import Table, not_applicable
from suture.tables.settings.options import ReadOptions
from suture.tables.writing import check_format
from suture.tables.writing.long import write_long
from suture.validation.diagnostics.disclosure import groups_of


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


def _left_alone(table: Table) -> pd.DataFrame:
    """The cells that no draw fills: gaps that do not apply, and cells that were not read."""
    marks = not_applicable(table.frame, table.decisions)
    unread = {name: rows for name, rows in table.unread.items() if not table.decisions[name].words_settled}
    return marks.assign(**{name: marks.get(name, False) | rows for name, rows in unread.items()})

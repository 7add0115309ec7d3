"""Multiple imputation for `suture impute`: a table to one long table of its imputations."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from suture.base.errors import SutureError
from suture.base.outputs import PathLike, staged_outputs
from suture.base.questions import stop_for, without_notices
from suture.mice.adjustments import Definitions
from suture.mice.chained.chain import SWEEPS
from suture.mice.deltas import Shifts
from suture.mice.from_table import in_table_terms, modelled, notices_of_imputing, read_for_draws
from suture.mice.imputations import Imputations, check_long
from suture.mice.imputer import MultipleImputer
from suture.mice.layout import patients_for
from suture.outcomes import Levels
from suture.reporting.imputation_diagnostics import diagnostics_page
from suture.tables.checks.screening import patients_of, sole_key
from suture.tables.formula.parsing import parse_formula
from suture.tables.reading.interpreting import Table, not_applicable
from suture.tables.settings.options import ReadOptions
from suture.tables.writing import check_format
from suture.tables.writing.long import write_long
from suture.validation.diagnostics.disclosure import groups_of
from suture.validation.outcome_column import response_notices


@dataclass(frozen=True)
class Drawn:
    """What `suture.impute_draws` returns.

    Attributes
    ----------
    table : Table
        The table as it was read, with its ``notices``.
    imputations : Imputations
        A sequence of the filled tables.
    """

    table: Table
    imputations: Imputations


def impute_draws(
    table: Any,
    output: PathLike,
    *,
    draws: int | None = None,
    drop: Any = (),
    group: str | None = None,
    visit: str | None = None,
    diagnostics: PathLike | None = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
    jobs: int | None = None,
    formula: str | None = None,
    model: str | None = None,
    event: Levels = None,
    competing: Levels = None,
    censored: Levels = None,
    trust: Any = None,
    passive: Definitions = None,
    delta: Shifts = None,
    sweeps: int = SWEEPS,
) -> Drawn:
    """Write a table and several imputations of it as one long table, with ``.imp`` and ``.id``.

    Parameters
    ----------
    table : path or DataFrame
        The table with gaps.
    output : path
        Where to write the long table.
    drop : str or list of str, default=()
        Columns to carry through, neither filled nor used.
    group : str, optional
        The patient's or centre's column, or "none". By default an identifier that repeats.
    visit : str, optional
        The column that orders a patient's rows, "rows" if they stand in order, or "none".
    diagnostics : path, optional
        Where to write an HTML page of the chains' traces and the imputed values.
    reading : ReadOptions, optional
        How to read the table.
    seed : int, default=0
        The same seed gives the same result, on any number of cores.
    jobs : int, optional
        How many cores to use; -1 for all.
    draws, formula, model, event, competing, censored, trust, passive, delta, sweeps
        As in `MultipleImputer`.

    Returns
    -------
    Drawn
        The ``table`` and its ``imputations``.
    """
    imputer = MultipleImputer(
        draws,
        formula=formula,
        model=model,
        event=event,
        competing=competing,
        censored=censored,
        trust=trust,
        passive=passive,
        delta=delta,
        sweeps=sweeps,
        n_jobs=jobs,
        random_state=seed,
    )
    check_format(output)
    read = read_for_draws(table, reading, output, diagnostics)
    check_long(read.frame, draws or 0)
    imputer, columns = in_table_terms(imputer, read), modelled(read, drop)
    parsed = parse_formula(imputer.formula) if imputer.formula else None
    patients = None if parsed and parsed.random.groups and not group else patients_of(read, group)
    key = sole_key(read, patients or patients_for(read.frame, parsed, None))
    notices = response_notices(read, imputer, notices_of_imputing(read, imputer, columns, key))
    stop_for([*notices, *(patients.notices if patients else ())])
    with without_notices():
        imputations = imputer.impute(read.frame, columns, _left_alone(read), groups=patients, visit=visit)
    notices += imputations.notices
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

"""`suture pool`: a table and a formula to estimates that allow for the gaps."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from suture.base.errors import SutureError, SutureWarning, counted
from suture.base.notices import Notice
from suture.base.outputs import PathLike, check_outputs, staged_outputs
from suture.base.questions import stop_for, without_notices
from suture.base.run_folders import ESTIMATES, PAGE, WORD, check_folder
from suture.base.settings import Setting
from suture.mice.adjustments import Definitions
from suture.mice.chained.chain import SWEEPS
from suture.mice.deltas import Shifts, range_in
from suture.mice.from_table import in_table_terms, modelled, notices_of_imputing, read_for_draws
from suture.mice.imputations import IMPUTATION, ROW
from suture.mice.imputer import MultipleImputer
from suture.mice.pooling.estimates import Estimates
from suture.mice.pooling.formula import pool_formula
from suture.mice.pooling.grouping import episodes_in, shared_outcome, with_random_groups
from suture.mice.pooling.rows import split_long, with_long_names
from suture.outcomes import Levels
from suture.outcomes.weights_column import weights_in, with_weights
from suture.reporting.imputation_diagnostics import diagnostics_page
from suture.reporting.report_files import writing_report
from suture.tables.checks.screening import patients_of, sole_key
from suture.tables.formula.parsing import Formula, parse_formula
from suture.tables.patients import find_key
from suture.tables.reading.interpreting import Table, not_applicable
from suture.tables.settings.options import ReadOptions
from suture.tables.writing import check_format, write_frame
from suture.tasks.pool.page import pooled_report
from suture.tasks.pool.result import PoolRun
from suture.tasks.pool.tipping import tipping_page
from suture.validation.cohort import without_code_doubts
from suture.validation.outcome_column import response_notices

_FEW_NOTICES = 3


def pool_table(
    table: Any,
    formula: str,
    output: PathLike | None = None,
    *,
    auxiliary: Any = None,
    drop: Any = (),
    group: str | None = None,
    weights: str | None = None,
    visit: str | None = None,
    diagnostics: PathLike | None = None,
    tipping: PathLike | None = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
    jobs: int | None = None,
    impute_outcome: bool | None = None,
    draws: int | None = None,
    model: str | None = None,
    event: Levels = None,
    competing: Levels = None,
    censored: Levels = None,
    trust: Any = None,
    passive: Definitions = None,
    delta: Shifts = None,
    sweeps: int = SWEEPS,
) -> PoolRun:
    """Do what ``suture pool`` does: read a table, impute it, and pool a formula's estimates.

    Parameters
    ----------
    table : path or DataFrame
        A table with gaps, or a long table of imputations with ``.imp`` and ``.id``.
    formula : str
        The analysis, such as ``"died ~ age + C(stage)"``.
    output : path, optional
        A folder for ``report.html``, ``report.docx`` and ``estimates.csv``; or a table's name, for the
        estimates alone. Under a range of deltas they have rows for each size.
    auxiliary : str or list of str, optional
        The columns outside the formula that help to impute. By default every predictor column does.
    drop : str or list of str, default=()
        Columns that must not help to impute.
    group : str, optional
        The patient's column, for cluster-robust errors, or "none". By default an identifier that repeats.
    weights : str, optional
        The column of survey weights. The errors are then design-based, with the ``group`` as sampling unit.
    diagnostics : path, optional
        Where to write an HTML page of the chains' traces and the imputed values.
    tipping : path, optional
        Where to write an HTML page with the tipping-point plots of a delta that has a range.
    reading : ReadOptions, optional
        How to read the table.
    seed : int, default=0
        The same seed gives the same result, on any number of cores.
    jobs : int, optional
        How many cores to use; -1 for all.
    impute_outcome, visit
        As in `pool_formula`.
    draws, model, event, competing, censored, trust, passive, delta, sweeps
        As in `MultipleImputer`.

    Returns
    -------
    PoolRun
        The ``estimates`` and the ``notices``. `report` makes its page.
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
    parse_formula(formula)
    inputs, folder = [table, reading and reading.columns], report_folder(output)
    if folder is not None:
        check_folder(folder, "pool", inputs)
        check_outputs(
            [folder / PAGE, folder / WORD, output := folder / ESTIMATES, diagnostics, tipping], inputs
        )
    if range_in(delta) is None and tipping is not None:
        raise SutureError(f"A tipping point needs a {Setting('delta')} with a range of sizes.")
    read = read_for_draws(table, with_weights(reading, weights), output, diagnostics, tipping)
    imputer = in_table_terms(imputer, read)
    original, parsed = _original_rows(read), parse_formula(imputer.formula)
    weights = _weight_column(original, weights, parsed)
    auxiliary = [name for name in modelled(read, drop, auxiliary) if name != weights]
    grouping = patients_of(original, group, shared_outcome(original.frame, parsed), parsed.outcome_columns)
    grouping = with_random_groups(grouping, original.frame, parsed, None if group else "group")
    helping, key = auxiliary if original is read else [], sole_key(original, grouping)
    notices = notices_of_imputing(original, imputer, helping, key, are_auxiliary=True)
    notices = [*response_notices(original, imputer, notices), *grouping.notices]
    stop_for([*notices, *episodes_in(original.frame, parsed, grouping)])
    with _noting_warnings() as cautions, without_notices():
        estimates = pool_formula(
            read.frame,
            auxiliary=auxiliary,
            groups=grouping,
            weights=weights,
            visit=visit,
            not_applicable=not_applicable(read.frame, read.decisions),
            impute_outcome=impute_outcome,
            **imputer.get_params(),
        )
    run = PoolRun(
        estimates,
        _on_the_formula(notices, read, estimates),
        tuple(cautions),
        read.name,
        seed,
        read.decisions.shown,
    )
    with staged_outputs(inputs) as stage:
        if diagnostics is not None:
            if estimates.draws is None:
                raise SutureError(
                    "Nothing was imputed here, so there are no diagnostics. Leave that option out."
                )
            page = diagnostics_page(estimates.draws, read.name, estimates.clusters)
            stage(diagnostics).write_text(page, encoding="utf-8")
        if tipping is not None:
            stage(tipping).write_text(tipping_page(estimates, read.name).html, encoding="utf-8")
        if folder is not None:
            with writing_report(pooled_report(run), folder, inputs) as stage_in_folder:
                write_frame(_results(estimates), stage_in_folder(folder / ESTIMATES), like=read)
        elif output is not None:
            write_frame(_results(estimates), stage(output), like=read)
    return run


def report_folder(output: PathLike | None) -> Path | None:
    """The output, unless it names a table. A new name that ends like another kind of file is refused."""
    if output is None:
        return None
    try:
        check_format(path := Path(output))
    except SutureError as error:
        if path.suffix[1:2].isalpha() and not path.is_dir():
            raise SutureError(f"{error} For the report, name a folder, without such an ending.") from None
        return path
    return None


@contextmanager
def _noting_warnings() -> Iterator[list[str]]:
    """Collects the texts of suture's warnings for the report. All are still given, at the end."""
    texts: list[str] = []
    try:
        with warnings.catch_warnings(record=True, action="always", category=SutureWarning) as caught:
            yield texts
    finally:
        for one in caught:
            texts += [str(one.message)] * issubclass(one.category, SutureWarning)
            warnings.warn(one.message, stacklevel=4)


def _weight_column(table: Table, name: str | None, formula: Formula) -> str | None:
    """Its name as the table spells it, once each row with an outcome is known to have a weight."""
    has_outcome = table.frame.filter(formula.outcome_columns).notna().all(axis="columns")
    weights = weights_in(table, name, has_outcome.to_numpy())
    return None if weights is None else str(weights.name)


def _on_the_formula(notices: Sequence[Notice], table: Table, estimates: Estimates) -> tuple[Notice, ...]:
    """What was decided about the file and the formula's columns. Other columns' notices are counted."""
    formula, family = estimates.model.formula, estimates.model.analysis.family
    levels = [
        *formula.categorical,
        *(formula.outcome_columns if family.has_events or estimates.model.grades else ()),
    ]
    notices = without_code_doubts(notices, levels)
    near = [notice for notice in notices if notice.column in ("", *formula.columns, table.decisions.group)]
    if (others := len(notices) - len(near)) <= _FEW_NOTICES:
        near = list(notices)
    else:
        near.append(Notice("", f"{counted(others, 'notice')} on other columns: `suture profile` has them."))
    return tuple(near)


def _original_rows(table: Table) -> Table:
    """The table itself or, if it is a long one, its rows before imputing. Patients are sought there."""
    if IMPUTATION not in (long := with_long_names(table.frame)):
        return table
    rows = split_long(long)[0]
    frame = long.iloc[rows].drop(columns=[IMPUTATION, ROW])
    identifiers = [name for name in table.decisions.identifiers if name in frame]
    decisions = replace(table.decisions, group=find_key(frame, identifiers))
    notices = tuple(one for one in table.notices if one.column not in table.decisions.identifiers)
    unread = {name: marks[rows] for name, marks in table.unread.items()}
    return replace(
        table, frame=frame, decisions=decisions, notices=notices, sheet=table.sheet.take(rows), unread=unread
    )


def _results(estimates: Estimates) -> pd.DataFrame:
    """The coefficients, each with the joint test of its term where that has several."""
    if estimates.tipping:
        return estimates.tipping.table().reset_index()
    joint = estimates.tests()["p_value"]
    by_name = {name: joint.get(term.label) for term in estimates.model.design.terms for name in term.names}
    return estimates.table().assign(joint_p_value=pd.Series(by_name, dtype=float)).reset_index()

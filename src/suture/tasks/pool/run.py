"""`suture pool`: a table and a formula to estimates that allow for the gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from suture.base.errors import SutureError, counted
from suture.base.notices import Notice
from suture.base.outputs import PathLike, staged_outputs
from suture.base.questions import stop_for, without_notices
from suture.mice.from_table import in_table_terms, modelled, notices_of_imputing, read_for_draws
from suture.mice.imputations import IMPUTATION, ROW
from suture.mice.imputer import MultipleImputer
from suture.mice.pooling.estimates import Estimates
from suture.mice.pooling.formula import pool_formula
from suture.mice.pooling.rows import episodes_in, split_long, with_long_names, witness_of
from suture.reporting.imputation_diagnostics import diagnostics_page
from suture.tables.checks.screening import patients_of
from suture.tables.formula.parsing import parse_formula
from suture.tables.patients import find_key
from suture.tables.reading.interpreting import Table, not_applicable
from suture.tables.settings.options import ReadOptions
from suture.tables.writing import check_format, write_frame
from suture.validation.cohort import without_code_doubts

_FEW_NOTICES = 3


@dataclass(frozen=True)
class PoolRun:
    estimates: Estimates
    notices: tuple[Notice, ...]


def pool_table(
    table: Any,
    formula: str,
    output: PathLike | None = None,
    *,
    auxiliary: Any = None,
    drop: Any = (),
    group: str | None = None,
    diagnostics: PathLike | None = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **options: Any,
) -> PoolRun:
    """Read a table, pool a formula's estimates, and write them to ``output`` if that is given.

    By default every predictor column outside ``drop`` helps to impute, and a repeated patient identifier is
    the ``group``. ``options`` are those of `pool_formula`.
    """
    parse_formula(formula)
    if output is not None:
        check_format(output)
    read = read_for_draws(table, reading, output, diagnostics)
    options = in_table_terms(options | {"formula": formula}, read)
    original, parsed, helpers = (
        _original_rows(read),
        parse_formula(options["formula"]),
        modelled(read, drop, auxiliary),
    )
    grouping = patients_of(original, group, witness_of(original.frame, parsed), parsed.outcome_columns)
    imputer = MultipleImputer(**{name: value for name, value in options.items() if name != "impute_outcome"})
    notices = notices_of_imputing(
        original, imputer, helpers if original is read else [], grouping.key, only_helping=True
    )
    notices += grouping.notices
    stop_for([*notices, *episodes_in(original.frame, parsed, grouping)])
    with without_notices():
        estimates = pool_formula(
            read.frame,
            auxiliary=helpers,
            groups=grouping,
            not_applicable=not_applicable(read.frame, read.decisions),
            random_state=seed,
            n_jobs=jobs,
            **options,
        )
    with staged_outputs([table, reading and reading.columns]) as stage:
        if output is not None:
            write_frame(_results(estimates), stage(output), like=read)
        if diagnostics is not None:
            if estimates.draws is None:
                raise SutureError(
                    "Nothing was imputed here, so there are no diagnostics. Leave that option out."
                )
            page = diagnostics_page(estimates.draws, read.name, estimates.clusters)
            stage(diagnostics).write_text(page, encoding="utf-8")
    return PoolRun(estimates, _on_the_formula(notices, read, estimates))


def _on_the_formula(notices: Sequence[Notice], table: Table, estimates: Estimates) -> tuple[Notice, ...]:
    """What was decided about the file and the formula's columns. Other columns' notices are counted."""
    formula = estimates.model.formula
    levels = [*formula.categorical, *(formula.outcome_columns if estimates.family != "linear" else ())]
    notices = without_code_doubts(notices, levels)
    near = [notice for notice in notices if notice.column in ("", *formula.columns, table.decisions.group)]
    if (others := len(notices) - len(near)) <= _FEW_NOTICES:
        near = list(notices)
    else:
        near.append(Notice("", f"{counted(others, 'notice')} on other columns: `suture profile` has them."))
    return tuple(near)


def _original_rows(table: Table) -> Table:
    """The table itself or, if it is a long one, its rows before imputing. Only those tell the patients."""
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
    joint = estimates.tests()["p_value"]
    by_name = {
        name: joint.get(term.label) for term in estimates.model.analysis.design.terms for name in term.names
    }
    return estimates.table().assign(joint_p_value=pd.Series(by_name, dtype=float)).reset_index()

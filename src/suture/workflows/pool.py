"""`suture pool`: a table and a formula to estimates that allow for the gaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from suture.analysis.pooling.estimates import Estimates
from suture.analysis.pooling.formula import pool_formula
from suture.analysis.pooling.rows import split_long, with_long_names
from suture.base.errors import SutureError, counted
from suture.base.outputs import PathLike, staged_outputs
from suture.estimators.multiple.imputations import IMPUTATION
from suture.reporting.draws import diagnostics_page
from suture.tables.deciding.roles import find_group
from suture.tables.decisions import Notice
from suture.tables.formats.names import columns_named, find_column
from suture.tables.formula.parsing import parse_formula
from suture.tables.options import ReadOptions
from suture.tables.reading import Table, not_applicable
from suture.tables.writing import check_format, write_frame
from suture.workflows.cohort import implausible_notices, without_code_doubts
from suture.workflows.draws import in_table_terms, modelled, read_for_draws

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
    found_group, notices = _grouping(read, reading)
    estimates = pool_formula(
        read.frame,
        auxiliary=modelled(read, drop, auxiliary),
        groups=find_column(group, read.frame.columns) if group else found_group,
        not_applicable=not_applicable(read.frame, read.decisions),
        random_state=seed,
        n_jobs=jobs,
        **in_table_terms(options | {"formula": formula}, read.frame),
    )
    with staged_outputs() as stage:
        if output is not None:
            write_frame(_results(estimates), stage(output), like=read)
        if diagnostics is not None:
            if estimates.draws is None:
                raise SutureError(
                    "Nothing was imputed here, so there are no diagnostics. Leave that option out."
                )
            stage(diagnostics).write_text(diagnostics_page(estimates.draws, read.name), encoding="utf-8")
    return PoolRun(estimates, _on_the_formula(notices, read, estimates))


def _on_the_formula(notices: Sequence[Notice], table: Table, estimates: Estimates) -> tuple[Notice, ...]:
    """What was decided about the file and the formula's columns. Other columns' notices are counted."""
    formula, names = estimates.model.formula, table.frame.columns
    levels = [*formula.categorical, *(formula.outcome_columns if estimates.family != "linear" else ())]
    notices = without_code_doubts(notices, levels)
    near = [notice for notice in notices if notice.column in ("", *formula.columns, table.decisions.group)]
    if (others := len(notices) - len(near)) <= _FEW_NOTICES:
        near = list(notices)
    else:
        near.append(Notice("", f"{counted(others, 'notice')} on other columns: `suture profile` has them."))
    used = [name for name in formula.columns if name in names and name not in formula.categorical]
    return (*near, *implausible_notices(table, used))


def _grouping(table: Table, reading: ReadOptions | None) -> tuple[str | None, tuple[Notice, ...]]:
    """The repeated identifier, and the notices. In a long table only the original rows can tell."""
    if IMPUTATION not in (long := with_long_names(table.frame)):
        return table.decisions.group, table.notices
    identifiers = table.frame[table.decisions.identifiers]
    flagged = columns_named(reading and reading.identifiers, table.frame.columns)
    group, _ = find_group(identifiers.iloc[split_long(long)[0]], flagged)
    return group, tuple(notice for notice in table.notices if notice.column not in identifiers)


def _results(estimates: Estimates) -> pd.DataFrame:
    """The coefficients, each with the joint test of its term where that has several."""
    joint = estimates.tests()["p_value"]
    by_name = {
        name: joint.get(term.label) for term in estimates.model.analysis.design.terms for name in term.names
    }
    return estimates.table().assign(joint_p_value=pd.Series(by_name, dtype=float)).reset_index()

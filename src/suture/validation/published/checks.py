"""What must be asked or said of a published equation's inputs, as `fit` would of its predictors."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from suture.base.arrays import Mask, Matrix
from suture.base.errors import SutureError, counted, listed
from suture.base.notices import Notice
from suture.base.questions import question, stop_for
from suture.base.settings import Setting
from suture.tables.formula.equations import RiskEquation, parse_equation
from suture.tables.formula.expressions import Expression, column_named
from suture.tables.formula.syntax import COMPARISONS
from suture.tables.matrix.schema import Schema
from suture.tables.reading.table import Table
from suture.validation.cohort import Cohort
from suture.validation.leaks import Leaks, Sign, find_leaks
from suture.validation.leaks.notices import UNTIMED, leak_notices, untimed_notices
from suture.validation.typed_cells import hints_at_per_cent, is_in_per_cent

_MANY_ROWS = 20


def as_fraction(equation: RiskEquation, table: Table) -> RiskEquation:
    """The equation or, for a column whose cells carry a per cent sign, a hundredth of it."""
    if (name := equation.expression.name) and is_in_per_cent(table, name):
        return parse_equation(f"{equation.text} / 100", table.frame.columns)
    return equation


def check_inputs(table: Table, equation: RiskEquation, values: Matrix, schema: Schema) -> None:
    """The nearest level is no remedy for an absent one, and log(0) must not pass as a risk of 0."""
    stop_for([*_gap_questions(values, schema), *_per_cent_questions(table, equation, values)])
    if dates := [*_lone_dates(equation.expression, table)]:
        raise SutureError(
            f"'{dates[0]}' holds dates, which are no numbers. Subtract another date from it, which gives "
            "days, or add a column with the number that the equation takes, such as the year."
        )
    for name, level in equation.expression.matches:
        levels = column_named(schema, name).levels
        if levels and level not in levels and str(level) not in map(str, levels):
            raise SutureError(
                f"'{name}' is never '{level}' here, only {listed(levels)}. Spell it as this table does "
                "or, if nobody here has it, take its term out."
            )
    for term in equation.terms:
        term.expression.where_known(values, schema, term.label)


def input_notices(
    cohort: Cohort, equation: RiskEquation, values: Matrix, schema: Schema, others: list[str]
) -> Iterator[Notice]:
    """Follow-up among the ``others`` that is not in use, inputs that leak, and terms that never vary."""
    leaks, table = cohort.leaks, cohort.table
    if cohort.outcome.follow_up is None and not any(one.code == UNTIMED for one in cohort.notices):
        numbers, target = table.frame[others].select_dtypes("number"), cohort.options.target
        if numbers.shape[1]:
            found = find_leaks(numbers, table.frame[target], cohort.outcome, cohort.groups, [])
            yield from untimed_notices(target, found, None)
    yield from leak_notices(replace(leaks, left_out={}, kept={}, suspects={}))
    for name, sign in _leaking(leaks, equation).items():
        yield Notice(name, f"'{name}' {sign}. The figures hold only if it is known beforehand.", True)
    counts = zip(schema.names, np.isnan(values).sum(axis=0).tolist(), strict=True)
    if gaps := [f"'{name}' ({count:,})" for name, count in counts if count]:
        yield Notice("", f"Gaps were imputed in {', '.join(gaps)}", code="imputed")
    if dates := [name for name in equation.columns if table.decisions[name].kind == "date"]:
        yield Notice("", f"Differences of the dates {listed(dates)} are in days")
    for term in equation.terms:
        if _has_one_value(term.expression.where_known(values, schema, term.label)):
            text = f"The term {term.label} is the same for every patient"
            yield Notice("", text, True, note="Check that the equation has this table's units and codes.")


def _leaking(leaks: Leaks, equation: RiskEquation) -> dict[str, Sign]:
    """A column of risks is rightly named after its outcome."""
    signs, is_risk = leaks.left_out | leaks.kept | leaks.suspects, len(equation.columns) == 1
    return {name: sign for name, sign in signs.items() if not (is_risk and sign is Sign.NAME)}


def _has_one_value(values: Matrix) -> bool:
    return len(np.unique(values[~np.isnan(values)])) == 1


def _gap_questions(values: Matrix, schema: Schema) -> Iterator[Notice]:
    """Gaps that the known values cannot speak for: those of a tick box, and those of a whole level."""
    for column, own in zip(schema, values.T, strict=True):
        if not (gaps := np.isnan(own)).any():
            continue
        name, answer = column.name, "no" if column.levels else 0
        if _has_one_value(own):
            found = f"holds one value or none, so its {counted(int(gaps.sum()), 'gap')} would get that value"
        elif level := next(_levels_within(gaps, values, schema), None):
            found, answer = (
                f"is never known where {level}, so its imputations there would be arbitrary",
                "VALUE",
            )
        else:
            continue
        settings = (
            Setting("blank", answer, name, "says that a blank is that answer"),
            Setting("where", f"{name} is not missing", effect="leaves its blanks out"),
        )
        yield question(name, f"'{name}' {found}", code="unimputable", settings=settings)


def _levels_within(rows: Mask, values: Matrix, schema: Schema) -> Iterator[str]:
    """The common levels that no other row has."""
    for column, codes in zip(schema, values.T, strict=True):
        for code, level in enumerate(column.levels):
            if (own := codes == code).sum() >= _MANY_ROWS and rows[own].all():
                yield f"'{column.name}' is '{level}'"


def _per_cent_questions(table: Table, equation: RiskEquation, values: Matrix) -> Iterator[Notice]:
    """A spreadsheet stores 0.5% as 0.005, under the same heading."""
    if (name := equation.expression.name) and np.nanmax(values) <= 1 and hints_at_per_cent(table, name):
        yield question(
            name,
            f"'{name}' seems to be in per cent, but is never above 1",
            code="per-cent",
            note=f"Write {equation.text} / 100 if it is, and {equation.text} / 1 if it holds fractions.",
        )


def _lone_dates(expression: Expression, table: Table) -> Iterator[str]:
    """The dates that are not subtracted from, or compared with, another."""

    def is_date(one: Expression) -> bool:
        return one.name is not None and table.decisions[one.name].kind == "date"

    if is_date(expression):
        yield str(expression.name)
    elif expression.operation not in ("-", *COMPARISONS) or not all(map(is_date, expression.operands)):
        for operand in expression.operands:
            yield from _lone_dates(operand, table)

"""From a table with gaps and a formula to pooled estimates."""

import warnings
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Matrix
from suture.base.errors import SutureError, SutureWarning, listed
from suture.base.questions import heed
from suture.base.settings import Setting
from suture.mice.adjustments import Definitions, read_passive
from suture.mice.chained.chain import SWEEPS
from suture.mice.chained.fills import Draws
from suture.mice.deltas import Shifts, at_size, range_in, shifts_in, with_delta
from suture.mice.imputations import IMPUTATION
from suture.mice.imputer import MultipleImputer, Prepared
from suture.mice.layout import Layout
from suture.mice.pooling.estimates import Estimates
from suture.mice.pooling.estimating import complete_rows, estimates_of
from suture.mice.pooling.fitting import family_of
from suture.mice.pooling.grouping import clusters_in, episodes_in, patients_in
from suture.mice.pooling.rows import analysed_rows, recorded, split_long, with_long_names
from suture.mice.pooling.survey import for_absent_visits, weight_cells, weighted, weighted_rows
from suture.mice.schedule import (
    absence_note,
    absent_visits,
    follows_outcome,
    unscheduled_notes,
    with_absent_visits,
)
from suture.outcomes import Levels
from suture.tables.formula.parsing import parse_formula
from suture.tables.matrix.containers import as_frame
from suture.tables.matrix.encoding import encode
from suture.tables.patients import Patients
from suture.tables.settings.options import several


def pool_formula(
    table: Any,
    formula: str,
    *,
    auxiliary: Iterable[str] | None = None,
    impute_outcome: bool | None = None,
    groups: Any = None,
    weights: Any = None,
    visit: str | None = None,
    not_applicable: Any = None,
    draws: int | None = None,
    model: str | None = None,
    event: Levels = None,
    competing: Levels = None,
    censored: Levels = None,
    trust: Any = None,
    passive: Definitions = None,
    delta: Shifts = None,
    sweeps: int = SWEEPS,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> Estimates:
    """Impute a table, fit a regression model to each copy, and pool them.

    Parameters
    ----------
    table : DataFrame
        A table with gaps. A long table of imputations, with ``.imp`` and ``.id``, is pooled as it stands.
    formula : str
        The analysis, such as ``"Surv(years, died) ~ cr(age)"`` or ``"y ~ arm * C(visit) + (1 | patient)"``.
    auxiliary : iterable of str, optional
        The columns outside the formula that help to impute. By default all do.
    impute_outcome : bool, optional
        Whether to impute blank outcomes, or leave those rows out. By default they are imputed where patients
        have the outcome at several visits, and so are the scheduled visits that have no row. A delta for the
        outcome has it imputed too.
    groups : str or array-like, optional
        The patient's column, or a label for each row, for cluster-robust errors. By default one is sought.
    weights : str or array-like, optional
        The column of survey weights, or one for each row. The errors are then design-based, with the
        ``groups`` as sampling units. Only their ratios matter, and a row with 0 is left out.
    visit : str, optional
        The column that orders a patient's rows, "rows" if they stand in order, or "none".
    not_applicable : DataFrame of bool, optional
        True where a gap must stay a gap. Rows with such a gap in the formula are left out.
    draws, model, event, competing, censored, trust, passive, delta, sweeps, n_jobs, random_state
        As in `MultipleImputer`. One `Delta` may have a range, which gives the estimates a ``tipping``.

    Returns
    -------
    Estimates
        Its ``table()`` has the coefficients and ratios, and its ``tests()`` the joint tests.

    Examples
    --------
    >>> from suture import simulate_clinic
    >>> found = pool_formula(simulate_clinic(300).table, "died ~ age + smoking", draws=5, random_state=0)
    >>> list(found.table().index)
    ['Intercept', 'age', 'smoking[former]', 'smoking[never]']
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
        delta=at_size(delta, 0.0),
        sweeps=sweeps,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    frame, parsed = with_long_names(as_frame(table)), parse_formula(formula)
    if draws == 1:
        raise SutureError("One imputation cannot show what the gaps leave unknown. Ask for at least 2 draws.")
    skipped = pd.DataFrame(index=frame.index) if not_applicable is None else pd.DataFrame(not_applicable)
    rows, copies = np.arange(len(frame)), list[Indices]()
    if IMPUTATION in frame.columns:
        if draws or passive or delta:
            raise SutureError(
                f"The table has '{IMPUTATION}', so it is imputed already. Drop the imputing options."
            )
        auxiliary, (rows, *copies) = (), split_long(frame)
    original, skipped = frame.iloc[rows], skipped.iloc[rows]
    grouping = patients_in(original, parsed, groups)
    given = frame.columns if auxiliary is None else several(auxiliary)
    cells = None if weights is None else weight_cells(frame, weights).iloc[rows]
    design = [grouping.key, None if cells is None else cells.name]
    auxiliary = [name for name in map(str, given) if name not in design]
    heed(
        [
            *grouping.notices,
            *imputer.examine(original, auxiliary, are_auxiliary=True),
            *episodes_in(original, parsed, grouping),
        ]
    )
    imputed = frame.iloc[copies[0]] if copies else None
    definitions, varied = read_passive(passive), range_in(delta)
    shifted = [
        name for name in recorded(parsed.outcome_columns, definitions, original) if name in (delta or ())
    ]
    if shifted and impute_outcome is False:
        raise SutureError(
            f"A delta for {listed(shifted)} shifts imputed outcomes. Leave out "
            f"{Setting('impute_outcome', False)}."
        )
    layout, added = Layout.of(original, grouping, visit, parsed, auxiliary), []
    if impute_outcome is None:
        impute_outcome = bool(shifted) or follows_outcome(original, layout, parsed)
    if impute_outcome and len((absent := absent_visits(original, layout, parsed))[0]):
        added = [absence_note(len(absent[0]), is_imputed_already=bool(copies))]
        cells = None if cells is None else for_absent_visits(cells, layout, absent[0])
        original, skipped, grouping = with_absent_visits(
            original, skipped, grouping, layout, absent, parsed.outcome_columns
        )
    kept, notes = analysed_rows(
        original, parsed, definitions, skipped, impute_outcome=impute_outcome, imputed=imputed
    )
    notes = added + notes + unscheduled_notes(original, layout, parsed)
    if cells is not None:
        kept, cells, weightless = weighted_rows(cells, kept)
        notes += weightless
    analysed = original[kept]
    grouping = Patients(grouping.numbers[kept], grouping.key)
    clusters = clusters_in(analysed, parsed, grouping)
    if added or not kept.all():
        layout = Layout.of(analysed, grouping, visit, parsed, auxiliary)
    prepared = imputer.prepare(analysed, auxiliary, skipped[kept], None if copies else layout)
    if cells is not None:
        prepared = weighted(prepared, cells, None if copies else layout)
    assert prepared.model is not None
    problem = prepared.problem
    family_of(prepared.model)  # What cannot be fitted is refused before anything is imputed.
    tables: Draws | list[Matrix] = [problem.values]
    _check_reach(delta, problem.sources(*parsed.columns))
    if varied:
        steps = (with_delta(problem, at_size(delta, size), prepared.frame).delta for size in varied.size)
        problem = replace(problem, delta_steps=tuple(steps))
    if copies:
        _warn_if_unsuited(prepared)
        tables = [_encoded(frame.iloc[copy[kept]], prepared) for copy in copies]
    elif not complete_rows(prepared).all():
        tables = imputer.draw(problem)
    found = estimates_of(prepared, tables, clusters, notes, varied)
    return replace(found, shifts=tuple(shift for shift in shifts_in(delta) if not shift.is_range))


def _check_reach(delta: Shifts, analysed: Collection[str]) -> None:
    """A delta comes after the last sweep, so one outside the formula would only seem to be withstood."""
    for shift in shifts_in(delta):
        if shift.column not in analysed:
            message = (
                f"'{shift.column}' is not in the formula, so its delta changes no estimate. Leave it out."
            )
            if shift.is_range:
                raise SutureError(message)
            warnings.warn(message, SutureWarning, stacklevel=3)


def _encoded(copy: pd.DataFrame, prepared: Prepared) -> Matrix:
    assert prepared.model is not None
    if weight := prepared.model.weights:
        copy = copy.assign(**{str(weight.name): prepared.problem.values[:, -1]})
    values = encode(copy, prepared.problem.schema)
    if (blank := np.isnan(values).any(axis=0)).any():
        names = listed(np.array(prepared.problem.schema.names)[blank])
        raise SutureError(f"{names} still has gaps in an imputation. Pool the original table instead.")
    return values


def _warn_if_unsuited(prepared: Prepared) -> None:
    assert prepared.model is not None
    problem, design = prepared.problem, prepared.model.design
    gappy = set(np.array(problem.schema.names)[problem.gaps.any(axis=0)])
    if prepared.model.weights and gappy:
        warnings.warn(
            "Unless these imputations allowed for the weights, the estimates lean towards the unweighted "
            "ones. Pooling the original table is safe.",
            SutureWarning,
            stacklevel=3,
        )
    if nonlinear := [term.label for term in design.terms if not term.is_plain and term.columns & gappy]:
        warnings.warn(
            f"Unless these imputations were made with this formula, {listed(nonlinear)} is biased towards no "
            "effect. Pooling the original table is safe.",
            SutureWarning,
            stacklevel=3,
        )

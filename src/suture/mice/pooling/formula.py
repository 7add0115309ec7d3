"""From a table with gaps and a formula to pooled estimates."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from suture.base import progress
from suture.base.arrays import Indices, Mask, Matrix
from suture.base.errors import SutureError, SutureWarning, counted, listed
from suture.base.parallel import using_jobs
from suture.base.questions import heed
from suture.mice.adjustments import Definitions, Shifts, read_passive
from suture.mice.chained.chain import SWEEPS
from suture.mice.chained.fills import Draws
from suture.mice.clusters import Clusters
from suture.mice.imputations import IMPUTATION
from suture.mice.imputer import MultipleImputer, Prepared
from suture.mice.pooling.estimates import Estimates
from suture.mice.pooling.fitting import NoFit, fit_analysis
from suture.mice.pooling.results import Fit, Pooled
from suture.mice.pooling.rows import (
    analysed_rows,
    clusters_of,
    episodes_in,
    patients_in,
    split_long,
    with_long_names,
)
from suture.mice.schedule import absence_note, absent_visits, follows_outcome, with_absent_visits
from suture.outcomes import Levels
from suture.tables.formula.parsing import parse_formula
from suture.tables.matrix.containers import as_frame
from suture.tables.matrix.encoding import encode
from suture.tables.patients import Patients
from suture.tables.settings.options import several

_EVENTS_A_COEFFICIENT = 5


def pool_formula(
    table: Any,
    formula: str,
    *,
    auxiliary: Iterable[str] | None = None,
    impute_outcome: bool | None = None,
    groups: Any = None,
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
    """Impute a table, fit a linear, logistic or Cox model to each copy, and pool them.

    Parameters
    ----------
    table : DataFrame
        A table with gaps. A long table of imputations, with ``.imp`` and ``.id``, is pooled as it stands.
    formula : str
        The analysis, such as ``"died ~ age + C(stage)"`` or ``"Surv(years, died) ~ cr(age)"``.
    auxiliary : iterable of str, optional
        The columns outside the formula that help to impute. By default all do.
    impute_outcome : bool, optional
        Whether to impute blank outcomes, or leave those rows out. By default they are imputed where patients
        have the outcome at several visits, and so are the scheduled visits that have no row.
    groups : str or array-like, optional
        The patient's column, or a label for each row, for cluster-robust errors. By default one is sought.
    visit : str, optional
        The column that orders a patient's rows, "rows" if they stand in order, or "none".
    not_applicable : DataFrame of bool, optional
        True where a gap must stay a gap. Rows with such a gap in the formula are left out.
    draws, model, event, competing, censored, trust, passive, delta, sweeps, n_jobs, random_state
        As in `MultipleImputer`.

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
        delta=delta,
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
    auxiliary = [name for name in map(str, given) if name != grouping.key]
    heed(
        [
            *grouping.notices,
            *imputer.examine(original, auxiliary, are_auxiliary=True),
            *episodes_in(original, parsed, grouping),
        ]
    )
    imputed = frame.iloc[copies[0]] if copies else None
    nesting, added = Clusters.of(original, grouping, visit, parsed, auxiliary), []
    if impute_outcome is None:
        impute_outcome = follows_outcome(original, nesting, parsed)
    if impute_outcome and len((absent := absent_visits(original, nesting, parsed))[0]):
        added = [absence_note(len(absent[0]), is_imputed_already=bool(copies))]
        original, skipped, grouping = with_absent_visits(original, skipped, grouping, nesting, absent)
    kept, notes = analysed_rows(
        original, parsed, read_passive(passive), skipped, impute_outcome=impute_outcome, imputed=imputed
    )
    notes = added + notes
    analysed = original[kept]
    if (clusters := clusters_of(grouping.numbers[kept])) is not None:
        within = f"'{grouping.key}'" if grouping.key else "patients"
        notes.append(f"Rows repeat within {within}, so the standard errors are cluster-robust.")
    if added or not kept.all():
        nesting = Clusters.of(
            analysed, Patients(grouping.numbers[kept], grouping.key), visit, parsed, auxiliary
        )
    prepared = imputer.prepare(analysed, auxiliary, skipped[kept], None if copies else nesting)
    tables: Draws | list[Matrix] = [prepared.problem.values]
    if copies:
        _warn_if_nonlinear(prepared)
        tables = [_encoded(frame.iloc[copy[kept]], prepared) for copy in copies]
    elif not _complete_rows(prepared).all():
        tables = imputer.draw(prepared.problem)
    return _pooled(prepared, tables, clusters, notes)


def _pooled(
    prepared: Prepared, tables: Draws | list[Matrix], clusters: Indices | None, notes: list[str]
) -> Estimates:
    model, values, schema = prepared.model, prepared.problem.values, prepared.problem.schema
    assert model is not None
    analysis, complete, fits, cases = model.analysis, _complete_rows(prepared), list[Fit](), None

    def alone(fit: Fit) -> Pooled:
        return Pooled([fit], analysis.family.wald_df(fit.df))

    response = analysis.response.where_known(values, schema, "The outcome")
    if model.competing:
        notes.append(f"Follow-up ends at {listed(model.competing)}, so the hazard ratios are cause-specific.")
    with using_jobs(None), progress.task("Fitting", len(tables)) as advance:
        for table in tables:
            fits.append(fit_analysis(analysis, table, schema, clusters, fits[0] if fits else None))
            advance()
        try:
            within = None if clusters is None else clusters[complete]
            cases = alone(fit_analysis(analysis, values[complete], schema, within))
        except NoFit as error:
            notes.append(f"The complete cases allow no fit. {error.cause}")
    if analysis.family.has_events:
        _check_events(int(analysis.family.limiting_size(response)), len(analysis.design.names))
    return Estimates(
        model=model,
        pooled=Pooled(fits, min(fit.df for fit in fits)) if len(fits) > 1 else alone(fits[0]),
        complete_cases=cases,
        draws=tables if isinstance(tables, Draws) else None,
        rows=len(values),
        complete_rows=int(complete.sum()),
        events=int(np.nansum(response)) if analysis.family.has_events else None,
        notes=tuple(notes),
        clusters=clusters,
    )


def _check_events(rarer: int, coefficients: int) -> None:
    """Wald intervals need events: below five a coefficient they often fail."""
    found = f"Only {counted(rarer, 'row')} with the rarer outcome, for {counted(coefficients, 'coefficient')}"
    if rarer <= coefficients:
        raise SutureError(f"{found}: no interval would hold. Use fewer terms, or more rows.")
    if rarer < _EVENTS_A_COEFFICIENT * coefficients:
        message = f"{found}, so the ratios may be exaggerated and the intervals wrong. Use fewer terms."
        warnings.warn(message, SutureWarning, stacklevel=4)


def _complete_rows(prepared: Prepared) -> Mask:
    assert prepared.model is not None
    used = np.isin(prepared.problem.schema.names, prepared.model.formula.columns)
    return np.isnan(prepared.problem.values[:, used]).sum(axis=1) == 0


def _encoded(copy: pd.DataFrame, prepared: Prepared) -> Matrix:
    values = encode(copy, prepared.problem.schema)
    if (blank := np.isnan(values).any(axis=0)).any():
        names = listed(np.array(prepared.problem.schema.names)[blank])
        raise SutureError(f"{names} still has gaps in an imputation. Pool the original table instead.")
    return values


def _warn_if_nonlinear(prepared: Prepared) -> None:
    assert prepared.model is not None
    problem, analysis = prepared.problem, prepared.model.analysis
    gappy = set(np.array(problem.schema.names)[problem.gaps.any(axis=0)])
    if nonlinear := [
        term.label for term in analysis.design.terms if not term.is_plain and term.columns & gappy
    ]:
        warnings.warn(
            f"Unless these imputations were made with this formula, {listed(nonlinear)} is biased towards no "
            "effect. Pooling the original table is safe.",
            SutureWarning,
            stacklevel=3,
        )

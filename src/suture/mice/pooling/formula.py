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
from suture.mice.adjustments import read_passive
from suture.mice.chained.fills import Draws
from suture.mice.imputations import IMPUTATION
from suture.mice.imputer import MultipleImputer, Prepared
from suture.mice.pooling.estimates import Estimates
from suture.mice.pooling.fitting import fit_analysis
from suture.mice.pooling.results import Fit, Pooled
from suture.mice.pooling.rows import (
    analysed_rows,
    clusters_of,
    episodes_in,
    patients_in,
    split_long,
    with_long_names,
)
from suture.tables.formula.parsing import parse_formula
from suture.tables.matrix.containers import as_frame
from suture.tables.matrix.encoding import encode
from suture.tables.settings.options import several

_EVENTS_A_COEFFICIENT = 5


def pool_formula(
    table: Any,
    formula: str,
    *,
    auxiliary: Iterable[str] | None = None,
    impute_outcome: bool = False,
    groups: Any = None,
    not_applicable: Any = None,
    **options: Any,
) -> Estimates:
    """Impute a table, fit a linear, logistic or Cox model to each copy, and pool them.

    ``auxiliary`` columns only help to impute; by default all others do. Rows without an outcome are left
    out unless ``impute_outcome``. ``groups`` names the column of patients with several rows, or labels each
    row, for robust errors; by default they are sought. ``options`` are those of `MultipleImputer`. A long
    table with ``.imp`` and ``.id`` is pooled as it stands.

    >>> from suture import simulate_clinic
    >>> found = pool_formula(simulate_clinic(300).table, "died ~ age + smoking", draws=5, random_state=0)
    >>> list(found.table().index)
    ['Intercept', 'age', 'smoking[former]', 'smoking[never]']
    """
    frame, imputer = with_long_names(as_frame(table)), MultipleImputer(formula=formula, **options)
    if imputer.draws == 1:
        raise SutureError("One imputation cannot show what the gaps leave unknown. Ask for at least 2 draws.")
    skipped = pd.DataFrame(index=frame.index) if not_applicable is None else pd.DataFrame(not_applicable)
    rows, copies = np.arange(len(frame)), list[Indices]()
    if IMPUTATION in frame.columns:
        if imputer.draws or imputer.passive or imputer.delta:
            raise SutureError(
                f"The table has '{IMPUTATION}', so it is imputed already. Drop the imputing options."
            )
        auxiliary, (rows, *copies) = (), split_long(frame)
    parsed, passive = parse_formula(formula), read_passive(imputer.passive)
    original, skipped = frame.iloc[rows], skipped.iloc[rows]
    helpers = [str(name) for name in (frame.columns if auxiliary is None else several(auxiliary))]
    grouping = patients_in(original, parsed, groups)
    helpers = [name for name in helpers if name != grouping.key]
    heed(
        [
            *grouping.notices,
            *imputer.examine(original, helpers, only_helping=True),
            *episodes_in(original, parsed, grouping),
        ]
    )
    imputed = frame.iloc[copies[0]] if copies else None
    kept, notes = analysed_rows(
        original, parsed, passive, skipped, impute_outcome=impute_outcome, imputed=imputed
    )
    analysed = original[kept]
    if (clusters := clusters_of(grouping.numbers[kept])) is not None:
        within = f"'{grouping.key}'" if grouping.key else "patients"
        notes.append(f"Rows repeat within {within}, so the standard errors are cluster-robust.")
    prepared = imputer.prepare(analysed, helpers, skipped[kept])
    tables: Draws | list[Matrix] = [prepared.problem.values]
    if copies:
        _warn_if_curved(prepared)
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
        """One fit with its usual inference: Student's t for a linear model, and otherwise the normal."""
        return Pooled([fit], fit.df if analysis.family == "linear" else np.inf)

    response = analysis.response.where_known(values, schema, "The outcome")
    events = np.nansum(response)
    if model.competing:
        notes.append(f"Follow-up ends at {listed(model.competing)}, so the hazard ratios are cause-specific.")
    with using_jobs(None), progress.task("Fitting", len(tables)) as advance:
        for table in tables:
            fits.append(fit_analysis(analysis, table, schema, clusters, fits[0] if fits else None))
            advance()
        try:
            within = None if clusters is None else clusters[complete]
            cases = alone(fit_analysis(analysis, values[complete], schema, within))
        except SutureError as error:
            notes.append(f"The complete cases allow no fit. {str(error).rpartition('. ')[0] or error}.")
    if analysis.family != "linear":
        rarer = events if analysis.family == "cox" else min(events, (response == 0).sum())
        _check_events(int(rarer), len(analysis.design.names))
    return Estimates(
        model=model,
        pooled=Pooled(fits, min(fit.df for fit in fits)) if len(fits) > 1 else alone(fits[0]),
        complete_cases=cases,
        draws=tables if isinstance(tables, Draws) else None,
        rows=len(values),
        complete_rows=int(complete.sum()),
        events=None if analysis.family == "linear" else int(events),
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


def _warn_if_curved(prepared: Prepared) -> None:
    assert prepared.model is not None
    problem, analysis = prepared.problem, prepared.model.analysis
    gappy = set(np.array(problem.schema.names)[problem.gaps.any(axis=0)])
    if bent := [term.label for term in analysis.design.terms if not term.is_plain and term.columns & gappy]:
        warnings.warn(
            f"Unless these imputations were made with this formula, {listed(bent)} is biased towards no "
            "effect. Pooling the original table is safe.",
            SutureWarning,
            stacklevel=3,
        )

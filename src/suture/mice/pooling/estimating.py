"""From imputed tables to the estimates: the fits, their pooling, and what the reader must be told."""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from suture.base import progress
from suture.base.arrays import Mask, Matrix, Vector
from suture.base.errors import SutureError, SutureWarning, counted, listed
from suture.base.parallel import using_jobs
from suture.mice.analysis import Model
from suture.mice.chained.fills import Draws
from suture.mice.deltas import Shift
from suture.mice.families import Family
from suture.mice.imputer import Prepared
from suture.mice.pooling.clusters import Clustering, NoFit
from suture.mice.pooling.estimates import Estimates, with_ratios
from suture.mice.pooling.fitting import family_of, fit_analysis, response_of
from suture.mice.pooling.grouping import is_one_follow_up
from suture.mice.pooling.proportionality import proportionality, verdict
from suture.mice.pooling.results import Fit, Pooled
from suture.mice.pooling.survey import design_note
from suture.mice.pooling.tipping import Tipping
from suture.tables.formula.conditions import columns_in

_EVENTS_A_COEFFICIENT = 5


def estimates_of(
    prepared: Prepared,
    tables: Draws | list[Matrix],
    groups: Clustering | None,
    notes: list[str],
    varied: Shift | None,
) -> Estimates:
    model, values, schema = prepared.model, prepared.problem.values, prepared.problem.schema
    assert model is not None
    family, complete, cases, tipping = family_of(model), complete_rows(prepared), None, None
    response = response_of(model, next(iter(tables)), schema)
    clusters = None if groups and not model.weights and is_one_follow_up(groups, response) else groups
    if response.weights is not None:
        notes.append(design_note(response.weights, clusters, len(model.design.names)))
    notes += _on_the_model(model, None if model.weights else groups, None if model.weights else clusters)

    def pooled(copies: Iterable[Matrix], within: Clustering | None) -> Pooled:
        fits = list[Fit]()
        for table in copies:
            fits.append(fit_analysis(model, table, schema, within, fits[0] if fits else None))
            advance()
        if len(fits) == 1 and isinstance(fits[0].df, float):
            return Pooled(fits, family.wald_df(fits[0].df))
        return Pooled.of(fits)

    steps = len(varied.size) if varied else 0
    with using_jobs(None), progress.task("Fitting", len(tables) * (1 + steps) + 1) as advance:
        found = pooled(tables, clusters)
        if varied and isinstance(tables, Draws):
            shifted = (
                pooled(map(partial(tables.matrix, step=at), range(len(tables))), clusters)
                for at in range(steps)
            )
            terms = _terms_moved(model, varied, prepared.frame)
            tipping = Tipping(varied, [with_ratios(one.table(), model) for one in shifted], terms)
        try:
            cases = (
                found
                if complete.all() and len(tables) == 1
                else pooled([values[complete]], clusters.take(complete) if clusters else None)
            )
        except NoFit as error:
            notes.append(f"The complete cases allow no fit. {error.cause}")
    if (lone := np.isnan(found.complete_df)).any():
        names = listed(np.array(found.fits[0].names)[lone])
        notes.append(f"What rests on one cluster alone has no interval: {names}.")
    events, drifts = model.analysis.response.where_known(values, schema, "The outcome"), None
    if model.grades:
        is_imputed = bool(np.isnan(events).any())
        drifts = proportionality(model, tables, schema, found, clusters, is_outcome_imputed=is_imputed)
    notes += [] if drifts is None else [verdict(drifts)]
    if family.ratio:
        _check_events(family, events[~np.isnan(events)], len(model.design.names))
    return Estimates(
        model=model,
        pooled=found,
        complete_cases=cases,
        draws=tables if isinstance(tables, Draws) else None,
        rows=len(values),
        complete_rows=int(complete.sum()),
        events=int(np.nansum(events)) if family.has_events else None,
        notes=tuple(notes),
        clusters=groups.codes if groups else None,
        tipping=tipping,
        proportionality=drifts,
        problem=prepared.problem,
    )


def _on_the_model(model: Model, groups: Clustering | None, clusters: Clustering | None) -> Iterator[str]:
    """What a reader must know of the fit. The ``clusters`` are the ``groups``, if the fit allows for them."""
    family = family_of(model)
    if groups and not clusters:
        yield (
            f"The rows are intervals in the follow-up of {counted(len(groups), 'patient')}, who each count "
            "once."
        )
    elif clusters and not model.formula.random.groups:
        yield (
            f"Rows repeat within '{clusters.name}' ({counted(len(clusters), 'cluster')}), so the standard "
            "errors are cluster-robust, with a correction for few clusters."
        )
    elif clusters:
        sizes = " within ".join(f"{len(level):,} of '{level.name}'" for level in clusters.levels)
        yield f"The clusters are {sizes}. {family.method}"
        if family.has_events and clusters.outer:
            yield f"The GEE takes '{clusters.outer.name}' as its cluster, which allows for all within it."
    if model.has_risk_ratios:
        yield "The standard errors are robust, as a Poisson model of risks needs."
    elif family.is_always_robust:
        yield "The standard errors are robust, so they hold if the counts are overdispersed."
    if model.formula.strata:
        yield f"Each level of {listed(model.formula.strata)} has its own baseline hazard."
    if model.competing:
        yield f"Follow-up ends at {listed(model.competing)}, so the hazard ratios are cause-specific."


def _terms_moved(model: Model, shift: Shift, frame: pd.DataFrame) -> list[str]:
    """The coefficients of the shifted column and of those in its condition, or else all of them."""
    design = model.design
    columns = {shift.column, *(columns_in(shift.where, frame.columns) if shift.where else ())}
    return [name for term in design.terms if term.columns & columns for name in term.names] or design.names


def _check_events(family: Family, outcomes: Vector, coefficients: int) -> None:
    """Wald intervals need events: below five a coefficient they often fail."""
    rarer = int(family.limiting_size(outcomes))
    found = f"Only {counted(rarer, 'row')} {family.limiting_rows}, for {counted(coefficients, 'coefficient')}"
    if rarer <= coefficients:
        raise SutureError(f"{found}: no interval would hold. Use fewer terms, or more rows.")
    if rarer < _EVENTS_A_COEFFICIENT * coefficients:
        message = f"{found}, so the ratios may be exaggerated and the intervals wrong. Use fewer terms."
        warnings.warn(message, SutureWarning, stacklevel=4)


def complete_rows(prepared: Prepared) -> Mask:
    assert prepared.model is not None
    used = np.isin(prepared.problem.schema.names, prepared.model.formula.columns)
    return np.isnan(prepared.problem.values[:, used]).sum(axis=1) == 0

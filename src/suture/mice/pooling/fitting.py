"""The analysis model's fit to one complete table."""

import numpy as np

from suture.base.arrays import Matrix
from suture.base.errors import SutureError, counted, listed
from suture.base.settings import Setting
from suture.mice.analysis import Model
from suture.mice.families import WITH_RANDOM_EFFECTS, Family, Response
from suture.mice.pooling.clusters import Clustering, NoFit, Solution
from suture.mice.pooling.likelihood import RUNAWAY_VARIANCE
from suture.mice.pooling.results import Fit
from suture.tables.formula.design import redundant, standardise, whitening
from suture.tables.formula.expressions import cells_of
from suture.tables.matrix.schema import Schema

INTERCEPT = "Intercept"


def family_of(model: Model) -> Family:
    """The family that is fitted. The chains know only its kind of outcome."""
    family, random = model.analysis.family, model.formula.random
    if random.groups and (model.weights or family not in WITH_RANDOM_EFFECTS):
        raise SutureError(
            f"The {'weighted' if model.weights else family.name} model takes no random effects. Leave them "
            f"out, and ask for cluster-robust errors with {Setting('group', random.groups[0])}.",
            *[Setting("model", "linear", effect="takes the grades for numbers")] * bool(model.grades),
        )
    if random.slope and family.has_events:
        raise SutureError(
            "A yes/no outcome is fitted by GEE, which has no random slope and needs none for its intervals "
            f"to hold. Write (1 | {random.groups[-1]})."
        )
    return WITH_RANDOM_EFFECTS[family] if random.groups else family


def response_of(model: Model, values: Matrix, schema: Schema) -> Response:
    """The outcome of rows without gaps, and any offset, weights or random slope."""
    analysis, slope = model.analysis, model.formula.random.slope
    for part, label in ((analysis.response, "outcome"), (analysis.time, "time"), (analysis.start, "start")):
        if part is not None:
            part.where_known(values, schema, f"The {label}")  # Refuses undefined values.
    response = analysis.responses_in(cells_of(values, schema), schema)[0]
    if offset := model.formula.offset:
        response = response._replace(offset=offset.expression.where_known(values, schema, offset.label))
    if model.weights:
        weights = model.weights.where_known(values, schema, "The weight")
        response = response._replace(weights=weights / weights.mean())
    if slope is None:
        return response
    return response._replace(slope=(slope.label, slope.expression.where_known(values, schema, slope.label)))


def _intercepts(model: Model, response: Response) -> list[str]:
    """Their names. Those of a scale are the cuts below the grades that occur."""
    if not model.grades:
        return [] if model.formula.time else [INTERCEPT]
    reached = np.unique(response.values)[1:].astype(int)
    return [f"{model.formula.outcome.label} >= {model.grades[grade]}" for grade in reached]


def _with_intercepts(transform: Matrix, count: int) -> Matrix:
    """A change of scale for one intercept and some slopes, made fit for any ``count`` of intercepts."""
    places = np.r_[np.zeros(count, int), 1 : len(transform)]
    widened = transform[np.ix_(places, places)]
    widened[:count, :count] *= np.eye(count)
    return widened


def fit_analysis(
    model: Model, values: Matrix, schema: Schema, clusters: Clustering | None = None, near: Fit | None = None
) -> Fit:
    """Fit rows without gaps, starting ``near`` a similar fit.

    The family is given uncorrelated columns of unit variance, so units and splines cannot trouble it.
    """
    family, names = family_of(model), [INTERCEPT, *model.design.names]
    if len(values) <= len(names):
        raise NoFit(
            f"{counted(len(values), 'row')} cannot determine {len(names)} coefficients.", "Use fewer terms."
        )
    standard, back = standardise(model.design.matrix(values, schema))
    if (aliased := redundant(standard)).any():
        raise NoFit(
            f"{listed(np.array(names)[aliased])} cannot be estimated, being constant or determined by the "
            "terms before.",
            "Remove a term, or merge levels.",
        )
    response = response_of(model, values, schema)
    if response.strata is not None:
        within = standard - Clustering(response.strata).row_means(standard)
        if (aliased := redundant(within)[1:]).any():
            raise NoFit(
                f"{listed(np.array(names[1:])[aliased])} cannot be estimated, being determined by the "
                "strata.",
                "Remove the term.",
            )
    whiten, intercepts = whitening(standard), _intercepts(model, response)
    design, names = (standard @ whiten)[:, 0 if intercepts else 1 :], [*intercepts, *model.design.names]
    back, whiten = (_with_intercepts(transform, len(intercepts)) for transform in (back @ whiten, whiten))
    if not family.has_time and not np.ptp(response.values):
        raise NoFit("The outcome is the same in every row, so there is nothing to estimate.")
    if clusters is not None and len(clusters.levels[-1]) < 2:
        raise NoFit(
            f"'{clusters.levels[-1].name}' has one value, so it tells no rows apart.", "Name another group."
        )
    if clusters is None and (model.weights or family.is_always_robust):
        clusters = Clustering(np.arange(len(values)))
    start = (
        None if near is None or near.names != names else np.linalg.solve(back, near.estimates).astype(float)
    )
    with np.errstate(all="ignore"):
        try:
            found = family.fit(design, response, clusters, start)
        except NoFit:
            raise
        except (np.linalg.LinAlgError, ValueError):
            if not family.ratio:
                raise NoFit("The terms and groups determine the outcome exactly.", "Remove one.") from None
            found = Solution(np.full(len(names), np.nan), np.full((len(names),) * 2, np.nan))
    estimates, covariance = found.estimates, found.covariance
    if family.ratio:
        _check_finite(names, covariance, whiten, intercepts)
    is_perfect = not covariance.any()
    if found.is_robust and not is_perfect:
        _check_replicated(names, covariance, back)
    with np.errstate(over="ignore", invalid="ignore"):
        estimates, covariance = back @ estimates, back @ covariance @ back.T
    # A variance may overflow or underflow; only a perfect fit has none to begin with.
    variances = np.diag(covariance)
    if not (finite := np.isfinite(variances) & ((variances > np.finfo(float).tiny) | is_perfect)).all():
        raise NoFit(
            f"The unit of {listed(np.array(names)[~finite])} is too extreme to compute with.", "Rescale it."
        )
    residual_df = max(float(family.observations(response.values) - len(names)), 1.0)
    df = residual_df if found.df is None else found.df(back).clip(1.0, residual_df)
    return Fit(names, estimates, covariance, df, found.is_robust, found.components)


def _check_finite(names: list[str], covariance: Matrix, whiten: Matrix, intercepts: list[str]) -> None:
    """Name the terms whose estimates ran away, given the covariance on the whitened scale."""
    if (np.abs(np.diag(covariance)) < RUNAWAY_VARIANCE).all():
        return
    spread = np.abs(np.diag(whiten @ covariance @ whiten.T))
    worst = [name for name, size in zip(names, spread, strict=True) if not size < spread.max() / 100]
    raise NoFit(
        f"The estimate for {listed([name for name in worst if name not in intercepts])} is infinite: some "
        "level or range has only events, or none, or only one end of a scale, or one value is extreme.",
        "Merge levels, correct the value, or remove the term.",
    )


def _check_replicated(names: list[str], covariance: Matrix, back: Matrix) -> None:
    """A sandwich is 0 for a term on which all clusters agree, as if the outcome never changes in one arm."""
    directions = back / np.abs(back).max(axis=1, keepdims=True)
    if (is_flat := np.diag(directions @ covariance @ directions.T) < 1e-13 * covariance.max()).any():
        raise NoFit(
            f"No two clusters differ in what they say of {listed(np.array(names)[is_flat])}, so it has no "
            "standard error. The outcome may never change in some group.",
            "Remove that term, or that group.",
        )

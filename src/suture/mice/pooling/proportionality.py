"""A test of proportional odds: whether an odds ratio drifts up or down over the steps of the scale."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.errors import listed
from suture.base.settings import Setting
from suture.engines.cumulative import ProportionalOdds
from suture.mice.analysis import Model
from suture.mice.families import Response
from suture.mice.families.ordinal import likelihood_of
from suture.mice.pooling.clusters import Clustering
from suture.mice.pooling.fitting import response_of
from suture.mice.pooling.results import Pooled
from suture.mice.pooling.score_test import score_test
from suture.tables.matrix.schema import Schema

ALL_TERMS = "All terms"

_LEVEL = 0.05


def proportionality(
    model: Model,
    tables: Iterable[Matrix],
    schema: Schema,
    pooled: Pooled,
    clusters: Clustering | None,
    *,
    is_outcome_imputed: bool,
) -> pd.DataFrame | None:
    """The test of each term and of all. None if there is one step, and so nothing to assume."""
    design, found = model.design, []
    width = len(design.names)
    for values, fit in zip(tables, pooled.fits, strict=True):
        slopes, cuts = fit.estimates[-width:], fit.estimates[:-width]
        if len(cuts) < 2:
            return None
        response = response_of(model, values, schema)
        found.append(drift_score(design.matrix(values, schema), response, slopes, cuts, clusters))
    scores, spreads = map(np.array, zip(*found, strict=True))
    blocks = dict(zip((term.label for term in design.terms), design.blocks, strict=True))
    blocks |= {ALL_TERMS: slice(None)} if len(blocks) > 1 else {}
    # A statistic from the clusters' own variance cannot pass their number, so too few can show nothing.
    most = len(clusters) / 2 if clusters else np.inf
    tested = (np.isin(np.arange(width), np.arange(width)[block]) for block in blocks.values())
    # An outcome's own gaps may not have been drawn as if the odds were proportional.
    rows = [
        score_test(scores, spreads, own & (own.sum() < most), under_null=not is_outcome_imputed)
        for own in tested
    ]
    return pd.DataFrame(rows, pd.Index(list(blocks), name="term"), ["chi_square", "df", "p_value"])


def verdict(tests: pd.DataFrame) -> str:
    """The assumption fails if the test of all terms has p < 0.05, or one term's has after Bonferroni's."""
    terms = tests["p_value"].drop(ALL_TERMS, errors="ignore").dropna()
    if terms.empty:
        return "There are too few rows or clusters to test proportional odds."
    failing = list(terms.index[terms < _LEVEL / len(terms)])
    if not failing and not tests["p_value"].iloc[-1] < _LEVEL:
        return (
            "No odds ratio was found to drift over the steps of the scale, though a small study may miss it."
        )
    return (
        f"The odds are not proportional{f' for {listed(failing)}' * bool(failing)}: a common odds ratio is "
        f"then an average over the steps. For one step's, name the grades above it in {Setting('event')}."
    )


def drift_score(
    features: Matrix, response: Response, slopes: Vector, cuts: Vector, clusters: Clustering | None
) -> tuple[Vector, Matrix]:
    """The score for slopes that change in step with the share of rows below each cut, and its covariance.

    The information is the expected one, since that of the rows' own gradients rejects too often.
    """
    centre, scale = features.mean(axis=0), features.std(axis=0)
    model, width = likelihood_of((features - centre) / scale, response), len(slopes)
    odds = ProportionalOdds(slopes * scale, cuts + centre @ slopes)
    below = np.bincount(model.grades, model.weights).cumsum()[:-1] / model.weights.sum()

    def gradients(grades: Indices, weights: Vector) -> Matrix:
        """Each row's, in the drifts and then in the fitted terms."""
        fitted = replace(model, grades=grades, weights=weights).row_gradients(np.r_[odds.slopes, odds.cuts])
        return np.hstack([model.features * (fitted[:, width:] @ (below - below.mean()))[:, None], fitted])

    chances = enumerate(odds.predict(model.features).T.clip(0))
    roots = (
        np.nan_to_num(gradients(0 * model.grades + at, np.sqrt(own * model.weights))) for at, own in chances
    )
    information = np.sum([root.T @ root for root in roots], axis=0)
    explained = np.linalg.lstsq(information[width:, width:], information[width:, :width])[0]
    projection = np.vstack([np.eye(width), -explained])
    residuals = gradients(model.grades, model.weights) @ projection
    if clusters is None:
        return residuals.sum(axis=0), projection.T @ information @ projection
    return residuals.sum(axis=0), (totals := clusters.totals(residuals)).T @ totals

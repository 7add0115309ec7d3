"""An equation's unshrunk fit, for publication: its effects with intervals, and a test of its assumption."""

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.engines.whitening import Whitened
from suture.methods.contracts import Training
from suture.methods.default.effects import Effects, find_effects, find_steps
from suture.mice.families import COX, LINEAR, LOGISTIC, ORDINAL, Family, Response
from suture.mice.pooling.clusters import Clustering
from suture.mice.pooling.contrasts import pool_contrasts
from suture.mice.pooling.drift import hazards_drift, odds_drift, pool_drift
from suture.tables.formula.bases import Levels
from suture.tables.formula.design import Design, Term
from suture.tables.formula.expressions import cells_of, column_named
from suture.tables.matrix.schema import Schema

_FEW_REPEATS = 0.02  # So few rows may agree by chance, and would hardly widen an interval.
_DRIFTS = {COX: hazards_drift, ORDINAL: odds_drift}


def family_for(training: Training) -> Family:
    if training.follow_up is not None:
        return COX
    return LINEAR if training.numbers is not None else ORDINAL if training.is_ordered else LOGISTIC


def infer(design: Design, schema: Schema, values: Matrix, whitened: Whitened, training: Training) -> Effects:
    """The errors are robust where the rows are weighted, or repeat within groups."""
    family, follow_up, is_clustered = family_for(training), training.follow_up, often_repeat(training.groups)
    weights = training.weights if training.is_weighted else None
    units = training.groups if is_clustered else np.arange(len(training))
    clusters = Clustering(units) if is_clustered or training.is_weighted else None
    if follow_up is None:
        responses = [Response(training.target.astype(float), None, weights=weights)]
    else:
        events = (follow_up.events_to_model(own + 1) for own in range(follow_up.causes))
        responses = [Response(rows.astype(float), follow_up.time, weights=weights) for rows in events]

    sparse = _sparse_columns(design, schema, values, training.patient_shares)

    def estimate(contrasts: Matrix) -> np.ndarray:
        contrasts = np.where(contrasts[:, sparse].any(axis=1, keepdims=True), np.nan, contrasts)
        return np.array([pool_contrasts(whitened, contrasts, family, one, clusters) for one in responses])

    drift = _DRIFTS.get(family)
    tests = (
        tuple(pool_drift(whitened, design.blocks, drift, one, clusters) for one in responses) if drift else ()
    )
    found, steps = find_effects(design, schema, values, estimate), find_steps(design, schema, values)
    return Effects(*found, tests, is_clustered, training.is_weighted, steps)


def _sparse_columns(design: Design, schema: Schema, values: Matrix, patient_shares: Vector) -> Mask:
    """The design's columns whose slope rests on too few patients to be published."""
    found = []
    for term in design.terms:
        known = ~np.isnan(values[:, [schema.names.index(name) for name in term.columns]]).any(axis=1)
        is_set, shares = term.expand(cells_of(values[known], schema), schema) != 0, patient_shares[known]
        patients = shares @ is_set
        if len(term.bases) == 1 and (isinstance(term.bases[0], Levels) or _is_yes_no(term, schema)):
            patients = np.minimum(patients, shares @ ~is_set.any(axis=1))  # Those at the reference.
        found.append(patients < FEWEST_PATIENTS - 1e-9)
    return np.concatenate(found)


def _is_yes_no(term: Term, schema: Schema) -> bool:
    return term.is_plain and {*column_named(schema, *term.columns).levels} == {0, 1}


def often_repeat(groups: Indices) -> bool:
    return 1 < len(np.unique(groups)) < (1 - _FEW_REPEATS) * len(groups)

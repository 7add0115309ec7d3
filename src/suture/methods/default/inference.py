"""An equation's unshrunk fit, for publication: its effects with intervals, and a test of its assumption."""

import numpy as np

from suture.base.arrays import Indices, Matrix
from suture.engines.whitening import Whitened
from suture.methods.contracts import Training
from suture.methods.default.effects import Effects, find_effects
from suture.mice.families import COX, LINEAR, LOGISTIC, ORDINAL, Family, Response
from suture.mice.pooling.clusters import Clustering
from suture.mice.pooling.contrasts import pool_contrasts
from suture.mice.pooling.drift import hazards_drift, odds_drift, pool_drift
from suture.tables.formula.design import Design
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

    def estimate(contrasts: Matrix) -> np.ndarray:
        return np.array([pool_contrasts(whitened, contrasts, family, one, clusters) for one in responses])

    drift = _DRIFTS.get(family)
    tests = (
        tuple(pool_drift(whitened, design.blocks, drift, one, clusters) for one in responses) if drift else ()
    )
    return Effects(*find_effects(design, schema, values, estimate), tests, is_clustered, training.is_weighted)


def often_repeat(groups: Indices) -> bool:
    return 1 < len(np.unique(groups)) < (1 - _FEW_REPEATS) * len(groups)

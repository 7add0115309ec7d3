"""What a patient's other visits say about a row, as further columns for the default imputer."""

from dataclasses import dataclass, replace

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.parallel import in_chunks, parallel_map
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.states import require, require_array, state
from suture.engines.kriging import fit_variograms, krige
from suture.engines.normal import NormalModel, fit_normal_model
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.default.blend import BlendModel, SharedData
from suture.methods.default.related_fills import RelatedFills
from suture.relations.search import find_relations
from suture.tables.matrix.schema import Column, Schema
from suture.tables.patients.timeline import Timeline

_ROWS = 6_000
_LEAST_EXPLAINED, _MOST_SERIES = 0.01, 400
_LEAST_SHRINKAGE = 0.002  # A column is close to its own history, and a firmer ridge would blur the two.


@state("history")
class History:
    """Predicts series at each row from the patient's other rows, never from the row itself.

    Each feature of the ``columns`` gives two series: its value, and its residual from what the rest of its
    row suggests by the ``normal`` model. Those that other visits do predict are ``kept``. Each has a
    ``trend`` in time, linear between the ``knots``, and is kriged about that.
    """

    columns: Indices
    normal: NormalModel
    kept: Indices
    knots: Vector
    trend: Matrix
    variograms: Matrix
    later: bool

    def __post_init__(self) -> None:
        require_array(self.trend, np.float64, len(self.knots), len(self.kept))
        require_array(self.variograms, np.float64, len(self.kept), 3)
        require((self.variograms > 0).all(), "a variogram is not positive")

    @classmethod
    def fit(cls, training: Training, timeline: Timeline, columns: Indices, later: bool) -> "History | None":
        """None if the other visits tell nothing."""
        timeline = timeline.sample(_ROWS, training.rng())
        values, shares = training.values[timeline.rows][:, columns], training.patient_shares[timeline.rows]
        normal = fit_normal_model(values, training.schema.take(columns), training.rng(), shares)
        series, knots = _series(normal, values), _knots(timeline.study)
        basis = _basis(timeline.study, knots)
        trend = np.column_stack([_fit_trend(basis, one, shares) for one in series.T])
        variograms, explained = fit_variograms(series - basis @ trend, timeline.steps, later)
        kept = np.sort(np.argsort(-explained)[: min((explained > _LEAST_EXPLAINED).sum(), _MOST_SERIES)])
        return (
            cls(columns, normal, kept, knots, trend[:, kept], variograms[kept], later) if len(kept) else None
        )

    def predict(self, values: Matrix, steps: Vector, study: Vector) -> Matrix:
        """For rows that stand as in a `Timeline`. A last column has 1 at each patient's first row."""
        series = in_chunks(lambda some: _series(self.normal, some)[:, self.kept], values[:, self.columns])
        trend = _basis(study, self.knots) @ self.trend
        return np.c_[trend + krige(series - trend, steps, self.variograms, self.later), np.isnan(steps)]

    def widened(self, values: Matrix, timeline: Timeline) -> Matrix:
        """A table's rows, followed by the predictions."""
        predicted = np.empty((len(values), len(self.kept) + 1))
        predicted[timeline.rows] = self.predict(values[timeline.rows], timeline.steps, timeline.study)
        return np.hstack([values, predicted])

    def widened_training(self, training: Training, timeline: Timeline) -> Training:
        """After dropout a gap has no later value, so as many of the rows are shown only their past."""
        values = self.widened(training.values, timeline)
        if self.later and (share := _dropout(~np.isnan(training.values[:, self.columns]), timeline)) > 0:
            blinded = training.rng(len(values)).random(len(values)) < share
            values[blinded] = replace(self, later=False).widened(training.values, timeline)[blinded]
        added = Schema.of_numbers(map(str, (*self.kept, "start")), values[:, len(training.schema) :])
        # The bounds are rounded inwards, since an extreme is one patient's.
        columns = (Column(f"history {one.name}", "number", *_rounded(one.low, one.high)) for one in added)
        return replace(training, values=values, schema=Schema((*training.schema, *columns)))


@dataclass(frozen=True)
class BlendOverVisits(ImputerMethod):
    """The default imputer, for the first ``width`` columns of rows that a `History` has widened.

    Its trees correct the linear guess, which carries the patient's level more finely than leaves could. A
    ``constant`` column is learnt where it is filled, at a patient's first row. With the others, the trees
    would be judged on patients whom they know.
    """

    width: int
    constant: tuple[int, ...]

    def fit(self, training: Training) -> BlendModel | RelatedFills:
        values, schema, shares = training.values, training.schema, training.patient_shares
        shared = SharedData.of(
            training, fit_normal_model(values, schema, training.rng(), shares, _LEAST_SHRINKAGE)
        )
        firsts = shared.values[:, -1] == 1
        columns = parallel_map(
            lambda at: shared.fit_column(at, corrects=True, firsts=firsts if at in self.constant else None),
            range(self.width),
            "Learning each column",
        )
        model = BlendModel(shared.normal, (*columns, *[None] * (len(schema) - self.width)))
        relations = find_relations(values[:, : self.width], schema.take(range(self.width)), training.patients)
        return RelatedFills(relations, model) if relations else model


def _series(normal: NormalModel, values: Matrix) -> Matrix:
    """Each feature, and its residual. A feature that the rest of its row predicts well is taken from that."""
    features, precision = normal.coding.expand(values), normal.distribution.precision
    filled, gaps = normal.distribution.fill(features), np.isnan(features)
    residuals = (filled - normal.distribution.mean) @ precision / np.sqrt(np.diag(precision))
    is_implied = (np.diag(precision) > 2) & (gaps.mean(axis=1, keepdims=True) < 0.5)
    return np.hstack([np.where(is_implied, filled, features), np.where(gaps, np.nan, residuals)])


def _dropout(known: Mask, timeline: Timeline) -> float:
    """Of the known cells that have a later one, the share that must lose it to be like the gaps."""
    known = known[timeline.rows]
    counts = known.cumsum(axis=0)
    ends = np.r_[np.flatnonzero(timeline.starts)[1:], len(known)] - 1
    is_followed = counts[ends[timeline.patients]] > counts
    if known.all() or not is_followed[known].any():
        return 0.0
    return float(1 - is_followed[~known].mean() / is_followed[known].mean())


def _knots(study: Vector) -> Vector:
    timed = study[np.isfinite(study)]
    quantiles = np.quantile(timed, [0.05, 0.25, 0.5, 0.75, 0.95], method="nearest") if len(timed) else [0.0]
    return np.unique([float(f"{knot:.3g}") for knot in quantiles])


def _basis(study: Vector, knots: Vector) -> Matrix:
    """Linear B-splines. A row without a time takes their mean."""
    basis = np.column_stack([np.interp(study, knots, one) for one in np.eye(len(knots))])
    return np.where(np.isnan(study)[:, None], 1 / len(knots), basis)


def _fit_trend(basis: Matrix, series: Vector, shares: Vector) -> Vector:
    """Ridge regression. A knot near which under five patients have a value stays at the mean, 0."""
    known = ~np.isnan(series)
    basis = basis[known] * (shares[known] @ basis[known] >= FEWEST_PATIENTS)
    ridged = basis.T @ basis + 3 * np.eye(basis.shape[1])
    return np.asarray(np.linalg.solve(ridged, basis.T @ series[known]), dtype=float)


def _rounded(low: float, high: float) -> tuple[float, float]:
    return float(np.ceil(4 * low) / 4), float(max(np.floor(4 * high), np.ceil(4 * low)) / 4)

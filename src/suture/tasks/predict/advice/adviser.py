"""Advice for a matrix of rows: prediction, range, assumed values, next test and reasons."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.errors import SutureError, unknown_name
from suture.base.parallel import in_chunks, parallel_map
from suture.estimators.chain import Filling
from suture.estimators.model import PredictionModel
from suture.methods.default.points.model import PointsScore
from suture.outcomes.rule import Rule
from suture.tasks.predict.advice.aims import Aim, aim_of
from suture.tasks.predict.advice.conditional_quantiles import QUANTILES
from suture.tasks.predict.advice.gap_distribution import DRAWS, GapDistribution
from suture.tasks.predict.advice.reasons import REASONS, Reasons, find_reasons
from suture.tasks.predict.advice.value_of_information import NO_TEST, ValueOfInformation

TOLERANCE = 0.05

_LEAST_COST = 1e-9
_CELLS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Advice:
    """Arrays with a row for each patient. ``risks`` are the model's outputs, and a number has no use for
    ``decisions``. ``low`` and ``high`` are the ranges of what the `Aim` gives one.

    ``gain`` is what measuring every gap would achieve for that aim, and ``test_gain`` what measuring the
    column ``test`` alone would. ``assumed`` is NaN except at gaps that could be measured.
    """

    risks: Matrix
    decisions: Indices
    low: Matrix
    high: Matrix
    gain: Vector
    test: Indices
    test_gain: Vector
    assumed: Matrix
    reasons: Reasons | None

    @property
    def narrowing(self) -> Vector:
        """A number's ``gain``. It rests on fewer draws than one test's, which it cannot truly be below."""
        return np.fmax(self.gain, self.test_gain)


@dataclass(frozen=True)
class Adviser:
    """A model, its decision rule, each column's cost, and the gain up to which no test is advised."""

    model: PredictionModel
    rule: Rule
    costs: Vector
    tolerance: float

    @classmethod
    def of(
        cls,
        model: PredictionModel,
        threshold: float | None = None,
        costs: Mapping[str, float] | None = None,
        tolerance: float = TOLERANCE,
    ) -> "Adviser":
        if not 0 <= tolerance < 1:
            raise SutureError(
                f"The tolerance is a share or a chance below 1, such as 0.05, not {tolerance:g}."
            )
        return cls(model, model.rule(threshold), _costs(model, costs or {}), tolerance)

    @property
    def aim(self) -> Aim:
        return aim_of(self.model.kind, self.rule)

    def risks(self, values: Matrix) -> Matrix:
        """Each row's outputs, and no more."""
        return in_chunks(self.model.predict, values)

    def advise(
        self,
        values: Matrix,
        exempt: Mask | None = None,
        *,
        unseen: Mask | None = None,
        earlier: Matrix | None = None,
        explain: bool = False,
    ) -> Advice:
        """``exempt`` gaps are not applicable: they stay gaps in the range, and are never advised as tests.

        An ``unseen`` cell was measured but cannot be used. It only widens the range. A gap that is estimated
        from an ``earlier`` value stays open to measurement, with the doubt that this value leaves.
        """
        exempt = np.zeros(values.shape, dtype=bool) if exempt is None else exempt
        unseen = np.zeros(values.shape, dtype=bool) if unseen is None else unseen
        measurable, count, carrying = np.isnan(values) & ~exempt, len(values), self.model.carrying
        joint, is_estimated = values, np.zeros(count, dtype=bool)
        if carrying and earlier is not None:
            joint = carrying.joint(values, earlier)
            is_estimated |= carrying.estimated(values, earlier).any(axis=1)
            values = carrying.fill(values, earlier)
        risks = self.risks(values)
        decisions = self.rule.decide(risks)
        advice = Advice(
            risks=risks,
            decisions=decisions,
            low=self.aim.ranged(risks).copy(),
            high=self.aim.ranged(risks).copy(),
            gain=np.zeros(count),
            test=np.full(count, NO_TEST),
            test_gain=np.full(count, np.nan),
            assumed=np.full(values.shape, np.nan),
            reasons=self._reasons(values, exempt | unseen, decisions) if explain else None,
        )
        gap_counts, width = measurable.sum(axis=1), self.model.normal.coding.width
        chunks = [
            chunk
            for gaps in np.unique(gap_counts[gap_counts > 0]).tolist()
            for alike in (is_estimated, ~is_estimated)
            for chunk in _chunks(
                np.flatnonzero((gap_counts == gaps) & alike), (DRAWS + 2 * gaps) * width + QUANTILES * gaps
            )
        ]

        def advise_on(rows: Indices) -> None:
            columns = np.nonzero(measurable[rows])[1].reshape(len(rows), -1)
            if carrying and carrying.normal and is_estimated[rows[0]]:
                gaps = GapDistribution.of(joint[rows], columns, carrying.normal, carrying.joint_schema)
            else:
                gaps = GapDistribution.of(values[rows], columns, self.model.normal, self.model.inputs.schema)
            self._advise_on_gaps(values[rows], gaps, measurable[rows], unseen[rows], rows, advice)

        parallel_map(advise_on, chunks, "Advising")
        if isinstance(self.model.chain.predictor, PointsScore):  # "Not measured" is one more band.
            np.minimum(advice.low, self.aim.ranged(risks), out=advice.low)
            np.maximum(advice.high, self.aim.ranged(risks), out=advice.high)
        return advice

    def _advise_on_gaps(
        self,
        values: Matrix,
        gaps: GapDistribution,
        measurable: Mask,
        unseen: Mask,
        rows: Indices,
        advice: Advice,
    ) -> None:
        """Complete the advice for ``rows``, which have equally many measurable gaps."""
        columns, model = gaps.columns, self.model
        information = ValueOfInformation(values, advice.decisions[rows], gaps, model.predict, self.aim)
        slopes, reach = information.probe()
        advice.low[rows], advice.high[rows], advice.gain[rows] = information.all_measured(slopes)
        advice.assumed[rows] = np.where(measurable & ~unseen, self._filled(values), np.nan)
        costs = np.where(np.take_along_axis(unseen, columns, axis=1), np.inf, self.costs[columns])
        if (unsettled := (advice.gain[rows] > self.tolerance) & (costs < np.inf).any(axis=1)).any():
            tested = rows[unsettled]
            advice.test[tested], advice.test_gain[tested] = information.best_tests(
                unsettled, reach, costs, self.tolerance
            )

    def _filled(self, values: Matrix) -> Matrix:
        """The fills of the model's own imputer, if it has one, and the normal model's in other columns."""
        schema, kept = self.model.inputs.schema, values
        filled = Filling(schema, self.model.normal).transform(values)
        for step in self.model.chain.steps:
            kept = step.transform(kept)
            if isinstance(step, Filling):
                filled[:, np.isin(schema.names, step.schema.names)] = kept
                break
        return filled

    def _reasons(self, values: Matrix, exempt: Mask, decisions: Indices) -> Reasons:
        reasons = Reasons(np.full((len(values), REASONS), -1), np.full((len(values), REASONS), np.nan))

        def explain(rows: Indices) -> None:
            found = find_reasons(self.model, self.aim, values[rows], exempt[rows], decisions[rows])
            reasons.columns[rows], reasons.effects[rows] = found.columns, found.effects

        parallel_map(explain, _chunks(np.arange(len(values)), values.shape[1] ** 2), "Explaining")
        return reasons


def _chunks(rows: Indices, cells_a_row: int) -> list[Indices]:
    size = max(1, _CELLS_AT_ONCE // cells_a_row)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _costs(model: PredictionModel, given: Mapping[str, float]) -> Vector:
    names = model.inputs.schema.names
    for name, cost in given.items():
        if name not in names:
            raise unknown_name("predictor", name, names)
        if not 0 <= cost < np.inf:
            raise SutureError(f"The cost of '{name}' must be a number from 0 up, not {cost:g}.")
    # No test today can give a trend over past visits.
    costs = dict.fromkeys(model.landmark.trends.values() if model.landmark else (), np.inf) | dict(given)
    return np.array([max(costs.get(name, 1.0), _LEAST_COST) for name in names])

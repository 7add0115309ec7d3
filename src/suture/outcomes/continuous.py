"""A number. A model gives its expected value, and an interval in which it should fall."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.errors import SutureError, counted
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.settings import Setting
from suture.base.states import state
from suture.base.words import percent, quantity
from suture.engines.losses import Loss, SquaredLoss
from suture.metrics import numbers
from suture.metrics.estimates import Estimate
from suture.outcomes import margins
from suture.outcomes.kind import Comparison, Metric, Observed, OutcomeKind, Predictions, Renaming
from suture.outcomes.levels import BLANK
from suture.outcomes.rule import Rule

if TYPE_CHECKING:
    from suture.outcomes.outcome import Outcome

LEVEL = 0.9
"""The share of outcomes that a model's interval should hold, unless another is asked for."""
EXPECTED, LOW, HIGH = range(3)
"""The columns that a model predicts."""

_STRATA = 5
_LARGEST = 1e100
_TOO_SURE = "too often outside their intervals"


@state("continuous")
class Continuous(OutcomeKind):
    """It has no levels, and one class: that of the rows in which it was measured."""

    name = "continuous"
    has_classes = False
    output_word = "prediction"
    leading = ("r_squared", "rmse")
    baseline = Comparison("ridge", "ridge regression", "Ridge")

    @classmethod
    def of(cls, target: str) -> Continuous:
        return cls(target, (), ("measured",))

    def encode(self, frame: pd.DataFrame, renaming: Renaming) -> Observed:
        if renaming:
            raise SutureError("The model predicts a number, so it has no event, and none can be named.")
        return read_numbers(frame[self.target])

    def witness(self, outcome: Outcome) -> pd.Series:
        return pd.Series(outcome.numbers)

    def loss(self) -> Loss:
        return SquaredLoss()

    @property
    def outputs(self) -> int:
        return HIGH + 1

    def check_learnable(self, outcome: Outcome) -> None:
        known = outcome.target[outcome.known]
        if len(known) < 2:
            raise SutureError(
                f"The outcome is known in {counted(len(known), 'sample')}, and more are needed."
            )
        if not np.ptp(known):
            raise SutureError("The outcome is the same in every row, so there is nothing to predict.")

    def strata(self, outcome: Outcome) -> Indices:
        return _bands(outcome, _STRATA)

    def metrics(self, output: int | None = None) -> Mapping[str, Metric]:
        interval = f"{LEVEL:.0%} interval"
        return {
            "r_squared": Metric(
                "R²", _of(numbers.r_squared), is_compared=True, hint="0 is the mean, 1 perfect"
            ),
            "rmse": Metric(
                "RMSE", _of(numbers.rmse), -1, is_compared=True, hint="0 is perfect", has_unit=True
            ),
            "mae": Metric("MAE", _of(numbers.mae), -1, is_compared=True, hint="0 is perfect", has_unit=True),
            "calibration_slope": Metric(
                "Calibration slope", _of(numbers.calibration_slope), 0, hint="1 is ideal"
            ),
            "calibration_intercept": Metric(
                "Observed less predicted", _of(numbers.mean_error), 0, hint="0 is ideal", has_unit=True
            ),
            "coverage": Metric(f"Within the {interval}", _coverage, 0, hint=f"{LEVEL:g} is ideal"),
            "interval_width": Metric(f"Width of the {interval}", _width, 0, hint="the mean", has_unit=True),
        }

    def rule(self, threshold: float | None = None) -> Rule:
        if threshold is not None:
            raise SutureError(f"This model predicts a number, not a risk. Leave out {Setting('threshold')}.")
        return Rule(None, None)

    @property
    def headline(self) -> Sequence[int]:
        return (EXPECTED,)

    def describe(self) -> str:
        return f"the value of {self._subject}"

    def describe_rows(self, outcome: Outcome) -> str:
        known = outcome.take(outcome.known)
        if len(known) < FEWEST_PATIENTS:
            return f"It is known in {counted(len(known), 'row')}."
        mean, deviation = numbers.mean_and_deviation(known.target, known.weights())
        deviation *= (len(known) / (len(known) - 1)) ** 0.5
        weighted = "weighted " * (outcome.case_weights is not None)
        return f"In {len(known):,} rows its {weighted}mean is {quantity(mean)} (SD {quantity(deviation)})."

    def describe_rule(self, rule: Rule) -> str:
        return f"The model predicts {self.describe()}. Its intervals should hold {LEVEL:.0%} of outcomes."

    def describe_output(self, rule: Rule) -> str:
        return (
            f"The output is the expected value of {self._subject}, with a {LEVEL:.0%} prediction interval "
            "from the quantiles of held-out residuals, scaled by the prediction and the missing values."
        )

    def describe_calls(self, rule: Rule) -> str:
        return (
            f"The root mean squared (RMSE) and mean absolute errors (MAE) are in the unit of {self._subject}."
        )

    def describe_metrics(self, within_folds: bool) -> str:
        return (
            "We report R², the root mean squared and mean absolute errors, the calibration slope, the mean "
            "error, and the coverage and width of the prediction intervals."
        )

    def judge(self, metrics: pd.DataFrame) -> list[str]:
        explained, verdict = metrics.loc["r_squared"], ["The model is not shown to do better than the mean."]
        if self.beats_chance(metrics):
            value, low, high = (percent(share, 1 if explained["high"] > 0.99 else 0) for share in explained)
            verdict = [
                f"The model explains {value} of the variance (plausibly {low} to {high}), and is out by "
                f"{quantity(metrics.loc['mae', 'value'])} on average."
            ]
        elif margins.side(explained, margins.RANKING) < 0:
            verdict = ["The model does clearly worse than the mean of these rows would."]
        if faults := [fault for fault in self.calibration_faults(metrics) if fault != _TOO_SURE]:
            verdict.append(f"Its predictions are {' and '.join(faults)}.")
        if _TOO_SURE in self.calibration_faults(metrics):
            covered = percent(metrics.loc["coverage", "value"])
            verdict.append(f"Its {LEVEL:.0%} intervals hold only {covered} of outcomes.")
        return verdict

    def beats_chance(self, metrics: pd.DataFrame) -> bool:
        return margins.side(metrics.loc["r_squared"], margins.RANKING) > 0

    def signal(self, metrics: pd.DataFrame) -> int:
        """A shift can take R² below 0, though the predictions follow the outcome."""
        return self.beats_chance(metrics) or margins.side(metrics.loc["calibration_slope"], 0)

    def calibration_faults(self, metrics: pd.DataFrame) -> list[str]:
        slope = margins.off_ideal(metrics, "calibration_slope") * (self.signal(metrics) > 0)
        shift = margins.off_ideal(metrics, "calibration_intercept")
        is_too_sure = margins.side(metrics.loc["coverage"], margins.COVERAGE, LEVEL) < 0
        return [
            *filter(None, [margins.SLOPES.get(slope), margins.SHIFTS.get(shift), _TOO_SURE * is_too_sure])
        ]

    @property
    def remedy_for_reversal(self) -> str:
        return f"If the sign or the scale of {self._subject} is reversed here, turn it round in the table."

    @property
    def class_names(self) -> Sequence[str]:
        return ("with an outcome",)

    def row_counts(self, outcome: Outcome) -> dict[str, int]:
        return {}

    def output_label(self, output: int) -> str:
        return "The prediction"

    def columns(self, predicted: Matrix, prefix: str = "prediction") -> dict[str, Vector]:
        return dict(zip((prefix, f"{prefix}_low", f"{prefix}_high"), predicted.T, strict=True))

    def observed_columns(self, outcome: Outcome) -> dict[str, Any]:
        return {"outcome": outcome.numbers}

    def cohort_parts(self, outcome: Outcome, patients: Indices) -> tuple[Indices, list[str]]:
        """The lower and the upper half, if each has enough patients."""
        halves = _bands(outcome, 2)
        if min(len(np.unique(patients[halves == half])) for half in (0, 1)) < FEWEST_PATIENTS:
            return outcome.labels, ["Measured"]
        return halves, [f"Lower {self.target}".strip(), f"Higher {self.target}".strip()]


def read_numbers(cells: pd.Series) -> Observed:
    if cells.dtype.kind in "mM":
        raise SutureError("The outcome holds dates or durations. Give a number, such as the days.")
    found = pd.to_numeric(cells.astype(object) if cells.dtype == "category" else cells, "coerce")
    if found.dtype.kind == "c":
        raise SutureError("Complex data not supported.")
    values = found.to_numpy(dtype=float, na_value=np.nan)
    if (text := np.isnan(values) & cells.notna().to_numpy()).any():
        raise SutureError(
            f"The outcome must be a number, but is text in {counted(int(text.sum()), 'row')} (first at "
            f"position {text.argmax()}). Correct those, or leave them blank."
        )
    if (wild := np.abs(values) > _LARGEST).any():
        raise SutureError(
            f"The outcome is infinity, or too large, in {counted(int(wild.sum()), 'row')} (first at "
            f"position {wild.argmax()}). Correct those, or leave them blank."
        )
    return Observed(np.where(np.isnan(values), BLANK, 0), numbers=values)


def _bands(outcome: Outcome, count: int) -> Indices:
    """Each known row's band among ``count`` of about equal size. Equal numbers share one."""
    ranks = pd.Series(outcome.numbers).rank().to_numpy()
    return np.nan_to_num(count * (ranks - 0.5) // max(outcome.known.sum(), 1), nan=BLANK).astype(np.int64)


def _of(formula: Callable[[Vector, Vector, Vector], Estimate]) -> Callable[[Predictions], Estimate]:
    return lambda rows: formula(rows.outcome.target, rows.predicted[:, EXPECTED], rows.weights)


def _coverage(rows: Predictions) -> Estimate:
    return numbers.coverage(
        rows.outcome.target, rows.predicted[:, LOW], rows.predicted[:, HIGH], rows.weights
    )


def _width(rows: Predictions) -> Estimate:
    widths = rows.predicted[:, HIGH] - rows.predicted[:, LOW]
    return Estimate.skewed_mean(widths, rows.weights)

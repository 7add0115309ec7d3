"""A whole fitted model in its additive form, with all that its chain does after the predictor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.engines.spread import Spread
from suture.engines.stacking import Stacker
from suture.estimators.chain import SCORE_FLOOR, Filling, final_risks, two_classes
from suture.estimators.model import PredictionModel
from suture.estimators.regrading import Regraded
from suture.methods.default.additive import Additive, HasAdditiveForm, sum_text
from suture.methods.default.cox import CoxModel
from suture.methods.default.fitted_equation import FittedEquation
from suture.methods.default.links import Cumulative, Hazards, Identity, Link, Logit, Softmax
from suture.methods.default.logistic import LogisticModel, OrdinalLogisticModel
from suture.methods.default.ridge import RidgeModel
from suture.methods.literature.selectors.kept import KeptColumns
from suture.outcomes.continuous import LEVEL
from suture.tables.matrix.schema import Schema

_RECALIBRATED = "The model was recalibrated, and gives this in place of that risk:"


def additive_form(model: PredictionModel, shown: Schema | None = None) -> Additive | None:
    """What gives the model's predictions for rows without gaps, or None if it is not additive.

    ``shown`` is its inputs with other names for their levels, for a model that has no formula to name them.
    """
    chain = model.chain
    if isinstance(chain.predictor, Regraded):
        return _regraded(model, chain.predictor)
    if not all(isinstance(step, Filling | KeptColumns) for step in chain.steps):
        return None
    if (form := _of_predictor(model, shown or model.inputs.schema)) is None:
        return None
    if chain.spread is None:
        return replace(form, link=_Calibrated(form.link, chain.calibration))
    if chain.calibration is not None:
        form = form.scaled(chain.calibration.weights, chain.calibration.intercepts)
    return replace(form, link=_WithInterval(form.link, chain.spread, len(model.inputs.schema)))


def full_text(model: PredictionModel) -> str | None:
    """An additive model's equation and, for a formula that was not recalibrated, its ratios."""
    if (form := additive_form(model)) is None:
        return None
    parts, predictor = [form.text()], model.chain.predictor
    if isinstance(predictor, FittedEquation) and model.chain.calibration is None:
        parts += predictor.ratios_text(model.event or 0)
    return "\n\n".join(parts)


def _regraded(model: PredictionModel, update: Regraded) -> Additive | None:
    """Odds that were proportional stay so. This is exact unless an earlier risk lay on its floor."""
    form = additive_form(replace(model, chain=update.earlier))
    if form is None or not isinstance(form.link, _Calibrated) or form.link.calibration is not None:
        return None
    if not isinstance(link := form.link.own, Cumulative):
        return None
    offsets = np.append(
        0, (-np.diff(link.cuts) / update.usual_distances * np.diff(update.odds.cuts)).cumsum()
    )
    cuts = offsets - offsets.mean() + update.odds.cuts.mean() + update.odds.slopes[0] * link.cuts.mean()
    return replace(
        form.scaled(update.odds.slopes), link=_Calibrated(replace(link, cuts=cuts), model.chain.calibration)
    )


def _of_predictor(model: PredictionModel, inputs: Schema) -> Additive | None:
    kind, steps, event = model.kind, model.chain.steps, model.event
    items = inputs.take(map(inputs.names.index, steps[-1].schema.names)) if steps else inputs
    match predictor := model.chain.predictor:
        case HasAdditiveForm() if callable(predictor.additive):  # The ensemble has a field of that name.
            return predictor.additive(1 if event is None else event, kind.horizons)
        case CoxModel(baseline, horizon, coding, slopes):
            slopes, link = (
                slopes * predictor.calibration_slopes,
                Hazards(baseline, kind.horizons or (horizon,)),
            )
            return Additive.of_coding(items, coding, slopes, np.zeros(baseline.causes), link)
        case RidgeModel(coding, line):
            return Additive.of_coding(
                items, coding, line.slopes, line.intercepts, Identity(kind.target or "y")
            )
        case OrdinalLogisticModel(coding, odds):
            scale = Cumulative(kind.classes, odds.cuts)
            form = Additive.of_coding(items, coding, odds.slopes[:, None], np.zeros(1), scale)
            return replace(form, constants=np.zeros(1), link=replace(scale, cuts=odds.cuts + form.constants))
        case LogisticModel(coding, line) if len(line.intercepts) > 1:
            return Additive.of_coding(items, coding, line.slopes, line.intercepts, Softmax(kind.classes))
        case LogisticModel(coding, line):
            sign = -1 if event == 0 else 1
            return Additive.of_coding(
                items, coding, sign * line.slopes, sign * line.intercepts, Logit(int(sign > 0))
            )
    return None


@dataclass(frozen=True)
class FinishedLink(Link):
    """The predictor's ``own`` link, and then the rest of the chain."""

    own: Link

    @property
    def scores(self) -> dict[str, str]:
        return self.own.scores

    def intercepts(self, constants: Vector) -> dict[str, Vector]:
        return self.own.intercepts(constants)

    def readings(self, outputs: Matrix) -> dict[str, Vector]:
        return self.own.readings(outputs)

    def text(self, sums: Sequence[str], *, brief: bool) -> str:
        return self.own.text(sums, brief=brief)


@dataclass(frozen=True)
class _Calibrated(FinishedLink):
    calibration: Stacker | None

    def outputs(self, totals: Matrix) -> Matrix:
        risks = self.own.outputs(totals)
        return (
            two_classes(risks)[..., 1]
            if isinstance(self.own, Hazards)
            else final_risks(risks, self.calibration)
        )

    def text(self, sums: Sequence[str], *, brief: bool) -> str:
        text = super().text(sums, brief=brief)
        if self.calibration is None:
            return text
        slope, shifts = self.calibration.weights[0], self.calibration.intercepts
        if isinstance(self.own, Logit):
            odds = f"log((risk + {SCORE_FLOOR:g}) / (1 - risk + {SCORE_FLOOR:g}))"
            lines = [
                "recalibrated risk = 1 / (1 + exp(-recalibrated score))",
                sum_text("recalibrated score", shifts[0] * (1 if self.own.event else -1), [(odds, slope)]),
            ]
        else:
            lines = [
                "recalibrated risk = share / sum over the classes of share",
                f"share = exp(shift) * (risk + {SCORE_FLOOR:g})^{slope:.10g}",
                f"shift of each class, in order = {', '.join(f'{shift:.10g}' for shift in shifts)}",
            ]
        return "\n".join([text, _RECALIBRATED, *lines])

    def plain(self) -> dict[str, Any]:
        floor = two_classes(np.zeros(1))[0]
        found = self.own.plain() | {"least_risk": float(floor[1] / floor[0]), "recalibration": None}
        if self.calibration is not None:
            slope, shifts = float(self.calibration.weights[0]), self.calibration.intercepts.tolist()
            found["recalibration"] = {
                "slope": slope,
                "shifts": [0.0] * (len(shifts) == 1) + shifts,
                "floor": SCORE_FLOOR,
            }
        return found


@dataclass(frozen=True)
class _WithInterval(FinishedLink):
    """The outputs are the expected number and the ends of its interval, for a row with all ``columns``."""

    spread: Spread
    columns: int

    def outputs(self, totals: Matrix) -> Matrix:
        return np.hstack([totals, self._ends(self.spread, totals[:, 0])])

    def plain(self) -> dict[str, Any]:
        knots = self.spread.knots  # Where two are equal, the scale jumps.
        knots = np.union1d(knots, np.nextafter(knots[1:][np.diff(knots) == 0], -np.inf))
        reaches = (self._ends(replace(self.spread, bounds=(-np.inf, np.inf)), knots) - knots[:, None]).T
        interval = {
            "level": LEVEL,
            "knots": knots.tolist(),
            "signs": np.sign(reaches[:, 0]).tolist(),
            "log_reaches": np.log(np.abs(reaches) + 1e-300).tolist(),
            "bounds": [end if np.isfinite(end) else None for end in self.spread.bounds],
        }
        return self.own.plain() | {"interval": interval}

    def _ends(self, spread: Spread, expected: Vector) -> Matrix:
        complete = np.zeros((len(expected), self.columns))
        return spread.quantiles(expected, complete, np.array([1 - LEVEL, 1 + LEVEL]) / 2)

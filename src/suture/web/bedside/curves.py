"""What a model of curves adds to an answer, and the time that a request asks for."""

from dataclasses import dataclass, replace

import numpy as np

from suture.base.arrays import Matrix
from suture.base.errors import SutureError
from suture.estimators.model import PredictionModel
from suture.outcomes.horizons import read_horizons
from suture.tasks.predict.advice.adviser import Adviser
from suture.web.bedside.form import FieldError

HORIZON = "horizon"
_STEPS = 50


@dataclass(frozen=True)
class HorizonRisk:
    """The chance that the event has come by `time`, and that a competing one has, if the model has any.

    `auc` is the validated AUC with its 95% interval, and null at a time for which none was measured.
    """

    time: float
    risk: float
    competing: float | None
    auc: tuple[float, float, float] | None


@dataclass(frozen=True)
class Curve:
    """The cumulative incidence of the event, and of any competing events, at each of `times`."""

    times: list[float]
    risk: list[float]
    competing: list[float] | None


@dataclass(frozen=True)
class OverTime:
    """The other fields speak of the time `horizon`. `horizons` has that time and the server's own."""

    horizon: float
    horizons: list[HorizonRisk]
    curve: Curve


def asked_for(adviser: Adviser, given: list[str]) -> Adviser:
    """The adviser at the time that a request gives, if it gives one."""
    model = adviser.model
    if not given:
        return adviser
    try:
        times = read_horizons(given)
    except SutureError:
        times = ()
    if model.chain.curves is None:
        if not times or times != model.kind.horizons:
            raise FieldError(
                HORIZON, f"This model knows only {model.kind.describe()}. Leave out the horizon."
            )
        return adviser
    longest, unit = model.chain.curves.baseline.longest, model.kind.time_column
    if len(times) != 1 or not 0 < times[0] <= longest:
        wanted = f"one number above 0 and up to {longest:g}" + f" ({unit})" * bool(unit)
        raise FieldError(HORIZON, f"The time must be within the model's follow-up: {wanted}.")
    return replace(adviser, model=model.at(times))


def over_time(served: PredictionModel, horizon: float, values: Matrix) -> OverTime:
    """One patient's curve, up to the later of ``horizon`` and the last that is ``served``."""
    horizons = sorted({*served.kind.horizons, horizon})
    times = np.union1d(np.linspace(0, horizons[-1], _STEPS + 1), horizons)
    risk, *others = served.chain.incidences(values, times)[0].tolist()
    competing = others[0] if others else None
    aucs = {time: served.card.figures_at(time).get("auc") for time in horizons} if served.card else {}
    each = [
        HorizonRisk(time, risk[at], competing and competing[at], aucs.get(time))
        for time, at in zip(horizons, np.searchsorted(times, horizons).tolist(), strict=True)
    ]
    return OverTime(horizon, each, Curve(times.tolist(), risk, competing))

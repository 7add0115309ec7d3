"""The model that a command is given, and the adviser that its settings make of it."""

from collections.abc import Mapping

from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.estimators.learner import Learner
from suture.estimators.model import PredictionModel
from suture.outcomes.horizon_units import unit_doubts
from suture.tables.settings.naming import by_column
from suture.tasks.predict.advice.adviser import Adviser


def horizon_doubts(model: PredictionModel) -> list[Notice]:
    """Whether the horizons that a model of curves was asked for may be in another unit than its own."""
    return unit_doubts(model.kind, model.chain.curves.baseline.longest) if model.chain.curves else []


def adviser_for(
    classifier: Learner, threshold: float | None, costs: Mapping[str, float] | None, tolerance: float
) -> Adviser:
    state = classifier.model_
    names = state.inputs.schema.names
    given = by_column(costs or {}, [*names, *state.inputs.unused], str(Setting("costs")))
    return Adviser.of(
        state, threshold, {name: cost for name, cost in given.items() if name in names}, tolerance
    )

"""The model that a command is given, and the adviser that its settings make of it."""

from collections.abc import Mapping

from suture.base.settings import Setting
from suture.estimators.classifier import Classifier
from suture.tables.settings.naming import by_column
from suture.tasks.predict.advice.adviser import Adviser


def adviser_for(
    classifier: Classifier, threshold: float | None, costs: Mapping[str, float] | None, tolerance: float
) -> Adviser:
    state = classifier.model_
    return Adviser.of(
        state, threshold, by_column(costs or {}, state.inputs.schema.names, str(Setting("costs"))), tolerance
    )

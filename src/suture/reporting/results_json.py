"""The JSON that tasks write for programs to read."""

import json
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import pandas as pd

from suture.base.arrays import Indices
from suture.engines.design_effect import effective_rows
from suture.estimators.card import Card
from suture.outcomes import Outcome
from suture.validation.diagnostics.grades import pooling_rare_grades, step_table
from suture.validation.diagnostics.over_time import Validated, horizon_table
from suture.validation.diagnostics.residuals import by_prediction
from suture.validation.held_out import HeldOut
from suture.validation.landmarking.tables import Flow


def as_json(content: dict[str, Any]) -> str:
    """The text of a JSON file, headed by the version that wrote it."""
    versioned = {"suture": version("suture")} | content
    return json.dumps(versioned, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def metrics_json(metrics: pd.DataFrame) -> dict[str, Any]:
    """Each metric's value, low and high; null where undefined."""
    return json.loads(metrics.to_json(orient="index", double_precision=15))


def outcome_json(outcome: Outcome, patients: Indices, weights: str | None = None) -> dict[str, Any]:
    """The rows in each class or grade, and what the rows are worth under the column of ``weights``."""
    counts = pooling_rare_grades(outcome, patients).counts if outcome.kind.has_classes else {}
    worth = None if outcome.case_weights is None else effective_rows(outcome.case_weights)
    return {
        "classes": {str(name): count for name, count in counts.items()},
        "weights": worth and {"column": weights, "effective_rows": worth},
    }


def details_json(held_out: HeldOut) -> dict[str, Any]:
    """A scale's table by step, or a number's by prediction."""
    kind = held_out.outcome.kind
    if kind.has_classes and not kind.is_ordered:
        return {}
    name, table = ("by_step", step_table) if kind.is_ordered else ("by_prediction", by_prediction)
    return {name: [*metrics_json(table(held_out)).values()]}


def landmark_json(card: Card, flow: Flow | None) -> dict[str, Any]:
    if card.landmark is None or flow is None:
        return {}
    named = {name: getattr(card.landmark, name) for name in ("time", "visit", "unit", "since", "start")}
    return {"landmark": named | asdict(flow)}


def horizons_json(result: Validated) -> dict[str, Any]:
    """The horizons, the report's table of them, and who was never followed so long; empty without any."""
    outcome = result.scored.outcome
    return {
        "horizons": outcome.kind.horizons,
        "by_horizon": [*metrics_json(horizon_table(result)).values()],
        "unfollowed": [{"horizon": one.horizon, "text": one.text} for one in result.scored.unfollowed],
    }

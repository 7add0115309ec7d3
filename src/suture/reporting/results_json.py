"""The JSON that tasks write for programs to read."""

import json
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import pandas as pd

from suture.estimators.card import Card
from suture.validation.diagnostics.over_time import Validated, horizon_table
from suture.validation.landmarking.tables import Flow


def as_json(content: dict[str, Any]) -> str:
    """The text of a JSON file, headed by the version that wrote it."""
    versioned = {"suture": version("suture")} | content
    return json.dumps(versioned, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def metrics_json(metrics: pd.DataFrame) -> dict[str, Any]:
    """Each metric's value, low and high; null where undefined."""
    return json.loads(metrics.to_json(orient="index"))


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
        "by_horizon": json.loads(horizon_table(result).to_json(orient="records")),
        "unfollowed": [{"horizon": one.horizon, "text": one.text} for one in result.scored.unfollowed],
    }

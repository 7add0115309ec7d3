"""The JSON that tasks write for programs to read."""

import json
from importlib.metadata import version
from typing import Any

import pandas as pd


def as_json(content: dict[str, Any]) -> str:
    """The text of a JSON file, headed by the version that wrote it."""
    versioned = {"suture": version("suture")} | content
    return json.dumps(versioned, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def metrics_json(metrics: pd.DataFrame) -> dict[str, Any]:
    """Each metric's value, low and high; null where undefined."""
    return json.loads(metrics.to_json(orient="index"))

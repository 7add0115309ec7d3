"""results.json: a run's figures and decisions for programs to read. It holds no patient row."""

import json
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import pandas as pd

from suture.base.notices import shareable
from suture.outcomes import CENSORED
from suture.validation.external import ValidationResult
from suture.validation.fit_result import FitResult


def results_json(result: FitResult) -> str:
    evaluation, trial, card = result.evaluation, result.evaluation.trial, result.card
    content = {
        "table": result.name,
        "seed": result.seed,
        "target": card.target,
        "event": card.event,
        "time": card.time,
        "horizon": card.horizon,
        "competing": card.competing,
        "threshold": card.threshold,
        "rows": {
            "read": len(result.frame),
            "without_outcome": trial.without_outcome,
            "without_predictors": trial.without_predictors,
            "used": len(trial.rows),
            "tested": int(trial.tested.sum()),
            "censored": int((trial.outcome.labels == CENSORED).sum()),
            "copied": trial.copies,
        },
        "classes": {str(name): count for name, count in trial.outcome.counts.items()},
        "predictors": list(result.predictors.columns),
        "left_out": card.decisions.carried | result.model.carried_,
        "suspects": result.suspects,
        "validation": {
            "folds": int(trial.fold_of.max()) + 1,
            "repeats": len(trial.fold_of),
            "group": card.decisions.group,
            "holdout": result.holdout,
        },
        "figures": _figures(evaluation.figures),
        "logistic_regression": _figures(evaluation.baseline),
        "differences": {name: _figures(table) for name, table in evaluation.differences.items()},
        "by_class": {
            str(name): _figures(figures.droplevel(0))
            for name, figures in evaluation.by_class.groupby(level="class", sort=False)
        },
        "subgroups": {name: _figures(table.set_index("stratum")) for name, table in result.subgroups.items()},
        "sites": None if result.sites is None else _figures(result.sites.set_index("stratum")),
        "chosen": {"saved_model": result.model.chosen_, "folds": evaluation.chosen},
        "notices": [notice.text for notice in shareable(result.notices)],
    }
    return as_json(content)


def validation_json(result: ValidationResult) -> str:
    card, updated = result.card, result.recalibration
    content = {
        "command": "validate",
        "table": result.name,
        "seed": result.seed,
        **{name: getattr(card, name) for name in ("target", "event", "time", "horizon", "competing")},
        "threshold": result.scored.threshold,
        "rows": {
            "read": len(result.frame),
            "without_outcome": result.without_outcome,
            "without_predictors": result.without_predictors,
            "used": len(result.rows),
        },
        "classes": {str(name): count for name, count in result.scored.outcome.counts.items()},
        "figures": _figures(result.figures),
        "earlier_figures": _figures(result.earlier),
        "shifts": None if result.shifts is None else _figures(result.shifts.set_index("column")),
        "repeats_training": result.repeats_training,
        "recalibration": updated and asdict(updated.update) | {"figures": _figures(updated.figures)},
        "notices": [notice.text for notice in shareable(result.notices)],
    }
    return as_json(content)


def as_json(content: dict[str, Any]) -> str:
    """The text of a JSON file, headed by the version that wrote it."""
    versioned = {"suture": version("suture")} | content
    return json.dumps(versioned, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _figures(figures: pd.DataFrame) -> dict[str, Any]:
    """Each figure's value, low and high; null where undefined."""
    return json.loads(figures.to_json(orient="index"))

"""results.json: a run's figures and decisions for programs to read. It holds no patient row."""

import json
from importlib.metadata import version
from typing import Any

import pandas as pd

from suture.analysis.fit_result import FitResult
from suture.tables.decisions import shareable
from suture.tables.outcome import CENSORED


def results_json(result: FitResult) -> str:
    evaluation, trial, card = result.evaluation, result.evaluation.trial, result.card
    content = {
        "suture": version("suture"),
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
        "figures": figures_json(evaluation.figures),
        "logistic_regression": figures_json(evaluation.baseline),
        "differences": {name: figures_json(table) for name, table in evaluation.differences.items()},
        "by_class": {
            str(name): figures_json(figures.droplevel(0))
            for name, figures in evaluation.by_class.groupby(level="class", sort=False)
        },
        "subgroups": {
            name: figures_json(table.set_index("stratum")) for name, table in result.subgroups.items()
        },
        "sites": None if result.sites is None else figures_json(result.sites.set_index("stratum")),
        "chosen": {"saved_model": result.model.chosen_, "folds": evaluation.chosen},
        "notices": [notice.text for notice in shareable(result.notices)],
    }
    return json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def figures_json(figures: pd.DataFrame) -> dict[str, Any]:
    """Each figure's value, low and high; null where undefined."""
    return json.loads(figures.to_json(orient="index"))

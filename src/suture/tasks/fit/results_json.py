"""The results.json of `fit`: its metrics and decisions. It holds no patient's row."""

from typing import Any

from suture.base.notices import shareable
from suture.outcomes import CENSORED
from suture.reporting.results_json import (
    as_json,
    details_json,
    horizons_json,
    landmark_json,
    metrics_json,
    outcome_json,
)
from suture.tasks.fit.equation_section import equation_json
from suture.tasks.fit.points_section import points_json
from suture.tasks.fit.selection_section import selection_json
from suture.validation.diagnostics.sites import pooled_sites
from suture.validation.evaluation import Evaluation
from suture.validation.fit_result import FitResult


def results_json(result: FitResult) -> str:
    evaluation, splits, card = result.evaluation, result.evaluation.trial, result.card
    content = {
        "table": result.name,
        "seed": result.seed,
        **card.kind.terms(),
        "threshold": card.threshold,
        "rows": {
            "read": len(result.frame),
            "without_outcome": result.without_outcome,
            "without_weight": result.weightless,
            "without_predictors": splits.without_predictors,
            "used": len(splits.rows),
            "tested": int(splits.tested.sum()),
            "censored": int((splits.outcome.labels == CENSORED).sum()),
            "copied": splits.copies,
        },
        **landmark_json(card, result.flow),
        **outcome_json(splits.outcome, splits.patients, card.weights),
        "predictors": list(result.predictors.columns),
        "used": result.model.model_.inputs.schema.names,
        "left_out": card.decisions.carried | result.model.carried_,
        "suspects": result.suspects,
        "validation": {
            "folds": int(splits.fold_of.max()) + 1,
            "repeats": len(splits.fold_of),
            "group": card.decisions.group,
            "holdout": result.holdout,
        },
        "figures": metrics_json(evaluation.figures),
        **({"figures_alone": metrics_json(evaluation.alone.figures())} if evaluation.alone else {}),
        f"{card.kind.baseline.method}_regression": metrics_json(evaluation.baseline),
        **horizons_json(evaluation),
        "differences": {name: metrics_json(table) for name, table in evaluation.differences.items()},
        **({"against": dict(evaluation.notes)} if evaluation.notes else {}),
        **(details_json(evaluation.scored) or {"by_class": _by_class(evaluation)}),
        "subgroups": {
            name: metrics_json(table.set_index("stratum")) for name, table in result.subgroups.items()
        },
        "sites": None if result.sites is None else metrics_json(result.sites.set_index("stratum")),
        "sites_pooled": None if result.sites is None else metrics_json(pooled_sites(result.sites)),
        **points_json(result),
        **selection_json(result),
        "chosen": {"saved_model": result.model.chosen_, "folds": evaluation.chosen},
        **equation_json(result),
        "notices": [notice.text for notice in shareable(result.notices)],
    }
    return as_json(content)


def _by_class(evaluation: Evaluation) -> dict[str, Any]:
    each = evaluation.by_class.groupby(level="class", sort=False)
    return {str(name): metrics_json(metrics.droplevel(0)) for name, metrics in each}

"""The results.json of `validate`: its metrics and decisions. It holds no patient's row."""

from dataclasses import asdict

from suture.base.notices import shareable
from suture.reporting.results_json import (
    as_json,
    details_json,
    horizons_json,
    landmark_json,
    metrics_json,
    outcome_json,
)
from suture.validation.external import ValidationResult


def validation_json(result: ValidationResult) -> str:
    card, updated = result.card, result.recalibration
    content = {
        "command": "validate",
        "table": result.name,
        "seed": result.seed,
        **card.kind.terms(),
        "threshold": result.scored.threshold,
        "rows": {
            "read": len(result.frame),
            "without_outcome": result.without_outcome,
            "without_predictors": result.without_predictors,
            **({"weightless": result.weightless} if result.weights else {}),
            "used": len(result.rows),
        },
        **landmark_json(card, result.flow),
        **outcome_json(result.scored.outcome, result.scored.patients, result.weights),
        "figures": metrics_json(result.figures),
        "calibration": None if result.calibration is None else metrics_json(result.calibration),
        "earlier_figures": metrics_json(result.earlier),
        **horizons_json(result),
        **details_json(result.scored),
        "shifts": None if result.shifts is None else metrics_json(result.shifts.set_index("column")),
        "repeats_training": result.repeats_training,
        "recalibration": updated and asdict(updated.update) | {"figures": metrics_json(updated.figures)},
        "notices": [notice.text for notice in shareable(result.notices)],
    }
    return as_json(content)

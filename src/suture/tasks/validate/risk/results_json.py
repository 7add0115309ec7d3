"""The results.json of a published risk. It holds no patient's row."""

from suture.base.notices import shareable
from suture.reporting.results_json import as_json, metrics_json, outcome_json
from suture.validation.diagnostics.curves import decision_curve
from suture.validation.published.result import RiskValidation


def risk_json(result: RiskValidation) -> str:
    scored, outcome = result.scored, result.scored.outcome
    assert outcome.event is not None
    updates = {
        name: {
            "equation": step.equation,
            "figures": metrics_json(step.figures),
            "gains": metrics_json(step.gains),
        }
        for name, step in result.updates.items()
    }
    content = {
        "command": "validate",
        "table": result.name,
        "seed": result.seed,
        "risk": result.equation.text,
        **outcome.kind.terms(),
        "threshold": scored.threshold,
        "rows": {
            "read": len(result.frame),
            "without_outcome": result.without_outcome,
            **({"weightless": result.weightless} if result.weights else {}),
            "imputed": result.inputs.incomplete,
            "used": len(result.rows),
        },
        "imputations": len(scored.risks) * scored.is_imputed,
        "auxiliaries": result.inputs.auxiliaries,
        **outcome_json(outcome, scored.patients, result.weights),
        "figures": metrics_json(result.figures),
        "decision_curve": [*metrics_json(decision_curve(scored, outcome.event)).values()],
        "updates": updates,
        "advised_update": result.advised and result.advised.name,
        "notices": [notice.text for notice in shareable(result.notices)],
    }
    return as_json(content)

"""The parts of the OpenAPI description that follow from the model, rather than from Python's types."""

from typing import Any

from suture.estimators.model import PredictionModel
from suture.tables.matrix.encoding import LARGEST_VALUE
from suture.web.bedside.curves import HORIZON
from suture.web.bedside.form import LONGEST_VALUE, Field, Form
from suture.web.guard import Refusal

_REFUSALS = {
    400: "The Host header does not name this machine.",
    401: "The token is missing or wrong.",
    403: "The request came from another site's page.",
    413: "The request is too large.",
    422: "A field or the horizon cannot be used.",
    503: "The server was stopped before it could answer.",
}


def patient_operation(form: Form) -> dict[str, Any]:
    properties = {name: _property(field) for name, field in form.fields.items()}
    return _operation(
        form, "application/json", {"type": "object", "properties": properties, "additionalProperties": False}
    )


def file_operation(form: Form) -> dict[str, Any]:
    return _operation(form, "application/octet-stream", {"type": "string", "format": "binary"})


def with_token(spec: dict[str, Any]) -> dict[str, Any]:
    components = spec["components"] | {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
    return spec | {"components": components, "security": [{"token": []}]}


def _operation(form: Form, media_type: str, body: dict[str, Any]) -> dict[str, Any]:
    request = {"requestBody": {"required": True, "content": {media_type: {"schema": body}}}}
    return {
        "responses": {status: {"model": Refusal, "description": text} for status, text in _REFUSALS.items()},
        "openapi_extra": request | _horizon(form.model),
    }


def _horizon(model: PredictionModel) -> dict[str, Any]:
    if model.chain.curves is None:
        return {}
    times = {"type": "number", "exclusiveMinimum": 0, "maximum": model.chain.curves.baseline.longest}
    unit = model.kind.time_column or "the unit of follow-up"
    description = (
        f"The time of the risk, the decision and the advice ({unit}); by default {model.kind.horizons[-1]:g}."
    )
    return {"parameters": [{"name": HORIZON, "in": "query", "description": description, "schema": times}]}


def _property(field: Field) -> dict[str, Any]:
    """Any cell that a file could hold is accepted, so levels are examples rather than an enumeration."""
    return {
        "type": ["number", "string", "boolean", "null"],
        "maxLength": LONGEST_VALUE,
        "minimum": -LARGEST_VALUE,
        "maximum": LARGEST_VALUE,
        "description": "One of the examples." if field.choices else f"{field.hint} {field.unit}".strip(),
        **({"examples": field.choices} if field.choices else {}),
    }

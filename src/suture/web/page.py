"""The bedside page of a model."""

from importlib.resources import files

from jinja2 import PackageLoader

from suture.base.words import with_interval
from suture.estimators.card import Card
from suture.reporting.html import template_environment
from suture.tasks.predict.advice.adviser import Adviser
from suture.tasks.predict.table import describe_rule
from suture.validation.new_patients import training_range
from suture.web.bedside.form import LONGEST_VALUE, Field, Form

_ASSETS = PackageLoader("suture.web", "assets")


def page(adviser: Adviser, form: Form, most_file_bytes: int) -> str:
    model, template = adviser.model, template_environment(_ASSETS).get_template("bedside.html")
    return template.render(
        target=model.card.target if model.card else None,
        rule=describe_rule(model, adviser.rule.threshold),
        evidence=_evidence(model.card),
        threshold=adviser.rule.threshold,
        fields=[(field, hint(field)) for field in form.fields.values()],
        longest_value=LONGEST_VALUE,
        most_file_bytes=most_file_bytes,
    )


def script() -> str:
    return (files("suture.web") / "assets" / "bedside.js").read_text(encoding="utf-8")


def hint(field: Field) -> str:
    """What to type in a field that has no list of choices."""
    if field.decision.kind == "date":
        return "A date, as 2024-01-31"
    if field.column is None or field.column.is_category:
        return ""
    return f"Seen: {training_range(field.column)} {field.decision.unit}".strip()


def _evidence(card: Card | None) -> str:
    if card is None:
        return "This model's file holds no validation."
    auc = (
        f" Its AUC on unseen rows was {with_interval(card.figures['auc'])}." if "auc" in card.figures else ""
    )
    return f"Built on {card.rows:,} rows.{auc} {card.update_note}".strip()

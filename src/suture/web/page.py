"""The bedside page of a model."""

from importlib.resources import files
from typing import Any

from jinja2 import PackageLoader

from suture.base.words import with_interval
from suture.estimators.card import Card
from suture.estimators.model import PredictionModel
from suture.outcomes.levels import either
from suture.outcomes.survival import written
from suture.reporting.html import template_environment
from suture.tasks.predict.advice.adviser import Adviser
from suture.tasks.predict.table import describe_rule
from suture.validation.new_patients import decisions_of
from suture.web.bedside.form import LONGEST_VALUE, Form

ASSETS = PackageLoader("suture.web", "assets")


def page(adviser: Adviser, form: Form, most_file_bytes: int) -> str:
    model, template = adviser.model, template_environment(ASSETS).get_template("bedside.html")
    timed = _over_time(model)
    return template.render(
        target=model.card.labels.bare(model.card.target) if model.card else None,
        kind=model.kind,
        unit=outcome_unit(model.card),
        rule="The model predicts a risk over time."
        if timed
        else describe_rule(model, adviser.rule.threshold),
        evidence=_evidence(model.card, has_one_time=not timed),
        timed=timed,
        threshold=adviser.rule.threshold,
        fields=list(form.fields.values()),
        longest_value=LONGEST_VALUE,
        most_file_bytes=most_file_bytes,
    )


def script(name: str) -> str:
    return (files("suture.web") / "assets" / name).read_text(encoding="utf-8")


def outcome_unit(card: Card | None) -> str:
    return card.labels.unit(card.target) if card else ""


def _over_time(model: PredictionModel) -> dict[str, Any]:
    """What the page says of a curve; nothing for a model without one."""
    if model.chain.curves is None:
        return {}
    kind, competing = model.kind, model.kind.terms()["competing"]
    return {
        "subject": f"The {kind.describe_at_any_time().removeprefix('the ')}",
        "unit": decisions_of(model).shown(kind.time_column or ""),
        "horizons": list(map(written, kind.horizons)),
        "longest": written(model.chain.curves.baseline.longest),
        "competing": either(competing) if competing else "",
    }


def _evidence(card: Card | None, *, has_one_time: bool) -> str:
    if card is None:
        return "This model's file holds no validation."
    name = card.kind.leading[0]
    label = card.kind.metrics()[name].label
    found = (
        f" Its {label} on unseen rows was {with_interval((card.alone or card.figures)[name])}."
        if has_one_time and name in card.figures
        else ""
    )
    return " ".join(
        filter(None, [card.landmark_note, f"Built on {card.rows:,} rows.{found}", card.update_note])
    )

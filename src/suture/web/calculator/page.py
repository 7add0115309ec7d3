"""A calculator as one page: its fields, its model as data, its script, and the evidence for it."""

import re
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import numpy as np

from suture.base.labels import Labels
from suture.base.words import percent
from suture.estimators.model import PredictionModel
from suture.estimators.score_card import ScoreCard
from suture.methods.default.additive import Additive, finite_or_none
from suture.methods.default.links import Identity
from suture.outcomes.levels import either
from suture.reporting.document import Table
from suture.reporting.html import template_environment
from suture.tables.cell_parsers.levels import fold
from suture.tables.column_inference.decisions import Decisions
from suture.tables.column_inference.labelling import as_declared
from suture.tables.settings.declarations import Declared
from suture.validation.new_patients import decisions_of
from suture.web.bedside.form import LONGEST_VALUE, Field
from suture.web.calculator.evidence import at_time, describe_evidence, validated_figures
from suture.web.page import ASSETS, outcome_unit, script

_MODULES = ("words.js", "form.js", "additive.js", "ranges.js", "typed.js", "calculator.js")
_LINKAGE = re.compile(r"^(import .*\n|export )", re.MULTILINE)


def calculator_page(
    model: PredictionModel, form: Additive, title: str | None, given: Mapping[str, str]
) -> str:
    decisions, score, card = decisions_of(model), ScoreCard.of(model), model.card
    relabelled = (as_declared(column, Declared(label=given.get(column.name))) for column in decisions)
    labels = Decisions(tuple(relabelled)).shown
    fields = [Field(decisions[item.name], item, labels) for item in form.items]
    if score and score.fills_gaps:
        form = form.without_blank_rules()
    subject = model.kind.describe().removeprefix("the ")
    # A page that is opened from a file cannot import modules, so they are joined into one.
    program = "\n".join(_LINKAGE.sub("", script(name)) for name in _MODULES)
    template = template_environment(ASSETS).get_template("calculator.html")
    return template.render(
        title=title or subject[0].upper() + subject[1:],
        introduction=_introduction(model, has_title=bool(title)),
        fields=fields,
        longest_value=LONGEST_VALUE,
        evidence=describe_evidence(model),
        figures=validated_figures(model),
        card_tables=_card_tables(score, labels) if score else [],
        data={
            "form": form.plain(),
            "points": score and _total_points(score, form).plain(),
            "fields": [_reading_rules(field) | _score_rules(field, score) for field in fields],
            "outputs": _output_names(model),
            "unit": outcome_unit(card),
        },
        program=program,
        digest=b64encode(sha256(program.encode()).digest()).decode(),
    )


def _introduction(model: PredictionModel, *, has_title: bool) -> str:
    """What the heading leaves unsaid about the outcome."""
    competing = model.kind.terms()["competing"]
    sentences = [
        f"This page estimates {model.kind.describe()}." if has_title else "",
        f"The risk allows for '{either(competing)}' coming first." if competing else "",
        model.card.landmark_note if model.card else "",
    ]
    return " ".join(filter(None, sentences))


def _output_names(model: PredictionModel) -> list[str]:
    """A name for each number that the page's script computes."""
    kind = model.kind
    if kind.horizons:
        return [f"Risk by {at_time(kind, time)}" for time in kind.horizons]
    if not kind.has_classes:
        return [f"Expected {decisions_of(model).shown(kind.target) or 'value'}"]
    if kind.is_ordered:
        return [*map(str, kind.classes), *(f"{grade} or higher" for grade in kind.classes[1:])]
    return ["Risk"] if len(kind.headline) == 1 else list(map(str, kind.classes))


def _reading_rules(field: Field) -> dict[str, Any]:
    """What the script needs to read a field as `predict` reads a cell."""
    decision, levels = field.decision, field.column.levels if field.column else ()
    codes = {str(level): code for code, level in enumerate(levels)}
    return {
        "codes": [codes.get(choice, len(levels) - 1) for choice in field.choices],  # The rest are pooled.
        "seen": field.seen,
        "unit": decision.unit,
        "is_date": decision.kind == "date",
        "missing": [list(map(finite_or_none, span)) for span in field.missing],
        "limits": list(map(finite_or_none, decision.limits)),
        "recode": [] if levels else [(fold(cell), value) for cell, value in decision.recode],
        "convert": decision.convert,
    }


def _score_rules(field: Field, score: ScoreCard | None) -> dict[str, Any]:
    """An item's cut-offs, beside which a limit such as <0.06 is placed, and the answer that a blank is."""
    if score is None:
        return {}
    item = score.score.items[score.columns.index(field.name)]
    return {"cuts": item.cuts, "blank": score.blanks.get(field.name)}


def _total_points(score: ScoreCard, form: Additive) -> Additive:
    """The total as a form of its own."""
    terms = tuple(item.summand(np.ones(1)) for item in score.score.items)
    total = Additive(form.items, terms, np.zeros(1), Identity("points"))
    return total.without_blank_rules() if score.fills_gaps else total


def _card_tables(score: ScoreCard, labels: Labels) -> list[Table]:
    bands = score.points.astype(str)
    bands["item"] = bands["item"].map(labels).mask(bands["item"].duplicated(), "")
    risks = score.risks.map(lambda risk: percent(risk, 1)).reset_index().astype(str)
    return [
        Table([header.capitalize() for header in table], table.to_numpy().tolist(), texts, folded=name)
        for table, texts, name in (
            (bands, 2, "The points for each item"),
            (risks, 1, "The risk for each total"),
        )
    ]

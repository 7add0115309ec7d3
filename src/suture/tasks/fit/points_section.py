"""A points score, for the terminal, the report and results.json."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from suture.base.words import number, percent
from suture.estimators.score_card import NOT_MEASURED, ScoreCard
from suture.methods.default.points.bins import FEWEST_GAPS
from suture.reporting.document import Block, Heading, Note, Paragraph, Table
from suture.reporting.metric_words import change_text
from suture.reporting.results_json import metrics_json
from suture.reporting.sections.strata import strata_table, withheld_notes
from suture.tasks.fit.selection_section import choice_blocks
from suture.validation.diagnostics.points import by_total, item_choices, loss_by_items
from suture.validation.fit_result import FitResult
from suture.validation.interval_columns import interval_in


def card_blocks(result: FitResult, *, is_narrow: bool = False) -> Iterator[Block]:
    """The card to print. It is empty for any other model."""
    if (card := ScoreCard.of(result.model.model_)) is None:
        return
    yield Paragraph(card.instruction)
    if card.columns:
        yield (_points_list if is_narrow else _points_chart)(card)
    yield from _risk_tables(card.risks, 8 if is_narrow else 12)
    if is_narrow or card.fills_gaps:
        return
    if typical := [item.column.name for item in card.score.items if not item.learnt_gaps]:
        yield Note(
            f"Under {FEWEST_GAPS} patients lacked {_named(card, typical)}, so there '{NOT_MEASURED}' has the "
            "points of the band nearest the mean patient."
        )
    if learnt := [name for name in card.columns if name not in typical]:
        yield Note(
            f"For {_named(card, learnt)}, the points of '{NOT_MEASURED}' were learnt from the patients who "
            "lacked it. They hold only where it goes unmeasured for the same reasons."
        )


def trial_blocks(result: FitResult) -> Iterator[Block]:
    """How the score did in the folds, each of which made a card of its own."""
    if (card := ScoreCard.of(result.model.model_)) is None:
        return
    observed, choices = by_total(result.evaluation.scored, card), item_choices(result.evaluation, card)
    yield Heading("Observed risk by total")
    yield strata_table("by_total", "Total", observed)
    yield Note(
        "Each held-out patient was scored by a card that was made without them, and counts under the total "
        "whose risk is nearest. Totals with few patients are joined."
    )
    yield from withheld_notes(observed)
    yield Heading("How often each item was chosen")
    yield from choice_blocks(choices, "On the card", "item_choices", card.labels)
    if result.by_items:
        yield Heading("What is lost against the default model")
        yield _losses_table(result)
        yield Note(
            "A change is the score's figure less the default model's, on the same folds (95% interval)."
        )


def points_json(result: FitResult) -> dict[str, Any]:
    if (card := ScoreCard.of(result.model.model_)) is None:
        return {}
    tables = {
        "points": card.points,
        "risks": card.risks.reset_index(),
        "by_total": by_total(result.evaluation.scored, card).rename(columns={"stratum": "totals"}),
        "item_choices": item_choices(result.evaluation, card),
        "by_items": loss_by_items(result.evaluation, result.by_items),
    }
    return {"score_card": {name: [*metrics_json(table).values()] for name, table in tables.items()}}


def describe_score(result: FitResult) -> str:
    """What the methods paragraph says of the saved card. It is empty for any other model."""
    if (card := ScoreCard.of(result.model.model_)) is None or not card.columns:
        return ""
    items = _named(card, card.columns)
    sentences = {
        f"The final score, from 0 to {card.risks.index[-1]}, has the items {items}.": True,
        "Its points were fitted to Fine and Gray's subdistribution hazard, with a censoring time drawn for "
        "each competing event, and each cause's hazard was then fitted to the total.": len(card.score.slopes)
        > 1,
        "Scores of fewer items were validated on the same splits.": len(result.by_items) > 1,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _named(card: ScoreCard, columns: list[str]) -> str:
    return ", ".join(map(card.labels.bare, columns))


def _points_list(card: ScoreCard) -> Table:
    points = card.labelled_points
    shown = points.assign(item=points["item"].mask(points["item"].duplicated(), ""))
    return Table(["Item", "Band", "Points"], shown.astype(str).to_numpy().tolist(), 2)


def _points_chart(card: ScoreCard) -> Table:
    """A row an item, with each band under its points."""
    points = card.labelled_points
    chart = points.groupby(["item", "points"], sort=False)["band"].agg(", or ".join).unstack(fill_value="")
    chart = chart.loc[points["item"].unique()].sort_index(axis="columns")
    rows = chart.reset_index().to_numpy().tolist()
    return Table(["Points", *map(str, chart)], rows, len(rows[0]), name="points", data=card.points)


def _risk_tables(risks: pd.DataFrame, across: int) -> Iterator[Table]:
    for start in range(0, len(risks), across):
        some = risks.iloc[start : start + across]
        rows = [[str(name).capitalize(), *(percent(risk, 1) for risk in some[name])] for name in some]
        data = None if start else risks.reset_index()
        yield Table(["Total", *map(str, some.index)], rows, name="risk_by_total", data=data)


def _losses_table(result: FitResult) -> Table:
    table, kind = loss_by_items(result.evaluation, result.by_items), result.card.kind
    metrics = {name: kind.metrics()[name] for name in kind.leading}
    rows = [
        [f"{row['items']}"]
        + [
            cell
            for name, metric in metrics.items()
            for cell in (number(row[name]), change_text(metric, interval_in(row, f"{name}_change")))
        ]
        for row in table.to_dict("records")
    ]
    headers = [header for metric in metrics.values() for header in (metric.label, "Change")]
    return Table(["Items, at most", *headers], rows, name="by_items", data=table)

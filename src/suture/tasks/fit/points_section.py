"""A points score, for the terminal, the report and results.json."""

from collections.abc import Iterator
from typing import Any

from suture.base.words import number
from suture.estimators.score_card import ScoreCard
from suture.reporting.document import Block, Heading, Note, Table
from suture.reporting.metric_words import change_text
from suture.reporting.results_json import metrics_json
from suture.reporting.sections.score_card import named_items, score_blocks
from suture.reporting.sections.strata import strata_table, withheld_notes
from suture.tasks.fit.selection_section import choice_blocks
from suture.validation.diagnostics.points import by_total, item_choices, loss_by_items
from suture.validation.fit_result import FitResult
from suture.validation.interval_columns import interval_in


def card_blocks(result: FitResult, *, is_narrow: bool = False) -> Iterator[Block]:
    return score_blocks(result.model.model_, is_narrow=is_narrow)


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
    items = named_items(card, card.columns)
    sentences = {
        f"The final score, from 0 to {card.risks.index[-1]}, has the items {items}.": True,
        "Its points were fitted to Fine and Gray's subdistribution hazard, with a censoring time drawn for "
        "each competing event, and each cause's hazard was then fitted to the total.": len(card.score.slopes)
        > 1,
        "Scores of fewer items were validated on the same splits.": len(result.by_items) > 1,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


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

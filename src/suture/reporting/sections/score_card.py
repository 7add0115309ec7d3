"""A points score's card, for the terminal and for reports."""

from collections.abc import Iterator

import pandas as pd

from suture.base.words import percent
from suture.estimators.model import PredictionModel
from suture.estimators.score_card import NOT_MEASURED, ScoreCard
from suture.methods.default.points.bins import FEWEST_GAPS
from suture.reporting.document import Block, Note, Paragraph, Table


def score_blocks(model: PredictionModel, *, is_narrow: bool = False) -> Iterator[Block]:
    """The card to print. It is empty for any other model."""
    if (card := ScoreCard.of(model)) is None:
        return
    yield Paragraph(card.instruction)
    if card.columns:
        yield (_points_list if is_narrow else _points_chart)(card)
    yield from _risk_tables(card.risks, 8 if is_narrow else 12)
    if is_narrow or card.fills_gaps:
        return
    items = [item for item in card.score.items if item.column.name not in card.blanks]
    if typical := [item.column.name for item in items if not item.learnt_gaps]:
        yield Note(
            f"Under {FEWEST_GAPS} patients lacked {named_items(card, typical)}, so there '{NOT_MEASURED}' "
            "has the points of the band nearest the mean patient."
        )
    if learnt := [item.column.name for item in items if item.learnt_gaps]:
        yield Note(
            f"For {named_items(card, learnt)}, the points of '{NOT_MEASURED}' were learnt from the "
            "patients who lacked it. They hold only where it goes unmeasured for the same reasons."
        )


def named_items(card: ScoreCard, columns: list[str]) -> str:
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

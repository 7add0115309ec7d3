"""The columns that a selector kept, for the terminal, the report and results.json."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from suture.base.errors import counted
from suture.base.labels import Labels
from suture.reporting.document import Block, Note, Paragraph, Table
from suture.reporting.results_json import metrics_json
from suture.validation.diagnostics.selection import selected_columns
from suture.validation.fit_result import FitResult

_MOST_NAMED, _UNFOLDED_ROWS = 12, 30


def describe_selection(result: FitResult) -> list[str]:
    """One sentence, or none without a selector."""
    if (choices := selected_columns(result)) is None:
        return []
    kept, folds = choices[choices["kept"]], len(result.evaluation.models)
    named = [
        result.card.labels.bare(name) + f" ({count})" * (folds > 1)
        for name, count in zip(kept["column"][:_MOST_NAMED], kept["chosen"], strict=False)
    ]
    more = f" and {len(kept) - _MOST_NAMED:,} more" * (len(kept) > _MOST_NAMED)
    often = f" In brackets: how many of the {folds} folds kept it too." * (folds > 1)
    total = counted(len(result.candidates), "column")
    return [f"The selector kept {len(kept):,} of {total}: {', '.join(named)}{more}.{often}"]


def selection_blocks(result: FitResult) -> Iterator[Block]:
    if (choices := selected_columns(result)) is None:
        return
    yield from map(Paragraph, describe_selection(result))
    yield from choice_blocks(choices, "Kept", "selection", result.card.labels)


def selection_json(result: FitResult) -> dict[str, Any]:
    choices = selected_columns(result)
    return {} if choices is None else {"selection": [*metrics_json(choices).values()]}


def choice_blocks(choices: pd.DataFrame, heading: str, name: str, labels: Labels) -> Iterator[Block]:
    """A table of `choice_counts`, whose flag stands under ``heading``."""
    rows = [
        [labels(column), "yes" if is_kept else "no", f"{chosen} of {folds}"]
        for column, is_kept, chosen, folds in choices.itertuples(index=False)
    ]
    folded = f"All {len(rows):,} columns" * (len(rows) > _UNFOLDED_ROWS)
    yield Table(["Column", heading, "Folds"], rows, 2, name=name, data=choices, folded=folded)
    yield Note(
        "A column that few folds chose owes its place to chance, or has a near equal among the others."
    )

"""How many predictors are missing, and which together."""

from collections.abc import Iterator

import pandas as pd

from suture.base.arrays import Indices
from suture.base.labels import NO_LABELS, Labels
from suture.base.words import percent
from suture.reporting.document import Block, Note, Paragraph, Plot
from suture.reporting.plots.gap_map import gap_map
from suture.validation.diagnostics.disclosure import isolates_few


def gap_blocks(
    predictors: pd.DataFrame, groups: Indices, *, is_weighted: bool = False, labels: Labels = NO_LABELS
) -> Iterator[Block]:
    missing = predictors.isna().to_numpy()
    if not missing.any():
        yield Paragraph("No predictor has a gap.")
        return
    if is_weighted:
        yield Note("This section describes the table as it is, without weights.")
    incomplete = missing.any(axis=1)
    is_disclosive = isolates_few(incomplete, groups)
    rows = "" if is_disclosive else f", and {percent(incomplete.mean())} of the rows have a gap"
    yield Paragraph(f"{percent(missing.mean())} of the predictors' cells are missing{rows}.")
    figure = gap_map(predictors.rename(columns=labels.bare), groups)
    yield Plot("gap_map", figure, "Which predictors are missing together.")

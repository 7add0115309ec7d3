"""Case weights from a column of a table."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from suture.base.arrays import Mask
from suture.base.errors import SutureError, counted
from suture.base.notices import Notice
from suture.base.questions import question, stop_for
from suture.base.settings import Setting
from suture.outcomes.case_weights import read_weights
from suture.tables.column_inference.missing_codes import find_codes
from suture.tables.reading.table import Table
from suture.tables.settings.options import EVERY_VALUE, ReadOptions
from suture.tables.sheets.distinct import as_text
from suture.tables.sheets.names import find_column
from suture.tables.typed_columns import convert

WEIGHTS = "weighs the rows"
_NINES = re.compile(r"9\.?9[9.]*[678]?|9[78]")


def with_weights(reading: ReadOptions | None, name: str | None) -> ReadOptions:
    """The reader's options, under which the column ``name`` holds exact numbers, whatever they look like."""
    reading = reading or ReadOptions()
    if not name:
        return reading
    return replace(
        reading,
        numbers=(*reading.numbers, name),
        keep=(*reading.keep, name),
        trust=(*reading.trust, name),
        not_missing={**reading.not_missing, name: (*reading.not_missing.get(name, ()), EVERY_VALUE)},
    )


def weights_in(table: Table, name: str | None, needed: Mask | None = None) -> pd.Series | None:
    """The checked weights of a table that was read `with_weights`. Only the ``needed`` rows must have one."""
    if not name:
        return None
    name = find_column(name, table.frame.columns)
    weights = table.frame[name].astype(float)
    cells, inexact = weights.astype(object), table.unread.get(name, np.False_)
    if name in table.sheet.names and len(weights) == len((own := table.sheet.column(name)).stored):
        inexact = inexact | convert(own, table.decisions[name]).marked.get("bound", np.False_)
    cells[np.broadcast_to(inexact, len(cells))] = "text"
    if needed is not None:
        cells[~needed & ~(weights >= 0)] = weights[weights > 0].mean()
    try:
        checked = pd.Series(read_weights(cells, len(cells), table.locate), name=name)
    except SutureError as error:
        raise error.within(f"{table.name}:") from None
    stop_for(_code_questions(table, weights if needed is None else weights[needed]))
    return checked


def _code_questions(table: Table, weights: pd.Series) -> Iterator[Notice]:
    """A missing code would outweigh the other rows; but a weight can be any number, so none is guessed."""
    name = str(weights.name)
    values, counts = np.unique(weights[weights > 0], return_counts=True)
    suspects = [as_text(code.value) for code in find_codes("", values, counts)]
    labelled = table.sheet.column(name).gap_codes if name in table.sheet.names else ()
    for code in dict.fromkeys([*filter(_NINES.fullmatch, suspects), *labelled]):
        count = int(counts[values == pd.to_numeric(code, "coerce")].sum())
        if count and code not in table.decisions[name].not_missing:
            yield question(
                name,
                f"The weights '{name}' have what may be a missing code in {counted(count, 'row')}",
                code="suspected-code",
                cells=(code,),
                count=count,
                settings=(
                    Setting("where", f"{name} != {code}", effect="leaves those rows out"),
                    Setting("not_missing", code, name, "keeps it as a weight"),
                ),
            )

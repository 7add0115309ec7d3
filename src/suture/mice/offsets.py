"""Whether a count's exposure was given without its logarithm."""

import re
from collections.abc import Collection, Iterator

import pandas as pd

from suture.base.notices import Notice
from suture.base.questions import question
from suture.base.settings import OWN_TRUST, Setting
from suture.tables.formula.parsing import Formula
from suture.tables.sheets.cells import Sheet

_LOGARITHM = re.compile(r"log|(?<![a-z])ln|offset", re.IGNORECASE)


def offset_questions(
    formula: Formula, frame: pd.DataFrame, trusted: Collection[str], sheet: Sheet | None
) -> Iterator[Notice]:
    """An offset is likely a plain exposure if nothing in it is named as a logarithm, or is negative."""
    if (offset := formula.offset) is None or _LOGARITHM.search(offset.label):
        return
    exposures = frame.filter(offset.expression.columns).select_dtypes("number")
    if exposures.empty or (exposures < 0).any(axis=None) or set(exposures) & set(trusted):
        return
    name = str(exposures.columns[0])
    yield question(
        name,
        f"An offset is the logarithm of the exposure, and '{offset.label}' does not seem to be one",
        code="offset",
        note=f"Write offset(log({offset.label})).",
        settings=(Setting("trust" if sheet else OWN_TRUST, column=name, effect="says that it is one"),),
    )

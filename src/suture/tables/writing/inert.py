"""Text in a CSV of results, marked so that a spreadsheet does not run it as a formula."""

import re
from typing import Any

import pandas as pd

RUNNABLE = re.compile(r"\s*([=@].|[+-]\S*[(|!])")
"""What could call a function. It spares levels such as "+ve", which programs read back."""
SIGNED = re.compile(r"\s*([=@]|[+-](?![\d.]*$))")
"""All that a spreadsheet may take for a formula; for tables that only people read."""


def inert(frame: pd.DataFrame, formula: re.Pattern[str] = RUNNABLE) -> pd.DataFrame:
    """``frame`` with an apostrophe before each name and cell that starts like a ``formula``."""

    def marked(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and formula.match(cell) else cell

    result = frame.copy(deep=False)
    for name, cells in frame.select_dtypes(exclude=["number", "bool", "datetime"]).items():
        if any(marked(cell) is not cell for cell in cells.unique()):
            result[name] = cells.astype(object).map(marked)
    return result.rename(columns=marked)

"""The imputed copies of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from suture.base.errors import SutureError, listed
from suture.base.notices import Notice
from suture.mice.chained.fills import Draws
from suture.tables.matrix.containers import like
from suture.tables.matrix.encoding import with_fills

IMPUTATION, ROW = ".imp", ".id"
MOST_LONG_CELLS = 200_000_000


@dataclass(frozen=True)
class Imputations(Sequence[Any]):
    """A sequence of filled tables, each built when it is asked for.

    Attributes
    ----------
    given : DataFrame or ndarray
        The table as it was passed. Each filled table is of the same type.
    frame : DataFrame
        The table with its gaps, and any new passive columns.
    draws : Draws
        The fills, and the chains' traces.
    carried : dict of str to str
        Why each column that could not be modelled kept its gaps.
    notices : tuple of Notice
        What limits an analysis of the filled tables.
    """

    given: Any
    frame: pd.DataFrame
    draws: Draws
    carried: dict[str, str]
    notices: tuple[Notice, ...] = ()

    def __len__(self) -> int:
        return len(self.draws)

    def __repr__(self) -> str:
        return f"<{len(self)} imputations of {len(self.frame):,} rows>"

    def __getitem__(self, draw: Any) -> Any:
        if isinstance(draw, slice):
            return [self[at] for at in range(len(self))[draw]]
        filled = self._filled(draw)
        return like(self.given, filled) if filled.shape == self.given.shape else filled

    def long(self) -> pd.DataFrame:
        """One table: the original as ``.imp`` 0, then each imputation. ``.id`` numbers the rows from 1."""
        check_long(self.frame, len(self))
        stacked = pd.concat([self.frame, *map(self._filled, range(len(self)))], ignore_index=True)
        imputation, row = np.divmod(np.arange(len(stacked)), len(self.frame))
        return pd.concat([pd.DataFrame({IMPUTATION: imputation, ROW: row + 1}), stacked], axis="columns")

    def _filled(self, draw: int) -> pd.DataFrame:
        values, schema = self.draws.matrix(draw), self.draws.problem.schema
        filled = with_fills(self.frame, schema, np.nan_to_num(values))
        for name, not_applicable in zip(schema.names, np.isnan(values).T, strict=True):
            if not_applicable.any():
                filled[name] = filled[name].mask(not_applicable)
        return filled


def check_long(frame: pd.DataFrame, draws: int) -> None:
    if taken := [name for name in (IMPUTATION, ROW) if name in frame.columns]:
        raise SutureError(
            f"The table has {listed(taken)}, so it is imputed already. Give the original table."
        )
    if frame.size * (draws + 1) > MOST_LONG_CELLS:
        raise SutureError(
            f"{draws} imputations would make a table of {frame.size * (draws + 1):,} cells, and the limit is "
            f"{MOST_LONG_CELLS:,}. Ask for fewer draws, or use `suture pool`, which writes no imputations."
        )

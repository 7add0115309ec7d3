"""A tipping-point analysis: the pooled estimates at each size of a delta, and where a conclusion changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from suture.mice.deltas import Shift


@dataclass(frozen=True)
class Tipping:
    """The same random draws, shifted by each size of one delta.

    Attributes
    ----------
    shift : Shift
        Its ``column``, ``level``, ``where`` and sizes, of which 0 is always one.
    steps : sequence of DataFrame
        The pooled coefficients at each size.
    terms : sequence of str
        The coefficients that the delta bears on most directly.
    """

    shift: Shift
    steps: Sequence[pd.DataFrame]
    terms: Sequence[str]

    def table(self) -> pd.DataFrame:
        """The pooled coefficients, as a DataFrame that is indexed by ``term`` and ``delta``."""
        return self._table.copy()

    def points(self) -> pd.DataFrame:
        """Where each 95% interval first comes to include no effect, or to exclude it, on either side of 0.

        Returns
        -------
        DataFrame
            A row for each change: its ``term``, the interpolated ``delta``, the two sizes that it lies
            between (``before`` and ``after``), and whether the effect ``was_significant`` at a delta of 0.
        """
        found = []
        for term, steps in self._table.groupby("term", sort=False):
            steps = steps.droplevel("term")
            for side in (steps.loc[:0.0].iloc[::-1], steps.loc[0.0:]):
                low, high = side["low"].to_numpy(), side["high"].to_numpy()
                signs = (low > 0).astype(int) - (high < 0)
                if (signs != signs[0]).any():
                    at = int((signs != signs[0]).argmax())
                    near, far = (low if (signs[0] or signs[at]) > 0 else high)[at - 1 : at + 1]
                    before, after = side.index[at - 1 : at + 1]
                    found.append(
                        (term, before + (after - before) * near / (near - far), before, after, signs[0] != 0)
                    )
        return pd.DataFrame(found, columns=["term", "delta", "before", "after", "was_significant"])

    @cached_property
    def _table(self) -> pd.DataFrame:
        stacked = pd.concat(self.steps, keys=np.array(self.shift.size), names=["delta"]).swaplevel()
        return stacked.loc[list(self.steps[0].index)]

"""Rows and columns that are in a table twice."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.sampling.groups import first_copies


@dataclass(frozen=True)
class Duplicates:
    """Each of ``rows`` copies its counterpart in ``originals``. ``columns`` maps a copy to its original."""

    rows: Indices
    originals: Indices
    columns: dict[str, str]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Duplicates":
        """Rows count as copies only where they are too detailed to agree by chance."""
        codes = np.empty(frame.shape)
        firsts: dict[tuple[bytes, int], str] = {}
        columns = {}
        for at, (name, cells) in enumerate(frame.items()):
            codes[:, at], values = pd.factorize(cells)
            original = firsts.setdefault((codes[:, at].tobytes(), hash(tuple(values.tolist()))), name)
            if original != name and list(values) == list(frame[original].dropna().unique()):
                columns[name] = original
        originals = first_copies(np.where(codes < 0, np.nan, codes))
        rows = np.flatnonzero(originals != np.arange(len(frame)))
        return cls(rows, originals[rows], columns)

"""Hiding known cells, so that their fills can be scored."""

import numpy as np

from suture.base.arrays import Indices, Mask


def hide_like_gaps(missing: Mask, rows: Indices, column: int, rng: np.random.Generator) -> Mask:
    """The cells to hide in ``rows`` so that they look like the rows that really lack ``column``.

    Tests are skipped in panels, and a fill is harder when its closest relatives are missing too. So each
    row borrows gaps from one that lacks the column, just enough to give every column the share of gaps that
    it has in such rows.
    """
    lacking = missing[:, column]
    hidden = np.zeros((len(rows), missing.shape[1]), dtype=bool)
    if lacking.any():
        wanted, present = missing[lacking].mean(axis=0), missing[~lacking].mean(axis=0)
        chance = (wanted - present) / np.maximum(wanted * (1 - present), 1e-12)
        donors = rng.choice(np.flatnonzero(lacking), len(rows))
        hidden = missing[donors] & (rng.random(hidden.shape) < chance)
    hidden[:, column] = True
    return hidden & ~missing[rows]

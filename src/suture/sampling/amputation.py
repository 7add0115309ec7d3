"""Amputation: hiding known cells, as the table's own gaps fall or at a rate, to score their fills."""

from typing import Literal

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Matrix
from suture.base.errors import SutureError

Mechanism = Literal["mcar", "mar", "mnar"]

MECHANISMS: dict[Mechanism, str] = {
    "mcar": "at random",
    "mar": "depending on other columns",
    "mnar": "depending on the value itself",
}

_STRENGTH = 3.0  # The highest value is e^3, or 20, times as likely to be picked next as the lowest.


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


def hide_own_patterns(missing: Mask, rng: np.random.Generator) -> Mask:
    """The known cells to hide if each row borrows the gaps of a random incomplete row."""
    incomplete = np.flatnonzero(missing.any(axis=1))
    return missing[rng.choice(incomplete, len(missing))] & ~missing if len(incomplete) else missing.copy()


def hide_at_rate(values: Matrix, rate: float, mechanism: Mechanism, rng: np.random.Generator) -> Mask:
    """A share ``rate`` of each column's known cells.

    Under "mnar" high values and rare levels go first. Under "mar" a third of the columns stay as they are,
    and each of the others loses cells where one of those is high.

    >>> hide_at_rate(np.ones((10, 2)), 0.3, "mcar", np.random.default_rng(0)).sum(axis=0).tolist()
    [3, 3]
    """
    known = ~np.isnan(values)
    counts = np.floor(rate * known.sum(axis=0) + rng.random(values.shape[1]))
    keys = rng.gumbel(size=values.shape)  # The Gumbel top-k trick: the largest keys are a weighted sample.
    if mechanism != "mcar":
        ranks = pd.DataFrame(values).rank(pct=True).fillna(0.5).to_numpy()
        if mechanism == "mar":
            drivers = _drivers(values, rng)
            ranks, counts[drivers] = ranks[:, rng.choice(drivers, values.shape[1])], 0
        keys += _STRENGTH * ranks
    places = np.argsort(np.argsort(np.where(known, -keys, np.inf), axis=0), axis=0)
    return known & (places < counts)


def _drivers(values: Matrix, rng: np.random.Generator) -> Indices:
    """A third of the columns, chosen among the most complete of those that vary."""
    if values.shape[1] < 2:
        raise SutureError("Hiding that depends on other columns needs two columns. Choose mcar or mnar.")
    constant = ~(np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0))
    order = np.lexsort((rng.random(values.shape[1]), np.isnan(values).sum(axis=0), constant))
    return order[: max(1, values.shape[1] // 3)]

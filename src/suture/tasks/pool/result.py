"""What `suture pool` found, and what its report needs besides."""

from dataclasses import dataclass

from suture.base.labels import NO_LABELS, Labels
from suture.base.notices import Notice
from suture.mice.pooling.estimates import Estimates


@dataclass(frozen=True)
class PoolRun:
    """What `suture.pool_table` returns.

    Attributes
    ----------
    estimates : Estimates
        Its ``table()`` has the coefficients and ratios, and its ``tests()`` the joint tests.
    notices : tuple of Notice
        What was decided or doubted about the file and the formula's columns.
    warnings : tuple of str
        What the analysis warned of, such as too few events.
    name : str
        The table's name.
    seed : int
    labels : Labels
        What the report calls the columns.
    """

    estimates: Estimates
    notices: tuple[Notice, ...]
    warnings: tuple[str, ...] = ()
    name: str = "a table"
    seed: int = 0
    labels: Labels = NO_LABELS

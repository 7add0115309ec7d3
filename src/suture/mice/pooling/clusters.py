"""Rows that belong together, and what a fit to them gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.errors import SutureError
from suture.mice.chained.nesting import Groups


class NoFit(SutureError):
    """These rows allow no fit. ``cause`` is the message without its remedy."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause


@dataclass(frozen=True)
class Solution:
    """A family's fit. ``df`` gives each contrast (row) of the ``estimates`` its own degrees of freedom.

    ``components`` are the variances of random effects, or a working correlation.
    """

    estimates: Vector
    covariance: Matrix
    df: Callable[[Matrix], Vector] | None = None
    is_robust: bool = False
    components: Mapping[str, float] = field(default_factory=dict)


class Clustering(Groups):
    """The groups that a fit allows for, with their column's ``name``. They may lie within ``outer`` ones."""

    def __init__(self, labels: Indices, name: str = "patient", outer: "Clustering | None" = None) -> None:
        super().__init__(labels)
        self.name, self.outer = name, outer

    @property
    def levels(self) -> list["Clustering"]:
        """These clusters, and then any outer ones."""
        return [self, self.outer] if self.outer else [self]

    def take(self, rows: Mask) -> "Clustering":
        return Clustering(self.codes[rows], self.name, self.outer.take(rows) if self.outer else None)

    def totals(self, by_row: Matrix) -> Matrix:
        """Each cluster's sums of some columns."""
        return self.sums(by_row.T).T

    def row_means(self, by_row: Matrix) -> Matrix:
        """For each row, the means of its cluster."""
        return self.means(by_row.T).T[self.codes]

    def are_constant(self, columns: Matrix) -> Mask:
        """The columns that vary only between clusters."""
        return np.asarray(
            abs(columns - self.row_means(columns)).max(axis=0) <= 1e-9 * abs(columns).max(axis=0)
        )

    def require_varying(self, outcome: Vector) -> None:
        if self.are_constant(outcome[:, None])[0]:
            raise NoFit(f"The outcome never changes within '{self.name}'.", "Keep one row for each.")

    def lie_within(self, others: "Clustering") -> bool:
        return bool(self.are_constant(others.codes[:, None].astype(float))[0])

    def between_within(self, design: Matrix) -> Vector:
        """Each column's degrees of freedom: what is left between clusters, or else within them."""
        between = self.are_constant(design)
        return np.where(between, len(self) - between.sum(), len(design) - len(self) - (~between).sum()) * 1.0

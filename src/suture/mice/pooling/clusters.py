"""Rows that belong together, and what a fit to them gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.errors import SutureError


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


@dataclass(frozen=True)
class Clusters:
    """Each row's cluster, numbered from 0 without a break. The clusters may lie within ``outer`` ones."""

    numbers: Indices
    name: str = "patient"
    outer: "Clusters | None" = None

    @classmethod
    def of(cls, labels: Indices, name: str = "patient", outer: "Clusters | None" = None) -> "Clusters":
        return cls(np.unique(labels, return_inverse=True)[1], name, outer)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.numbers)

    @property
    def levels(self) -> list["Clusters"]:
        """These clusters, and then any outer ones."""
        return [self, self.outer] if self.outer else [self]

    def take(self, rows: Mask) -> "Clusters":
        outer = self.outer.take(rows) if self.outer else None
        return replace(self.of(self.numbers[rows], self.name), outer=outer)

    def sums(self, by_row: Matrix) -> Matrix:
        summed: Matrix = self._members @ by_row
        return summed

    def means(self, by_row: Matrix) -> Matrix:
        """For each row, the means of its cluster."""
        return (self.sums(by_row) / self.sizes[:, None])[self.numbers]

    def are_constant(self, columns: Matrix) -> Mask:
        """The columns that vary only between clusters."""
        return np.asarray(abs(columns - self.means(columns)).max(axis=0) <= 1e-9 * abs(columns).max(axis=0))

    def lie_within(self, others: "Clusters") -> bool:
        return bool(self.are_constant(others.numbers[:, None].astype(float))[0])

    def between_within(self, design: Matrix) -> Vector:
        """Each column's degrees of freedom: what is left between clusters, or else within them."""
        between = self.are_constant(design)
        return np.where(between, len(self) - between.sum(), len(design) - len(self) - (~between).sum()) * 1.0

    @cached_property
    def _members(self) -> csr_array:
        rows = len(self.numbers)
        return csr_array((np.ones(rows), (self.numbers, np.arange(rows))), (len(self), rows))

"""How the rows of a problem fall into patients and centres."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Matrix, Vector
from suture.tables.matrix.schema import Schema
from suture.tables.patients.timeline import Timeline


class Groups:
    """Each row's group, numbered from 0. A row with a negative label is a group of its own."""

    def __init__(self, labels: Indices) -> None:
        self.codes: Indices = pd.factorize(np.where(labels < 0, -1 - np.arange(len(labels)), labels))[0]
        self.sizes = np.bincount(self.codes)

    def __len__(self) -> int:
        return len(self.sizes)

    def sums(self, values: Matrix) -> Matrix:
        """The table's rows lie along the last axis, and the groups take their place."""
        return np.add.reduceat(values[..., self._order], self.sizes.cumsum() - self.sizes, axis=-1)

    def means(self, values: Matrix) -> Matrix:
        return self.sums(values) / self.sizes

    def one_of_each(self, rows: Indices) -> Indices:
        """The first of the ``rows`` from each group, in the order in which the groups appear among them."""
        return rows[np.sort(np.unique(self.codes[rows], return_index=True)[1])]

    def spread(self, values: Vector, times: Vector | None = None) -> Vector:
        """Each row's value or, in a gap, its group's. Of several, the nearest that is no slip."""
        rows = self._order if times is None else np.lexsort((times, self.codes))
        steps = np.where(np.diff(self.codes[rows], prepend=-1) == 0, np.inf, np.nan)
        return values[Timeline(rows, steps, np.full(len(rows), np.nan)).donors(values, later=True)]

    @cached_property
    def _order(self) -> Indices:
        return self.codes.argsort(kind="stable")


@dataclass(frozen=True)
class Nesting:
    """The ``patients``, or other groups too many to be ``centres``, and the ``times`` of their rows.

    ``shared`` gives the groups within which a column holds one value. The ``timing`` columns only say which
    visit a row is.
    """

    patients: Groups | None = None
    times: Vector | None = None
    centres: Groups | None = None
    shared: Mapping[str, Groups] = field(default_factory=dict)
    timing: frozenset[str] = frozenset()

    @cached_property
    def order(self) -> Indices:
        """The rows by patient and time."""
        assert self.patients is not None
        return np.lexsort((self.patients.codes,) if self.times is None else (self.times, self.patients.codes))

    @cached_property
    def neighbours(self) -> tuple[Indices, Indices]:
        """The row of the visit before, and of that after. Where there is none, the row itself."""
        assert self.patients is not None
        before, after = np.arange(len(self.order)), np.arange(len(self.order))
        follows = np.diff(self.patients.codes[self.order]) == 0
        earlier, later = self.order[:-1][follows], self.order[1:][follows]
        before[later], after[earlier] = earlier, later
        return before, after

    def varies(self, name: str) -> bool:
        """Whether a column differs between the rows of a patient."""
        return self.patients is not None and name not in self.shared

    def strict_about(self, cells: Mapping[str, Vector]) -> "Nesting":
        """The nesting in which none of these columns is shared if any group has two values of it."""
        changing = {
            name
            for name in cells.keys() & self.shared.keys()
            if pd.Series(cells[name]).groupby(self.shared[name].codes).nunique().max() > 1
        }
        return replace(self, shared={name: own for name, own in self.shared.items() if name not in changing})

    def spread(self, values: Matrix, schema: Schema) -> Matrix:
        """The values, with a shared column's gaps taken from the other rows of their group."""
        columns = zip(schema.names, values.T, strict=True)
        return np.column_stack(
            [self.shared[n].spread(own, self.times) if n in self.shared else own for n, own in columns]
        )

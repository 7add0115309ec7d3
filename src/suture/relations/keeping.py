"""Fills that obey a table's relations: calculated where they are determined, and else made consistent."""

from collections.abc import Collection, Iterator
from dataclasses import field

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.base.notices import Notice
from suture.base.states import require, require_array, state
from suture.relations.bands import Bands
from suture.relations.bounds import Bounds, Grid
from suture.relations.identities import Identity
from suture.relations.one_hot import OneHot
from suture.tables.matrix.schema import Schema

_NEWTON_STEPS = 4
_CELLS = 2_000_000


@state("linked-columns")
class Linked:
    """Columns that relations join, in the order in which guesses are settled, with a grid each.

    ``precision`` is the inverse covariance of the columns in identities, each as a share of its range. It
    decides which gap gives way how far.
    """

    columns: tuple[int, ...]
    grids: tuple[Grid, ...]
    relations: tuple[Identity | Bands | OneHot, ...]
    precision: Matrix = field(repr=False)

    def __post_init__(self) -> None:
        used = {column for relation in self.relations for column in relation.columns}
        require(used == set(self.columns) and len(used) == len(self.grids), "a related column lacks its grid")
        require_array(self.precision, np.float64, len(self.terms), len(self.terms))

    @property
    def identities(self) -> list[Identity]:
        return [relation for relation in self.relations if isinstance(relation, Identity)]

    @property
    def terms(self) -> list[int]:
        """The columns that are in identities."""
        return [at for at in self.columns if any(at in identity.columns for identity in self.identities)]

    def grid(self, column: int) -> Grid:
        return self.grids[self.columns.index(column)]

    def bounds(self, cells: Matrix, *, is_wide: bool = False) -> Bounds:
        """What the known ``cells`` imply. They have a column for each of ``columns``."""
        grids = dict(zip(self.columns, self.grids, strict=True))
        bounds = Bounds.of(dict(zip(self.columns, cells.T, strict=True)), grids, is_wide=is_wide)
        bounds.propagate(self.relations)
        return bounds

    def calculate(self, identity: Identity, column: int, *others: Vector) -> Vector:
        """One column of an identity from the others, at its own precision."""
        grid = self.grid(column)
        return grid.nearest(np.nan_to_num(identity.solve(column, others)).clip(grid.floor, grid.ceiling))

    def deduce(self, cells: Matrix) -> Matrix:
        bounds = self.bounds(cells, is_wide=True)
        return np.column_stack([bounds.known(column) for column in self.columns])

    def reconcile(self, cells: Matrix, guesses: Matrix, *, is_wide: bool = False) -> Matrix:
        """The cells, with gaps that obey the relations and are near the ``guesses``.

        A one-hot column's guess is its chance of code 1. A derived column's may be NaN, for no opinion.
        """
        bounds = self.bounds(cells, is_wide=is_wide)
        guessed = dict(zip(self.columns, guesses.T, strict=True))
        for relation in self.relations:
            if isinstance(relation, OneHot):
                relation.choose(bounds, np.array([guessed[column] for column in relation.columns]))
                bounds.propagate(self.relations)
        terms = self.terms
        for column in self.columns:
            if bounds.is_open(column).any():
                if column in terms:
                    guessed |= self._projected(bounds, guessed, column)
                bounds.choose(column, guessed[column])
                bounds.propagate(self.relations)
        return np.column_stack([bounds.known(column) for column in self.columns])

    def _projected(self, bounds: Bounds, guessed: dict[int, Vector], column: int) -> dict[int, Vector]:
        """Where ``column`` is open, the guesses moved as little as the identities allow (Gauss-Newton)."""
        terms, rows = self.terms, np.flatnonzero(bounds.is_open(column))
        units = np.array([self.grid(at).high - self.grid(at).low or 1.0 for at in terms])
        low, high = (ends.T[rows] for ends in bounds.stacked(terms))
        moved = np.array([guessed[at] for at in terms]).T
        is_free = low < high
        point = np.where(np.isnan(moved[rows]), (low + high) / 2, moved[rows])
        # A cell without a guess gives way at no cost.
        pull = np.where(np.isnan(moved[rows]), 1e-3, 1.0)
        precision = self.precision * pull[:, :, None] * pull[:, None, :]
        covariance = np.linalg.inv(
            np.where(is_free[:, :, None] & is_free[:, None, :], precision, np.eye(len(terms)))
        )
        for _ in range(_NEWTON_STEPS):
            point = point.clip(low, high)
            misses, slopes = self._linearised(point)
            slopes *= units * is_free[:, None, :]
            directions = slopes @ covariance
            curvature = directions @ slopes.transpose(0, 2, 1)
            ridge = 1e-9 * np.einsum("rii->ri", curvature) + 1e-30
            pulls = np.linalg.solve(
                curvature + ridge[:, :, None] * np.eye(misses.shape[1]), misses[:, :, None]
            )
            step = (pulls * directions).sum(axis=1) * units
            point -= step
            if (np.abs(step) < 1e-9 * units).all():
                break
        moved[rows] = np.where(np.isnan(moved[rows]) & (np.array(terms) != column), np.nan, point)
        return dict(zip(terms, moved.T, strict=True))

    def _linearised(self, point: Matrix) -> tuple[Matrix, np.ndarray]:
        """By how much each row misses each identity, and the derivatives of that."""
        terms, identities = self.terms, self.identities
        misses, slopes = (
            np.empty((len(point), len(identities))),
            np.zeros((len(point), len(identities), len(terms))),
        )
        for at, identity in enumerate(identities):
            own, (weights, total) = [terms.index(column) for column in identity.columns], identity.linear_form
            applies = point[:, own].min(axis=1) > (0 if identity.is_product else -np.inf)
            cells = np.where(applies[:, None], point[:, own], 1.0)
            misses[:, at] = applies * (identity.scaled(cells) @ weights - total)
            slopes[:, at, own] = applies[:, None] * (weights / cells if identity.is_product else weights)
        return misses, slopes


@state("relations")
class Relations:
    """A table's exact relations, in sets that share no column."""

    sets: tuple[Linked, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.sets)

    def __iter__(self) -> Iterator[Identity | Bands | OneHot]:
        return (relation for linked in self.sets for relation in linked.relations)

    def describe(self, schema: Schema) -> list[str]:
        return [relation.describe(schema) for relation in self]

    def notices(self, schema: Schema, filled: Collection[str]) -> Iterator[Notice]:
        """Name each relation that bears on a column that was ``filled``."""
        for linked in self.sets:
            if any(schema[column].name in filled for column in linked.columns):
                for relation in linked.relations:
                    yield Notice(
                        "", f"The fills keep a relation: {relation.describe(schema)}", code="relation"
                    )

    def deduce(self, values: Matrix) -> Matrix:
        """The rows, with each gap filled that the rest of its row determines."""
        deduced = values.copy()
        for linked, cells in self._incomplete(values):
            deduced[cells] = linked.deduce(values[cells])
        return deduced

    def reconcile(self, values: Matrix, guesses: Matrix) -> Matrix:
        """The guesses, of which those in related columns now obey the relations and the known ``values``."""
        reconciled = np.where(np.isnan(values), guesses, values)
        for linked, cells in self._incomplete(values):
            reconciled[cells] = linked.reconcile(values[cells], guesses[cells])
        return reconciled

    def _incomplete(self, values: Matrix) -> Iterator[tuple[Linked, tuple[np.ndarray, ...]]]:
        """Each set with its cells in the rows where it has a gap, a bounded number at a time."""
        for linked in self.sets:
            rows = np.flatnonzero(np.isnan(values[:, linked.columns]).any(axis=1))
            most = 1 + _CELLS // len(linked.columns) ** 2
            for first in range(0, len(rows), most):
                yield linked, np.ix_(rows[first : first + most], np.array(linked.columns))
